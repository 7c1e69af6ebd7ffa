//! The work that workers do: what is asked, and the library call that answers it.

use std::fmt::Display;

use repro_reproducers::{Bundle, Outcome, RunError, RunOptions, Status};
use repro_sandbox::Limits;
use repro_sandbox::manifest::Manifest;
use repro_sandbox::rocm::Layout;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id;
use crate::worker::Toolchains;

/// The newest form of a stored request that this release reads.
const FORMAT: u32 = 1;
const MAX_RESULT: usize = 128 << 20;

/// All that decides a result. Names are resolved, so equal requests give equal results.
#[derive(Serialize, Deserialize)]
pub struct Request {
    format: u32,
    release: String,
    pub bundle: String,
    limits: Limits,
    work: Work,
}

/// A layout of `None` is the bundle's own.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    Run {
        toolchains: Vec<Manifest>,
        layouts: Vec<Option<String>>,
    },
}

#[derive(Clone, Copy)]
pub enum Kind {
    Run,
    Bisection,
    Diff,
}

#[derive(Serialize, ToSchema)]
pub struct RunResult {
    pub runs: Vec<Outcome>,
}
pub type BisectionResult = RunResult;

pub struct Finished {
    /// JSON.
    pub result: String,
    /// Markdown.
    pub report: String,
    /// Whether running it again would give the same.
    pub is_repeatable: bool,
    pub cells: Vec<StoredCell>,
}

pub struct StoredCell {
    pub toolchain: String,
    pub layout: String,
    pub data: String,
}

pub enum Failure {
    Cancelled,
    Because(String),
}

impl Request {
    pub fn new(bundle: String, limits: Limits, work: Work) -> Self {
        Self {
            format: FORMAT,
            release: env!("CARGO_PKG_VERSION").to_owned(),
            bundle,
            limits,
            work,
        }
    }

    pub fn parse(stored: &str) -> Result<Self, Failure> {
        let request = serde_json::from_str::<Self>(stored).ok();
        let request = request.filter(|request| request.format <= FORMAT);
        Ok(request.ok_or("the worker is older than the server; its operator must upgrade repro")?)
    }

    pub fn fingerprint(&self) -> String {
        id::hash(json(self))
    }

    pub fn kind(&self) -> Kind {
        match self.work {
            Work::Run { .. } => Kind::Run,
        }
    }

    /// Does the work on this thread's pool. `report` gets the JSON of each part as it is found.
    pub fn execute(
        &self,
        bundle: &Bundle,
        store: &Toolchains,
        options: &RunOptions,
        report: &(dyn Fn(String) + Sync),
    ) -> Result<Finished, Failure> {
        let test = bundle.test();
        let Work::Run { toolchains, layouts } = &self.work;
        let (mut runs, mut cells) = (Vec::new(), Vec::new());
        for manifest in toolchains {
            for layout in layouts {
                let mut options = options.clone();
                options.rocm = layout.as_deref().map(Layout::builtin).transpose()?;
                let outcome = match repro_reproducers::run(&test, &store.open(manifest)?, &options) {
                    Err(RunError::Cancelled) => return Err(Failure::Cancelled),
                    outcome => outcome?,
                };
                report(json(&outcome));
                cells.push(StoredCell { toolchain: build_id(manifest), layout: outcome.rocm.name.clone(), data: json(&outcome) });
                runs.push(outcome);
            }
        }
        let is_repeatable = runs.iter().all(|it| it.status != Status::Timeout);
        let result = json(&run_result(runs));
        if result.len() > MAX_RESULT {
            return Err("too large".into());
        }
        Ok(Finished { result, report: String::new(), is_repeatable, cells })
    }
}

pub fn run_result(runs: Vec<Outcome>) -> RunResult {
    RunResult { runs }
}

pub fn with_link(report: &str, _bundle: &str, _link: &str) -> String {
    report.to_owned()
}

/// Names one build of a toolchain.
pub fn build_id(manifest: &Manifest) -> String {
    id::hash(json(&(&manifest.name, Vec::from_iter(manifest.modules()))))
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data")
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Bisection => "bisection",
            Self::Diff => "diff",
        }
    }

    pub fn event_name(self) -> &'static str {
        match self {
            Self::Bisection => "step",
            Self::Run | Self::Diff => "run",
        }
    }
}

impl<E: Display> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self::Because(cause.to_string())
    }
}
