//! From a log to bundles.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Query, State};
use axum::{Extension, Json};
use bytes::Bytes;
use repro_import::Case;
use repro_import::intake::Files;
use repro_logs::ListedFailure;
use repro_runner::draft::Changes;
use repro_triage::Posted;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::access::Writer;
use super::body::{self, FileContent, Upload};
use super::bundles::{self, BundleLink};
use super::{App, BaseUrl, Problem, Room};

/// After this many failures, or this much time, the rest are only listed.
const MAX_BUNDLES: usize = 100;
const MAX_TIME: Duration = Duration::from_secs(45);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LogQuery {
    /// The commit of the server's checkout to take inputs from. By default, its work tree.
    commit: Option<String>,
    /// Take only the failures of the test with this path in its suite.
    test: Option<String>,
    /// With `commit`, the bot's name for the history. By default the one that the log has.
    builder: Option<String>,
    /// With `commit`, what all versions of its change have in common.
    change: Option<String>,
}

/// A log, with inputs that the server lacks.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LogWithFiles {
    #[schema(example = "FAIL: LLVM :: CodeGen/X86/add.ll (1 of 2)\n")]
    log: String,
    #[serde(default)]
    files: BTreeMap<String, FileContent>,
    /// Files whose paths in the source tree are not known. Each serves the test or the missing
    /// input whose path ends most like its own.
    #[serde(default)]
    loose: BTreeMap<String, FileContent>,
}

#[derive(Serialize, ToSchema)]
pub struct LogFailures {
    failures: Vec<LogFailure>,
}

#[derive(Serialize, ToSchema)]
pub struct LogFailure {
    #[serde(flatten)]
    listed: ListedFailure,
    bundle: Option<BundleLink>,
    /// Inputs to supply in `files`.
    missing: Vec<String>,
    notes: Vec<String>,
    /// Why there is no bundle.
    error: Option<String>,
}

/// List a log's failures, and make a bundle of each
#[utoipa::path(post, path = "/logs", params(LogQuery),
    request_body(content((String = "text/plain"), (LogWithFiles = "application/json"))),
    responses((status = 200, description = "In the log's order.", body = LogFailures)))]
pub async fn import_log(
    State(app): State<App>,
    Extension(base_url): Extension<BaseUrl>,
    Writer(client): Writer,
    Query(query): Query<LogQuery>,
    upload: Upload,
) -> Result<Json<LogFailures>, Problem> {
    client.charge_for_size(&app, upload.bytes.len());
    let (started, upload) = (Instant::now(), Arc::new(upload));
    let (cases, inputs) = {
        let room = Room::enter(&app).await;
        let (app, upload) = (app.clone(), upload.clone());
        room.run(move || {
            let (log, files, loose) = split(&upload)?;
            let cases = repro_import::read(log).map_err(Problem::invalid)?;
            let inputs = app.errands.source(query.commit.as_deref(), files);
            Ok((
                cases,
                Arc::new(inputs.map_err(Problem::invalid)?.with_loose(loose)),
            ))
        })
        .await?
    };
    if let Some(commit) = inputs.commit.clone().filter(|_| client.is_trusted) {
        let label = super::triages::label(commit, query.builder, query.change)?;
        app.storage.remember(&Posted::of(label, &cases)).await?;
    }
    let mut failures = Vec::new();
    for case in cases {
        let mut failure = LogFailure::of(&case);
        if query
            .test
            .as_ref()
            .is_some_and(|test| *test != failure.listed.test)
        {
            continue;
        } else if failures.len() >= MAX_BUNDLES || started.elapsed() > MAX_TIME {
            failure.error = Some("the log has too many failures; pick one with ?test=".into());
        } else {
            let toolchain = app.catalog.snapshot().await?.newest()?;
            match app.errands.import(case, inputs.clone(), toolchain).await? {
                Err(refusal) => {
                    (failure.error, failure.missing) = (Some(refusal.reason), refusal.missing);
                }
                Ok(imported) => {
                    failure.missing = Vec::from_iter(imported.bundle.manifest.missing.clone());
                    failure.notes = imported.notes;
                    match bundles::store(&app, &base_url, imported.bundle).await {
                        Ok(link) => failure.bundle = Some(link),
                        Err(problem) => failure.error = Some(problem.detail),
                    }
                }
            }
        }
        failures.push(failure);
    }
    Ok(Json(LogFailures { failures }))
}

/// lit's own report is JSON too, and is told from a log with files by its list of tests.
fn split(upload: &Upload) -> Result<(Bytes, Changes, Files), Problem> {
    #[derive(Deserialize)]
    struct Report {
        #[serde(rename = "tests")]
        _tests: serde::de::IgnoredAny,
    }
    if !upload.is_json || upload.json::<Report>().is_ok() {
        return Ok((upload.bytes.clone(), Changes::new(), Files::new()));
    }
    let LogWithFiles { log, files, loose } = upload.json()?;
    Ok((log.into(), body::decode(files)?, body::present(loose)?))
}

impl LogFailure {
    fn of(case: &Case) -> Self {
        Self {
            listed: case.listed(),
            bundle: None,
            missing: Vec::new(),
            notes: Vec::new(),
            error: None,
        }
    }
}
