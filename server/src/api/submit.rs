//! Turns what a client asks for into a task.

use axum::extract::{Path, Query, State};
use axum::response::Response;
use repro_compare::bisect;
use repro_compare::diff::{Diff, DiffOptions};
use repro_model::Outcome;
use repro_sandbox::rocm::Layout;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::access::{Client, Writer};
use super::body::Small;
use super::jobs::{BisectionJob, Reply, RunJob, Wait};
use super::{App, Problem, Room};
use crate::catalog::Snapshot;
use crate::storage::{JobRecord, Submitted};
use crate::task::{Candidates, Kind, Place, Request, Work};
use crate::toolchains::Build;

const ALL: &str = "all";
const MAX_CELLS: usize = 500;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    /// A bundle's id.
    bundle: String,
    /// Names, versions such as `22`, or `all`. By default every release.
    toolchains: Option<Names>,
    /// Layouts' names, or `all`. By default the bundle's own layout.
    rocm: Option<Names>,
}

/// A list of names, or one string with commas between them.
#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum Names {
    List(Vec<String>),
    Joined(String),
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBisection {
    /// A bundle's id.
    bundle: String,
    /// A toolchain, or over `rocm` a layout. By default the search starts at the oldest.
    good: Option<String>,
    /// By default the search ends at the newest.
    bad: Option<String>,
    over: Option<Over>,
    /// Over `rocm` or `passes`, the toolchain to run on. By default the newest, and for `passes` the
    /// newest that fails.
    toolchain: Option<String>,
    /// Over `toolchains` or `passes`, the layout to run on. By default the bundle's own.
    rocm: Option<String>,
    /// Whether all failures count as the same, whatever their signatures.
    #[serde(default)]
    any_failure: bool,
}

/// What to search. By default `toolchains`.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = SearchOver)]
pub enum Over {
    Toolchains,
    Rocm,
    Passes,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DiffQuery {
    /// The toolchain before.
    a: String,
    /// The toolchain after.
    b: String,
    /// The layout before. By default the bundle's own.
    a_rocm: Option<String>,
    b_rocm: Option<String>,
    /// Compare version banners and temporary names too.
    raw: Option<bool>,
    /// Find the first pass after which the IR differs.
    passes: Option<bool>,
    /// How many unchanged lines to keep round each change. By default 3.
    context: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CaptureQuery {
    toolchain: String,
    /// By default the bundle's own layout.
    rocm: Option<String>,
}

/// Run a bundle on toolchains and ROCm layouts
#[utoipa::path(post, path = "/runs", params(Wait), request_body = NewRun, responses(
    (status = 200, description = "It has ended.",
        content((RunJob = "application/json"), (String = "text/markdown"))),
    (status = 202, description = "It is queued or running.",
        content((RunJob = "application/json"), (String = "text/markdown")))))]
pub async fn create_run(
    State(app): State<App>,
    Writer(client): Writer,
    reply: Reply,
    Small(new): Small<NewRun>,
) -> Result<Response, Problem> {
    let catalog = app.catalog.snapshot().await?;
    let (mut toolchains, mut layouts) = (Vec::new(), Vec::new());
    for name in Names::split(new.toolchains).unwrap_or(vec![ALL.to_owned()]) {
        match name.as_str() {
            ALL => add(&mut toolchains, catalog.all()?.iter().map(Build::from)),
            name => add(&mut toolchains, [catalog.build(Some(name)).await?]),
        }
    }
    let mut names = Vec::new();
    for name in Names::split(new.rocm).unwrap_or_default() {
        match name.as_str() {
            ALL => add(&mut names, Layout::names().map(String::from)),
            _ => add(&mut names, [name]),
        }
    }
    for name in names {
        layouts.push(layout(&app, &new.bundle, Some(name)).await?);
    }
    layouts.resize(layouts.len().max(1), None);
    if toolchains.len() * layouts.len() > MAX_CELLS {
        let detail = format!("a run has at most {MAX_CELLS} pairs of toolchain and layout");
        return Err(Problem::invalid(detail));
    }
    let work = Work::Run {
        toolchains,
        layouts,
    };
    let job = submit(&app, &client, new.bundle, work).await?;
    reply.send(Kind::Run, job).await
}

