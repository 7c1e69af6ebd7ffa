/** Passes on LLVM 19. LLVM 21 spells `nocapture` as `captures(none)`. */
export const ATTRIBUTES = `; RUN: opt -passes=function-attrs -S %s | FileCheck %s

; A pointer that is only read does not escape.
; CHECK-LABEL: define i32 @first(
; CHECK-SAME: ptr nocapture readonly %p)
define i32 @first(ptr %p) {
  %value = load i32, ptr %p
  ret i32 %value
}
`;

export const ATTRIBUTES_FIXED = ATTRIBUTES.replace("nocapture readonly", "{{.*}}readonly{{.*}}");

/** InstCombine adds `nuw` to this offset in LLVM 22, and not in 19. */
export const OFFSET = `; RUN: opt -passes=sroa,instcombine -S %s | FileCheck %s
; CHECK: getelementptr inbounds i8
@g1 = global i8 0
@g2 = global i8 0
@g3 = global i8 0
define ptr @next(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 4
  ret ptr %q
}
`;

/** Fails on any clang. */
export const SUM = `// RUN: %clang -E -P %s | FileCheck %s
#define TOTAL 41
// CHECK: int total = 42;
int total = TOTAL;
`;

export const SUM_FIXED = SUM.replace("41", "42");

export const CRASH = `// RUN: %clang_cc1 -fsyntax-only %s
#pragma clang __debug assert
`;

/** Gives 50,000 lines, every third of which differs between releases. */
export const LONG = [
  "// RUN: %clang -E -P %s | FileCheck %s",
  "// CHECK: int v0 = 19;",
  ...Array.from({ length: 50_000 }, (_, at) => `int v${at} = ${at % 3 ? at : "__clang_major__"};`),
].join("\n");

/** A bot's mail about `text`, whose first line is its RUN line and whose line `line` did not hold. */
export function logOf(suite: "LLVM" | "Clang", name: string, text: string, line: number): string {
  const [run = "", ...rest] = text.split("\n");
  const path = `/b/llvm-project/${suite.toLowerCase()}/test/${name}`;
  const check = rest[line - 2] ?? "";
  const command = run
    .replace(/.*RUN: /, "")
    .replaceAll("%s", path)
    .replace(/%?\b(clang|opt|FileCheck) /g, "/b/build/bin/$1 ");
  return `FAIL: ${suite} :: ${name} (7 of 90)
******************** TEST '${suite} :: ${name}' FAILED ********************
Exit Code: 1

Command Output (stderr):
--
RUN: at line 1: ${command}
${path}:${line}:15: error: ${/CHECK[\w-]*/.exec(check)}: expected string not found in input
${check}
              ^
--

********************
`;
}
