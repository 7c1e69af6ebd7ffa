//! Reports for a GitHub comment.
//!
//! Whatever came from a test or a tool stands in a code span or a fenced block, where GitHub acts
//! on no mention, link or HTML.

use repro_model::words::shorten;

use crate::bisect::Bisection;
use crate::checks::Checked;
use crate::diff::{Diff, Difference, Excerpt, PassDiff};
use crate::reduce::Reduced;
use crate::{Finding, Matrix};

/// GitHub takes 65,536 characters. This counts bytes, and leaves room for a bot's own words.
pub const MAX_SIZE: usize = 60_000;
const MAX_LINE: usize = 240;
const MAX_SPAN: usize = 1000;
const OUTPUT_LINES: usize = 40;

/// `command` is the command line that repeats the run.
pub fn matrix(matrix: &Matrix, command: &str) -> String {
    let mut report = Report::new(&matrix.test, &matrix.verdict, command);
    let (toolchains, layouts) = (matrix.toolchains(), matrix.layouts());
    let rows = layouts.iter().map(|layout| {
        let groups = toolchains
            .iter()
            .map(|toolchain| matrix.group_at(toolchain, layout));
        let cells =
            groups.map(|group| group.map_or(String::new(), |it| status(&it.finding, &it.label)));
        Vec::from_iter([code(layout)].into_iter().chain(cells))
    });
    let heading = ["ROCm".to_owned()].into_iter().chain(
        toolchains
            .iter()
            .zip(matrix.kinds())
            .map(|(name, kind)| format!("{} ({kind})", code(name))),
    );
    report.table(heading.collect(), rows);
    for group in &matrix.groups {
        let explanation = group.finding.explanation();
        report.add(explanation.map(|text| format!("**{}**: {}", group.label, code(&text))));
    }
    for (run, repeats) in matrix.runs.iter().zip(&matrix.repeats) {
        let (toolchain, layout) = (code(&run.toolchain), code(&run.rocm.name));
        report.add(Some(format!(
            "On {toolchain} with ROCm {layout}: {}.",
            repeats.summary()
        )));
    }
    for run in &matrix.runs {
        report.add(run.reproduction.as_ref().map(|reproduction| {
            let facts = reproduction
                .caveat
                .iter()
                .chain([&reproduction.reason])
                .chain(&reproduction.differences);
            let facts = Vec::from_iter(facts.map(String::as_str)).join("; ");
            format!(
                "On {} the bot's failure is **{}**: {}",
                code(&run.toolchain),
                reproduction.verdict,
                code(&facts)
            )
        }));
    }
    match (
        &matrix.difference,
        matrix.runs.iter().rev().find(|run| run.status.is_failure()),
    ) {
        (Some(difference), _) => report.difference(difference),
        (None, Some(run)) if let Some(step) = run.failing_step() => {
            let lines = [step.command.as_str()]
                .into_iter()
                .chain(step.stderr.lines());
            let lines =
                Vec::from_iter(lines.take(OUTPUT_LINES).map(|line| shorten(line, MAX_LINE)));
            report.add(Some(format!(
                "RUN line {} on {}:\n\n{}",
                step.line,
                code(&run.toolchain),
                block("text", &lines)
            )));
        }
        _ => {}
    }
    report.finish()
}

pub fn diff(diff: &Diff, command: &str) -> String {
    let mut report = Report::new(&diff.test, &diff.verdict, command);
    report.findings([&diff.before, &diff.after].map(|side| (side.title(), &side.finding)));
    if let Some(passes) = &diff.passes {
        report.passes(diff, passes);
    }
    for step in &diff.steps {
        let endings = step
            .endings()
            .map(|text| format!(" ({text})"))
            .unwrap_or_default();
        report.add(Some(format!(
            "**RUN line {}**{endings}: {}",
            step.line,
            code(&step.command)
        )));
        for output in &step.outputs {
            report.add(Some(match output.sizes {
                Some((before, after)) => format!(
                    "{} is not text: {before} bytes, then {after}.",
                    code(&output.name)
                ),
                None => excerpt(
                    &diff.before.label,
                    &diff.after.label,
                    &output.excerpt(OUTPUT_LINES),
                ),
            }));
        }
    }
    report.finish()
}

pub fn bisection(bisection: &Bisection, command: &str) -> String {
    let mut report = Report::new(&bisection.test, &bisection.verdict, command);
    report.findings(
        bisection
            .steps
            .iter()
            .map(|probe| (bisection.title(probe), &probe.finding)),
    );
    for change in &bisection.other_changes {
        let [before, after] =
            [&change.before, &change.after].map(|name| code(&bisection.label(name)));
        report.add(Some(format!(
            "There is an earlier {} between {before} and {after}.",
            change.direction
        )));
    }
    if let Some(difference) = &bisection.difference {
        report.difference(difference);
    }
    report.finish()
}

pub fn reduction(reduced: &Reduced, command: &str) -> String {
    let (before, after) = (reduced.lines_before, reduced.progress.lines);
    let verdict = format!("reduced from {before} lines to {after}: {}", reduced.kept);
    let mut report = Report::new(&reduced.test, &verdict, command);
    let lines = Vec::from_iter(reduced.text.lines().map(String::from));
    report.add(Some(format!(
        "On {}:\n\n{}",
        code(&reduced.toolchains.join(", ")),
        block("llvm", &lines)
    )));
    report.finish()
}

pub fn checks(checked: &Checked, command: &str) -> String {
    let verdict = format!("{} on {}", checked.status, checked.toolchain);
    let mut report = Report::new(&checked.script, &verdict, command);
    report.add(Some(block(
        "llvm",
        &Vec::from_iter(checked.text.lines().map(String::from)),
    )));
    report.finish()
}

