//! Runs parsed command lines.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;

use super::glob;
use super::parser::{Command, Connector, Dialect, Redirection, SyntaxError, Word, parse_as};
use crate::fs::{FileKind, FsError, Open, path};
use crate::process::{self, Environment, Exit, Launch};
use crate::step::StepState;
use crate::stream::{Io, Stream};
use crate::{Halt, Host, Unsupported, llvm};

pub struct Interpreter<'a> {
    step: &'a Arc<StepState>,
    /// What each command inherits.
    pub state: Launch,
    pub folder_stack: Vec<String>,
    pub stages: Vec<Stage>,
    dialect: Dialect,
    host: Host,
    /// How the last pipeline ended.
    last: Exit,
    exited: bool,
}

/// One command of a pipeline.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The program and its arguments, without a leading `env` or `not`. The program is named as on Linux.
    pub words: Vec<String>,
    /// How the program itself ended, before any `not`.
    pub exit: Exit,
    /// Whether the command counted as a success, after any `not`.
    pub succeeded: bool,
    /// What it sent to the next command.
    pub piped: Option<Bytes>,
    /// Its working directory.
    pub folder: String,
    /// The file that `<` gave it.
    pub input: Option<String>,
}

/// A command without the `env` and `not` in front of it.
struct Unwrapped {
    words: Vec<String>,
    environment: Environment,
    /// Each `not`, `not --crash` and `!`, in order.
    negations: Vec<String>,
}

const NOT_FOUND: Exit = Exit::Code(127);

/// Runs a script's lines, as `sh FLAGS` does.
pub fn run_script(
    step: &Arc<StepState>,
    script: &str,
    flags: &str,
    launch: Launch,
) -> Result<Exit, Halt> {
    if flags.contains(|flag| !matches!(flag, '-' | 'e' | 'u')) {
        let what = format!("`sh {flags}`");
        return Err(Unsupported::Syntax { what }.into());
    }
    let depth = launch.depth + 1;
    let mut interpreter = Interpreter::new(step, Launch { depth, ..launch }, Vec::new());
    interpreter.dialect = Dialect::Sh {
        stops: flags.contains('e'),
    };
    for line in script.lines() {
        if !interpreter.exited {
            interpreter.run_line(line)?;
            interpreter.stages.clear();
        }
    }
    Ok(interpreter.last)
}

impl<'a> Interpreter<'a> {
    pub fn new(step: &'a Arc<StepState>, state: Launch, folder_stack: Vec<String>) -> Self {
        Self {
            step,
            state,
            folder_stack,
            stages: Vec::new(),
            dialect: Dialect::Lit,
            host: step.fs().host,
            last: Exit::SUCCESS,
            exited: false,
        }
    }

    pub fn run_line(&mut self, line: &str) -> Result<Exit, Halt> {
        // A parsed word costs many times its text.
        if line.len() > process::MAX_ARGUMENTS {
            let what = format!("lines of over {} MiB", process::MAX_ARGUMENTS >> 20);
            return Err(Unsupported::Syntax { what }.into());
        }
        let list = match parse_as(self.dialect, line) {
            Ok(list) => list,
            Err(error @ SyntaxError::Malformed(_)) if self.dialect == Dialect::Lit => {
                return Ok(complain(&self.state.io, "shell", error, Exit::Code(1)));
            }
            Err(error) => {
                let what = error.to_string();
                return Err(Unsupported::Syntax { what }.into());
            }
        };
        for (index, (connector, pipeline)) in list.0.iter().enumerate() {
            let wanted = match connector {
                Connector::Always => true,
                Connector::And => self.last.is_success(),
                Connector::Or => !self.last.is_success(),
            };
            if wanted && !self.exited {
                self.last = self.run_pipeline(pipeline)?;
                let is_tested = pipeline[0].words[0].text == "!"
                    || (list.0.get(index + 1)).is_some_and(|(next, _)| *next != Connector::Always);
                let stops = self.dialect == Dialect::Sh { stops: true };
                self.exited |= stops && !is_tested && !self.last.is_success();
            }
        }
        Ok(self.last)
    }

