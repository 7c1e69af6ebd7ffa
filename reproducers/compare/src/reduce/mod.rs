//! Shrinks a test while it still fails, or still tells two toolchains apart.
//!
//! A failed check is cut down to its function. For anything else one command is taken out of the
//! test, and its input is shrunk: IR and MIR with `llvm-reduce`, and C, C++ and HIP by their syntax.

mod case;
mod function;
mod ir;
mod isolate;
mod lower;
mod search;
mod syntax;
mod witness;

use std::sync::Arc;
use std::time::Duration;

use repro_model::Signature;
use repro_runner::{Bundle, BundleError, RunError, RunOptions, Test};
use repro_sandbox::{Cancel, Toolchain};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::case::{Case, Language};
use self::isolate::Isolated;
use self::search::Search;
use self::witness::{Claim, Witness};

/// What sets two toolchains apart, and must go on doing so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Keep {
    /// How they end, or else that one's output is longer, or else that their outputs differ.
    Any,
    /// The second's output has more instructions.
    Growth,
    /// This regular expression matches in the output of only one.
    Match(String),
}

impl Keep {
    pub fn of(grows: bool, pattern: Option<String>) -> Self {
        pattern.map_or(if grows { Self::Growth } else { Self::Any }, Self::Match)
    }
}

#[derive(Serialize, ToSchema)]
pub struct Reduced {
    /// The smallest test that was found.
    #[serde(serialize_with = "crate::as_id")]
    #[schema(value_type = String)]
    pub bundle: Bundle,
    /// The name of the test that was reduced, as lit prints it.
    pub test: String,
    pub toolchain: String,
    /// Every toolchain on which the result was seen to behave as the original did.
    pub toolchains: Vec<String>,
    /// The reduced test.
    pub text: String,
    /// What still holds.
    pub kept: String,
    /// Null if what was kept is a difference in output.
    pub signature: Option<Signature>,
    pub lines_before: usize,
    #[serde(flatten)]
    pub progress: Progress,
    /// Why the search did not come to its end, if it did not.
    pub cut_short: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, ToSchema)]
#[schema(as = ReductionProgress)]
pub struct Progress {
    /// How many inputs were tried.
    pub attempts: usize,
    /// The lines of the smallest test so far.
    pub lines: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum ReduceError {
    #[error("there is nothing to keep: {0}")]
    NothingToKeep(String),
    #[error("{0} reads no IR, MIR, C, C++ or HIP, and only those can be reduced")]
    NoInput(String),
    #[error("the toolchain has no {}{}", .0, advice(.1))]
    Lacks(&'static str, Option<String>),
    #[error("it does not happen when its command runs alone: `{0}`")]
    NotAlone(String),
    #[error("the check that fails is in no function of the test, so nothing is known to be spare")]
    NoFunction,
    #[error("llvm-reduce could not start: {0}")]
    Refused(String),
    #[error("the pattern is not valid: {0}")]
    Pattern(#[from] regex::Error),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Bundle(#[from] BundleError),
}

/// A test, and how to reduce it.
pub struct Reducer<'a> {
    pub test: &'a Test,
    pub options: &'a RunOptions,
    /// After this long, the best so far is the result.
    pub time: Duration,
    /// Has the same effect. It is a child of the switch in `options`, which gives up with no result.
    pub stop: &'a Cancel,
    pub on_progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl Reducer<'_> {
    /// Keeps the newest crash, or else the newest failure, on each of `toolchains` that shows it.
    /// They come oldest first.
    pub fn failure(&self, toolchains: &[Arc<Toolchain>]) -> Result<Reduced, ReduceError> {
        self.reduce(Claim::of_failure(self.witnesses(toolchains)?)?)
    }

    pub fn between(&self, pair: &[Arc<Toolchain>], keep: &Keep) -> Result<Reduced, ReduceError> {
        self.reduce(Claim::of_difference(self.witnesses(pair)?, keep)?)
    }

    fn witnesses(&self, toolchains: &[Arc<Toolchain>]) -> Result<Vec<Witness>, RunError> {
        let hear = |toolchain| Witness::hear(self.test, toolchain, self.options);
        toolchains.iter().map(hear).collect()
    }

    fn reduce(&self, claim: Claim) -> Result<Reduced, ReduceError> {
        let (case, input) = match claim.signature().and_then(|it| it.check.as_ref()) {
            Some(_) => Case::of_whole(self.test, claim, self.options)?,
            None => self.isolate(&claim)?,
        };
        let (case, lines_before) = (Arc::new(case), search::count_lines(&input));
        let search = Arc::new(Search::new(self, case.clone(), input.clone()));
        let mut cut_short = self.search(&search)?;
        // Most results hold on every toolchain anyway, so the others are asked only at the end.
        if !case.holds(&search.best(), true, self.options) {
            search.start_again_with_all(input);
            cut_short = self.search(&search)?;
        }
        if self.options.cancel.is_cancelled() {
            return Err(RunError::Cancelled.into());
        }
        let (best, shown) = (search.best(), case.claim.shown());
        let packed = Bundle::pack(&case.with(&best), &[], &shown.toolchain, self.options)?;
        Ok(Reduced {
            bundle: packed.bundle,
            test: self.test.name(),
            toolchain: packed.outcome.toolchain,
            toolchains: case
                .claim
                .witnesses
                .iter()
                .map(|it| it.name().to_owned())
                .collect(),
            kept: case.describe(&best, self.options),
            signature: packed.outcome.signature,
            text: case.text(&best),
            lines_before,
            progress: search.progress(),
            cut_short,
        })
    }

    /// Says why it stopped early, if it did.
    fn search(&self, search: &Arc<Search>) -> Result<Option<String>, ReduceError> {
        let trouble = match &search.case.language {
            Language::Ir { flags } => ir::reduce(search, flags)?,
            Language::Source => {
                syntax::reduce(search);
                None
            }
            Language::Test => function::reduce(search).map(|()| None)?,
        };
        Ok(search.interruption().or(trouble))
    }

    /// Newer releases read the IR of older ones, so the oldest that can serve leads.
    fn isolate(&self, claim: &Claim) -> Result<(Case, String), ReduceError> {
        let mut refusal = None;
        for lead in &claim.witnesses {
            let isolated = match Isolated::all(self.test, lead, claim, self.options) {
                Err(error @ ReduceError::Run(_)) => return Err(error),
                isolated => isolated.map_err(|error| refusal = Some(error)),
            };
            for Isolated { command, input } in isolated.unwrap_or_default() {
                match Case::of_command(self.test, &command, &input, lead, claim, self.options) {
                    Ok(case) => return Ok((case, input)),
                    Err(error) => refusal = Some(error),
                }
            }
        }
        Err(refusal.unwrap_or(ReduceError::NoInput("the test".to_owned())))
    }
}

fn require(toolchain: &Toolchain, tool: &'static str) -> Result<(), ReduceError> {
    let build = |pack| repro_toolchain::Request::extending(pack, &[tool], &[""; 0]).command();
    match toolchain.description().has_tool(tool) {
        true => Ok(()),
        false => Err(ReduceError::Lacks(
            tool,
            toolchain.pack_manifest().map(build),
        )),
    }
}

fn advice(command: &Option<String>) -> String {
    String::from_iter(
        command
            .iter()
            .map(|it| format!("; this builds one that has it:\n  {it}")),
    )
}
