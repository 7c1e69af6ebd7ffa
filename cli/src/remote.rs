//! Talks to a server that `repro serve` runs.

use anyhow::{Context, Result, bail, ensure};
use repro_net::Client;
use repro_runner::Bundle;
use repro_runner::bundle::MAX_SIZE;
use repro_triage::{History, Label};
use serde_json::{Value, json};

pub struct Remote<'a> {
    address: &'a str,
    token: Option<&'a str>,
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
        let bundle = Bundle::from_bytes(&remote.check(Client::default().get(&url, MAX_SIZE))?)?;
        ensure!(
            bundle.id() == self.id,
            "the server sent another bundle than the link names"
        );
        Ok(bundle)
    }
}

impl<'a> Remote<'a> {
    pub fn new(address: &'a str, token: Option<&'a str>) -> Self {
        Self {
            address: address.trim().trim_end_matches('/'),
            token: token.map(str::trim).filter(|token| !token.is_empty()),
        }
    }

    /// Gives the bundle's link.
    pub fn upload(&self, bundle: &Bundle) -> Result<String> {
        let reply = self.post("bundles", "application/zstd", &bundle.to_bytes())?;
        let link = reply["url"].as_str().map(String::from);
        link.with_context(|| self.is_no_server())
    }

    /// Has the server remember `log`, and gives what it knows of that log's failures.
    pub fn history(&self, log: &[u8], label: &Label, base: &str) -> Result<History> {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs([
                ("commit", &*label.commit),
                ("base", base),
                ("builder", &label.builder),
            ])
            .extend_pairs(label.change.iter().map(|change| ("change", change)))
            .finish();
        let reply = self.post(&format!("history?{query}"), "text/plain", log)?;
        serde_json::from_value(reply).with_context(|| self.is_no_server())
    }

    fn is_no_server(&self) -> String {
        format!("{} did not answer as repro does", self.address)
    }

    pub fn start_run(&self, bundle: &Bundle) -> Result<()> {
        let request = json!({ "bundle": bundle.id() }).to_string();
        self.post("runs", "application/json", request.as_bytes())?;
        Ok(())
    }

    fn post(&self, call: &str, media_type: &str, body: &[u8]) -> Result<Value> {
        let address = self.address;
        ensure!(
            Link::is_link(address),
            "{address:?} must start with http:// or https://"
        );
        let bearer = self.token.map(|token| format!("Bearer {token}"));
        let mut headers = vec![("content-type", media_type)];
        headers.extend(bearer.as_deref().map(|bearer| ("authorization", bearer)));
        let answer = self.check(Client::default().post(&self.url(call), &headers, body))?;
        Ok(serde_json::from_slice(&answer).unwrap_or_default())
    }

    fn url(&self, call: &str) -> String {
        format!("{}/api/v1/{call}", self.address)
    }

    fn check(&self, answer: Result<Vec<u8>, repro_net::Error>) -> Result<Vec<u8>> {
        let address = self.address;
        let Err(repro_net::Error::Status { status, body, .. }) = answer else {
            return answer.with_context(|| format!("cannot reach {address}"));
        };
        if status == 401 && self.token.is_none() {
            bail!("{address} needs a token; get one from its operator and set REPRO_TOKEN");
        }
        let problem: Value = serde_json::from_slice(&body).unwrap_or_default();
        let detail = problem["detail"].as_str().unwrap_or("it gave no reason");
        bail!("{address} answered {status}: {detail}");
    }
}
