//! Finds lit failures in whatever a person was sent: a mail, a comment, a CI log or a report.
//!
//! A log has three layers that vary independently. The *transport* (timestamps, quoting, colour)
//! is wrapped round lit's *frame* (result lines, banners, the summary), which holds a *body* (the
//! RUN lines and their output). Reading only parses text; nothing in a log is run.
//!
//! ```
//! let log = repro_logs::read(b"> FAIL: LLVM :: CodeGen/X86/a.ll (1 of 2)\n")?;
//! assert_eq!(log.failures[0].test, "CodeGen/X86/a.ll");
//! # Ok::<(), repro_logs::LogError>(())
//! ```

mod body;
mod crash;
mod failures;
mod found;
mod frame;
mod name;
mod other;
mod read;
mod reports;
#[cfg(test)]
mod tests;
mod transport;

pub use found::{Command, Crash, Failure, ListedFailure, Listing, Log, LogError, MAX_BYTES, Other};
use found::{MAX_FAILURES, failure_status};
pub use name::project_folder;
pub use read::read;
