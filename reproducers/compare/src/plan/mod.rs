//! What a user asks for, as data, and the one way from that to an answer.
//!
//! The command line makes a [`Plan`] from its arguments, and the API from JSON. [`Plan::resolve`]
//! turns its names into a [`Resolved`] plan, which can be stored and sent to another machine.
//! An [`Executor`] runs that on a test, and gives an [`Answer`].

mod answer;
mod checkout;
mod command;
mod commit_builds;
mod error;
mod execute;
mod request;
mod resolve;
mod resolved;
mod shelf;

pub use answer::{Answer, Event};
pub use checkout::Checkout;
pub use commit_builds::CommitBuilds;
pub use error::PlanError;
pub use execute::Executor;
pub use request::{Conditions, Goal, LayoutChoice, Plan, Search, Spot};
pub use resolved::{Candidates, Pin, Place, Resolved, Work};
pub use shelf::Shelf;
