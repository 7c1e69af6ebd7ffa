//! What the starter's clang lacks, being a plain WASI program for a wasm host.
//!
//! Each gap is a doubt: a test that passes all the same stays a pass, and one that fails is unjudged.

use std::sync::atomic::Ordering::Relaxed;

use crate::Unsupported;
use crate::fs::path;
use crate::process::Launch;
use crate::step::StepState;

const TARGET_OPTIONS: [&str; 3] = ["--target", "-target", "-triple"];

pub fn examine_launch(step: &StepState, launch: &Launch) {
    step.ran_starter.store(true, Relaxed);
    let arguments = launch.arguments.get(1..).unwrap_or_default();
    let search_path = launch.environment.get("PATH").map_or("", String::as_str);
    if search_path.split(':').any(|folder| folder != "/usr/bin")
        || arguments
            .iter()
            .any(|argument| argument.contains("arch-tool="))
    {
        step.raise_doubt(lacks("find or start another program"));
    }
    let names_target = |argument: &String| {
        TARGET_OPTIONS
            .iter()
            .any(|option| argument.starts_with(option))
    };
    // Plain preprocessing is much the same for every target.
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    let only_preprocesses = has("-E") && !["-###", "-dM", "-v"].into_iter().any(has);
    if !only_preprocesses && !arguments.iter().any(names_target) {
        step.raise_doubt(Unsupported::Target { name: "X86".into() });
    }
    let is_relative_path = |argument: &String| {
        let attached = ["-B", "-I", "-L", "@"]
            .iter()
            .find_map(|flag| argument.strip_prefix(flag));
        let value = attached.or(argument.rsplit('=').next()).unwrap_or_default();
        !value.is_empty()
            && !value.starts_with('/')
            && step
                .fs()
                .metadata(&path::join(&launch.folder, value))
                .is_ok()
    };
    if launch.folder != "/" && arguments.iter().any(is_relative_path) {
        step.raise_doubt(lacks("use a working directory"));
    }
}

/// Looks at what the starter's clang said, or a FileCheck that read its output.
pub fn examine_messages(step: &StepState, tool: &str, stderr: &str) {
    if !step.ran_starter.load(Relaxed) {
        return;
    }
    if stderr.contains("unable to execute command") {
        step.raise_doubt(lacks("start another program"));
    }
    // Its sysroot, resource folder and include path are fixed under /usr. FileCheck quotes each
    // failing directive below its message.
    let pairs = stderr.lines().zip(stderr.lines().skip(1));
    let quoted = pairs.filter(|(message, _)| tool == "FileCheck" && message.contains(": error: "));
    let mut patterns = quoted.filter_map(|(_, directive)| Some(directive.split_once(':')?.1));
    if patterns.any(|pattern| pattern.contains('/') || pattern.contains("\"-L")) {
        step.raise_doubt(lacks("give a Linux build's paths"));
    }
}

fn lacks(ability: &str) -> Unsupported {
    Unsupported::Starter {
        ability: ability.into(),
    }
}
