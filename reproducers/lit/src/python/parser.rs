use std::iter::Peekable;

use super::lexer::{self, Line, Token};

#[derive(Debug)]
pub struct Statement {
    pub line: usize,
    pub kind: StatementKind,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub enum StatementKind {
    /// An import, `pass` or a function's definition: nothing that changes the configuration.
    Inert,
    If(Expr),
    /// `elif`, or `else` with a condition that is always true.
    ElseIf(Expr),
    For(String, Expr),
    Assign(Expr, Expr),
    Delete(Expr),
    Evaluate(Expr),
    /// Valid Python, perhaps, but not of the forms above. It is an error only if it is reached.
    Unknown,
}

#[derive(Clone, Debug)]
pub enum Expr {
    /// A name, with any attributes: `config.root.targets`.
    Name(String),
    Text(String),
    Number(usize),
    /// A list, tuple or set.
    List(Vec<Expr>),
    Index(Box<Expr>, Box<Expr>),
    /// A function's or method's name, then the object, if any, and the positional arguments.
    Call(String, Option<Box<Expr>>, Vec<Expr>),
    Not(Box<Expr>),
    /// An operator: `and`, `or`, `in`, `==` or `+`.
    Binary(&'static str, Box<Expr>, Box<Expr>),
    /// The condition, the value if it is true, and the value otherwise.
    Choice(Box<[Expr; 3]>),
}

/// These keep the parser's and the evaluator's recursion shallow.
const MAX_NESTING: usize = 32;
const MAX_OPERATORS: usize = 256;

pub fn parse(source: &str) -> Vec<Statement> {
    block(&mut lexer::lines(source).into_iter().peekable(), None, 0)
}

fn block(
    lines: &mut Peekable<impl Iterator<Item = Line>>,
    outer_indent: Option<usize>,
    depth: usize,
) -> Vec<Statement> {
    let mut statements = Vec::new();
    while let Some(line) = lines.next_if(|line| Some(line.indent) > outer_indent) {
        let mut parser = Parser {
            tokens: &line.tokens,
            depth: 0,
            operators: 0,
        };
        let kind = parser
            .statement()
            .filter(|_| parser.tokens.is_empty() && depth < MAX_NESTING);
        statements.push(Statement {
            line: line.number,
            kind: kind.unwrap_or(StatementKind::Unknown),
            body: if depth < MAX_NESTING {
                block(lines, Some(line.indent), depth + 1)
            } else {
                Vec::new()
            },
        });
    }
    statements
}

struct Parser<'a> {
    tokens: &'a [Token],
    depth: usize,
    operators: usize,
}

impl Parser<'_> {
    fn statement(&mut self) -> Option<StatementKind> {
        if ["import", "from", "pass", "def"]
            .iter()
            .any(|word| self.eat(word))
        {
            self.tokens = &[];
            return Some(StatementKind::Inert);
        }
        let header = if self.eat("if") {
            StatementKind::If(self.expression()?)
        } else if self.eat("elif") {
            StatementKind::ElseIf(self.expression()?)
        } else if self.eat("else") {
            StatementKind::ElseIf(Expr::Name("True".to_owned()))
        } else if self.eat("for") {
            let name = self.name().filter(|_| self.eat("in"))?;
            StatementKind::For(name, self.expression()?)
        } else if self.eat("del") {
            return self.expression().map(StatementKind::Delete);
        } else {
            let left = self.expression()?;
            return Some(if self.eat("=") {
                StatementKind::Assign(left, self.expression()?)
            } else if self.eat("+=") || self.eat("|=") {
                StatementKind::Assign(left.clone(), binary("+", left, self.expression()?))
            } else {
                StatementKind::Evaluate(left)
            });
        };
        self.eat(":").then_some(header)
    }

