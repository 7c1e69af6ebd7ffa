//! Errors as RFC 9457 describes them.

use std::fmt::Display;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use repro_compare::plan::PlanError;
use repro_sandbox::rocm::{Layout, LayoutError};
use serde::Serialize;
use utoipa::ToSchema;

use crate::Error;

#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    status: u16,
    title: &'static str,
    /// The cause, and what to do about it.
    pub detail: String,
    #[serde(skip)]
    retry_after: Option<u64>,
}

impl Problem {
    pub const MEDIA_TYPE: &str = "application/problem+json";

    pub fn new(status: StatusCode, detail: impl Display) -> Self {
        Self {
            status: status.as_u16(),
            title: status.canonical_reason().unwrap_or_default(),
            detail: detail.to_string(),
            retry_after: None,
        }
    }

    pub fn invalid(detail: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no such {what}"))
    }

    pub fn too_large(detail: impl Display) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
    }

    pub fn busy(detail: impl Display, seconds: u64) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, detail).retry_after(seconds)
    }

    fn retry_after(mut self, seconds: u64) -> Self {
        self.retry_after = Some(seconds);
        self
    }
}

/// The server's own troubles go to its log, since they can name its paths and hosts.
impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        use repro_toolchain::Error::{NoMatch, NoToolchains};
        match error {
            Error::Plan(PlanError::Toolchain(error)) => Error::Toolchain(error).into(),
            // Its own message offers a file, which only the command line takes.
            Error::Plan(PlanError::Layout(LayoutError::Unknown { name })) => {
                Self::invalid(format!(
                    "there is no ROCm layout {name:?}; give one of {}",
                    Vec::from_iter(Layout::names()).join(", ")
                ))
            }
            Error::Plan(error) => Self::invalid(error),
            Error::Toolchain(error @ NoMatch { .. }) => Self::invalid(error),
            Error::Toolchain(NoToolchains) => {
                Self::invalid("the server has no toolchain; its operator must install one")
            }
            Error::LostBundle => {
                tracing::error!("{error}");
                Self::new(StatusCode::GONE, error)
            }
            Error::Database(_) | Error::Blobs(_) | Error::Toolchain(_) => {
                tracing::error!("{error}");
                let detail = "the server cannot reach its storage or its mirror";
                Self::new(StatusCode::SERVICE_UNAVAILABLE, detail).retry_after(5)
            }
            _ => {
                tracing::error!("{error}");
                let detail = "the server's log has the cause";
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail)
            }
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).expect("it came from a status");
        let content_type = [(header::CONTENT_TYPE, Self::MEDIA_TYPE)];
        let mut response = (status, content_type, Json(&self)).into_response();
        let headers = response.headers_mut();
        if let Some(seconds) = self.retry_after {
            headers.insert(header::RETRY_AFTER, seconds.into());
        }
        if status == StatusCode::UNAUTHORIZED {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