/// Find where a bundle's outcome changes
#[utoipa::path(post, path = "/bisections", params(Wait), request_body = NewBisection, responses(
    (status = 200, description = "It has ended.",
        content((BisectionJob = "application/json"), (String = "text/markdown"))),
    (status = 202, description = "It is queued or running.",
        content((BisectionJob = "application/json"), (String = "text/markdown")))))]
pub async fn create_bisection(
    State(app): State<App>,
    Writer(client): Writer,
    reply: Reply,
    Small(new): Small<NewBisection>,
) -> Result<Response, Problem> {
    let catalog = app.catalog.snapshot().await?;
    let (good, bad) = (new.good.as_deref(), new.bad.as_deref());
    let layout = layout(&app, &new.bundle, new.rocm.clone()).await?;
    let unused = |field| {
        Err(Problem::invalid(format!(
            "{field} does not go with this `over`"
        )))
    };
    let candidates = match new.over.unwrap_or(Over::Toolchains) {
        Over::Toolchains if new.toolchain.is_some() => return unused("`toolchain`"),
        Over::Rocm if new.rocm.is_some() => return unused("`rocm`"),
        Over::Passes if good.or(bad).is_some() => return unused("`good` or `bad`"),
        Over::Toolchains => Candidates::Toolchains(between(&catalog, good, bad).await?, layout),
        Over::Rocm => {
            let all = bisect::numbered_layouts();
            let chosen = bisect::between(&all, Layout::name, good, bad);
            let names = chosen.map_err(Problem::invalid)?.iter().map(Layout::name);
            let toolchain = catalog.build(new.toolchain.as_deref()).await?;
            Candidates::Layouts(toolchain, names.map(String::from).collect())
        }
        Over::Passes => {
            let toolchains = match new.toolchain.as_deref() {
                None => catalog.all()?.iter().map(Build::from).collect(),
                spec => vec![catalog.build(spec).await?],
            };
            Candidates::Passes(toolchains, layout)
        }
    };
    let work = Work::Bisection {
        candidates,
        any_failure: new.any_failure,
    };
    let job = submit(&app, &client, new.bundle, work).await?;
    reply.send(Kind::Bisection, job).await
}

/// Compare a bundle's outputs in two places
///
/// Where writes need a token, so does this, unless a run has covered both places.
#[utoipa::path(get, path = "/bundles/{id}/diff", params(("id" = String, Path), DiffQuery, Wait),
    responses(
        (status = 200, description = "The differences.",
            content((Diff = "application/json"), (String = "text/markdown"))),
        (status = 202, description = "It took longer than `wait`, by default 60. Ask again.")))]
pub async fn get_diff(
    State(app): State<App>,
    client: Client,
    reply: Reply,
    Path(id): Path<String>,
    Query(query): Query<DiffQuery>,
) -> Result<Response, Problem> {
    client.charge(&app)?;
    let sides = [
        readable_place(&app, &client, &id, &query.a, query.a_rocm).await?,
        readable_place(&app, &client, &id, &query.b, query.b_rocm).await?,
    ];
    let usual = DiffOptions::default();
    let options = DiffOptions {
        raw: query.raw.unwrap_or(usual.raw),
        passes: query.passes.unwrap_or(usual.passes),
        context: query.context.map_or(usual.context, |lines| lines as usize),
    };
    let job = submit(&app, &client, id, Work::Diff { sides, options }).await?;
    reply.send_result(Kind::Diff, job).await
}

/// Read one outcome with the text that was piped and written
///
/// Where writes need a token, so does this, unless a run has covered the place.
#[utoipa::path(get, path = "/bundles/{id}/capture",
    params(("id" = String, Path), CaptureQuery, Wait),
    responses(
        (status = 200, description = "The outcome.", body = Outcome),
        (status = 202, description = "It took longer than `wait`, by default 60. Ask again.")))]
