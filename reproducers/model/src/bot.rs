//! What a bot saw, and how a run compares with it.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Machine, Mounts, Status};

/// The failure that a bundle was imported from. All its text comes from a stranger's log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Bot {
    #[serde(flatten)]
    pub origin: Origin,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    /// The seconds after which lit stopped the test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_limit: Option<u64>,
    /// The RUN line that failed, numbered as in the bundle's test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failing_line: Option<u32>,
    /// What that line wrote to stderr, shortened.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diagnostic: String,
    #[serde(default)]
    pub machine: Machine,
    /// The major version of the bot's LLVM.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub llvm_version: Option<u32>,
    /// The major version of the source tree that the test was taken from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_version: Option<u32>,
    /// The commit that the test was taken from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The bot's own paths.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mounts: Option<Mounts>,
}

/// How a run compares with what the bot saw.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reproduction {
    /// Set when the test is newer than the toolchain. It goes before the verdict, since a failure
    /// may then only mean that the toolchain lacks what is being tested.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    pub verdict: Verdict,
    /// What was compared.
    pub reason: String,
    /// How this run's circumstances differ from the bot's.
    pub differences: Vec<String>,
}

impl Reproduction {
    /// One reason for [`Verdict::CannotTell`].
    pub const NO_ASSERTIONS: &str =
        "an assertion failed on the bot, and this toolchain has no assertions";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Verdict {
    #[serde(rename = "reproduced")]
    Reproduced,
    #[serde(rename = "different failure")]
    DifferentFailure,
    #[serde(rename = "not reproduced")]
    NotReproduced,
    /// The test is UNSUPPORTED here, the toolchain lacks the assertion that failed, or the log has no
    /// diagnostic to compare.
    #[serde(rename = "cannot tell")]
    CannotTell,
}

/// Who ran the test, as far as the text around the failure tells.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Origin {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builder: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    /// The build's page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Reproduced => "reproduced",
            Self::DifferentFailure => "different failure",
            Self::NotReproduced => "not reproduced",
            Self::CannotTell => "cannot tell",
        })
    }
}

impl Bot {
    pub fn is_on_windows(&self) -> bool {
        self.machine.system.as_deref() == Some("Windows")
    }
}
