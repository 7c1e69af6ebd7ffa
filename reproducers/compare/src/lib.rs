//! Everything that takes more than one run: the grid, diffs, bisection and reduction.
//!
//! The command line and the API ask for these through a [`plan`]. Each gives plain data, and
//! [`markdown`] is a function of that.

pub mod bisect;
mod cell;
pub mod checks;
mod compilers;
pub mod diff;
pub mod markdown;
mod matrix;
pub mod plan;
pub mod reduce;
mod repeat;
mod transcript;

pub use cell::{Cell, Finding};
pub use matrix::{Group, Matrix};
pub use repeat::{Repeats, Tally};

/// A result names its new bundle, which is stored apart from it.
fn as_id<S: serde::Serializer>(
    bundle: &repro_runner::Bundle,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&bundle.id())
}
