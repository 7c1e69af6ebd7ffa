//! Why a request failed. No message names the address, which can hold a password.

use std::io::{self, ErrorKind};
use std::time::Duration;

use ureq::http::StatusCode;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the answer was {status}")]
    Status {
        status: StatusCode,
        /// The start of the answer, which may explain it.
        body: Vec<u8>,
        retry_after: Option<Duration>,
    },
    #[error("the connection stalled")]
    Stalled,
    #[error("the connection was cut off ({0})")]
    CutOff(io::Error),
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}; if a private authority signed its certificate, name that in SSL_CERT_FILE")]
    Certificate(String),
    #[error("{0} does not hold the address of a proxy")]
    Proxy(&'static str),
    #[error("it is larger than the expected {0} bytes")]
    TooLarge(u64),
    #[error("the server resumed it at the wrong place")]
    WrongRange,
    #[error("cannot save it: {0}")]
    Save(io::Error),
}

impl Error {
    /// Whether the same request may well succeed in a moment.
    pub(crate) fn is_passing(&self) -> bool {
        match self {
            Self::Status { status, .. } => matches!(status.as_u16(), 408 | 429 | 500 | 502..=504),
            Self::Stalled | Self::CutOff(_) => true,
            _ => false,
        }
    }
}

impl From<ureq::Error> for Error {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::Timeout(_) => Self::Stalled,
            ureq::Error::Io(cause) => match cause.kind() {
                ErrorKind::TimedOut => Self::Stalled,
                ErrorKind::UnexpectedEof
                | ErrorKind::ConnectionReset
                | ErrorKind::ConnectionAborted
                | ErrorKind::BrokenPipe => Self::CutOff(cause),
                // This is how a failed TLS handshake arrives.
                ErrorKind::InvalidData => Self::Certificate(cause.to_string()),
                _ => Self::Unreachable(cause.to_string()),
            },
            other => Self::Unreachable(other.to_string()),
        }
    }
}
