//! Reads requests' bodies within limits.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use futures_util::StreamExt;
use repro_runner::draft::Changes;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;
use utoipa::ToSchema;

use super::{App, Problem};

const MAX_SMALL: u64 = 64 << 10;
const TIME_TO_SEND: Duration = Duration::from_secs(300);

/// A bundle, a log or files.
pub struct Upload {
    pub bytes: Bytes,
    pub is_json: bool,
    /// Its share of the memory for uploads, in KiB.
    _share: Option<OwnedSemaphorePermit>,
}

/// A short JSON body, whatever type it claims: `curl -d` calls it a form.
pub struct Small<T>(pub T);

/// A file's content: text, or any bytes.
#[derive(Deserialize, ToSchema)]
#[serde(
    untagged,
    expecting = "a file must be a string or {\"base64\": \"...\"}"
)]
pub enum FileContent {
    Text(String),
    Binary {
        base64: String,
    },
    /// Removes the file from a copy.
    Removed,
}

/// Bytes as they are, for the API's description.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct Binary(#[expect(dead_code)] Vec<u8>);

/// Files by path.
pub type Files = BTreeMap<String, FileContent>;

impl Upload {
    async fn read(request: Request, app: &App, limit: u64) -> Result<Self, Problem> {
        let too_large = || {
            let kibibytes = limit >> 10;
            Problem::too_large(format!(
                "the body is larger than the limit of {kibibytes} KiB"
            ))
        };
        let (head, body) = request.into_parts();
        let field = |name| head.headers.get(name)?.to_str().ok();
        let declared = field(header::CONTENT_LENGTH).and_then(|length| length.parse().ok());
        if declared.is_some_and(|length: u64| length > limit) {
            return Err(too_large());
        }
        let media_type = field(header::CONTENT_TYPE).and_then(|field| field.split(';').next());
        let is_json =
            media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case("application/json"));

        let mut chunks = body.into_data_stream();
        let (mut bytes, mut share) = (Vec::new(), None::<OwnedSemaphorePermit>);
        let deadline = tokio::time::Instant::now() + TIME_TO_SEND;
        let too_slow = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long");
        while let Some(chunk) = tokio::time::timeout_at(deadline, chunks.next())
            .await
            .map_err(too_slow)?
        {
            let chunk = chunk.map_err(|error| {
                Problem::new(
                    StatusCode::BAD_REQUEST,
                    format!("the body is cut off: {error}"),
                )
            })?;
            let size = bytes.len() + chunk.len();
            if size as u64 > limit {
                return Err(too_large());
            }
            let growth = ((size >> 10) - (bytes.len() >> 10)) as u32;
            let more = app.upload_memory.clone().try_acquire_many_owned(growth);
            let more = more.map_err(|_| Problem::busy("too much is being uploaded", 2))?;
            match &mut share {
                Some(share) => share.merge(more),
                None => share = Some(more),
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(Self {
            bytes: bytes.into(),
            is_json,
            _share: share,
        })
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        let text = self.bytes.strip_prefix("\u{feff}".as_bytes());
        let parsed = axum::Json::from_bytes(text.unwrap_or(&self.bytes));
        let parsed = parsed.map_err(|error| Problem::new(error.status(), error.body_text()))?;
        Ok(parsed.0)
    }
}

impl FromRequest<App> for Upload {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        Self::read(request, app, app.options.max_upload).await
    }
}

impl<T: DeserializeOwned> FromRequest<App> for Small<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        Upload::read(request, app, MAX_SMALL)
            .await?
            .json()
            .map(Self)
    }
}

impl FileContent {
    fn into_bytes(self, path: &str) -> Result<Option<Vec<u8>>, Problem> {
        match self {
            Self::Text(text) => Ok(Some(text.into_bytes())),
            Self::Removed => Ok(None),
            Self::Binary { mut base64 } => {
                base64.retain(|character| !character.is_ascii_whitespace());
                let decoded = STANDARD.decode(base64).map(Some);
                decoded
                    .map_err(|error| Problem::invalid(format!("{path:?} is not base64: {error}")))
            }
        }
    }
}

pub fn decode(files: Files) -> Result<Changes, Problem> {
    let decoded = files.into_iter().map(|(path, content)| {
        let bytes = content.into_bytes(&path)?;
        Ok((path, bytes.map(Bytes::from)))
    });
    decoded.collect()
}

/// Without those that are `null`.
pub fn present(files: Files) -> Result<repro_import::intake::Files, Problem> {
    let files = decode(files)?.into_iter();
    Ok(files
        .filter_map(|(path, content)| Some((path, content?)))
        .collect())
}
