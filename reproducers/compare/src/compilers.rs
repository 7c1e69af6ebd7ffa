//! Runs a test again with further options for its compilers.

use std::sync::Arc;

use repro_lit::RunLine;
use repro_model::Outcome;
use repro_runner::{RunError, RunOptions, Session, Test};
use repro_sandbox::LISTENER;
use repro_sandbox::fs::path;
use repro_sandbox::shell::{self, Command, Redirection, Word};

use crate::Cell;
use crate::transcript::{Recorder, Transcript};

/// What to add to the compilers of one RUN line.
pub struct Instrument<'a> {
    pub line: u32,
    /// Options as llc and opt take them.
    pub flags: &'a [String],
    /// Further options for llc alone.
    pub llc_flags: &'a [&'a str],
    /// Which of the line's compilers to change, if not all of them.
    pub only: Option<usize>,
    /// Whether to take their stderr away from the test, and return it. It must then be the last line.
    pub listens: bool,
    /// The last RUN line to run.
    pub until: u32,
}

impl Instrument<'_> {
    pub fn run(
        &self,
        test: &Test,
        cell: &Cell,
        options: &RunOptions,
    ) -> Result<(Outcome, Transcript), RunError> {
        let recorder = Arc::new(Recorder::default());
        let options = RunOptions {
            listener: self.listens.then(|| recorder.clone() as _),
            ..cell.options(options)
        };
        let mut session = Session::new(test, &cell.toolchain, &options);
        // Each line would begin the recording again.
        session.parallel = false;
        if let Ok(script) = &mut session.script {
            script.lines.retain(|line| line.line <= self.until);
            for line in script
                .lines
                .iter_mut()
                .filter(|line| line.line == self.line)
            {
                line.command = self.rewrite(&line.command);
            }
        }
        Ok((session.run()?, recorder.finish()))
    }

    fn rewrite(&self, command: &str) -> String {
        let word = |text: &str| Word {
            text: text.to_owned(),
            is_glob: false,
        };
        let Ok(mut list) = shell::parse(command) else {
            return command.to_owned();
        };
        let commands = list.0.iter_mut().flat_map(|(_, pipeline)| pipeline);
        let compilers = commands.filter_map(|it| Some((compiler_of(it)?.to_owned(), it)));
        for (index, (compiler, command)) in compilers.enumerate() {
            if self.only.is_some_and(|only| only != index) {
                continue;
            }
            // After `--`, clang takes every word for an input.
            let end = command.words.iter().position(|word| word.text == "--");
            let end = end.unwrap_or(command.words.len());
            let prefix = compiler.starts_with("clang").then_some("-mllvm");
            let flags = self
                .flags
                .iter()
                .flat_map(|flag| prefix.into_iter().chain([flag.as_str()]));
            let own = self.llc_flags.iter().copied().filter(|_| compiler == "llc");
            command.words.splice(end..end, flags.chain(own).map(word));
            command
                .redirections
                .extend(self.listens.then(|| Redirection::Output {
                    descriptor: 2,
                    append: true,
                    file: word(LISTENER),
                }));
        }
        list.to_string()
    }
}

/// The nearest RUN line at or before `line` that runs passes, and the compilers in it.
pub fn nearest(
    test: &Test,
    cell: &Cell,
    options: &RunOptions,
    line: u32,
) -> Option<(u32, Vec<String>)> {
    let script = Session::new(test, &cell.toolchain, options).script.ok()?;
    let lines = script.lines.iter().rev().filter(|it| it.line <= line);
    let mut found = lines.map(|RunLine { line, command }| {
        let list = shell::parse(command).unwrap_or_default();
        let commands = list.0.iter().flat_map(|(_, pipeline)| pipeline);
        (
            *line,
            Vec::from_iter(commands.filter_map(compiler_of).map(String::from)),
        )
    });
    found.find(|(_, compilers)| !compilers.is_empty())
}

/// The name of the program that a command runs, behind any `not` and `env`.
pub fn program_of(command: &Command) -> Option<&str> {
    let words = command.words.iter().map(|word| word.text.as_str());
    let mut names = words
        .filter(|word| !word.starts_with('-') && !word.contains('='))
        .map(path::file_name);
    names.find(|name| !matches!(*name, "not" | "env" | "!"))
}

pub fn is_compiler(name: &str) -> bool {
    matches!(name, "llc" | "opt" | "clang" | "clang++" | "clang-cl")
}

fn compiler_of(command: &Command) -> Option<&str> {
    let only_prints_jobs = command.words.iter().any(|word| word.text == "-###");
    program_of(command).filter(|name| is_compiler(name) && !only_prints_jobs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_go_to_the_compilers_alone() {
        let flags = ["-x".to_owned()];
        let instrument = |only, listens| Instrument {
            line: 1,
            flags: &flags,
            llc_flags: &["-y"],
            only,
            listens,
            until: 1,
        };
        let line = "not /bin/clang -S -- a.c 2>&1 | opt '-passes=a<b>' | grep opt";
        assert_eq!(
            instrument(None, false).rewrite(line),
            "not /bin/clang -S -mllvm -x -- a.c 2>&1 | opt '-passes=a<b>' -x | grep opt"
        );
        assert_eq!(
            instrument(Some(1), true).rewrite("opt a | llc"),
            format!("opt a | llc -x -y 2>> {LISTENER}")
        );
    }
}
