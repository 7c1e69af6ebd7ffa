//! Whose limits a job runs under, and that they hold for all that it does and keeps.

use std::path::Path;
use std::time::Instant;

use serde_json::json;

use super::{PASSING, endless, on_each_database, wait_until};

const COMPILING: &str = "// RUN: %clang_cc1 -fsyntax-only %s\nint a;\n";

#[test]
fn a_worker_leaves_a_job_whose_limits_are_above_its_own() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--no-worker");
        let job = client.submit(COMPILING);
        // That these jobs are done, though queued later, shows that each worker has had its turn.
        for flags in ["--max-memory 40", "--timeout 100"] {
            let (_server, modest) = site.serve(&format!("--no-worker {flags}"));
            let _worker = site.worker(flags);
            modest.result(&modest.submit(COMPILING));
            assert_eq!(client.state(&job), "queued");
        }
        let _worker = site.worker("");
        assert_eq!(client.result(&job)["runs"][0]["status"], "PASS");
    });
}

#[test]
fn a_worker_applies_the_limits_of_the_job() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--no-worker --timeout 1");
        let _worker = site.worker("");
        let result = client.result(&client.submit(&endless(0)));
        assert_eq!(result["runs"][0]["reason"], "Reached timeout of 1 seconds");
    });
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn a_fault_of_the_host_is_no_result() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--no-worker");
        // Each level has four times as many initializers, and the last has four million.
        let levels =
            (1..=11).map(|n| format!("#define L{n} {}\n", format!("L{} ", n - 1).repeat(4)));
        let levels = String::from_iter(levels);
        let hungry = &format!(
            "// RUN: %clang_cc1 -fsyntax-only %s\n#define L0 0,\n{levels}int zeros[] = {{L11}};"
        );
        let job = client.submit(hungry);
        let worker = site.worker_under(&["prlimit", "--data=400000000"]);
        let ended = client.get(&format!("{job}?wait=120")).json();
        assert_eq!(ended["state"], "failed", "{ended}");
        drop(worker);
        let _worker = site.worker("");
        assert_eq!(
            client.result(&client.submit(hungry))["runs"][0]["status"],
            "PASS"
        );
    });
}

#[test]
fn cancelled_utilities_give_their_slots_back() {
    on_each_database(|site| {
        let (_server, client) = site.serve("");
        let line = "a".repeat(400_000);
        let slow = |salt| format!("RUN: grep -oE 'a.*b|a' %s > /dev/null\n{salt}\n{line}\n");
        let jobs = [0, 1].map(|salt| client.submit(&slow(salt)));
        wait_until(|| client.backlog() == [0, 2]);
        std::thread::sleep(std::time::Duration::from_millis(500));
        for job in jobs {
            assert_eq!(
                client.send("DELETE", &job, b"").json()["state"],
                "cancelled"
            );
        }
        let cancelled = Instant::now();
        let other = client.with_token(&site.repro("token create other").1);
        other.result(&other.submit(PASSING));
        println!("a verdict after {:?}", cancelled.elapsed());
        assert!(cancelled.elapsed().as_secs() < 15);
    });
}

#[test]
fn a_noisy_test_leaves_little_behind() {
    on_each_database(|site| {
        let (_server, client) = site.serve("");
        let text = "RUN: cat %S/x\n".repeat(60) + "RUN: cat %S/x >&2; false\n";
        let new = json!({"name": "t.test", "text": text, "files": {"x": "x".repeat(1_000_000)}});
        let bundle = client.post("bundles", new).id();
        let request = json!({"bundle": bundle, "rocm": ["none", "6.2"]});
        let result = client.result(&format!("runs/{}", client.post("runs", request).id()));
        let steps = result["runs"][0]["steps"].as_array().unwrap();
        assert!(
            steps[0]["stdout"]
                .as_str()
                .unwrap()
                .contains("bytes left out")
        );
        assert_eq!(steps[60]["stderr"].as_str().unwrap().len(), 1_000_000);
        let kept = site.size_of("server") + site.size_of("outcomes");
        assert!(kept < 64 << 20, "{kept}");
    });
}

/// The worker is shown made-up control groups, in a mount namespace of its own.
#[test]
fn a_limit_on_the_workers_own_control_group_counts() {
    on_each_database(|site| {
        let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap();
        let own = |prefix| {
            groups
                .lines()
                .find_map(|line| Some(line.split_once(prefix)?.1))
        };
        let (root, own, limit, usage) = match (own(":memory:/"), own("0::/")) {
            (Some(own), _) => ("groups/memory", own, "limit_in_bytes", "usage_in_bytes"),
            (None, own) => ("groups", own.unwrap(), "max", "current"),
        };
        for group in Path::new(own).ancestors() {
            let file = |name| format!("{root}/{}/memory.{name}", group.display());
            site.write(&file(limit), &(1u64 << 30).to_string());
            site.write(&file(usage), "1");
            site.write(&file("stat"), "anon 1\ntotal_rss 1\n");
        }
        let mut command = site.command("bwrap");
        command.args("--die-with-parent --dev-bind / / --bind groups /sys/fs/cgroup".split(' '));
        command.args([env!("CARGO_BIN_EXE_repro"), "worker", "--max-memory", "1"]);
        let greeting = super::site::Process::start(command).1;
        assert_eq!(
            greeting.trim(),
            "Running up to 1 job at once, each on 1 thread"
        );
    });
}
