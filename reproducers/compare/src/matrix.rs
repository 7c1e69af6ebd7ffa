//! One test on several toolchains and ROCm layouts.

use rayon::prelude::*;
use repro_model::{Outcome, Status, words};
use repro_runner::{RunError, RunOptions, Test};
use repro_sandbox::Host;
use repro_sandbox::rocm::Layout;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::diff::{Diff, Difference};
use crate::{Cell, Finding, Repeats};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Matrix {
    /// The test's name, as lit prints it.
    pub test: String,
    /// Such as `passes on 19.1.7, fails since 21.1.8 at RUN line 3`.
    pub verdict: String,
    /// In the order that was asked for.
    pub runs: Vec<Outcome>,
    /// The runs that have the same status and signature, in the order of their first.
    pub groups: Vec<Group>,
    /// How the outputs differ at the newest change, once [`Matrix::explain`] has looked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    /// If the cells were repeated, one for each of `runs`, which then holds its first failure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<Repeats>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Group {
    /// The status, and a letter if another group has the same: `PASS`, `FAIL a`, `FAIL b`.
    pub label: String,
    #[serde(flatten)]
    pub finding: Finding,
    /// Indices into the matrix's runs.
    pub runs: Vec<usize>,
}

impl Matrix {
    /// Runs the cells at once, on the current thread pool. `on_cell` is told each one's index and
    /// outcome as it finishes.
    pub fn run(
        test: &Test,
        cells: &[Cell],
        options: &RunOptions,
        on_cell: &(dyn Fn(usize, &Outcome) + Sync),
    ) -> Result<Self, RunError> {
        let run = |(index, cell): (usize, &Cell)| {
            let outcome = cell.run(test, options)?;
            on_cell(index, &outcome);
            Ok(outcome)
        };
        let runs = cells.par_iter().with_max_len(1).enumerate().map(run);
        Ok(Self::new(test.name(), runs.collect::<Result<_, _>>()?))
    }

    /// Like [`Self::run`], but runs each cell `times` times, and tells `on_run` of each time.
    pub fn repeat(
        test: &Test,
        cells: &[Cell],
        options: &RunOptions,
        times: u32,
        on_run: &(dyn Fn() + Sync),
        on_cell: &(dyn Fn(usize, &Outcome) + Sync),
    ) -> Result<Self, RunError> {
        let repeat = |(index, cell)| {
            Repeats::run(test, cell, options, times, on_run).inspect(|(_, run)| on_cell(index, run))
        };
        let (repeats, runs) = cells
            .iter()
            .enumerate()
            .map(repeat)
            .collect::<Result<_, _>>()?;
        let mut matrix = Self {
            repeats,
            ..Self::new(test.name(), runs)
        };
        // A history of failures would be a story about chance.
        if matrix.repeats.iter().any(|repeats| repeats.flaky) {
            let flaky = matrix
                .runs
                .iter()
                .zip(&matrix.repeats)
                .filter(|(_, it)| it.flaky);
            let names = distinct(flaky.map(|(run, _)| words::version(&run.toolchain)));
            matrix.verdict = format!("flaky on {}", words::list(names));
        }
        Ok(matrix)
    }

    pub fn new(test: String, runs: Vec<Outcome>) -> Self {
        let mut matrix = Self {
            test,
            verdict: String::new(),
            groups: group(&runs),
            runs,
            difference: None,
            repeats: Vec::new(),
        };
        matrix.verdict = matrix.describe();
        matrix
    }

    /// Fills in `difference`. It runs two of the `cells` again, to see what they piped.
    pub fn explain(
        &mut self,
        test: &Test,
        cells: &[Cell],
        options: &RunOptions,
    ) -> Result<(), RunError> {
        if let Some(pair) = self.newest_change() {
            let sides = pair.map(|index| (&cells[index], Some(&self.runs[index])));
            self.difference = Diff::capture(test, sides, options, &Default::default())?.first();
        }
        Ok(())
    }

    /// The toolchains' names, in the order that was asked for.
    pub fn toolchains(&self) -> Vec<&str> {
        distinct(self.runs.iter().map(|run| run.toolchain.as_str()))
    }

    /// What kind of build each of [`Self::toolchains`] is, in words.
    pub fn kinds(&self) -> Vec<String> {
        let first = |name| self.runs.iter().find(|run| run.toolchain == name);
        let runs = self.toolchains().into_iter().filter_map(first);
        runs.map(|run| run.kind.describe(run.assertions)).collect()
    }

    /// The layouts' names, in the order that was asked for.
    pub fn layouts(&self) -> Vec<&str> {
        distinct(self.runs.iter().map(|run| run.rocm.name.as_str()))
    }

    /// The group of the run on `toolchain` and `layout`.
    pub fn group_at(&self, toolchain: &str, layout: &str) -> Option<&Group> {
        self.position(toolchain, layout)
            .map(|run| self.group_of(run))
    }

