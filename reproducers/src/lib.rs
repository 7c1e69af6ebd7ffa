//! Bundles, lit tests, logs, outcomes, comparison and bisection.
//!
//! A [`Test`] comes from a checkout or from a [`Bundle`]. [`run`] gives its [`Outcome`] on one
//! toolchain.

pub mod bot;
pub mod bundle;
pub mod gallery;
pub mod import;
pub mod lit;
pub mod log;
mod named_paths;
mod outcome;
mod run;
mod test;

pub use bundle::{Bundle, BundleError};
pub use outcome::{Artifact, Ending, Lacks, LayoutPin, Outcome, Stage, Status, Step, WrittenFile};
pub use run::{Cache, CompileObserver, RunError, RunOptions, Session, run};
pub use test::{Suite, Test, TestError};
