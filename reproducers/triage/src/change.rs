//! A triage from start to end.

use rayon::prelude::*;
use repro_compare::plan::{Checkout, CommitBuilds, Event, Shelf};
use repro_import::Case;
use repro_runner::RunOptions;
use serde::{Deserialize, Serialize};

use crate::history::{History, Posted};
use crate::judge::Trial;
use crate::sides::{Error, Side, Supply};
use crate::{Judged, Triage, Verdict, build_error};

/// By default each failure is repeated ten times, or less if that would come to more runs than this.
const REPEATS_IN_ALL: usize = 2000;

/// What to triage a log against. Each pair has the base first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub revisions: [String; 2],
    /// A side with no toolchain is built.
    pub toolchains: [Option<String>; 2],
    /// How many more times a test runs at the head.
    pub repeats: Option<u32>,
}

/// What a triage is done with.
pub struct Triager<'a> {
    pub checkout: &'a Checkout,
    pub shelf: &'a Shelf,
    pub options: &'a RunOptions,
    pub on_event: &'a (dyn Fn(Event) + Sync),
}

impl Change {
    /// Whether it may have to build.
    pub fn builds(&self) -> bool {
        self.toolchains.contains(&None)
    }

    /// Makes its revisions full hashes.
    pub fn resolve(&mut self, checkout: &Checkout) -> Result<(), Error> {
        for revision in &mut self.revisions {
            *revision = checkout.resolve(revision)?;
        }
        Ok(())
    }
}

impl Triager<'_> {
    /// `change` is resolved, and `own` is what is remembered of the log that `cases` are from.
    /// Works on the current thread pool.
    pub fn triage(
        &self,
        change: &Change,
        cases: &[Case],
        own: &Posted,
        mut history: History,
    ) -> Result<Triage, Error> {
        let (checkout, shelf, options) = (self.checkout, self.shelf, self.options);
        let mut supply = Supply {
            checkout,
            shelf,
            builds: CommitBuilds::new(shelf.store(), checkout, &options.cancel, self.on_event)?,
            options,
        };
        let sides = supply.sides(change.revisions.clone(), &change.toolchains, cases)?;
        let (git, [base, head]) = (checkout.repository(), &change.revisions);

        history.leave_out(&own.label, |commit| {
            // Such a commit shares with the head something that the base lacks.
            let shared = git.output(["merge-base", "--end-of-options", commit, head]);
            shared.is_ok_and(|shared| !git.is_ancestor(&shared, base))
        });

        let usual = (REPEATS_IN_ALL / cases.len().max(1)).clamp(2, 10) as u32;
        let trial = Trial {
            sides: &sides,
            options,
            repeats: change.repeats.unwrap_or(usual),
        };
        let judge = |case: &Case| {
            let mut judged = Judged::of(case, change);
            let by_runs = trial.judge(case, &mut judged)?;
            let by_history = || history.judge(case, base);
            let by_error = || {
                let Case::Other(other) = case else {
                    return None;
                };
                let is_new =
                    other.is_build_error() && history.is_clear(case, &own.label.builder, base);
                let evidence = build_error::blame(&other.message, &sides, &git)
                    .or(is_new.then(|| "the same builder compiled the base".to_owned()))?;
                Some((Verdict::CausedByChange, evidence))
            };
            (judged.verdict, judged.evidence) = match by_runs.0 {
                Verdict::CannotTell | Verdict::NotReproduced => {
                    by_history().or_else(by_error).unwrap_or(by_runs)
                }
                _ => by_runs,
            };
            Ok::<_, Error>(judged)
        };
        let name = |side: &Side| Some(side.toolchain().ok()?.description().name.clone());
        let failures: Vec<_> = cases
            .par_iter()
            .with_max_len(1)
            .map(judge)
            .collect::<Result<_, _>>()?;
        Ok(Triage {
            summary: Triage::summarize(&failures),
            failures,
            base: base.clone(),
            head: head.clone(),
            base_toolchain: name(&sides[0]),
            head_toolchain: name(&sides[1]),
        })
    }
}
