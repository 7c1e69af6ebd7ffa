//! Takes whatever a person has brought, and says what it is.

use axum::extract::{Query, State};
use axum::{Extension, Json};
use bytes::Bytes;
use repro_import::intake::{self, Brought, Files};
use repro_model::Status;
use repro_runner::draft::{self, Changes};
use repro_runner::{Bundle, BundleError};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::access::Writer;
use super::body::{self, Binary, Upload};
use super::bundles::{self, BundleLink};
use super::{App, BaseUrl, Problem, Room};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct IntakeQuery {
    /// The name of a file that is sent as it is. A pasted text has none.
    name: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SeveralFiles {
    #[schema(value_type = std::collections::BTreeMap<String, body::FileContent>)]
    files: body::Files,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Intake {
    /// A bundle or a test, which is now stored.
    Bundle { bundle: BundleLink },
    /// Send this file to `/logs`, with the others as `loose`.
    Log { file: String },
    /// Code with no command, for `/trials`.
    Source { name: String },
    /// A test whose verdict depends on its name. Send it again with one.
    Unnamed { choices: Vec<NameChoice> },
}

#[derive(Serialize, ToSchema)]
pub struct NameChoice {
    name: String,
    status: Status,
}

/// Say what some files are, and store them if they are a test or a bundle
#[utoipa::path(post, path = "/intakes", params(IntakeQuery),
    request_body(content((SeveralFiles = "application/json"), (Binary = "application/octet-stream"))),
    responses((status = 200, description = "What they are.", body = Intake)))]
pub async fn take_in(
    State(app): State<App>,
    Extension(base_url): Extension<BaseUrl>,
    Writer(client): Writer,
    Query(query): Query<IntakeQuery>,
    upload: Upload,
) -> Result<Json<Intake>, Problem> {
    client.charge_for_size(&app, upload.bytes.len());
    let (room, limit) = (Room::enter(&app).await, app.max_unpacked());
    let sort = move || {
        let files = match upload.is_json {
            true => body::present(upload.json::<SeveralFiles>()?.files)?,
            false => Files::from([(query.name.unwrap_or_default(), upload.bytes)]),
        };
        Ok((intake::sort(&files).map_err(Problem::invalid)?, files))
    };
    let bundle = match room.run(sort).await? {
        (Brought::Log(file), _) => return Ok(Json(Intake::Log { file })),
        (Brought::Source(file), files) => {
            let name = if file.is_empty() {
                draft::name_for(&files[&file])
            } else {
                file
            };
            return Ok(Json(Intake::Source { name }));
        }
        (Brought::Bundle(bytes), _) => room.run(move || bundles::read(&bytes, limit)).await?,
        (Brought::Test { file, inputs }, files) => {
            let text = files[&file].clone();
            let choices = if file.is_empty() {
                choices(&app, &text).await?
            } else {
                Vec::new()
            };
            if !choices.is_empty() {
                return Ok(Json(Intake::Unnamed { choices }));
            }
            let name = Some(file).filter(|file| !file.is_empty());
            room.run(move || Ok(draft::new(name, text, inputs)?))
                .await?
        }
    };
    Ok(Json(Intake::Bundle {
        bundle: bundles::store(&app, &base_url, bundle).await?,
    }))
}

/// The names that a test could have, if it fails under the likeliest and passes under another.
async fn choices(app: &App, text: &Bytes) -> Result<Vec<NameChoice>, Problem> {
    let names = draft::names_for(text);
    let bundle = |name: &String| draft::new(Some(name.clone()), text.clone(), Changes::new());
    let bundles = names
        .iter()
        .map(bundle)
        .collect::<Result<Vec<Bundle>, BundleError>>()?;
    let mut choices = Vec::<NameChoice>::new();
    for (name, bundle) in names
        .into_iter()
        .zip(&bundles)
        .filter(|_| bundles.len() > 1)
    {
        let newest = app.catalog.snapshot().await?.newest()?;
        let outcome = app
            .errands
            .run(bundle.test(), newest, Default::default())
            .await?;
        choices.push(NameChoice {
            name,
            status: outcome.status,
        });
        if !choices[0].status.is_failure() {
            break;
        }
    }
    let matters = choices.iter().skip(1).any(|it| it.status == Status::Pass);
    Ok(if matters { choices } else { Vec::new() })
}
