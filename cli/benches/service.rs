//! Puts load on a `repro serve` of its own, on loopback.
//!
//! `cargo bench --workspace --bench service -- [SECONDS]`, where SECONDS is the length of the soak.

mod inputs;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::Agent;

const SOAK_CLIENTS: u32 = 200;
/// Each client of the soak submits a new test this often.
const SOAK_PACE: Duration = Duration::from_secs(10);

struct Server {
    process: Child,
    api: String,
    toolchain: String,
    /// A small test, up to the comment that makes it a new one.
    test: &'static str,
}

fn main() {
    let toolchain = repro_testkit::pack("22").description().clone();
    let home = repro_testkit::fresh_home();
    let mut command = home.command(env!("CARGO_BIN_EXE_repro"));
    let checkout = tempfile::tempdir().unwrap();
    inputs::checkout(checkout.path(), 200).unwrap();
    command.args(["serve", "--listen", "127.0.0.1:0", "--source"]);
    command.arg(checkout.path());
    let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    let greeting = lines.next().unwrap().unwrap();
    let server = Server {
        process,
        api: format!("{}/api/v1", greeting.rsplit(' ').next().unwrap()),
        test: "; RUN: llc -mtriple=x86_64 < %s | FileCheck %s\n; CHECK: retq\ndefine void @f() { ret void }\n; ",
        toolchain: toolchain.name,
    };
    latency(&server);
    cached(&server);
    repro_testkit::pack("19");
    repro_testkit::toolchain("native-22");
    for functions in [1, 100, 1000] {
        features(&server, functions);
    }
    for failures in [20, 200] {
        triage(&server, failures);
    }
    if let Some(seconds) = std::env::args().find_map(|argument| argument.parse().ok()) {
        soak(&server, Duration::from_secs(seconds));
    }
}

fn latency(server: &Server) {
    let agent = Agent::new_with_defaults();
    server.verdict(&agent, "warm");
    let times = (0..200).map(|number| server.verdict(&agent, &format!("latency {number}")));
    println!("upload to verdict: {}", spread(times.collect()));
}

fn cached(server: &Server) {
    let (agent, length) = (Agent::new_with_defaults(), Duration::from_secs(3));
    let request = server.upload(&agent, "warm");
    let job = server.post(&agent, "runs", &request)["id"].take();
    let url = format!("{}/runs/{}", server.api, job.as_str().unwrap());
    let get = |agent: &Agent| drop(agent.get(&url).call().unwrap().body_mut().read_to_vec());
    let post = |agent: &Agent| drop(server.post(agent, "runs", &request));
    for (name, call) in [("GET", &get as &(dyn Fn(&Agent) + Sync)), ("POST", &post)] {
        let end = Instant::now() + length;
        let counts = at_once(16, |_, agent| {
            std::iter::from_fn(|| (Instant::now() < end).then(|| call(agent))).count()
        });
        let rate = counts.iter().sum::<usize>() as f64 / length.as_secs_f64();
        println!("a known result by {name}: {rate:.0} a second");
    }
}

/// Each other call, on a new test that LLVM 19 passes and 22 fails.
fn features(server: &Server, functions: usize) {
    let agent = &Agent::new_with_defaults();
    let test = inputs::regression(functions);
    let log = "PASS: LLVM :: another.ll (1 of 2)\n".repeat(10 * functions)
        + "FAIL: LLVM :: t.ll (2 of 2)\n";
    let time = |name: &str, call: &dyn Fn(&str) -> bool| {
        let times = (0..5).map(|round| {
            let (text, started) = (format!("{test}; {name} {round}\n"), Instant::now());
            assert!(call(&text), "{name}");
            started.elapsed()
        });
        println!("{name}, {functions} functions: {}", spread(times.collect()));
    };
    let upload = |text: &str| server.post(agent, "bundles", &json!({"text": text}))["id"].take();
    time("upload", &|text| upload(text).is_string());
    time("import", &|text| {
        let request = json!({"log": log, "files": {"llvm/test/t.ll": text}});
        server.post(agent, "logs", &request)["failures"][0]["bundle"].is_object()
    });
    time("upload and run", &|text| {
        let request = json!({"bundle": upload(text), "toolchains": ["22"]});
        server.post(agent, "runs?wait=300", &request)["result"]["runs"][0]["status"] == "FAIL"
    });
    time("upload and diff", &|text| {
        let id = upload(text);
        let url = format!(
            "{}/bundles/{}/diff?a=19&b=22",
            server.api,
            id.as_str().unwrap()
        );
        let reply = agent.get(url).call().unwrap().into_body();
        let diff = reply.into_with_config().read_to_string().unwrap();
        diff.contains("captures")
    });
    time("upload and bisect", &|text| {
        let request = json!({"bundle": upload(text), "good": "19", "bad": "22"});
        server.post(agent, "bisections?wait=300", &request)["state"] == "done"
    });
    time("upload and run natively", &|text| {
        let request = json!({"bundle": upload(text), "toolchains": ["native-22"]});
        server.post(agent, "runs?wait=300", &request)["result"]["runs"][0]["status"] == "FAIL"
    });
    time("trial", &|text| {
        let request =
            json!({"name": "t.ll", "text": text, "command": "llc", "toolchains": ["19", "22"]});
        server.post(agent, "trials", &request)["runs"][1]["status"] == "PASS"
    });
    time("upload and reduce a crash", &|text| {
        let salt = text.lines().last().unwrap();
        let text = format!(
            "{}{}// {salt}",
            inputs::c_functions(functions),
            inputs::CRASH
        );
        let link = server.post(agent, "bundles", &json!({"text": text}));
        let request = json!({"bundle": link["id"], "toolchain": "22"});
        server.post(agent, "reductions?wait=300", &request)["state"] == "done"
    });
}

