//! Writing to the terminal. A test's text goes through [`plain`], so that it stays text.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Write;

use console::{Style, StyledObject, style};
use repro_model::Status;

/// Prints a line. A reader that has gone away, as `head` does, is no error.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stdout(), $($argument)*);
    }};
}
pub(crate) use say;

pub fn error(message: impl Display) {
    let label = style("error:").for_stderr().red().bold();
    let _ = writeln!(std::io::stderr(), "{label} {}", plain(&message.to_string()));
}

pub fn note(message: impl Display) {
    let label = style("note:").for_stderr().cyan().bold();
    let _ = writeln!(std::io::stderr(), "{label} {}", plain(&message.to_string()));
}

pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    say!("{}", serde_json::to_string_pretty(value)?);
    Ok(())
}

/// `text` without colour codes, and with other control characters spelled out.
pub fn plain(text: &str) -> Cow<'_, str> {
    let is_control = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    if !text.contains(is_control) {
        return text.into();
    }
    let mut result = String::with_capacity(text.len());
    for character in console::strip_ansi_codes(&text.replace("\r\n", "\n")).chars() {
        match is_control(character) {
            true => result.extend(character.escape_default()),
            false => result.push(character),
        }
    }
    result.into()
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
