//! Inputs of any size, for the benchmarks of both the commands and the API.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

/// clang crashes on this, whatever surrounds it.
pub const CRASH: &str = "// RUN: %clang -c %s\nvoid crash() {\n#pragma clang __debug crash\n}\n";

pub fn write(file: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    Ok(fs::write(file, text)?)
}

pub fn ir_functions(count: usize) -> String {
    let function =
        |at| format!("define i32 @f{at}(ptr %p) {{\n  %v = load i32, ptr %p\n  ret i32 %v\n}}\n");
    (0..count).map(function).collect()
}

pub fn c_functions(count: usize) -> String {
    let function = |at| format!("int f{at}(int a) {{ return a * {at}; }}\n");
    (0..count).map(function).collect()
}

/// A test that LLVM 19 passes and 22 fails.
pub fn regression(functions: usize) -> String {
    "; RUN: opt -passes=function-attrs -S %s | FileCheck %s\n; CHECK: ptr nocapture\n".to_owned()
        + &ir_functions(functions)
}

/// Makes a checkout of two commits, with that many regressions of one file name.
pub fn checkout(folder: &Path, tests: usize) -> Result<()> {
    write(&folder.join("llvm/CMakeLists.txt"), "")?;
    write(&folder.join("llvm/test/lit.cfg.py"), "config.name = 'LLVM'")?;
    for at in 0..tests {
        write(&folder.join(format!("llvm/test/{at}/t.ll")), &regression(1))?;
    }
    let commit = "git -c user.name=t -c user.email=t@invalid commit --allow-empty -qm t";
    let script = format!("git init -q && git add . && {commit} && {commit}");
    let mut shell = Command::new("sh");
    let status = shell.args(["-c", &script]).current_dir(folder).status()?;
    ensure!(status.success(), "git ended with {status}");
    Ok(())
}

/// A log in which the first tests of a [`checkout`] fail.
pub fn failures(count: usize) -> String {
    let line = |at| format!("FAIL: LLVM :: {at}/t.ll ({at} of {count})\n");
    (0..count).map(line).collect()
}
