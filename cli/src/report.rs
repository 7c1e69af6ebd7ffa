//! Grids, diffs and bisections, for a person to read.

use anyhow::Result;
use console::{Alignment, Term, measure_text_width, pad_str, style, truncate_str};
use repro_compare::bisect::{Bisection, Over, Probe};
use repro_compare::diff::{
    Diff, DiffLine, Difference, Excerpt, LineChange, OutputDiff, OutputKind, PassDiff,
};
use repro_compare::plan::Answer;
use repro_compare::{Finding, Matrix, Repeats};

use crate::terminal::{self, count, plain, say};

/// How a result is printed.
#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print a report for a GitHub comment
    #[arg(long)]
    pub markdown: bool,
}

/// How many lines of one output's diff are shown, unless all are asked for.
const SHOWN_LINES: usize = 24;
/// How many RUN lines' outputs are.
const SHOWN_STEPS: usize = 3;
const MOST_COLUMNS: usize = 4;

impl Format {
    /// `text` prints the answer for a person.
    pub fn print(&self, answer: &Answer, text: impl FnOnce()) -> Result<()> {
        self.print_with(answer, |command| answer.markdown(command), text)
    }

    /// `markdown` is given the command that repeats the work.
    pub fn print_with(
        &self,
        answer: &impl serde::Serialize,
        markdown: impl FnOnce(&str) -> String,
        text: impl FnOnce(),
    ) -> Result<()> {
        if self.json {
            terminal::json(answer)?;
        } else if self.markdown {
            let words = std::env::args_os()
                .skip(1)
                .map(|word| word.to_string_lossy().into_owned());
            let words = words
                .filter(|word| word != "--markdown")
                .map(|word| repro_sandbox::shell::quote(&word));
            let command = format!("repro {}", Vec::from_iter(words).join(" "));
            say!("{}", markdown(&command).trim_end());
        } else {
            text();
        }
        Ok(())
    }
}

/// Several tests' runs on the same toolchains, as one grid.
pub fn stack(matrices: &[(&str, Matrix)]) {
    let row = |first: &str, rest: Vec<String>| [vec![first.to_owned()], rest].concat();
    let (_, first) = &matrices[0];
    let names = first
        .toolchains()
        .into_iter()
        .map(|it| style(plain(it)).bold().to_string());
    let mut rows = vec![row("", names.collect()), row("", first.kinds())];
    for (name, matrix) in matrices {
        let cells = matrix
            .runs
            .iter()
            .map(|run| crate::terminal::status(run.status).to_string());
        rows.push(row(name, cells.collect()));
    }
    table(&rows);
    for reason in first.runs.iter().filter_map(|run| run.reason.as_ref()) {
        say!("\nUNSUPPORTED: {}", plain(reason));
    }
}

pub fn matrix(matrix: &Matrix) {
    heading(&matrix.test, &matrix.verdict);
    let (toolchains, layouts) = (matrix.toolchains(), matrix.layouts());
    let bold = |text: &str| style(plain(text)).bold().to_string();
    let mut rows = vec![Vec::from_iter(
        ["ROCm"].iter().chain(&toolchains).map(|name| bold(name)),
    )];
    let dim = |text: &str| style(text).dim().to_string();
    rows.push(Vec::from_iter(
        [String::new()]
            .iter()
            .chain(&matrix.kinds())
            .map(|kind| dim(kind)),
    ));
    for layout in layouts {
        let groups = toolchains
            .iter()
            .filter_map(|toolchain| matrix.group_at(toolchain, layout));
        let cells = groups.map(|group| coloured(&group.finding, &group.label));
        rows.push(
            [plain(layout).into_owned()]
                .into_iter()
                .chain(cells)
                .collect(),
        );
    }
    // Many toolchains fit only one below the other.
    if toolchains.len() > MOST_COLUMNS && toolchains.len() > rows.len() {
        let column =
            |index: usize| Vec::from_iter(rows.iter().filter_map(|row| row.get(index)).cloned());
        rows = Vec::from_iter((0..=toolchains.len()).map(column));
    }
    table(&rows);
    for (run, repeats) in matrix.runs.iter().zip(&matrix.repeats) {
        say!(
            "\nOn {} with ROCm {}:",
            plain(&run.toolchain),
            plain(&run.rocm.name)
        );
        self::repeats(repeats);
    }
    for group in &matrix.groups {
        let Some(explanation) = group.finding.explanation() else {
            continue;
        };
        say!(
            "\n{}: {}",
            coloured(&group.finding, &group.label),
            plain(&explanation)
        );
        let reproduction = group
            .runs
            .last()
            .and_then(|run| matrix.runs[*run].reproduction.as_ref());
        if let Some(reproduction) = reproduction {
            say!("  the bot's failure: {}", reproduction.verdict);
        }
    }
    matrix.runs.iter().for_each(crate::bot::print_caveat);
}

