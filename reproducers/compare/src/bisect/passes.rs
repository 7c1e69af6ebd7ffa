//! Bisects the passes of one toolchain, through `-opt-bisect-limit`.

use std::sync::Arc;

use repro_model::{Outcome, Signature, Status};
use repro_runner::RunError;
use repro_sandbox::Toolchain;

use super::search::Start;
use super::{Bisection, Bisector, Conclusion, Over, Probe};
use crate::compilers::{self, Instrument};
use crate::{Cell, Finding};

impl Bisector<'_> {
    /// Finds the pass from which on the test fails as it does with all of them.
    pub fn passes(&self, toolchain: &Arc<Toolchain>) -> Result<Bisection, RunError> {
        let (test, options, cell) = (self.test, self.options, Cell::new(toolchain));
        let outcome = cell.run(test, options)?;
        let whole = Finding::from(&outcome);
        let nothing = |verdict| Ok(self.no_pass(&outcome, verdict));
        let Some(failure) = whole
            .signature
            .as_ref()
            .filter(|_| whole.status != Status::Xfail)
        else {
            let name = &toolchain.description().name;
            return nothing(format!(
                "no pass is to blame: the test {} on {name}",
                whole.verb()
            ));
        };
        let Some((line, programs)) = compilers::nearest(test, &cell, options, failure.line) else {
            return nothing(
                "no pass is to blame: llc, opt and clang compile nothing here".to_owned(),
            );
        };
        let failed = programs
            .iter()
            .rposition(|program| *program == failure.program);
        // What a compiler is given may already be wrong, so those before it are searched too.
        let search = |only| self.passes_of(&cell, &outcome, failure, line, only);
        let last = failed.unwrap_or(programs.len() - 1);
        let mut found = search(last)?;
        for only in (0..last).rev() {
            if found.result == Conclusion::NoChange {
                found = Some(search(only)?)
                    .filter(|it| it.result == Conclusion::Found)
                    .unwrap_or(found);
            }
        }
        Ok(found)
    }

    fn no_pass(&self, outcome: &Outcome, verdict: String) -> Bisection {
        let probes = vec![Probe::new(0, "all passes", outcome)];
        Bisection {
            verdict,
            ..self.conclude(Over::Passes, probes, |it| self.key(it))
        }
    }

    /// Searches the passes of the compiler with the index `only` in the RUN line `line`.
    fn passes_of(
        &self,
        cell: &Cell,
        outcome: &Outcome,
        failure: &Signature,
        line: u32,
        only: usize,
    ) -> Result<Bisection, RunError> {
        let (test, options, whole) = (self.test, self.options, Finding::from(outcome));
        let key = |finding: &Finding| Some(self.key(finding)? == self.key(&whole)?);
        let nothing = |verdict| Ok(self.no_pass(outcome, verdict));
        let run = |flags: &[String], listens| {
            let only = Some(only);
            let until = if listens { line } else { failure.line };
            Instrument {
                line,
                flags,
                llc_flags: &[],
                only,
                listens,
                until,
            }
            .run(test, cell, options)
        };

        let (_, log) = run(&["-opt-bisect-limit=-1".to_owned()], true)?;
        let bodies = log.dumps.iter().map(|dump| &*dump.body);
        let passes = ([&*log.preamble].into_iter().chain(bodies))
            .flat_map(str::lines)
            .filter_map(|line| line.strip_prefix("BISECT: running pass ("));
        let passes = Vec::from_iter(passes.filter_map(|line| Some(line.split_once(") ")?.1)));
        let limited = |limit: usize, is_quiet: bool| {
            let mut flags = vec![format!("-opt-bisect-limit={limit}")];
            flags.extend(is_quiet.then(|| "-opt-bisect-verbose=false".to_owned()));
            run(&flags, false).map(|(outcome, _)| outcome)
        };
        // The list of passes can upset `2>&1 | FileCheck`, and only newer releases can withhold it.
        let is_faithful = |is_quiet| {
            Ok::<_, RunError>(key(&Finding::from(&limited(passes.len(), is_quiet)?)) == Some(true))
        };
        let is_quiet = !is_faithful(false)?;
        if is_quiet && !is_faithful(true)? {
            return nothing(
                "-opt-bisect-limit changes the failure even when it skips nothing".to_owned(),
            );
        }
        let steps = self.halve(passes.len() + 1, Start::Given, &[], key, |limit| {
            let name = match limit.checked_sub(1) {
                None => "0: no optional pass".to_owned(),
                Some(last) => format!("{limit}: {}", passes[last]),
            };
            match limit == passes.len() {
                true => Ok(Probe::new(limit, &name, outcome)),
                false => limited(limit, is_quiet).map(|outcome| Probe::new(limit, &name, &outcome)),
            }
        })?;

        let mut bisection = self.conclude(Over::Passes, steps, key);
        // Without its passes a test fails in many ways, and none of them is news.
        bisection.other_changes.clear();
        let crashing = failure.crash.as_ref().and_then(|crash| crash.pass.clone());
        if let Some([_, after]) = bisection.pair() {
            let (limit, entry) = (after.index, passes[after.index - 1]);
            bisection.verdict = format!(
                "the failure needs pass {limit} of {}, {entry}",
                passes.len()
            );
            let elsewhere = crashing.filter(|pass| !entry.starts_with(pass));
            bisection
                .verdict
                .extend(elsewhere.map(|pass| format!("; the crash is in {pass}")));
            bisection.pass = entry.split(" on ").next().map(String::from);
        } else if let Some(pass) = crashing {
            bisection.verdict = format!("the crash is in {pass}, which cannot be skipped");
            (bisection.result, bisection.pass) = (Conclusion::Found, Some(pass));
        } else {
            bisection.result = Conclusion::NoChange;
            bisection.verdict = "the test fails in the same way with no optional pass".to_owned();
        }
        Ok(bisection)
    }
}
