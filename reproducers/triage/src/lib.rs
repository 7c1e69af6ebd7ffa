//! Says for each failure in a log whether a change caused it.
//!
//! The change has two sides, its base and its head. Each runs its own commit's copy of the test on
//! its own commit's tools.

mod build_error;
mod change;
mod history;
mod judge;
mod report;
mod sides;

pub use change::{Change, Triager};
pub use history::{History, Label, Posted};
pub use report::{Judged, Triage, Verdict};
pub use sides::Error;
