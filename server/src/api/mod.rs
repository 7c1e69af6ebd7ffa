//! The HTTP API. `docs/api.md` describes it.

mod access;
mod app;
mod body;
mod bundles;
mod intakes;
mod jobs;
mod logs;
mod metrics;
mod monitoring;
mod offers;
mod openapi;
mod page;
mod parameters;
mod problem;
mod rate;
mod requests;
mod room;
mod submit;
mod triages;
mod trials;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use repro_toolchain::Store;
use tokio::net::TcpListener;
use tower_http::compression::predicate::{
    DefaultPredicate, NotForContentType, Predicate, SizeAbove,
};
use tower_http::compression::{CompressionLayer, CompressionLevel};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::access::BaseUrl;
use self::app::App;
pub use self::app::{Access, ServerOptions};
use self::problem::Problem;
use self::room::Room;
use crate::{Error, Result, Shutdown, Storage};

/// How long replies that are under way may take after a shutdown.
const GRACE: Duration = Duration::from_secs(3);
/// How often results and bundles are held against the retention.
const EXPIRY: Duration = Duration::from_secs(10);

pub struct Server {
    listener: TcpListener,
    app: App,
}

impl Server {
    pub async fn bind(
        storage: Storage,
        store: Store,
        mut options: ServerOptions,
        shutdown: Shutdown,
    ) -> Result<Self> {
        options.public_url = options.public_url.as_deref().map(origin).transpose()?;
        storage.check_blobs().await?;
        let listener = TcpListener::bind(options.listen).await;
        let action = format!("listen on {}", options.listen);
        let listener = listener.map_err(Error::io(&action))?;
        options.listen = listener.local_addr().map_err(Error::io(action))?;
        let app = App::new(storage, store, options, shutdown)?;
        Ok(Self { listener, app })
    }

    pub fn address(&self) -> SocketAddr {
        self.app.options.listen
    }

    pub fn access(&self) -> Access {
        self.app.access
    }

    pub async fn run(self) -> Result<()> {
        let shutdown = self.app.shutdown.clone();
        let listener = self
            .listener
            .tap_io(|stream| drop(stream.set_nodelay(true)));
        let service = router(self.app.clone()).into_make_service_with_connect_info::<SocketAddr>();
        let serve = axum::serve(listener, service);
        tokio::select! {
            served = serve.with_graceful_shutdown(shutdown.clone().cancelled_owned()) => {
                served.map_err(Error::io("serve"))
            }
            () = keep_expiring(&self.app) => Ok(()),
            () = async { shutdown.cancelled().await; tokio::time::sleep(GRACE).await } => Ok(()),
        }
    }
}

async fn keep_expiring(app: &App) {
    loop {
        if let Err(error) = app.storage.expire(app.options.retention).await {
            tracing::error!("{error}");
        }
        tokio::time::sleep(EXPIRY).await;
    }
}

fn router(app: App) -> Router {
    let (api, description) = OpenApiRouter::new()
        .routes(routes!(bundles::create_bundle))
        .routes(routes!(bundles::get_bundle))
        .routes(routes!(bundles::get_file))
        .routes(routes!(bundles::download_bundle))
        .routes(routes!(bundles::get_outcomes))
        .routes(routes!(submit::get_diff))
        .routes(routes!(submit::get_capture))
        .routes(routes!(offers::get_own_layout))
        .routes(routes!(intakes::take_in))
        .routes(routes!(trials::run_trial))
        .routes(routes!(logs::import_log))
        .routes(routes!(submit::create_run))
        .routes(routes!(jobs::get_run, jobs::cancel_run))
        .routes(routes!(jobs::follow_run))
        .routes(routes!(jobs::get_command))
        .routes(routes!(submit::create_bisection))
        .routes(routes!(jobs::get_bisection, jobs::cancel_bisection))
        .routes(routes!(jobs::follow_bisection))
        .routes(routes!(submit::create_reduction))
        .routes(routes!(jobs::get_reduction, jobs::cancel_reduction))
        .routes(routes!(jobs::follow_reduction))
        .routes(routes!(submit::create_checks))
        .routes(routes!(jobs::get_checks, jobs::cancel_checks))
        .routes(routes!(jobs::follow_checks))
        .routes(routes!(triages::create_triage))
        .routes(routes!(jobs::get_triage, jobs::cancel_triage))
        .routes(routes!(jobs::follow_triage))
        .routes(routes!(triages::post_history))
        .routes(routes!(offers::list_toolchains))
        .routes(routes!(offers::list_layouts))
        .routes(routes!(offers::get_layout))
        .routes(routes!(offers::list_examples))
        .routes(routes!(offers::get_server))
        .split_for_parts();
    let description = openapi::complete(description);
    let calls = Arc::new(serde_json::json!(description));
    let api = api
        .route_layer(from_fn_with_state(calls, parameters::check))
        .route("/openapi.json", get(axum::Json(description)))
        .fallback(async || Problem::not_found("call"))
        .layer(map_response(finish));
    let worth_compressing = DefaultPredicate::new()
        .and(SizeAbove::new(1400))
        .and(NotForContentType::const_new(bundles::ZSTD));
    let compression = CompressionLayer::new().quality(CompressionLevel::Precise(2));
    Router::new()
        .nest(
            openapi::PREFIX,
            api.layer(compression.compress_when(worth_compressing)),
        )
        .merge(page::router())
        .route("/healthz", get(monitoring::health))
        .route("/metrics", get(monitoring::show))
        .layer(from_fn_with_state(app.clone(), access::check_origin))
        .layer(from_fn_with_state(app.clone(), monitoring::record))
        .with_state(app)
}

/// Makes axum's own refusals problems, and keeps a browser from running anything in a reply.
async fn finish(mut response: Response) -> Response {
    let status = response.status();
    let media_type = response.headers().get(header::CONTENT_TYPE);
    if status.is_client_error() && media_type.is_none_or(|it| it != Problem::MEDIA_TYPE) {
        let text = axum::body::to_bytes(response.into_body(), 4096).await;
        let detail = match status {
            StatusCode::METHOD_NOT_ALLOWED => "the Allow header lists this path's methods".into(),
            _ => text.unwrap_or_default(),
        };
        response = Problem::new(status, String::from_utf8_lossy(&detail)).into_response();
    }
    for (name, value) in [
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; sandbox",
        ),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "private, no-cache"),
    ] {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    // A refusal may leave the request's body unread, and then the connection cannot serve another.
    if status.is_client_error() {
        let close = HeaderValue::from_static("close");
        response.headers_mut().insert(header::CONNECTION, close);
    }
    response
}

fn origin(address: &str) -> Result<String> {
    let url = url::Url::parse(address).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    let origin = url.map(|url| url.origin().ascii_serialization());
    origin.ok_or_else(|| {
        Error::Invalid(format!(
            "the public URL {address:?} must be like https://repro.example.org, without a path"
        ))
    })
}
