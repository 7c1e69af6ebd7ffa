//! Reads a test's `RUN:` lines and its other directives.

use memchr::memmem;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Directives {
    /// The commands and definitions, in order, each with its first line's number.
    pub script: Vec<(u32, Directive)>,
    pub requires: Vec<String>,
    pub unsupported: Vec<String>,
    pub xfail: Vec<String>,
    /// How many more times a failing test is tried.
    pub retries: u32,
}

/// A directive's text, with its continuation lines joined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Directive {
    Run(String),
    Define(String),
    Redefine(String),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DirectiveError {
    #[error("Test has no 'RUN:' line")]
    NoRunLine,
    #[error("the test is saved as UTF-16, which LLVM's tools cannot read; save it as UTF-8")]
    Utf16,
    #[error("the test's lines end in a bare CR, which LLVM's tools cannot read; use LF or CRLF")]
    BareReturns,
    #[error("the test has more than {MAX_DIRECTIVES} directives")]
    TooMany,
    #[error("'ALLOW_RETRIES:' needs a number")]
    Retries,
    #[error("Test has unterminated '{keyword}' directive (with '\\') at line {line}")]
    Unterminated { keyword: &'static str, line: u32 },
}

const MAX_DIRECTIVES: usize = 100_000;
const KEYWORDS: [&str; 8] = [
    "ALLOW_RETRIES:",
    "RUN:",
    "XFAIL:",
    "REQUIRES:",
    "UNSUPPORTED:",
    "END.",
    "DEFINE:",
    "REDEFINE:",
];

impl Directives {
    pub fn parse(test: &[u8]) -> Result<Self, DirectiveError> {
        if matches!(test, [0xff, 0xfe, _, 0, ..] | [0xfe, 0xff, 0, ..]) {
            return Err(DirectiveError::Utf16);
        }
        if !test.contains(&b'\n') && test.trim_ascii_end().contains(&b'\r') {
            return Err(DirectiveError::BareReturns);
        }
        let mut directives = Self::default();
        // Each directive that ended in a backslash and awaits its next line.
        let mut open: Vec<(&str, u32, String)> = Vec::new();
        for (line, keyword, text) in occurrences(test)? {
            if keyword == "END." {
                if text.trim().is_empty() {
                    break;
                }
                continue;
            }
            let text = with_line_numbers(text.trim_end(), line);
            let is_script = |keyword: &str| matches!(keyword, "RUN:" | "DEFINE:" | "REDEFINE:");
            let interrupts = |(other, ..): &&(&str, _, _)| {
                *other != keyword && is_script(other) && is_script(keyword)
            };
            if let Some(&(keyword, line, _)) = open.iter().find(interrupts) {
                return Err(DirectiveError::Unterminated { keyword, line });
            }
            let (first_line, text) = match open.iter().position(|(open, ..)| *open == keyword) {
                Some(index) => {
                    let (_, first_line, start) = open.remove(index);
                    (first_line, join(keyword, start, &text))
                }
                None => (line, text),
            };
            if text.ends_with('\\') {
                open.push((keyword, first_line, text));
                continue;
            }
            let items = text
                .split(',')
                .map(str::trim)
                .filter(|item| !item.is_empty());
            let items = items.map(String::from);
            match keyword {
                "ALLOW_RETRIES:" => {
                    directives.retries = text.trim().parse().or(Err(DirectiveError::Retries))?
                }
                "XFAIL:" => directives.xfail.extend(items),
                "REQUIRES:" => directives.requires.extend(items),
                "UNSUPPORTED:" => directives.unsupported.extend(items),
                "RUN:" => directives.script.push((first_line, Directive::Run(text))),
                "DEFINE:" => directives
                    .script
                    .push((first_line, Directive::Define(text))),
                _ => directives
                    .script
                    .push((first_line, Directive::Redefine(text))),
            }
        }
        if let Some((keyword, line, _)) = open.into_iter().next() {
            return Err(DirectiveError::Unterminated { keyword, line });
        }
        let mut script = directives.script.iter();
        if !script.any(|(_, directive)| matches!(directive, Directive::Run(_))) {
            return Err(DirectiveError::NoRunLine);
        }
        Ok(directives)
    }
}

/// The first keyword of each line that has one, with the line's number and what follows it.
fn occurrences(test: &[u8]) -> Result<Vec<(u32, &'static str, String)>, DirectiveError> {
    let find =
        |keyword: &'static str| memmem::find_iter(test, keyword).map(move |at| (at, keyword));
    let mut found: Vec<_> = KEYWORDS
        .into_iter()
        .flat_map(find)
        .take(MAX_DIRECTIVES + 1)
        .collect();
    if found.len() > MAX_DIRECTIVES {
        return Err(DirectiveError::TooMany);
    }
    found.sort_unstable();
    let (mut line, mut position, mut result) = (1, 0, Vec::new());
    for (start, keyword) in found {
        if start >= position {
            line += memchr::memchr_iter(b'\n', &test[position..start]).count() as u32;
            position = memchr::memchr(b'\n', &test[start..]).map_or(test.len(), |end| start + end);
            let text = String::from_utf8_lossy(&test[start + keyword.len()..position]);
            result.push((line, keyword, text.into_owned()));
        }
    }
    Ok(result)
}

fn join(keyword: &str, mut start: String, next: &str) -> String {
    start.pop();
    match keyword {
        "RUN:" => start + next,
        _ => format!("{} {}", start.trim_end(), next.trim_start()),
    }
}

/// Replaces `%(line)`, `%(line+N)` and `%(line-N)`.
fn with_line_numbers(text: &str, line: u32) -> String {
    let mut pieces = text.split("%(line");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let replaced = piece.split_once(')').and_then(|(offset, rest)| {
            let offset = match offset.replace(' ', "") {
                offset if offset.starts_with(['+', '-']) => offset.parse::<i32>().ok()?,
                offset => offset.is_empty().then_some(0)?,
            };
            Some(format!("{}{rest}", i64::from(line) + i64::from(offset)))
        });
        result += &replaced.unwrap_or_else(|| format!("%(line{piece}"));
    }
    result
}