pub async fn get_capture(
    State(app): State<App>,
    client: Client,
    reply: Reply,
    Path(id): Path<String>,
    Query(query): Query<CaptureQuery>,
) -> Result<Response, Problem> {
    client.charge(&app)?;
    let place = readable_place(&app, &client, &id, &query.toolchain, query.rocm).await?;
    let job = submit(&app, &client, id, Work::Capture(place)).await?;
    reply.send_result(Kind::Capture, job).await
}

/// A client that may not write can look closer only where a run has been.
async fn readable_place(
    app: &App,
    client: &Client,
    bundle: &str,
    toolchain: &str,
    rocm: Option<String>,
) -> Result<Place, Problem> {
    let place = Place {
        toolchain: app.catalog.snapshot().await?.build(Some(toolchain)).await?,
        layout: layout(app, bundle, rocm).await?,
    };
    match client.check_token(app) {
        Err(refusal) if !app.storage.has_cell(bundle, &place).await? => Err(refusal),
        _ => Ok(place),
    }
}

async fn submit(
    app: &App,
    client: &Client,
    bundle: String,
    work: Work,
) -> Result<JobRecord, Problem> {
    if !crate::id::is_valid(&bundle) {
        return Err(Problem::not_found("bundle"));
    }
    let request = Request::new(bundle, app.options.limits, work);
    if let Some(job) = app.storage.finished_job(&request).await? {
        return Ok(job);
    }
    let capacity = app.options.max_queue;
    match app.storage.submit(&request, &client.name, capacity).await? {
        Submitted::Job(job) => Ok(job),
        Submitted::NoBundle => Err(Problem::not_found("bundle")),
        Submitted::QueueFull => Err(Problem::busy("the queue, or your share of it, is full", 5)),
    }
}

/// The releases from one bound to the other. A bound need not be a release, and of two builds of
/// one version, such as a PR's base and head, `good` counts as the older.
async fn between(
    catalog: &Snapshot,
    good: Option<&str>,
    bad: Option<&str>,
) -> Result<Vec<Build>, Problem> {
    let (mut all, mut bounds) = (catalog.all()?.to_vec(), [None, None]);
    for (bound, spec) in bounds.iter_mut().zip([good, bad]) {
        if spec.is_some() {
            let manifest = catalog.select(spec).await?;
            *bound = Some(manifest.name.clone());
            all.retain(|release| *release != manifest);
            all.push(manifest);
        }
    }
    all.sort_by_cached_key(|manifest| manifest.version());
    let [good, bad] = bounds.each_ref().map(Option::as_deref);
    let chosen = bisect::between(&all, |manifest| &manifest.name, good, bad);
    Ok(chosen
        .map_err(Problem::invalid)?
        .iter()
        .map(Build::from)
        .collect())
}

/// A built-in layout's name, or `None` for the layout that the bundle carries.
async fn layout(app: &App, bundle: &str, name: Option<String>) -> Result<Option<String>, Problem> {
    let Some(unknown) = name.as_ref().filter(|name| Layout::builtin(name).is_err()) else {
        return Ok(name);
    };
    let room = Room::enter(app).await;
    match room.load(bundle).await?.manifest.rocm {
        Some(own) if own.name() == unknown => Ok(None),
        _ => Err(Problem::invalid(format!(
            "there is no ROCm layout {unknown:?}; give one of {}",
            Vec::from_iter(Layout::names()).join(", ")
        ))),
    }
}

/// Keeps the order that was asked for, without repeats.
fn add<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

impl Names {
    /// An empty list counts as none.
    fn split(names: Option<Self>) -> Option<Vec<String>> {
        let names = match names? {
            Self::List(names) => names,
            Self::Joined(names) => names.split(',').map(|it| it.trim().into()).collect(),
        };
        Some(names).filter(|names| !names.is_empty())
    }
}
