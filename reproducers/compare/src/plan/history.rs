//! The commits of a checkout.

use std::path::Path;

use super::error::PlanError;
use crate::bisect::Commits;

/// The first-parent line from the older bound to the newer. `bad` is `HEAD` by default.
pub fn commits(
    repository: &Path,
    good: Option<&str>,
    bad: Option<&str>,
) -> Result<Commits, PlanError> {
    let repository = repro_git::Repository::at(repository);
    let bad = repository.resolve(bad.unwrap_or("HEAD"))?;
    let (mut hashes, range) = match good.map(|good| repository.resolve(good)).transpose()? {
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
    let is_open = hashes.is_empty();
    let listed = repository.output(["rev-list", "--first-parent", "--reverse", &range, "--"])?;
    hashes.extend(listed.lines().map(String::from));
    Ok(Commits { hashes, is_open })
}
