//! Takes off what mail and CI systems put on each line.
//!
//! There is no list of known prefixes. Lines that lit starts in column 0 are recognized anywhere in
//! a line, and whatever stands before them is the [`Margin`] of the lines that follow.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// The text parts of a mail that was saved whole and has encoded parts.
pub(crate) fn decode_mail(text: &str) -> Option<String> {
    static ENCODED: LazyLock<Regex> = LazyLock::new(|| {
        let header = r"\A(?:From [^\n]*\n)?[A-Za-z-]+: ";
        let encoding = r"\n(?i-u:Content-Transfer-Encoding: *(?:quoted|base64))";
        Regex::new(&format!("{header}(?s:.*?){encoding}")).unwrap()
    });
    let mail = ENCODED
        .is_match(text)
        .then(|| mail_parser::MessageParser::new().parse(text))??;
    let texts = (mail.text_bodies()).chain(mail.attachments().filter_map(|part| part.text()));
    mail.from().map(|_| texts.map(|text| text + "\n").collect())
}

/// The lines of a text that are not empty, without terminal escapes and trailing space.
#[derive(Clone)]
pub(crate) struct Lines<'a> {
    rest: &'a str,
}

/// Colours and cursor movements, then the strings that Buildkite and terminals embed.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[_\]][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z])").unwrap()
});

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text }
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Cow<'a, str>;

    fn next(&mut self) -> Option<Self::Item> {
        let breaks = self
            .rest
            .bytes()
            .position(|byte| !matches!(byte, b'\r' | b'\n'))?;
        let text = &self.rest[breaks..];
        let end = memchr::memchr2(b'\r', b'\n', text.as_bytes()).unwrap_or(text.len());
        let (line, rest) = text.split_at(end);
        self.rest = rest;
        // Mail clients and browsers turn spaces into no-break spaces, whose first byte is 0xc2.
        if memchr::memchr2(0x1b, 0xc2, line.as_bytes()).is_none() {
            return Some(Cow::Borrowed(line.trim_ascii_end()));
        }
        let mut plain = ESCAPE.replace_all(line, "").replace('\u{a0}', " ");
        plain.truncate(plain.trim_ascii_end().len());
        Some(Cow::Owned(plain))
    }
}

/// The shape of the prefix on each line, such as `> `, an indent or a timestamp.
#[derive(Clone, Debug, Default)]
pub(crate) struct Margin {
    marks: String,
    spaces: usize,
}

impl Margin {
    pub fn like(prefix: &str) -> Self {
        let marks = prefix.trim_ascii_end();
        Self {
            marks: marks.to_owned(),
            spaces: prefix.len() - marks.len(),
        }
    }

    /// A line without the margin. One that lacks it, as a mailer's continuation may, stays whole.
    pub fn strip<'a>(&self, line: &'a str) -> &'a str {
        let Some(rest) = self.strip_marks(line) else {
            return line;
        };
        let indent = rest.len() - rest.trim_ascii_start().len();
        &rest[indent.min(self.spaces)..]
    }

    /// Numbers match any number, since they are clocks and counters, and spacing is free.
    fn strip_marks<'a>(&self, line: &'a str) -> Option<&'a str> {
        let is_digit = |character: char| character.is_ascii_digit();
        let (mut marks, mut rest) = (self.marks.trim_ascii_start(), line);
        while let Some(mark) = marks.chars().next() {
            rest = rest.trim_ascii_start();
            if is_digit(mark) {
                rest = rest.strip_prefix(is_digit)?.trim_start_matches(is_digit);
                marks = marks.trim_start_matches(is_digit);
            } else {
                rest = rest.strip_prefix(mark)?;
                marks = &marks[mark.len_utf8()..];
            }
            marks = marks.trim_ascii_start();
        }
        Some(rest)
    }
}
