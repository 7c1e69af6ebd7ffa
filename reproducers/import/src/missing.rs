//! Tells an input that the source lacks from a file that a test leaves absent on purpose.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use repro_lit::{RunLine, named_paths};
use repro_model::{Mounts, Outcome};
use repro_runner::{Bundle, RunOptions, Test};
use repro_sandbox::Toolchain;
use repro_sandbox::fs::path;

use crate::{ImportError, Imported};

/// The inputs that `lines` name in vain: relative to the source tree, or absolute.
///
/// A line that passed here needs nothing more. In a whole checkout, a line of the test's own is
/// as its author left it, unless it failed by complaining of the file.
pub(crate) fn find(
    test: &Test,
    lines: &[RunLine],
    outcome: &Outcome,
    is_checkout: bool,
) -> BTreeSet<String> {
    static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)no such file|not found$|not exist|(?:could not|cannot|unable to) (?:open|find|read)").unwrap()
    });
    static HEADER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"fatal error: '([^']+)' file not found").unwrap());

    let mounts = Mounts::default();
    let is_absent = |file: &String| !file.contains(['*', '?']) && !exists(test, file);
    let mut missing = BTreeSet::new();
    for RunLine { line, command } in lines {
        let step = outcome.steps.iter().find(|step| step.line == *line);
        let failed_as_on_the_bot = step.zip(test.bot.as_ref()).is_some_and(|(step, bot)| {
            repro_runner::symptom::is_shared(&bot.diagnostic, &step.stderr)
        });
        if failed_as_on_the_bot || step.is_some_and(|step| step.ending.is_success()) {
            continue;
        }
        let stderr = step.map_or("", |step| &step.stderr);
        let is_from_log = test.replaced_lines.contains_key(line);
        let is_lamented = |file: &String| {
            stderr
                .lines()
                .any(|line| line.contains(path::file_name(file)) && NOT_FOUND.is_match(line))
        };
        let named = named_paths::in_source(command, &mounts)
            .into_iter()
            .map(|file| path::normalize(&file));
        missing.extend(
            named
                .filter(is_absent)
                .filter(|file| is_from_log || !is_checkout || is_lamented(file)),
        );
        if is_from_log {
            // A path of the bot's that could not be mapped back.
            let is_new = |file: &String| {
                test.read(&test.path)
                    .is_none_or(|text| memchr::memmem::find(&text, file.as_bytes()).is_none())
            };
            // The toolchain has its own headers and runtimes in place of those in the bot's build.
            let is_searched = |file: &String| {
                !repro_lit::has_profile(&test.suite)
                    && ["-I", "-I ", "-L", "-L ", "-rpath,", "_PATH="]
                        .iter()
                        .any(|flag| command.contains(&format!("{flag}{file}")))
            };
            missing.extend(
                named_paths::on_host(command, &mounts)
                    .into_iter()
                    .filter(|file| is_new(file) && !is_searched(file)),
            );
        }
        if outcome.status.is_failure() {
            let headers = HEADER
                .captures_iter(stderr)
                .filter(|found| !found[1].starts_with('/'));
            missing.extend(
                headers
                    .map(|found| path::normalize(&path::join(path::parent(&test.path), &found[1])))
                    .filter(is_absent),
            );
        }
    }
    // A word such as `%S/a:%S/b` is offered both whole and in pieces.
    missing.retain(|file| !file.contains([':', ',', '=', ';', ' ', '}']));
    missing
}

/// A report may leave out a header that its code includes. Only a run tells, as most are the system's.
pub(crate) fn mark_headers(
    imported: &mut Imported,
    toolchain: &Arc<Toolchain>,
    options: &RunOptions,
) -> Result<(), ImportError> {
    let test = imported.bundle.test();
    let outcome = Bundle::pack(&test, &[], toolchain, options)?.outcome;
    let line = RunLine {
        line: 1,
        command: String::new(),
    };
    for header in find(&test, &[line], &outcome, false) {
        imported.notes.push(format!(
            "the header {header} is missing; save the code beside it, then run `repro run FILE -- COMMAND`"
        ));
        imported.bundle.manifest.missing.insert(header);
    }
    Ok(())
}

/// What lies behind a link is taken to exist.
fn exists(test: &Test, file: &str) -> bool {
    let mut node = test.source.clone();
    for name in path::names(file) {
        node = match node.child(name) {
            Some(child) if child.is_folder() => child,
            other => return other.is_some(),
        };
    }
    true
}
