//! A home and a database for one test, the processes on them, and a client.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use repro_sandbox::manifest::Manifest;
use serde_json::{Value, json};
use tempfile::TempDir;
use ureq::http::{HeaderMap, Request};

pub struct Site {
    home: TempDir,
    /// The one toolchain that it starts with.
    pub toolchain: Manifest,
    /// PostgreSQL's address, and the name of this site's database there.
    postgres: Option<(String, String)>,
}

/// It is killed, without warning, when it is dropped.
pub struct Process(Child);

#[derive(Clone)]
pub struct Client {
    pub address: String,
    headers: Vec<(String, String)>,
    agent: ureq::Agent,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

pub fn on_each_database(test: impl Fn(&Site)) {
    let Some(toolchain) = repro_testkit::driver_manifest() else {
        return;
    };
    // A first compile must not count against any test's patience.
    repro_testkit::driver_toolchain()
        .unwrap()
        .prepare(&|_| {})
        .unwrap();
    test(&Site::new(&toolchain, None));
    let postgres = std::env::var("REPRO_TEST_POSTGRES").ok();
    let skip = || repro_testkit::skip("only its PostgreSQL half; see scripts/with-postgres");
    if let Some(address) = postgres.or_else(skip) {
        eprintln!("on PostgreSQL:");
        test(&Site::new(&toolchain, Some(address)));
    }
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed().as_secs() < 120, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Site {
    fn new(toolchain: &Manifest, postgres: Option<String>) -> Self {
        let home = TempDir::new().unwrap();
        let name = home.path().file_name().unwrap().to_string_lossy();
        let name = name.to_lowercase().replace('.', "repro_");
        let site = Self {
            home,
            toolchain: toolchain.clone(),
            postgres: postgres.map(|address| (address, name)),
        };
        site.on_database("CREATE DATABASE {}");
        let shared = repro_testkit::store().home().compiled();
        symlink(shared, site.path().join("compiled")).unwrap();
        site.install(toolchain, &toolchain.name);
        site
    }

    pub fn path(&self) -> &Path {
        self.home.path()
    }

    /// Installs one of the shared toolchains under any name.
    pub fn install(&self, manifest: &Manifest, name: &str) {
        let stage = self.path().join("stage");
        std::fs::create_dir(&stage).unwrap();
        let original = repro_testkit::store().folder(&manifest.name).unwrap();
        for entry in original.read_dir().unwrap().flatten() {
            if entry.file_name() != Manifest::FILE_NAME {
                symlink(entry.path(), stage.join(entry.file_name())).unwrap();
            }
        }
        let mut manifest = json!(manifest);
        manifest["name"] = name.into();
        std::fs::write(stage.join(Manifest::FILE_NAME), manifest.to_string()).unwrap();
        let toolchains = self.path().join("toolchains");
        std::fs::create_dir_all(&toolchains).unwrap();
        std::fs::rename(stage, toolchains.join(name)).unwrap();
    }

    pub fn write(&self, file: &str, text: &str) {
        let file = self.path().join(file);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }

    /// A command that runs in the home, with this site's storage.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path());
        for name in ["MIRROR", "DATABASE", "BLOBS", "SERVER", "TOKEN"] {
            command.env_remove(format!("REPRO_{name}"));
        }
        command.env("REPRO_HOME", self.path());
        if let Some((address, name)) = &self.postgres {
            command.env("REPRO_DATABASE", format!("{address}/{name}"));
        }
        command.envs(std::env::var("REPRO_TEST_BLOBS").map(|place| ("REPRO_BLOBS", place)));
        command
    }

    /// The exit code, and stdout followed by stderr.
    pub fn repro(&self, arguments: &str) -> (i32, String) {
        let mut command = self.command(env!("CARGO_BIN_EXE_repro"));
        let output = command.args(arguments.split(' ')).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), text.trim().to_owned())
    }

    pub fn serve(&self, flags: &str) -> (Process, Client) {
        let (process, greeting) = self.start(&format!("serve --listen 127.0.0.1:0 {flags}"));
        let config = ureq::Agent::config_builder().http_status_as_error(false);
        let client = Client {
            address: greeting.trim().rsplit(' ').next().unwrap().to_owned(),
            headers: Vec::new(),
            agent: config.proxy(None).build().into(),
        };
        (process, client)
    }

    pub fn worker(&self, flags: &str) -> Process {
        self.start(&format!("worker {flags}")).0
    }

    /// On any machine, the memory is for two slots of one thread.
    fn start(&self, arguments: &str) -> (Process, String) {
        let mut command = self.command(env!("CARGO_BIN_EXE_repro"));
        command.args(arguments.split_whitespace());
        command.args(["--total-memory", "9000"]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut greeting) =
            (BufReader::new(child.stdout.take().unwrap()), String::new());
        output.read_line(&mut greeting).unwrap();
        assert!(!greeting.is_empty(), "`repro {arguments}` did not start");
        (Process(child), greeting)
    }

    fn on_database(&self, statement: &str) {
        if let Some((address, name)) = &self.postgres {
            let (address, statement) =
                (format!("{address}/postgres"), statement.replace("{}", name));
            let mut psql = Command::new("psql");
            let output = psql.args([&address, "-c", &statement]).output().unwrap();
            std::io::stderr().write_all(&output.stderr).unwrap();
        }
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.on_database("DROP DATABASE {} WITH (FORCE)");
    }
}

impl Process {
    /// Asks it to stop, and says whether it ended well.
    pub fn terminate(mut self) -> bool {
        let kill = format!("kill -TERM {}", self.0.id());
        Command::new("sh").args(["-c", &kill]).status().unwrap();
        self.0.wait().unwrap().success()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Client {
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
            body: body.read_to_vec()?,
        })
    }

    pub fn send(&self, method: &str, path: &str, body: &[u8]) -> Reply {
        self.try_send(method, path, body).unwrap()
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, b"")
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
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
