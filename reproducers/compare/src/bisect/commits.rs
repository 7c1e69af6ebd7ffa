//! Bisects commits, each of which must be built first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use repro_lit::Build;
use repro_model::{Outcome, Status};
use repro_runner::{RunError, RunOptions, Test};
use repro_sandbox::fs::path;
use repro_sandbox::{Toolchain, llvm, shell};

use super::search::Start;
use super::{Bisection, Bisector, Over, Probe};
use crate::diff::Diff;
use crate::{Cell, Finding};

/// A stretch of history.
#[derive(Clone, Debug)]
pub struct Commits {
    /// Oldest first.
    pub hashes: Vec<String>,
    /// Whether the oldest is only where history begins, so that the search should start near the
    /// newest.
    pub is_open: bool,
}

/// What a build must hold to run a test.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub tools: BTreeSet<String>,
    pub targets: BTreeSet<String>,
}

#[derive(Clone)]
pub enum Built {
    Toolchain(Arc<Toolchain>),
    Broken {
        reason: &'static str,
        /// What the compiler or the smoke test printed, which can name this machine's paths.
        errors: String,
    },
}

/// Makes toolchains from commits.
pub trait Builder {
    type Error: From<RunError>;

    /// The commits that it can give without building.
    fn at_hand(&self, needs: &Needs) -> Result<BTreeSet<String>, Self::Error>;
    fn build(&mut self, commit: &str, needs: &Needs) -> Result<Built, Self::Error>;
}

impl Bisector<'_> {
    /// Tries the commits that are at hand first, and builds only inside the gap that they leave.
    /// `builder` is asked again, for more, if a run turns out to lack a tool or a target.
    pub fn commits<B: Builder>(
        &self,
        commits: &Commits,
        builder: &mut B,
    ) -> Result<Bisection, B::Error> {
        let mut needs = Needs::of(self.test, self.options)?;
        let at_hand = builder.at_hand(&needs)?;
        let cheap = (0..)
            .zip(&commits.hashes)
            .filter(|(_, hash)| at_hand.contains(*hash));
        let cheap = Vec::from_iter(cheap.map(|(index, _)| index));
        let mut outcomes = BTreeMap::new();
        let mut probe = |hash: &str| -> Result<Result<Outcome, String>, B::Error> {
            loop {
                let toolchain = match builder.build(hash, &needs)? {
                    Built::Toolchain(toolchain) => toolchain,
                    Built::Broken { reason, .. } => return Ok(Err(reason.to_owned())),
                };
                let outcome = Cell::new(&toolchain).capture(self.test, self.options, None)?;
                let before = needs.clone();
                needs.tools.extend(outcome.lacks.tools.clone());
                needs.targets.extend(outcome.lacks.targets.clone());
                if needs == before {
                    return Ok(Ok(outcome));
                }
            }
        };
        let start = if commits.is_open {
            Start::Open
        } else {
            Start::Given
        };
        let key = |finding: &Finding| self.key(finding);
        let steps = self.halve(commits.hashes.len(), start, &cheap, key, |index| {
            let hash = &commits.hashes[index];
            let probe = match probe(hash)? {
                Ok(outcome) => {
                    self.probe(index, hash, outcomes.entry(index).or_insert(outcome), [])
                }
                Err(reason) => {
                    let unbuilt = Outcome::new(hash, Status::Unsupported, Some(reason), vec![]);
                    Probe::new(index, hash, &unbuilt)
                }
            };
            // If the test is at fault, going on would build every commit in vain.
            let never_ran = outcomes
                .values()
                .all(|outcome| !Finding::from(outcome).ran());
            match &probe.finding.reason {
                Some(reason) if outcomes.len() == 2 && never_ran => Err(cannot_run(reason).into()),
                _ => Ok::<_, B::Error>(probe),
            }
        })?;
        let mut bisection = self.conclude(Over::Commits, steps, key);
        if let Some(pair) = bisection.pair() {
            let [before, after] = pair.map(|probe| Outcome {
                toolchain: bisection.label(&probe.name),
                ..outcomes[&probe.index].clone()
            });
            bisection.difference =
                Diff::between(self.test.name(), &before, &after, &Default::default()).first();
        }
        Ok(bisection)
    }
}

impl Needs {
    /// The tools that the RUN lines name, and the targets that they and the test's IR name.
    ///
    /// opt only warns of a target that it lacks, so these cannot all be left for a run to find.
    pub fn of(test: &Test, options: &RunOptions) -> Result<Self, RunError> {
        let triple = options
            .default_triple
            .as_deref()
            .unwrap_or("x86_64-unknown-linux-gnu");
        let everything = Build {
            targets: llvm::targets().map(String::from).collect(),
            triple: triple.to_owned(),
            variants: vec!["asserts".to_owned()],
            ..Build::default()
        };
        let script = test.script(everything, &options.mounts, &mut |file| test.read(file));
        let script = script.map_err(|problem| cannot_run(&problem))?;
        let text = test.read(&test.path).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let in_ir = text
            .lines()
            .filter_map(|line| line.strip_prefix("target triple = \""));
        let mut triples = Vec::from_iter(in_ir.map(String::from));
        let mut needs = Self::default();
        for line in &script.lines {
            let list = shell::parse(&line.command).unwrap_or_default();
            for command in list.0.iter().flat_map(|(_, pipeline)| pipeline) {
                let first = command
                    .words
                    .first()
                    .map(|word| path::file_name(&word.text));
                let programs = first
                    .into_iter()
                    .chain(crate::compilers::program_of(command));
                needs.tools.extend(
                    programs
                        .filter(|name| llvm::is_tool(name))
                        .map(String::from),
                );
                let words =
                    Vec::from_iter(command.words.iter().flat_map(|word| word.text.split('=')));
                let named = words
                    .windows(2)
                    .filter(|pair| matches!(pair[0].trim_start_matches('-'), "mtriple" | "march"));
                triples.extend(named.map(|pair| pair[1].to_owned()));
            }
        }
        if needs.tools.contains("llc") || needs.tools.contains("opt") {
            let targets = triples.iter().filter_map(|triple| llvm::target_of(triple));
            needs.targets.extend(targets.map(String::from));
        }
        if needs.targets.is_empty() {
            needs
                .targets
                .extend(llvm::target_of(triple).map(String::from));
        }
        match needs.tools.is_empty() {
            true => Err(cannot_run("it runs none of LLVM's tools")),
            false => Ok(needs),
        }
    }
}

fn cannot_run(reason: &str) -> RunError {
    RunError::Sandbox(format!("the test cannot tell commits apart: {reason}"))
}
