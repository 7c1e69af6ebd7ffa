//! What an import gives.

use std::sync::LazyLock;

use regex::Regex;
use repro_model::{Bot, Machine, Origin, Status};
use repro_runner::Bundle;

/// A new bundle.
#[derive(Clone, Debug)]
pub struct Imported {
    /// A file name for it, without a suffix. It comes from the log, so it may need cleaning.
    pub name: String,
    pub bundle: Bundle,
    /// What the user should know: replaced RUN lines and missing inputs.
    pub notes: Vec<String>,
}

/// What any kind of case can tell. `names` hint at the machine, as for [`Machine::guess`].
pub(crate) fn record(status: Status, output: &str, names: &[&str], commands: &str) -> Bot {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?:clang version |lib[/\\]+clang[/\\]+|bin[/\\]+clang-|/llvm-)([0-9]{1,2})[^0-9a-z]",
        )
        .unwrap()
    });
    let version = VERSION
        .captures(commands)
        .or_else(|| VERSION.captures(output));
    Bot {
        origin: Origin::default(),
        status,
        exit_code: None,
        time_limit: None,
        failing_line: None,
        diagnostic: output.to_owned(),
        machine: Machine::guess(names, output),
        llvm_version: version.and_then(|found| found[1].parse().ok()),
        test_version: None,
        commit: None,
        mounts: None,
    }
}
