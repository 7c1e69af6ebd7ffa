//! lit's shell, with the utilities that LLVM's tests use.

mod glob;
mod interpreter;
mod parser;
mod session;
mod utilities;
mod writer;

pub(crate) use interpreter::run_script;
pub use parser::{Command, Connector, List, Redirection, SyntaxError, Word, parse};
pub use session::{Ran, Setup, Shell, Stage};
pub(crate) use utilities::run as run_utility;
