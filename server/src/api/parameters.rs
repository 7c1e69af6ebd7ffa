//! Refuses a query parameter that its call does not have, since ignoring it would answer another
//! question than the one that was asked.

use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use serde_json::Value;

use super::Problem;
use super::openapi::PREFIX;

/// `description` is the API's own, as JSON.
pub async fn check(
    State(description): State<Arc<Value>>,
    path: MatchedPath,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let method = request
        .method()
        .as_str()
        .to_lowercase()
        .replace("head", "get");
    let path = path.as_str().trim_start_matches(PREFIX).replace('*', "");
    let call = &description["paths"][path][method];
    let declared = call["parameters"].as_array().into_iter().flatten();
    let in_query = declared.filter(|it| it["in"] == "query");
    let known = Vec::from_iter(in_query.filter_map(|it| it["name"].as_str()));
    let query = request.uri().query().unwrap_or_default();
    let mut names = url::form_urlencoded::parse(query.as_bytes()).map(|(name, _)| name);
    match names.find(|name| call.is_object() && !known.contains(&name.as_ref())) {
        None => Ok(next.run(request).await),
        Some(name) => {
            let choice = match known.is_empty() {
                true => "none".to_owned(),
                false => repro_model::words::list(known),
            };
            let detail = format!("there is no query parameter {name:?}; this call takes {choice}");
            Err(Problem::new(StatusCode::BAD_REQUEST, detail))
        }
    }
}
