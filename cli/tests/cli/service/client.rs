//! A client of the API.

use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

#[derive(Clone)]
pub struct Client {
    pub address: String,
    /// What a run that names no toolchain gets in place of all native releases, a dozen downloads.
    pub only: Option<String>,
    headers: Vec<(String, String)>,
    agent: ureq::Agent,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Client {
    pub fn new(address: &str) -> Self {
        // The server may close a connection on which it refused a body, just as it is used again.
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_idle_connections(0);
        Self {
            address: address.to_owned(),
            only: None,
            headers: Vec::new(),
            agent: config.proxy(None).build().into(),
        }
    }

    pub fn with(&self, header: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((header.to_owned(), value.to_owned()));
        client
    }

    pub fn with_token(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    /// A path without a leading `/` is one of the API's.
    pub fn try_send(&self, method: &str, path: &str, body: &[u8]) -> Result<Reply, ureq::Error> {
        let prefix = if path.starts_with('/') {
            ""
        } else {
            "/api/v1/"
        };
        let url = format!("{}{prefix}{path}", self.address);
        let mut request = Request::builder().method(method).uri(url);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let (head, mut body) = match method {
            "POST" => self.agent.run(request.body(body)?)?.into_parts(),
            _ => self.agent.run(request.body(())?)?.into_parts(),
        };
        Ok(Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.with_config().limit(u64::MAX).read_to_vec()?,
        })
    }

    pub fn send(&self, method: &str, path: &str, body: &[u8]) -> Reply {
        self.try_send(method, path, body).unwrap()
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, b"")
    }

    pub fn post(&self, path: &str, mut body: Value) -> Reply {
        if path.starts_with("runs") && body["toolchains"].is_null() && body.is_object() {
            body["toolchains"] = json!(self.only);
        }
        let client = self.with("content-type", "application/json");
        client.send("POST", path, body.to_string().as_bytes())
    }

    /// Gives the bundle's id.
    pub fn upload(&self, text: &str) -> String {
        self.post("bundles", json!({ "text": text })).id()
    }

    /// Uploads a test and queues a run of it. Gives the job's path.
    pub fn submit(&self, text: &str) -> String {
        let job = self.post("runs", json!({ "bundle": self.upload(text) }));
        format!("runs/{}", job.id())
    }

    pub fn state(&self, job: &str) -> String {
        self.get(job).json()["state"].as_str().unwrap().to_owned()
    }

    /// The result of a job, once it is done.
    #[track_caller]
    pub fn result(&self, job: &str) -> Value {
        let mut job = self.get(&format!("{job}?wait=120")).json();
        assert_eq!(job["state"], "done", "{job}");
        job["result"].take()
    }

    /// How many tasks are queued, and how many are running.
    pub fn backlog(&self) -> [u32; 2] {
        let metrics = self.get("/metrics").text();
        ["repro_queued ", "repro_running "].map(|name| {
            let value = metrics.lines().find_map(|line| line.strip_prefix(name));
            value.unwrap().parse().unwrap()
        })
    }
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(self.status < 300, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    #[track_caller]
    pub fn id(&self) -> String {
        self.json()["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn assert_problem(&self, status: u16, words: &str) {
        assert_eq!(self.status, status, "{}", self.text());
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert_eq!(self.headers.contains_key("retry-after"), status == 429);
        assert!(self.text().contains(words), "{}", self.text());
    }
}
