//! Runs a command on a text that is still being edited. Nothing is stored.

use axum::Json;
use axum::extract::State;
use repro_compare::diff::{Diff, DiffOptions};
use repro_model::Outcome;
use repro_runner::{RunOptions, draft};
use repro_sandbox::rocm::Layout;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::access::Writer;
use super::body::Upload;
use super::{App, Problem};

const MAX_BODY: usize = 4 << 20;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTrial {
    /// The file's name, whose suffix tells clang its language.
    #[schema(example = "input.ll")]
    name: String,
    #[schema(example = "@g = global i8 0\n")]
    text: String,
    /// One of LLVM's tools with its options, quoted as in a shell.
    #[schema(example = "opt -O2")]
    command: String,
    /// One or two of the names that `/toolchains` lists. By default the newest release.
    #[serde(default)]
    toolchains: Vec<String>,
    /// A built-in layout.
    rocm: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Trial {
    /// One for each toolchain.
    runs: Vec<Outcome>,
    /// Present if there are two.
    diff: Option<Diff>,
}

/// Run a command on a text at once, and store nothing
#[utoipa::path(post, path = "/trials", request_body = NewTrial,
    responses((status = 200, description = "What it printed.", body = Trial)))]
pub async fn run_trial(
    State(app): State<App>,
    _: Writer,
    upload: Upload,
) -> Result<Json<Trial>, Problem> {
    if upload.bytes.len() > MAX_BODY {
        return Err(Problem::too_large(format!(
            "a trial may have {} MiB; store it as a bundle",
            MAX_BODY >> 20
        )));
    }
    let new: NewTrial = upload.json()?;
    let catalog = app.catalog.snapshot().await?;
    let pins = match &new.toolchains[..] {
        [] => vec![catalog.newest()?],
        names @ ([_] | [_, _]) => catalog.pins(names.to_vec()).await?,
        _ => return Err(Problem::invalid("a trial has at most two toolchains")),
    };
    let layout = new.rocm.as_deref().map(Layout::builtin).transpose();
    let options = RunOptions {
        rocm: layout.map_err(|_| Problem::not_found("layout"))?,
        capture: true,
        ..RunOptions::default()
    };
    let test = draft::of_command(new.name, new.text.into(), &new.command)?.test();
    let runs = pins
        .into_iter()
        .map(|pin| app.errands.run(test.clone(), pin, options.clone()));
    let runs = futures_util::future::try_join_all(runs).await?;
    let compare = move || Trial {
        diff: runs.as_array().map(|[before, after]| {
            Diff::between(
                test.name(),
                before,
                after,
                &DiffOptions {
                    context: 1 << 30,
                    ..DiffOptions::default()
                },
            )
        }),
        runs,
    };
    Ok(Json(
        tokio::task::spawn_blocking(compare)
            .await
            .map_err(crate::Error::from)?,
    ))
}
