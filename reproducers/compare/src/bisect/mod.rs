//! Finds where a test's outcome changes: among releases, ROCm layouts, commits or passes.

mod commits;
mod passes;
mod search;

use std::sync::Arc;

use repro_model::{Outcome, Status, ToolchainKind, Verdict, words};
use repro_runner::{RunError, RunOptions, Test};
use repro_sandbox::Toolchain;
use repro_sandbox::rocm::Layout;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::commits::{Builder, Built, Commits, Needs};
use crate::diff::{self, Diff, Difference};
use crate::matrix::describe_history;
use crate::{Cell, Finding, Matrix};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Bisection {
    pub result: Conclusion,
    /// The older of the pair between which the outcome changes, for a fix too.
    pub before: Option<String>,
    /// The newer of that pair.
    pub after: Option<String>,
    /// The candidates that cannot run the test, or cannot show its failure.
    pub skipped: Vec<String>,
    /// The older changes that were seen, oldest first.
    pub other_changes: Vec<Change>,
    /// Every candidate that was tried, oldest first.
    pub steps: Vec<Probe>,
    /// The test's name, as lit prints it.
    pub test: String,
    pub over: Over,
    pub direction: Option<Direction>,
    pub verdict: String,
    /// Over passes, the one to blame.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass: Option<String>,
    /// How the outputs differ between `before` and `after`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    Found,
    NoChange,
    /// Fewer than two candidates could run the test.
    Inconclusive,
}

/// What the candidates are, and so what `before` and `after` name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Over {
    #[default]
    Toolchains,
    Rocm,
    Passes,
    Commits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Regression,
    Fix,
    /// From one failure to another.
    Changed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub before: String,
    pub after: String,
    pub direction: Direction,
}

/// One candidate's result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Probe {
    /// Its place among all the candidates, from the oldest at 0.
    pub index: usize,
    /// A toolchain's or a layout's name, a commit's hash, or a limit and the last pass under it.
    pub name: String,
    #[serde(rename = "toolchain_kind")]
    pub kind: ToolchainKind,
    pub assertions: bool,
    #[serde(flatten)]
    pub finding: Finding,
}

/// A test, and how to search.
pub struct Bisector<'a> {
    pub test: &'a Test,
    pub options: &'a RunOptions,
    /// Whether all failures count as the same, whatever their signatures.
    pub any_failure: bool,
    /// Whether a change of output counts, though the outcome stays. `options` must then capture.
    pub by_output: bool,
    /// Told of each candidate as it finishes.
    pub on_probe: &'a (dyn Fn(&Probe) + Sync),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BoundError {
    #[error("{bound:?} is not among {}", words::list(names))]
    Unknown { bound: String, names: Vec<String> },
    #[error("the good and the bad bound are both {0}; give two different ones")]
    Equal(String),
}

/// The part of `candidates`, which come oldest first, from one bound to the other.
///
/// `good` may be the newer of the two, as it is for a fix. A single bound is taken as for a
/// regression, unless nothing lies on that side of it.
pub fn between<'a, T>(
    candidates: &'a [T],
    name: impl Fn(&T) -> &str,
    good: Option<&str>,
    bad: Option<&str>,
) -> Result<&'a [T], BoundError> {
    let find = |bound: &str| {
        let found = candidates.iter().position(|it| name(it) == bound);
        found.ok_or_else(|| BoundError::Unknown {
            bound: bound.to_owned(),
            names: candidates.iter().map(|it| name(it).to_owned()).collect(),
        })
    };
    match (good.map(find).transpose()?, bad.map(find).transpose()?) {
        (Some(good), Some(bad)) if good == bad => {
            Err(BoundError::Equal(name(&candidates[good]).into()))
        }
        (Some(good), Some(bad)) => Ok(&candidates[good.min(bad)..=good.max(bad)]),
        (Some(good), None) if good + 1 < candidates.len() => Ok(&candidates[good..]),
        (None, Some(bad)) if bad > 0 => Ok(&candidates[..=bad]),
        _ => Ok(candidates),
    }
}

/// The layouts that are ROCm releases, oldest first.
pub fn numbered_layouts() -> Vec<Layout> {
    let names =
        Layout::names().filter(|name| name.starts_with(|first: char| first.is_ascii_digit()));
    names
        .filter_map(|name| Layout::builtin(name).ok())
        .collect()
}

