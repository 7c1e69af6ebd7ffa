//! Whose failure is it? Posting a log for that answer, and for the history that helps with it.

use axum::extract::{Query, State};
use axum::response::Response;
use axum::{Extension, Json};
use repro_triage::{Change, History, Label, Posted};
use serde::Deserialize;
use utoipa::IntoParams;

use super::access::Writer;
use super::body::Upload;
use super::jobs::{Reply, TriageJob, Wait};
use super::submit::submit;
use super::{App, BaseUrl, Problem, Room, bundles};
use crate::task::{Kind, Order, Request, TriageOrder};

const MAX_REPEATS: u32 = 100;
const MAX_NAME: usize = 200;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TriageQuery {
    /// The commit before the change.
    base: String,
    /// The commit that the log is from.
    head: String,
    /// Tools that are built from the base. By default a builder makes them.
    base_toolchain: Option<String>,
    head_toolchain: Option<String>,
    /// How many more times to run each test at the head. By default 10, and fewer in a long log.
    repeat: Option<u32>,
    /// The bot's name. By default the one that the log has.
    builder: Option<String>,
    /// What all versions of this change have in common, such as a pull request's number.
    change: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct HistoryQuery {
    /// The full hash of the commit that the log is from.
    commit: String,
    /// The full hash of a commit whose logs are wanted however old they are.
    base: Option<String>,
    /// The bot's name. By default the one that the log has.
    builder: Option<String>,
    /// What all versions of this change have in common, such as a pull request's number.
    change: Option<String>,
}

/// Say for each failure in a log whether a change caused it
#[utoipa::path(post, path = "/triages", params(TriageQuery, Wait),
    request_body(content = String, content_type = "text/plain"),
    responses(
        (status = 200, description = "It has ended.",
            content((TriageJob = "application/json"), (String = "text/markdown"))),
        (status = 202, description = "It is queued or running.",
            content((TriageJob = "application/json"), (String = "text/markdown")))))]
pub async fn create_triage(
    State(app): State<App>,
    Extension(base_url): Extension<BaseUrl>,
    Writer(client): Writer,
    reply: Reply,
    Query(query): Query<TriageQuery>,
    upload: Upload,
) -> Result<Response, Problem> {
    client.charge_for_size(&app, upload.bytes.len());
    if query.repeat.is_some_and(|times| times > MAX_REPEATS) {
        return Err(Problem::invalid(format!(
            "`repeat` must be at most {MAX_REPEATS}"
        )));
    }
    let order = Order::Triage {
        triage: TriageOrder {
            change: Change {
                revisions: [query.base, query.head],
                toolchains: [query.base_toolchain, query.head_toolchain],
                repeats: query.repeat,
            },
            label: label(String::new(), query.builder, query.change)?,
            is_remembered: client.is_trusted,
            limits: app.options.limits,
            base_url: base_url.0.clone(),
        },
    };
    client.check_order(&order)?;
    let pack = move || {
        let log = TriageOrder::pack(upload.bytes)?;
        TriageOrder::cases(&log).map_err(|failure| Problem::invalid(failure.0))?;
        Ok(log)
    };
    let log = Room::enter(&app).await.run(pack).await?;
    let log = bundles::store(&app, &base_url, log).await?;
    let job = submit(&app, &client, &Request::new(log.id, order)).await?;
    reply.send(Kind::Triage, job).await
}

/// Remember a log's failures, and tell what other logs say about them
///
/// A log that is sent without a token is not remembered, unless the server is open.
#[utoipa::path(post, path = "/history", params(HistoryQuery),
    request_body(content = String, content_type = "text/plain"),
    responses((status = 200, description = "Other logs, with only these failures.", body = History)))]
pub async fn post_history(
    State(app): State<App>,
    Writer(client): Writer,
    Query(query): Query<HistoryQuery>,
    upload: Upload,
) -> Result<Json<History>, Problem> {
    client.charge_for_size(&app, upload.bytes.len());
    let is_hash = |it: &String| [40, 64].contains(&it.len()) && hex::decode(it).is_ok();
    if !query.base.iter().chain([&query.commit]).all(is_hash) {
        return Err(Problem::invalid(
            "a commit must be a full hash, as `git rev-parse` prints it",
        ));
    }
    let label = label(query.commit.to_lowercase(), query.builder, query.change)?;
    let read = move || {
        Ok(Posted::of(
            label,
            &repro_import::read(upload.bytes).map_err(Problem::invalid)?,
        ))
    };
    let own = Room::enter(&app).await.run(read).await?;
    let base = query.base.unwrap_or_default().to_lowercase();
    let history = app.storage.history(&own, &base).await?;
    if client.is_trusted {
        app.storage.remember(&own).await?;
    }
    Ok(Json(history))
}

pub fn label(
    commit: String,
    builder: Option<String>,
    change: Option<String>,
) -> Result<Label, Problem> {
    if builder
        .iter()
        .chain(&change)
        .any(|name| name.len() > MAX_NAME)
    {
        return Err(Problem::invalid(format!(
            "`builder` and `change` may have {MAX_NAME} bytes"
        )));
    }
    Ok(Label {
        commit,
        builder: builder.unwrap_or_default(),
        change: change.filter(|it| !it.is_empty()),
    })
}
