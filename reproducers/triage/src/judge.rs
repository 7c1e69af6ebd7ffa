//! Runs one failure on both sides, and draws the verdict.

use repro_compare::{Cell, Finding, Repeats};
use repro_import::{Case, ImportError};
use repro_model::{Reproduction, Signature, Status, Verdict as Shown};
use repro_runner::{RunError, RunOptions};

use crate::sides::Side;
use crate::{Judged, Verdict};

pub(crate) struct Trial<'a> {
    pub sides: &'a [Side; 2],
    pub options: &'a RunOptions,
    /// Where chance could change a verdict, the test runs so many more times at the head.
    pub repeats: u32,
}

impl Trial<'_> {
    /// Gives the verdict and its evidence, and notes in `seen` what the runs gave.
    pub fn judge(&self, case: &Case, seen: &mut Judged) -> Result<(Verdict, String), RunError> {
        let ([old, new], options, repeats) = (self.sides, self.options, self.repeats);
        let cell = match new.toolchain() {
            Ok(toolchain) => Cell::new(toolchain),
            Err(reason) => return Ok((Verdict::CannotTell, format!("at the head {reason}"))),
        };
        let test = match case.import(&new.source, &cell.toolchain, options) {
            Ok(imported) => seen.bundle.insert(imported.bundle).test(),
            Err(problem) => return Ok((Verdict::CannotTell, problem.to_string())),
        };
        let outcome = cell.run(&test, options)?;
        let head = seen.head.insert(Finding::from(&outcome)).clone();
        let why = |finding: &Finding| finding.explanation().unwrap_or_default();
        if head.status == Status::Unsupported {
            return Ok((
                Verdict::CannotTell,
                format!("it cannot run at the head: {}", why(&head)),
            ));
        }
        // A test that always times out would take the whole limit again and again.
        let flaky = || {
            let is_worthwhile = repeats > 1 && head.status != Status::Timeout;
            let tally = is_worthwhile
                .then(|| Repeats::run(&test, &cell, options, repeats, &|| {}))
                .transpose()?;
            let disagrees =
                |tally: &Repeats| tally.flaky || tally.outcomes[0].finding.key() != head.key();
            let tally = tally.map(|(tally, _)| tally).filter(disagrees);
            let words = |tally: Repeats| {
                format!(
                    "at the head it gave {}, then {}",
                    head.status,
                    tally.summary().trim_start_matches("flaky: ")
                )
            };
            Ok::<_, RunError>(tally.map(|tally| (Verdict::Flaky, words(tally))))
        };
        match &outcome.reproduction {
            Some(Reproduction {
                verdict: Shown::NotReproduced,
                differences,
                ..
            }) => {
                let words = ["it passes at the head".to_owned()]
                    .into_iter()
                    .chain(differences.iter().cloned());
                return Ok(
                    flaky()?.unwrap_or((Verdict::NotReproduced, Vec::from_iter(words).join("; ")))
                );
            }
            Some(Reproduction {
                verdict, reason, ..
            }) if *verdict == Shown::DifferentFailure || reason == Reproduction::NO_ASSERTIONS => {
                return Ok(flaky()?.unwrap_or((Verdict::CannotTell, reason.clone())));
            }
            _ if !head.status.is_failure() => {
                return Ok((Verdict::NotReproduced, "it passes at the head".to_owned()));
            }
            _ => {}
        }
        if let Some(flaky) = flaky()? {
            return Ok(flaky);
        }

        let cell = match old.toolchain() {
            Ok(toolchain) => Cell::new(toolchain),
            Err(reason) => {
                return Ok((
                    Verdict::CannotTell,
                    format!("it fails at the head, but at the base {reason}"),
                ));
            }
        };
        let before = match case
            .without_commands()
            .import(&old.source, &cell.toolchain, options)
        {
            Ok(imported) => cell.run(&imported.bundle.test(), options)?,
            Err(ImportError::NoTest { .. }) => {
                return Ok((
                    Verdict::CausedByChange,
                    "the test is new, and fails".to_owned(),
                ));
            }
            Err(problem) => return Ok((Verdict::CannotTell, format!("at the base: {problem}"))),
        };
        let base = seen.base.insert(Finding::beside(&before, [&outcome]));
        // An edit may have moved the RUN line and the directive.
        let name = |it: &Signature| {
            it.check
                .as_ref()
                .map_or(&it.id, |check| &check.text)
                .clone()
        };
        let cause = |it: &Finding| (it.status, it.signature.as_ref().map(name));
        Ok(match () {
            () if cause(base) == cause(&head) => (
                Verdict::AlreadyFailing,
                "it fails in the same way at the base".to_owned(),
            ),
            () if !base.tells() => (
                Verdict::CannotTell,
                format!(
                    "it fails at the head, but the base cannot judge it: {}",
                    why(base)
                ),
            ),
            () if base.status.is_failure() => (
                Verdict::CausedByChange,
                "it fails in another way at the base".to_owned(),
            ),
            () => (
                Verdict::CausedByChange,
                "it passes at the base, and fails at the head".to_owned(),
            ),
        })
    }
}
