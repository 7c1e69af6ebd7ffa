//! Expands `%s`, `%clang`, `%if` and a test's own definitions.

use std::sync::Arc;

use repro_sandbox::shell;

use crate::profile::Profile;
use crate::{Expression, Features};

/// Replacements, applied in order.
#[derive(Clone, Debug, Default)]
pub struct Substitutions(pub Vec<(Pattern, String)>);

#[derive(Clone, Debug)]
pub enum Pattern {
    Text(String),
    /// A tool's name, where it is not part of a path, an option or a longer name.
    Tool(String),
    /// A name for a path, which stays one word whatever characters it has.
    Path(String),
    /// The name of any of the profile's tools, as an argument. The value goes in front of it, and the
    /// suffix after. A name that starts a command stays as it is, since the shell finds the same file.
    Arguments(Arc<Profile>, &'static str),
}

/// Stands for `%%` while the others are expanded.
const PERCENT: &str = "\0";
/// A definition can double a line, so a few dozen could exhaust the host.
const MAX_LINE: usize = 1 << 20;
const MAX_DEFINITIONS: usize = 1000;
const MAX_NESTING: usize = 64;

impl Substitutions {
    pub fn add(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.push((Pattern::Text(name.into()), value.into()));
    }

    pub fn add_path(&mut self, name: impl Into<String>, path: &str) {
        self.0
            .push((Pattern::Path(name.into()), path.replace('%', PERCENT)));
    }

    /// Carries out a `DEFINE:`, or a `REDEFINE:` if `is_new` is false.
    pub fn define(&mut self, definition: &str, is_new: bool) -> Result<(), String> {
        let (name, value) = definition
            .split_once('=')
            .ok_or("a definition has no '='")?;
        let (name, value) = (name.trim(), value.trim().to_owned());
        let inner = name
            .strip_prefix("%{")
            .and_then(|rest| rest.strip_suffix('}'));
        let is_valid = inner.is_some_and(|inner| {
            inner.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
                && inner
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
        });
        let pattern = Pattern::Text(name.to_owned());
        let is_named = |known: &Pattern| matches!(known, Pattern::Text(known) if known == name);
        match (self.0.iter().position(|(known, _)| is_named(known)), is_new) {
            _ if !is_valid => {
                return Err(format!("the name '{name}' is not of the form %{{name}}"));
            }
            _ if self.0.len() > MAX_DEFINITIONS => {
                return Err(format!("there are over {MAX_DEFINITIONS} substitutions"));
            }
            (None, true) => self.0.insert(0, (pattern, value)),
            (Some(index), false) => self.0[index].1 = value,
            (Some(_), true) => return Err(format!("{name} is already defined")),
            (None, false) => return Err(format!("{name} is redefined before it is defined")),
        }
        Ok(())
    }

    /// The command, and the first thing in it that looks like a substitution and is none of these.
    pub fn expand(
        &self,
        line: &str,
        features: &Features,
    ) -> Result<(String, Option<String>), String> {
        let mut unknown = None;
        let escaped = line.replace("%%", PERCENT);
        let mut line = branches(&mut escaped.as_str(), features, 0)?;
        for (pattern, value) in &self.0 {
            let name = match pattern {
                Pattern::Text(name) | Pattern::Tool(name) | Pattern::Path(name) => name,
                Pattern::Arguments(profile, suffix) => {
                    line = with_tool_paths(&line, profile, value, suffix);
                    continue;
                }
            };
            if name == "%s" {
                unknown = unknown.or_else(|| like_a_longer_name(&line));
            }
            if !line.contains(name.as_str()) {
                continue;
            }
            let (mut replaced, mut copied) = (String::new(), 0);
            for (start, _) in line.match_indices(name.as_str()) {
                let end = start + name.len();
                if !matches!(pattern, Pattern::Tool(_))
                    || stands_alone(&line[..start], name, &line[end..])
                {
                    replaced += &line[copied..start];
                    replaced += &match pattern {
                        Pattern::Path(_) => shell::escape_after(&replaced, value),
                        _ => value.replace("%%", PERCENT),
                    };
                    copied = end;
                }
                if replaced.len() > MAX_LINE {
                    return Err(format!(
                        "substitutions make it longer than {MAX_LINE} bytes"
                    ));
                }
            }
            line = replaced + &line[copied..];
        }
        let unknown = unknown.or_else(|| {
            names_in(&line)
                .find(|it| it.len() > 2 && !it.starts_with("%{readfile"))
                .map(String::from)
        });
        Ok((line.trim().replace(PERCENT, "%"), unknown))
    }
}

/// Each `%name` and `%{name` that starts a word or an option's value, outside quotes.
fn names_in(line: &str) -> impl Iterator<Item = &str> {
    let unquoted = line.split(['\'', '"']).step_by(2);
    let words = unquoted.flat_map(|text| text.split([' ', '\t', '=']));
    words.filter_map(|word| {
        let name = word.strip_prefix('%')?.trim_start_matches('{');
        let rest =
            name.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || "_-".contains(it));
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            .then(|| &word[..word.len() - rest.len()])
    })
}

