/// Why a file operation failed. The messages are glibc's, because tests match them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FsError {
    #[error("No such file or directory")]
    NotFound,
    #[error("File exists")]
    Exists,
    #[error("Not a directory")]
    NotFolder,
    #[error("Is a directory")]
    IsFolder,
    #[error("Directory not empty")]
    NotEmpty,
    #[error("Permission denied")]
    Denied,
    #[error("Too many levels of symbolic links")]
    Loop,
    #[error("Invalid argument")]
    Invalid,
    #[error("File name too long")]
    NameTooLong,
    #[error("No space left on device")]
    NoSpace,
    #[error("Too many open files")]
    TooManyOpen,
    #[error("Argument list too long")]
    ListTooLong,
    #[error("Illegal seek")]
    NotSeekable,
    #[error("Bad file descriptor")]
    BadDescriptor,
    /// The step's deadline has passed, or the host failed to supply a file. The step is halted.
    #[error("Input/output error")]
    Halted,
}
