#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    Name(String),
    Text(String),
    Number(usize),
    Symbol(&'static str),
    Other,
}

/// One logical line: physical lines are joined inside brackets and after a backslash.
pub struct Line {
    pub number: usize,
    pub indent: usize,
    pub tokens: Vec<Token>,
}

const SYMBOLS: [&str; 16] = [
    "==", "!=", "+=", "|=", "(", ")", "[", "]", "{", "}", ",", ".", ":", "=", "+", "|",
];

pub fn lines(source: &str) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let (mut rest, mut number) = (source, 1);
    while !rest.is_empty() {
        let start = rest;
        let indent = rest.len() - rest.trim_start_matches([' ', '\t']).len();
        let tokens = tokens(&mut rest);
        if !tokens.is_empty() {
            lines.push(Line {
                number,
                indent,
                tokens,
            });
        }
        number += start[..start.len() - rest.len()].matches('\n').count();
    }
    lines
}

fn tokens(rest: &mut &str) -> Vec<Token> {
    let (mut tokens, mut open_brackets) = (Vec::new(), 0);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        let word_length = rest
            .find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(rest.len());
        let (word, after) = rest.split_at(word_length);
        if first == '\n' && open_brackets <= 0 {
            *rest = &rest[1..];
            break;
        } else if first == '#' {
            length = rest.find('\n').unwrap_or(rest.len());
        } else if first == '\\' {
            length = rest.find('\n').map_or(rest.len(), |end| end + 1);
        } else if matches!(word, "" | "r") && after.starts_with(['"', '\'']) {
            *rest = after;
            tokens.push(text(rest, word == "r").map_or(Token::Other, Token::Text));
            continue;
        } else if !word.is_empty() {
            tokens.push(
                word.parse()
                    .map_or_else(|_| Token::Name(word.to_owned()), Token::Number),
            );
            length = word.len();
        } else if let Some(symbol) = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
            open_brackets += i64::from("([{".contains(symbol)) - i64::from(")]}".contains(symbol));
            tokens.push(Token::Symbol(symbol));
            length = symbol.len();
        } else if !first.is_whitespace() && first != '\u{feff}' {
            tokens.push(Token::Other);
        }
        *rest = &rest[length..];
    }
    tokens
}

fn text(rest: &mut &str, is_raw: bool) -> Option<String> {
    let triple = ["\"\"\"", "'''"]
        .into_iter()
        .find(|quote| rest.starts_with(quote));
    let quote = triple.unwrap_or(&rest[..1]);
    let mut characters = std::mem::take(rest)[quote.len()..].chars();
    let mut text = String::new();
    while !characters.as_str().starts_with(quote) {
        match characters.next()? {
            '\\' => match characters.next()? {
                'n' if !is_raw => text.push('\n'),
                escaped @ ('\\' | '"' | '\'') if !is_raw => text.push(escaped),
                other => text.extend(['\\', other]),
            },
            character => text.push(character),
        }
    }
    *rest = &characters.as_str()[quote.len()..];
    Some(text)
}
