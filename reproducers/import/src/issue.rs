//! Reads a bug report that has its source in the text, as Markdown or as a mail.

use std::sync::LazyLock;

use regex::Regex;
use repro_logs::{Crash, Other};
use repro_sandbox::fs::path;
use repro_sandbox::shell::{self, Redirection};

use crate::explorer;

/// A longer text is a log, and no report that a person wrote.
const MAX_BYTES: usize = 4 << 20;

/// The code in a report.
#[derive(Clone, Debug, Default)]
pub struct Inline(Vec<Block>);

#[derive(Clone, Debug)]
struct Block {
    /// `None` for C or C++, if the report does not say which.
    suffix: Option<&'static str>,
    text: String,
    /// The line before it, which may give its file's name.
    caption: String,
}

/// What a report has beside any stack dump.
#[derive(Default)]
pub(crate) struct Report {
    pub inline: Inline,
    /// Each with its own code.
    pub commands: Vec<(Crash, Inline)>,
    /// What the user must supply, if it has only a part of a reproducer.
    pub lack: Option<Other>,
    /// Whether it has code between fences, which a person put there.
    pub is_written: bool,
}

pub(crate) fn read(bytes: &[u8]) -> Report {
    static LINK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"https?://(?:[\w.]*(?:godbolt\.org|compiler-explorer\.com)/|gist\.|[\w./-]*/files/)[^\s)>\]]*").unwrap()
    });
    static QUOTING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^(?:> ?)+").unwrap());
    if bytes.len() > MAX_BYTES {
        return Report::default();
    }
    let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
    let text = QUOTING.replace_all(&text, "");
    let (inline, output) = blocks(&text);
    let run = |command| Crash {
        command,
        output: output.clone(),
        ..Crash::default()
    };
    let mut commands = Vec::from_iter(explorer::read(&text).into_iter().map(|pane| {
        let block = Block {
            suffix: Some(pane.suffix),
            text: pane.source,
            caption: String::new(),
        };
        (run(pane.command), Inline(vec![block]))
    }));
    let command = command(&text).or_else(|| command_of_options(&text, &inline));
    if commands.is_empty() && !inline.0.is_empty() {
        commands.extend(
            command
                .clone()
                .map(|command| (run(command), inline.clone())),
        );
    }
    let is_written = !inline.0.is_empty() && text.contains("```");
    let then = "then run `repro run FILE -- COMMAND`";
    let message = match (LINK.find(&text), inline.0.is_empty()) {
        (Some(link), true) => Some(format!(
            "the source is behind {}; save it as a file, {then}",
            link.as_str()
        )),
        _ if is_written => Some(format!(
            "it has code, but no command of llc, opt or clang; save the code as a file, {then}"
        )),
        _ => None,
    };
    let lack = message.map(|message| Other {
        title: "a report with part of a reproducer".to_owned(),
        message,
    });
    Report {
        inline,
        commands,
        lack,
        is_written,
    }
}