/// A comment that stops growing before it is too long.
pub struct Report {
    text: String,
    ending: String,
    is_full: bool,
}

impl Report {
    pub fn new(test: &str, verdict: &str, command: &str) -> Self {
        let command = block("sh", &[shorten(command, MAX_SPAN)]);
        Self {
            text: format!(
                "### {}\n\n{}\n\n",
                code(test),
                block("text", &[shorten(verdict, MAX_SPAN)])
            ),
            ending: format!("To repeat this:\n\n{command}\n"),
            is_full: false,
        }
    }

    pub fn add(&mut self, paragraph: Option<String>) {
        let Some(paragraph) = paragraph else { return };
        self.is_full |= self.text.len() + paragraph.len() + self.ending.len() + 100 > MAX_SIZE;
        if !self.is_full {
            self.text.extend([&paragraph, "\n\n"]);
        }
    }

    fn table(&mut self, heading: Vec<String>, rows: impl Iterator<Item = Vec<String>>) {
        let rule = vec!["---".to_owned(); heading.len()];
        // A bar ends a cell even inside a code span. No escape survives a backslash before it.
        let row = |cells: Vec<String>| {
            let cells = Vec::from_iter(cells.iter().map(|cell| cell.replace('|', "¦")));
            format!("| {} |", cells.join(" | "))
        };
        let rows = [heading, rule].into_iter().chain(rows).map(row);
        self.add(Some(Vec::from_iter(rows).join("\n")));
    }

    fn findings<'a>(&mut self, findings: impl IntoIterator<Item = (String, &'a Finding)>) {
        let row = |(label, finding): (String, &Finding)| {
            let why = finding
                .explanation()
                .map(|text| code(&text))
                .unwrap_or_default();
            vec![code(&label), status(finding, finding.status.as_str()), why]
        };
        self.table(
            ["On", "Result", "Why"].map(String::from).into(),
            findings.into_iter().map(row),
        );
    }

    fn difference(&mut self, difference: &Difference) {
        let Difference {
            before,
            after,
            line,
            ..
        } = difference;
        let shown = excerpt(before, after, &difference.excerpt);
        self.add(Some(format!(
            "The first difference, at RUN line {line}:\n\n{shown}"
        )));
    }

    fn passes(&mut self, diff: &Diff, passes: &PassDiff) {
        self.add(Some(format!("**Passes**: {}", code(&passes.verdict))));
        let first = passes
            .first
            .as_ref()
            .filter(|first| !first.output.hunks.is_empty());
        self.add(first.map(|first| {
            excerpt(
                &diff.before.label,
                &diff.after.label,
                &first.output.excerpt(OUTPUT_LINES),
            )
        }));
        for (side, names) in [
            (&diff.before, &passes.only_before),
            (&diff.after, &passes.only_after),
        ] {
            self.add(
                (!names.is_empty())
                    .then(|| format!("Only on {}: {}", code(&side.label), code(&names.join(", ")))),
            );
        }
    }

    pub fn finish(self) -> String {
        let note = if self.is_full {
            "The rest is too long for a comment.\n\n"
        } else {
            ""
        };
        self.text + note + &self.ending
    }
}

fn status(finding: &Finding, label: &str) -> String {
    match finding.status.is_failure() {
        true => format!("**{label}**"),
        false => label.to_owned(),
    }
}

fn excerpt(before: &str, after: &str, excerpt: &Excerpt) -> String {
    let name = &excerpt.name;
    let mut lines = vec![
        format!("--- {before}: {name}"),
        format!("+++ {after}: {name}"),
    ];
    for hunk in &excerpt.hunks {
        lines.push(hunk.heading());
        lines.extend(
            hunk.lines
                .iter()
                .map(|line| format!("{}{}", line.sign(), line.text())),
        );
    }
    if excerpt.left_out > 0 {
        lines.push(format!(
            "@@ changed lines left out: {} @@",
            excerpt.left_out
        ));
    }
    block(
        "diff",
        &Vec::from_iter(lines.iter().map(|line| shorten(line, MAX_LINE))),
    )
}

/// Any text, as a code span.
pub fn code(text: &str) -> String {
    let text = printable(&shorten(text, MAX_SPAN));
    let ticks = "`".repeat(longest_ticks(&text) + 1);
    match text.contains('`') || text.is_empty() {
        true => format!("{ticks} {text} {ticks}"),
        false => format!("`{text}`"),
    }
}

fn block(language: &str, lines: &[String]) -> String {
    let text = Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n");
    let fence = "`".repeat(longest_ticks(&text).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

fn longest_ticks(text: &str) -> usize {
    text.split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0)
}

/// One line, without colour codes and control characters.
fn printable(text: &str) -> String {
    let pieces = text.split('\t').map(strip_ansi_escapes::strip_str);
    Vec::from_iter(pieces.map(|piece| piece.replace(char::is_control, " "))).join("\t")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_span_or_block() {
        assert_eq!(code("a`` @b\n\n# c"), "``` a`` @b  # c ```");
        assert_eq!(
            block("text", &["````".into(), "@b".into()]),
            "`````text\n````\n@b\n`````"
        );
    }

    #[test]
    fn a_full_report_keeps_its_command() {
        let mut report = Report::new("t", "v", "repro run t");
        (0..1000).for_each(|_| report.add(Some(block("text", &["é".repeat(200)]))));
        let text = report.finish();
        assert!(text.len() <= MAX_SIZE);
        assert!(text.ends_with("```\n\nThe rest is too long for a comment.\n\nTo repeat this:\n\n```sh\nrepro run t\n```\n"));
    }
}
