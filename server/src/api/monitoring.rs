//! `/healthz` and `/metrics`.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{App, Problem};

pub async fn record(State(app): State<App>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>();
    let route = route.map_or("other", MatchedPath::as_str).to_owned();
    let started = Instant::now();
    let response = next.run(request).await;
    let status = response.status().as_u16();
    app.metrics.observe(route, status, started.elapsed());
    response
}

pub async fn show(State(app): State<App>) -> Result<Response, Problem> {
    let (queued, running) = app.storage.backlog().await?;
    let text = app.metrics.encode(queued, running);
    let media_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, media_type)], text).into_response())
}

pub async fn health(State(app): State<App>) -> Result<&'static str, Problem> {
    app.storage.backlog().await?;
    Ok("ok\n")
}
