//! From a test's text to the commands that it runs on one build.

use std::collections::{BTreeMap, BTreeSet};

use repro_model::{Lacks, Mounts, Suite};
use repro_sandbox::fs::path;
use repro_sandbox::{Host, llvm, shell};

use crate::{Build, Config, Directive, Directives, Expression, has_profile, local_configs};

#[derive(Clone, Debug)]
pub struct Script {
    pub config: Config,
    pub directives: Directives,
    pub lines: Vec<RunLine>,
    /// Why the build or the configuration rules the test out, if it does.
    pub excluded: Option<Skip>,
    pub expects_failure: bool,
    /// The first thing that the suite's profile does not know, and the line from which on it matters.
    /// A failure there or later may be repro's own.
    pub unknown: Option<(u32, String)>,
}

/// A RUN line after substitution.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunLine {
    pub line: u32,
    pub command: String,
}

/// Why a test is not run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skip {
    pub reason: String,
    pub lacks: Lacks,
}

/// The most that a test's commands may come to, after substitution.
const MAX_SCRIPT: usize = 64 << 20;

impl Script {
    /// `replaced_lines` stand in for the RUN lines of those numbers, and `read` gives a file of the
    /// source tree. An error makes the test UNRESOLVED.
    pub fn of(
        suite: &Suite,
        test_path: &str,
        replaced_lines: &BTreeMap<u32, String>,
        build: Build,
        mounts: &Mounts,
        read: &mut dyn FnMut(&str) -> Option<bytes::Bytes>,
    ) -> Result<Self, String> {
        let mut config = Config::of_suite(suite, build, mounts);
        let mut excluded = None;
        // Only the suite's own Python could say where such a test runs, and the bot ran it.
        let is_from_log = !has_profile(suite) && !replaced_lines.is_empty();
        for file in local_configs(suite, test_path)
            .into_iter()
            .filter(|_| !is_from_log)
        {
            let applied = read(&file).map_or(Ok(()), |source| config.apply_local(&file, &source));
            let reason = match applied {
                _ if config.unsupported => match &config.wanted_targets[..] {
                    [] => format!("{file} marks its folder unsupported"),
                    targets => format!("the toolchain has no {} target", targets.join(" or ")),
                },
                Err(line) => format!("line {line} of {file} is Python that repro cannot interpret"),
                Ok(()) => continue,
            };
            let lacks = Lacks {
                targets: config.wanted_targets.clone(),
                ..Lacks::default()
            };
            excluded = Some(Skip { reason, lacks });
            break;
        }
        let text = read(test_path).ok_or_else(|| format!("cannot read {test_path}"))?;
        let mut script = Self {
            config,
            directives: Directives::default(),
            lines: Vec::new(),
            excluded,
            expects_failure: false,
            unknown: None,
        };
        // As in lit, a test that is ruled out is not faulted for its text.
        match script.read(test_path, replaced_lines, &text, is_from_log) {
            Err(error) if script.excluded.is_none() => Err(error),
            _ => Ok(script),
        }
    }

