//! Talks to a server that `repro serve` runs.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use repro_runner::Bundle;
use repro_runner::bundle::MAX_SIZE;
use serde_json::{Value, json};
use ureq::http::{Response, StatusCode};
use ureq::{Agent, Body};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Remote<'a> {
    address: &'a str,
    token: Option<&'a str>,
    agent: Agent,
}

/// The address of a bundle's page, or of its download.
pub struct Link<'a> {
    server: &'a str,
    pub id: &'a str,
}

impl<'a> Link<'a> {
    pub fn is_link(text: &str) -> bool {
        text.starts_with("http://") || text.starts_with("https://")
    }

    pub fn parse(text: &'a str) -> Option<Self> {
        let path = text.split(['?', '#']).next()?;
        let mut splits = ["/b/", "/api/v1/bundles/"].into_iter();
        let (server, rest) = splits.find_map(|marker| path.rsplit_once(marker))?;
        let id = rest.split(|it: char| !it.is_ascii_hexdigit()).next()?;
        (id.len() == 64).then_some(Self { server, id })
    }

    pub fn download(&self) -> Result<Bundle> {
        let remote = Remote::new(self.server, None);
        let url = remote.url(&format!("bundles/{}/download", self.id));
        let mut body = remote.check(remote.agent.get(url).call())?;
        let bundle = Bundle::from_bytes(&body.with_config().limit(MAX_SIZE).read_to_vec()?)?;
        ensure!(
            bundle.id() == self.id,
            "the server sent another bundle than the link names"
        );
        Ok(bundle)
    }
}

impl<'a> Remote<'a> {
    pub fn new(address: &'a str, token: Option<&'a str>) -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .timeout_connect(Some(PATIENCE))
            .timeout_recv_response(Some(PATIENCE));
        Self {
            address: address.trim().trim_end_matches('/'),
            token: token.map(str::trim).filter(|token| !token.is_empty()),
            agent: config.build().into(),
        }
    }

    /// Gives the bundle's link.
    pub fn upload(&self, bundle: &Bundle) -> Result<String> {
        let address = self.address;
        ensure!(
            Link::is_link(address),
            "{address:?} must start with http:// or https://"
        );
        let reply = self.post("bundles", "application/zstd", &bundle.to_bytes())?;
        let link = reply["url"].as_str().map(String::from);
        link.with_context(|| format!("{address} did not answer as repro does"))
    }

    pub fn start_run(&self, bundle: &Bundle) -> Result<()> {
        let request = json!({ "bundle": bundle.id() }).to_string();
        self.post("runs", "application/json", request.as_bytes())?;
        Ok(())
    }

    fn post(&self, call: &str, media_type: &str, body: &[u8]) -> Result<Value> {
        let mut request = self.agent.post(self.url(call)).content_type(media_type);
        if let Some(token) = self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        // Without this, a refusal of a large upload would show as a broken pipe.
        let reply = request.header("expect", "100-continue").send(body);
        Ok(self.check(reply)?.read_json().unwrap_or_default())
    }

    fn url(&self, call: &str) -> String {
        format!("{}/api/v1/{call}", self.address)
    }

    fn check(&self, reply: Result<Response<Body>, ureq::Error>) -> Result<Body> {
        let address = self.address;
        let reply = reply.with_context(|| format!("cannot reach {address}"))?;
        let (status, mut body) = (reply.status(), reply.into_body());
        if status == StatusCode::UNAUTHORIZED && self.token.is_none() {
            bail!("{address} needs a token; get one from its operator and set REPRO_TOKEN");
        } else if !status.is_success() {
            let problem: Value = body.read_json().unwrap_or_default();
            let detail = problem["detail"].as_str().unwrap_or("it gave no reason");
            bail!("{address} answered {status}: {detail}");
        }
        Ok(body)
    }
}
