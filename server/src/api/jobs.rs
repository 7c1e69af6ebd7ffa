//! Reading, following and cancelling jobs.

use std::time::Duration;

use axum::Extension;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{TryStreamExt, stream};
use repro_compare::Matrix;
use repro_compare::bisect::Bisection;
use repro_compare::checks::Checked;
use repro_compare::reduce::Reduced;
use repro_triage::Triage;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;
use utoipa::{IntoParams, ToSchema};

use super::access::Writer;
use super::{App, BaseUrl, Problem};
use crate::storage::{JobRecord, State as JobState, Watcher};
use crate::task::{Kind, Order};

const MAX_WAIT: f64 = 300.0;
const MARKDOWN: &str = "text/markdown; charset=utf-8";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wait {
    /// How many seconds to hold the reply while the job has not ended. More than 300 counts as 300.
    #[param(minimum = 0)]
    wait: Option<f64>,
}

/// How the client wants to be told about a job.
pub struct Reply {
    app: App,
    base_url: BaseUrl,
    wait: Option<Duration>,
    wants_markdown: bool,
}

/// Defines the schema and the three calls that all jobs have alike. A generic schema
/// would lose that `result` can be null.
macro_rules! calls {
    ($kind:expr, $job:ident as $schema:ident, $result:ident, $path:literal, $events:literal, $get:ident, $cancel:ident, $follow:ident) => {
        // `to_json` writes this without parsing the result again.
        #[derive(Serialize, ToSchema)]
        #[schema(as = $schema)]
        pub struct $job {
            id: String,
            state: JobState,
            /// Present once the job is done.
            result: Option<$result>,
            /// Why the job failed.
            error: Option<String>,
        }

        /// Read a job
        #[utoipa::path(get, path = $path, params(("id" = String, Path), Wait), responses(
            (status = 200, description = "It has ended.",
                content(($job = "application/json"), (String = "text/markdown"))),
            (status = 202, description = "It is queued or running.",
                content(($job = "application/json"), (String = "text/markdown")))))]
        pub async fn $get(reply: Reply, Path(id): Path<String>) -> Result<Response, Problem> {
            let job = find(&reply.app, $kind, &id).await?;
            reply.send($kind, job).await
        }

        /// Cancel a job
        #[utoipa::path(delete, path = $path, params(("id" = String, Path)), responses(
            (status = 200, description = "It is cancelled, or had ended.", body = $job)))]
        pub async fn $cancel(
            State(app): State<App>,
            _: Writer,
            Path(id): Path<String>,
        ) -> Result<Response, Problem> {
            app.storage.cancel(&find(&app, $kind, &id).await?).await?;
            Ok(raw_json(to_json(&find(&app, $kind, &id).await?)))
        }

        /// Follow a job's progress
        #[utoipa::path(get, path = $events, params(("id" = String, Path)), responses(
            (status = 200, description = "`state`, then `run`, `step`, `progress` or `build` events, then `end`.",
                content_type = "text/event-stream")))]
        pub async fn $follow(
            State(app): State<App>,
            Path(id): Path<String>,
        ) -> Result<Response, Problem> {
            follow(app, $kind, id).await
        }
    };
}

calls!(
    Kind::Run,
    RunJob as Job_Matrix,
    Matrix,
    "/runs/{id}",
    "/runs/{id}/events",
    get_run,
    cancel_run,
    follow_run
);
calls!(
    Kind::Bisection,
    BisectionJob as Job_Bisection,
    Bisection,
    "/bisections/{id}",
    "/bisections/{id}/events",
    get_bisection,
    cancel_bisection,
    follow_bisection
);

calls!(
    Kind::Reduction,
    ReductionJob as Job_Reduced,
    Reduced,
    "/reductions/{id}",
    "/reductions/{id}/events",
    get_reduction,
    cancel_reduction,
    follow_reduction
);

