use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum DiskError {
    #[error("{} exists and is not {kind}; name another file, or remove it first", path.display())]
    OtherKind { path: PathBuf, kind: &'static str },
    #[error("{} is an input of this command; name another file for the output", .0.display())]
    Input(PathBuf),
    #[error("{} is not empty; name a new folder", .0.display())]
    NotEmpty(PathBuf),
    #[error("cannot write {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl DiskError {
    /// Names `path` in a failure to write it.
    pub fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io {
            path: path.to_owned(),
            cause,
        }
    }
}
