//! What all calls' descriptions have in common.

use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Info, OpenApi, Ref, ResponseBuilder, Server};
use utoipa::{PartialSchema, ToSchema};

use super::Problem;

pub const PREFIX: &str = "/api/v1";

pub fn complete(mut description: OpenApi) -> OpenApi {
    description.info = Info::new("repro", env!("CARGO_PKG_VERSION"));
    description.servers = Some(vec![Server::new(PREFIX)]);
    let components = description.components.get_or_insert_default();
    let schemas = &mut components.schemas;
    schemas.insert(Problem::name().into(), Problem::schema());
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    components.add_security_scheme("token", bearer);
    // Whether a token is needed depends on the server, so the first choice is to send none.
    let token = SecurityRequirement::new("token", [""; 0]);
    description.security = Some(vec![SecurityRequirement::default(), token]);

    for item in description.paths.paths.values_mut() {
        let operations = [&mut item.get, &mut item.post, &mut item.delete];
        for operation in operations.into_iter().flatten() {
            for (status, meaning) in [
                (
                    "4XX",
                    "The request is refused. A 429 comes with Retry-After.",
                ),
                (
                    "503",
                    "The server cannot do this now. Retry-After says when to try again.",
                ),
            ] {
                let content = Content::new(Some(Ref::from_schema_name(Problem::name())));
                let response = ResponseBuilder::new()
                    .description(meaning)
                    .content(Problem::MEDIA_TYPE, content);
                let responses = &mut operation.responses.responses;
                responses.insert(status.to_owned(), response.into());
            }
        }
    }
    description
}