    /// The worst of the cells: a failure if there is one, and UNSUPPORTED only if all are.
    pub fn status(&self) -> Status {
        let statuses = self.runs.iter().map(|run| run.status);
        let worst =
            statuses.max_by_key(|status| (status.is_failure(), *status != Status::Unsupported));
        worst.unwrap_or(Status::Unsupported)
    }

    /// The older and the newer run at the newest change: between toolchains if there is one, and
    /// else between layouts.
    pub fn newest_change(&self) -> Option<[usize; 2]> {
        let along_toolchains = self
            .layouts()
            .into_iter()
            .map(|layout| self.history(layout));
        let along_layouts = self.oldest_first().into_iter().map(|toolchain| {
            let layouts = self.layouts().into_iter();
            Vec::from_iter(layouts.filter_map(|layout| self.position(toolchain, layout)))
        });
        along_layouts
            .chain(along_toolchains)
            .rev()
            .find_map(|mut runs| {
                runs.retain(|run| self.group_of(*run).finding.tells());
                let mut pairs = runs.windows(2).map(|pair| [pair[0], pair[1]]);
                pairs.rfind(|[older, newer]| self.group_of(*older) != self.group_of(*newer))
            })
    }

    fn position(&self, toolchain: &str, layout: &str) -> Option<usize> {
        let mut runs = self.runs.iter();
        runs.position(|run| run.toolchain == toolchain && run.rocm.name == layout)
    }

    fn group_of(&self, run: usize) -> &Group {
        let group = self.groups.iter().find(|group| group.runs.contains(&run));
        group.expect("every run is in a group")
    }

    /// Builds of one version stay in the order that was asked for.
    fn oldest_first(&self) -> Vec<&str> {
        let mut toolchains = self.toolchains();
        toolchains.sort_by_cached_key(|name| {
            let run = self
                .runs
                .iter()
                .find(|run| run.toolchain == *name && !run.llvm_version.is_empty());
            let version = run.map_or(*name, |run| &run.llvm_version);
            let numbers = version.trim_start_matches(|character: char| !character.is_ascii_digit());
            let numbers = numbers.split(|character: char| !character.is_ascii_digit());
            Vec::from_iter(
                numbers
                    .take(3)
                    .map_while(|number| number.parse::<u32>().ok()),
            )
        });
        toolchains
    }

    /// The runs on one layout, oldest first.
    fn history(&self, layout: &str) -> Vec<usize> {
        let toolchains = self.oldest_first().into_iter();
        Vec::from_iter(toolchains.filter_map(|toolchain| self.position(toolchain, layout)))
    }

    fn describe(&self) -> String {
        // A toolchain that can run nothing is named once, not with every layout.
        let (layouts, toolchains) = (self.layouts(), self.oldest_first());
        let finding = |toolchain, layout| Some(&self.group_at(toolchain, layout)?.finding);
        let (useful, useless): (Vec<&str>, Vec<&str>) = toolchains.iter().partition(|toolchain| {
            layouts
                .iter()
                .any(|layout| finding(toolchain, layout).is_some_and(Finding::tells))
        });
        let tell = |toolchains: &[&str], layout: &str| {
            let history = toolchains.iter().filter_map(|name| {
                Some((words::version(name), &self.group_at(name, layout)?.finding))
            });
            describe_history(&Vec::from_iter(history))
        };
        let stories = Vec::from_iter(layouts.iter().map(|layout| tell(&useful, layout)));
        let rest = tell(&useless, layouts.first().copied().unwrap_or_default());
        let (verdict, separator) = match &distinct(stories.iter().map(String::as_str))[..] {
            [] | [""] => return rest,
            [story] if layouts == [Layout::DEFAULT] => ((*story).to_owned(), ", "),
            [story] if layouts.len() > 1 => (
                format!("with all {} ROCm layouts: {story}", layouts.len()),
                "; ",
            ),
            different => {
                let sentences = different.iter().map(|story| {
                    let names = layouts.iter().zip(&stories).filter(|(_, its)| its == story);
                    format!(
                        "with ROCm {}: {story}",
                        words::list(names.map(|(name, _)| name))
                    )
                });
                (Vec::from_iter(sentences).join("; "), "; ")
            }
        };
        match rest.is_empty() {
            true => verdict,
            false => verdict + separator + &rest,
        }
    }
}

/// Tells what happened on each of a row of toolchains or commits, which come oldest first.
pub(crate) fn describe_history(history: &[(&str, &Finding)]) -> String {
    let (ran, left_out): (Vec<_>, Vec<_>) =
        history.iter().partition(|(_, finding)| finding.tells());
    let spans = ran.chunk_by(|older: &&(&str, &Finding), newer| older.1.key() == newer.1.key());
    let spans = Vec::from_iter(spans);
    // Another host is no later time.
    let is_timeline = !ran
        .iter()
        .any(|it| it.0.ends_with(Host::Windows.toolchain_suffix()));
    let mut parts = Vec::new();
    for (index, span) in spans.iter().enumerate() {
        let (first, finding) = *span[0];
        let repeats = index > 0 && spans[index - 1][0].1.status == finding.status;
        let toolchains = match span {
            _ if is_timeline && index > 0 && index + 1 == spans.len() => format!("since {first}"),
            [_, _, _, .., (last, _)] if is_timeline => format!("on {first} to {last}"),
            _ => format!("on {}", words::list(span.iter().map(|(name, _)| name))),
        };
        let how = if repeats { " differently" } else { "" };
        parts.push(format!(
            "{}{how} {toolchains}{}",
            finding.verb(),
            finding.place()
        ));
    }
    for verb in distinct(left_out.iter().map(|(_, finding)| finding.verb())) {
        let names = left_out
            .iter()
            .filter(|(_, finding)| finding.verb() == verb);
        parts.push(format!(
            "{verb} on {}",
            words::list(names.map(|(name, _)| name))
        ));
    }
    parts.join(", ")
}

