//! Takes one command out of a test, with what it read, which an earlier command may have made.

use std::sync::LazyLock;

use bytes::Bytes;
use regex::Regex;
use repro_runner::signature::culprit;
use repro_runner::{RunError, RunOptions, Session, Test};
use repro_sandbox::fs::path;
use repro_sandbox::shell;
use repro_sandbox::{Ran, Shell, Stage};

use super::witness::{Claim, Witness};
use super::{ReduceError, lower, require};
use crate::compilers::is_compiler;

const SOURCES: &str = "c cc cpp cxx c++ C i ii h hpp cppm hip hipi cu cui cl clcpp m mm hlsl";

pub struct Isolated {
    pub command: Invocation,
    /// With no lines for lit.
    pub input: String,
}

/// A command whose input is left open.
#[derive(Clone)]
pub struct Invocation {
    /// [`INPUT`] stands for the input's path. Without it, the input is on stdin.
    pub words: Vec<String>,
    pub suffix: String,
    /// Whether it names other files from the test's own folder.
    pub is_relative: bool,
}

pub const INPUT: &str = "/repro-reduce-input";

impl Isolated {
    /// The commands that may show the claim alone, the best first.
    pub fn all(
        test: &Test,
        lead: &Witness,
        claim: &Claim,
        options: &RunOptions,
    ) -> Result<Vec<Self>, ReduceError> {
        let session = Session::with_headers(test, &lead.toolchain, options, lead.headers.clone());
        let (mut shell, lines) = (
            session.shell,
            session.script.map(|it| it.lines).unwrap_or_default(),
        );
        let (failure, mut all) = (claim.signature(), Vec::new());
        for line in lines
            .iter()
            .filter(|it| failure.is_none_or(|failure| it.line <= failure.line))
        {
            let ran = shell.run(&line.command, line.line, options.limits.time);
            if options.cancel.is_cancelled() {
                return Err(RunError::Cancelled.into());
            }
            let runs = |stage: &&Stage, wanted: &dyn Fn(&str) -> bool| {
                stage
                    .words
                    .first()
                    .is_some_and(|it| wanted(path::file_name(it)))
            };
            let stage = match failure {
                Some(failure) if line.line != failure.line => continue,
                // The lead of a pair may be the side that passes.
                Some(failure) => culprit(&ran.stages).or_else(|| {
                    ran.stages
                        .iter()
                        .rfind(|it| runs(it, &|name| name == failure.program))
                }),
                None => ran.stages.iter().rfind(|it| runs(it, &is_compiler)),
            };
            let Some((command, input)) =
                stage.and_then(|stage| take(stage, &ran, &shell, failure.is_none()))
            else {
                continue;
            };
            let mut shell = shell.fork();
            let input = as_text(input, &mut shell, lead, options)?;
            let whole = Self::new(command, &input);
            if failure.is_some_and(|it| it.is_crash()) {
                all.extend(lower::to_ir(&whole, &mut shell, options.limits.time));
            }
            all.push(whole);
        }
        match all.is_empty() {
            true => Err(ReduceError::NoInput(
                failure.map_or("the test".to_owned(), |it| it.program.clone()),
            )),
            false => Ok(all),
        }
    }

    /// An empty suffix stands for IR or MIR, whichever `text` is.
    pub fn new(mut command: Invocation, text: &str) -> Self {
        if command.suffix.is_empty() {
            let is_mir = text.starts_with("---") || text.contains("\n---");
            (if is_mir { "mir" } else { "ll" }).clone_into(&mut command.suffix);
        }
        let marks: &[_] = match command.suffix.as_str() {
            "ll" => &[";"],
            "mir" => &[";", "#"],
            _ => &["//"],
        };
        let is_comment = |line: &str| marks.iter().any(|mark| line.trim_start().starts_with(mark));
        let lines = text
            .trim_start_matches('\u{feff}')
            .lines()
            .filter(|line| !is_comment(line));
        Self {
            command,
            input: lines.flat_map(|line| [line, "\n"]).collect(),
        }
    }
}

