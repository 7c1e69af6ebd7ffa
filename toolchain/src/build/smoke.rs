//! Checks that a new toolchain's tools start and do their simplest job.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use repro_sandbox::{Description, Exit, Halt, Setup, Shell, Toolchain};

use crate::progress::begin;
use crate::{Amount, Error, Home, Progress, Report, Result};

const TIME: Duration = Duration::from_secs(60);
const FUNCTION: &str = "echo 'define void @smoke() { ret void }'";

/// Back ends that take a plain function, and a triple for each.
const TRIPLES: [(&str, &str); 8] = [
    ("AArch64", "aarch64"),
    ("AMDGPU", "amdgcn-amd-amdhsa"),
    ("ARM", "armv7"),
    ("NVPTX", "nvptx64"),
    ("PowerPC", "powerpc64le"),
    ("RISCV", "riscv64"),
    ("SPIRV", "spirv64"),
    ("X86", "x86_64"),
];

/// Compiles the toolchain in `folder` quickly, which its first use then finds, and tries it.
pub fn check(folder: &Path, home: &Home, report: Report) -> Result<()> {
    let toolchain = Arc::new(Toolchain::open(folder, &home.compiled())?.with_quick_start());
    toolchain.prepare(&|progress| {
        report(Progress {
            phase: "Compiling to machine code",
            amount: Amount::Steps {
                done: (progress.fraction * 100.0) as u64,
                total: 100,
            },
        });
    })?;
    begin(report, "Smoke-testing");
    let manifest = toolchain.description();
    let mut shell = Shell::new(Setup {
        toolchain: Some(toolchain.clone()),
        ..Setup::default()
    });
    // Not every tool knows `--version`, but each must get through its constructors without a crash.
    let starts = manifest
        .tools
        .iter()
        .map(|tool| (format!("{tool} --version"), false));
    let jobs = jobs(manifest).into_iter().map(|line| (line, true));
    for ((line, must_succeed), number) in starts.chain(jobs).zip(0..) {
        let ran = shell.run(&line, number, TIME);
        let ending = match ran.exit {
            Ok(Exit::Code(code)) if code == 0 || !must_succeed => continue,
            // `not` takes the flag for a program to start.
            Err(Halt::Unsupported(_)) if !must_succeed => continue,
            Ok(Exit::Code(code)) => format!("exited with {code}"),
            Ok(Exit::Signal(signal)) => format!("died of signal {signal}"),
            Err(Halt::Unsupported(reason)) => format!("cannot run: {reason}"),
            Err(Halt::Broken(cause)) => format!("cannot run: {cause}"),
            Err(Halt::Timeout | Halt::Cancelled) => "did not finish".to_owned(),
        };
        return Err(Error::SmokeTest {
            name: manifest.name.clone(),
            reason: format!(
                "`{line}` {ending}\n{}",
                String::from_utf8_lossy(&ran.stderr).trim_end()
            ),
        });
    }
    Ok(())
}

fn jobs(manifest: &Description) -> Vec<String> {
    let mut jobs = vec![
        (
            "FileCheck",
            "echo 'CHECK: a{{b+}}' >/tmp/check && echo abb | FileCheck /tmp/check".to_owned(),
        ),
        ("FileCheck", "echo ac | not FileCheck /tmp/check".to_owned()),
        ("opt", format!("{FUNCTION} | opt -S -O2 | grep smoke")),
        (
            "clang",
            "echo '#include <stddef.h>' | clang -fsyntax-only -xc -".to_owned(),
        ),
    ];
    let triples = TRIPLES
        .iter()
        .filter(|(target, _)| manifest.targets.iter().any(|name| name == target));
    jobs.extend(triples.map(|(_, triple)| {
        (
            "llc",
            format!("{FUNCTION} | llc -O0 -mtriple={triple} | grep smoke"),
        )
    }));
    jobs.into_iter()
        .filter(|(tool, _)| manifest.has_tool(tool))
        .map(|(_, line)| line)
        .collect()
}
