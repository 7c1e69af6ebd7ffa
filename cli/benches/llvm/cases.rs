//! Each command, with an input that can be made at any size.

use std::path::Path;

use anyhow::Result;

use crate::inputs::{self, c_functions, write};

pub struct Case {
    /// What follows `repro`. `OUT` is a new path, and `SOURCE` is LLVM's.
    pub arguments: &'static str,
    /// What the size counts.
    pub unit: &'static str,
    /// The smaller size. The larger is ten times that.
    pub size: usize,
    /// Writes the input into an empty folder.
    pub prepare: fn(&Path, usize) -> Result<()>,
}

const fn case(
    arguments: &'static str,
    size: usize,
    unit: &'static str,
    prepare: fn(&Path, usize) -> Result<()>,
) -> Case {
    Case {
        arguments,
        unit,
        size,
        prepare,
    }
}

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    case("run --no-cache t.ll", 100, "RUN lines", run_lines),
    case("run --no-cache t.ll -t native-22", 10, "RUN lines, in the jail", run_lines),
    case("run --no-cache t.ll -t 22-windows", 100, "RUN lines, as on Windows", run_lines),
    case("run --no-cache t.ll", 5, "MB into FileCheck", long_output),
    case("run --no-cache t.cpp", 100, "functions, with `<vector>`", with_header),
    case("run --no-cache t.tar.zst", 1000, "inputs of a bundle", bundle),
    case("pack t.ll -o OUT", 1000, "inputs", many_inputs),
    case("export t.tar.zst OUT", 1000, "inputs", bundle),
    case("exec llc t.ll -o OUT", 100, "functions", regression),
    case("import log --source . -o OUT", 200_000, "lines of a log", long_log),
    case("import log --source . -o OUT", 200, "failures of one file name", failures),
    case(TRIAGE, 20, "failures", failures),
    case("diff --no-cache t.ll 19 22", 1000, "functions", regression),
    case("diff --no-cache t.ll 19 22", 100_000, "unlike lines", unlike_outputs),
    case("bisect --no-cache t.ll", 1000, "functions", regression),
    case("reduce --no-cache t.cpp -o OUT", 100, "functions beside a crash", crash),
    case("reduce --no-cache t.ll --between 19 22 -o OUT", 100, "functions that differ", regression),
    case("checks --no-cache t.ll --source SOURCE -o OUT", 100, "functions", unchecked),
];

const TRIAGE: &str = "triage --no-cache log --base HEAD~ --base-toolchain 19 --head-toolchain 22";

fn run_lines(folder: &Path, count: usize) -> Result<()> {
    let lines = "; RUN: opt -S %s | FileCheck %s\n".repeat(count);
    write(&folder.join("t.ll"), &(lines + "; CHECK: source_filename"))
}

fn long_output(folder: &Path, megabytes: usize) -> Result<()> {
    let text = format!("{:99}\n", "line").repeat(megabytes * 10_000);
    write(&folder.join("in"), &text)?;
    write(
        &folder.join("t.ll"),
        "RUN: cat %S/in | FileCheck %s\nCHECK-NOT: absent",
    )
}

fn with_header(folder: &Path, count: usize) -> Result<()> {
    let start = "// RUN: %clang -c %s\n#include <vector>\n".to_owned();
    write(&folder.join("t.cpp"), &(start + &c_functions(count)))
}

fn many_inputs(folder: &Path, count: usize) -> Result<()> {
    for at in 0..count {
        write(&folder.join(format!("Inputs/{at}")), &format!("{at:1000}"))?;
    }
    write(
        &folder.join("t.ll"),
        "RUN: ls %S/Inputs | FileCheck %s\nCHECK: 0",
    )
}

fn bundle(folder: &Path, count: usize) -> Result<()> {
    many_inputs(folder, count)?;
    let mut pack = crate::repro();
    pack.args(["pack", "t.ll", "-o", "t.tar.zst"]);
    crate::timing::seconds(pack.current_dir(folder)).map(drop)
}

fn regression(folder: &Path, functions: usize) -> Result<()> {
    write(&folder.join("t.ll"), &inputs::regression(functions))
}

fn unchecked(folder: &Path, functions: usize) -> Result<()> {
    let run = "; RUN: llc -mtriple=x86_64 < %s | FileCheck %s\n".to_owned();
    write(
        &folder.join("t.ll"),
        &(run + &inputs::ir_functions(functions)),
    )
}

fn long_log(folder: &Path, lines: usize) -> Result<()> {
    inputs::checkout(folder, 1)?;
    let passes = "PASS: LLVM :: CodeGen/X86/another.ll (1 of 2000000)\n".repeat(lines);
    write(&folder.join("log"), &(passes + &inputs::failures(1)))
}

fn failures(folder: &Path, count: usize) -> Result<()> {
    inputs::checkout(folder, count)?;
    write(&folder.join("log"), &inputs::failures(count))
}

fn unlike_outputs(folder: &Path, lines: usize) -> Result<()> {
    for side in ["a", "b"] {
        let line = |at| format!("{:.4}\n", blake3::hash(format!("{side}{at}").as_bytes()));
        write(&folder.join(side), &String::from_iter((0..lines).map(line)))?;
    }
    write(
        &folder.join("t.ll"),
        "RUN: cat %if release=19 %{%S/a%} %else %{%S/b%}",
    )
}

fn crash(folder: &Path, functions: usize) -> Result<()> {
    write(
        &folder.join("t.cpp"),
        &(c_functions(functions) + inputs::CRASH),
    )
}
