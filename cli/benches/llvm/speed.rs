//! `repro` beside stock lit with a native build, on the same tests and cores.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::timing::{Spread, seconds};
use crate::{Selection, suites};

const TREES: [&str; 3] = ["llvm/test", "clang/test", "lld/test"];
const ROUNDS: usize = 3;
/// How many of a suite's tests are also timed alone.
const SINGLE_TESTS: usize = 25;

/// The seconds that each way of running a suite took, one right after the other.
struct Round {
    lit: f64,
    uncached: f64,
    /// lit on the build with assertions.
    asserting: Option<f64>,
    cached: f64,
    /// `repro lit` on the same native build as lit.
    jailed: f64,
}

pub fn main(selection: &Selection, asserting: Option<&Path>) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let scratch = scratch.path();
    for tree in TREES {
        let folder = scratch.join(project_of(tree));
        std::fs::create_dir(&folder)?;
        std::fs::write(folder.join("lit.cfg.py"), include_str!("lit.cfg.py"))?;
    }
    let cores = std::thread::available_parallelism()?.to_string();
    println!("Times faster than lit on {cores} cores: median (quartiles)\n");
    println!(
        "| Suite | Tests | lit, s | `repro lit` | beside assertions | from the cache | one test, lit, ms | one `repro run` | all cores over one | native, in the jail |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    let count = selection.sample.unwrap_or(100);
    let mut draws = Vec::from_iter(
        selection
            .suites()
            .into_iter()
            .map(|it| (Vec::from_iter(it.split(',')), count)),
    );
    draws.extend((selection.suite.is_empty()).then(|| (TREES.into(), TREES.len() * count)));
    for (suites, count) in draws {
        let suite = suites.join("`, `");
        let lit_on = |tools, tests: &[String]| native_lit(selection, tools, scratch, tests, &cores);
        let lit = |tests: &[String]| lit_on(&selection.native, tests);
        let repro = |subcommand, tests: &[String], flags: &[&str]| {
            let mut command = selection.repro(subcommand);
            command.args(flags).args(selection.paths(tests));
            command
        };
        let jailed = |tests: &[String]| {
            let mut command = crate::repro();
            command
                .args(["lit", "-q", "--no-cache", "-t"])
                .arg(&selection.native)
                .args(selection.paths(tests));
            command
        };
        let mut tests = selection.draw(&suites, Some(count))?;
        let mut sides = vec![lit(&tests), repro("lit", &tests, &["-q"]), jailed(&tests)];
        sides.extend(asserting.map(|tools| lit_on(tools, &tests)));
        for mut command in sides {
            let results = suites::report(&mut command, scratch)?.into_iter();
            let passed = BTreeSet::from_iter(
                results
                    .filter(|test| test.code == "PASS")
                    .map(|test| test.name.to_lowercase()),
            );
            tests
                .retain(|test| passed.contains(&test.replacen("/test/", " :: ", 1).to_lowercase()));
        }

        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            rounds.push(Round {
                lit: seconds(&mut lit(&tests))?,
                uncached: seconds(&mut repro("lit", &tests, &["-q", "--no-cache"]))?,
                asserting: (asserting.map(|tools| seconds(&mut lit_on(tools, &tests))))
                    .transpose()?,
                jailed: seconds(&mut jailed(&tests))?,
                cached: seconds(&mut repro("lit", &tests, &["-q"]))?,
            });
        }
        let over_rounds = |figure: fn(&Round) -> f64| Spread::of(rounds.iter().map(figure));
        let one_core = seconds(&mut repro("lit", &tests, &["-q", "--no-cache", "-j1"]))?;
        let like_with_like = asserting.map(|_| {
            let figures = rounds
                .iter()
                .filter_map(|it| Some(it.asserting? / it.uncached));
            Spread::of(figures).to_string()
        });
        let mut singles = Vec::new();
        for test in tests.chunks(1).take(SINGLE_TESTS) {
            singles.push((
                seconds(&mut lit(test))?,
                seconds(&mut repro("run", test, &["--no-cache"]))?,
            ));
        }
        println!(
            "| `{suite}` | {} | {:.1} | {} | {} | {} | {:.0} | {} | {:.1} | {} |",
            tests.len(),
            over_rounds(|round| round.lit).median(),
            over_rounds(|round| round.lit / round.uncached),
            like_with_like.unwrap_or_default(),
            over_rounds(|round| round.lit / round.cached),
            Spread::of(singles.iter().map(|(lit, _)| lit * 1000.0)).median(),
            Spread::of(singles.iter().map(|(lit, repro)| lit / repro)),
            one_core / over_rounds(|round| round.uncached).median(),
            over_rounds(|round| round.lit / round.jailed),
        );
    }
    Ok(())
}

/// Stock lit finds `lit.cfg.py` above the paths that it is given, and the tests where that says.
fn native_lit(
    selection: &Selection,
    tools: &Path,
    scratch: &Path,
    tests: &[String],
    cores: &str,
) -> Command {
    let mut command = Command::new("lit");
    command.args(["-q", "-j", cores]);
    command.arg(format!("-Dsource={}", selection.source.display()));
    command.arg(format!("-Dtools={}", tools.display()));
    command.args(
        tests
            .iter()
            .map(|test| scratch.join(test.replacen("/test/", "/", 1))),
    );
    command
}

fn project_of(tree: &str) -> &str {
    tree.trim_end_matches("/test")
}
