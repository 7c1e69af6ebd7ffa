//! Gets the tests and the tools of a change's base and head.

use std::sync::Arc;

use rayon::prelude::*;
use repro_compare::bisect::{Builder, Built, Needs};
use repro_compare::plan::{Checkout, CommitBuilds, Pin, PlanError, Shelf};
use repro_import::{Case, ImportError, Source};
use repro_runner::{RunError, RunOptions, Test};
use repro_sandbox::Toolchain;

/// A commit's tests, and the tools that are built from it.
pub(crate) struct Side {
    pub commit: String,
    pub source: Source,
    pub tools: Built,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Import(#[from] ImportError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Run(#[from] RunError),
}

/// Where the two sides come from.
pub(crate) struct Supply<'a> {
    pub checkout: &'a Checkout,
    pub shelf: &'a Shelf,
    pub builds: CommitBuilds<'a>,
    pub options: &'a RunOptions,
}

impl Supply<'_> {
    /// Builds at most one toolchain for each side that has none, with what all of `cases` need.
    pub fn sides(
        &mut self,
        commits: [String; 2],
        toolchains: &[Option<String>; 2],
        cases: &[Case],
    ) -> Result<[Side; 2], Error> {
        let source = |side: usize| {
            let name = format!("commit {:.12}", commits[side]);
            Source::commit(&self.checkout.folder, &commits[side]).map(|it| it.named(name))
        };
        let sources = [source(0)?, source(1)?];
        let given = |side: usize| {
            toolchains[side]
                .as_deref()
                .map(|it| self.open(Some(it)))
                .transpose()
        };
        let tools = match [given(0)?, given(1)?] {
            [Some(base), Some(head)] => [base, head].map(Built::Toolchain),
            given => self.complete(given, &commits, &sources[1], cases)?,
        };
        let mut sides = commits.into_iter().zip(sources).zip(tools);
        Ok([(); 2].map(|()| {
            let ((commit, source), tools) = sides.next().expect("there are two of each");
            Side {
                commit,
                source,
                tools,
            }
        }))
    }

    fn complete(
        &mut self,
        [base, head]: [Option<Arc<Toolchain>>; 2],
        commits: &[String; 2],
        source: &Source,
        cases: &[Case],
    ) -> Result<[Built; 2], PlanError> {
        let any = (head.clone().or(base.clone())).map_or_else(|| self.open(None), Ok)?;
        let needs = needs_of(cases, source, &any, self.options);
        let words = [
            "diff",
            "--name-only",
            "--no-renames",
            &commits[0],
            &commits[1],
        ];
        let only_tests = self
            .checkout
            .repository()
            .output(words)?
            .lines()
            .all(is_test);
        let mut get = |given: Option<Arc<Toolchain>>, commit: &str| match given {
            Some(given) => Ok(Built::Toolchain(given)),
            // No test will start a tool.
            None if needs.tools.is_empty() => Ok(Built::Toolchain(any.clone())),
            None => (self.builds.build(commit, &needs)).inspect(|_| self.builds.keep(commit)),
        };
        Ok(match only_tests {
            // The base is the one that other changes share.
            true => get(head.or(base), &commits[0]).map(|both| [both.clone(), both])?,
            false => [get(base, &commits[0])?, get(head, &commits[1])?],
        })
    }

    fn open(&self, spec: Option<&str>) -> Result<Arc<Toolchain>, PlanError> {
        self.shelf
            .open(&Pin::from(&self.shelf.store().resolve(spec)?))
    }
}

impl Side {
    pub fn toolchain(&self) -> Result<&Arc<Toolchain>, &'static str> {
        match &self.tools {
            Built::Toolchain(toolchain) => Ok(toolchain),
            Built::Broken { reason, .. } => Err(reason),
        }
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
        let test: Test = case.import(source, toolchain, options).ok()?.bundle.test();
        // The builder makes no tool of another project, so such a test could not run anyway.
        let project = test.suite.folder.split('/').next()?;
        ["llvm", "clang", "lld"]
            .contains(&project)
            .then(|| Needs::of(&test, options).ok())?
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
