//! Interprets the little Python that `lit.local.cfg` files use. Nothing in it touches the host.

mod interpreter;
mod library;
mod value;

pub use interpreter::{World, run};
pub use value::{Stop, Value};
