//! What a failure is, apart from the toolchain and the paths that it happened on.

mod check;
mod crash;
#[cfg(test)]
mod tests;

use std::fmt;

use repro_sandbox::fs::path;
use repro_sandbox::{Exit, Ran, Stage};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::check::FailedCheck;
pub use self::crash::CrashReport;
use crate::outcome::short_hash;
use crate::{Ending, fold};

/// The cause of a failure. Two failures are the same if their `id`s and `line`s are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Signature {
    /// A hash of the cause alone, which a reduced test shares with its original.
    pub id: String,
    /// The RUN line that failed.
    pub line: u32,
    pub kind: FailureKind,
    /// The name of the program that failed.
    pub program: String,
    /// One line for a person to read.
    pub summary: String,
    /// The assertion, or the program's complaint, without folders and addresses.
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<FailedCheck>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crash: Option<CrashReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// A FileCheck directive did not hold.
    Check,
    Assertion,
    /// `llvm_unreachable` was reached.
    Unreachable,
    /// `LLVM ERROR:`.
    FatalError,
    /// A signal with no message.
    Crash,
    /// A program exited with an error, or did not when `not` expected one.
    Error,
    Timeout,
}

/// What one reader made of the output.
struct Cause {
    kind: FailureKind,
    message: String,
    summary: String,
    /// What tells this cause from others of its kind.
    key: String,
    check: Option<FailedCheck>,
    crash: Option<CrashReport>,
}

const MAX_MESSAGE: usize = 400;

impl Signature {
    /// The signature of RUN line `line`, if it failed.
    pub(crate) fn of(line: u32, ran: &Ran) -> Option<Self> {
        ran.exit.as_ref().ok().filter(|exit| !exit.is_success())?;
        let Some(stage) = culprit(&ran.stages) else {
            let output = String::from_utf8_lossy(&ran.stderr);
            return Some(Self::read(line, "shell", Exit::Code(1), &[&output]));
        };
        // A RUN line may have sent the program's errors into its pipe or into a file.
        let files = ran.files.iter().map(|(_, content)| content);
        let streams = [&ran.stderr].into_iter().chain(&stage.piped);
        let outputs = streams.chain([&ran.stdout]).chain(files);
        let outputs = Vec::from_iter(outputs.map(|bytes| String::from_utf8_lossy(bytes)));
        let mut outputs = Vec::from_iter(outputs.iter().map(|text| &**text));
        // What the later commands said of their broken input is a consequence, not the cause.
        if stage.piped.is_some() {
            outputs[0] = check::before_report(outputs[0]);
        }
        let program = path::file_name(stage.words.first().map_or("", String::as_str));
        Some(Self::read(line, program, stage.exit, &outputs))
    }

    fn read(line: u32, program: &str, exit: Exit, outputs: &[&str]) -> Self {
        let program = fold::message(program);
        let cause = match exit {
            Exit::Code(0) => Cause::error(format!("{program} succeeded, but should have failed")),
            _ => None
                .or_else(|| check::read(outputs).filter(|_| program == "FileCheck"))
                .or_else(|| crash::read(&program, exit, outputs))
                .unwrap_or_else(|| Cause::error(complaint(&program, exit, outputs))),
        };
        Self {
            id: identify(&format!("{:?} {program} {}", cause.kind, cause.key)),
            line,
            kind: cause.kind,
            program,
            summary: shorten(&cause.summary),
            message: shorten(&cause.message),
            check: cause.check,
            crash: cause.crash,
        }
    }

    /// Whether the program gave up on itself, rather than on its input.
    pub fn is_crash(&self) -> bool {
        !matches!(
            self.kind,
            FailureKind::Check | FailureKind::Error | FailureKind::Timeout
        )
    }

    pub(crate) fn timeout(line: u32) -> Self {
        let summary = "still running when the time ran out".to_owned();
        Self {
            id: identify("timeout"),
            line,
            kind: FailureKind::Timeout,
            program: String::new(),
            message: summary.clone(),
            summary,
            check: None,
            crash: None,
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "RUN line {}: {}", self.line, self.summary)
    }
}

impl Cause {
    fn new(kind: FailureKind, message: String) -> Self {
        Self {
            kind,
            summary: message.clone(),
            key: message.clone(),
            message,
            check: None,
            crash: None,
        }
    }

    fn error(message: String) -> Self {
        Self::new(FailureKind::Error, message)
    }
}

/// The first command that failed in the last pipeline that did.
pub(crate) fn culprit(stages: &[Stage]) -> Option<&Stage> {
    let mut pipelines = stages.split_inclusive(|stage| stage.piped.is_none()).rev();
    pipelines.find_map(|pipeline| pipeline.iter().find(|stage| !stage.succeeded))
}

/// The line in which a program says why it gave up.
fn complaint(program: &str, exit: Exit, outputs: &[&str]) -> String {
    let signed = format!("{program}: ");
    let is_error = |line: &str| line.contains("error:") || line.contains("ERROR:");
    let is_signed = |line: &str| {
        let first_word = line.split_inclusive(' ').next().unwrap_or_default();
        path::file_name(first_word) == signed && !line.to_lowercase().contains("warning:")
    };
    let marked = outputs.iter().find_map(|output| {
        let earlier = output
            .split_inclusive('\n')
            .take_while(|line| !is_error(line) && !is_signed(line));
        let (before, rest) = output.split_at(earlier.map(str::len).sum());
        let mut lines = rest.lines();
        let line = lines.next()?;
        // `clang -verify` and others only introduce the cause in their first line.
        let next = lines.next().filter(|_| line.trim_end().ends_with(':'));
        let detail = crash::verifier_finding(line, before).or(next.map(String::from));
        Some(format!("{line} {}", detail.unwrap_or_default()))
    });
    let first = || {
        let mut lines = outputs.first()?.lines();
        let line = lines.find(|line| !line.trim().is_empty() && !line.contains("warning:"));
        line.map(String::from)
    };
    match marked.or_else(first) {
        // The advice after an unknown option varies with the options that there are.
        Some(line) => fold::message(&shorten(line.split("  Try: '").next().unwrap_or(&line))),
        None => format!("{program} ended with {}", Ending::from(exit)),
    }
}

fn identify(key: &str) -> String {
    short_hash(key.as_bytes())[..12].to_owned()
}

fn shorten(text: &str) -> String {
    crate::words::shorten(text, MAX_MESSAGE)
}
