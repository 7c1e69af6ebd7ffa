//! Reads what lit printed for one test, in the style of any lit since 2013.
//!
//! Commands come from the RUN lines, never from the shell's trace, which drops redirections.

use repro_model::Status;

use crate::Command;

#[derive(Debug, Default)]
pub(crate) struct Body {
    pub exit_code: Option<i64>,
    pub time_limit: Option<u64>,
    pub commands: Vec<Command>,
    pub output: String,
    /// `Suite/Case` for each unit test that failed in a shard.
    pub unit_cases: Vec<String>,
    is_unit_test: bool,
    /// The status that the body itself gives away.
    telltale: Option<Status>,
    /// The last RUN line that was started.
    reached: Option<u32>,
    section: Section,
    /// Lines that continue the last command if a mailer wrapped it, and are output otherwise.
    continuation: Option<Vec<String>>,
    /// The last line, which may hold the front of a wrapped trailing marker.
    previous: String,
    /// The last command's marker came at its end, so only the trace shows that its front is there.
    front_unproven: bool,
    /// The current lines are not the failing command's stderr.
    muted: bool,
    in_input_dump: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Section {
    #[default]
    Head,
    ScriptHeading,
    Script,
    OutputHeading,
    Output,
    /// After a `--` that ends the output, unless more follows.
    End,
}

const MARKER: &str = "RUN: at line ";
const NO_COMMAND: &str = " has no command after";
const MAX_CONTINUATION_LINES: usize = 400;
const MAX_OUTPUT_LINE: usize = 1000;
/// Past this many bytes only lines that name an error are kept, up to twice as many.
const MAX_OUTPUT: usize = 6000;

impl Body {
    /// Reads a body that has no transport or frame.
    pub fn parse(text: &str) -> Self {
        let mut body = Self::default();
        super::transport::Lines::new(text).for_each(|line| body.push(&line));
        body.finish()
    }

    pub fn push(&mut self, line: &str) {
        match (self.section, line) {
            (_, "") => {}
            (Section::ScriptHeading, "--") => self.section = Section::Script,
            (Section::OutputHeading, "--") => self.section = Section::Output,
            (Section::Script, "--") => {
                self.end_command(true);
                self.section = Section::Head;
            }
            (_, "--") => {
                self.end_command(false);
                self.section = Section::End;
            }
            (Section::Head | Section::End, "Script:" | "Script(shard):") => {
                self.section = Section::ScriptHeading;
            }
            _ if line.starts_with("Command Output (") => {
                self.section = Section::OutputHeading;
                self.muted = line.contains("stdout");
            }
            (Section::Script | Section::ScriptHeading, _) => self.push_script(line),
            (Section::Head, _) => self.push_head(line),
            _ => {
                self.section = Section::Output;
                self.push_trace(line);
            }
        }
    }

    pub fn finish(mut self) -> Self {
        self.end_command(false);
        if self.is_unit_test {
            self.commands.clear();
        }
        self.previous = String::new();
        self.output.shrink_to_fit();
        self
    }

    /// Whether a line of stars would be a tool's output rather than the end of the frame.
    pub fn is_in_output(&self) -> bool {
        self.section == Section::Output
    }

    /// Whether nothing that lit prints has been read yet.
    pub fn is_at_start(&self) -> bool {
        self.section == Section::Head && self.exit_code.is_none() && self.commands.is_empty()
    }

    /// The status, for when no result line or summary gives it.
    pub fn status(&self) -> Status {
        match (self.telltale, self.exit_code) {
            (Some(status), _) => status,
            (None, Some(0)) => Status::Xpass,
            (None, _) => Status::Fail,
        }
    }

    pub fn shows_failure(&self) -> bool {
        match self.exit_code {
            Some(code) => code != 0,
            None => self.shows_error(),
        }
    }

    fn shows_error(&self) -> bool {
        let signs = ["error:", "Check file:", "Stack dump:"];
        signs.iter().any(|sign| self.output.contains(sign))
    }

    /// lit stops at the first line that fails. In a body that is cut off, later ones may have run.
    pub fn failing_line(&self) -> Option<u32> {
        match self.commands.as_slice() {
            _ if self.exit_code == Some(0) => None,
            [only] if self.reached.is_none() => only.line,
            _ => self
                .reached
                .filter(|_| self.section != Section::Output || self.shows_error()),
        }
    }

    /// The parts that can hold the test's path.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let commands = self.commands.iter().map(|command| command.text.as_str());
        commands.chain([self.output.as_str()])
    }