pub fn repeats(repeats: &Repeats) {
    say!("{}", style(repeats.summary()).bold());
    let rows = repeats
        .outcomes
        .iter()
        .map(|it| row(&it.count.to_string(), &it.finding));
    table(&Vec::from_iter(rows));
}

pub fn diff(diff: &Diff, is_full: bool) {
    heading(&diff.test, &diff.verdict);
    let sides = [("-", &diff.before), ("+", &diff.after)];
    table(&sides.map(|(sign, side)| row(&format!("{sign} {}", side.title()), &side.finding)));
    let room = if is_full { usize::MAX } else { SHOWN_LINES };
    if let Some(found) = &diff.passes {
        passes(diff, found, room);
    }
    let (both, one): (Vec<_>, Vec<_>) = diff
        .steps
        .iter()
        .partition(|step| step.before.and(step.after).is_some());
    for (index, step) in both.iter().enumerate() {
        let endings = step
            .endings()
            .map(|text| format!(" ({text})"))
            .unwrap_or_default();
        let title = style(format!("RUN line {}{endings}:", step.line)).bold();
        say!(
            "\n{}",
            fit(&format!("{title} {}", plain(&step.command)), is_full)
        );
        for (rank, changed) in step.outputs.iter().enumerate() {
            // After the output that explains a failure, FileCheck only repeats it.
            let is_echo =
                rank > 0 && changed.kind == OutputKind::Stderr && step.before != step.after;
            let is_shown = is_full || (index < SHOWN_STEPS && rank < 2 && !is_echo);
            output(changed, if is_shown { room } else { 0 });
        }
    }
    if let Some(first) = one.first() {
        let side = if first.before.is_some() {
            &diff.before
        } else {
            &diff.after
        };
        let lines = Vec::from_iter(one.iter().map(|step| step.line.to_string()));
        say!(
            "\nRUN lines that only {} reached: {}",
            plain(&side.label),
            lines.join(", ")
        );
    }
}

pub fn bisection(bisection: &Bisection) {
    heading(&bisection.test, &bisection.verdict);
    let label = |name: &str| plain(&bisection.label(name)).into_owned();
    table(&Vec::from_iter(
        bisection
            .steps
            .iter()
            .map(|it| row(&bisection.title(it), &it.finding)),
    ));
    if let (Some([before, after]), Some(direction)) = (bisection.pair(), bisection.direction) {
        let (older, newer) = (plain(&before.name), plain(&after.name));
        match bisection.over {
            Over::Passes => {}
            Over::Commits if after.index == before.index + 1 => {
                say!("\nThe {direction} is commit {newer}")
            }
            Over::Commits => {
                say!("\nThe {direction} is commit {newer}, or one that was skipped since {older}")
            }
            Over::Rocm => say!("\nThe {direction} is between ROCm {older} and {newer}."),
            Over::Toolchains => say!("\nThe {direction} is between {older} and {newer}."),
        }
    }
    for change in &bisection.other_changes {
        say!(
            "There is an earlier {} between {} and {}.",
            change.direction,
            label(&change.before),
            label(&change.after)
        );
    }
    if let Some(Difference {
        before,
        after,
        line,
        excerpt,
    }) = &bisection.difference
    {
        let title = format!(
            "RUN line {line}, {}, from {before} to {after}",
            excerpt.name
        );
        say!("\n{}", style(plain(&title)).bold());
        hunks(excerpt, false);
    }
}

