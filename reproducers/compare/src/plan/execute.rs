//! Does what a resolved plan says.

use std::sync::Arc;

use repro_model::Outcome;
use repro_runner::{RunOptions, Test};
use repro_sandbox::fs::{HostFolder, Node};
use repro_sandbox::rocm::Layout;
use repro_sandbox::{Cancel, Kind, Toolchain};

use super::answer::{Answer, Event};
use super::checkout::Checkout;
use super::commit_builds::CommitBuilds;
use super::error::PlanError;
use super::request::LayoutChoice;
use super::resolved::{Candidates, Pin, Place, Resolved, Work};
use super::shelf::Shelf;
use crate::bisect::{Bisection, Bisector, Commits};
use crate::diff::Diff;
use crate::reduce::Reducer;
use crate::{Cell, Matrix, checks};

/// What a plan is executed on and with.
pub struct Executor<'a> {
    pub test: &'a Test,
    pub shelf: &'a Shelf,
    /// Whose commits a search may build.
    pub checkout: Option<&'a Checkout>,
    /// The cache, the switch that cancels, and the like. The plan's conditions are laid over these.
    pub options: RunOptions,
    /// Ends a reduction early, with the smallest input so far. It is a child of `options.cancel`.
    pub enough: Cancel,
    pub on_event: Arc<dyn Fn(Event) + Send + Sync>,
}

