//! What changed between two runs of one test.

mod align;
mod dumps;
mod excerpt;
mod passes;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use repro_model::{Artifact, Ending, FailedCheck, Outcome, Step, ToolchainKind, words};
use repro_runner::{RunError, RunOptions, Test, fold};
use repro_sandbox::fs::path;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::excerpt::{Difference, Excerpt};
pub use self::passes::{FirstPass, PassDiff};
pub use self::text::{DiffLine, Hunk, LineChange, Span};
use crate::{Cell, Finding};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    /// The test's name, as lit prints it.
    pub test: String,
    pub verdict: String,
    pub before: Side,
    pub after: Side,
    /// The RUN lines that differ: first the one that decides the outcome, then the rest in order.
    pub steps: Vec<StepDiff>,
    /// Present if it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passes: Option<PassDiff>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = DiffSide)]
pub struct Side {
    /// What tells it from the other side: the toolchain, the layout, or both.
    pub label: String,
    pub toolchain: String,
    pub rocm: String,
    #[serde(rename = "toolchain_kind")]
    pub kind: ToolchainKind,
    pub assertions: bool,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct StepDiff {
    pub line: u32,
    pub command: String,
    /// Absent if that side did not run the line.
    pub before: Option<Ending>,
    pub after: Option<Ending>,
    /// The outputs that differ, the most telling first.
    pub outputs: Vec<OutputDiff>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct OutputDiff {
    pub kind: OutputKind,
    /// Such as `stderr`, `llc | FileCheck` or a file's path.
    pub name: String,
    pub removed: usize,
    pub added: usize,
    /// Empty if the bytes are not text.
    pub hunks: Vec<Hunk>,
    /// The changed line that best explains the outcome: the index of its hunk, and its own.
    pub focus: (usize, usize),
    /// The sizes before and after, if the bytes are not text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sizes: Option<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OutputKind {
    /// What one command of a pipeline sent to the next.
    Piped,
    Stdout,
    File,
    Stderr,
    /// The RUN line itself, after substitution.
    Command,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct DiffOptions {
    /// Whether to compare version banners and temporary names too.
    pub raw: bool,
    /// Whether to find the first pass after which the IR differs.
    pub passes: bool,
    /// How many unchanged lines to keep round each change.
    pub context: usize,
}

impl Default for DiffOptions {
    fn default() -> Self {
        Self {
            raw: false,
            passes: false,
            context: 3,
        }
    }
}

/// One output of a step. What a side lacks is empty.
#[derive(Clone, Copy, PartialEq)]
enum Content<'a> {
    Text(&'a str),
    Bytes(&'a Artifact),
}

impl Diff {
    /// Runs `test` on both cells, or recalls the runs, and compares them.
    pub fn run(
        test: &Test,
        cells: [&Cell; 2],
        options: &RunOptions,
        diff_options: &DiffOptions,
    ) -> Result<Self, RunError> {
        let mut diff = Self::capture(test, cells.map(|cell| (cell, None)), options, diff_options)?;
        if diff_options.passes {
            diff.passes = Some(PassDiff::run(test, cells, &diff, options, diff_options)?);
        }
        Ok(diff)
    }

    pub(crate) fn capture(
        test: &Test,
        sides: [(&Cell, Option<&Outcome>); 2],
        options: &RunOptions,
        diff_options: &DiffOptions,
    ) -> Result<Self, RunError> {
        let capture = |(cell, known): (&Cell, _)| cell.capture(test, options, known);
        let (before, after) = rayon::join(|| capture(sides[0]), || capture(sides[1]));
        Ok(Self::between(test.name(), &before?, &after?, diff_options))
    }

    /// Compares two outcomes, which should come from runs with [`RunOptions::capture`].
    pub fn between(test: String, before: &Outcome, after: &Outcome, options: &DiffOptions) -> Self {
        let outcomes = [before, after];
        let lines = outcomes.iter().flat_map(|outcome| &outcome.steps);
        let lines = BTreeSet::from_iter(lines.map(|step| step.line));
        let steps = lines
            .into_iter()
            .filter_map(|line| StepDiff::of(line, outcomes, options));
        let mut steps = Vec::from_iter(steps);
        let failures = outcomes.iter().filter_map(|outcome| outcome.failing_step());
        let deciding = failures.map(|step| step.line).min();
        steps.sort_by_key(|step| Some(step.line) != deciding);

        let (before, after) = (Side::of(before, after), Side::of(after, before));
        let tell = |side: &Side, how| {
            let Side { label, finding, .. } = side;
            format!("{}{how} on {label}{}", finding.verb(), finding.place())
        };
        let verdict = if before.finding.key() != after.finding.key() {
            let repeats = before.finding.status == after.finding.status
                && before.finding.tells()
                && after.finding.tells();
            let how = if repeats { " differently" } else { "" };
            format!("{}, {}", tell(&before, ""), tell(&after, how))
        } else {
            let output = match steps.is_empty() {
                _ if !after.finding.ran() => "",
                true => ", with the same output",
                false => ", with different output",
            };
            let (verb, place) = (after.finding.verb(), after.finding.place());
            format!(
                "{verb} on both {} and {}{place}{output}",
                before.label, after.label
            )
        };
        Self {
            test,
            verdict,
            before,
            after,
            steps,
            passes: None,
        }
    }

    /// Whether the two runs differ at all.
    pub fn differs(&self) -> bool {
        !self.steps.is_empty() || self.before.finding.key() != self.after.finding.key()
    }
}

impl Side {
    /// Its label, and what kind of build it is.
    pub fn title(&self) -> String {
        format!("{} ({})", self.label, self.kind.describe(self.assertions))
    }

    fn of(outcome: &Outcome, other: &Outcome) -> Self {
        let (version, layout) = (words::version(&outcome.toolchain), &outcome.rocm.name);
        Self {
            label: match (
                outcome.toolchain == other.toolchain,
                outcome.rocm == other.rocm,
            ) {
                (_, true) => version.to_owned(),
                (true, false) => format!("ROCm {layout}"),
                (false, false) => format!("{version} with ROCm {layout}"),
            },
            toolchain: outcome.toolchain.clone(),
            rocm: layout.clone(),
            kind: outcome.kind,
            assertions: outcome.assertions,
            finding: Finding::beside(outcome, [other]),
        }
    }
}

impl StepDiff {
    fn of(line: u32, outcomes: [&Outcome; 2], options: &DiffOptions) -> Option<Self> {
        let steps = outcomes.map(|Outcome { steps, .. }| {
            let found = steps.get(steps.partition_point(|step| step.line < line));
            found.filter(|step| step.line == line)
        });
        let mut diff = Self {
            line,
            command: steps[1].or(steps[0])?.command.clone(),
            before: steps[0].map(|step| step.ending),
            after: steps[1].map(|step| step.ending),
            outputs: Vec::new(),
        };
        // A line that was cut short has no output to speak of.
        let finished = steps.map(|step| step.filter(|step| step.ending != Ending::default()));
        if let [Some(before), Some(after)] = finished
            && before.digest != after.digest
        {
            let signatures = outcomes.map(|it| it.signature.as_ref().filter(|it| it.line == line));
            let checks = signatures.map(|signature| signature?.check.as_ref());
            diff.outputs = OutputDiff::all([before, after], checks, options);
            // FileCheck's complaint follows from its input, but any other is the news itself.
            let others = signatures.iter().flatten().filter(|it| it.check.is_none());
            let messages = Vec::from_iter(others.map(|it| &it.message));
            let mut outputs = diff.outputs.iter().enumerate();
            let found = outputs.find_map(|(index, output)| {
                Some((index, text::focus_on_message(&output.hunks, &messages)?))
            });
            if let Some((index, focus)) = found {
                diff.outputs[index].focus = focus;
                diff.outputs[..=index].rotate_right(1);
            } else if !messages.is_empty() {
                diff.outputs
                    .sort_by_key(|output| output.kind != OutputKind::Stderr);
            }
        }
        (diff.before != diff.after || !diff.outputs.is_empty()).then_some(diff)
    }

    /// How the line ended on each side, if that differs.
    pub fn endings(&self) -> Option<String> {
        let tell = |ending: Option<Ending>| ending.map_or("not run".into(), |it| it.to_string());
        (self.before != self.after)
            .then(|| format!("{} -> {}", tell(self.before), tell(self.after)))
    }
}

impl OutputDiff {
    fn all(
        steps: [&Step; 2],
        checks: [Option<&FailedCheck>; 2],
        options: &DiffOptions,
    ) -> Vec<Self> {
        let [before, after] = steps.map(|step| contents(step, options));
        let names = BTreeSet::from_iter(before.keys().chain(after.keys()));
        let compare = |key @ (kind, _, name): &(OutputKind, usize, String)| {
            let contents = [&before, &after].map(|side| side.get(key).copied());
            let is_checked = *kind == OutputKind::File || name.ends_with("| FileCheck");
            let checks = if is_checked { checks } else { [None; 2] };
            Self::of(*kind, name, contents, checks, options)
        };
        names.into_iter().filter_map(compare).collect()
    }

    fn of(
        kind: OutputKind,
        name: &str,
        contents: [Option<Content>; 2],
        checks: [Option<&FailedCheck>; 2],
        options: &DiffOptions,
    ) -> Option<Self> {
        if contents[0] == contents[1] {
            return None;
        }
        let contents = contents.map(|content| content.unwrap_or(Content::Text("")));
        let [Content::Text(before), Content::Text(after)] = contents else {
            let [before, after] = contents.map(|content| match content {
                Content::Text(text) => text.len() as u64,
                Content::Bytes(artifact) => artifact.size,
            });
            return Some(Self {
                sizes: Some((before, after)),
                ..Self::new(kind, name, Vec::new())
            });
        };
        let hunks = match options.raw {
            true => text::hunks(before, after, options.context),
            false => text::hunks(&fold::noise(before), &fold::noise(after), options.context),
        };
        let mut diff = Self::new(kind, name, hunks);
        diff.focus = text::focus_on_check(&diff.hunks, checks).unwrap_or(diff.focus);
        (!diff.hunks.is_empty()).then_some(diff)
    }

    fn new(kind: OutputKind, name: &str, hunks: Vec<Hunk>) -> Self {
        let lines = || hunks.iter().flat_map(|hunk| &hunk.lines);
        let count = |change| lines().filter(|line| line.change == change).count();
        let first_change = lines().position(|line| line.change != LineChange::Same);
        Self {
            kind,
            name: name.to_owned(),
            removed: count(LineChange::Removed),
            added: count(LineChange::Added),
            focus: (0, first_change.unwrap_or(0)),
            hunks,
            sizes: None,
        }
    }
}

/// Equal for two captured outcomes whose outputs a diff finds the same.
pub(crate) fn fingerprint(outcome: &Outcome) -> String {
    let mut hasher = blake3::Hasher::new();
    for ((kind, _, name), content) in outcome
        .steps
        .iter()
        .flat_map(|step| contents(step, &DiffOptions::default()))
    {
        let text = match content {
            _ if kind == OutputKind::Command => continue,
            Content::Text(text) => fold::noise(text),
            Content::Bytes(artifact) => artifact.digest.as_str().into(),
        };
        hasher.update(format!("{name}\0{text}\0").as_bytes());
    }
    hasher.finalize().to_hex()[..16].to_owned()
}

/// A step's outputs by kind, rank and name. Of the pipes, the last is the one that is checked.
fn contents<'a>(
    step: &'a Step,
    options: &DiffOptions,
) -> BTreeMap<(OutputKind, usize, String), Content<'a>> {
    let content = |artifact: &'a Artifact| {
        let text = artifact
            .text
            .as_deref()
            .or((artifact.size == 0).then_some(""));
        text.map_or(Content::Bytes(artifact), Content::Text)
    };
    let mut contents = BTreeMap::new();
    for (kind, name, text) in [
        (OutputKind::Command, "command", &step.command),
        (OutputKind::Stdout, "stdout", &step.stdout),
        (OutputKind::Stderr, "stderr", &step.stderr),
    ] {
        contents.insert((kind, 0, name.to_owned()), Content::Text(text));
    }
    for (index, pair) in step.stages.windows(2).enumerate() {
        if let Some(piped) = &pair[0].piped {
            let [from, to] = [0, 1].map(|side| path::file_name(&pair[side].program));
            let key = (
                OutputKind::Piped,
                usize::MAX - index,
                format!("{from} | {to}"),
            );
            contents.insert(key, content(piped));
        }
    }
    for file in &step.files {
        let name = match options.raw {
            true => file.path.clone(),
            false => fold::noise(&file.path).into_owned(),
        };
        // Files whose names fold to one are paired in order.
        let is_taken =
            |rank: &usize| contents.contains_key(&(OutputKind::File, *rank, name.clone()));
        let rank = (0..).take_while(is_taken).count();
        contents.insert((OutputKind::File, rank, name), content(&file.content));
    }
    contents
}
