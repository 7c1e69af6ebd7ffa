//! What executing a plan gives.

use repro_model::{Outcome, Status};
use serde::Serialize;

use crate::bisect::{Bisection, Probe};
use crate::checks::Checked;
use crate::diff::Diff;
use crate::reduce::{self, Reduced};
use crate::{Matrix, markdown};

/// Its JSON is that of what it holds.
#[derive(Serialize)]
#[serde(untagged)]
#[expect(clippy::large_enum_variant, reason = "a plan has one answer")]
pub enum Answer {
    Run(Matrix),
    Diff(Diff),
    Bisection(Bisection),
    Reduction(Reduced),
    Checks(Checked),
    Capture(Outcome),
}

/// A part of an answer, or news of the work towards it.
pub enum Event<'a> {
    /// A cell of the grid has finished.
    Cell(&'a Outcome),
    /// One more of a cell's repeats has.
    Repeat,
    Probe(&'a Probe),
    Reducing(reduce::Progress),
    /// How far the build of this commit has come.
    Building(&'a str, repro_toolchain::Progress<'a>),
    /// Something that a person who waits would want to know.
    Note(String),
}

impl Answer {
    /// A report for a GitHub comment. `command` is the command line that repeats the work.
    pub fn markdown(&self, command: &str) -> String {
        match self {
            Self::Run(matrix) => markdown::matrix(matrix, command),
            Self::Diff(diff) => markdown::diff(diff, command),
            Self::Bisection(bisection) => markdown::bisection(bisection, command),
            Self::Reduction(reduced) => markdown::reduction(reduced, command),
            Self::Checks(checked) => markdown::checks(checked, command),
            Self::Capture(_) => String::new(),
        }
    }

    /// False if the machine's speed had a part in it, or chance was its subject.
    pub fn is_repeatable(&self) -> bool {
        let statuses = match self {
            Self::Run(matrix) if !matrix.repeats.is_empty() => return false,
            Self::Reduction(reduced) => return reduced.cut_short.is_none(),
            Self::Run(matrix) => Vec::from_iter(matrix.runs.iter().map(|run| run.status)),
            Self::Diff(diff) => vec![diff.before.finding.status, diff.after.finding.status],
            Self::Bisection(found) => found.steps.iter().map(|it| it.finding.status).collect(),
            // A checkout's scripts can change.
            Self::Checks(_) => return false,
            Self::Capture(outcome) => vec![outcome.status],
        };
        !statuses.contains(&Status::Timeout)
    }
}
