//! Bundles, lit tests, logs, outcomes, comparison and bisection.
//!
//! A [`Test`] comes from a checkout or from a [`Bundle`]. [`run`] gives its [`Outcome`] on one
//! toolchain.

pub mod bisect;
pub mod bot;
pub mod bundle;
mod cell;
mod compilers;
pub mod diff;
mod fold;
pub mod gallery;
pub mod import;
pub mod lit;
pub mod log;
pub mod markdown;
mod matrix;
mod named_paths;
mod outcome;
pub mod reduce;
mod run;
mod signature;
mod test;
mod words;

pub use bundle::{Bundle, BundleError};
pub use cell::{Cell, Finding};
pub use matrix::{Group, Matrix};
pub use outcome::{Artifact, Ending, Lacks, LayoutPin, Outcome, Stage, Status, Step, WrittenFile};
pub use run::{Cache, CompileObserver, RunError, RunOptions, Session, run};
pub use signature::{CrashReport, FailedCheck, FailureKind, Signature};
pub use test::{Suite, Test, TestError};
