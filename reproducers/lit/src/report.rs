//! lit's own report formats, so that whatever reads lit's output reads ours.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::time::Duration;

use quick_xml::escape::escape;
use repro_model::{Outcome, Status};
use repro_sandbox::fs::path;
use serde_json::json;

/// One test's entry in a report.
#[derive(Clone, Debug)]
pub struct Entry {
    pub suite: String,
    /// The test's path in its suite.
    pub test: String,
    pub status: Status,
    /// What [`output`] gives. It is empty for a test that passed.
    pub output: String,
    pub elapsed: Duration,
}

impl Entry {
    pub fn name(&self) -> String {
        format!("{} :: {}", self.suite, self.test)
    }
}

/// An outcome as lit's internal shell prints it.
pub fn output(outcome: &Outcome) -> String {
    let reason = outcome.reason.as_deref().unwrap_or_default();
    let Some(last) = outcome
        .steps
        .last()
        .filter(|_| outcome.status != Status::Unsupported)
    else {
        return reason.to_owned();
    };
    let mut text = format!("Exit Code: {}\n", last.ending.as_lit_code());
    if outcome.status == Status::Timeout {
        let _ = writeln!(text, "Timeout: {reason}");
    }
    text += "\nCommand Output (stdout):\n--\n";
    for step in &outcome.steps {
        let _ = writeln!(text, "# RUN: at line {}\n{}", step.line, step.command);
        for (name, content) in [("stdout", &step.stdout), ("stderr", &step.stderr)] {
            if !content.is_empty() {
                let _ = writeln!(text, "# .---command {name}------------");
                text.extend(content.lines().flat_map(|line| ["# | ", line, "\n"]));
                text += "# `-----------------------------\n";
            }
        }
        if !step.ending.is_success() {
            let code = step.ending.as_lit_code();
            let _ = writeln!(text, "# error: command failed with exit status: {code}");
        }
    }
    text + "\n--\n"
}

/// The report of lit's `-o`.
pub fn write_json(
    entries: &[Entry],
    elapsed: Duration,
    major: u32,
    mut out: impl Write,
) -> io::Result<()> {
    let tests = entries.iter().map(|entry| {
        json!({
            "code": entry.status,
            "elapsed": entry.elapsed.as_secs_f64(),
            "name": entry.name(),
            "output": entry.output,
        })
    });
    let report = json!({
        "__version__": [major, 0, 0],
        "elapsed": elapsed.as_secs_f64(),
        "tests": Vec::from_iter(tests),
    });
    writeln!(out, "{report:#}")?;
    out.flush()
}

/// The report of lit's `--xunit-xml-output`. Each suite's entries must stand together.
pub fn write_xunit(entries: &[Entry], elapsed: Duration, mut out: impl Write) -> io::Result<()> {
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites time="{:.2}">"#, elapsed.as_secs_f64())?;
    for suite in entries.chunk_by(|left, right| left.suite == right.suite) {
        let name = xml(&suite[0].suite.replace('.', "-"));
        let count =
            |test: fn(Status) -> bool| suite.iter().filter(|entry| test(entry.status)).count();
        let (failures, skipped) = (
            count(Status::is_failure),
            count(|status| status == Status::Unsupported),
        );
        let time = suite
            .iter()
            .map(|entry| entry.elapsed)
            .sum::<Duration>()
            .as_secs_f64();
        let tests = suite.len();
        writeln!(
            out,
            r#"<testsuite name="{name}" tests="{tests}" failures="{failures}" skipped="{skipped}" time="{time:.2}">"#
        )?;
        for entry in suite {
            let class = match path::parent(&entry.test) {
                "" => name.clone(),
                folder => xml(&folder.replace('.', "_")),
            };
            let (file, time) = (
                xml(path::file_name(&entry.test)),
                entry.elapsed.as_secs_f64(),
            );
            write!(
                out,
                r#"<testcase classname="{name}.{class}" name="{file}" time="{time:.2}""#
            )?;
            let output = xml(&entry.output);
            match entry.status {
                Status::Unsupported => {
                    writeln!(out, ">\n  <skipped message=\"{output}\"/>\n</testcase>")?
                }
                status if status.is_failure() => {
                    writeln!(out, ">\n  <failure>{output}</failure>\n</testcase>")?
                }
                _ => writeln!(out, "/>")?,
            }
        }
        writeln!(out, "</testsuite>")?;
    }
    writeln!(out, "</testsuites>")?;
    out.flush()
}

/// XML has no way at all to hold most control characters.
fn xml(text: &str) -> String {
    escape(text.replace(|c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'), "")).into_owned()
}
