//! Turns what a client asks for into a task.

use axum::extract::State;
use axum::response::Response;
use repro_sandbox::manifest::Manifest;
use repro_sandbox::rocm::Layout;
use serde::Deserialize;
use utoipa::ToSchema;

use super::access::{Client, Writer};
use super::body::Small;
use super::jobs::{Job, Reply, Wait};
use super::{App, Problem};
use crate::catalog::Snapshot;
use crate::storage::{JobRecord, Submitted};
use crate::task::{Kind, Request, RunResult, Work};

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

/// Run a bundle on toolchains and ROCm layouts
#[utoipa::path(post, path = "/runs", params(Wait), request_body = NewRun, responses(
    (status = 200, description = "It has ended.",
        content((Job<RunResult> = "application/json"), (String = "text/markdown"))),
    (status = 202, description = "It is queued or running.",
        content((Job<RunResult> = "application/json"), (String = "text/markdown")))))]
pub async fn create_run(
    State(app): State<App>,
    Writer(client): Writer,
    reply: Reply,
    Small(new): Small<NewRun>,
) -> Result<Response, Problem> {
    let catalog = app.catalog.snapshot().await?;
    let toolchains = toolchains(&catalog, Names::split(new.toolchains)).await?;
    let layouts = layouts(Names::split(new.rocm))?;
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

async fn submit(app: &App, client: &Client, bundle: String, work: Work) -> Result<JobRecord, Problem> {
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

/// In the order asked for, each once.
async fn toolchains(catalog: &Snapshot, mut names: Vec<String>) -> Result<Vec<Manifest>, Problem> {
    if names.is_empty() {
        names.push(ALL.to_owned());
    }
    let mut chosen = Vec::new();
    for name in &names {
        match name.as_str() {
            ALL => catalog.all()?.iter().for_each(|it| add(&mut chosen, it)),
            name => add(&mut chosen, &catalog.select(Some(name)).await?),
        }
    }
    Ok(chosen)
}

fn layouts(names: Vec<String>) -> Result<Vec<Option<String>>, Problem> {
    let mut chosen = Vec::new();
    for name in names {
        match name.as_str() {
            ALL => Layout::names().for_each(|it| add(&mut chosen, &Some(it.to_owned()))),
            _ => add(&mut chosen, &layout(Some(name))?),
        }
    }
    Ok(if chosen.is_empty() { vec![None] } else { chosen })
}

/// Whether the bundle carries a layout of another name is found out when it runs.
fn layout(name: Option<String>) -> Result<Option<String>, Problem> {
    match name {
        Some(name) if Layout::builtin(&name).is_err() => {
            let known = Vec::from_iter(Layout::names()).join(", ");
            let detail = format!("there is no ROCm layout {name:?}; give one of {known}");
            Err(Problem::invalid(detail))
        }
        name => Ok(name),
    }
}

fn add<T: Clone + PartialEq>(list: &mut Vec<T>, item: &T) {
    if !list.contains(item) {
        list.push(item.clone());
    }
}

impl Names {
    fn split(names: Option<Self>) -> Vec<String> {
        match names {
            None => Vec::new(),
            Some(Self::List(names)) => names,
            Some(Self::Joined(names)) => names.split(',').map(|it| it.trim().into()).collect(),
        }
    }
}