    fn read(
        &mut self,
        test_path: &str,
        replaced_lines: &BTreeMap<u32, String>,
        text: &[u8],
        is_from_log: bool,
    ) -> Result<(), String> {
        self.directives = Directives::parse(text).map_err(|error| error.to_string())?;
        if is_from_log {
            (self.directives.requires, self.directives.unsupported) = Default::default();
        }
        let Directives {
            requires,
            unsupported,
            xfail,
            script,
            ..
        } = &self.directives;
        let features = &self.config.features;
        let select = |items: &[String], wanted: bool| -> Result<Vec<String>, String> {
            let mut selected = Vec::new();
            for item in items {
                if ((item == "*" && std::ptr::eq(items, &xfail[..]))
                    || Expression::parse(item)?.holds(features))
                    == wanted
                {
                    selected.push(item.clone());
                }
            }
            Ok(selected)
        };
        let (missing, present) = (
            select(requires, false)?.join(", "),
            select(unsupported, true)?.join(", "),
        );
        self.expects_failure = !select(xfail, true)?.is_empty();
        if !missing.is_empty() {
            let targets = missing
                .split([' ', ',', '(', ')'])
                .flat_map(|name| self.config.targets_for(name));
            self.excluded.get_or_insert(Skip {
                lacks: Lacks {
                    targets: BTreeSet::from_iter(targets).into_iter().collect(),
                    ..Lacks::default()
                },
                reason: format!("the test requires {missing}"),
            });
        } else if !present.is_empty() {
            self.excluded.get_or_insert(Skip {
                lacks: Lacks::default(),
                reason: format!("the test does not support {present}"),
            });
        }

        let conditions = unsupported.iter().chain(xfail).map(String::as_str);
        self.unknown = unknown_feature(&self.config, conditions)
            .filter(|_| !is_from_log)
            .or_else(|| {
                self.config
                    .attributes
                    .contains_key("pipefail")
                    .then(|| "a folder's own `pipefail`".to_owned())
            })
            .map(|what| (0, what));

        let mut substitutions = self.config.substitutions_for(test_path);
        let mut size = 0;
        // A bot's version of the test may have had more RUN lines than this one.
        let last_run = script
            .iter()
            .rfind(|(_, it)| matches!(it, Directive::Run(_)));
        let added = replaced_lines.range(last_run.map_or(0, |(line, _)| line + 1)..);
        let added = Vec::from_iter(added.map(|(line, text)| (*line, Directive::Run(text.clone()))));
        for (line, directive) in script.iter().chain(&added) {
            let at_line = |problem: String| {
                format!("line {line} of {}: {problem}", path::file_name(test_path))
            };
            match directive {
                Directive::Define(text) => substitutions.define(text, true).map_err(at_line)?,
                Directive::Redefine(text) => substitutions.define(text, false).map_err(at_line)?,
                Directive::Run(text) => {
                    let text = replaced_lines.get(line).unwrap_or(text);
                    let (command, unknown) =
                        substitutions.expand(text, features).map_err(at_line)?;
                    let command = shell::from_host(self.config.build.host, command);
                    let unknown = unknown.map(|name| format!("the substitution {name}"));
                    let unknown =
                        unknown.or_else(|| unknown_feature(&self.config, conditions_in(text)));
                    self.unknown = self.unknown.take().or(unknown.map(|what| (*line, what)));
                    if let Err(error @ shell::SyntaxError::Malformed(_)) = shell::parse(&command) {
                        return Err(at_line(error.to_string()));
                    }
                    size += command.len();
                    if size > MAX_SCRIPT {
                        return Err(at_line(format!("the commands exceed {MAX_SCRIPT} bytes")));
                    }
                    if !command.is_empty() {
                        self.lines.push(RunLine {
                            line: *line,
                            command,
                        });
                    }
                }
            }
        }
        // No other pack would help, so this outranks any other reason.
        if !self.config.build.runs_programs
            && let Some((line, program)) = built_program(&self.lines, self.config.build.host)
        {
            let program = path::file_name(&program);
            self.excluded = Some(Skip {
                lacks: Lacks {
                    native: true,
                    ..Lacks::default()
                },
                reason: format!(
                    "RUN line {line} executes {program}, a program that the test builds"
                ),
            });
        }
        Ok(())
    }
}

/// The conditions of a line's `%if`s.
pub fn conditions_in(line: &str) -> impl Iterator<Item = &str> {
    line.split("%if ")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once("%{")?.0.trim()))
}

fn unknown_feature<'a>(
    config: &Config,
    conditions: impl Iterator<Item = &'a str>,
) -> Option<String> {
    let mut names = conditions.flat_map(|it| {
        Expression::parse(it)
            .map(|it| it.names())
            .unwrap_or_default()
    });
    names
        .find(|name| name != "true" && !config.knows(name))
        .map(|name| format!("the feature {name}"))
}

/// The first line that executes what a compiler or linker wrote before it, and that file.
fn built_program(lines: &[RunLine], host: Host) -> Option<(u32, String)> {
    let (mut built, output) = (Vec::new(), ["", "Output", ""].join(host.separator()));
    for run in lines.iter().filter(|run| run.command.contains(&output)) {
        for command in shell::parse(&run.command).unwrap_or_default().commands() {
            let is_wrapper = |word: &&String| {
                matches!(word.as_str(), "env" | "not")
                    || word.starts_with('-')
                    || word.contains('=')
            };
            let words = Vec::from_iter(
                command
                    .words
                    .iter()
                    .map(|word| &word.text)
                    .skip_while(is_wrapper),
            );
            match words.first() {
                Some(&program) if built.contains(program) => {
                    return Some((run.line, program.clone()));
                }
                Some(program) if llvm::is_tool(&host.program_name(program)) => {
                    let outputs = words.windows(2).filter(|pair| pair[0] == "-o");
                    built.extend(outputs.map(|pair| pair[1].clone()));
                }
                _ => {}
            }
        }
    }
    None
}
