//! Writes a parsed command line as text again.

use std::fmt;

use super::parser::{Dialect, parse_as};
use super::{Command, Connector, List, Redirection, Word};
use crate::Host;

/// One word that lit's shell and any POSIX shell read back as `text`.
pub fn quote(text: &str) -> String {
    let is_plain =
        |character: char| character.is_alphanumeric() || "%+,-./:=@_".contains(character);
    match text == "!" || (!text.is_empty() && text.chars().all(is_plain)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// `text` as it must be written to add itself to the word that `line` ends in, inside quotes or not.
pub fn escape_after(line: &str, text: &str) -> String {
    let is_special =
        |character: char| character.is_whitespace() || r#"'"\|&;<>()$`*?"#.contains(character);
    if !text.contains(is_special) {
        return text.to_owned();
    }
    let (mut open_quote, mut characters) = (None, line.chars());
    while let Some(character) = characters.next() {
        match (open_quote, character) {
            (None, '\'' | '"') => open_quote = Some(character),
            (Some(quote), _) if quote == character => open_quote = None,
            (None | Some('"'), '\\') => drop(characters.next()),
            _ => {}
        }
    }
    let quote_again = String::from_iter(open_quote);
    format!("{quote_again}{}{quote_again}", quote(text))
}

/// A RUN line of `host`, written so that [`super::parse`] reads it as lit does there.
pub fn from_host(host: Host, line: String) -> String {
    match host {
        Host::Windows if line.contains('\\') => parse_as(Dialect::LitOnWindows, &line)
            .map_or(line, |list| list.write(|word| word.write(quote))),
        _ => line,
    }
}

impl Word {
    /// The word with its wildcards, if it is a pattern, and the text round them as `literal` spells it.
    pub fn write(&self, literal: impl Fn(&str) -> String) -> String {
        if !self.is_glob {
            return literal(&self.text);
        }
        let pieces = self.text.split_inclusive(['*', '?']).map(|piece| {
            match piece.trim_end_matches(['*', '?']) {
                "" => piece.to_owned(),
                text => literal(text) + &piece[text.len()..],
            }
        });
        pieces.collect()
    }
}

impl List {
    /// The command line, with each word as `word` spells it.
    pub fn write(&self, word: impl Fn(&Word) -> String) -> String {
        let command = |command: &Command| {
            let redirections = command
                .redirections
                .iter()
                .map(|redirection| match redirection {
                    Redirection::Input(file) => format!("< {}", word(file)),
                    Redirection::Output {
                        descriptor,
                        append,
                        file,
                    } => {
                        format!(
                            "{descriptor}{} {}",
                            if *append { ">>" } else { ">" },
                            word(file)
                        )
                    }
                    Redirection::Duplicate { descriptor, of } => format!("{descriptor}>&{of}"),
                });
            Vec::from_iter(command.words.iter().map(&word).chain(redirections)).join(" ")
        };
        let mut text = String::new();
        for (connector, pipeline) in &self.0 {
            text += match connector {
                _ if text.is_empty() => "",
                Connector::Always => "; ",
                Connector::And => " && ",
                Connector::Or => " || ",
            };
            text += &Vec::from_iter(pipeline.iter().map(command)).join(" | ");
        }
        text
    }
}

/// Text that [`parse`](super::parse) reads back as the same list.
impl fmt::Display for List {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.write(|word| word.write(quote)))
    }
}

#[cfg(test)]
mod tests {
    use crate::shell::parse;

    #[test]
    fn escaped_text_is_part_of_its_word_in_any_quotes() {
        for text in ["t (1).ll", "it's", r#"a"b\c"#, "$HOME`*`;"] {
            for (before, after) in [
                ("a=", "b"),
                ("'a=", "b'"),
                ("\"a=", "b\""),
                ("\"a\"'='", "b"),
            ] {
                let before = format!("echo \\' {before}");
                let line = format!("{before}{}{after}", super::escape_after(&before, text));
                let list = parse(&line).unwrap();
                let words = &list.commands().next().unwrap().words;
                assert_eq!((words.len(), &words[2].text), (3, &format!("a={text}b")));
                assert!(!words[2].is_glob);
            }
        }
    }

    #[test]
    fn a_written_line_reads_back_the_same() {
        let line = r#"a "it's" '' 'b c'* '*' 2>&1 <in | d '$X;' >>out && e || f; g &>all"#;
        let list = parse(line).unwrap();
        assert_eq!(parse(&list.to_string()).unwrap(), list);
    }
}
