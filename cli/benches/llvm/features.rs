//! The other commands, and how time and memory grow with their input.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;

use crate::timing::{Spread, seconds};
use crate::{Selection, repro};

const ROUNDS: usize = 5;

pub fn main(selection: &Selection, scratch: &Path) -> Result<()> {
    println!("\n| Command | Input | ms: median (quartiles) |\n|---|---|--:|");
    let time = |name: &str, input: &str, arguments: &str| -> Result<()> {
        let arguments = arguments.replace(
            "X86",
            &selection
                .source
                .join("llvm/test/CodeGen/X86")
                .to_string_lossy(),
        );
        let once =
            || Ok(1000.0 * seconds(repro().args(arguments.split(' ')).current_dir(scratch))?);
        let times = (0..ROUNDS).map(|_| once()).collect::<Result<Vec<_>>>()?;
        println!("| `{name}` | {input} | {} |", Spread::of(times));
        Ok(())
    };
    let toolchain = &selection.toolchain;
    let run = format!("run --no-cache -t {toolchain}");
    let write = |name: &str, text: &str| {
        let file = scratch.join(name);
        fs::create_dir_all(file.parent().unwrap_or(scratch))?;
        fs::write(file, text)
    };

    for count in [100, 1000] {
        write(
            "lines/t.ll",
            &"; RUN: opt -S %s | FileCheck %s\n; CHECK: source_filename\n"
                .repeat(count)
                .replacen("; CHECK", "; KEEP", count - 1),
        )?;
        time(
            "run",
            &format!("{count} RUN lines"),
            &format!("{run} lines/t.ll"),
        )?;
    }
    for megabytes in [5, 50] {
        write(
            "output/in",
            &format!("{:99}\n", "line").repeat(megabytes * 10_000),
        )?;
        write(
            "output/t.ll",
            "RUN: cat %S/in | FileCheck %s\nCHECK-NOT: absent",
        )?;
        time(
            "run",
            &format!("{megabytes} MB into FileCheck"),
            &format!("{run} output/t.ll"),
        )?;
    }
    for count in [1, 1000, 10_000] {
        write("files/t.ll", "RUN: ls %S/Inputs | FileCheck %s\nCHECK: 0")?;
        (0..count).try_for_each(|index| {
            write(&format!("files/Inputs/{index}"), &format!("{index:1000}"))
        })?;
        time(
            "pack",
            &format!("{count} inputs"),
            &format!("pack -t {toolchain} files/t.ll -o files.tar.zst"),
        )?;
        time("run", "that bundle", &format!("{run} files.tar.zst"))?;
    }
    for passes in [0, 200_000, 2_000_000] {
        let log = "PASS: LLVM :: CodeGen/X86/another.ll (1 of 2000000)\n".repeat(passes)
            + "FAIL: LLVM :: CodeGen/X86/combine-fmin.ll (2 of 2)\n";
        write("log", &log)?;
        let import = format!(
            "import log -t {toolchain} --source {} -o imported.tar.zst",
            selection.source.display()
        );
        time(
            "import",
            &format!("a log of {:.0} MB", log.len() as f64 / 1e6),
            &import,
        )?;
    }
    for (size, test) in [
        ("small", "combine-fmin.ll"),
        ("large", "vector-interleaved-load-i16-stride-5.ll"),
    ] {
        time(
            "diff 19 22",
            &format!("{size}: `{test}`"),
            &format!("diff --no-cache X86/{test} 19 22"),
        )?;
        time(
            "bisect",
            "the same",
            &format!("bisect --no-cache X86/{test}"),
        )?;
    }
    for count in [100_000, 1_000_000] {
        for side in ["a", "b"] {
            let line =
                |index| format!("{:.4}\n", blake3::hash(format!("{side}{index}").as_bytes()));
            write(
                &format!("unlike/{side}"),
                &String::from_iter((0..count).map(line)),
            )?;
        }
        write(
            "unlike/t.ll",
            "RUN: cat %if release=19 %{%S/a%} %else %{%S/b%}",
        )?;
        let input = format!("unlike outputs of {count} lines");
        time("diff 19 22", &input, "diff --no-cache unlike/t.ll 19 22")?;
    }
    for count in [200, 2000] {
        let mut log = String::new();
        write("many/llvm/CMakeLists.txt", "")?;
        write("many/llvm/test/lit.cfg.py", "config.name = 'LLVM'")?;
        for index in 0..count {
            write(&format!("many/llvm/test/{index}/t.ll"), "; RUN: not opt %s")?;
            log += &format!("FAIL: LLVM :: {index}/t.ll ({index} of {count})\n");
        }
        write("log", &log)?;
        let import = format!("import log -t {toolchain} --source many -o many/{count}");
        time(
            "import",
            &format!("{count} failures of one file name"),
            &import,
        )?;
    }
    let crash = fs::read_to_string(selection.source.join("llvm/test/CodeGen/X86/pr108728.ll"))?;
    for extra in [0, 200] {
        write("crash/t.ll", &(crash.clone() + &functions(extra)))?;
        time(
            "reduce",
            &format!("`pr108728.ll` and {extra} more functions"),
            "reduce -t 19 crash/t.ll -o reduced.tar.zst",
        )?;
    }

    println!(
        "\n| Functions | Both runs that print the dumps, s | `diff --passes`, s | Peak private memory, MB |\n|--:|--:|--:|--:|"
    );
    for count in [100, 1000] {
        let measure = |flags: &str, arguments: &str| {
            write(
                "passes.ll",
                &format!("; RUN: llc < %s {flags}\n{}", functions(count)),
            )?;
            peak_memory(repro().args(arguments.split(' ')).current_dir(scratch))
        };
        let (printing, _) = measure("-print-after-all 2>%t", "run --no-cache passes.ll -t 19,22")?;
        let (seconds, megabytes) = measure("", "diff --no-cache --passes passes.ll 19 22")?;
        println!("| {count} | {printing:.1} | {seconds:.1} | {megabytes} |");
    }

    println!("\n| Tests in `repro lit` | Seconds | Peak private memory, MB |\n|--:|--:|--:|");
    for count in [1000, 10_000] {
        (0..count).try_for_each(|index| {
            write(
                &format!("suite/{index}.ll"),
                "; RUN: opt -S %s | FileCheck %s\n; CHECK: source",
            )
        })?;
        let (seconds, megabytes) = peak_memory(
            selection
                .repro("lit")
                .args(["-q", "--no-cache"])
                .arg(scratch.join("suite")),
        )?;
        println!("| {count} | {seconds:.1} | {megabytes} |");
    }
    first_use(selection, scratch)
}

