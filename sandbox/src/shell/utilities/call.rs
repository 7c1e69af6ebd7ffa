//! What every utility needs: its options, its inputs and a way to fail.

use std::sync::Arc;

use bytes::Bytes;

use super::pace::Pace;
use crate::fs::{FileSystem, FsError, path};
use crate::process::Launch;
use crate::step::StepState;
use crate::{Halt, Limit, Unsupported};

/// A utility's exit code, or why it gave up.
pub type Status = Result<i32, Failure>;

pub enum Failure {
    Message(String),
    Halt(Halt),
}

pub struct Call<'a> {
    pub name: &'static str,
    pub arguments: Vec<String>,
    pub step: &'a Arc<StepState>,
    pub launch: Launch,
    pub pace: Pace,
}

#[derive(Default)]
pub struct Options {
    /// Each letter that was given, once.
    letters: String,
    values: Vec<(char, String)>,
    pub operands: Vec<String>,
}

impl<'a> Call<'a> {
    pub fn new(name: &'static str, step: &'a Arc<StepState>, launch: Launch) -> Self {
        Self {
            name,
            arguments: launch.arguments.iter().skip(1).cloned().collect(),
            pace: Pace::new(step.deadline.clone()),
            step,
            launch,
        }
    }

    /// Reads options as `getopt` does: in `known`, a colon follows a letter that takes a value.
    pub fn options(&self, known: &str) -> Result<Options, Failure> {
        let mut options = Options::default();
        let mut arguments = self.arguments.iter().cloned();
        while let Some(argument) = arguments.next() {
            let letters = argument.strip_prefix('-').unwrap_or_default();
            if argument == "--" {
                options.operands.extend(arguments.by_ref());
                continue;
            }
            for (index, letter) in letters.char_indices() {
                let Some((_, after)) = known.split_once(letter).filter(|_| letter != ':') else {
                    return Err(self.unsupported(&argument));
                };
                if !options.letters.contains(letter) {
                    options.letters.push(letter);
                }
                if !after.starts_with(':') {
                    continue;
                }
                let value = match &letters[index + 1..] {
                    "" => arguments
                        .next()
                        .ok_or(format!("{argument} needs a value"))?,
                    attached => attached.to_owned(),
                };
                options.values.push((letter, value));
                break;
            }
            if letters.is_empty() {
                options.operands.push(argument);
            }
        }
        Ok(options)
    }

    /// Removes a long option, and returns whether it was given.
    pub fn take_flag(&mut self, flag: &str) -> bool {
        self.arguments
            .extract_if(.., |argument| argument == flag)
            .count()
            > 0
    }

    pub fn unsupported(&self, what: &str) -> Failure {
        let what = format!("`{} {what}`", self.name);
        Failure::Halt(Unsupported::Syntax { what }.into())
    }

    pub fn absolute(&self, file: &str) -> String {
        path::join(&self.launch.folder, file)
    }

    /// Does something to `file`, naming it in any error.
    pub fn on<T>(
        &self,
        file: &str,
        operation: impl FnOnce(&mut FileSystem, &str) -> Result<T, FsError>,
    ) -> Result<T, Failure> {
        self.step.check()?;
        let result = match file {
            "" => Err(FsError::NotFound),
            _ => operation(&mut self.step.fs(), &self.absolute(file)),
        };
        Ok(result.map_err(|error| format!("{file}: {error}"))?)
    }

    /// A file's content, or standard input's for `-`.
    pub fn read(&self, file: &str) -> Result<Bytes, Failure> {
        match file {
            "-" | "/dev/stdin" => Ok(self
                .launch
                .io
                .stdin
                .read_to_end()
                .map_err(|e| e.to_string())?),
            _ => self.on(file, FileSystem::read),
        }
    }

    /// The files' lines joined, or standard input's if there are none.
    pub fn read_lines(&self, files: &[String]) -> Result<Bytes, Failure> {
        match files {
            [] => self.read("-"),
            [file] => self.read(file),
            _ => {
                let mut joined = Vec::new();
                for file in files {
                    let content = self.read(file)?;
                    self.check_size(joined.len() + content.len())?;
                    joined.extend(joined.last().filter(|last| **last != b'\n').map(|_| b'\n'));
                    joined.extend_from_slice(&content);
                }
                Ok(joined.into())
            }
        }
    }

    /// GNU's tools know more ways to write one, such as `1K`.
    pub fn number(&self, text: &str) -> Result<usize, Failure> {
        text.parse()
            .map_err(|_| self.unsupported(&format!("with the number '{text}'")))
    }

    /// Refuses to hold more than could ever be printed.
    pub fn check_size(&self, size: usize) -> Result<(), Failure> {
        let value = self.step.limits.output;
        if size as u64 > value {
            let limit = Limit::Output;
            return Err(Halt::from(Unsupported::Limit { limit, value }).into());
        }
        Ok(self.step.check()?)
    }

    /// Refuses to hold more than a tool could.
    pub fn check_memory(&self, size: usize) -> Result<(), Failure> {
        let (limit, value) = (Limit::Memory, self.step.limits.memory);
        if size as u64 > value {
            return Err(Halt::from(Unsupported::Limit { limit, value }).into());
        }
        Ok(())
    }

    pub fn print(&self, bytes: impl AsRef<[u8]>) -> Status {
        self.pace.spend(bytes.as_ref().len());
        self.launch
            .io
            .stdout
            .write(bytes.as_ref())
            .map_err(|error| error.to_string())?;
        Ok(0)
    }

    pub fn print_line(&self, line: impl AsRef<[u8]>) -> Status {
        self.print(line)?;
        self.print("\n")
    }
}

impl Options {
    /// Whether any of `letters` was given.
    pub fn has(&self, letters: &str) -> bool {
        letters.chars().any(|letter| self.letters.contains(letter))
    }

    pub fn value(&self, letter: char) -> Option<&str> {
        self.values(letter).last()
    }

    pub fn values(&self, letter: char) -> impl Iterator<Item = &str> {
        let given = self
            .values
            .iter()
            .filter(move |(given, _)| *given == letter);
        given.map(|(_, value)| value.as_str())
    }

    /// The operands, or `-` for standard input if there are none.
    pub fn inputs(&self) -> Vec<&str> {
        let none = self.operands.is_empty().then_some("-");
        self.operands
            .iter()
            .map(String::as_str)
            .chain(none)
            .collect()
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Message(message)
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        Self::Message(message.to_owned())
    }
}

impl From<Halt> for Failure {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}
