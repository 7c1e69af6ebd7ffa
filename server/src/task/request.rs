//! A plan as the queue stores it.

use repro_compare::plan::{Resolved, Work};
use serde::{Deserialize, Serialize};

use super::{Failure, json};
use crate::id;

/// The newest form of a stored request that this release reads.
const FORMAT: u32 = 2;

/// All that decides a result. Names are resolved, so equal requests give equal results.
#[derive(Serialize, Deserialize)]
pub struct Request {
    format: u32,
    release: String,
    pub bundle: String,
    #[serde(flatten)]
    pub plan: Resolved,
    /// Sets a request that must be run afresh apart from all others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    nonce: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Run,
    Bisection,
    Diff,
    Reduction,
    Capture,
}

impl Request {
    pub fn new(bundle: String, plan: Resolved) -> Self {
        Self {
            format: FORMAT,
            release: env!("CARGO_PKG_VERSION").to_owned(),
            bundle,
            nonce: plan.conditions.no_cache.then(id::random),
            plan,
        }
    }

    pub fn parse(stored: &str) -> Result<Self, Failure> {
        let request = serde_json::from_str::<Self>(stored).ok();
        let request = request.filter(|request| request.format <= FORMAT);
        Ok(
            request
                .ok_or("the worker is older than the server; its operator must upgrade repro")?,
        )
    }

    pub fn fingerprint(&self) -> String {
        id::hash(json(self))
    }

    pub fn kind(&self) -> Kind {
        match self.plan.work {
            Work::Run { .. } => Kind::Run,
            Work::Bisection { .. } => Kind::Bisection,
            Work::Diff { .. } => Kind::Diff,
            Work::Reduction { .. } => Kind::Reduction,
            Work::Capture(_) => Kind::Capture,
        }
    }
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Bisection => "bisection",
            Self::Diff => "diff",
            Self::Reduction => "reduction",
            Self::Capture => "capture",
        }
    }

    pub fn event_name(self) -> &'static str {
        match self {
            Self::Bisection => "step",
            Self::Reduction => "progress",
            Self::Run | Self::Diff | Self::Capture => "run",
        }
    }
}
