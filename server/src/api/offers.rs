//! What the server has: toolchains, layouts and examples.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use repro_model::ToolchainKind;
use repro_runner::gallery::{self, Example};
use repro_sandbox::Host;
use repro_sandbox::rocm::Layout;
use serde::Serialize;
use utoipa::ToSchema;

use super::bundles::{BundleLink, FileEntry};
use super::{Access, App, BaseUrl, Problem, Room};

#[derive(Serialize, ToSchema)]
pub struct Toolchains {
    toolchains: Vec<Toolchain>,
}

#[derive(Serialize, ToSchema)]
pub struct Toolchain {
    name: String,
    version: String,
    kind: ToolchainKind,
    assertions: bool,
    /// Whether runs and bisections use it without its being named.
    release: bool,
    tools: Vec<String>,
    targets: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Layouts {
    layouts: Vec<LayoutSummary>,
}

#[derive(Serialize, ToSchema)]
pub struct LayoutSummary {
    name: String,
    description: String,
    hash: String,
}

#[derive(Serialize, ToSchema)]
pub struct LayoutFiles {
    #[serde(flatten)]
    summary: LayoutSummary,
    files: Vec<FileEntry>,
}

#[derive(Serialize, ToSchema)]
pub struct Gallery {
    examples: Vec<GalleryEntry>,
}

#[derive(Serialize, ToSchema)]
pub struct GalleryEntry {
    name: String,
    title: String,
    /// The layout that its bundle pins.
    rocm: Option<String>,
    /// A public report of this kind of failure.
    report: Option<String>,
    /// The toolchains to run it on, if not every release: an example of a story takes both hosts.
    toolchains: Option<String>,
    bundle: BundleLink,
}

#[derive(Serialize, ToSchema)]
pub struct ServerDescription {
    version: &'static str,
    access: Access,
    /// Whether it has a checkout to take logs' inputs from.
    source: bool,
    /// In bytes.
    max_upload: u64,
    /// The seconds that one run may take.
    timeout: u64,
}

/// List the toolchains
#[utoipa::path(get, path = "/toolchains",
    responses((status = 200, description = "Packs, then native toolchains, each oldest first.", body = Toolchains)))]
pub async fn list_toolchains(State(app): State<App>) -> Result<Json<Toolchains>, Problem> {
    let catalog = app.catalog.snapshot().await?;
    let toolchains = catalog.available.iter().map(|toolchain| Toolchain {
        name: toolchain.name.clone(),
        version: toolchain.llvm_version.clone(),
        kind: repro_runner::kind_of(toolchain),
        assertions: toolchain.assertions,
        release: catalog.releases.contains(toolchain),
        tools: toolchain.tools.clone(),
        targets: toolchain.targets.clone(),
    });
    let toolchains = toolchains.collect();
    Ok(Json(Toolchains { toolchains }))
}

/// List the ROCm layouts
#[utoipa::path(get, path = "/layouts",
    responses((status = 200, description = "Releases, then distributions.", body = Layouts)))]
pub async fn list_layouts() -> Json<Layouts> {
    let layouts = Layout::all().iter().map(LayoutSummary::of).collect();
    Json(Layouts { layouts })
}

/// List a ROCm layout's files
#[utoipa::path(get, path = "/layouts/{name}", params(("name" = String, Path, example = "6.2")),
    responses((status = 200, description = "The layout.", body = LayoutFiles)))]
pub async fn get_layout(Path(name): Path<String>) -> Result<Json<LayoutFiles>, Problem> {
    let layout = Layout::builtin(&name).map_err(|_| Problem::not_found("layout"))?;
    Ok(Json(LayoutFiles::of(&layout)))
}

/// List the files of the layout that a bundle runs on by default
#[utoipa::path(get, path = "/bundles/{id}/layout", params(("id" = String, Path)),
    responses((status = 200, description = "The layout.", body = LayoutFiles)))]
pub async fn get_own_layout(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<Json<LayoutFiles>, Problem> {
    let room = Room::enter(&app).await;
    match room.load(&id).await?.manifest.rocm {
        Some(own) => Ok(Json(LayoutFiles::of(&own))),
        None => get_layout(Path(Layout::DEFAULT.to_owned())).await,
    }
}

/// List the gallery's examples
#[utoipa::path(get, path = "/gallery",
    responses((status = 200, description = "Each with its bundle.", body = Gallery)))]
pub async fn list_examples(
    State(app): State<App>,
    Extension(base_url): Extension<BaseUrl>,
) -> Result<Json<Gallery>, Problem> {
    let (mut examples, newest) = (Vec::new(), app.catalog.snapshot().await?.newest().ok());
    let both_hosts =
        newest.map(|it| format!("{0},{0}{1}", it.name, Host::Windows.toolchain_suffix()));
    for example in gallery::examples() {
        let bundle = example.bundle();
        let id = bundle.id();
        if !app.storage.has_bundle(&id).await? {
            app.storage.put_bundle(bundle).await?;
        }
        let Example {
            name,
            title,
            rocm,
            report,
            story,
            ..
        } = example.clone();
        examples.push(GalleryEntry {
            name,
            title,
            rocm,
            report,
            toolchains: story.and(both_hosts.clone()),
            bundle: BundleLink::new(&base_url, id),
        });
    }
    Ok(Json(Gallery { examples }))
}

/// Describe the server
#[utoipa::path(get, path = "/server",
    responses((status = 200, description = "The server.", body = ServerDescription)))]
pub async fn get_server(State(app): State<App>) -> Json<ServerDescription> {
    Json(ServerDescription {
        version: env!("CARGO_PKG_VERSION"),
        access: app.access,
        source: app.options.source.is_some(),
        max_upload: app.options.max_upload,
        timeout: app.options.limits.time.as_secs(),
    })
}

impl LayoutFiles {
    fn of(layout: &Layout) -> Self {
        Self {
            summary: LayoutSummary::of(layout),
            files: FileEntry::list(layout.tree(), "/", true),
        }
    }
}

impl LayoutSummary {
    fn of(layout: &Layout) -> Self {
        Self {
            name: layout.name().to_owned(),
            description: layout.definition().description.clone(),
            hash: layout.hash().to_owned(),
        }
    }
}
