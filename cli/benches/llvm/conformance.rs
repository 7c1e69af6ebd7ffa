//! Do LLVM's own tests, which all pass upstream, pass in the sandbox?

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use regex::Regex;

use crate::Selection;
use crate::suites::{self, Reported};

/// The share of tests that may have an unexpected result.
const TOLERANCE: f64 = 0.001;

pub fn main(selection: &Selection) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let drawn = selection.draw(&selection.suites(), selection.sample)?;
    let mut all = Vec::new();
    println!(
        "| Suite | Tests | PASS | XFAIL | UNSUPPORTED | Unexpected |\n|---|--:|--:|--:|--:|--:|"
    );
    for suite in selection.suites() {
        let tests = Vec::from_iter(
            drawn
                .iter()
                .filter(|test| test.starts_with(&format!("{suite}/")))
                .cloned(),
        );
        let paths = match selection.sample {
            _ if tests.is_empty() => continue,
            Some(_) => selection.paths(&tests),
            None => vec![selection.source.join(suite)],
        };
        let results = suites::report(
            selection
                .repro("lit")
                .args(["-q", "--no-cache"])
                .args(paths),
            scratch.path(),
        )?;
        let [pass, xfail, unsupported] =
            EXPECTED.map(|code| results.iter().filter(|test| test.code == code).count());
        let unexpected = results.len() - pass - xfail - unsupported;
        println!(
            "| `{suite}` | {} | {pass} | {xfail} | {unsupported} | {unexpected} |",
            results.len()
        );
        all.extend(results);
    }

    println!("\nUNSUPPORTED:");
    let target = Regex::new(r"\w+-registered-target|\w+( or \w+)* target$")?;
    let mut reasons = BTreeMap::<_, Vec<&str>>::new();
    for test in all.iter().filter(|test| test.code == "UNSUPPORTED") {
        reasons
            .entry(target.replace_all(&test.output, "<target>"))
            .or_default()
            .push(&test.name);
    }
    for (reason, tests) in reasons {
        println!("{:>6}  {reason} ({})", tests.len(), tests[0]);
    }
    if let Some(slowest) = all
        .iter()
        .max_by(|left, right| left.elapsed.total_cmp(&right.elapsed))
    {
        println!("\nSlowest: {}, {:.0} s", slowest.name, slowest.elapsed);
    }
    let unexpected = Vec::from_iter(
        all.iter()
            .filter(|test| !EXPECTED.contains(&test.code.as_str())),
    );
    for Reported {
        name, code, output, ..
    } in &unexpected
    {
        let last_step = output.rsplit("# RUN: ").next().unwrap_or_default();
        println!("\n{code}: {name}");
        last_step
            .lines()
            .take(10)
            .for_each(|line| println!("  {line:.240}"));
    }
    ensure!(
        unexpected.len() as f64 <= TOLERANCE * all.len() as f64,
        "{} of {} results are unexpected",
        unexpected.len(),
        all.len()
    );
    Ok(())
}

const EXPECTED: [&str; 3] = ["PASS", "XFAIL", "UNSUPPORTED"];
