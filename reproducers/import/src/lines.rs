//! Pairs the RUN lines in a log with those of the test file, which may be another version of it.

use std::collections::BTreeMap;

use repro_lit::{Build, Directive, Script};
use repro_logs::Command;
use repro_model::Mounts;
use repro_runner::Test;
use repro_sandbox::fs::path;
use repro_sandbox::{llvm, shell};

#[derive(Default)]
pub(crate) struct Pairing {
    /// The line in the file for each line in the log.
    pub numbers: BTreeMap<u32, u32>,
    /// The log's complete commands that differ from the file's, by the file's line.
    pub replaced: BTreeMap<u32, String>,
}

/// `commands` are spelled as RUN lines are, with `%s` and the like.
pub(crate) fn pair(test: &Test, build: &Build, commands: &[Command]) -> Pairing {
    let script = |test: &Test| {
        test.script(build.clone(), &Mounts::default(), &mut |file| {
            test.read(file)
        })
        .ok()
    };
    let Some(own) = script(test) else {
        return Pairing::default();
    };
    let runs = own
        .directives
        .script
        .iter()
        .filter(|(_, it)| matches!(it, Directive::Run(_)));
    let runs = Vec::from_iter(runs.map(|(line, _)| *line));
    let last = runs.last().copied().unwrap_or(0);

    let in_order = Vec::from_iter(runs.iter().copied().chain(last + 1..).take(commands.len()));
    let by_number: Option<Vec<_>> = commands.iter().map(|command| command.line).collect();
    let by_number = by_number.filter(|lines| {
        lines.first().is_some_and(|first| runs.contains(first))
            && lines.iter().all(|line| *line > last || runs.contains(line))
    });
    let attempts = by_number.into_iter().chain([in_order]).map(|lines| {
        let pairs = || commands.iter().zip(lines.iter().copied());
        let usable = pairs().filter(|(command, _)| is_usable(command));
        let mut trial = test.clone();
        trial.replaced_lines = usable
            .map(|(command, line)| (line, command.text.clone()))
            .collect();
        let numbers = pairs()
            .filter_map(|(command, line)| Some((command.line?, line)))
            .collect();
        if !repro_lit::has_profile(&test.suite) && !trial.replaced_lines.is_empty() {
            // The file's own lines cannot be expanded here, so those that the log lacks do not run.
            let mut replaced = BTreeMap::from_iter(runs.iter().map(|line| (*line, String::new())));
            replaced.append(&mut trial.replaced_lines);
            return Pairing { numbers, replaced };
        }
        let theirs = script(&trial);
        trial.replaced_lines.retain(|&line, _| {
            theirs
                .as_ref()
                .is_some_and(|theirs| meaning(theirs, line) != meaning(&own, line))
        });
        Pairing {
            numbers,
            replaced: trial.replaced_lines,
        }
    });
    attempts
        .min_by_key(|pairing| pairing.replaced.len())
        .unwrap_or_default()
}

fn is_usable(command: &Command) -> bool {
    command.complete
        && !matches!(
            shell::parse(&command.text),
            Err(shell::SyntaxError::Malformed(_))
        )
}

/// A line's words and operators, whatever its quoting and spacing and the spelling of its paths.
fn meaning(script: &Script, line: u32) -> String {
    let command = script
        .lines
        .iter()
        .find(|run| run.line == line)
        .map_or("", |run| &run.command);
    let Ok(mut list) = shell::parse(command) else {
        return command.split_whitespace().collect();
    };
    let bin = format!("{}/bin/", script.config.build.prefix);
    let commands = list.0.iter_mut().flat_map(|(_, pipeline)| pipeline);
    for word in commands.flat_map(|command| &mut command.words) {
        if let Some(tool) = word
            .text
            .strip_prefix(&bin)
            .filter(|tool| llvm::is_tool(tool))
        {
            word.text = tool.to_owned();
        } else if word.text.contains(&Mounts::default().source) {
            word.text = path::normalize(&word.text);
        }
    }
    format!("{list:?}")
}
