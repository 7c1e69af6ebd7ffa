//! Traces a failed check back to the source tree.

use repro_model::{Outcome, SourceLine};
use repro_sandbox::Host;
use repro_sandbox::fs::path;

use crate::Test;

/// `mount` is where the source tree was in the sandbox.
pub fn trace(outcome: &mut Outcome, test: &Test, mount: &str, host: Host) {
    let Outcome {
        signature: Some(signature),
        steps,
        ..
    } = outcome
    else {
        return;
    };
    let Some(check) = &mut signature.check else {
        return;
    };
    for file in [&mut check.path].into_iter().chain(&mut check.input_path) {
        *file = host.read(file).into_owned();
    }
    let in_source = |file: &str, line| {
        let was_written = steps
            .iter()
            .flat_map(|step| &step.files)
            .any(|it| it.path == file);
        let path = path::strip_folder(file, mount)
            .filter(|_| !was_written)?
            .to_owned();
        Some(SourceLine { path, line })
    };
    let in_test = || {
        let text = test.read(&test.path)?;
        let line = match check.file.as_str() {
            "command line" => signature.line,
            _ => split_from(
                &String::from_utf8_lossy(&text),
                &check.path,
                check.line,
                &check.text,
            )?,
        };
        Some(SourceLine {
            path: test.path.clone(),
            line,
        })
    };
    check.source = in_source(&check.path, check.line).or_else(in_test);
    check.input_source = (check.input_path.as_ref().zip(check.input_line))
        .and_then(|(file, line)| in_source(file, line));
}

/// The line of `test` that `split-file` made line `line` of `file`, with or without `--leading-lines`.
fn split_from(test: &str, file: &str, line: u32, text: &str) -> Option<u32> {
    let lines = Vec::from_iter(test.lines());
    let starts_part = |heading: &&str| {
        heading
            .split_once("--- ")
            .is_some_and(|(_, name)| file.ends_with(&format!("/{}", name.trim())))
    };
    let below_heading = lines
        .iter()
        .position(starts_part)
        .map(|heading| heading as u32 + 1 + line);
    let has_text = |number: &u32| {
        let found = (*number as usize)
            .checked_sub(1)
            .and_then(|index| lines.get(index));
        found.is_some_and(|it| {
            it.split_whitespace()
                .take(2)
                .eq(text.split_whitespace().take(2))
        })
    };
    below_heading.into_iter().chain([line]).find(has_text)
}
