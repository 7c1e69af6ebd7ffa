//! lit's shell, with the utilities that LLVM's tests use.

mod glob;
mod interpreter;
mod parser;
mod programs;
mod session;
mod utilities;
mod writer;

pub use interpreter::Stage;
use interpreter::run_script;
pub use parser::{Command, Connector, List, Redirection, SyntaxError, Word, parse};
pub use session::{Input, Ran, Setup, Shell};
pub use utilities::names as utility_names;
pub use writer::{escape_after, from_host, quote};
