//! Gets the tests and the tools of a change's base and head.

use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use repro_compare::bisect::Needs;
use repro_compare::plan::{Pin, PlanError, Shelf};
use repro_git::Repository;
use repro_import::{Case, ImportError, Source};
use repro_runner::RunOptions;
use repro_sandbox::Toolchain;

use crate::judge::{Side, Sides};

/// Two commits of a checkout, base first. A side with no toolchain is built, which runs that
/// commit's CMake on the host.
pub struct Change {
    pub repository: PathBuf,
    pub revisions: [String; 2],
    pub toolchains: [Option<String>; 2],
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Git(#[from] repro_git::Error),
    #[error(transparent)]
    Import(#[from] ImportError),
    #[error(transparent)]
    Toolchain(#[from] repro_toolchain::Error),
    #[error(transparent)]
    Plan(#[from] PlanError),
}

impl Change {
    /// Builds at most one toolchain for each side, with what all of `cases` need.
    pub fn prepare(
        &self,
        cases: &[Case],
        shelf: &Shelf,
        options: &RunOptions,
    ) -> Result<Sides, Error> {
        let repository = Repository::at(&self.repository);
        let [base, head] = self.revisions.each_ref().map(|it| repository.resolve(it));
        let commits = [base?, head?];
        let [base, head] = commits
            .each_ref()
            .map(|it| Source::commit(&self.repository, it));
        let sources = [base?, head?];
        let open = |spec: Option<&str>| {
            Ok::<_, Error>(shelf.open(&Pin::from(&shelf.store().resolve(spec)?))?)
        };
        let given = |side: usize| {
            self.toolchains[side]
                .as_deref()
                .map(|spec| open(Some(spec)))
                .transpose()
        };
        let (mut base, mut head) = (given(0)?, given(1)?);

        if base.is_none() || head.is_none() {
            let any = head
                .clone()
                .or(base.clone())
                .map_or_else(|| open(None), Ok)?;
            let needs = needs_of(cases, &sources[1], &any, options);
            let build = |commit: &String| {
                if needs.tools.is_empty() {
                    // No test will start a tool.
                    return Ok(any.clone());
                }
                let request = needs.request(&self.repository, commit);
                let store = shelf.store();
                open(Some(
                    &store
                        .reporting(|report| store.build(&request, report))?
                        .name,
                ))
            };
            let changed = repository.output([
                "diff",
                "--name-only",
                "--no-renames",
                &commits[0],
                &commits[1],
            ])?;
            if changed.lines().all(is_test) {
                head = Some(head.or(base).map_or_else(|| build(&commits[1]), Ok)?);
                base = head.clone();
            }
            base = Some(base.map_or_else(|| build(&commits[0]), Ok)?);
            head = Some(head.map_or_else(|| build(&commits[1]), Ok)?);
        }
        let [base_source, head_source] = sources;
        let side = |source, toolchain: Option<_>| Side {
            source,
            toolchain: toolchain.expect("it was given or built"),
        };
        Ok(Sides {
            base: side(base_source, base),
            head: side(head_source, head),
        })
    }
}

/// Whether a file of llvm-project is in a project's suite, and so in no tool.
fn is_test(file: &str) -> bool {
    file.split('/').nth(1) == Some("test")
}

fn needs_of(
    cases: &[Case],
    source: &Source,
    toolchain: &Arc<Toolchain>,
    options: &RunOptions,
) -> Needs {
    let one = |case: &Case| {
        let test = case.import(source, toolchain, options).ok()?.bundle.test();
        Needs::of(&test, options).ok()
    };
    let each = cases
        .par_iter()
        .filter(|case| case.needs_test())
        .filter_map(one);
    each.reduce(Needs::default, |mut all, more| {
        all.tools.extend(more.tools);
        all.targets.extend(more.targets);
        all
    })
}
