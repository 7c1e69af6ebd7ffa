//! Runs a test many times in one place, to see whether its outcome is a matter of chance.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use repro_model::{Outcome, words};
use repro_runner::{RunError, RunOptions, Test};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Cell, Finding};

/// What the repeats in one cell gave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Repeats {
    /// Whether they disagree.
    pub flaky: bool,
    /// One for each distinct status and signature, the most frequent first.
    pub outcomes: Vec<Tally>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub count: u32,
    #[serde(flatten)]
    pub finding: Finding,
}

/// A tally, with the first run that it counts.
struct Sample {
    tally: Tally,
    seed: u32,
    outcome: Outcome,
}

impl Repeats {
    /// Each run has a seed of its own, and none is cached. The outcome is the first failure, or
    /// else the first that could be judged.
    pub fn run(
        test: &Test,
        cell: &Cell,
        options: &RunOptions,
        times: u32,
        on_run: &(dyn Fn() + Sync),
    ) -> Result<(Self, Outcome), RunError> {
        let samples = Mutex::new(Vec::<Sample>::new());
        let seeds = (0..times.max(1)).into_par_iter().with_max_len(1);
        seeds.try_for_each(|seed| {
            let options = RunOptions {
                seed: seed.into(),
                cache: None,
                ..options.clone()
            };
            let outcome = cell.run(test, &options)?;
            count(
                &mut samples.lock().unwrap_or_else(PoisonError::into_inner),
                seed,
                outcome,
            );
            on_run();
            Ok(())
        })?;
        let mut samples = samples.into_inner().unwrap_or_else(PoisonError::into_inner);
        samples.sort_by_key(|sample| (u32::MAX - sample.tally.count, sample.seed));
        let outcomes = Vec::from_iter(samples.iter().map(|sample| sample.tally.clone()));
        let shown = samples
            .into_iter()
            .min_by_key(|Sample { tally, seed, .. }| {
                (
                    !tally.finding.status.is_failure(),
                    !tally.finding.ran(),
                    *seed,
                )
            });
        let flaky = outcomes.iter().filter(|tally| tally.finding.ran()).count() > 1;
        Ok((
            Self { flaky, outcomes },
            shown.expect("it ran at least once").outcome,
        ))
    }

    /// Such as `flaky: 160 PASS and 40 TIMEOUT in 200 runs`.
    pub fn summary(&self) -> String {
        let total: u32 = self.outcomes.iter().map(|tally| tally.count).sum();
        let counts = self
            .outcomes
            .iter()
            .map(|it| format!("{} {}", it.count, it.finding.status));
        let mark = if self.flaky { "flaky: " } else { "" };
        let plural = if total == 1 { "" } else { "s" };
        format!("{mark}{} in {total} run{plural}", words::list(counts))
    }
}

fn count(samples: &mut Vec<Sample>, seed: u32, outcome: Outcome) {
    let finding = Finding::from(&outcome);
    let known = samples
        .iter()
        .position(|it| it.tally.finding.key() == finding.key());
    let known = known.map(|index| samples.swap_remove(index));
    let count = 1 + known.as_ref().map_or(0, |known| known.tally.count);
    let mut first = known.filter(|known| known.seed < seed).unwrap_or(Sample {
        tally: Tally { count, finding },
        seed,
        outcome,
    });
    first.tally.count = count;
    samples.push(first);
}
