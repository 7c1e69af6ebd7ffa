//! The commits of a checkout, and toolchains built from them.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use repro_compare::bisect::{Bisection, Bisector, Built, Commits, Needs};
use repro_sandbox::Toolchain;
use repro_toolchain::{Error, Origin, Request};

use crate::context::Context;
use crate::terminal;

/// The first-parent line from the older bound to the newer. `bad` is `HEAD` by default.
pub fn commits(repository: &Path, good: Option<&str>, bad: Option<&str>) -> Result<Commits> {
    let git = |arguments: &[&str]| -> Result<String> {
        let output = Command::new("git")
            .arg("-C")
            .arg(repository)
            .args(arguments)
            .output();
        let output = output.context("cannot run git")?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    };
    let resolve = |revision: &str| {
        let commit = format!("{revision}^{{commit}}");
        git(&["rev-parse", "--verify", "--end-of-options", &commit]).with_context(|| {
            format!(
                "cannot find the commit {revision} in {}",
                repository.display()
            )
        })
    };
    let bad = resolve(bad.unwrap_or("HEAD"))?;
    let (mut hashes, range) = match good.map(resolve).transpose()? {
        None => (Vec::new(), bad),
        Some(good) => {
            ensure!(
                good != bad,
                "the good and the bad commit are both {good:.12}"
            );
            let base =
                git(&["merge-base", &good, &bad]).context("the two commits share no history")?;
            let newer = match &base {
                base if *base == good => bad,
                base if *base == bad => good,
                _ => bail!(
                    "neither commit descends from the other; their branches part at {base:.12}, so give that as a bound"
                ),
            };
            (vec![base.clone()], format!("{base}..{newer}"))
        }
    };
    let is_open = hashes.is_empty();
    let listed = git(&["rev-list", "--first-parent", "--reverse", &range, "--"])?;
    hashes.extend(listed.lines().map(String::from));
    Ok(Commits { hashes, is_open })
}

/// Builds each commit that the search asks for. Of those builds, only the pair that it finds stays.
pub fn bisect(
    context: &Context,
    bisector: &Bisector,
    repository: &Path,
    commits: &Commits,
    jobs: Option<usize>,
) -> Result<Bisection> {
    let store = &context.store;
    let had = store.installed()?;
    let build = |hash: &str, needs: &Needs| -> Result<Built> {
        let request = Request {
            tools: needs.tools.iter().cloned().collect(),
            targets: needs.targets.iter().cloned().collect(),
            jobs,
            ..Request::new(Origin::Commit {
                repository: repository.to_owned(),
                revision: hash.to_owned(),
            })
        };
        let number = commits
            .hashes
            .iter()
            .take_while(|other| *other != hash)
            .count()
            + 1;
        terminal::note(format_args!(
            "building {hash:.12}, commit {number} of {}",
            commits.hashes.len()
        ));
        let built = store.build(&request, &|progress| context.phases.report(progress));
        context.phases.clear();
        let manifest = match built {
            Err(Error::DoesNotCompile { .. }) => {
                return Ok(Built::Broken("it does not compile".into()));
            }
            Err(Error::SmokeTest { .. }) => {
                return Ok(Built::Broken("its tools fail their smoke test".into()));
            }
            built => built.with_context(|| format!("cannot build {hash:.12}"))?,
        };
        let folder = store.install(&manifest.name, &|_| {})?;
        Ok(Built::Toolchain(Arc::new(Toolchain::open(
            &folder,
            &store.home().compiled(),
        )?)))
    };
    let bisection = bisector.commits(commits, build)?;

    let was_probed = |hash: &String| bisection.steps.iter().any(|probe| probe.name == *hash);
    for manifest in store.installed()? {
        let commit = &manifest.source.commit;
        if had.iter().any(|old| old.name == manifest.name)
            || !commit.as_ref().is_some_and(was_probed)
        {
            continue;
        } else if [&bisection.before, &bisection.after].contains(&commit) {
            terminal::note(format_args!("kept the toolchain {}", manifest.name));
        } else {
            store.remove(&manifest.name)?;
        }
    }
    Ok(bisection)
}
