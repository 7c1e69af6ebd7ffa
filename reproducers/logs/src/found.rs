//! What reading a log gives.

use repro_model::{Origin, Status};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The largest log that is read.
pub const MAX_BYTES: u64 = 1 << 30;

/// More than all of LLVM has tests.
pub(crate) const MAX_FAILURES: usize = 200_000;

/// What a log shows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Log {
    /// In order of first appearance, one for each test.
    pub failures: Vec<Failure>,
    /// Stack dumps that belong to no lit test.
    pub crashes: Vec<Crash>,
    pub others: Vec<Other>,
}

/// A failure with nothing to run, such as a build error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Other {
    pub title: String,
    /// The line that tells most about it.
    pub message: String,
}

/// A lit test that did not end as expected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub suite: String,
    /// The test's path in its suite.
    pub test: String,
    pub status: Status,
    pub exit_code: Option<i64>,
    pub commands: Vec<Command>,
    /// The RUN line that failed, if the log tells.
    pub failing_line: Option<u32>,
    /// The seconds after which lit stopped it.
    pub time_limit: Option<u64>,
    /// What the failing RUN line wrote to stderr, shortened, without FileCheck's input dump.
    pub output: String,
    pub origin: Origin,
}

/// A RUN line as the log shows it, with the bot's paths substituted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// Its line in the test. lit did not print one before LLVM 7.
    pub line: Option<u32>,
    /// Empty if the line had no command after substitutions.
    pub text: String,
    /// False if some of the text may have been cut off.
    pub complete: bool,
}

/// A tool's `Stack dump:`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Crash {
    /// The `Program arguments:` line.
    pub command: String,
    /// The dump, from the assertion or error that leads it.
    pub output: String,
    /// The files that clang asked to have attached to a report. They are not in the log.
    pub attachments: Vec<String>,
    /// From a reproducer script: the release that `command` is for, and the driver's arguments.
    pub driver: Option<(u32, String)>,
}

/// The short form of a [`Log`] that `repro import --list --json` prints.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Listing {
    pub failures: Vec<ListedFailure>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ListedFailure {
    pub suite: String,
    pub test: String,
    pub status: Status,
    pub exit_code: Option<i64>,
    /// How many RUN lines the log shows.
    pub commands: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("the log is empty")]
    Empty,
    #[error("the log is larger than {} MiB; cut it down to the failing step", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the log has more than {MAX_FAILURES} failures; cut it down to those of interest")]
    TooMany,
    #[error("this is not UTF-8 text; it looks like UTF-16, so save it as UTF-8")]
    Utf16,
    #[error("this is a {format} file, not text; unpack it first")]
    Compressed { format: &'static str },
    #[error("lit's {format} report is damaged: {cause}")]
    Report { format: &'static str, cause: String },
}

impl From<&Failure> for ListedFailure {
    fn from(failure: &Failure) -> Self {
        Self {
            suite: failure.suite.clone(),
            test: failure.test.clone(),
            status: failure.status,
            exit_code: failure.exit_code,
            commands: failure.commands.len(),
        }
    }
}

impl Other {
    pub(crate) const BUILD_ERROR: &str = "a build error in";

    pub fn is_build_error(&self) -> bool {
        self.title.starts_with(Self::BUILD_ERROR)
    }
}

impl Failure {
    /// Whether it is a GoogleTest binary, which has no RUN lines.
    pub fn is_unit_test(&self) -> bool {
        self.suite.ends_with("-Unit") || self.test.starts_with("./") || self.test.contains("/./")
    }

    /// The name that lit gives the test.
    pub fn name(&self) -> String {
        format!("{} :: {}", self.suite, self.test)
    }
}

/// The status that `word` names, if lit counts it as a failure.
pub(crate) fn failure_status(word: &str) -> Option<Status> {
    let failures = [
        Status::Fail,
        Status::Timeout,
        Status::Xpass,
        Status::Unresolved,
    ];
    failures.into_iter().find(|status| status.as_str() == word)
}
