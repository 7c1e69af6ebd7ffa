//! Recognizes, from a tool's own messages, that it lacked something rather than found a fault.

use crate::process::Exit;
use crate::step::StepState;
use crate::{Description, Limit, Unsupported, llvm};

/// What precedes a triple or an architecture for which no back end is registered.
const NO_TARGET: [&str; 4] = [
    "No available targets are compatible with triple \"",
    "unable to get target for '",
    "invalid target '",
    "unknown target triple '",
];
/// What precedes the name of a program that a tool looked for itself.
const NO_PROGRAM: [&str; 4] = [
    "Executable \"",
    "unable to find `",
    "unable to find '",
    "Unable to find '",
];

/// How a sanitizer says that it cannot work on this machine, and what it lacks.
const NEEDS_OF_HOST: [(&str, &str); 3] = [
    (
        "requires a kernel with tagged address ABI",
        "a kernel with tagged addresses",
    ),
    (
        "Sanitizer: unexpected memory mapping",
        "another layout of memory",
    ),
    (
        "Shadow memory range interleaves",
        "another layout of memory",
    ),
];

/// clang optimizes for an absent back end without a word, by cost models that are not the target's.
pub fn examine_launch(step: &StepState, toolchain: &Description, arguments: &[String]) {
    let has = |flags: &[&str]| arguments.iter().any(|it| flags.contains(&it.as_str()));
    if has(&["-cc1"])
        && has(&["-emit-llvm", "-emit-llvm-bc"])
        && has(&["-O1", "-O2", "-O3", "-Os", "-Oz", "-Ofast", "-Og", "-O"])
        && !has(&["-disable-llvm-passes", "-disable-llvm-optzns"])
        && let Some([_, triple]) = arguments
            .array_windows()
            .rfind(|[flag, _]| flag == "-triple")
        && let Some(name) = llvm::target_of(triple)
        && !toolchain.targets.iter().any(|target| target == name)
    {
        step.raise_doubt(Unsupported::Target { name: name.into() });
    }
}

pub fn examine(
    step: &StepState,
    toolchain: &Description,
    exit: Exit,
    stderr: &str,
) -> Result<(), Unsupported> {
    // An allocation too large for a 32-bit heap fails without asking the host.
    if exit == Exit::Signal(Exit::SIGABRT) && stderr.contains("LLVM ERROR: out of memory") {
        return Err(Unsupported::Limit {
            limit: Limit::Memory,
            value: step.limits.memory,
        });
    }
    if let Some((_, name)) = NEEDS_OF_HOST
        .iter()
        .find(|(message, _)| stderr.contains(message))
    {
        step.raise_doubt(Unsupported::SystemCall {
            name: name.to_string(),
        });
    }
    let targets = &toolchain.targets;
    for (line, triple) in quoted_after(stderr, &NO_TARGET) {
        if let Some(name) = llvm::target_of(triple)
            && !targets.iter().any(|target| target == name)
        {
            let missing = Unsupported::Target { name: name.into() };
            // opt warns and goes on, and many tests pass all the same.
            if !exit.is_success() && !line.to_lowercase().contains("warning:") {
                return Err(missing);
            }
            step.raise_doubt(missing);
        }
    }
    for (_, program) in quoted_after(stderr, &NO_PROGRAM).filter(|_| !exit.is_success()) {
        match llvm::lacks(Some(toolchain), crate::fs::path::file_name(program)) {
            Some(tool @ Unsupported::Tool { .. }) => return Err(tool),
            Some(host_program) => step.raise_doubt(host_program),
            None => {}
        }
    }
    Ok(())
}

/// Each line that holds one of `openings`, with the quoted text that follows it.
fn quoted_after<'a>(
    text: &'a str,
    openings: &'a [&str],
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let present = openings.iter().filter(|opening| text.contains(**opening));
    present.flat_map(|opening| {
        text.lines().filter_map(move |line| {
            let (_, rest) = line.split_once(opening)?;
            Some((line, rest.split(['\'', '"']).next()?))
        })
    })
}
