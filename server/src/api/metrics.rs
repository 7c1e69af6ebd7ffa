//! `/healthz` and `/metrics`. Labels are routes, never paths, so that no id shows.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::{App, Problem};

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels, Histogram>,
    queued: Gauge,
    running: Gauge,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Labels {
    route: String,
    status: u16,
}

impl Metrics {
    pub fn new() -> Self {
        let requests: Family<Labels, Histogram> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 10)));
        let (queued, running) = (Gauge::default(), Gauge::default());
        let mut registry = Registry::with_prefix("repro");
        registry.register(
            "request_seconds",
            "Time to a reply's start",
            requests.clone(),
        );
        registry.register("queued", "Tasks that wait for a worker", queued.clone());
        registry.register("running", "Tasks that workers hold", running.clone());
        Self {
            registry,
            requests,
            queued,
            running,
        }
    }
}

pub async fn record(State(app): State<App>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>();
    let route = route.map_or("other", MatchedPath::as_str).to_owned();
    let started = Instant::now();
    let response = next.run(request).await;
    let status = response.status().as_u16();
    let histogram = app
        .metrics
        .requests
        .get_or_create(&Labels { route, status });
    histogram.observe(started.elapsed().as_secs_f64());
    response
}

pub async fn show(State(app): State<App>) -> Result<Response, Problem> {
    let (queued, running) = app.storage.backlog().await?;
    app.metrics.queued.set(queued);
    app.metrics.running.set(running);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &app.metrics.registry)
        .expect("writing to a string");
    let media_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, media_type)], text).into_response())
}

pub async fn health(State(app): State<App>) -> Result<&'static str, Problem> {
    app.storage.backlog().await?;
    Ok("ok\n")
}