    fn push_head(&mut self, line: &str) {
        if let Some(code) = line.strip_prefix("Exit Code: ") {
            self.exit_code = match code.strip_prefix("0x") {
                Some(digits) => i64::from_str_radix(digits, 16).ok(),
                None => code.parse().ok(),
            };
        } else if line.starts_with("Timeout: ") {
            self.telltale = Some(Status::Timeout);
            self.time_limit = line.split(' ').find_map(|word| word.parse().ok());
        } else {
            if line.starts_with("Test has ") || line.starts_with("Exception during script") {
                self.telltale = Some(Status::Unresolved);
            }
            self.push_trace(line);
        }
    }

    /// Up to LLVM 17 a script lists every RUN line, run or not.
    fn push_script(&mut self, line: &str) {
        if let Some((_, filter)) = line.split_once("--gtest_filter=") {
            self.unit_cases.push(filter.replacen('.', "/", 1));
            self.is_unit_test = true;
        }
        self.is_unit_test |= line.starts_with("GTEST_");
        let marker = after_marker(line, ": '").or_else(|| after_marker(line, "echo '"));
        if let Some((number, rest)) = marker {
            let text = rest.trim_start_matches(['\'', ';']).trim_start();
            self.start_command(Some(number), text.trim_start_matches("> nul &&"));
        } else if self.continues_script_line(line) {
            self.continuation
                .get_or_insert_default()
                .push(line.to_owned());
        } else {
            self.start_command(None, line);
        }
    }

    /// With no markers, a line is a continuation if it does not start as a command does.
    fn continues_script_line(&self, line: &str) -> bool {
        let Some(last) = self.commands.last() else {
            return false;
        };
        let before = self
            .continuation
            .iter()
            .flatten()
            .last()
            .unwrap_or(&last.text);
        let word = line.split(' ').next().unwrap_or(line).replace('\\', "/");
        last.line.is_some()
            || before.ends_with(['|', '&', '<', '>'])
            || word.starts_with(['|', '&', '<', '>', '-'])
            || word.starts_with("2>")
            || (word.contains('/') && !word.contains("/bin/"))
    }

    fn push_trace(&mut self, line: &str) {
        if let Some(boxed) = line.strip_prefix("# |") {
            self.push_output(boxed.strip_prefix(' ').unwrap_or(boxed));
        } else if self.push_marker(line) || self.push_shell_note(line) {
            self.previous.clear();
        } else {
            line.clone_into(&mut self.previous);
            match &mut self.continuation {
                Some(lines) if lines.len() < MAX_CONTINUATION_LINES => lines.push(line.to_owned()),
                _ => {
                    self.end_command(false);
                    self.push_output(line);
                }
            }
        }
    }

    /// Takes a line that says which RUN line starts.
    fn push_marker(&mut self, line: &str) -> bool {
        if !line.contains(MARKER) {
            return self.push_wrapped_marker(line);
        }
        let traced = after_marker(line, "$ \":\" \"").or_else(|| after_marker(line, "+ : '"));
        if let Some((number, _)) = traced {
            self.reach(number);
        } else if let Some((number, rest)) = after_marker(line, "# shell parser error on ") {
            self.start_traced_command(number, rest.trim_start_matches(':'));
            self.end_command(true);
            self.telltale = Some(Status::Unresolved);
            self.output = format!("{line}\n");
        } else if let Some((number, rest)) =
            after_marker(line, "# ").or_else(|| after_marker(line, ""))
        {
            let is_empty = rest.starts_with(NO_COMMAND);
            self.start_traced_command(
                number,
                if is_empty {
                    ""
                } else {
                    rest.trim_start_matches(':')
                },
            );
            if is_empty {
                self.end_command(true);
            }
        } else if let Some((text, marker)) = line.rsplit_once(" # ")
            && let Some((number, "")) = after_marker(marker, "")
            && !self.in_input_dump
        {
            self.start_traced_command(number, text);
            self.continuation = None;
            self.front_unproven = true;
        } else {
            return false;
        }
        true
    }

    /// Takes the end of a trailing marker that a mailer broke in two.
    fn push_wrapped_marker(&mut self, line: &str) -> bool {
        let is_broken = ["# RUN:", "# RUN: at", "# RUN: at line"];
        if !is_broken.iter().any(|front| self.previous.ends_with(front)) {
            return false;
        }
        let joined = format!("{} {line}", std::mem::take(&mut self.previous));
        self.push_marker(&joined)
    }

