//! Runs the host's `git`, without touching a checkout's work tree or index.
//!
//! ```no_run
//! let repository = repro_git::Repository::at("llvm-project");
//! let commit = repository.resolve("HEAD")?;
//! let subject = repository.output(["log", "-1", "--format=%s", &commit])?;
//! # Ok::<(), repro_git::Error>(())
//! ```

use std::ffi::OsStr;
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// A checkout, any folder in one, or a bare repository.
#[derive(Clone, Debug)]
pub struct Repository(PathBuf);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git did not start: {0}; install it first")]
    NotStarted(io::Error),
    #[error("git failed in {}: {message}", repository.display())]
    Failed {
        repository: PathBuf,
        message: String,
    },
    #[error("{revision:?} is not a commit in {}; fetch it first", repository.display())]
    NoCommit {
        repository: PathBuf,
        revision: String,
    },
}

/// Whether `revision` is a name or a hash with steps back from it, and so no search or option.
pub fn is_plain_revision(revision: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "._/~^-".contains(it);
    (1..=200).contains(&revision.len())
        && !revision.starts_with('-')
        && revision.chars().all(is_plain)
}

impl Repository {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    /// `git` in this repository, for a caller that streams its input or output.
    pub fn command(&self) -> Command {
        let mut command = Command::new("git");
        // Otherwise `git status` would rewrite the user's index.
        command.arg("--no-optional-locks").arg("-C").arg(&self.0);
        command
    }

    /// Runs a short command and returns what it printed, trimmed.
    pub fn output(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<String, Error> {
        self.run(self.command().args(arguments))
    }

    fn run(&self, command: &mut Command) -> Result<String, Error> {
        let output = command
            .stdin(Stdio::null())
            .output()
            .map_err(Error::NotStarted)?;
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if !output.status.success() {
            return Err(Error::Failed {
                repository: self.0.clone(),
                message: text(&output.stderr),
            });
        }
        Ok(text(&output.stdout))
    }

    /// Fetches one branch, reference or full hash, and gives its commit if `remote` has it.
    pub fn fetch(&self, remote: &str, name: &str) -> Result<Option<String>, Error> {
        // This also keeps out all that would make the name a mapping or a pattern.
        let own = format!("refs/repro/{}", name.replace('/', "+"));
        if self.output(["check-ref-format", &own]).is_err() {
            return Ok(None);
        }
        let flags = "fetch --quiet --no-tags --no-write-fetch-head --refmap= --end-of-options";
        let mapping = format!("+{name}:{own}");
        let mut command = self.command();
        command.env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
        match self.run(command.args(flags.split(' ')).args([remote, &mapping])) {
            Err(Error::Failed { message, .. })
                if ["couldn't find remote ref", "not our ref"]
                    .iter()
                    .any(|it| message.contains(it)) =>
            {
                Ok(None)
            }
            fetched => fetched.and_then(|_| self.resolve(&own)).map(Some),
        }
    }

    /// Whether `commit` is `descendant` or comes before it. False if either is unknown here.
    pub fn is_ancestor(&self, commit: &str, descendant: &str) -> bool {
        let words = [
            "merge-base",
            "--is-ancestor",
            "--end-of-options",
            commit,
            descendant,
        ];
        self.output(words).is_ok()
    }

    /// The full id of the commit that `revision` names. A revision is never read as an option.
    pub fn resolve(&self, revision: &str) -> Result<String, Error> {
        let commit = format!("{revision}^{{commit}}");
        match self.output([
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &commit,
        ]) {
            Err(Error::Failed {
                repository,
                message,
            }) if message.is_empty() => Err(Error::NoCommit {
                repository,
                revision: revision.to_owned(),
            }),
            resolved => resolved,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_commit_is_told_from_a_missing_repository() {
        let folder = tempfile::tempdir().unwrap();
        let repository = Repository::at(folder.path());
        assert!(matches!(
            repository.resolve("HEAD"),
            Err(Error::Failed { .. })
        ));
        repository.output(["init"]).unwrap();
        let commit = "-c user.name=test -c user.email=test@example.org commit --allow-empty -m one";
        repository.output(commit.split(' ')).unwrap();
        assert_eq!(repository.resolve("HEAD").unwrap().len(), 40);
        for revision in ["HEAD~1", "--all"] {
            assert!(matches!(
                repository.resolve(revision),
                Err(Error::NoCommit { .. })
            ));
        }
    }
}
