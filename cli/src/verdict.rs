//! One outcome, for a person to read.

use console::style;
use repro_model::{Outcome, Status, Step};
use repro_runner::Test;
use repro_sandbox::rocm::Layout;

use crate::bot;
use crate::terminal::{self, count, plain, say};

/// How many lines of an output are shown, unless all are asked for.
const SHOWN_LINES: usize = 80;

/// Prints the verdict, then the failing RUN line and what it said.
pub fn print(test: &Test, outcome: &Outcome, verbose: bool) {
    let status = terminal::status(outcome.status);
    bot::print_caveat(outcome);
    let layout = match outcome.rocm.name.as_str() {
        Layout::DEFAULT => String::new(),
        name => format!(" with ROCm {name}"),
    };
    say!(
        "{status}: {} on {}{layout} ({})",
        plain(&test.name()),
        plain(&outcome.toolchain),
        outcome.kind.describe(outcome.assertions)
    );
    match (outcome.status, &outcome.reason) {
        (_, Some(reason)) => say!("{}", plain(reason)),
        (Status::Xpass, _) => say!(
            "The test is marked XFAIL, and its {} passed.",
            count(outcome.steps.len(), "RUN line")
        ),
        _ => {}
    }
    bot::print_reproduction(outcome);
    if verbose {
        outcome
            .steps
            .iter()
            .for_each(|step| print_step(step, usize::MAX));
    } else if let Some(step) = outcome
        .failing_step()
        .filter(|_| outcome.status != Status::Xfail)
    {
        print_step(
            step,
            if outcome.status == Status::Fail {
                SHOWN_LINES
            } else {
                0
            },
        );
    }
    outcome.notes.iter().for_each(terminal::note);
    if !outcome.headers.is_empty() {
        terminal::note(format_args!(
            "the headers are from {}",
            repro_model::words::list(&outcome.headers)
        ));
    }
}

fn print_step(step: &Step, most_lines: usize) {
    let heading = format!("RUN line {}:", step.line);
    say!("\n{} {}", style(heading).bold(), plain(&step.command));
    if most_lines == 0 {
        return;
    }
    for stage in step.stages.iter().filter(|stage| !stage.succeeded) {
        let program = repro_sandbox::fs::path::file_name(&stage.program);
        say!(
            "{}",
            style(format!("{} ended with {}", plain(program), stage.ending)).red()
        );
    }
    for output in [&step.stderr, &step.stdout]
        .into_iter()
        .filter(|output| !output.is_empty())
    {
        let lines = Vec::from_iter(output.lines());
        // An assertion and its stack come last, after any debug output.
        let problem = |line: &&str| {
            [
                "error:",
                "ERROR:",
                "Assertion",
                "UNREACHABLE",
                "Stack dump:",
            ]
            .iter()
            .any(|mark| line.contains(mark))
        };
        let start = lines
            .iter()
            .position(problem)
            .filter(|start| *start > most_lines / 2)
            .unwrap_or(0);
        let shown = &lines[start..lines.len().min(start.saturating_add(most_lines))];
        say!("\n{}", plain(&shown.join("\n")));
        if shown.len() < lines.len() {
            say!(
                "{}",
                style(format!(
                    "[{} more; -v shows all]",
                    count(lines.len() - shown.len(), "line")
                ))
                .dim()
            );
        }
    }
}