calls!(
    Kind::Checks,
    ChecksJob as Job_Checked,
    Checked,
    "/checks/{id}",
    "/checks/{id}/events",
    get_checks,
    cancel_checks,
    follow_checks
);
calls!(
    Kind::Triage,
    TriageJob as Job_Triage,
    Triage,
    "/triages/{id}",
    "/triages/{id}/events",
    get_triage,
    cancel_triage,
    follow_triage
);

/// Give the command line that repeats a run
#[utoipa::path(get, path = "/runs/{id}/command", params(("id" = String, Path)),
    responses((status = 200, description = "With the limits that it had.", body = String)))]
pub async fn get_command(
    State(app): State<App>,
    Extension(base_url): Extension<BaseUrl>,
    Path(id): Path<String>,
) -> Result<String, Problem> {
    let job = find(&app, Kind::Run, &id).await?;
    match app
        .storage
        .request_of(&job)
        .await?
        .map(|request| request.order)
    {
        Some(Order::Plan(plan)) => Ok(plan.command(&base_url.page(&job.bundle))),
        _ => Err(Problem::not_found("run")),
    }
}

async fn find(app: &App, kind: Kind, id: &str) -> Result<JobRecord, Problem> {
    let job = app.storage.job(kind, id).await?;
    job.ok_or_else(|| Problem::not_found(kind.as_str()))
}

impl FromRequestParts<App> for Reply {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let malformed = || Problem::new(StatusCode::BAD_REQUEST, "`wait` is a number of seconds");
        let Query(Wait { wait }) = Query::try_from_uri(&parts.uri).map_err(|_| malformed())?;
        if wait.is_some_and(|seconds| seconds.is_nan() || seconds < 0.0) {
            return Err(malformed());
        }
        let accept = parts.headers.get(header::ACCEPT);
        let accept = accept.and_then(|it| it.to_str().ok()).unwrap_or_default();
        let place = |media_type| accept.find(media_type).unwrap_or(usize::MAX);
        let base_url = parts.extensions.get::<BaseUrl>().cloned();
        Ok(Self {
            app: app.clone(),
            base_url: base_url.expect("the origin check adds it"),
            wait: wait.map(|seconds| Duration::from_secs_f64(seconds.min(MAX_WAIT))),
            wants_markdown: place("text/markdown") < place("application/json"),
        })
    }
}

impl Reply {
    pub async fn send(&self, kind: Kind, job: JobRecord) -> Result<Response, Problem> {
        let job = self.wait_for(kind, job, Duration::ZERO).await?;
        let status = match job.state.has_ended() {
            true => StatusCode::OK,
            false => StatusCode::ACCEPTED,
        };
        let body = match self.wants_markdown {
            true => self.markdown(kind, &job),
            false => raw_json(to_json(&job)),
        };
        let location = format!("{}/{}s/{}", super::openapi::PREFIX, kind.as_str(), job.id);
        let headers = [(header::LOCATION, &*location), (header::VARY, "accept")];
        Ok((status, headers, body).into_response())
    }

    /// Replies with the result alone, for work that the client does not know as a job.
    pub async fn send_result(&self, kind: Kind, job: JobRecord) -> Result<Response, Problem> {
        let mut job = self.wait_for(kind, job, Duration::from_secs(60)).await?;
        match (job.result.take(), job.error.take()) {
            (Some(_), _) if self.wants_markdown && matches!(kind, Kind::Diff) => {
                Ok(self.markdown(kind, &job))
            }
            (Some(result), _) => Ok(raw_json(result)),
            (None, Some(error)) => Err(Problem::invalid(error)),
            (None, None) => Ok((StatusCode::ACCEPTED, [(header::RETRY_AFTER, 1)]).into_response()),
        }
    }

