//! From a test or a bundle to its outcome.
//!
//! A [`Test`] comes from a checkout or from a [`Bundle`]. [`run`] gives its outcome on one
//! toolchain, or recalls it from the [`Cache`].

pub mod bundle;
mod command;
pub mod draft;
mod exec;
pub mod fold;
pub mod gallery;
mod headers;
mod reach;
mod record;
mod run;
pub mod signature;
pub mod symptom;
mod test;

pub use bundle::{Bundle, BundleError};
pub use exec::Exec;
pub use headers::Mounted;
pub use reach::Reach;
pub use run::{Cache, CompileObserver, RunError, RunOptions, Session, kind_of, run};
pub use test::{Test, TestError};