/// The code, and the first block that is a tool's output.
fn blocks(text: &str) -> (Inline, String) {
    static FENCED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?ms)^[ \t]*(?:```+|~~~+)[ \t]*([^\n`]*)\n(.*?)(?:```|^[ \t]*~~~+[ \t]*$)")
            .unwrap()
    });
    // A mail has no fences. Its IR is told by its form, and other code by `cat` or by indentation.
    static BARE: LazyLock<Regex> = LazyLock::new(|| {
        let ir = r"^(?:target \w+ =|[@%!][\w.]+ =|declare |attributes #)[^\n]*\n+|^define [^\n]*\{\n(?:[^\n]*\n)*?\}\n*";
        Regex::new(&format!(
            r"(?m)()(^[^\n]*[$%] cat \S+\n(?s:.*)|(?:{ir})+|(?:^(?: {{4}}|\t)[^\n]*\n+)+)"
        ))
        .unwrap()
    });
    static IR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\s*(?:define [^\n]*@|@\S+ = [^\n]*(?:global|constant) |body: +\|)")
            .unwrap()
    });
    static C: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^[^\n]*[;{}] *(?://[^\n]*)?$|^\s*#include").unwrap());
    static CPP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"::|\b(?:template|class|namespace|constexpr|using|operator)\b").unwrap()
    });
    static OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"Stack dump:|LLVM ERROR:|: error: |error in backend|Assertion [^\n]*failed|UNREACHABLE|(?m)^ *#[0-9]+ 0x").unwrap()
    });
    // In a transcript, `cat` shows the code and the next prompt ends it.
    static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(?:\[[^\n\]]*\] ?|\S+@\S+)?[$%] (?:[^=\n][^\n]*)?\n").unwrap()
    });
    let (mut blocks, mut output) = (Vec::<Block>::new(), None);
    // A log has indented lines and commands too.
    let is_log = text.len() > MAX_BYTES / 32 || text.contains("PASS: ");
    let finder = if is_log || FENCED.is_match(text) {
        &FENCED
    } else {
        &BARE
    };
    for found in finder.captures_iter(text) {
        let language = found[1].trim().to_lowercase();
        let before = text[..found.get_match().start()]
            .trim_end()
            .lines()
            .next_back()
            .unwrap_or_default();
        let captions = [before]
            .into_iter()
            .chain(PROMPT.find_iter(&found[2]).map(|it| it.as_str()));
        for (part, caption) in PROMPT.split(&found[2]).zip(captions) {
            let is_prose = matches!(
                &*language,
                "console" | "sh" | "bash" | "shell" | "asm" | "diff"
            ) && !caption.contains("cat ");
            let suffix = match () {
                () if OUTPUT.is_match(part) => {
                    output.get_or_insert(part.to_owned());
                    continue;
                }
                () if IR.is_match(part) => Some(if part.contains("\nbody:") {
                    "mir"
                } else {
                    "ll"
                }),
                () if is_prose
                    || !(C.is_match(part) || matches!(&*language, "c" | "c++" | "cpp")) =>
                {
                    continue;
                }
                () => (matches!(&*language, "c++" | "cpp") || CPP.is_match(part)).then_some("cpp"),
            };
            if !blocks.iter().any(|known| known.text.trim() == part.trim()) {
                blocks.push(Block {
                    suffix,
                    text: part.to_owned(),
                    caption: caption.to_owned(),
                });
            }
        }
    }
    (Inline(blocks), output.unwrap_or_default())
}

/// The first command at a prompt, on a line of its own or in inline code, quoted as a stack dump is.
fn command(text: &str) -> Option<String> {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        let tool = r"(?:[!-_a-~]*/)?(?:llc|opt|clang(?:\+\+)?|llvm-mc)(?:-[0-9]+|-trunk)?";
        let start = r"^[ \t]*(?:(?:\[[^\n\]]*\] ?|\S+@\S+)?[$%>] +|[;/#]+ *RUN: *|[\w ]+: +)?|`";
        Regex::new(&format!(r"(?m)(?:{start})({tool} +[-<%A-Za-z./][^`\n]*)")).unwrap()
    });
    static LAST_STEP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r" (?:-[cSE]\b|-cc1|-fsyntax-only|--analyze|--precompile|-flto|-fuse-ld|-Wl,|-###)",
        )
        .unwrap()
    });
    let text = text.replace("\\\n", " ").replace("%s", "%s.source");
    let words = |found: regex::Captures| {
        let parsed = shell::parse(&found[1].replace("<source>", "%s.source")).ok()?;
        let first = parsed.0.into_iter().next()?.1.into_iter().next()?;
        let redirected = first.redirections.into_iter().filter_map(|it| match it {
            Redirection::Input(file) => Some(file),
            _ => None,
        });
        let words = Vec::from_iter(
            first
                .words
                .into_iter()
                .chain(redirected)
                .map(|word| word.text),
        );
        // A sentence that starts with a tool's name has neither options nor files.
        let is_option = |it: &String| it.len() > 1 && it.starts_with('-');
        let is_command = words.iter().take(3).any(is_option)
            || (words.get(1)).is_some_and(|it| it.trim_end_matches('.').contains('.'));
        (is_command
            && !words
                .iter()
                .any(|it| it.ends_with("-version") || it == "-v"))
        .then_some(words)
    };
    let mut words = COMMAND.captures_iter(&text).find_map(words)?;
    // The sandbox has no system's linker, and few reports are about one.
    let options = words.join(" ");
    if path::file_name(&words[0]).starts_with("clang") && !LAST_STEP.is_match(&options) {
        words.push("-c".to_owned());
    }
    let quote = |word: &String| match word.as_str() {
        "%s.source" => "<source>".to_owned(),
        _ => format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"")),
    };
    Some(Vec::from_iter(words.iter().map(quote)).join(" "))
}

/// Many reports give only options, as in "with `-std=c++20`". The code's language then tells the tool.
fn command_of_options(text: &str, inline: &Inline) -> Option<String> {
    static OPTIONS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:`|with )(--?(?:O[0-3sz]\b|std=|passes=|mtriple=|mcpu=|f[a-z])[^`\s]*(?: +-[^`\s]+)*)").unwrap()
    });
    let options = OPTIONS
        .captures_iter(text)
        .map(|found| found[1].trim_end_matches(['.', ',', ':']).to_owned());
    let suffix = inline.0.first()?.suffix;
    let Some(options) = options.filter(|it| !it.contains("verify")).last() else {
        // Only llc does its whole job with no option.
        let is_llc = suffix == Some("ll") && (text.contains("`llc`") || text.contains("\nllc: "));
        return is_llc.then(|| "llc".to_owned());
    };
    let tool = match suffix {
        Some("ll") if options.contains("passes=") || text.contains("opt ") => "opt -S",
        Some("ll" | "mir") => "llc",
        Some(_) => "clang++ -c",
        None => "clang -c",
    };
    command(&format!("{tool} {options}"))
}

impl Inline {
    pub(crate) fn includes_headers(&self) -> bool {
        self.0.iter().any(|block| block.text.contains("#include"))
    }

    /// The blocks that can be the input called `name` of `tool`, with the suffix that they need.
    pub(crate) fn candidates(&self, tool: &str, name: &str) -> Vec<(&'static str, &str)> {
        let is_ir = |block: &&Block| matches!(block.suffix, Some("ll" | "mir"));
        let is_open = name.is_empty() || name == "<source>";
        let wants_ir = !tool.starts_with("clang")
            || name.ends_with(".ll")
            || (is_open && self.0.iter().all(|it| is_ir(&it)));
        let mut blocks = Vec::from_iter(self.0.iter().filter(|block| is_ir(block) == wants_ir));
        let file = path::file_name(name);
        let is_named = |block: &&Block| !is_open && block.caption.contains(file);
        if blocks.iter().any(is_named) {
            blocks.retain(is_named);
        }
        let unknown = if tool.ends_with("++") { "cpp" } else { "c" };
        blocks
            .iter()
            .map(|block| (block.suffix.unwrap_or(unknown), block.text.as_str()))
            .collect()
    }
}
