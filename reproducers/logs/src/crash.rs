//! Reads a `Stack dump:` that was pasted without a lit test round it.

use std::sync::LazyLock;

use regex::Regex;

use crate::Crash;

/// How many lines after `Stack dump:` are looked at.
pub(crate) const LINES: usize = 120;

/// `before` and `after` are the lines on either side of `Stack dump:`.
pub(crate) fn read(before: &[&str], after: &[&str]) -> Option<Crash> {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\s*(?:\d+\.\s|#?\d+ +(?:0x|\S+ +0x)|Stack dump without|Exception Code)")
            .unwrap()
    });
    static CAUSE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"LLVM ERROR:|Assertion|UNREACHABLE executed|error in backend:").unwrap()
    });

    let start = after
        .iter()
        .take(3)
        .position(|line| line.contains("Program arguments:"))?;
    let (_, first) = after[start].split_once("Program arguments:")?;
    let rest = &after[start + 1..];
    // Lines before the dump's next entry are the command's, wrapped by a mailer.
    let wrapped = rest
        .iter()
        .position(|line| ENTRY.is_match(line))
        .unwrap_or(0);
    let pieces = std::iter::once(&first).chain(&rest[..wrapped]);
    let command = pieces
        .map(|piece| piece.trim())
        .collect::<Vec<_>>()
        .join(" ");

    let cause = before.iter().rposition(|line| CAUSE.is_match(line));
    let cause = cause.map_or(&[][..], |at| {
        // llvm_unreachable prints its message on the line before.
        &before[at.saturating_sub(usize::from(before[at].contains("UNREACHABLE")))..]
    });
    let ours = rest[wrapped..]
        .iter()
        .take_while(|line| !line.ends_with("Stack dump:"));
    let facts = ours.filter(|line| {
        ENTRY.is_match(line) || line.contains("clang version ") || line.starts_with("Target: ")
    });
    let heading = ["Stack dump:", &format!("0.\tProgram arguments: {command}")];
    let lines = cause.iter().chain(&heading).chain(facts);
    Some(Crash {
        output: lines.flat_map(|line| [line, "\n"]).collect(),
        command,
        ..Crash::default()
    })
}
