//! Finds the first pass after which two toolchains' IR or MIR differs.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;
use repro_model::Status;
use repro_runner::{RunError, RunOptions, Test};
use serde::{Deserialize, Serialize};
use similar::{Algorithm, ChangeTag, capture_diff_slices};
use utoipa::ToSchema;

use super::dumps::{Snapshot, between, comparable, is_in_pipeline, snapshots};
use super::{Diff, DiffOptions, OutputDiff, OutputKind, Side, text};
use crate::compilers::{self, Instrument};
use crate::transcript::Transcript;
use crate::{Cell, Finding};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PassDiff {
    /// What was found, or why nothing could be.
    pub verdict: String,
    /// The RUN line whose passes were compared.
    pub line: Option<u32>,
    /// The passes that only one side runs.
    pub only_before: Vec<String>,
    pub only_after: Vec<String>,
    pub first: Option<FirstPass>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FirstPass {
    pub pass: String,
    /// Absent if the difference is outside all functions.
    pub function: Option<String>,
    /// The two sides after that pass. It has no hunks if one side crashed in the pass.
    pub output: OutputDiff,
}

/// Stands in the place of a pass.
const FRONT_END: &str = "the front end";

impl PassDiff {
    pub(super) fn run(
        test: &Test,
        cells: [&Cell; 2],
        diff: &Diff,
        options: &RunOptions,
        diff_options: &DiffOptions,
    ) -> Result<Self, RunError> {
        let sides = [&diff.before, &diff.after];
        let nothing = |verdict| {
            Ok(Self {
                verdict,
                ..Self::default()
            })
        };
        let unfinished = |finding: &Finding| !finding.ran() || finding.status == Status::Timeout;
        if let Some(side) = sides.iter().find(|side| unfinished(&side.finding)) {
            let verb = side.finding.verb();
            return nothing(format!(
                "no passes were compared: the test {verb} on {}",
                side.label
            ));
        }
        let signatures = sides
            .iter()
            .filter_map(|side| side.finding.signature.as_ref());
        let failure = signatures.min_by_key(|signature| signature.line);
        let line = failure
            .map(|it| it.line)
            .or(diff.steps.first().map(|step| step.line));
        let Some((line, programs)) =
            compilers::nearest(test, cells[1], options, line.unwrap_or(u32::MAX))
        else {
            return nothing(
                "no passes were compared: llc, opt and clang compile nothing here".into(),
            );
        };
        let suspect = failure.and_then(|failure| match (&failure.crash, &failure.check) {
            (Some(crash), _) => crash.function.clone(),
            (_, Some(check)) => function_above(&test.read(&test.path)?, check.line),
            _ => None,
        });
        let compare = |function: Option<&String>| {
            let filter = function.map(|name| format!("-filter-print-funcs={name}"));
            let instrument = Instrument {
                line,
                flags: &Vec::from_iter(filter.into_iter().chain(["-print-after-all".to_owned()])),
                llc_flags: &["-debug-pass=Structure"],
                only: None,
                listens: true,
                until: line,
            };
            let run = |cell| instrument.run(test, cell, options);
            let (before, after) = rayon::join(|| run(cells[0]), || run(cells[1]));
            let runs = [before?, after?];
            match runs.iter().find_map(|(outcome, _)| outcome.reason.as_ref()) {
                Some(reason) => nothing(format!(
                    "no passes were compared: while printing their IR, {reason}"
                )),
                None => Ok(Self::of(
                    [&runs[0].1, &runs[1].1],
                    sides,
                    line,
                    programs[0].starts_with("clang"),
                    diff_options,
                )),
            }
        };
        // The function that failed says most, and printing only it is many times faster.
        match compare(suspect.as_ref())? {
            found if found.first.is_some() || suspect.is_none() => Ok(found),
            _ => compare(None),
        }
    }

    fn of(
        logs: [&Transcript; 2],
        sides: [&Side; 2],
        line: u32,
        has_front_end: bool,
        options: &DiffOptions,
    ) -> Self {
        let mut snapshots: [_; 2] =
            rayon::join(|| snapshots(logs[0]), || snapshots(logs[1])).into();
        pair_renamed(&mut snapshots);
        let crashes = sides.map(|side| {
            let signature = side.finding.signature.as_ref();
            signature.filter(|it| it.line == line)?.crash.as_ref()
        });
        let [only_before, only_after] = [(0, 1), (1, 0)].map(|(own, other)| {
            // Releases differ in which of their passes get a dump.
            let lacking = only(&snapshots[own], &snapshots[other], crashes[other].is_some());
            let (undumped, lacking): (Vec<_>, _) = lacking
                .into_iter()
                .partition(|pass| is_in_pipeline(logs[other], pass));
            snapshots[own].retain(|snapshot| !undumped.iter().any(|pass| pass == snapshot.pass));
            lacking
        });
        let crashed = (0..2).find_map(|side| Some((side, crashes[side]?.pass.clone()?)));
        let mut first = first_difference(&snapshots, options, false);
        // clang's first passes change nothing, so the first that both sides have shows what the
        // front end made.
        let starts = snapshots
            .iter()
            .any(|side| side.first().map(|it| it.pass) == first.as_ref().map(|it| &*it.pass));
        let inherited = first
            .take_if(|_| has_front_end && starts)
            .map(|it| FirstPass {
                pass: FRONT_END.to_owned(),
                ..it
            });
        if inherited.is_some() {
            first = first_difference(&snapshots, options, true);
        }
        let place = |first: &FirstPass| {
            String::from_iter(
                first
                    .function
                    .iter()
                    .map(|name| format!(", in function {name}")),
            )
        };
        // What was folded away can be the very thing that a check looks for.
        if first.is_none()
            && inherited.is_none()
            && crashed.is_none()
            && sides[0].finding.status != sides[1].finding.status
        {
            first = first_difference(
                &snapshots,
                &DiffOptions {
                    raw: true,
                    ..*options
                },
                false,
            );
        }
        let verdict = if let Some(inherited) = inherited {
            let added = match &first {
                Some(first) => format!(
                    "the first pass that adds a difference is {}{}",
                    first.pass,
                    place(first)
                ),
                None => "no pass makes a function differ that was the same".to_owned(),
            };
            let verdict = format!(
                "the front end's output differs{}; {added}",
                place(&inherited)
            );
            first.get_or_insert(inherited);
            verdict
        } else if let Some(first) = &first {
            format!("the IR first differs after {}{}", first.pass, place(first))
        } else if let Some((side, pass)) = crashed {
            let verdict = format!(
                "the IR is the same until {} crashes in {pass}",
                sides[side].label
            );
            first = Some(FirstPass {
                output: OutputDiff::new(OutputKind::Stderr, &pass, Vec::new()),
                function: crashes[side].and_then(|crash| crash.function.clone()),
                pass,
            });
            verdict
        } else if let Some(side) = snapshots.iter().position(Vec::is_empty) {
            let verdict = format!(
                "no passes were compared: {} finishes none",
                sides[side].label
            );
            return Self {
                verdict,
                ..Self::default()
            };
        } else {
            "the IR is the same after every pass that both sides finish".to_owned()
        };
        Self {
            verdict,
            line: Some(line),
            only_before,
            only_after,
            first,
        }
    }
}

/// Gives a pass whose title changed the same title on both sides.
fn pair_renamed([before, after]: &mut [Vec<Snapshot>; 2]) {
    let titles =
        HashMap::<_, _>::from_iter(after.iter().filter_map(|it| Some((it.argument?, it.pass))));
    for snapshot in before {
        let title = snapshot.argument.and_then(|argument| titles.get(argument));
        snapshot.pass = title.copied().unwrap_or(snapshot.pass);
    }
}

/// The passes of `own` that `other` lacks. If `other` crashed, what it never reached is not lacking.
fn only(own: &[Snapshot], other: &[Snapshot], other_crashed: bool) -> Vec<String> {
    let mut seen = HashSet::<&str>::from_iter(other.iter().map(|snapshot| snapshot.pass));
    let last_reached = other.last().filter(|_| other_crashed);
    let end = last_reached.and_then(|last| own.iter().position(|it| it.pass == last.pass));
    let end = end.or(other.is_empty().then_some(0));
    let passes = own[..end.unwrap_or(own.len())]
        .iter()
        .map(|snapshot| snapshot.pass);
    passes
        .filter(|pass| seen.insert(pass))
        .map(String::from)
        .collect()
}

/// The earliest difference in any function. With `only_new`, it must have been the same before.
fn first_difference(
    snapshots: &[Vec<Snapshot>; 2],
    options: &DiffOptions,
    only_new: bool,
) -> Option<FirstPass> {
    let mut histories = BTreeMap::<Option<&str>, [Vec<&Snapshot>; 2]>::new();
    for (side, snapshots) in snapshots.iter().enumerate() {
        for snapshot in snapshots {
            histories.entry(snapshot.function).or_default()[side].push(snapshot);
        }
    }
    let all = histories
        .par_iter()
        .filter_map(|(_, history)| diverge(history, options, !only_new));
    let (culprit, texts) = all.min_by_key(|(culprit, _)| culprit.order)?;
    let hunks = text::hunks(&texts[0], &texts[1], options.context);
    Some(FirstPass {
        pass: culprit.pass.to_owned(),
        function: culprit.function.map(String::from),
        output: OutputDiff::new(
            OutputKind::Stderr,
            &format!("IR after {}", culprit.pass),
            hunks,
        ),
    })
}

/// Walks one function's two histories in step, up to the pass after which they differ.
fn diverge<'a>(
    history: &[Vec<&Snapshot<'a>>; 2],
    options: &DiffOptions,
    mut was_same: bool,
) -> Option<(Snapshot<'a>, [Cow<'a, str>; 2])> {
    let [before, after] = [0, 1].map(|side| Vec::from_iter(history[side].iter().map(|it| it.pass)));
    let operations = capture_diff_slices(Algorithm::Myers, &before, &after);
    let changes = Vec::from_iter(
        operations
            .iter()
            .flat_map(|it| it.iter_changes(&before, &after)),
    );
    // Past the last pass that both ran, one side may simply have crashed.
    let end = changes
        .iter()
        .rposition(|change| change.tag() == ChangeTag::Equal)?;
    let mut current: [Option<Snapshot>; 2] = [None; 2];
    for change in &changes[..=end] {
        let indices = [change.old_index(), change.new_index()];
        let new = [0, 1].map(|side| indices[side].map(|index| *history[side][index]));
        let texts = |snapshots: [Option<Snapshot<'a>>; 2]| snapshots.map(|it| it.map(|it| it.text));
        let previous = texts(current);
        current = [0, 1].map(|side| new[side].or(current[side]));
        if let [Some(before), Some(after)] = current
            && before.form == after.form
            && texts(current) != previous
        {
            let texts = [before, after].map(|it| {
                if options.raw || before.text == after.text {
                    it.text.into()
                } else {
                    comparable(it.text)
                }
            });
            if texts[0] == texts[1] {
                was_same = true;
            } else if was_same {
                return Some((new[1].or(new[0])?, texts));
            }
        }
    }
    None
}

/// The IR function that a check belongs to. The scripts that write checks put them inside it.
fn function_above(test: &[u8], line: u32) -> Option<String> {
    let text = String::from_utf8_lossy(test);
    let above = text.lines().take(line as usize);
    let definition = above.filter(|line| line.starts_with("define ")).last()?;
    between(definition, "@", "(").map(|name| name.trim_matches('"').to_owned())
}

#[cfg(test)]
mod tests {
    use repro_sandbox::Listener;

    use super::*;
    use crate::transcript::{HEADING, Recorder};

    /// Each pass is `NAME=BODY`, on a function `f`.
    fn log(passes: &str) -> Transcript {
        let dump = |pass: &str| {
            let (name, body) = pass.split_once('=').unwrap();
            format!(
                "; {HEADING}{name} on f ***\ndefine void @f() #{} {{\n {body}\n}}\n",
                passes.len()
            )
        };
        let recorder = Recorder::default();
        recorder.hear(String::from_iter(passes.split(' ').map(dump)).as_bytes());
        recorder.finish()
    }

    fn first(before: &str, after: &str) -> Option<String> {
        let logs = [log(before), log(after)];
        let snapshots = [snapshots(&logs[0]), snapshots(&logs[1])];
        first_difference(&snapshots, &DiffOptions::default(), false).map(|first| first.pass)
    }

    #[test]
    fn passes_are_paired_by_name() {
        assert_eq!(
            first("a=1 b=2 c=3", "a=1 new=1 b=2 c=4").as_deref(),
            Some("c")
        );
        assert_eq!(first("a=1 b=2", "a=1 new=1 b=2"), None);
    }

    #[test]
    fn a_pass_of_one_side_is_named_if_it_made_the_difference() {
        assert_eq!(first("a=1 b=1", "a=1 new=2 b=2").as_deref(), Some("new"));
        assert_eq!(first("a=1 old=2 b=2", "a=1 b=1").as_deref(), Some("old"));
    }

    #[test]
    fn what_a_crash_kept_from_running_is_not_missing() {
        let logs = [log("a=1 new=1 b=1 c=1"), log("a=1 b=1")];
        let [whole, crashed] = [snapshots(&logs[0]), snapshots(&logs[1])];
        assert_eq!(only(&whole, &crashed, true), ["new"]);
        assert_eq!(only(&whole, &crashed, false), ["new", "c"]);
    }
}