    /// Takes a line that the shell printed about a command.
    fn push_shell_note(&mut self, line: &str) -> bool {
        if line == "+" || line.starts_with("+ ") || line.starts_with("++ ") {
            self.check_front(line.trim_start_matches('+'));
        } else if line.starts_with("# executed command:") || line.starts_with("$ \"") {
            self.end_command(true);
            self.muted = true;
        } else if line.starts_with("# .---") || line.starts_with("# command ") {
            self.muted = !line.contains("stderr");
        } else if line.starts_with("# `---") {
            (self.muted, self.in_input_dump) = (true, false);
        } else if line
            .trim_start_matches("# ")
            .starts_with("error: command failed with exit")
        {
            self.muted = true;
        } else {
            return false;
        }
        true
    }

    /// Compares the last command with a stage from bash's trace of it.
    fn check_front(&mut self, stage: &str) {
        let has_text = self
            .commands
            .last()
            .is_some_and(|command| !command.text.is_empty())
            || self
                .continuation
                .as_ref()
                .is_some_and(|lines| !lines.is_empty());
        self.end_command(has_text);
        let Some(command) = self.commands.last_mut().filter(|_| self.front_unproven) else {
            return;
        };
        let program = stage
            .split_whitespace()
            .next()
            .unwrap_or("")
            .trim_matches('\'');
        if program.is_empty() || !command.text.contains(program) {
            (command.complete, self.front_unproven) = (false, false);
        } else if command
            .text
            .trim_start_matches(['"', '\''])
            .starts_with(program)
        {
            command.complete = !is_elided(&command.text);
        }
    }

    fn reach(&mut self, number: u32) {
        self.reached = Some(number);
        self.output.clear();
        self.in_input_dump = false;
    }

    fn start_traced_command(&mut self, number: u32, text: &str) {
        let is_whole = self.continuation.as_ref().is_some_and(Vec::is_empty);
        self.end_command(is_whole);
        self.start_command(Some(number), text);
        self.reach(number);
        self.section = Section::Output;
        self.muted = false;
    }

    fn start_command(&mut self, line: Option<u32>, text: &str) {
        self.end_command(true);
        // A test that lit retried, or a paste that repeats itself, starts again from the top.
        if line.is_some() && self.commands.last().is_some_and(|last| last.line >= line) {
            self.commands.retain(|command| command.line < line);
        }
        self.commands.push(Command {
            line,
            text: text.trim().to_owned(),
            complete: false,
        });
        self.continuation = Some(Vec::new());
        self.front_unproven = false;
    }

    /// `is_whole` says that what lit prints after a command has been seen.
    fn end_command(&mut self, is_whole: bool) {
        let (Some(lines), Some(command)) = (self.continuation.take(), self.commands.last_mut())
        else {
            return;
        };
        let own = if is_whole {
            lines.len()
        } else {
            usize::from(command.text.is_empty())
        };
        let (own, others) = lines.split_at(own.min(lines.len()));
        for line in own {
            if !command.text.is_empty() {
                command.text.push(' ');
            }
            command.text.push_str(line.trim());
        }
        command.complete = is_whole && !is_elided(&command.text);
        others.iter().for_each(|line| self.push_output(line));
    }

    fn push_output(&mut self, line: &str) {
        if line == "<<<<<<" || line.ends_with(">>>>>") {
            self.in_input_dump = line == "<<<<<<";
            return;
        }
        let is_chatter = line.is_empty() || line == "Input was:" || line.starts_with("-dump-input");
        let is_telling = || {
            ["rror", "ERROR", "ssert", "Running pass"]
                .iter()
                .any(|it| line.contains(it))
        };
        let has_room =
            self.output.len() < MAX_OUTPUT || (self.output.len() < 2 * MAX_OUTPUT && is_telling());
        if !self.muted && !self.in_input_dump && !is_chatter && has_room {
            self.output
                .push_str(&line[..line.floor_char_boundary(MAX_OUTPUT_LINE)]);
            self.output.push('\n');
        }
    }
}

/// The line number and the remaining text, if a line starts with `lead` and then a marker.
fn after_marker<'a>(line: &'a str, lead: &str) -> Option<(u32, &'a str)> {
    let numbered = line.strip_prefix(lead)?.strip_prefix(MARKER)?;
    let rest = numbered.trim_start_matches(|character: char| character.is_ascii_digit());
    Some((numbered[..numbered.len() - rest.len()].parse().ok()?, rest))
}

/// Whether a person or a bot shortened the text.
fn is_elided(text: &str) -> bool {
    let marks = ["...", "[...]", "<...>", "…", "<snip>", "[snip]"];
    text.ends_with("...") || text.split(' ').any(|word| marks.contains(&word))
}