    /// For sh the exit is the last command's. For lit it is that of the last one that failed.
    fn run_pipeline(&mut self, pipeline: &[Command]) -> Result<Exit, Halt> {
        let mut exit = Exit::SUCCESS;
        let mut io = self.state.io.clone();
        if self.dialect != Dialect::Lit && pipeline.len() > 1 && pipeline[0].words[0].text == "!" {
            let what = "`!` before a pipeline in a script".to_owned();
            return Err(Unsupported::Syntax { what }.into());
        }
        for (index, command) in pipeline.iter().enumerate() {
            let pipe = (index + 1 < pipeline.len()).then(|| Stream::pipe(self.step));
            io.stdout = pipe.clone().unwrap_or_else(|| self.state.io.stdout.clone());
            let unwrapped = self
                .expand_all(&command.words)
                .map(|words| self.unwrap(words));
            let prepared = unwrapped.and_then(|words| Ok((words, self.redirect(command, &io)?)));
            let (mut words, own_exit, result) = match prepared {
                Ok((command, io)) => {
                    let own_exit = self.run_command(&command, io)?;
                    let result = command.negate(own_exit);
                    (command.words, own_exit, result)
                }
                Err((file, error)) => {
                    let failure = complain(&io, &file, error, Exit::Code(1));
                    let words = command.words.iter().map(|word| word.text.clone());
                    (words.collect(), failure, failure)
                }
            };
            self.step.check()?;
            if let Some(program) = words.first_mut() {
                let file = self.host.read(program);
                *program = file
                    .strip_suffix(self.host.program_suffix())
                    .unwrap_or(&file)
                    .to_owned();
            }
            // A stage's words are kept, so they count as output.
            self.step.admit_output(words.iter().map(String::len).sum());
            let piped = pipe.map(|pipe| pipe.read_to_end().unwrap_or_default());
            io.stdin = Stream::filled(self.step, piped.clone().unwrap_or_default());
            self.stages.push(Stage {
                words,
                exit: own_exit,
                succeeded: result.is_success(),
                piped,
                folder: self.state.folder.clone(),
                input: command.redirections.iter().rev().find_map(|it| match it {
                    Redirection::Input(file) => Some(file.text.clone()),
                    _ => None,
                }),
            });
            if !result.is_success() || self.dialect != Dialect::Lit {
                exit = result;
            }
        }
        Ok(exit)
    }

    fn expand_all(&self, words: &[Word]) -> Result<Vec<String>, (String, FsError)> {
        let (mut expanded, mut size) = (Vec::with_capacity(words.len()), 0);
        for word in words {
            let failed = |error| (word.text.clone(), error);
            let texts = match word.is_glob {
                true => glob::expand(&mut self.step.fs(), &self.state.folder, &word.text)
                    .map_err(failed)?,
                false => vec![self.read_files(&word.text)?],
            };
            size += texts.iter().map(String::len).sum::<usize>();
            if size > process::MAX_ARGUMENTS {
                return Err(failed(FsError::ListTooLong));
            }
            expanded.extend(texts);
        }
        Ok(expanded)
    }

    /// Replaces each `%{readfile:PATH}`, the one substitution that lit makes as a command starts.
    fn read_files(&self, mut text: &str) -> Result<String, (String, FsError)> {
        let mut result = String::new();
        while let Some((before, rest)) = text.split_once("%{readfile:")
            && let Some((file, after)) = rest.split_once('}')
        {
            let content = self.step.fs().read(&self.absolute(file));
            let content = content.map_err(|error| (file.to_owned(), error))?;
            if result.len() + content.len() > process::MAX_ARGUMENTS {
                return Err((file.to_owned(), FsError::ListTooLong));
            }
            let content = String::from_utf8_lossy(&content);
            result.extend([before, &content]);
            text = after;
        }
        Ok(result + text)
    }

