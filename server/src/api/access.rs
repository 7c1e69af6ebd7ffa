//! Who may ask for what.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Instant;

use axum::extract::{ConnectInfo, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use super::{Access, App, Problem};
use crate::Token;
use crate::task::{Need, Order};

/// Where the client reaches the server, such as `http://localhost:8080`.
#[derive(Clone)]
pub struct BaseUrl(pub String);

/// Whoever sent a request.
pub struct Client {
    /// Queueing is fair between these names.
    pub name: String,
    pub is_trusted: bool,
    may_build: bool,
}

/// A client that may store and run things.
pub struct Writer(pub Client);

/// Refuses what a web page elsewhere made a browser send, also through a rebound host name.
pub async fn check_origin(
    State(app): State<App>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let forbid = |detail| Err(Problem::new(StatusCode::FORBIDDEN, detail));
    let headers = request.headers();
    let host = text(headers, "host").and_then(|host| host.parse::<Authority>().ok());
    let Some(host) = host.filter(|host| !host.as_str().contains('@')) else {
        let detail = "the Host header is missing or malformed";
        return Err(Problem::new(StatusCode::BAD_REQUEST, detail));
    };
    if app.access == Access::Open && !is_loopback(host.host()) {
        return forbid("this server answers only as localhost; see `repro serve --public-url`");
    }
    let own = format!("http://{host}");
    let base = app.options.public_url.as_ref().unwrap_or(&own);
    let is_own = |origin: &[u8]| origin == own.as_bytes() || origin == base.as_bytes();
    let has_foreign_origin = headers
        .get(header::ORIGIN)
        .is_some_and(|origin| !is_own(origin.as_bytes()));
    // Images and scripts are fetched without an origin. Following a link is fine.
    let is_embedded = matches!(
        text(headers, "sec-fetch-site"),
        Some("cross-site" | "same-site")
    ) && text(headers, "sec-fetch-dest") != Some("document");
    if has_foreign_origin || is_embedded {
        return forbid("requests from other web origins are refused");
    }
    request.extensions_mut().insert(BaseUrl(base.clone()));
    Ok(next.run(request).await)
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get_all(name).iter().next_back()?.to_str().ok()
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

impl BaseUrl {
    pub fn page(&self, bundle: &str) -> String {
        crate::id::page(&self.0, bundle)
    }
}

impl FromRequestParts<App> for Client {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        if let Some(credentials) = text(&parts.headers, "authorization")
            && let Some((scheme, token)) = credentials.split_once(' ')
            && scheme.eq_ignore_ascii_case("bearer")
        {
            if let Some(Token { name, may_build }) = app.storage.token(token.trim()).await? {
                return Ok(Self {
                    name: format!("token {name}"),
                    is_trusted: true,
                    may_build: may_build || app.access == Access::Open,
                });
            } else if app.access != Access::Open {
                let detail = "the token is unknown or was revoked";
                return Err(Problem::new(StatusCode::UNAUTHORIZED, detail));
            }
        }
        // Only the last entry is the proxy's own word; the client wrote any before it.
        let forwarded = text(&parts.headers, "x-forwarded-for")
            .filter(|_| app.options.behind_proxy)
            .and_then(|list| list.rsplit(',').next()?.trim().parse().ok());
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>();
        let address = forwarded.unwrap_or(peer.expect("the server records peers").ip());
        Ok(Self {
            name: format!("address {}", subscriber(address)),
            is_trusted: app.access == Access::Open,
            may_build: app.access == Access::Open,
        })
    }
}

/// One IPv6 subscriber has a whole /64.
fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

impl Client {
    pub fn check_token(&self, app: &App) -> Result<(), Problem> {
        if !self.is_trusted && app.access == Access::Token {
            let detail = "this needs a token from the server's operator, \
                sent as `Authorization: Bearer TOKEN`";
            return Err(Problem::new(StatusCode::UNAUTHORIZED, detail));
        }
        Ok(())
    }

    /// Refuses what this client may not have a worker's checkout do.
    pub fn check_order(&self, order: &Order) -> Result<(), Problem> {
        if order.need() == Need::Builder && !self.may_build {
            let detail = "building commits needs a token from `repro token create NAME --build`";
            return Err(Problem::new(StatusCode::FORBIDDEN, detail));
        }
        match order
            .revisions()
            .into_iter()
            .find(|it| !repro_git::is_plain_revision(it))
        {
            Some(odd) => Err(Problem::invalid(format!(
                "{odd:?} is not a hash, a branch or a reference"
            ))),
            None => Ok(()),
        }
    }

    /// Counts each MiB of an upload as one more request, which later ones have to wait for.
    pub fn charge_for_size(&self, app: &App, bytes: usize) {
        app.rate_limit.add(&self.name, (bytes >> 20) as u32);
    }

    /// Counts one request against the anonymous rate.
    pub fn charge(&self, app: &App) -> Result<(), Problem> {
        match self.is_trusted {
            true => Ok(()),
            false => app
                .rate_limit
                .take(&self.name, Instant::now())
                .map_err(|wait| {
                    Problem::busy("too many requests without a token", wait.as_secs() + 1)
                }),
        }
    }
}

impl FromRequestParts<App> for Writer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let client = Client::from_request_parts(parts, app).await?;
        client.check_token(app)?;
        client.charge(app)?;
        Ok(Self(client))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subscriber_is_an_address_or_a_64() {
        let check = |address: &str| subscriber(address.parse().unwrap()).to_string();
        assert_eq!(check("2001:db8:1:2:3:4:5:6"), "2001:db8:1:2::");
        assert_eq!(check("::ffff:192.0.2.7"), "192.0.2.7");
    }
}
