//! Reads a bug report that has its source in the text, as Markdown or as a mail.

use std::sync::LazyLock;

use regex::Regex;
use repro_logs::Crash;

/// A longer text is a log, and no report that a person wrote.
const MAX_BYTES: usize = 4 << 20;

/// The code in a report.
#[derive(Clone, Debug, Default)]
pub struct Inline(Vec<Block>);

#[derive(Clone, Debug)]
struct Block {
    is_ir: bool,
    text: String,
}

/// The report's code, and the command that it gives outside any stack dump.
pub(crate) fn read(bytes: &[u8]) -> (Inline, Option<Crash>) {
    static FENCED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?ms)^[ \t]*(?:```+|~~~+)[ \t]*([^\n`]*)\n(.*?)^[ \t]*(?:```|~~~)").unwrap()
    });
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        let tool = r"(?:[!-_a-~]*/)?(?:llc|opt|clang(?:\+\+)?|llvm-mc)(?:-[0-9]+)?";
        Regex::new(&format!(
            r"(?m)(?:^[ \t]*(?:[$%>] +|[;/#]+ *RUN: *)?|`)({tool} +[-<%A-Za-z./][^`|>\n]*)"
        ))
        .unwrap()
    });
    static IR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^ *(?:define [^\n]*@|target triple = |body: +\|)").unwrap()
    });
    static C: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^[^\n]*[;{}] *(?://[^\n]*)?$|^#include").unwrap());
    static OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
        let signs = r"Stack dump:|LLVM ERROR:|: error: |error in backend|Assertion [^\n]*failed|UNREACHABLE";
        Regex::new(signs).unwrap()
    });
    if bytes.len() > MAX_BYTES {
        return Default::default();
    }
    let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
    let (mut blocks, mut output) = (Vec::new(), None);
    for (_, [language, text]) in FENCED.captures_iter(&text).map(|found| found.extract()) {
        let is_prose = matches!(
            language.trim(),
            "console" | "sh" | "bash" | "shell" | "asm" | "diff"
        );
        if OUTPUT.is_match(text) {
            output = output.or(Some(text));
        } else if IR.is_match(text) || (!is_prose && C.is_match(text)) {
            let code = text
                .split_inclusive('\n')
                .filter(|line| !line.starts_with("$ "));
            let (is_ir, text) = (IR.is_match(text), code.collect());
            blocks.push(Block { is_ir, text });
        }
    }
    let mut commands = COMMAND
        .captures_iter(&text)
        .map(|found| found[1].trim().to_owned());
    let command = commands.find(|command| command.contains(" -") && !command.contains("--version"));
    let crash = command.filter(|_| !blocks.is_empty()).map(|command| Crash {
        command: command.replace(" < ", " ").replace("%s", "<source>"),
        output: output.unwrap_or_default().to_owned(),
        attachments: Vec::new(),
    });
    (Inline(blocks), crash)
}

impl Inline {
    /// The blocks that can be the input called `name` of `tool`, with the suffix that they need.
    pub(crate) fn candidates(&self, tool: &str, name: &str) -> Vec<(&'static str, &str)> {
        let is_clang = tool.starts_with("clang");
        let wants_ir = !is_clang || name.ends_with(".ll");
        let blocks = self.0.iter().filter(|block| block.is_ir == wants_ir);
        let suffix = |block: &Block| match () {
            () if block.is_ir && block.text.contains("\nbody:") => "mir",
            () if block.is_ir => "ll",
            () if tool.ends_with("++") => "cpp",
            () => "c",
        };
        blocks
            .map(|block| (suffix(block), block.text.as_str()))
            .collect()
    }
}