    fn redirect(&self, command: &Command, io: &Io) -> Result<Io, (String, FsError)> {
        let mut io = io.clone();
        let open = |io: &Io, file: &Word, open| {
            let name = self.expand_all(std::slice::from_ref(file))?.swap_remove(0);
            io.open(&self.absolute(&name), open)
                .map_err(|error| (name, error))
        };
        for redirection in &command.redirections {
            let (descriptor, stream) = match redirection {
                Redirection::Input(file) => (0, open(&io, file, Open::read())?),
                Redirection::Output {
                    descriptor,
                    append,
                    file,
                } => (*descriptor, open(&io, file, Open::write(*append))?),
                Redirection::Duplicate { descriptor, of: 1 } => (*descriptor, io.stdout.clone()),
                Redirection::Duplicate { descriptor, .. } => (*descriptor, io.stderr.clone()),
            };
            match descriptor {
                0 => io.stdin = stream,
                1 => io.stdout = stream,
                _ => io.stderr = stream,
            }
        }
        Ok(io)
    }

    fn unwrap(&self, words: Vec<String>) -> Unwrapped {
        let mut words = words.into_iter().peekable();
        let mut environment = self.state.environment.clone();
        let mut negations = Vec::new();
        let is_wrapper =
            |word: &String| matches!(&*self.host.program_name(word), "env" | "not" | "!");
        while let Some(wrapper) = words.next_if(is_wrapper) {
            let wrapper = self.host.program_name(&wrapper);
            if wrapper != "env" {
                negations.push(wrapper);
                negations.extend(words.next_if(|word| word == "--crash"));
                continue;
            }
            let is_setting = |word: &String| word == "-u" || word == "-i" || word.contains('=');
            while let Some(setting) = words.next_if(is_setting) {
                match setting.split_once('=') {
                    Some((name, value)) => drop(environment.insert(name.into(), value.into())),
                    None if setting == "-i" => environment.clear(),
                    None => drop(environment.remove(&words.next().unwrap_or_default())),
                }
            }
        }
        Unwrapped {
            words: words.collect(),
            environment,
            negations,
        }
    }

    fn run_command(&mut self, command: &Unwrapped, io: Io) -> Result<Exit, Halt> {
        let Some((name, operands)) = command.words.split_first() else {
            if !command.negations.is_empty() {
                return Ok(complain(&io, "not", "a command must follow", NOT_FOUND));
            }
            for (name, value) in &command.environment {
                let _ = io.stdout.write(format!("{name}={value}\n").as_bytes());
            }
            return Ok(Exit::SUCCESS);
        };
        if let Some(result) = self.run_builtin(name, operands) {
            return Ok(result.unwrap_or_else(|error| complain(&io, name, error, Exit::Code(1))));
        }
        let mut environment = command.environment.clone();
        if command.expects_crash() {
            // What LLVM's `not --crash` sets, since nobody reads an expected crash's report.
            for name in ["LLVM_DISABLE_CRASH_REPORT", "LLVM_DISABLE_SYMBOLIZATION"] {
                environment.insert(name.to_owned(), "1".to_owned());
            }
        }
        let program = self.find_program(name, &environment)?;
        let mut arguments = command.words.clone();
        if !self.is_path(name) && !program.starts_with("/usr/bin/") {
            // lit's suites replace a tool's name by its path, and tools repeat it in messages.
            arguments[0] = self.host.spell(&program);
        }
        let launch = Launch {
            path: program,
            arguments,
            environment,
            folder: self.state.folder.clone(),
            io: io.clone(),
            executor: self.state.executor.clone(),
            ..self.state
        };
        let exit = process::execute(self.step, launch)?;
        Ok(exit.unwrap_or_else(|error| complain(&io, name, error, NOT_FOUND)))
    }

