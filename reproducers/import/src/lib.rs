//! Turns what a person was sent into bundles: a log's failures, a crash, or lld's archive.
//!
//! [`read`] gives the [`Case`]s in a file, and [`Case::import`] makes one a bundle with inputs from
//! a [`Source`]. Commands from a log run only in the sandbox.

mod case;
mod crash;
mod error;
mod explorer;
mod failure;
mod git;
mod imported;
pub mod intake;
mod issue;
mod lines;
mod missing;
mod paths;
mod source;

pub use case::{Case, listing, read};
pub use error::ImportError;
pub use imported::Imported;
pub use source::{Source, Wanted};
