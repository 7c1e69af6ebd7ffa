//! What a run of one test on one toolchain gave.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Reproduction, Signature};

/// The result of a run. It holds no timing, so equal runs on a pack give equal bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    pub toolchain: String,
    #[serde(default)]
    pub llvm_version: String,
    #[serde(default)]
    pub kind: ToolchainKind,
    /// Whether the toolchain has assertions. Without them, a pass says nothing about one.
    #[serde(default = "always")]
    pub assertions: bool,
    pub rocm: LayoutPin,
    pub status: Status,
    /// A hash of the status and of all that the steps printed, piped and wrote.
    pub digest: String,
    /// The cause of a FAIL, an XFAIL or a TIMEOUT.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
    /// Why the test is UNSUPPORTED, UNRESOLVED or TIMEOUT.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Lacks::is_empty")]
    pub lacks: Lacks,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The packages whose headers were supplied, each with its version.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<String>,
    /// How this compares with what a bot saw, if the test was imported from its log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproduction: Option<Reproduction>,
    /// The RUN lines that were started, in order.
    pub steps: Vec<Step>,
}

/// How a toolchain's tools run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ToolchainKind {
    /// As wasm, which gives the same bytes everywhere.
    #[default]
    Pack,
    /// As wasm, in an imitation of Windows.
    WindowsPack,
    /// As Linux executables in a jail.
    Native,
}

impl ToolchainKind {
    /// Such as `pack`, or `native, no assertions`.
    pub fn describe(self, assertions: bool) -> String {
        let kind = match self {
            Self::Pack => "pack",
            Self::WindowsPack => "pack, imitated Windows",
            Self::Native => "native",
        };
        format!("{kind}{}", if assertions { "" } else { ", no assertions" })
    }
}

fn always() -> bool {
    true
}

/// A ROCm layout's name, and the hash of its content.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LayoutPin {
    pub name: String,
    pub hash: String,
}

/// lit's result words.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    Pass,
    Xfail,
    Unsupported,
    Unresolved,
    Timeout,
    Fail,
    Xpass,
}

/// What an UNSUPPORTED test would need in order to run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Lacks {
    pub tools: Vec<String>,
    pub targets: Vec<String>,
    /// Files that were not supplied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<String>,
    /// Whether it needs something that only native toolchains have, such as running a program.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub native: bool,
}

/// One RUN line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub line: u32,
    pub command: String,
    #[serde(flatten)]
    pub ending: Ending,
    /// The middle of a very long output is left out.
    pub stdout: String,
    pub stderr: String,
    pub stages: Vec<Stage>,
    /// The files that it wrote and left in place.
    pub files: Vec<WrittenFile>,
    /// A hash of all the above, in full.
    pub digest: String,
}

/// An exit code or a signal. A step that was cut short has neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Ending {
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
}

/// One command of a step's pipelines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Stage {
    /// The program's name as the RUN line gave it, without a leading `env` or `not`.
    pub program: String,
    /// How the program itself ended, before any `not`.
    #[serde(flatten)]
    pub ending: Ending,
    /// Whether the command counted as a success, after any `not`.
    pub succeeded: bool,
    /// What it sent to the next command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub piped: Option<Artifact>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct WrittenFile {
    pub path: String,
    #[serde(flatten)]
    pub content: Artifact,
}

/// Bytes that a step made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Artifact {
    pub size: u64,
    pub digest: String,
    /// Present if the run was asked to capture, and the bytes are text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl Outcome {
    pub fn new(toolchain: &str, status: Status, reason: Option<String>, steps: Vec<Step>) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(format!("{status} {reason:?}").as_bytes());
        // How far a test came before its time ran out depends on the machine.
        for step in steps.iter().filter(|_| status != Status::Timeout) {
            hasher.update(step.digest.as_bytes());
        }
        Self {
            toolchain: toolchain.to_owned(),
            llvm_version: String::new(),
            kind: ToolchainKind::Pack,
            assertions: true,
            status,
            digest: hasher.finalize().to_string(),
            signature: None,
            reason,
            lacks: Lacks::default(),
            notes: Vec::new(),
            headers: Vec::new(),
            rocm: LayoutPin::default(),
            reproduction: None,
            steps,
        }
    }

    /// The step that ended the test, if one failed or was cut short.
    pub fn failing_step(&self) -> Option<&Step> {
        self.steps.last().filter(|step| !step.ending.is_success())
    }
}

impl Status {
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Pass | Self::Xfail | Self::Unsupported)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Xfail => "XFAIL",
            Self::Unsupported => "UNSUPPORTED",
            Self::Unresolved => "UNRESOLVED",
            Self::Timeout => "TIMEOUT",
            Self::Fail => "FAIL",
            Self::Xpass => "XPASS",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl Lacks {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Ending {
    pub fn is_success(self) -> bool {
        self.exit_code == Some(0)
    }

    /// lit shows a signal as its negative, and kills what runs out of time.
    pub fn as_lit_code(self) -> i32 {
        self.exit_code.unwrap_or(-self.signal.unwrap_or(9))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.exit_code, self.signal) {
            (Some(code), _) => write!(formatter, "exit code {code}"),
            (_, Some(libc::SIGILL)) => formatter.write_str("SIGILL"),
            (_, Some(libc::SIGABRT)) => formatter.write_str("SIGABRT"),
            (_, Some(libc::SIGFPE)) => formatter.write_str("SIGFPE"),
            (_, Some(libc::SIGSEGV)) => formatter.write_str("SIGSEGV"),
            (_, Some(signal)) => write!(formatter, "signal {signal}"),
            (None, None) => formatter.write_str("stopped"),
        }
    }
}

/// The hash that digests and cache keys are made of.
pub fn short_hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}
