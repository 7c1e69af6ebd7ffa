//! Writes a parsed command line as text again.

use std::fmt;

use super::{Command, Connector, List, Redirection, Word};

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
        formatter.write_str(&self.write(|Word { text, is_glob }| {
            let is_wildcard = |character| *is_glob && matches!(character, '*' | '?');
            let is_plain =
                |character: char| character.is_alphanumeric() || "+,-./:=_!".contains(character);
            match !text.is_empty()
                && text
                    .chars()
                    .all(|character| is_plain(character) || is_wildcard(character))
            {
                true => text.clone(),
                false => {
                    let quoted = text.chars().map(|character| match character {
                        '\'' => r"'\''".to_owned(),
                        _ if is_wildcard(character) => format!("'{character}'"),
                        _ => character.to_string(),
                    });
                    format!("'{}'", String::from_iter(quoted))
                }
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use crate::shell::parse;

    #[test]
    fn a_written_line_reads_back_the_same() {
        let line = r#"a "it's" '' 'b c'* '*' 2>&1 <in | d '$X;' >>out && e || f; g &>all"#;
        let list = parse(line).unwrap();
        assert_eq!(parse(&list.to_string()).unwrap(), list);
    }
}
