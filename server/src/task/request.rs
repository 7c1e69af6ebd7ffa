//! A plan or a triage as the queue stores it.

use bytes::Bytes;
use repro_compare::plan::{Resolved, Work};
use repro_import::Case;
use repro_runner::Bundle;
use repro_sandbox::Limits;
use repro_sandbox::fs::{Node, Tree};
use repro_triage::{Change, Label};
use serde::{Deserialize, Serialize};

use super::{Failure, json};
use crate::id;

/// The newest form of a stored request that this release reads.
const FORMAT: u32 = 3;

/// All that decides a result. Names are resolved, so equal requests give equal results.
#[derive(Serialize, Deserialize)]
pub struct Request {
    format: u32,
    release: String,
    pub bundle: String,
    #[serde(flatten)]
    pub order: Order,
    /// Sets a request that must be run afresh apart from all others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    nonce: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Order {
    Plan(Resolved),
    Triage { triage: TriageOrder },
}

/// Its bundle has one file, the log, which is thus kept and deleted as any bundle is.
#[derive(Serialize, Deserialize)]
pub struct TriageOrder {
    pub change: Change,
    /// The worker fills in the commit.
    pub label: Label,
    /// Whether the client is trusted to add to the history.
    pub is_remembered: bool,
    pub limits: Limits,
    /// Where the client reaches the server.
    pub base_url: String,
}

/// What a task needs of its worker.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Nothing = 0,
    Checkout = 1,
    Builder = 2,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Run,
    Bisection,
    Diff,
    Reduction,
    Capture,
    Checks,
    Triage,
}

impl Request {
    pub fn new(bundle: String, order: Order) -> Self {
        // A revision can move, and history grows.
        let is_repeatable = matches!(&order, Order::Plan(plan) if !plan.conditions.no_cache)
            && order.need() == Need::Nothing;
        Self {
            format: FORMAT,
            release: env!("CARGO_PKG_VERSION").to_owned(),
            bundle,
            nonce: (!is_repeatable).then(id::random),
            order,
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
}

impl TriageOrder {
    const LOG: &str = "log.txt";

    pub fn pack(log: Bytes) -> crate::Result<Bundle> {
        let mut files = Tree::new();
        files.insert(Self::LOG, Node::file(log));
        Ok(Bundle::standalone(Self::LOG, files)?)
    }

    pub fn cases(log: &Bundle) -> Result<Vec<Case>, Failure> {
        Ok(repro_import::read(
            log.test().read(Self::LOG).unwrap_or_default(),
        )?)
    }
}

impl Order {
    pub fn limits(&self) -> Limits {
        match self {
            Self::Plan(plan) => plan.conditions.limits,
            Self::Triage { triage } => triage.limits,
        }
    }

    pub fn need(&self) -> Need {
        match self {
            Self::Plan(plan) if plan.revisions().is_none() => Need::Nothing,
            Self::Triage { triage } if !triage.change.builds() => Need::Checkout,
            _ => Need::Builder,
        }
    }

    pub fn revisions(&self) -> Vec<&String> {
        match self {
            Self::Plan(plan) => plan.revisions().unwrap_or_default(),
            Self::Triage { triage } => Vec::from_iter(&triage.change.revisions),
        }
    }

    pub fn kind(&self) -> Kind {
        let Self::Plan(plan) = self else {
            return Kind::Triage;
        };
        match plan.work {
            Work::Run { .. } => Kind::Run,
            Work::Bisection { .. } => Kind::Bisection,
            Work::Diff { .. } => Kind::Diff,
            Work::Reduction { .. } => Kind::Reduction,
            Work::Checks(_) => Kind::Checks,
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
            Self::Checks => "check",
            Self::Triage => "triage",
        }
    }

    pub fn event_name(self) -> &'static str {
        match self {
            Self::Bisection => "step",
            Self::Reduction => "progress",
            Self::Run | Self::Diff | Self::Capture | Self::Checks | Self::Triage => "run",
        }
    }
}
