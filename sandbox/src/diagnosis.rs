//! Recognizes, from a tool's own messages, that it lacked something rather than found a fault.

use crate::fs::path;
use crate::process::Exit;
use crate::step::StepState;
use crate::{Description, Kind, Limit, Unsupported, llvm};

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

/// How a pack's tools say that they lack something, and what that is.
const NEEDS_OF_PACKS: [(&str, &str); 4] = [
    ("Can't get available size for", "the size of a disk"),
    ("entropy source failure", "/dev/urandom"),
    ("device files are not yet supported", "device files"),
    (" not compiled in", "clang's static analyzer or rewriter"),
];

/// Those of glibc and of a pack's C library.
const ASSERTION_WORDINGS: [&str; 2] = ["Assertion `", "Assertion failed: "];

/// A utility may copy or link a tool that is absent, and only a later command fail for that.
pub fn examine_operands(step: &StepState, toolchain: &Description, arguments: &[String]) {
    let (bin, host) = (format!("{}/bin", toolchain.prefix()), toolchain.host);
    let mut tools = arguments
        .iter()
        .filter(|word| path::parent(&host.read(word)) == bin);
    if let Some(absent) = tools.find_map(|it| llvm::lacks(Some(toolchain), &host.program_name(it)))
    {
        step.raise_doubt(absent);
    }
}

/// clang optimizes for an absent back end without a word, by cost models that are not the target's.
pub fn examine_launch(step: &StepState, toolchain: &Description, arguments: &[String]) {
    let has = |flags: &[&str]| arguments.iter().any(|it| flags.contains(&it.as_str()));
    if toolchain.kind == Kind::Pack && arguments.iter().any(|it| it.contains("-profiled-binary")) {
        // LLVM reads one through a structure with a field as wide as a pointer.
        let name = "64-bit pointers, to read a raw MemProf profile".to_owned();
        step.raise_doubt(Unsupported::SystemCall { name });
    }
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
    let needs: &[_] = match toolchain.kind {
        Kind::Pack => &NEEDS_OF_PACKS,
        Kind::Native => &NEEDS_OF_HOST,
    };
    if let Some((_, name)) = needs.iter().find(|(message, _)| stderr.contains(message)) {
        step.raise_doubt(Unsupported::SystemCall {
            name: name.to_string(),
        });
    }
    // FileCheck shows both its pattern and its input.
    if toolchain.kind == Kind::Pack && ASSERTION_WORDINGS.iter().all(|it| stderr.contains(it)) {
        let name = "glibc's wording of a failed assertion".to_owned();
        step.raise_doubt(Unsupported::SystemCall { name });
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
        match llvm::lacks(Some(toolchain), &toolchain.host.program_name(program)) {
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
