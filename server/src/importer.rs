//! Makes bundles from a log's failures. That needs the checkout, so the server does it itself.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use repro_import::{Case, ImportError, Imported, Source};
use repro_runner::RunOptions;
use repro_runner::draft::{self, Changes};
use repro_sandbox::fs::{HostFolder, Node, Tree};
use repro_sandbox::{Cancel, Limits};
use repro_toolchain::Store;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::toolchains::{Build, Toolchains};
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
    toolchains: Arc<Toolchains>,
    turns: Arc<Semaphore>,
}

/// Where one request's inputs come from.
pub struct Inputs {
    /// Tried in order, until one has the test.
    sources: Vec<Source>,
    supplied: Changes,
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
            toolchains: Arc::new(Toolchains::new(store)),
            turns: Arc::new(Semaphore::new(AT_ONCE)),
        })
    }

    /// This blocks. Its errors are for the client, so they name no path of the server.
    pub fn inputs(&self, commit: Option<&str>, supplied: Changes) -> Result<Inputs, String> {
        let mut relative = supplied.clone();
        relative.retain(|file, content| !file.starts_with('/') && content.is_some());
        let with_supplied = |tree| match draft::apply(tree, &relative) {
            Ok(tree) => Ok(Source::files(tree)),
            Err(error) => Err(format!("the files cannot be used: {error}")),
        };
        let sources = match (&self.checkout, commit) {
            (None, None) => vec![with_supplied(Tree::new())?],
            (None, Some(_)) => {
                return Err("the server has no checkout to take a commit from".to_owned());
            }
            (Some(checkout), None) => {
                // A log's RUN lines can read anything here, and `.git/config` may hold a password.
                let mut visible = Tree::new();
                for (name, node) in Node::Host(HostFolder::new(checkout)).children() {
                    if !name.starts_with('.') {
                        visible.insert(&name, node);
                    }
                }
                vec![with_supplied(visible)?.named("the server's checkout")]
            }
            (Some(checkout), Some(commit)) => {
                let is_plain = |it: char| it.is_ascii_alphanumeric() || "._/~^-".contains(it);
                let source = Some(commit)
                    .filter(|commit| commit.chars().all(is_plain))
                    .and_then(|commit| Source::commit(checkout, commit).ok())
                    .ok_or_else(|| format!("the server's checkout has no commit {commit:?}"))?;
                let source = source.named(format!("commit {commit} of the server's checkout"));
                vec![source, with_supplied(Tree::new())?]
            }
        };
        Ok(Inputs { sources, supplied })
    }

    pub async fn import(
        &self,
        case: Case,
        inputs: Arc<Inputs>,
        toolchain: Build,
    ) -> Result<Result<Imported, Refusal>> {
        let turn = self.turns.clone().acquire_owned().await;
        let (toolchains, guard) = (self.toolchains.clone(), CancelOnDrop(Cancel::default()));
        let options = RunOptions {
            limits: LIMITS,
            cancel: guard.0.clone(),
            ..RunOptions::default()
        };
        let imported = spawn_blocking(move || {
            let _turn = turn;
            let toolchain = toolchains.open(&toolchain).map_err(|reason| Refusal {
                reason,
                missing: Vec::new(),
            })?;
            let import = |source| case.import(source, &toolchain, &options);
            let mut imported = import(&inputs.sources[0]);
            for source in &inputs.sources[1..] {
                imported = imported.or_else(|first| import(source).map_err(|_| first));
            }
            let completed = imported.and_then(|imported| inputs.complete(imported));
            Ok(completed?)
        });
        Ok(imported.await?)
    }
}

impl Inputs {
    /// Adds the supplied files that the bundle still misses.
    fn complete(&self, mut imported: Imported) -> Result<Imported, ImportError> {
        let mut wanted = self.supplied.clone();
        wanted.retain(|file, _| imported.bundle.manifest.missing.contains(file));
        let is_answered = |note: &String| wanted.keys().any(|file| note.contains(file));
        imported.notes.retain(|note| !is_answered(note));
        imported.bundle = draft::edit(&imported.bundle, wanted)?;
        Ok(imported)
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