/// One line about a probe that has just finished.
pub fn probe(probe: &Probe) -> String {
    let why = probe
        .finding
        .explanation()
        .map(|why| format!(" ({why})"))
        .unwrap_or_default();
    format!("{:.12}: {}{why}", probe.name, probe.finding.status)
}

fn passes(diff: &Diff, passes: &PassDiff, room: usize) {
    let line = passes
        .line
        .map(|line| format!(" of RUN line {line}"))
        .unwrap_or_default();
    say!(
        "\n{} {}",
        style(format!("Passes{line}:")).bold(),
        plain(&passes.verdict)
    );
    if let Some(first) = passes
        .first
        .as_ref()
        .filter(|first| !first.output.hunks.is_empty())
    {
        output(&first.output, room);
    }
    for (side, names) in [
        (&diff.before, &passes.only_before),
        (&diff.after, &passes.only_after),
    ] {
        if !names.is_empty() {
            say!(
                "\nOnly on {}: {}",
                plain(&side.label),
                plain(&names.join(", "))
            );
        }
    }
}

fn output(output: &OutputDiff, room: usize) {
    let name = style(plain(&output.name)).cyan().bold();
    match output.sizes {
        Some((before, after)) => say!("{name}: not text, {before} -> {after} bytes"),
        None => say!("{name}: -{} +{}", output.removed, output.added),
    }
    if room > 0 {
        hunks(&output.excerpt(room), room == usize::MAX);
    }
}

fn hunks(excerpt: &Excerpt, is_full: bool) {
    let mut text = Vec::new();
    for hunk in &excerpt.hunks {
        text.push(style(hunk.heading()).cyan().to_string());
        text.extend(hunk.lines.iter().map(|line| fit(&paint(line), is_full)));
    }
    if excerpt.left_out > 0 {
        let more = count(excerpt.left_out, "more changed line");
        text.push(
            style(format!("[{more}; `repro diff --full` shows all]"))
                .dim()
                .to_string(),
        );
    }
    if !text.is_empty() {
        say!("{}", text.join("\n"));
    }
}

fn paint(line: &DiffLine) -> String {
    let colour = match line.change {
        LineChange::Same => console::Style::new(),
        LineChange::Removed => console::Style::new().red(),
        LineChange::Added => console::Style::new().green(),
    };
    let spans = line.spans.iter().map(|span| match span.changed {
        true => colour.apply_to(plain(&span.text)).reverse().to_string(),
        false => colour.apply_to(plain(&span.text)).to_string(),
    });
    format!(
        "{}{}",
        colour.apply_to(line.sign()),
        String::from_iter(spans)
    )
}

/// A line cut to what fills two of the terminal's.
fn fit(line: &str, is_full: bool) -> String {
    static WIDTH: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| Term::stdout().size().1.into());
    match is_full {
        true => line.to_owned(),
        false => truncate_str(line, (2 * *WIDTH).max(240), "…").into_owned(),
    }
}

fn heading(test: &str, verdict: &str) {
    say!("{}\n{}\n", plain(test), style(plain(verdict)).bold());
}

fn row(label: &str, finding: &Finding) -> Vec<String> {
    let why = finding.explanation().unwrap_or_default();
    vec![
        plain(label).into_owned(),
        coloured(finding, finding.status.as_str()),
        fit(&plain(&why), false),
    ]
}

fn coloured(finding: &Finding, label: &str) -> String {
    terminal::status_style(finding.status)
        .apply_to(label)
        .to_string()
}

fn table(rows: &[Vec<String>]) {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|it| measure_text_width(it))
            .max()
    };
    for row in rows {
        let cells = row
            .iter()
            .enumerate()
            .map(|(column, cell)| pad_str(cell, width(column).unwrap_or(0), Alignment::Left, None));
        say!("  {}", Vec::from_iter(cells).join("  ").trim_end());
    }
}
