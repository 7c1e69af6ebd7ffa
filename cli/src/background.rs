//! Leaves slow work that nobody waits for to another process.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;

use repro_sandbox::Toolchain;

use crate::terminal;

/// Has the packs that ran on unoptimized code optimized.
pub fn optimize(toolchains: &[Arc<Toolchain>]) {
    let unoptimized = toolchains
        .iter()
        .filter(|toolchain| toolchain.is_unoptimized());
    let names = Vec::from_iter(unoptimized.map(|toolchain| toolchain.description().name.as_str()));
    if names.is_empty() {
        return;
    }
    let started = std::env::current_exe().and_then(|program| {
        let mut command = Command::new("nice");
        command
            .arg(program)
            .args(["toolchain", "add"])
            .args(&names)
            .process_group(0);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
    });
    if started.is_ok() {
        terminal::note(format_args!(
            "optimizing {} in the background, for faster runs",
            names.join(", ")
        ));
    }
}
