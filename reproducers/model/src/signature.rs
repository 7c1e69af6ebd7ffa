//! What a failure is, apart from the toolchain and the paths that it happened on.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The cause of a failure. Two failures are the same if their `id`s and `line`s are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Signature {
    /// A hash of the cause alone, which a reduced test shares with its original.
    pub id: String,
    /// The RUN line that failed.
    pub line: u32,
    pub kind: FailureKind,
    /// The name of the program that failed.
    pub program: String,
    /// One line for a person to read.
    pub summary: String,
    /// The assertion, or the program's complaint, without folders and addresses.
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<FailedCheck>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crash: Option<CrashReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// A FileCheck directive did not hold.
    Check,
    Assertion,
    /// `llvm_unreachable` was reached.
    Unreachable,
    /// `LLVM ERROR:`.
    FatalError,
    /// A signal with no message.
    Crash,
    /// A program exited with an error, or did not when `not` expected one.
    Error,
    Timeout,
}

/// The first directive that did not hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FailedCheck {
    /// The check file's name, or `command line` for `--implicit-check-not`.
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// The line as it stands in the check file.
    pub text: String,
    /// The line of FileCheck's input that it points to: the match, the likely one, or else where
    /// the search began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_text: Option<String>,
    /// The check file's path in the sandbox.
    #[serde(default)]
    pub path: String,
    /// The path in the sandbox of FileCheck's input, unless that was a pipe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_path: Option<String>,
    /// Where the directive was written: in the test, if that was split or gave it as an option.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLine>,
    /// The input's line, if the input is a file of the source tree that the run left alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_source: Option<SourceLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SourceLine {
    /// In the source tree.
    pub path: String,
    pub line: u32,
}

/// What LLVM printed as it died.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CrashReport {
    /// The name of LLVM's source file that holds the assertion or `llvm_unreachable`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_file: Option<String>,
    /// The innermost pass that was running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass: Option<String>,
    /// The input's function that the pass was working on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// The top of the call stack, innermost first, without parameters and template arguments.
    pub frames: Vec<String>,
}

impl Signature {
    /// Whether the program gave up on itself, rather than on its input.
    pub fn is_crash(&self) -> bool {
        !matches!(
            self.kind,
            FailureKind::Check | FailureKind::Error | FailureKind::Timeout
        )
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "RUN line {}: {}", self.line, self.summary)
    }
}
