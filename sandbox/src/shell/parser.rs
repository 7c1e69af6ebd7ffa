//! The syntax of lit's shell.

use std::iter::Peekable;
use std::str::Chars;

/// Pipelines, each with what joins it to the one before. They bind from the left.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct List(pub Vec<(Connector, Vec<Command>)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connector {
    Always,
    And,
    Or,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    pub words: Vec<Word>,
    pub redirections: Vec<Redirection>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word {
    pub text: String,
    /// Whether it has a `*` or `?` outside quotes.
    pub is_glob: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Redirection {
    Input(Word),
    Output {
        descriptor: u8,
        append: bool,
        file: Word,
    },
    Duplicate {
        descriptor: u8,
        of: u8,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    #[error("syntax error near {0}")]
    Malformed(String),
    /// Valid for bash, in which bots ran RUN lines up to LLVM 21.
    #[error("bash's {0}")]
    BashOnly(String),
}

/// Whose rules a line follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Lit,
    /// lit's on Windows, where a backslash outside quotes is only itself.
    LitOnWindows,
    /// A script's. With `stops`, as after `sh -e`, the first failure ends it.
    Sh {
        stops: bool,
    },
}

impl Dialect {
    fn is_sh(self) -> bool {
        matches!(self, Self::Sh { .. })
    }
}

/// Parses a RUN line.
pub fn parse(line: &str) -> Result<List, SyntaxError> {
    parse_as(Dialect::Lit, line)
}

pub fn parse_as(dialect: Dialect, line: &str) -> Result<List, SyntaxError> {
    let mut lexer = Lexer(line.chars().peekable(), dialect);
    let mut list = List::default();
    let (mut connector, mut pipeline, mut command) =
        (Connector::Always, vec![], Command::default());
    loop {
        let token = lexer.next()?;
        match token {
            Some(Token::Word(word)) => command.words.push(word),
            Some(Token::Redirect(descriptor, operator)) => {
                let Some(Token::Word(word)) = lexer.next()? else {
                    return Err(SyntaxError::Malformed(format!("'{operator}'")));
                };
                command
                    .redirections
                    .extend(redirections(descriptor, operator, word)?);
            }
            None if command == Command::default()
                && pipeline.is_empty()
                && connector == Connector::Always =>
            {
                return Ok(list);
            }
            Some(Token::Pipe) => pipeline.push(finish(&mut command, "'|'")?),
            Some(Token::Connector(next, text)) => {
                pipeline.push(finish(&mut command, text)?);
                list.0.push((connector, std::mem::take(&mut pipeline)));
                connector = next;
            }
            None => {
                pipeline.push(finish(&mut command, "the end of the line")?);
                list.0.push((connector, pipeline));
                return Ok(list);
            }
        }
    }
}

impl List {
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.0.iter().flat_map(|(_, pipeline)| pipeline)
    }
}

fn finish(command: &mut Command, next: &str) -> Result<Command, SyntaxError> {
    let first = command.words.first();
    let first = &first
        .ok_or_else(|| SyntaxError::Malformed(next.to_owned()))?
        .text;
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if first.starts_with('(') || first == "{" {
        Err(SyntaxError::BashOnly("command groups".to_owned()))
    } else if matches!(
        first.as_str(),
        "if" | "for" | "while" | "case" | "[[" | "set" | "eval"
    ) {
        Err(SyntaxError::BashOnly(format!("`{first}`")))
    } else if first.split_once('=').is_some_and(|(name, _)| is_name(name)) {
        Err(SyntaxError::BashOnly("variable assignments".to_owned()))
    } else {
        Ok(std::mem::take(command))
    }
}

fn redirections(
    descriptor: Option<u8>,
    operator: &str,
    file: Word,
) -> Result<Vec<Redirection>, SyntaxError> {
    let output = |descriptor, file| Redirection::Output {
        descriptor,
        append: operator.ends_with(">>"),
        file,
    };
    let duplicate = |descriptor, of| Redirection::Duplicate { descriptor, of };
    Ok(match (descriptor, operator, file.text.as_str()) {
        (None | Some(0), "<", _) => vec![Redirection::Input(file)],
        (None | Some(1 | 2), ">" | ">>", _) => vec![output(descriptor.unwrap_or(1), file)],
        (None | Some(1 | 2), ">&", "1") => vec![duplicate(descriptor.unwrap_or(1), 1)],
        (None | Some(1 | 2), ">&", "2") => vec![duplicate(descriptor.unwrap_or(1), 2)],
        (None, ">&" | "&>" | "&>>", _) => vec![output(1, file), duplicate(2, 1)],
        _ => return Err(SyntaxError::BashOnly("other file descriptors".to_owned())),
    })
}

