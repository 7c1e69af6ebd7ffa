//! Runs a test to its outcome.

mod cache;
mod files;
mod places;
mod reproduction;
mod session;
mod steps;

use std::sync::Arc;

use repro_model::{Mounts, Outcome, Status};
use repro_sandbox::rocm::Layout;
use repro_sandbox::{Cancel, CompileProgress, Limits, Listener, Toolchain};
use serde::Serialize;

pub use self::cache::Cache;
pub use self::session::{Session, kind_of};
use crate::Test;

/// Everything but the test and the toolchain that decides an outcome. All that is serialized is
/// part of the cache's key.
#[derive(Clone, Default, Serialize)]
pub struct RunOptions {
    pub limits: Limits,
    pub mounts: Mounts,
    /// The host triple to imitate, if not the toolchain's own.
    pub default_triple: Option<String>,
    /// The ROCm layout, if not the test's own. The key holds the one that applies.
    #[serde(skip)]
    pub rocm: Option<Layout>,
    /// Whether to keep the text that steps pipe and write, which a diff needs.
    pub capture: bool,
    /// Varies what is random: a pack's random numbers, and a native program's addresses, which are
    /// fixed with 0.
    pub seed: u64,
    #[serde(skip)]
    pub cancel: Cancel,
    #[serde(skip)]
    pub cache: Option<Cache>,
    /// Hears each run, so with one no outcome is recalled.
    #[serde(skip)]
    pub listener: Option<Arc<dyn Listener>>,
    /// Told how a toolchain's first compile is going.
    #[serde(skip)]
    pub on_compile: Option<Arc<CompileObserver>>,
}

impl RunOptions {
    /// The layout that `test` runs on.
    pub fn layout_for(&self, test: &Test) -> Layout {
        self.rocm.clone().or(test.rocm.clone()).unwrap_or_default()
    }
}

pub type CompileObserver = dyn Fn(CompileProgress) + Send + Sync;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RunError {
    #[error("the run was cancelled")]
    Cancelled,
    #[error("{0}")]
    Sandbox(String),
}

/// Runs `test`, or recalls its outcome. On a thread of [`repro_sandbox::thread_pool`], independent
/// RUN lines run at once.
pub fn run(
    test: &Test,
    toolchain: &Arc<Toolchain>,
    options: &RunOptions,
) -> Result<Outcome, RunError> {
    let mut outcome = run_or_recall(test, toolchain, options)?;
    let bot = test.bot.as_ref();
    outcome.reproduction =
        bot.map(|bot| reproduction::compare(bot, &outcome, toolchain.description(), options));
    Ok(outcome)
}

fn run_or_recall(
    test: &Test,
    toolchain: &Arc<Toolchain>,
    options: &RunOptions,
) -> Result<Outcome, RunError> {
    let entry = options
        .cache
        .as_ref()
        .filter(|_| options.listener.is_none())
        .map(|cache| cache.entry(test, toolchain.description(), options));
    if let Some(outcome) = entry.as_ref().and_then(cache::Entry::load) {
        return Ok(outcome);
    }
    let mut session = Session::new(test, toolchain, options);
    let outcome = session.run()?;
    if let Some(entry) =
        entry.filter(|_| outcome.status != Status::Timeout && !session.is_provisional)
    {
        entry.store(&session, &outcome);
    }
    Ok(outcome)
}
