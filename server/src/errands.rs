//! The short runs that a server makes itself, while its client waits: importing a log's failures
//! from its checkout, and trying a text that is not stored.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use repro_compare::plan::{Pin, PlanError, Shelf};
use repro_import::{Case, ImportError, Imported, Source};
use repro_model::Outcome;
use repro_runner::draft::Changes;
use repro_runner::{RunOptions, Test};
use repro_sandbox::{Cancel, Limits, Toolchain};
use repro_toolchain::Store;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::task::Failure;
use crate::{Error, Result};

/// How many run at once. A test reads its inputs long before these limits.
const AT_ONCE: usize = 2;
const LIMITS: Limits = Limits {
    time: Duration::from_secs(10),
    memory: 1 << 30,
    output: 64 << 20,
    files: 256 << 20,
    depth: 16,
};

pub struct Errands {
    checkout: Option<PathBuf>,
    shelf: Arc<Shelf>,
    turns: Arc<Semaphore>,
}

/// Why a case has no bundle.
pub struct Refusal {
    pub reason: String,
    pub missing: Vec<String>,
}

/// Stops a run whose client has gone.
struct CancelOnDrop(Cancel);

impl Errands {
    pub fn new(store: Store, checkout: Option<PathBuf>) -> Result<Self> {
        let resolve = |folder: PathBuf| {
            let resolved = folder.read_dir().and_then(|_| folder.canonicalize());
            resolved.map_err(Error::io(format!("read {}", folder.display())))
        };
        Ok(Self {
            checkout: checkout.map(resolve).transpose()?,
            shelf: Arc::new(Shelf::new(store)),
            turns: Arc::new(Semaphore::new(AT_ONCE)),
        })
    }

    /// This blocks. Its errors are for the client, so they name no path of the server.
    pub fn source(&self, commit: Option<&str>, supplied: Changes) -> Result<Source, String> {
        let source = match (&self.checkout, commit) {
            (None, None) => Source::empty(),
            (None, Some(_)) => {
                return Err("the server has no checkout to take a commit from".to_owned());
            }
            (Some(checkout), None) => {
                let source =
                    Source::folder(checkout).or(Err("the server cannot read its checkout"))?;
                source.named("the server's checkout")
            }
            (Some(checkout), Some(commit)) => {
                let source = Some(commit)
                    .filter(|commit| repro_git::is_plain_revision(commit))
                    .and_then(|commit| Source::commit(checkout, commit).ok())
                    .ok_or_else(|| format!("the server's checkout has no commit {commit:?}"))?;
                source.named(format!("commit {commit} of the server's checkout"))
            }
        };
        source
            .with_files(supplied)
            .map_err(|error| format!("the files cannot be used: {error}"))
    }

    pub async fn import(
        &self,
        case: Case,
        source: Arc<Source>,
        toolchain: Pin,
    ) -> Result<Result<Imported, Refusal>> {
        let import =
            move |toolchain: &_, options: &_| Ok(case.import(&source, toolchain, options)?);
        let imported = self.on(toolchain, RunOptions::default(), import).await?;
        Ok(imported.unwrap_or_else(|Failure(reason)| {
            Err(Refusal {
                reason,
                missing: Vec::new(),
            })
        }))
    }

    pub async fn run(&self, test: Test, toolchain: Pin, options: RunOptions) -> Result<Outcome> {
        let run = move |toolchain: &_, options: &_| repro_runner::run(&test, toolchain, options);
        let ran = self.on(toolchain, options, run).await?;
        let ran = ran.and_then(|ran| ran.map_err(|error| Failure::of(error.into())));
        ran.map_err(|Failure(reason)| PlanError::Invalid(reason).into())
    }

    async fn on<T: Send + 'static>(
        &self,
        toolchain: Pin,
        options: RunOptions,
        work: impl FnOnce(&Arc<Toolchain>, &RunOptions) -> T + Send + 'static,
    ) -> Result<Result<T, Failure>> {
        let turn = self.turns.clone().acquire_owned().await;
        let (shelf, guard) = (self.shelf.clone(), CancelOnDrop(Cancel::default()));
        let options = RunOptions {
            limits: LIMITS,
            cancel: guard.0.clone(),
            ..options
        };
        let done = spawn_blocking(move || {
            let _turn = turn;
            Ok(work(
                &shelf.open(&toolchain).map_err(Failure::of)?,
                &options,
            ))
        });
        Ok(done.await?)
    }
}

impl From<ImportError> for Refusal {
    fn from(error: ImportError) -> Self {
        Self {
            reason: error.to_string(),
            missing: error.missing(),
        }
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