    async fn wait_for(
        &self,
        kind: Kind,
        mut job: JobRecord,
        by_default: Duration,
    ) -> Result<JobRecord, Problem> {
        let wait = self.wait.unwrap_or(by_default);
        if job.state.has_ended() || wait.is_zero() {
            return Ok(job);
        }
        let (deadline, mut watcher) = (Instant::now() + wait, self.app.storage.watch());
        loop {
            job = find(&self.app, kind, &job.id).await?;
            if job.state.has_ended() || Instant::now() >= deadline {
                return Ok(job);
            }
            tokio::select! {
                () = watcher.changed(&job.task) => {}
                () = tokio::time::sleep_until(deadline) => {}
                () = self.app.shutdown.cancelled() => return Ok(job),
            }
        }
    }

    fn markdown(&self, kind: Kind, job: &JobRecord) -> Response {
        let link = match kind {
            Kind::Triage => format!("{}/t/{}", self.base_url.0, job.id),
            _ => self.base_url.page(&job.bundle),
        };
        let text = match (&job.report, job.state) {
            (Some(report), _) => crate::task::with_link(report, &job.bundle, &link),
            (None, JobState::Failed) => format!("The server could not run <{link}>.\n"),
            (None, JobState::Cancelled) => format!("The job for <{link}> was cancelled.\n"),
            (None, _) => format!("The job for <{link}> has not ended yet.\n"),
        };
        ([(header::CONTENT_TYPE, MARKDOWN)], text).into_response()
    }
}

fn to_json(job: &JobRecord) -> String {
    let (id, state, error) = (json!(job.id), json!(job.state), json!(job.error));
    let result = job.result.as_deref().unwrap_or("null");
    format!(r#"{{"id":{id},"state":{state},"result":{result},"error":{error}}}"#)
}

fn raw_json(json: String) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], json).into_response()
}

/// One client's place in a job's events.
struct Follower {
    app: App,
    kind: Kind,
    id: String,
    watcher: Watcher,
    state: Option<JobState>,
    lease: Option<String>,
    seen: usize,
}

async fn follow(app: App, kind: Kind, id: String) -> Result<Response, Problem> {
    find(&app, kind, &id).await?;
    let follower = Follower {
        watcher: app.storage.watch(),
        app,
        kind,
        id,
        state: None,
        lease: None,
        seen: 0,
    };
    let batches = stream::try_unfold(follower, async |mut follower| {
        let batch = follower.next().await.map_err(|problem| problem.detail)?;
        let events = batch.map(|batch| stream::iter(batch.into_iter().map(Ok::<_, String>)));
        Ok::<_, String>(events.map(|events| (events, follower)))
    });
    let events = Sse::new(batches.try_flatten()).keep_alive(KeepAlive::default());
    Ok(([("x-accel-buffering", "no")], events).into_response())
}

impl Follower {
    async fn next(&mut self) -> Result<Option<Vec<Event>>, Problem> {
        let event = |name: &str, data: &str| Event::default().event(name).data(data);
        while !self.state.is_some_and(JobState::has_ended) && !self.app.shutdown.is_cancelled() {
            let job = find(&self.app, self.kind, &self.id).await?;
            let is_news = self.state.replace(job.state) != Some(job.state);
            if job.state.has_ended() {
                return Ok(Some(vec![event("end", &to_json(&job))]));
            } else if job.lease != self.lease {
                (self.lease, self.seen) = (job.lease.clone(), 0);
            }
            let state = json!({ "state": job.state }).to_string();
            let mut batch = Vec::from_iter(is_news.then(|| event("state", &state)));
            for data in self.app.storage.events(&job, self.seen).await? {
                let (name, data) = data.split_at(data.find('{').unwrap_or(0));
                batch.push(event(
                    if name.is_empty() {
                        self.kind.event_name()
                    } else {
                        name
                    },
                    data,
                ));
                self.seen += 1;
            }
            if !batch.is_empty() {
                return Ok(Some(batch));
            }
            self.watcher.changed(&job.task).await;
        }
        Ok(None)
    }
}
