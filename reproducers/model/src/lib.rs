//! Plain data that every other crate shares: outcomes, signatures, suites, and what a bot saw.
//!
//! Nothing here runs a test or reads a file.

mod bot;
pub mod budget;
mod machine;
mod outcome;
mod signature;
mod suite;
pub mod words;

pub use bot::{Bot, Origin, Reproduction, Verdict};
pub use machine::Machine;
pub use outcome::{
    Artifact, Ending, Lacks, LayoutPin, Outcome, Stage, Status, Step, ToolchainKind, WrittenFile,
    short_hash,
};
pub use signature::{CrashReport, FailedCheck, FailureKind, Signature, SourceLine};
pub use suite::{Mounts, Suite};
