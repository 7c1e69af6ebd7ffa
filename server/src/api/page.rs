//! Serves the page that `build.rs` made of `web/`.

use std::sync::LazyLock;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use include_dir::{Dir, include_dir};
use quick_xml::escape::escape;
use tower_http::compression::CompressionLayer;

use super::{App, Problem};

static ASSETS: Dir = include_dir!("$OUT_DIR/assets");

const SUMMARY: &str = "Run an LLVM lit test on every release, and see where its outcome changes.";

pub fn router() -> Router<App> {
    Router::new()
        .route("/", get(async || document("repro", SUMMARY)))
        .route("/try", get(async || document("Try a command", SUMMARY)))
        .route(
            "/t/{id}",
            get(async || document("Whose failure is it?", SUMMARY)),
        )
        .route("/b/{id}", get(bundle))
        .route("/b/{id}/", get(bundle))
        .route("/assets/{name}", get(asset))
        .layer(CompressionLayer::new())
}

/// A link's preview gives the verdict of the runs so far. Fetching it runs nothing.
async fn bundle(State(app): State<App>, Path(id): Path<String>) -> Response {
    match app.known_outcomes(&id).await {
        Ok(matrix) if matrix.runs.is_empty() => document(&matrix.test, SUMMARY),
        Ok(matrix) => document(&matrix.test, &matrix.verdict),
        // The script meets the same problem, and explains it.
        Err(problem) => {
            (problem.into_response().status(), document("repro", SUMMARY)).into_response()
        }
    }
}

/// The names hold a hash of the content, so they are cached for good.
async fn asset(Path(name): Path<String>) -> Result<Response, Problem> {
    let file = ASSETS.get_file(&name);
    let file = file.ok_or_else(|| Problem::not_found("file"))?;
    let media_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, file.contents()).into_response())
}

fn document(title: &str, description: &str) -> Response {
    static ENTRIES: LazyLock<[&str; 3]> =
        LazyLock::new(|| [("main", "js"), ("main", "css"), ("icon", "svg")].map(entry));
    let [script, style, icon] = *ENTRIES;
    let (title, description) = (escape(title), escape(description));
    // The editor adds a style sheet of its own, and reads the nonce for it from the script.
    let nonce = crate::id::random();
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'"
    );
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy.as_str()),
        (header::CACHE_CONTROL, "private, no-cache"),
        // Whoever has a bundle's link can read it.
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    let html = format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<title>{title}</title>
<meta name="description" content="{description}">
<meta property="og:site_name" content="repro">
<meta property="og:title" content="{title}">
<meta property="og:description" content="{description}">
<meta name="twitter:card" content="summary">
<link rel="icon" href="/assets/{icon}">
<link rel="stylesheet" href="/assets/{style}">
<script type="module" src="/assets/{script}" nonce="{nonce}"></script>
<body><noscript>{description} The rest of this page needs JavaScript.</noscript></body>
</html>
"#
    );
    (headers, Html(html)).into_response()
}

fn entry((stem, suffix): (&str, &str)) -> &'static str {
    let mut names = ASSETS.files().filter_map(|file| file.path().to_str());
    let name = names.find(|name| name.starts_with(stem) && name.ends_with(suffix));
    name.expect("build.rs makes it")
}
