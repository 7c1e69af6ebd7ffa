//! The work that workers do: a plan for a bundle, and what is stored of its answer.

mod finished;
mod request;

pub use finished::{Failure, Finished, json, with_link};
pub use request::{Kind, Need, Order, Request, TriageOrder};
