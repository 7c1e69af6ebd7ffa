//! Writing to the terminal. Users' text stays text, and no failed write goes unnoticed.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use console::{Style, StyledObject, style};
use repro_model::Status;

/// Prints a line, with control characters other than colours spelled out. Users' text goes through
/// [`plain`] first, which takes its colours too. A failure is kept for [`delivered`].
macro_rules! say {
    () => { $crate::terminal::print_line(format_args!("")) };
    ($($argument:tt)*) => { $crate::terminal::print_line(format_args!($($argument)*)) };
}
pub(crate) use say;

static FIRST_FAILURE: OnceLock<io::Error> = OnceLock::new();
static STDOUT_IS_TAKEN: AtomicBool = AtomicBool::new(false);

#[derive(Debug, thiserror::Error)]
#[error("cannot write to standard output: {0}")]
struct Undelivered(&'static io::Error);

pub fn print_line(line: fmt::Arguments) {
    let line = with_colours_only(&format!("{line}\n"), console::colors_enabled());
    if STDOUT_IS_TAKEN.load(Ordering::Relaxed) {
        let _ = io::stderr().write_all(line.as_bytes());
    } else if FIRST_FAILURE.get().is_none()
        && let Err(error) = io::stdout().write_all(line.as_bytes())
    {
        let _ = FIRST_FAILURE.set(error);
    }
}

/// Fails unless all that was printed so far has been written. Every command ends with this check,
/// where a reader that has gone away, as `head` does, is no error.
pub fn delivered() -> anyhow::Result<()> {
    if let Err(error) = io::stdout().flush() {
        let _ = FIRST_FAILURE.set(error);
    }
    match FIRST_FAILURE.get() {
        Some(error) => Err(Undelivered(error).into()),
        None => Ok(()),
    }
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Undelivered(cause)) if cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Sends later lines to standard error, since a file is being written to standard output.
pub fn leave_stdout_alone() {
    STDOUT_IS_TAKEN.store(true, Ordering::Relaxed);
}

pub fn error(message: impl Display) {
    let label = style("error:").for_stderr().red().bold();
    let _ = writeln!(io::stderr(), "{label} {}", plain(&message.to_string()));
}

pub fn note(message: impl Display) {
    let label = style("note:").for_stderr().cyan().bold();
    let _ = writeln!(io::stderr(), "{label} {}", plain(&message.to_string()));
}

/// Prints help, or a complaint about the arguments, which may quote a stranger's file.
pub fn usage(usage: &clap::Error) {
    let text = usage.render();
    if usage.use_stderr() {
        let _ = write!(io::stderr(), "{}", plain(&text.to_string()));
    } else if console::colors_enabled() {
        say!("{}", text.ansi().to_string().trim_end());
    } else {
        say!("{}", text.to_string().trim_end());
    }
}

pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    say!("{}", serde_json::to_string_pretty(value)?);
    Ok(())
}

/// `text` without colour codes, and with other control characters spelled out.
pub fn plain(text: &str) -> Cow<'_, str> {
    match text.contains(is_unprintable) {
        true => spelled_out(&console::strip_ansi_codes(&text.replace("\r\n", "\n"))).into(),
        false => text.into(),
    }
}

/// A path on one line, with nothing left out.
pub fn path(path: &Path) -> String {
    spelled_out(&path.to_string_lossy()).replace('\n', r"\n")
}

fn is_unprintable(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
}

/// The spelling is one that JSON and TOML read back, so it is safe to apply to those too.
fn spelled_out(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\r' => result += r"\r",
            _ if is_unprintable(character) => result += &format!(r"\u{:04x}", character as u32),
            _ => result.push(character),
        }
    }
    result
}

fn with_colours_only(text: &str, has_colours: bool) -> String {
    let is_colour = |code: &str| has_colours && code.starts_with("\x1b[") && code.ends_with('m');
    match text.contains(is_unprintable) {
        false => text.to_owned(),
        true => console::AnsiCodeIterator::new(text)
            .map(|(piece, is_code)| match is_code && is_colour(piece) {
                true => piece.to_owned(),
                false => spelled_out(piece),
            })
            .collect(),
    }
}

pub fn status(status: Status) -> StyledObject<Status> {
    status_style(status).apply_to(status)
}

pub fn status_style(status: Status) -> Style {
    match status {
        Status::Unsupported => Style::new().yellow(),
        _ if status.is_failure() => Style::new().red(),
        _ => Style::new().green(),
    }
    .bold()
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