enum Token {
    Word(Word),
    Pipe,
    Connector(Connector, &'static str),
    Redirect(Option<u8>, &'static str),
}

struct Lexer<'a>(Peekable<Chars<'a>>, Dialect);

impl Lexer<'_> {
    fn next(&mut self) -> Result<Option<Token>, SyntaxError> {
        while self.0.next_if(|c| c.is_whitespace()).is_some() {}
        match self.0.peek() {
            None => Ok(None),
            Some('#') if self.1.is_sh() => Ok(None),
            Some('|' | '&' | ';' | '<' | '>') => self.operator(None).map(Some),
            Some(_) => self.word().map(Some),
        }
    }

    fn eat(&mut self, expected: char) -> bool {
        self.0.next_if_eq(&expected).is_some()
    }

    fn operator(&mut self, descriptor: Option<u8>) -> Result<Token, SyntaxError> {
        let bash_only = |what: &str| Err(SyntaxError::BashOnly(what.to_owned()));
        let operator = match self.0.next() {
            Some(';') => return Ok(Token::Connector(Connector::Always, "';'")),
            Some('|') if self.eat('|') => return Ok(Token::Connector(Connector::Or, "'||'")),
            Some('|') if self.eat('&') => return bash_only("`|&`"),
            Some('|') => return Ok(Token::Pipe),
            Some('&') if self.eat('&') => return Ok(Token::Connector(Connector::And, "'&&'")),
            Some('&') if !self.eat('>') => return bash_only("background jobs"),
            Some('&') if self.eat('>') => "&>>",
            Some('&') => "&>",
            Some(_) if self.eat('(') => return bash_only("process substitution"),
            Some('<') if self.eat('<') => return bash_only("here-documents"),
            Some('<') => "<",
            _ if self.eat('>') => ">>",
            _ if self.eat('&') => ">&",
            _ => ">",
        };
        Ok(Token::Redirect(descriptor, operator))
    }

    fn word(&mut self) -> Result<Token, SyntaxError> {
        let mut word = Word::default();
        let mut quoted = false;
        while let Some(&next) = self.0.peek() {
            if matches!(next, '<' | '>')
                && !quoted
                && let [digit @ b'0'..=b'9'] = word.text.as_bytes()
            {
                return self.operator(Some(digit - b'0'));
            }
            if next.is_whitespace() || matches!(next, '|' | '&' | ';' | '<' | '>') {
                break;
            }
            self.0.next();
            quoted |= matches!(next, '\'' | '"' | '\\');
            match next {
                '\'' | '"' if self.1.is_sh() && !self.0.clone().any(|c| c == next) => {
                    return Err(SyntaxError::BashOnly("quotes that span lines".into()));
                }
                '\'' => word.text.extend(self.0.by_ref().take_while(|c| *c != '\'')),
                '"' => self.double_quoted(&mut word.text)?,
                '\\' if self.1.is_sh() && self.0.peek().is_none() => {
                    return Err(SyntaxError::BashOnly("continued lines".into()));
                }
                '\\' if self.1 != Dialect::LitOnWindows => word.text.extend(self.0.next()),
                '(' | ')' | '{' | '~' if self.1.is_sh() => {
                    return Err(SyntaxError::BashOnly(format!("`{next}`")));
                }
                _ => {
                    word.is_glob |= matches!(next, '*' | '?');
                    self.literal(next, &mut word.text)?;
                }
            }
        }
        Ok(Token::Word(word))
    }

    /// As in lit, the end of the line closes a quote.
    fn double_quoted(&mut self, text: &mut String) -> Result<(), SyntaxError> {
        while let Some(next) = self.0.next().filter(|next| *next != '"') {
            if next == '\\' {
                let escaped = self.0.next_if(|c| matches!(c, '"' | '\\' | '$' | '`'));
                text.push(escaped.unwrap_or('\\'));
            } else {
                self.literal(next, text)?;
            }
        }
        Ok(())
    }

    /// lit takes `$` literally and bash does not. Only what clearly asks for an expansion is
    /// refused, since `$` also ends regular expressions and starts registers.
    fn literal(&mut self, character: char, text: &mut String) -> Result<(), SyntaxError> {
        match (character, self.0.peek()) {
            ('`', _) | ('$', Some('(')) => {
                Err(SyntaxError::BashOnly("command substitution".into()))
            }
            ('$', Some('{' | '?' | '@' | 'A'..='Z')) => {
                Err(SyntaxError::BashOnly("variables".into()))
            }
            ('$', Some(next)) if self.1.is_sh() && !matches!(next, ' ' | '"') => {
                Err(SyntaxError::BashOnly("variables".into()))
            }
            _ => {
                text.push(character);
                Ok(())
            }
        }
    }
}
