//! Storing and reading bundles.

use std::collections::BTreeMap;
use std::io::Cursor;

use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use repro_compare::Matrix;
use repro_runner::bundle::Manifest;
use repro_runner::{Bundle, BundleError, draft};
use repro_sandbox::fs::{Node, Tree};
use repro_sandbox::rocm::Layout;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::access::Writer;
use super::body::{self, Binary, FileContent, Upload};
use super::{App, BaseUrl, Problem, Room};

pub const ZSTD: &str = "application/zstd";
/// A file stays in memory for as long as its reader takes. A download is streamed.
const MAX_FILE: usize = 32 << 20;

/// A test with its files, or the changes to a stored bundle.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBundle {
    /// The test's file name. By default its suffix is guessed from the text.
    name: Option<String>,
    /// The test. It is required unless there is a `base`.
    #[schema(example = "; RUN: opt -S %s | FileCheck %s\n; CHECK: @g\n@g = global i8 0\n")]
    text: Option<String>,
    /// One of LLVM's tools with its options, to run on `text`, which then needs no RUN line.
    command: Option<String>,
    /// By path. `null` removes one of the base's files.
    #[serde(default)]
    files: BTreeMap<String, FileContent>,
    /// The id of a bundle to make an edited copy of.
    base: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct BundleLink {
    pub id: String,
    /// The bundle's page.
    url: String,
}

#[derive(Serialize, ToSchema)]
pub struct BundleDescription {
    #[serde(flatten)]
    link: BundleLink,
    /// The name that lit gives the test.
    name: String,
    manifest: Manifest,
    files: Vec<FileEntry>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct FileEntry {
    path: String,
    kind: FileKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    binary: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    /// Only a layout's text files come with their text.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    #[default]
    File,
    Link,
    Folder,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FileQuery {
    /// As the bundle's description gives it.
    path: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OutcomesQuery {
    /// Only on the toolchains with these full names, with commas between them.
    toolchains: Option<String>,
    /// Only on these layouts.
    rocm: Option<String>,
}

/// Store a bundle
#[utoipa::path(post, path = "/bundles",
    request_body(content((NewBundle = "application/json"), (Binary = "application/zstd"))),
    responses((status = 200, description = "The bundle is stored.", body = BundleLink)))]
pub async fn create_bundle(
    State(app): State<App>,
    Extension(base_url): Extension<BaseUrl>,
    Writer(client): Writer,
    upload: Upload,
) -> Result<Json<BundleLink>, Problem> {
    let room = Room::enter(&app).await;
    client.charge_for_size(&app, upload.bytes.len());
    // `curl -d` calls anything a form.
    let bundle = if upload.is_json || upload.bytes.starts_with(b"{") {
        let new: NewBundle = room.run(move || upload.json()).await?;
        let base = match &new.base {
            Some(id) => Some(room.load(id).await?),
            None => None,
        };
        room.run(move || new.build(base)).await?
    } else {
        let limit = app.max_unpacked();
        room.run(move || read(&upload.bytes, limit)).await?
    };
    Ok(Json(store(&app, &base_url, bundle).await?))
}

/// `limit` is the most that it may unpack to.
pub fn read(bytes: &[u8], limit: u64) -> Result<Bundle, Problem> {
    match Bundle::read(Cursor::new(bytes), limit) {
        Err(BundleError::Entry {
            problem: "is too large",
            ..
        }) => Err(BundleError::TooLarge(limit).into()),
        read => Ok(read?),
    }
}

/// Describe a bundle
#[utoipa::path(get, path = "/bundles/{id}", params(("id" = String, Path)),
    responses((status = 200, description = "The bundle.", body = BundleDescription)))]
pub async fn get_bundle(
    State(app): State<App>,
    Extension(base_url): Extension<BaseUrl>,
    Path(id): Path<String>,
) -> Result<Json<BundleDescription>, Problem> {
    let room = Room::enter(&app).await;
    let bundle = room.load(&id).await?;
    Ok(Json(BundleDescription {
        link: BundleLink::new(&base_url, id),
        name: bundle.test().name(),
        files: FileEntry::list(&bundle.files, "", false),
        manifest: bundle.manifest,
    }))
}

/// Read one of a bundle's files
#[utoipa::path(get, path = "/bundles/{id}/file", params(("id" = String, Path), FileQuery),
    responses((status = 200, description = "The file's bytes.", body = Binary,
        content_type = "application/octet-stream")))]
pub async fn get_file(
    State(app): State<App>,
    Path(id): Path<String>,
    Query(query): Query<FileQuery>,
) -> Result<Response, Problem> {
    let room = Room::enter(&app).await;
    let content = room.load(&id).await?.test().read(&query.path);
    let content = content.ok_or_else(|| Problem::not_found("file in the bundle"))?;
    if content.len() > MAX_FILE {
        let detail = format!(
            "the file is larger than {} MiB; download the bundle",
            MAX_FILE >> 20
        );
        return Err(Problem::invalid(detail));
    }
    Ok(content.into_response())
}

/// Download a bundle
#[utoipa::path(get, path = "/bundles/{id}/download", params(("id" = String, Path)),
    responses((status = 200, description = "The .tar.zst file.", body = Binary,
        content_type = "application/zstd")))]
