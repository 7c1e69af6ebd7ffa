//! A plan in the user's own words: versions, `all`, and defaults left open.

use std::time::Duration;

use repro_sandbox::rocm::{Layout, LayoutError};
use repro_sandbox::{Host, Limits};
use serde::{Deserialize, Serialize};

use crate::bisect::Over;
use crate::diff::DiffOptions;
use crate::reduce::Keep;

#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    pub goal: Goal,
    /// Whether version numbers, `all` and the default mean native releases.
    pub native: bool,
    pub conditions: Conditions,
}

#[derive(Clone, Debug, Serialize)]
pub enum Goal {
    /// Each toolchain on each layout. By default the newest, on the test's own.
    Run {
        toolchains: Vec<String>,
        /// Each toolchain is taken for each of these, or with none as it is.
        hosts: Vec<Host>,
        layouts: Vec<LayoutChoice>,
        /// How many times to run each pair, if not once.
        repeat: Option<u32>,
        /// Whether to leave out the first difference, which takes two more runs to find.
        brief: bool,
    },
    Diff {
        sides: [Spot; 2],
        options: DiffOptions,
    },
    Bisection(Search),
    /// By default on every release that fails as the newest to fail does.
    Reduction {
        spot: Spot,
        time: Duration,
        /// Two toolchains, and the difference between them to keep in place of a failure.
        between: Option<([String; 2], Keep)>,
    },
    /// Fresh CHECK lines.
    Checks(Spot),
    /// One outcome, with the text that was piped and written.
    Capture(Spot),
}

/// A toolchain and a layout. Either may be left to the default.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Spot {
    pub toolchain: Option<String>,
    pub layout: Option<LayoutChoice>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Search {
    pub over: Over,
    pub good: Option<String>,
    pub bad: Option<String>,
    /// What stays the same while the search varies the rest.
    pub spot: Spot,
    /// Whether all failures count as the same, whatever their signatures.
    pub any_failure: bool,
    /// Whether a change of output counts, though the outcome stays.
    pub output: bool,
}

/// A name is that of a built-in layout, or of the test's own. It is never taken for a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum LayoutChoice {
    Named(String),
    Given(Layout),
}

/// What holds for every run of a plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conditions {
    pub limits: Limits,
    /// Whether the limits are lower than a server's own.
    pub has_own_limits: bool,
    /// The host triple to imitate, if not each toolchain's own.
    pub default_triple: Option<String>,
    /// Whether files are at the paths that the bot had.
    pub bot_paths: bool,
    /// Whether to run even if an outcome is known, and not to remember it.
    pub no_cache: bool,
}

impl Plan {
    /// Stands for every release, or for every built-in layout.
    pub const ALL: &str = "all";
}

impl Goal {
    pub const REDUCTION_TIME: Duration = Duration::from_secs(600);
}

impl Spot {
    /// Splits `TOOLCHAIN:LAYOUT`, in which the layout may be left out.
    pub fn split(text: &str) -> (&str, Option<&str>) {
        let parts = text.split_once(':');
        parts.map_or((text, None), |(left, right)| (left, Some(right)))
    }
}

impl LayoutChoice {
    /// For words that the machine's own user typed, which may name a file.
    pub fn name_or_file(text: &str) -> Result<Self, LayoutError> {
        let text = text.trim();
        match Layout::builtin(text).is_err() && text != Plan::ALL {
            true if std::path::Path::new(text).is_file() => Layout::find(text).map(Self::Given),
            _ => Ok(Self::Named(text.to_owned())),
        }
    }

    /// Results name their layouts, so one that differs from a namesake among `others` is renamed.
    pub(super) fn apart_from(self, others: &[Self]) -> Self {
        let clashes = |own: &Layout, other: &Self| matches!(other, Self::Given(it) if it.name() == own.name() && it.hash() != own.hash());
        match &self {
            Self::Given(own) if others.iter().any(|other| clashes(own, other)) => {
                Self::Given(own.distinguished())
            }
            _ => self,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Named(name) => name,
            Self::Given(layout) => layout.name(),
        }
    }
}
