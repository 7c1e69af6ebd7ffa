//! Reads what a failure is, apart from the toolchain and the paths that it happened on.

mod check;
mod crash;
#[cfg(test)]
mod tests;

use repro_model::{CrashReport, FailedCheck, FailureKind, Signature, short_hash};
use repro_sandbox::fs::path;
use repro_sandbox::{Exit, Ran, Stage};

use crate::fold;
use crate::record::ending_of;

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

/// The signature of RUN line `line`, if it failed.
pub fn of(line: u32, ran: &Ran) -> Option<Signature> {
    ran.exit.as_ref().ok().filter(|exit| !exit.is_success())?;
    let Some(stage) = culprit(&ran.stages) else {
        let output = String::from_utf8_lossy(&ran.stderr);
        return Some(read(line, "shell", Exit::Code(1), &[&output]));
    };
    // A RUN line may have sent the program's errors into its pipe or into a file.
    let files = ran.files.iter().map(|(_, content)| content);
    let streams = [&ran.stderr].into_iter().chain(&stage.piped);
    let outputs = streams.chain([&ran.stdout]).chain(files);
    // The same failure has one signature on either host.
    let outputs = Vec::from_iter(outputs.map(|bytes| match String::from_utf8_lossy(bytes) {
        text if text.contains("\r\n") => text.replace("\r\n", "\n").into(),
        text => text,
    }));
    let mut outputs = Vec::from_iter(outputs.iter().map(|text| &**text));
    // What the later commands said of their broken input is a consequence, not the cause.
    if stage.piped.is_some() {
        outputs[0] = check::before_report(outputs[0]);
    }
    let program = path::file_name(stage.words.first().map_or("", String::as_str));
    let mut signature = read(line, program, stage.exit, &outputs);
    if let Some(check) = &mut signature.check {
        let whole = |file: &str| path::normalize(&path::join(&stage.folder, file));
        let named = check.input_path.take().filter(|file| file != "<stdin>");
        check.input_path = named
            .as_ref()
            .or(stage.input.as_ref())
            .map(|file| whole(file));
        check.path = whole(&check.path);
    }
    Some(signature)
}

fn read(line: u32, program: &str, exit: Exit, outputs: &[&str]) -> Signature {
    let program = fold::message(program);
    let cause = match exit {
        Exit::Code(0) => Cause::error(format!("{program} succeeded, but should have failed")),
        _ => None
            .or_else(|| check::read(outputs).filter(|_| program == "FileCheck"))
            .or_else(|| crash::read(&program, exit, outputs))
            .unwrap_or_else(|| Cause::error(complaint(&program, exit, outputs))),
    };
    Signature {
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

pub fn timeout(line: u32) -> Signature {
    let summary = "still running when the time ran out".to_owned();
    Signature {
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
pub fn culprit(stages: &[Stage]) -> Option<&Stage> {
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
        None => format!("{program} ended with {}", ending_of(exit)),
    }
}

fn identify(key: &str) -> String {
    short_hash(key.as_bytes())[..12].to_owned()
}

fn shorten(text: &str) -> String {
    repro_model::words::shorten(text, MAX_MESSAGE)
}
