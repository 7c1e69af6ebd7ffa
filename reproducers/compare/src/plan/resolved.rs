//! A plan whose names have been looked up. Servers store these, so a new field needs a default.

use std::time::Duration;

use repro_runner::{RunOptions, Test};
use repro_sandbox::Description;
use repro_sandbox::rocm::Layout;
use serde::{Deserialize, Serialize};

use super::error::PlanError;
use super::request::{Conditions, LayoutChoice};
use crate::diff::DiffOptions;
use crate::reduce::Keep;

/// With a test, this is all that decides an answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resolved {
    #[serde(flatten)]
    pub conditions: Conditions,
    pub work: Work,
}

/// A layout of `None` is the test's own, and lists of toolchains to search come oldest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    Run {
        toolchains: Vec<Pin>,
        layouts: Vec<Option<LayoutChoice>>,
        repeat: Option<u32>,
        #[serde(default)]
        brief: bool,
    },
    Bisection {
        candidates: Candidates,
        any_failure: bool,
        #[serde(default)]
        output: bool,
    },
    Diff {
        sides: [Place; 2],
        options: DiffOptions,
    },
    /// With `between` there are two toolchains.
    Reduction {
        toolchains: Vec<Pin>,
        layout: Option<LayoutChoice>,
        time: Duration,
        #[serde(default)]
        between: Option<Keep>,
    },
    Checks(Place),
    Capture(Place),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Candidates {
    /// Packs, all of which are tried.
    Toolchains(Vec<Pin>, Option<LayoutChoice>),
    /// Each is a large download, so they are tried from the newest back to the first change.
    Native(Vec<Pin>, Option<LayoutChoice>),
    Layouts(Pin, Vec<String>),
    /// On the newest toolchain that fails, or else the newest.
    Passes(Vec<Pin>, Option<LayoutChoice>),
    /// The bounds are revisions, which only the executor's checkout can look up.
    Commits {
        good: Option<String>,
        bad: Option<String>,
        layout: Option<LayoutChoice>,
    },
}

/// One build of a toolchain, since a name can be built again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub name: String,
    /// Its content id.
    pub hash: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub toolchain: Pin,
    pub layout: Option<LayoutChoice>,
}

impl Resolved {
    /// Whether [`Self::check`] could refuse some test.
    pub fn depends_on_test(&self) -> bool {
        let is_foreign = |choice: &LayoutChoice| matches!(choice, LayoutChoice::Named(name) if Layout::builtin(name).is_err());
        self.conditions.bot_paths || self.work.layouts().into_iter().any(is_foreign)
    }

    /// The revisions that it names, if it is a search that builds commits.
    pub fn revisions(&self) -> Option<Vec<&String>> {
        match &self.work {
            Work::Bisection {
                candidates: Candidates::Commits { good, bad, .. },
                ..
            } => Some(good.iter().chain(bad).collect()),
            _ => None,
        }
    }

    /// Whether it holds whole layouts, which can be large.
    pub fn gives_layouts(&self) -> bool {
        self.work
            .layouts()
            .iter()
            .any(|it| matches!(it, LayoutChoice::Given(_)))
    }

    /// Says before anything is run whether the plan suits `test`.
    pub fn check(&self, test: &Test) -> Result<(), PlanError> {
        self.conditions.apply(test, RunOptions::default())?;
        let mut choices = self.work.layouts().into_iter();
        choices.try_for_each(|choice| choice.layout(test).map(drop))
    }
}

impl Work {
    /// The places of a diff or a capture.
    pub fn places(&self) -> &[Place] {
        match self {
            Self::Diff { sides, .. } => sides,
            Self::Capture(place) => std::slice::from_ref(place),
            _ => &[],
        }
    }

    pub(super) fn layouts(&self) -> Vec<&LayoutChoice> {
        match self {
            Self::Run { layouts, .. } => layouts.iter().flatten().collect(),
            Self::Diff { sides, .. } => sides.iter().flat_map(|side| &side.layout).collect(),
            Self::Bisection { candidates, .. } => candidates.layout().into_iter().collect(),
            Self::Reduction { layout, .. }
            | Self::Checks(Place { layout, .. })
            | Self::Capture(Place { layout, .. }) => layout.iter().collect(),
        }
    }
}

impl Candidates {
    pub(super) fn layout(&self) -> Option<&LayoutChoice> {
        match self {
            Self::Layouts(..) => None,
            Self::Toolchains(_, layout)
            | Self::Native(_, layout)
            | Self::Passes(_, layout)
            | Self::Commits { layout, .. } => layout.as_ref(),
        }
    }
}

impl From<&Description> for Pin {
    fn from(toolchain: &Description) -> Self {
        Self {
            name: toolchain.name.clone(),
            hash: toolchain.id.clone(),
        }
    }
}

impl LayoutChoice {
    pub fn layout(&self, test: &Test) -> Result<Layout, PlanError> {
        match self {
            Self::Given(layout) => Ok(layout.clone()),
            Self::Named(name) => Layout::builtin(name).or_else(|unknown| {
                let own = test.rocm.clone().filter(|own| own.name() == name);
                Ok(own.ok_or(unknown)?)
            }),
        }
    }
}

impl Conditions {
    pub(super) fn apply(&self, test: &Test, base: RunOptions) -> Result<RunOptions, PlanError> {
        let bot_mounts = test.bot.as_ref().and_then(|bot| bot.mounts.clone());
        PlanError::unless(
            !self.bot_paths || bot_mounts.is_some(),
            "--bot-paths needs a bundle that was imported from a log with paths in it",
        )?;
        Ok(RunOptions {
            limits: self.limits,
            mounts: bot_mounts.filter(|_| self.bot_paths).unwrap_or_default(),
            default_triple: self.default_triple.clone(),
            cache: base.cache.filter(|_| !self.no_cache),
            ..base
        })
    }
}