fn triage(server: &Server, failures: usize) {
    let sides = "base=HEAD~&head=HEAD&base_toolchain=19&head_toolchain=22";
    let (url, started) = (
        format!("{}/triages?{sides}&wait=300", server.api),
        Instant::now(),
    );
    let reply = ureq::post(url).send(inputs::failures(failures));
    let job: Value = reply.unwrap().body_mut().read_json().unwrap();
    assert_eq!(job["state"], "done", "{job}");
    println!("triage, {failures} failures: {:.1?}", started.elapsed());
}

/// Any reply but a verdict of PASS ends it with a panic.
fn soak(server: &Server, length: Duration) {
    let started = Instant::now();
    let submit = |client, agent: &Agent| {
        let turns = (0..).map(|round| SOAK_PACE * round + SOAK_PACE * client / SOAK_CLIENTS);
        Vec::from_iter(turns.take_while(|turn| *turn < length).map(|turn| {
            sleep(turn.saturating_sub(started.elapsed()));
            server.verdict(agent, &format!("soak {turn:?}"))
        }))
    };
    scope(|scope| {
        let times = scope.spawn(|| at_once(SOAK_CLIENTS, submit).concat());
        for _ in 0..10 {
            sleep(length / 10);
            let id = server.process.id().to_string();
            let ps = Command::new("ps").args(["-o", "rss=", "-p", &id]).output();
            let resident: u64 = String::from_utf8_lossy(&ps.unwrap().stdout)
                .trim()
                .parse()
                .unwrap();
            println!(
                "after {:.0?}: {} MiB resident",
                started.elapsed(),
                resident >> 10
            );
        }
        println!("{SOAK_CLIENTS} clients: {}", spread(times.join().unwrap()));
    });
}

fn at_once<T: Send>(clients: u32, work: impl Fn(u32, &Agent) -> T + Sync) -> Vec<T> {
    let work = &work;
    scope(|scope| {
        let start = |client| scope.spawn(move || work(client, &Agent::new_with_defaults()));
        let threads = Vec::from_iter((0..clients).map(start));
        threads.into_iter().map(|it| it.join().unwrap()).collect()
    })
}

fn spread(mut times: Vec<Duration>) -> String {
    times.sort();
    let [median, slow] = [50, 99].map(|percent| times[times.len() * percent / 100]);
    format!(
        "{} tests, median {median:.1?}, 99th percentile {slow:.1?}",
        times.len()
    )
}

impl Server {
    /// How long a new test takes from its upload to its verdict.
    fn verdict(&self, agent: &Agent, salt: &str) -> Duration {
        let started = Instant::now();
        let job = self.post(agent, "runs?wait=300", &self.upload(agent, salt));
        assert_eq!(job["result"]["runs"][0]["status"], "PASS", "{job}");
        started.elapsed()
    }

    /// Gives the request for a run of the new bundle.
    fn upload(&self, agent: &Agent, salt: &str) -> Value {
        let link = self.post(
            agent,
            "bundles",
            &json!({"text": format!("{}{salt}\n", self.test)}),
        );
        json!({"bundle": link["id"], "toolchains": [self.toolchain]})
    }

    fn post(&self, agent: &Agent, call: &str, body: &Value) -> Value {
        let reply = agent.post(format!("{}/{call}", self.api)).send_json(body);
        reply.unwrap().body_mut().read_json().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