fn functions(count: usize) -> String {
    let function = |index| {
        format!("define i32 @f{index}(i32 %a) {{\n  %b = mul i32 %a, {index}\n  ret i32 %b\n}}\n")
    };
    (0..count).map(function).collect()
}

/// From an empty home and the mirror to a verdict, then to optimized code.
fn first_use(selection: &Selection, scratch: &Path) -> Result<()> {
    let home = scratch.join("home");
    let first = seconds(
        selection
            .repro("run")
            .arg(scratch.join("suite/0.ll"))
            .env("REPRO_HOME", &home),
    )?;
    let optimized = seconds(
        repro()
            .args(["toolchain", "add", &selection.toolchain])
            .env("REPRO_HOME", &home),
    )?;
    println!(
        "\nFirst use: a verdict after {first:.1} s, and optimized code {optimized:.0} s later"
    );
    Ok(())
}

/// The command's seconds, and the most memory that it held beside the shared native code.
fn peak_memory(command: &mut Command) -> Result<(f64, u64)> {
    let started = std::time::Instant::now();
    let mut child = command.stdout(Stdio::null()).spawn()?;
    let mut kilobytes = 0;
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix("RssAnon:"));
        kilobytes = kilobytes.max(
            line.and_then(|line| line.split_whitespace().next()?.parse().ok())
                .unwrap_or(0),
        );
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok((started.elapsed().as_secs_f64(), kilobytes / 1000))
}