    fn expression(&mut self) -> Option<Expr> {
        self.depth += 1;
        let mut value = (self.depth < MAX_NESTING).then(|| self.chain("or"))??;
        if self.eat("if") {
            let condition = self.chain("or").filter(|_| self.eat("else"))?;
            value = Expr::Choice([condition, value, self.expression()?].into());
        }
        self.depth -= 1;
        Some(value)
    }

    fn chain(&mut self, operator: &'static str) -> Option<Expr> {
        let operand = |parser: &mut Self| match operator {
            "or" => parser.chain("and"),
            "and" => parser.comparison(),
            _ => parser.postfix(),
        };
        let mut left = operand(self)?;
        while self.eat_operator(operator) || (operator == "+" && self.eat_operator("|")) {
            left = binary(operator, left, operand(self)?);
        }
        Some(left)
    }

    fn comparison(&mut self) -> Option<Expr> {
        if self.eat_operator("not") {
            return Some(Expr::Not(self.comparison()?.into()));
        }
        let left = self.chain("+")?;
        let (operator, negated) = match () {
            () if self.eat("in") => ("in", false),
            () if self.eat("not") && self.eat("in") => ("in", true),
            () if self.eat("==") => ("==", false),
            () if self.eat("!=") => ("==", true),
            () => return Some(left),
        };
        let comparison = binary(operator, left, self.chain("+")?);
        Some(if negated {
            Expr::Not(comparison.into())
        } else {
            comparison
        })
    }

    fn postfix(&mut self) -> Option<Expr> {
        let mut value = self.atom()?;
        loop {
            value = if self.eat_operator("[") {
                Expr::Index(
                    value.into(),
                    self.expression().filter(|_| self.eat("]"))?.into(),
                )
            } else if self.eat_operator(".") {
                match (self.name()?, value) {
                    (method, object) if self.eat("(") => {
                        Expr::Call(method, Some(object.into()), self.items(")")?)
                    }
                    (attribute, Expr::Name(name)) => Expr::Name(format!("{name}.{attribute}")),
                    _ => return None,
                }
            } else {
                return Some(value);
            };
        }
    }

    fn atom(&mut self) -> Option<Expr> {
        Some(match self.tokens.split_off_first()? {
            Token::Name(name) if self.eat("(") => Expr::Call(name.clone(), None, self.items(")")?),
            Token::Name(name) => Expr::Name(name.clone()),
            Token::Text(text) => Expr::Text(text.clone()),
            Token::Number(number) => Expr::Number(*number),
            Token::Symbol("[") => Expr::List(self.items("]")?),
            Token::Symbol("{") => Expr::List(self.items("}")?),
            Token::Symbol("(") => match <[Expr; 1]>::try_from(self.items(")")?) {
                Ok([only]) => only,
                Err(items) => Expr::List(items),
            },
            _ => return None,
        })
    }

    /// Items up to `closing`. Keyword arguments are dropped.
    fn items(&mut self, closing: &str) -> Option<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.eat(closing) {
            let item = self.expression()?;
            match self.eat("=") {
                true => drop(self.expression()?),
                false => items.push(item),
            }
            if !self.eat(",") {
                return self.eat(closing).then_some(items);
            }
        }
        Some(items)
    }

    fn name(&mut self) -> Option<String> {
        match self.tokens.split_off_first()? {
            Token::Name(name) => Some(name.clone()),
            _ => None,
        }
    }

    fn eat_operator(&mut self, operator: &str) -> bool {
        let found = self.operators < MAX_OPERATORS && self.eat(operator);
        self.operators += usize::from(found);
        found
    }

    fn eat(&mut self, expected: &str) -> bool {
        let found = match self.tokens.first() {
            Some(Token::Name(name)) => name == expected,
            Some(Token::Symbol(symbol)) => *symbol == expected,
            _ => false,
        };
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }
}

fn binary(operator: &'static str, left: Expr, right: Expr) -> Expr {
    Expr::Binary(operator, left.into(), right.into())
}
