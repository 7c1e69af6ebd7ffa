//! A home and a database for one test, and the processes on them.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use repro_sandbox::manifest::Manifest;
use repro_sandbox::{Description, Kind};
use serde_json::json;
use tempfile::TempDir;

use super::Client;

/// On any machine, this is for two slots of one thread.
const MEMORY: [&str; 2] = ["--total-memory", "9000"];

pub struct Site {
    home: TempDir,
    /// The one toolchain that it starts with.
    pub toolchain: Description,
    /// PostgreSQL's address, and the name of this site's database there.
    postgres: Option<(String, String)>,
    /// What its processes are given, such as where the storage is.
    variables: BTreeMap<String, String>,
}

/// It is killed, without warning, when it is dropped.
pub struct Process(Child);

pub fn on_each_database(test: impl Fn(&Site)) {
    let toolchain = repro_testkit::toolchain("22").description().clone();
    test(&Site::new(&toolchain, None));
    if let Ok(address) = std::env::var("REPRO_TEST_POSTGRES") {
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
    fn new(toolchain: &Description, postgres: Option<String>) -> Self {
        let home = TempDir::new().unwrap();
        let name = home.path().file_name().unwrap().to_string_lossy();
        let name = name.to_lowercase().replace('.', "repro_");
        let database = postgres.as_ref().map(|address| format!("{address}/{name}"));
        let variables = [
            ("REPRO_DATABASE", database),
            ("REPRO_BLOBS", std::env::var("REPRO_TEST_BLOBS").ok()),
        ];
        let variables = variables
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)));
        let site = Self {
            home,
            toolchain: toolchain.clone(),
            postgres: postgres.map(|address| (address, name)),
            variables: variables.collect(),
        };
        site.on_database("CREATE DATABASE {}");
        let shared = repro_testkit::store().home().compiled();
        symlink(shared, site.path().join("compiled")).unwrap();
        symlink(
            repro_testkit::store().home().native(),
            site.path().join("native"),
        )
        .unwrap();
        if toolchain.kind == Kind::Pack {
            site.install(toolchain, &toolchain.name);
        }
        site
    }

    pub fn path(&self) -> &Path {
        self.home.path()
    }

    pub fn is_on_postgres(&self) -> bool {
        self.postgres.is_some()
    }

    /// Another home, with this site's storage.
    pub fn other_host(&self) -> Self {
        let server = self.path().join("server").display().to_string();
        std::fs::create_dir_all(&server).unwrap();
        let database = format!("sqlite://{server}/repro.db");
        let other = Self::new(&self.toolchain, None);
        let mut other =
            other.with_variables(&[("REPRO_DATABASE", &database), ("REPRO_BLOBS", &server)]);
        other.variables.extend(self.variables.clone());
        other
    }

    pub fn with_variables(mut self, variables: &[(&str, &str)]) -> Self {
        let variables = variables
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()));
        self.variables.extend(variables);
        self
    }

    /// The files in the home that hold `text`.
    pub fn files_holding(&self, text: &str) -> Vec<String> {
        let found = self.command("grep").args(["-rlF", text]).output().unwrap();
        String::from_utf8_lossy(&found.stdout)
            .lines()
            .map(String::from)
            .collect()
    }

    /// The bytes in a folder of the home.
    pub fn size_of(&self, folder: &str) -> u64 {
        let counted = self.command("du").args(["-sb", folder]).output().unwrap();
        let text = String::from_utf8_lossy(&counted.stdout);
        text.split('\t').next().unwrap().parse().unwrap_or(0)
    }

    /// Installs one of the shared packs under any name.
    pub fn install(&self, pack: &Description, name: &str) {
        let stage = self.path().join("stage");
        std::fs::create_dir(&stage).unwrap();
        let original = repro_testkit::store().folder(&pack.name).unwrap();
        for entry in original.read_dir().unwrap().flatten() {
            if entry.file_name() != Manifest::FILE_NAME {
                symlink(entry.path(), stage.join(entry.file_name())).unwrap();
            }
        }
        let mut manifest = json!(repro_testkit::store().select(Some(&pack.name)).unwrap());
        manifest["name"] = name.into();
        manifest["llvm_version"] = pack.llvm_version.as_str().into();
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
        command.env("REPRO_HOME", self.path()).envs(&self.variables);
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
        let mut client = Client::new(greeting.trim().rsplit(' ').next().unwrap());
        client.only = (self.toolchain.kind == Kind::Native).then(|| self.toolchain.name.clone());
        (process, client)
    }

    pub fn worker(&self, flags: &str) -> Process {
        self.start(&format!("worker {flags}")).0
    }

    /// A worker that `launcher` starts.
    pub fn worker_under(&self, launcher: &[&str]) -> Process {
        let mut command = self.command(launcher[0]);
        command
            .args(&launcher[1..])
            .arg(env!("CARGO_BIN_EXE_repro"));
        command.arg("worker").args(MEMORY);
        Process::start(command).0
    }

    fn start(&self, arguments: &str) -> (Process, String) {
        let mut command = self.command(env!("CARGO_BIN_EXE_repro"));
        command.args(arguments.split_whitespace()).args(MEMORY);
        Process::start(command)
    }

    /// Runs `statement`, with `{}` for the database's name, if this site is on PostgreSQL.
    pub fn on_database(&self, statement: &str) {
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
    /// Starts `command` and waits for its first line.
    pub fn start(mut command: Command) -> (Self, String) {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut greeting) =
            (BufReader::new(child.stdout.take().unwrap()), String::new());
        output.read_line(&mut greeting).unwrap();
        assert!(!greeting.is_empty(), "{command:?} did not start");
        (Self(child), greeting)
    }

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
