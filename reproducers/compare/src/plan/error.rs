use repro_runner::RunError;
use repro_sandbox::rocm::LayoutError;

use crate::bisect::BoundError;
use crate::checks::ChecksError;
use crate::reduce::ReduceError;

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    /// The plan asks for something that cannot be, for the reason given.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Bound(#[from] BoundError),
    #[error(transparent)]
    Layout(#[from] LayoutError),
    /// Its message can name the machine's paths and its mirror.
    #[error(transparent)]
    Toolchain(#[from] repro_toolchain::Error),
    #[error(transparent)]
    Git(#[from] repro_git::Error),
    #[error("{0} is another build than the one that was chosen; ask again")]
    Rebuilt(String),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Reduce(#[from] ReduceError),
    #[error(transparent)]
    Checks(#[from] ChecksError),
}

impl PlanError {
    pub(super) fn unless(holds: bool, complaint: impl Into<String>) -> Result<(), Self> {
        holds.then_some(()).ok_or(Self::Invalid(complaint.into()))
    }
}