fn group(runs: &[Outcome]) -> Vec<Group> {
    let mut groups = Vec::<Group>::new();
    for (index, finding) in runs
        .iter()
        .map(|run| Finding::beside(run, runs))
        .enumerate()
    {
        match groups
            .iter_mut()
            .find(|group| group.finding.key() == finding.key())
        {
            Some(group) => group.runs.push(index),
            None => groups.push(Group {
                label: finding.status.to_string(),
                finding,
                runs: vec![index],
            }),
        }
    }
    let statuses = Vec::from_iter(groups.iter().map(|group| group.finding.status));
    for (index, group) in groups.iter_mut().enumerate() {
        let alike = |among: &[Status]| among.iter().filter(|it| **it == statuses[index]).count();
        if alike(&statuses) > 1 {
            let rank = alike(&statuses[..index]);
            let letter = ('a'..='z').nth(rank).map_or(rank.to_string(), String::from);
            group.label += &format!(" {letter}");
        }
    }
    groups
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}

#[cfg(test)]
mod tests {
    use repro_model::Signature;

    use super::*;

    /// Each cell is `TOOLCHAIN[/LAYOUT]=RESULT`: `pass`, `skip`, or a name for a failure.
    fn matrix(cells: &str) -> Matrix {
        let runs = cells.split(' ').map(|cell| {
            let (place, result) = cell.split_once('=').unwrap();
            let (version, layout) = place.split_once('/').unwrap_or((place, "none"));
            let status = match result {
                "pass" => Status::Pass,
                "skip" => Status::Unsupported,
                _ => Status::Fail,
            };
            let mut outcome = Outcome::new(&format!("llvm-{version}"), status, None, vec![]);
            outcome.rocm.name = layout.to_owned();
            outcome.signature = (status == Status::Fail).then(|| Signature {
                id: result.to_owned(),
                ..repro_runner::signature::timeout(3)
            });
            outcome
        });
        Matrix::new("t".to_owned(), runs.collect())
    }

    #[test]
    fn the_verdict_reads_from_the_oldest_toolchain() {
        for (cells, verdict) in [
            (
                "22=x 19=pass 21=x",
                "passes on 19, fails since 21 at RUN line 3",
            ),
            (
                "9=x 16=skip 19=pass",
                "fails on 9 at RUN line 3, passes since 19, cannot run on 16",
            ),
            (
                "1=x 2=y",
                "fails on 1 at RUN line 3, fails differently since 2 at RUN line 3",
            ),
            ("1/a=skip 1/b=skip", "cannot run on 1"),
            ("1=pass 2=pass 3=pass 4=pass", "passes on 1 to 4"),
            (
                "1/5.7=pass 1/6.2=pass",
                "with all 2 ROCm layouts: passes on 1",
            ),
            (
                "1/5.7=x 1/6.0=x 1/6.2=pass",
                "with ROCm 5.7 and 6.0: fails on 1 at RUN line 3; with ROCm 6.2: passes on 1",
            ),
        ] {
            assert_eq!(matrix(cells).verdict, verdict);
        }
    }

    #[test]
    fn equal_signatures_share_a_group() {
        let groups = matrix("1=x 2=pass 3=y 4=x").groups;
        let groups = Vec::from_iter(groups.iter().map(|it| (it.label.as_str(), &it.runs[..])));
        assert_eq!(
            groups,
            [("FAIL a", &[0, 3][..]), ("PASS", &[1]), ("FAIL b", &[2])]
        );
    }

    #[test]
    fn one_failure_fails_the_matrix_and_one_run_is_enough_to_pass_it() {
        assert_eq!(matrix("1=pass 2=x 3=skip").status(), Status::Fail);
        assert_eq!(matrix("1=pass 2=skip").status(), Status::Pass);
        assert_eq!(matrix("1=skip 2=skip").status(), Status::Unsupported);
    }

    #[test]
    fn the_newest_change_passes_over_what_cannot_run() {
        assert_eq!(
            matrix("4=pass 1=x 2=y 3=skip").newest_change(),
            Some([2, 0])
        );
        assert_eq!(matrix("1/a=x 1/b=pass").newest_change(), Some([0, 1]));
        assert_eq!(matrix("1=x 2=skip").newest_change(), None);
    }
}
