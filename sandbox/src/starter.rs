//! What the starter's clang lacks, being a plain WASI program for a wasm host.
//!
//! Each gap is a doubt: a test that passes all the same stays a pass, and one that fails is unjudged.

use crate::Unsupported;
use crate::fs::path;
use crate::process::Launch;
use crate::step::Step;

const TARGET_OPTIONS: [&str; 3] = ["--target", "-target", "-triple"];

pub fn examine_launch(step: &Step, launch: &Launch) {
    let arguments = launch.arguments.get(1..).unwrap_or_default();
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

pub fn examine_messages(step: &Step, stderr: &str) {
    if stderr.contains("unable to execute command") {
        step.raise_doubt(lacks("start another program"));
    }
}

fn lacks(ability: &str) -> Unsupported {
    Unsupported::Starter {
        ability: ability.into(),
    }
}
