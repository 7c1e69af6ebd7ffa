//! Reads FileCheck's report.

use repro_model::{FailedCheck, FailureKind};

use super::{Cause, shorten};

/// `FILE:LINE:COLUMN: SEVERITY: MESSAGE`.
struct Diagnostic<'a> {
    file: &'a str,
    line: u32,
    column: u32,
    message: &'a str,
}

/// The notes that point into the input, the most telling first.
const POINTERS: [&str; 4] = [
    "found here",
    "match was here",
    "possible intended match here",
    "scanning from here",
];
/// Parts of the messages that no compiler prints.
const COMPLAINTS: [&str; 5] = [
    "string not found in input",
    "string found in input",
    "the previous match",
    "as previous match",
    "undefined variable: ",
];

pub(super) fn read(outputs: &[&str]) -> Option<Cause> {
    outputs.iter().find_map(|output| {
        // The compiler's own errors may come first, so the directive's complaint is preferred.
        let report = Some(&output[before_report(output).len()..]);
        let report = report.filter(|report| diagnostic_at(report).is_some());
        read_report(report.unwrap_or(output))
    })
}

fn read_report(report: &str) -> Option<Cause> {
    let mut lines = report.lines();
    let error = lines.find_map(|line| diagnostic(line, ": error: "))?;
    let text = shorten(lines.next().unwrap_or_default().trim());
    let is_next_part = |line: &str| line.starts_with("Input file:") || line.contains(": error: ");
    let notes = Vec::from_iter(lines.take(200).take_while(|line| !is_next_part(line)));
    let pointer = POINTERS.iter().find_map(|pointer| {
        notes.windows(2).find_map(|pair| {
            let note = diagnostic(pair[0], ": note: ")?;
            note.message.contains(pointer).then_some((note, pair[1]))
        })
    });
    let file = error.file.rsplit(['/', '\\']).next().unwrap_or_default();
    let place = match file {
        "command line" => "an implicit check".to_owned(),
        _ => format!("the check at line {}", error.line),
    };
    let directive = text.trim_start_matches([';', '/', '#', '@', '!', '*', ' ']);
    let directive = Vec::from_iter(directive.split_whitespace()).join(" ");
    Some(Cause {
        summary: format!("{place} fails: {directive}"),
        key: format!("{file} {} {text}", error.line),
        check: Some(FailedCheck {
            file: file.to_owned(),
            line: error.line,
            column: error.column,
            text,
            path: error.file.to_owned(),
            input_path: pointer.as_ref().map(|(note, _)| note.file.to_owned()),
            source: None,
            input_source: None,
            input_line: pointer.as_ref().map(|(note, _)| note.line),
            input_text: pointer.map(|(_, text)| shorten(text.trim())),
        }),
        ..Cause::new(FailureKind::Check, crate::fold::message(error.message))
    })
}

/// The part of `output` that comes before anything that FileCheck said.
pub(super) fn before_report(output: &str) -> &str {
    let starts_report = |line: &str| {
        let is_complaint = |error: Diagnostic| {
            let mut complaints = COMPLAINTS.iter();
            complaints.any(|complaint| error.message.contains(complaint))
        };
        line.starts_with("FileCheck error: ")
            || diagnostic(line, ": error: ").is_some_and(is_complaint)
    };
    let lines = output.split_inclusive('\n');
    &output[..lines
        .take_while(|line| !starts_report(line))
        .map(str::len)
        .sum()]
}

fn diagnostic_at(text: &str) -> Option<Diagnostic<'_>> {
    diagnostic(text.lines().next()?, ": error: ")
}

fn diagnostic<'a>(text: &'a str, severity: &str) -> Option<Diagnostic<'a>> {
    let (place, message) = text.split_once(severity)?;
    let mut parts = place.rsplitn(3, ':');
    Some(Diagnostic {
        column: parts.next()?.parse().ok()?,
        line: parts.next()?.parse().ok()?,
        file: parts.next()?,
        message,
    })
}
