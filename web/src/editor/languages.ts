/** Highlighting for LLVM IR and the C family, with lit's and FileCheck's lines inside comments. */

import { StreamLanguage, type StringStream } from "@codemirror/language";
import { tags } from "@lezer/highlight";

interface Grammar {
  comment: string;
  blockComments: boolean;
  /** The first pattern that matches gives the token. */
  rules: [RegExp, string | null][];
}

interface State {
  /** What the rest of the line is. */
  rest: "code" | "run" | "check";
  inBlockComment: boolean;
  /** Prefixes that the RUN lines so far gave to FileCheck. */
  prefixes: readonly string[];
}

const words = (list: string) => new RegExp(`^(?:${list.trim().split(/\s+/).join("|")})(?![\\w.])`);

const STRING = /^"(?:[^"\\]|\\.)*"?/;
const NUMBER = /^-?(?:0x[\da-f]+|\d+(?:\.\d*)?(?:e[+-]?\d+)?)\w*/i;

const IR: Grammar = {
  comment: ";",
  blockComments: false,
  rules: [
    [STRING, "string"],
    [/^%(?:[\w.$-]+|"[^"]*")/, "variableName"],
    [/^[@$](?:[\w.$-]+|"[^"]*")/, "symbol"],
    [/^[!#][\w.-]*/, "meta"],
    [/^[\w.$-]+:/, "symbol"],
    [
      words("i\\d+ ptr void half bfloat float double fp128 x86_fp80 label metadata token"),
      "typeName",
    ],
    [words("true false null undef poison zeroinitializer none"), "number"],
    [NUMBER, "number"],
    [/^x\b/, null],
    // Every other bare word of the IR is an instruction, an attribute or a keyword.
    [/^[a-z_][\w.]*/, "keyword"],
  ],
};

const C_FAMILY: Grammar = {
  comment: "//",
  blockComments: true,
  rules: [
    [STRING, "string"],
    [/^'(?:[^'\\]|\\.)+'/, "string"],
    [/^#\s*\w+(?:\s*<[^>]*>)?/, "meta"],
    [
      words(`alignas alignof asm break case catch class co_await co_return co_yield concept const
        const_cast consteval constexpr constinit continue decltype default delete do dynamic_cast
        else enum explicit extern for friend goto if inline kernel global mutable namespace new
        noexcept operator override private protected public reinterpret_cast requires restrict
        return sizeof static static_assert static_cast struct switch template this throw try typedef
        typename union using virtual volatile while __attribute__ __global__ __device__ __host__
        __shared__ __constant__ __managed__ __launch_bounds__ __kernel __global`),
      "keyword",
    ],
    [
      words(`auto bool char double float half int long short signed unsigned void dim3 _Bool
        _Float16 \\w+_t (?:u?int|float|double)[2348]`),
      "typeName",
    ],
    [words("true false nullptr NULL"), "number"],
    [NUMBER, "number"],
    [/^\w+(?=\(|<<<)/, "symbol"],
    [/^\w+/, null],
  ],
};

const PLAIN: Grammar = { comment: "#", blockComments: false, rules: [[/^\w+/, null]] };

const RUN_RULES: Grammar["rules"] = [
  [/^%(?:\{[^}\s]*\}|\/?\w+)/, "variableName"],
  [/^(?:\|\|?|&&|\d?>&?\d?|<|\\$)/, "keyword"],
  [/^(?:"[^"]*"|'[^']*')/, "string"],
  [/^[\w=.,/+-]+/, null],
];

const CHECK_RULES: Grammar["rules"] = [
  [/^\[\[.*?\]\](?!\])/, "variableName"],
  [/^\{\{.*?\}\}(?!\})/, "string"],
  [/^[^[{]+/, null],
];

const LIT_KEYWORD = /^(?:RUN|REQUIRES|UNSUPPORTED|XFAIL|DEFINE|REDEFINE|ALLOW_RETRIES):/;
const CHECK_KEYWORD =
  /^([A-Za-z][\w-]*?)(?:-(?:NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d+))?(?:\{LITERAL\})?:/;

function byRules(stream: StringStream, rules: Grammar["rules"]): string | null {
  for (const [pattern, token] of rules) {
    if (stream.match(pattern)) return token;
  }
  stream.next();
  return null;
}

function directive(stream: StringStream, state: State): boolean {
  if (stream.match(LIT_KEYWORD)) {
    const named = stream.string.matchAll(/-check-prefix(?:es)?[= ]["']?([\w,-]+)/g);
    state.prefixes = [...state.prefixes, ...[...named].flatMap((it) => it[1]?.split(",") ?? [])];
    state.rest = "run";
    return true;
  }
  const [keyword, prefix] = CHECK_KEYWORD.exec(stream.string.slice(stream.pos)) ?? [];
  if (!keyword || !prefix || !state.prefixes.includes(prefix)) return false;
  stream.pos += keyword.length;
  state.rest = "check";
  return true;
}

function token(grammar: Grammar, stream: StringStream, state: State): string | null {
  if (stream.sol()) state.rest = "code";
  if (stream.eatSpace()) return null;
  if (state.rest !== "code") return byRules(stream, state.rest === "run" ? RUN_RULES : CHECK_RULES);

  // lit takes any comment sign, or none, before its keywords.
  const start = stream.pos;
  if (stream.match(/^(?:[;#*]+|\/\/+|\/\*)\s*/) || start === stream.indentation()) {
    if (directive(stream, state)) {
      state.inBlockComment ||= grammar.blockComments && /\/\*(?!.*\*\/)/.test(stream.string);
      return "directive";
    }
    stream.pos = start;
  }
  if (state.inBlockComment || (grammar.blockComments && stream.match("/*"))) {
    state.inBlockComment = !stream.match(/^.*?\*\//);
    if (state.inBlockComment) stream.skipToEnd();
    return "comment";
  }
  if (stream.match(grammar.comment)) {
    stream.skipToEnd();
    return "comment";
  }
  return byRules(stream, grammar.rules);
}

function define(grammar: Grammar) {
  return StreamLanguage.define<State>({
    startState: () => ({ rest: "code", inBlockComment: false, prefixes: ["CHECK"] }),
    copyState: (state) => ({ ...state }),
    token: (stream, state) => token(grammar, stream, state),
    tokenTable: { directive: tags.processingInstruction, symbol: tags.labelName },
    languageData: { commentTokens: { line: grammar.comment } },
  });
}

const LANGUAGES = { ir: define(IR), c: define(C_FAMILY), plain: define(PLAIN) };

export function languageOf(path: string) {
  if (/\.(ll|mir)$/.test(path)) return LANGUAGES.ir;
  return /\.(c|cc|cpp|cppm|cxx|h|hpp|i|ii|hip|cu|cuh|cl|clcpp|hlsl|m|mm)$/.test(path)
    ? LANGUAGES.c
    : LANGUAGES.plain;
}
