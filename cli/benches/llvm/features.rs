//! The other commands, and how their time and memory grow with their input.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use repro_toolchain::Store;

use crate::cases::{CASES, Case};
use crate::inputs::{ir_functions, write};
use crate::timing::{Spread, peak_memory, seconds};

/// A command is repeated this often, or until it has taken this many seconds.
const ROUNDS: usize = 5;
const PATIENCE: f64 = 3.0;

pub fn main(source: &Path) -> Result<()> {
    let has_windows = Store::from_env()?.select(Some("22-windows")).is_ok();
    println!("| Command | Input | ms | Ten times that, ms |\n|---|---|--:|--:|");
    for case in CASES {
        let name = case.arguments.split(' ').next().unwrap_or_default();
        let times = match has_windows || !case.arguments.contains("-windows") {
            true => {
                let [small, large] = [1, 10].map(|times| time(case, times * case.size, source));
                format!("{:.0} | {:.0}", 1000.0 * small?, 1000.0 * large?)
            }
            false => "no pack | no pack".to_owned(),
        };
        println!("| `{name}` | {} {} | {times} |", case.size, case.unit);
    }
    let scratch = tempfile::tempdir()?;
    passes(scratch.path())?;
    suites(scratch.path())?;
    first_use(scratch.path())
}

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = crate::repro();
    command.args(arguments.split(' ')).current_dir(folder);
    command
}

fn time(case: &Case, size: usize, source: &Path) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    (case.prepare)(folder.path(), size)?;
    let mut times = Vec::new();
    while times.len() < ROUNDS && times.iter().sum::<f64>() < PATIENCE {
        let arguments = case.arguments.split(' ').map(|word| match word {
            "OUT" => format!("out{}", times.len()).into(),
            "SOURCE" => source.to_owned(),
            _ => word.into(),
        });
        let time = seconds(crate::repro().args(arguments).current_dir(&folder))?;
        times.push(time);
    }
    Ok(Spread::of(times).median())
}

fn passes(scratch: &Path) -> Result<()> {
    println!(
        "\n| Functions | Both runs that print the dumps, s | `diff --passes`, s | Its private memory, MB |"
    );
    println!("|--:|--:|--:|--:|");
    for count in [100, 1000] {
        let measure = |flags: &str, arguments: &str| {
            let test = format!("; RUN: llc < %s {flags}\n{}", ir_functions(count));
            write(&scratch.join("t.ll"), &test)?;
            peak_memory(&mut command(scratch, arguments))
        };
        let (printing, _) = measure("-print-after-all 2>%t", "run --no-cache t.ll -t 19,22")?;
        let (seconds, megabytes) = measure("", "diff --no-cache --passes t.ll 19 22")?;
        println!("| {count} | {printing:.1} | {seconds:.1} | {megabytes} |");
    }
    Ok(())
}

fn suites(scratch: &Path) -> Result<()> {
    println!("\n| Tests in `repro lit` | Seconds | Private memory, MB |\n|--:|--:|--:|");
    for count in [1000, 10_000] {
        for at in 0..count {
            let test = "; RUN: opt -S %s | FileCheck %s\n; CHECK: source";
            write(&scratch.join(format!("suite/{at}.ll")), test)?;
        }
        let (seconds, megabytes) = peak_memory(&mut command(scratch, "lit -q --no-cache suite"))?;
        println!("| {count} | {seconds:.1} | {megabytes} |");
    }
    Ok(())
}

/// From an empty home and the mirror to a verdict, then to optimized code.
fn first_use(scratch: &Path) -> Result<()> {
    let home = scratch.join("home");
    let time = |arguments| seconds(command(scratch, arguments).env("REPRO_HOME", &home));
    let (first, optimized) = (time("run suite/0.ll")?, time("toolchain add 22")?);
    println!(
        "\nFirst use: a verdict after {first:.1} s, and optimized code {optimized:.0} s later"
    );
    Ok(())
}
