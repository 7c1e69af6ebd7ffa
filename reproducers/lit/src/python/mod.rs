//! The little of Python's syntax that `lit.local.cfg` files use.

mod lexer;
mod parser;

pub use parser::{Expr, Statement, StatementKind, parse};
