//! The boolean expressions of `REQUIRES:`, `UNSUPPORTED:`, `XFAIL:` and `%if`.

use std::collections::BTreeSet;

use regex::Regex;

pub type Features = BTreeSet<String>;

#[derive(Clone, Debug)]
pub enum Expression {
    Feature(String),
    /// A feature's name with `{{...}}` in it.
    Pattern(Regex),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
}

const MAX_NESTING: usize = 64;

impl Expression {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut rest = text;
        let parsed = any(&mut rest, 0).filter(|_| rest.trim().is_empty());
        parsed.ok_or_else(|| format!("cannot read the expression '{}'", text.trim()))
    }

    /// The features that it names in full.
    pub fn names(&self) -> Vec<String> {
        match self {
            Self::Feature(name) => vec![name.clone()],
            Self::Pattern(_) => Vec::new(),
            Self::Not(inner) => inner.names(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::names).collect(),
        }
    }

    pub fn holds(&self, features: &Features) -> bool {
        match self {
            Self::Feature(name) => name == "true" || features.contains(name),
            Self::Pattern(pattern) => features.iter().any(|feature| pattern.is_match(feature)),
            Self::Not(inner) => !inner.holds(features),
            Self::All(parts) => parts.iter().all(|part| part.holds(features)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(features)),
        }
    }
}

fn any(rest: &mut &str, depth: usize) -> Option<Expression> {
    let all = |rest: &mut &str| joined(rest, "&&", |rest| single(rest, depth)).map(Expression::All);
    joined(rest, "||", all).map(Expression::Any)
}

fn joined(
    rest: &mut &str,
    operator: &str,
    part: impl Fn(&mut &str) -> Option<Expression>,
) -> Option<Vec<Expression>> {
    let mut parts = vec![part(rest)?];
    while eat(rest, operator) {
        parts.push(part(rest)?);
    }
    Some(parts)
}

fn single(rest: &mut &str, depth: usize) -> Option<Expression> {
    if depth > MAX_NESTING {
        return None;
    }
    if eat(rest, "!") {
        return Some(Expression::Not(single(rest, depth + 1)?.into()));
    }
    if eat(rest, "(") {
        return any(rest, depth + 1).filter(|_| eat(rest, ")"));
    }
    let is_plain =
        |character: char| character.is_ascii_alphanumeric() || "-+=._".contains(character);
    let (start, mut pattern) = (*rest, String::new());
    loop {
        let after = rest.trim_start_matches(is_plain);
        pattern += &regex::escape(&rest[..rest.len() - after.len()]);
        *rest = after;
        let Some(inside) = rest.strip_prefix("{{") else {
            break;
        };
        let (part, after) = inside.split_once("}}")?;
        pattern += &format!("({part})");
        *rest = after;
    }
    match &start[..start.len() - rest.len()] {
        "" => None,
        name if name.contains("{{") => Regex::new(&format!("^{pattern}$"))
            .ok()
            .map(Expression::Pattern),
        name => Some(Expression::Feature(name.to_owned())),
    }
}

fn eat(rest: &mut &str, token: &str) -> bool {
    *rest = rest.trim_start();
    let after = rest.strip_prefix(token);
    *rest = after.unwrap_or(rest);
    after.is_some()
}