impl Executor<'_> {
    /// Works on the current thread pool.
    pub fn execute(mut self, plan: &Resolved) -> Result<Answer, PlanError> {
        plan.check(self.test)?;
        self.options = plan.conditions.apply(self.test, self.options)?;
        let test = self.test;
        Ok(match &plan.work {
            Work::Run {
                toolchains,
                layouts,
                repeat,
                brief,
            } => {
                let layouts = layouts.iter().flatten().map(|choice| choice.layout(test));
                let layouts = layouts.collect::<Result<Vec<_>, _>>()?;
                let cells = Cell::grid(&self.open_all(toolchains)?, &layouts);
                let mut matrix = self.run(&cells, *repeat)?;
                if !brief && repeat.is_none() {
                    matrix.explain(test, &cells, &self.options)?;
                }
                Answer::Run(matrix)
            }
            Work::Diff {
                sides: [before, after],
                options,
            } => {
                let cells = [&self.cell(before)?, &self.cell(after)?];
                Answer::Diff(Diff::run(test, cells, &self.options, options)?)
            }
            Work::Bisection {
                candidates,
                any_failure,
                output,
            } => {
                self.options.rocm = self.layout(candidates.layout())?;
                self.options.capture |= output;
                Answer::Bisection(self.bisect(candidates, *any_failure, *output)?)
            }
            Work::Reduction {
                toolchains,
                layout,
                time,
                between,
            } => {
                self.options.rocm = self.layout(layout.as_ref())?;
                let on_event = self.on_event.clone();
                let reducer = Reducer {
                    test,
                    options: &self.options,
                    time: *time,
                    stop: &self.enough,
                    on_progress: Arc::new(move |progress| on_event(Event::Reducing(progress))),
                };
                Answer::Reduction(match between {
                    Some(keep) => reducer.between(&self.open_all(toolchains)?, keep)?,
                    None => reducer.failure(&self.worth_trying(toolchains)?)?,
                })
            }
            Work::Checks(place) => {
                let cell = self.cell(place)?;
                let scripts = self.scripts(&cell.toolchain)?;
                Answer::Checks(checks::write(
                    test,
                    &cell.toolchain,
                    scripts,
                    &cell.options(&self.options),
                )?)
            }
            Work::Capture(place) => {
                Answer::Capture(self.cell(place)?.capture(test, &self.options, None)?)
            }
        })
    }

    fn run(&self, cells: &[Cell], repeat: Option<u32>) -> Result<Matrix, PlanError> {
        let (test, options) = (self.test, &self.options);
        let on_cell = |_, outcome: &Outcome| (self.on_event)(Event::Cell(outcome));
        let on_run = || (self.on_event)(Event::Repeat);
        Ok(match repeat {
            None => Matrix::run(test, cells, options, &on_cell)?,
            Some(times) => Matrix::repeat(test, cells, options, times, &on_run, &on_cell)?,
        })
    }

    fn bisect(
        &self,
        candidates: &Candidates,
        any_failure: bool,
        by_output: bool,
    ) -> Result<Bisection, PlanError> {
        let bisector = Bisector {
            test: self.test,
            options: &self.options,
            any_failure,
            by_output,
            on_probe: &|probe| (self.on_event)(Event::Probe(probe)),
        };
        Ok(match candidates {
            Candidates::Toolchains(pins, _) => bisector.toolchains(&self.open_all(pins)?)?,
            Candidates::Native(pins, _) => {
                bisector.newest_first(pins.len(), |index| self.shelf.open(&pins[index]))?
            }
            Candidates::Layouts(pin, names) => {
                let layouts = names.iter().map(|name| Layout::builtin(name));
                bisector.layouts(
                    &self.shelf.open(pin)?,
                    &layouts.collect::<Result<Vec<_>, _>>()?,
                )?
            }
            Candidates::Passes(pins, _) => {
                bisector.passes(&self.newest_where(pins, |run| run.status.is_failure())?)?
            }
            Candidates::Commits { good, bad, .. } => {
                let refusal =
                    || PlanError::Invalid("a search over commits needs a checkout".into());
                let checkout = self.checkout.ok_or_else(refusal)?;
                let commits = Commits {
                    hashes: checkout.commits(good.as_deref(), bad.as_deref())?,
                    is_open: good.is_none(),
                };
                let (store, cancel) = (self.shelf.store(), &self.options.cancel);
                let mut builds = CommitBuilds::new(store, checkout, cancel, &*self.on_event)?;
                let found = bisector.commits(&commits, &mut builds)?;
                (found.before.iter().chain(&found.after)).for_each(|commit| builds.keep(commit));
                found
            }
        })
    }

    /// All packs. A native release is a large download, so of those only the newest that fails.
    fn worth_trying(&self, pins: &[Pin]) -> Result<Vec<Arc<Toolchain>>, PlanError> {
        let newest = self.newest_where(pins, |run| run.status.is_failure())?;
        match newest.description().kind {
            Kind::Pack => self.open_all(pins),
            Kind::Native => Ok(vec![newest]),
        }
    }

    /// The scripts that write checks: the checkout's, those round the test, or the release's.
    fn scripts(&self, toolchain: &Toolchain) -> Result<Node, PlanError> {
        let named = self
            .checkout
            .map(|it| Node::Host(HostFolder::new(&it.folder)));
        let folders = named
            .iter()
            .chain([&self.test.source])
            .filter_map(|it| it.get(checks::SCRIPTS));
        if let Some(found) = folders
            .into_iter()
            .find(|it| it.child("UpdateTestChecks").is_some())
        {
            return Ok(found);
        }
        let (store, release) = (
            self.shelf.store(),
            toolchain.description().major().to_string(),
        );
        let source = store
            .reporting(|report| repro_toolchain::release_tests(store.home(), &release, report))?;
        Ok(Node::Host(HostFolder::new(source.join(checks::SCRIPTS))))
    }

    /// The newest toolchain on which the test has a `wanted` outcome, or else the newest.
    fn newest_where(
        &self,
        pins: &[Pin],
        wanted: impl Fn(&Outcome) -> bool,
    ) -> Result<Arc<Toolchain>, PlanError> {
        for pin in pins.iter().rev().filter(|_| pins.len() > 1) {
            let toolchain = self.shelf.open(pin)?;
            if wanted(&Cell::new(&toolchain).run(self.test, &self.options)?) {
                return Ok(toolchain);
            }
        }
        self.shelf
            .open(pins.last().ok_or(repro_toolchain::Error::NoToolchains)?)
    }

    fn cell(&self, place: &Place) -> Result<Cell, PlanError> {
        Ok(Cell {
            toolchain: self.shelf.open(&place.toolchain)?,
            layout: self.layout(place.layout.as_ref())?,
        })
    }

    fn layout(&self, choice: Option<&LayoutChoice>) -> Result<Option<Layout>, PlanError> {
        choice.map(|choice| choice.layout(self.test)).transpose()
    }

    fn open_all(&self, pins: &[Pin]) -> Result<Vec<Arc<Toolchain>>, PlanError> {
        pins.iter().map(|pin| self.shelf.open(pin)).collect()
    }
}
