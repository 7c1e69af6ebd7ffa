//! Everything that takes more than one run: the grid, diffs, bisection and reduction.
//!
//! Each gives plain data, and [`markdown`] is a function of that.

pub mod bisect;
mod cell;
mod compilers;
pub mod diff;
pub mod markdown;
mod matrix;
pub mod reduce;

pub use cell::{Cell, Finding};
pub use matrix::{Group, Matrix};