impl Bisector<'_> {
    /// Tries all of `toolchains`, which come oldest first.
    pub fn toolchains(&self, toolchains: &[Arc<Toolchain>]) -> Result<Bisection, RunError> {
        self.try_all(Over::Toolchains, &Cell::grid(toolchains, &[]), |outcome| {
            &outcome.toolchain
        })
    }

    /// Tries all of `layouts`, which come oldest first.
    pub fn layouts(
        &self,
        toolchain: &Arc<Toolchain>,
        layouts: &[Layout],
    ) -> Result<Bisection, RunError> {
        let cells = Cell::grid(std::slice::from_ref(toolchain), layouts);
        self.try_all(Over::Rocm, &cells, |outcome| &outcome.rocm.name)
    }

    /// Of `count` toolchains, which come oldest first, opens and tries one after another from the
    /// newest, until one passes and another fails.
    pub fn newest_first<E: From<RunError>>(
        &self,
        count: usize,
        open: impl Fn(usize) -> Result<Arc<Toolchain>, E>,
    ) -> Result<Bisection, E> {
        let mut tried = Vec::<(usize, Cell, Outcome)>::new();
        self.halve(
            count,
            search::Start::Stepwise,
            &[],
            |finding| {
                (finding.tells()).then(|| (finding.status.is_failure(), finding.output.clone()))
            },
            |index| {
                let cell = Cell::new(&open(index)?);
                let outcome = cell.run(self.test, self.options)?;
                let probe = self.probe(
                    index,
                    &outcome.toolchain,
                    &outcome,
                    tried.iter().map(|(.., it)| it),
                );
                tried.insert(0, (index, cell, outcome));
                Ok::<_, E>(probe)
            },
        )?;
        Ok(self.compare(Over::Toolchains, &tried, |outcome| &outcome.toolchain)?)
    }

    fn try_all(
        &self,
        over: Over,
        cells: &[Cell],
        name: fn(&Outcome) -> &String,
    ) -> Result<Bisection, RunError> {
        let on_cell = |index, run: &Outcome| (self.on_probe)(&Probe::new(index, name(run), run));
        let runs = Matrix::run(self.test, cells, self.options, &on_cell)?.runs;
        let tried = cells.iter().zip(runs).enumerate();
        let tried = tried.map(|(index, (cell, run))| (index, cell.clone(), run));
        self.compare(over, &Vec::from_iter(tried), name)
    }

    /// `tried` has each candidate's index, cell and outcome, oldest first.
    fn compare(
        &self,
        over: Over,
        tried: &[(usize, Cell, Outcome)],
        name: fn(&Outcome) -> &String,
    ) -> Result<Bisection, RunError> {
        let probes = tried.iter().map(|(index, _, outcome)| {
            self.probe(
                *index,
                name(outcome),
                outcome,
                tried.iter().map(|(.., it)| it),
            )
        });
        let mut bisection = self.conclude(over, probes.collect(), |finding| self.key(finding));
        // A change between other outcomes than the reported one is no answer about that.
        let verdicts = tried
            .iter()
            .filter_map(|(.., outcome)| outcome.reproduction.as_ref());
        let verdicts = Vec::from_iter(verdicts.map(|it| it.verdict));
        let is_told = verdicts.iter().any(|it| *it != Verdict::CannotTell);
        if is_told && !verdicts.contains(&Verdict::Reproduced) && !self.any_failure {
            let may_be = |(.., run): &(_, _, Outcome)| {
                run.status.is_failure()
                    && run
                        .reproduction
                        .as_ref()
                        .is_some_and(|it| it.verdict == Verdict::CannotTell)
            };
            let lead = match tried.iter().any(may_be) {
                true => "no candidate is known to show the reported failure",
                false => {
                    bisection = self.conclude(over, bisection.steps, |finding| {
                        finding.tells().then_some(())
                    });
                    "the reported failure is on none of these"
                }
            };
            bisection.verdict = format!(
                "{lead}; {}",
                bisection.verdict.trim_start_matches("no change: ")
            );
        }
        if let Some(pair) = bisection.pair() {
            let sides = pair.map(|probe| &tried[probe.index - tried[0].0]);
            let sides = sides.map(|(_, cell, outcome)| (cell, Some(outcome)));
            bisection.difference =
                Diff::capture(self.test, sides, self.options, &Default::default())?.first();
        }
        Ok(bisection)
    }

    /// What `outcome` shows beside `others`.
    fn probe<'o>(
        &self,
        index: usize,
        name: &str,
        outcome: &Outcome,
        others: impl IntoIterator<Item = &'o Outcome>,
    ) -> Probe {
        let output = self.by_output.then(|| diff::fingerprint(outcome));
        Probe {
            finding: Finding {
                output,
                ..Finding::beside(outcome, others)
            },
            ..Probe::new(index, name, outcome)
        }
    }

    /// Probes one candidate after another, as the search asks, and returns them oldest first.
    fn halve<K: PartialEq, E>(
        &self,
        count: usize,
        start: search::Start,
        cheap: &[usize],
        key: impl Fn(&Finding) -> Option<K>,
        mut probe: impl FnMut(usize) -> Result<Probe, E>,
    ) -> Result<Vec<Probe>, E> {
        let (mut known, mut probes) = (search::Known::new(), Vec::new());
        while let Some(index) = search::next(count, &known, start, cheap) {
            let probe = probe(index)?;
            known.insert(index, key(&probe.finding));
            (self.on_probe)(&probe);
            probes.push(probe);
        }
        probes.sort_by_key(|probe| probe.index);
        Ok(probes)
    }

    /// Equal for candidates that count as the same, and `None` for one that says nothing.
    fn key(&self, finding: &Finding) -> Option<(Status, Option<(u32, String)>)> {
        let (status, detail) = match finding.status.is_failure() {
            _ if let Some(output) = &finding.output => (finding.status, Some((0, output.as_str()))),
            true if self.any_failure => (Status::Fail, None),
            true => finding.key(),
            false => (Status::Pass, None),
        };
        finding
            .tells()
            .then(|| (status, detail.map(|(line, id)| (line, id.to_owned()))))
    }

    fn conclude<K: PartialEq>(
        &self,
        over: Over,
        steps: Vec<Probe>,
        key: impl Fn(&Finding) -> Option<K>,
    ) -> Bisection {
        let known = search::Known::from_iter(steps.iter().map(|it| key(&it.finding)).enumerate());
        let change = |(before, after): (usize, usize)| Change {
            before: steps[before].name.clone(),
            after: steps[after].name.clone(),
            direction: match [before, after].map(|it| steps[it].finding.status.is_failure()) {
                [false, true] => Direction::Regression,
                [true, false] => Direction::Fix,
                _ => Direction::Changed,
            },
        };
        let mut other_changes = Vec::from_iter(search::changes(&known).into_iter().map(change));
        let newest = other_changes.pop();
        let skipped = steps.iter().filter(|probe| !probe.finding.tells());
        let skipped = Vec::from_iter(skipped.map(|probe| probe.name.clone()));
        let mut bisection = Bisection {
            result: match newest {
                Some(_) => Conclusion::Found,
                None if steps.len() - skipped.len() < 2 => Conclusion::Inconclusive,
                None => Conclusion::NoChange,
            },
            before: newest.as_ref().map(|change| change.before.clone()),
            after: newest.as_ref().map(|change| change.after.clone()),
            direction: newest.map(|change| change.direction),
            skipped,
            other_changes,
            steps,
            test: self.test.name(),
            over,
            verdict: String::new(),
            pass: None,
            difference: None,
        };
        bisection.verdict = bisection.describe();
        bisection
    }
}