    /// Runs a command that changes the shell itself, if `name` is one.
    fn run_builtin(&mut self, name: &str, operands: &[String]) -> Option<Result<Exit, FsError>> {
        let first = operands.first().map_or("", String::as_str);
        match name {
            ":" => {}
            "cd" | "pushd" => {
                let folder = path::normalize(&self.absolute(first));
                match self.step.fs().metadata(&format!("{folder}/")) {
                    Ok(_) if name == "pushd" => self.folder_stack.push(self.state.folder.clone()),
                    Ok(_) => {}
                    Err(error) => return Some(Err(error)),
                }
                self.state.folder = folder;
            }
            "popd" => match self.folder_stack.pop() {
                Some(folder) => self.state.folder = folder,
                None => return Some(Err(FsError::Invalid)),
            },
            "export" => {
                let settings = operands
                    .iter()
                    .filter_map(|setting| setting.split_once('='));
                let settings = settings.map(|(name, value)| (name.into(), value.into()));
                self.state.environment.extend(settings);
            }
            "unset" => self
                .state
                .environment
                .retain(|name, _| !operands.contains(name)),
            "exit" => {
                self.exited = true;
                return Some(Ok(first
                    .parse()
                    .map_or(self.last, |code: i32| Exit::Code(code & 0xff))));
            }
            _ => return None,
        }
        Some(Ok(Exit::SUCCESS))
    }

    /// A bare name that is not found may well exist on a developer's machine.
    fn find_program(&self, name: &str, environment: &Environment) -> Result<String, Unsupported> {
        let bare = self.host.program_name(name);
        if self.is_path(name) {
            let program = self.absolute(name);
            let is_system = ["/usr/", "/bin/"]
                .iter()
                .any(|folder| program.starts_with(folder));
            if !is_system || llvm::is_tool(&bare) || self.step.fs().metadata(&program).is_ok() {
                return Ok(program);
            }
            return Err(Unsupported::HostProgram { name: bare });
        }
        let search_paths = [environment, &self.state.environment].map(|env| env.get("PATH"));
        let folders = search_paths
            .into_iter()
            .flatten()
            .flat_map(|list| list.split(self.host.list_separator()));
        let suffixes = BTreeSet::from(["", self.host.program_suffix()]);
        let mut candidates = folders
            .map(|folder| self.absolute(&path::join(folder, name)))
            .flat_map(|file| suffixes.iter().map(move |suffix| format!("{file}{suffix}")));
        let found = candidates.find(|candidate| {
            let metadata = self.step.fs().metadata(candidate);
            metadata.is_ok_and(|file| file.kind == FileKind::File && file.mode & 0o100 != 0)
        });
        found.ok_or(match llvm::is_tool(&bare) {
            true => Unsupported::Tool { name: bare },
            false => Unsupported::HostProgram { name: bare },
        })
    }

    fn absolute(&self, file: &str) -> String {
        self.host
            .read(&path::join(&self.state.folder, file))
            .into_owned()
    }

    fn is_path(&self, name: &str) -> bool {
        name.contains('/') || name.contains(self.host.separator())
    }
}

impl Unwrapped {
    fn expects_crash(&self) -> bool {
        self.negations.iter().any(|word| word == "--crash")
    }

    /// `not` wants a failure that is no crash, `not --crash` a crash, and `!` either.
    fn negate(&self, exit: Exit) -> Exit {
        let crashed = matches!(exit, Exit::Signal(_));
        let mut succeeded = exit.is_success();
        let mut words = self.negations.iter().rev().map(String::as_str);
        let mut innermost = true;
        while let Some(word) = words.next() {
            succeeded = match word {
                "--crash" => words.next().is_some() && innermost && crashed,
                "not" if self.negations.len() == 1 => !succeeded && !crashed,
                _ => !succeeded,
            };
            innermost = false;
        }
        match exit {
            _ if self.negations.is_empty() => exit,
            // A command that could not start is no expected failure.
            NOT_FOUND => exit,
            _ => Exit::Code((!succeeded).into()),
        }
    }
}

fn complain(io: &Io, subject: &str, problem: impl std::fmt::Display, exit: Exit) -> Exit {
    let _ = io
        .stderr
        .write(format!("{subject}: {problem}\n").as_bytes());
    exit
}