/// `prints` is whether the command is wanted for its output, which otherwise goes nowhere.
fn take(stage: &Stage, ran: &Ran, shell: &Shell, prints: bool) -> Option<(Invocation, Bytes)> {
    let program = path::file_name(stage.words.first()?);
    let is_clang = program.starts_with("clang");
    let read = |file: &str| shell.fs().read(&path::join(&shell.folder, file)).ok();
    let mut words = stage.words.clone();
    if !is_clang {
        program.clone_into(&mut words[0]);
    }
    for index in 1..words.len() {
        if words[index - 1] == "-o" {
            (if prints { "-" } else { "/dev/null" }).clone_into(&mut words[index]);
        }
    }
    let suffix = |index: usize| words[index].rsplit_once('.').map_or("", |(_, end)| end);
    let is_input = |index: &usize| {
        !matches!(
            words[index - 1].as_str(),
            "-o" | "-include" | "-main-file-name" | "-mlink-builtin-bitcode"
        )
    };
    let files = Vec::from_iter(
        (1..words.len())
            .filter(is_input)
            .filter_map(|index| Some((index, read(&words[index])?))),
    );
    let is_ir = |index| matches!(suffix(index), "ll" | "mir" | "bc");
    let is_source = |index| is_clang && SOURCES.split(' ').any(|it| it == suffix(index));
    let named = files
        .iter()
        .rfind(|(index, _)| is_source(*index))
        .or(files.iter().find(|(index, _)| is_ir(*index)));

    let earlier = ran
        .stages
        .iter()
        .take_while(|it| !std::ptr::eq(*it, stage))
        .last();
    let redirected = stage.input.as_deref().and_then(read);
    let stdin = redirected
        .or_else(|| earlier?.piped.clone())
        .filter(|_| !is_clang);

    let file = named.or(files.first().filter(|_| !is_clang && stdin.is_none()));
    let suffix = file
        .filter(|(index, _)| is_source(*index))
        .map_or("", |(index, _)| suffix(*index))
        .to_owned();
    let input = file.map(|(_, content)| content.clone()).or(stdin)?;
    if let Some((index, _)) = file {
        INPUT.clone_into(&mut words[*index]);
    }
    let is_relative = words[1..]
        .iter()
        .map(|word| word.trim_start_matches("-I"))
        .any(|word| {
            !word.is_empty()
                && !word.starts_with('/')
                && shell
                    .fs()
                    .metadata(&path::join(&shell.folder, word))
                    .is_ok()
        });
    let is_driver = is_clang && !words.iter().any(|word| word == "-cc1");
    // After a crash the driver would compile again, to write a report.
    words.extend((is_driver && !prints).then(|| "-fno-crash-diagnostics".to_owned()));
    Some((
        Invocation {
            words,
            suffix,
            is_relative,
        },
        input,
    ))
}

impl Invocation {
    /// As a test in `folder` has it.
    pub fn run_line(&self, folder: &str) -> String {
        static CLANG: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^(?:\S*/)?clang( -cc1 -internal-isystem \S+ -nostdsysteminc)? ").unwrap()
        });
        let words = Vec::from_iter(self.words.iter().map(|word| shell::quote(word)));
        let line = words
            .join(" ")
            .replace('%', "%%")
            .replace(INPUT, "%s")
            .replace(&format!("{folder}/"), "%S/");
        let line = CLANG.replace(&line, |found: &regex::Captures| {
            if found.get(1).is_some() {
                "%clang_cc1 "
            } else {
                "%clang "
            }
        });
        let stdin = if self.words.iter().any(|word| word == INPUT) {
            ""
        } else {
            " < %s"
        };
        format!(
            "{}{line}{stdin}",
            if self.is_relative { "cd %S && " } else { "" }
        )
    }

    /// The options without which `llvm-reduce` cannot parse MIR.
    pub fn target_flags(&self) -> String {
        let is_target = |word: &str| {
            word.starts_with('-')
                && matches!(
                    word.trim_start_matches('-'),
                    "mtriple" | "march" | "mcpu" | "mattr"
                )
        };
        let words = self.words.array_windows().filter(|[before, word]| {
            is_target(before) || is_target(word.split('=').next().unwrap_or(word))
        });
        Vec::from_iter(words.map(|[_, word]| shell::quote(word))).join(" ")
    }
}

fn as_text(
    mut input: Bytes,
    shell: &mut Shell,
    lead: &Witness,
    options: &RunOptions,
) -> Result<String, ReduceError> {
    const BITCODE: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];
    if BITCODE.iter().any(|magic| input.starts_with(magic)) {
        require(&lead.toolchain, "llvm-dis")?;
        shell.input = Some(std::sync::Arc::new(move || input.clone()));
        input = shell.run("llvm-dis", 0, options.limits.time).stdout;
    }
    Ok(String::from_utf8_lossy(&input).into_owned())
}
