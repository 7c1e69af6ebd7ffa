//! A checkout, and the commits that its revisions mean.

use std::path::PathBuf;

use repro_git::Repository;

use super::error::PlanError;

/// A checkout of llvm-project whose commits may be read and built.
#[derive(Clone, Debug)]
pub struct Checkout {
    pub folder: PathBuf,
    /// The remote from which revisions are fetched, if any.
    pub remote: Option<String>,
    /// Whether its commits may be strangers', so that they are built in a jail.
    pub jailed: bool,
    /// Whether the builds that an answer names stay installed.
    pub keeps_builds: bool,
}

impl Checkout {
    /// The checkout of this machine's own user.
    pub fn own(folder: PathBuf) -> Self {
        Self {
            folder,
            remote: None,
            jailed: false,
            keeps_builds: true,
        }
    }

    pub fn repository(&self) -> Repository {
        Repository::at(&self.folder)
    }

    /// The full hash. A branch or a reference means the remote's, where the remote has it.
    pub fn resolve(&self, revision: &str) -> Result<String, PlanError> {
        let repository = self.repository();
        let (name, steps) = revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let is_settled = name == "HEAD"
            || repository
                .resolve(name)
                .is_ok_and(|it| it.starts_with(name));
        let remote = self.remote.as_ref().filter(|_| !is_settled);
        Ok(
            match remote
                .map(|remote| repository.fetch(remote, name))
                .transpose()?
            {
                Some(Some(fetched)) => repository.resolve(&(fetched + steps))?,
                _ => repository.resolve(revision)?,
            },
        )
    }

    /// The first-parent line from the older bound to the newer. `bad` is `HEAD` by default.
    pub fn commits(&self, good: Option<&str>, bad: Option<&str>) -> Result<Vec<String>, PlanError> {
        let repository = self.repository();
        let bad = self.resolve(bad.unwrap_or("HEAD"))?;
        let (mut hashes, range) = match good.map(|good| self.resolve(good)).transpose()? {
            None => (Vec::new(), bad),
            Some(good) => {
                PlanError::unless(
                    good != bad,
                    format!("the good and the bad commit are both {good:.12}"),
                )?;
                let base = repository.output(["merge-base", &good, &bad]);
                let base = base.or(Err(PlanError::Invalid(
                    "the two commits share no history".into(),
                )))?;
                PlanError::unless(
                    base == good || base == bad,
                    format!(
                        "neither commit descends from the other; their branches part at {base:.12}, so give that as a bound"
                    ),
                )?;
                let newer = if base == good { bad } else { good };
                (vec![base.clone()], format!("{base}..{newer}"))
            }
        };
        let listed =
            repository.output(["rev-list", "--first-parent", "--reverse", &range, "--"])?;
        hashes.extend(listed.lines().map(String::from));
        Ok(hashes)
    }
}
