//! Turns what a client asks for into a task.

use axum::extract::{Path, Query, State};
use axum::response::Response;
use repro_compare::diff::Diff;
use repro_compare::plan::{Conditions, Plan};
use repro_model::Outcome;

use super::access::Client;
use super::body::Small;
use super::jobs::{BisectionJob, ChecksJob, ReductionJob, Reply, RunJob, Wait};
use super::requests::{CaptureQuery, DiffQuery, NewBisection, NewChecks, NewReduction, NewRun};
use super::{App, Problem, Room};
use crate::storage::{JobRecord, Submitted};
use crate::task::{Kind, Order, Request};

/// Run a bundle on toolchains and ROCm layouts
#[utoipa::path(post, path = "/runs", params(Wait), request_body = NewRun, responses(
    (status = 200, description = "It has ended.",
        content((RunJob = "application/json"), (String = "text/markdown"))),
    (status = 202, description = "It is queued or running.",
        content((RunJob = "application/json"), (String = "text/markdown")))))]
pub async fn create_run(
    State(app): State<App>,
    client: Client,
    reply: Reply,
    new: Result<Small<NewRun>, Problem>,
) -> Result<Response, Problem> {
    let asked = new.and_then(|Small(new)| Ok((new.plan(app.options.limits)?, new.bundle)));
    reply
        .send(Kind::Run, order(&app, &client, asked).await?)
        .await
}

/// Find where a bundle's outcome changes
#[utoipa::path(post, path = "/bisections", params(Wait), request_body = NewBisection, responses(
    (status = 200, description = "It has ended.",
        content((BisectionJob = "application/json"), (String = "text/markdown"))),
    (status = 202, description = "It is queued or running.",
        content((BisectionJob = "application/json"), (String = "text/markdown")))))]
pub async fn create_bisection(
    State(app): State<App>,
    client: Client,
    reply: Reply,
    new: Result<Small<NewBisection>, Problem>,
) -> Result<Response, Problem> {
    let asked = new.and_then(|Small(new)| Ok((new.plan(app.options.limits)?, new.bundle)));
    reply
        .send(Kind::Bisection, order(&app, &client, asked).await?)
        .await
}

/// Shrink a test, and store it as a new bundle
#[utoipa::path(post, path = "/reductions", params(Wait), request_body = NewReduction, responses(
    (status = 200, description = "It has ended.",
        content((ReductionJob = "application/json"), (String = "text/markdown"))),
    (status = 202, description = "It is queued or running.",
        content((ReductionJob = "application/json"), (String = "text/markdown")))))]
pub async fn create_reduction(
    State(app): State<App>,
    client: Client,
    reply: Reply,
    new: Result<Small<NewReduction>, Problem>,
) -> Result<Response, Problem> {
    let asked = new.and_then(|Small(new)| Ok((new.plan(app.options.limits)?, new.bundle)));
    reply
        .send(Kind::Reduction, order(&app, &client, asked).await?)
        .await
}

/// Write fresh CHECK lines into a bundle's test, and store it as a new bundle
#[utoipa::path(post, path = "/checks", params(Wait), request_body = NewChecks, responses(
    (status = 200, description = "It has ended.",
        content((ChecksJob = "application/json"), (String = "text/markdown"))),
    (status = 202, description = "It is queued or running.",
        content((ChecksJob = "application/json"), (String = "text/markdown")))))]
pub async fn create_checks(
    State(app): State<App>,
    client: Client,
    reply: Reply,
    new: Result<Small<NewChecks>, Problem>,
) -> Result<Response, Problem> {
    let asked = new.and_then(|Small(new)| Ok((new.plan(app.options.limits)?, new.bundle)));
    reply
        .send(Kind::Checks, order(&app, &client, asked).await?)
        .await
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
    let request = request(&app, &client, &id, query.plan(app.options.limits)?).await?;
    check_readable(&app, &client, &request).await?;
    let job = submit(&app, &client, &request).await?;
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
    let request = request(&app, &client, &id, query.plan(app.options.limits)?).await?;
    check_readable(&app, &client, &request).await?;
    let job = submit(&app, &client, &request).await?;
    reply.send_result(Kind::Capture, job).await
}

/// A client that may not write is still shown a job that another has asked for, so that a link
/// opens what its sender saw.
async fn order(
    app: &App,
    client: &Client,
    asked: Result<(Plan, String), Problem>,
) -> Result<JobRecord, Problem> {
    client.charge(app)?;
    let request = async {
        let (plan, bundle) = asked?;
        request(app, client, &bundle, plan).await
    };
    match (client.check_token(app), request.await) {
        (Ok(()), request) => submit(app, client, &request?).await,
        (Err(refusal), Ok(request)) => app.storage.known_job(&request).await?.ok_or(refusal),
        (Err(refusal), Err(_)) => Err(refusal),
    }
}

/// Refuses at once what a worker would refuse later.
async fn request(app: &App, client: &Client, bundle: &str, plan: Plan) -> Result<Request, Problem> {
    if !crate::id::is_valid(bundle) {
        return Err(Problem::not_found("bundle"));
    }
    let plan = app.catalog.snapshot().await?.resolve(plan).await?;
    if plan.depends_on_test() {
        let test = Room::enter(app).await.load(bundle).await?.test();
        plan.check(&test).map_err(crate::Error::from)?;
    }
    let order = Order::Plan(plan);
    client.check_order(&order)?;
    Ok(Request::new(bundle.to_owned(), order))
}

/// A client that may not write can look closer only where a plain run has been.
async fn check_readable(app: &App, client: &Client, request: &Request) -> Result<(), Problem> {
    let (Err(refusal), Order::Plan(plan)) = (client.check_token(app), &request.order) else {
        return Ok(());
    };
    let plain = Conditions {
        limits: app.options.limits,
        ..Conditions::default()
    };
    let mut is_covered = plan.conditions == plain && !plan.gives_layouts();
    for place in plan.work.places() {
        is_covered = is_covered && app.storage.has_cell(&request.bundle, place).await?;
    }
    (is_covered || app.storage.known_job(request).await?.is_some())
        .then_some(())
        .ok_or(refusal)
}

pub async fn submit(app: &App, client: &Client, request: &Request) -> Result<JobRecord, Problem> {
    if let Some(job) = app
        .storage
        .known_job(request)
        .await?
        .filter(|job| job.state.has_ended())
    {
        return Ok(job);
    }
    let capacity = app.options.max_queue;
    match app.storage.submit(request, &client.name, capacity).await? {
        Submitted::Job(job) => Ok(job),
        Submitted::NoBundle => Err(Problem::not_found("bundle")),
        Submitted::QueueFull => Err(Problem::busy("the queue, or your share of it, is full", 5)),
    }
}
