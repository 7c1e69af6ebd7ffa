//! Makes bundles from a log's failures. That needs the checkout, so the server does it itself.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use repro_compare::plan::{Pin, Shelf};
use repro_import::{Case, ImportError, Imported, Source};
use repro_runner::RunOptions;
use repro_runner::draft::Changes;
use repro_sandbox::{Cancel, Limits};
use repro_toolchain::Store;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::task::Failure;
use crate::{Error, Result};

/// How many tests run at once to find their inputs, which they read long before these limits.
const AT_ONCE: usize = 2;
const LIMITS: Limits = Limits {
    time: Duration::from_secs(10),
    memory: 1 << 30,
    output: 64 << 20,
    files: 256 << 20,
    depth: 16,
};

pub struct Importer {
    checkout: Option<PathBuf>,
    shelf: Arc<Shelf>,
    turns: Arc<Semaphore>,
}

/// Why a case has no bundle.
pub struct Refusal {
    pub reason: String,
    pub missing: Vec<String>,
}

/// Stops an import whose client has gone.
struct CancelOnDrop(Cancel);

impl Importer {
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
        let turn = self.turns.clone().acquire_owned().await;
        let (shelf, guard) = (self.shelf.clone(), CancelOnDrop(Cancel::default()));
        let options = RunOptions {
            limits: LIMITS,
            cancel: guard.0.clone(),
            ..RunOptions::default()
        };
        let imported = spawn_blocking(move || {
            let _turn = turn;
            let toolchain = shelf.open(&toolchain).map_err(|error| Refusal {
                reason: Failure::of(error).0,
                missing: Vec::new(),
            })?;
            Ok(case.import(&source, &toolchain, &options)?)
        });
        Ok(imported.await?)
    }
}

impl From<ImportError> for Refusal {
    fn from(error: ImportError) -> Self {
        Self {
            reason: error.to_string(),
            missing: match error {
                ImportError::NoTest { tried, .. } => tried.into_iter().take(1).collect(),
                ImportError::NoInput { files, .. } => files,
                _ => Vec::new(),
            },
        }
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