impl Probe {
    fn new(index: usize, name: &str, outcome: &Outcome) -> Self {
        Self {
            index,
            name: name.to_owned(),
            kind: outcome.kind,
            assertions: outcome.assertions,
            finding: outcome.into(),
        }
    }
}

impl Bisection {
    /// The probes that `before` and `after` name.
    pub fn pair(&self) -> Option<[&Probe; 2]> {
        let find =
            |name: &Option<String>| self.steps.iter().find(|it| Some(&it.name) == name.as_ref());
        Some([find(&self.before)?, find(&self.after)?])
    }

    /// A candidate's name as a sentence gives it.
    pub fn label(&self, name: &str) -> String {
        match self.over {
            Over::Toolchains => words::version(name).to_owned(),
            Over::Rocm => format!("ROCm {name}"),
            Over::Commits => format!("{name:.12}"),
            Over::Passes => name.to_owned(),
        }
    }

    /// A probe's label, and what kind of build it ran on.
    pub fn title(&self, probe: &Probe) -> String {
        format!(
            "{} ({})",
            self.label(&probe.name),
            probe.kind.describe(probe.assertions)
        )
    }

    fn describe(&self) -> String {
        let tell = |probes: &[&Probe]| {
            let labels = Vec::from_iter(probes.iter().map(|probe| self.label(&probe.name)));
            let history = labels
                .iter()
                .zip(probes)
                .map(|(label, probe)| (label.as_str(), &probe.finding));
            describe_history(&Vec::from_iter(history))
        };
        let Some([before, after]) = self.pair() else {
            let all = tell(&Vec::from_iter(&self.steps));
            return match self.result {
                Conclusion::NoChange => format!("no change: {all}"),
                _ => format!("fewer than two can judge the test: {all}"),
            };
        };
        if before.finding.key() == after.finding.key()
            && before.finding.output != after.finding.output
        {
            let [before, after] = [before, after].map(|probe| self.label(&probe.name));
            return format!("the output changes between {before} and {after}");
        }
        let inside = before.index..after.index;
        let inside = self
            .steps
            .iter()
            .filter(|probe| inside.contains(&probe.index));
        tell(&Vec::from_iter(inside.chain([after])))
    }
}

impl std::fmt::Display for Direction {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(match self {
            Self::Regression => "regression",
            Self::Fix => "fix",
            Self::Changed => "change",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_may_be_missing_or_swapped() {
        let check =
            |good, bad| between(&["a", "b", "c", "d"], |it| it, good, bad).map(<[_]>::concat);
        assert_eq!(check(Some("c"), Some("a")).unwrap(), "abc");
        assert_eq!(check(Some("b"), None).unwrap(), "bcd");
        assert_eq!(check(None, Some("b")).unwrap(), "ab");
        assert_eq!(check(Some("d"), None).unwrap(), "abcd");
        assert_eq!(check(None, Some("a")).unwrap(), "abcd");
        assert_eq!(
            check(Some("b"), Some("b")),
            Err(BoundError::Equal("b".into()))
        );
        assert_eq!(
            check(Some("x"), None).unwrap_err().to_string(),
            "\"x\" is not among a, b, c and d"
        );
    }
}