pub async fn download_bundle(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<Response, Problem> {
    let download = app.storage.download(&id).await?;
    let (size, chunks) = download.ok_or_else(|| Problem::not_found("bundle"))?;
    let disposition = format!("attachment; filename=\"repro-{id:.12}.tar.zst\"");
    let headers = [
        (header::CONTENT_TYPE, ZSTD.to_owned()),
        (header::CONTENT_LENGTH, size.to_string()),
        (header::CONTENT_DISPOSITION, disposition),
    ];
    Ok((headers, axum::body::Body::from_stream(chunks)).into_response())
}

/// List the outcomes that runs have found so far
#[utoipa::path(get, path = "/bundles/{id}/outcomes", params(("id" = String, Path), OutcomesQuery),
    responses((status = 200, description = "Oldest toolchain first.", body = Matrix)))]
pub async fn get_outcomes(
    State(app): State<App>,
    Path(id): Path<String>,
    Query(query): Query<OutcomesQuery>,
) -> Result<Json<Matrix>, Problem> {
    let Matrix { test, mut runs, .. } = app.known_outcomes(&id).await?;
    let is_in = |list: &Option<String>, name: &str| {
        list.iter().all(|list| list.split(',').any(|it| it == name))
    };
    runs.retain(|run| {
        is_in(&query.toolchains, &run.toolchain) && is_in(&query.rocm, &run.rocm.name)
    });
    Ok(Json(Matrix::new(test, runs)))
}

impl App {
    /// What runs have found for a bundle on the toolchains that are still on offer.
    pub async fn known_outcomes(&self, id: &str) -> Result<Matrix, Problem> {
        let name = self.storage.bundle_name(id).await?;
        let name = name.ok_or_else(|| Problem::not_found("bundle"))?;
        let catalog = self.catalog.snapshot().await?;
        let mut placed = Vec::new();
        for (build, outcome) in self.storage.cells(id).await? {
            let mut toolchains = catalog.available.iter();
            let column = Layout::names().position(|name| name == outcome.rocm.name);
            if let Some(row) = toolchains.position(|it| it.id == build) {
                placed.push(((row, column), outcome));
            }
        }
        placed.sort_by_key(|(place, _)| *place);
        let outcomes = placed.into_iter().map(|(_, outcome)| outcome);
        Ok(Matrix::new(name, outcomes.collect()))
    }
}

pub async fn store(app: &App, base_url: &BaseUrl, bundle: Bundle) -> Result<BundleLink, Problem> {
    let sizes = bundle.files.walk().into_iter().map(|(_, node)| match node {
        Node::File { content, .. } => content.size(),
        _ => 0,
    });
    if sizes.sum::<u64>() > app.max_unpacked() {
        return Err(BundleError::TooLarge(app.max_unpacked()).into());
    }
    let id = app.storage.put_bundle(bundle).await?;
    Ok(BundleLink::new(base_url, id))
}

impl NewBundle {
    fn build(self, base: Option<Bundle>) -> Result<Bundle, Problem> {
        let mut files = body::decode(self.files)?;
        match (base, self.text, self.name) {
            (None, Some(text), Some(name))
                if let Some(command) = &self.command
                    && files.is_empty() =>
            {
                Ok(draft::of_command(name, text.into(), command)?)
            }
            _ if self.command.is_some() => Err(Problem::invalid(
                "a `command` takes a `name` and a `text`, and nothing else",
            )),
            (None, Some(text), name) => Ok(draft::new(name, text.into(), files)?),
            (None, None, _) => Err(Problem::invalid(
                "give the test as `text`, or name a `base`",
            )),
            (Some(_), _, Some(_)) => Err(Problem::invalid("a copy of a `base` keeps its `name`")),
            (Some(base), text, None) => {
                files.extend(text.map(|text| (base.manifest.test.clone(), Some(text.into()))));
                Ok(draft::edit(&base, files)?)
            }
        }
    }
}

impl BundleLink {
    pub fn new(base_url: &BaseUrl, id: String) -> Self {
        let url = base_url.page(&id);
        Self { id, url }
    }
}

impl FileEntry {
    /// The files, links and empty folders of a tree in memory.
    pub fn list(tree: &Tree, prefix: &str, with_text: bool) -> Vec<Self> {
        let entries = tree.walk().into_iter().filter_map(|(path, node)| {
            let mut entry = Self {
                path: format!("{prefix}{path}"),
                ..Self::default()
            };
            match node {
                Node::File { content, .. } => {
                    let bytes = content.read().ok()?;
                    let text = (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes));
                    entry.size = Some(content.size());
                    entry.binary = Some(text.is_none());
                    entry.text = text.filter(|_| with_text).map(String::from);
                }
                Node::Link(target) => (entry.kind, entry.target) = (FileKind::Link, Some(target)),
                Node::Folder(tree) if tree.is_empty() => entry.kind = FileKind::Folder,
                Node::Missing => {}
                _ => return None,
            }
            Some(entry)
        });
        entries.collect()
    }
}

impl From<BundleError> for Problem {
    fn from(error: BundleError) -> Self {
        let detail = format!("the bundle is refused: {error}");
        match error {
            BundleError::TooLarge(_) | BundleError::TooMany => Self::too_large(detail),
            _ => Self::invalid(detail),
        }
    }
}
