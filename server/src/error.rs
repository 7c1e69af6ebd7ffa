use std::io;

use repro_runner::BundleError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the database: {0}")]
    Database(#[from] sqlx::Error),
    #[error("cannot bring the database up to date: {0}")]
    Migration(sqlx::migrate::MigrateError),
    #[error("a newer release of repro has changed the database; upgrade repro")]
    NewerDatabase,
    #[error("cannot use the bundle store: {0}")]
    Blobs(#[from] object_store::Error),
    #[error("the S3 bucket does not exist; create it, or correct --blobs or REPRO_BLOBS")]
    NoBucket,
    #[error("the server has lost the bundle's file; uploading it again repairs this")]
    LostBundle,
    #[error(
        "another program is reading the database, whose log still has what was deleted; try again"
    )]
    LogInUse,
    #[error("a stored bundle cannot be read: {0}")]
    Bundle(#[from] BundleError),
    #[error("a stored record cannot be read: {0}")]
    Record(#[from] serde_json::Error),
    #[error(transparent)]
    Toolchain(#[from] repro_toolchain::Error),
    #[error(transparent)]
    Plan(#[from] repro_compare::plan::PlanError),
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
    #[error("{0}")]
    Invalid(String),
    #[error("internal error: {0}")]
    Panic(#[from] tokio::task::JoinError),
}

impl Error {
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        let action = action.into();
        |cause| Self::Io { action, cause }
    }
}
