use repro_model::Status;

/// The program's exit codes, which suit `git bisect run`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    BadInput = 2,
    CannotRun = 125,
    /// An error of `repro run`. git would blame the commit for any lower code, and stops at this.
    NoVerdict = 128,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Unsupported => Self::CannotRun,
            _ if status.is_failure() => Self::Failure,
            _ => Self::Success,
        }
    }
}