/// A name that lit's one-letter substitutions would take for their own. Tests do add to `%t`, but
/// hardly a word and an underscore.
fn like_a_longer_name(line: &str) -> Option<String> {
    let is_longer = |name: &&str| match name.as_bytes() {
        [_, b's' | b'S' | b'p' | b'T', next, ..] => next.is_ascii_alphabetic(),
        [_, b't', rest @ ..] => rest
            .iter()
            .position(|it| !it.is_ascii_lowercase())
            .is_some_and(|at| at > 2 && rest[at] == b'_'),
        _ => false,
    };
    names_in(line).find(is_longer).map(String::from)
}

fn with_tool_paths(line: &str, profile: &Profile, folder: &str, suffix: &str) -> String {
    let is_in_name = |it: char| it.is_alphanumeric() || "_-.".contains(it);
    let (mut result, mut rest) = (String::new(), line);
    while let Some(start) = rest.find(is_in_name) {
        let end = rest[start..]
            .find(|it| !is_in_name(it))
            .map_or(rest.len(), |length| start + length);
        let (name, after) = (&rest[start..end], &rest[end..]);
        result += &rest[..start];
        if profile.get("tool", name).is_some()
            && stands_alone(&result, name, after)
            && !starts_command(&result)
        {
            result.extend([folder, name, suffix]);
        } else {
            result += name;
        }
        rest = after;
    }
    result + rest
}

/// Whether a word that follows `before` is the name of a program to run.
fn starts_command(before: &str) -> bool {
    let command = before.rsplit(['|', '&', ';']).next().unwrap_or_default();
    let mut words = command.split_whitespace().peekable();
    let has_settings = command.split_whitespace().any(|word| word == "env");
    let is_wrapper = |word: &str| {
        matches!(word, "not" | "!" | "--crash" | "env") || (has_settings && word.contains('='))
    };
    (words.peek().is_none() || command.ends_with(char::is_whitespace)) && words.all(is_wrapper)
}

fn stands_alone(before: &str, name: &str, after: &str) -> bool {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let continues_word = name.starts_with(is_word) && before.ends_with(is_word);
    !(continues_word
        || before.ends_with(['.', '-', '^', '/', '\\', '<'])
        || after.starts_with(|next| is_word(next) || next == '-' || next == '.'))
}

/// Resolves each `%if CONDITION %{...%} %else %{...%}`, up to the `%}` that closes this `depth`.
fn branches(rest: &mut &str, features: &Features, depth: usize) -> Result<String, String> {
    if depth > MAX_NESTING {
        return Err("%if is nested too deeply".to_owned());
    }
    let mut text = String::new();
    loop {
        let (opening, closing) = (rest.find("%if "), rest.find("%}").filter(|_| depth > 0));
        let Some(start) = opening.filter(|start| closing.is_none_or(|end| *start < end)) else {
            if depth > 0 && closing.is_none() {
                return Err("'%}' is missing for %if".to_owned());
            }
            text += &rest[..closing.unwrap_or(rest.len())];
            *rest = closing.map_or("", |end| &rest[end + 2..]);
            return Ok(text);
        };
        text += &rest[..start];
        let (condition, body) = rest[start + 4..]
            .split_once("%{")
            .ok_or("'%{' is missing for %if")?;
        *rest = body;
        let then = branches(rest, features, depth + 1)?;
        let mut otherwise = String::new();
        if let Some(after) = rest.trim_start().strip_prefix("%else") {
            *rest = after
                .trim_start()
                .strip_prefix("%{")
                .ok_or("'%{' is missing for %else")?;
            otherwise = branches(rest, features, depth + 1)?;
        }
        text += if Expression::parse(condition)?.holds(features) {
            &then
        } else {
            &otherwise
        };
    }
}
