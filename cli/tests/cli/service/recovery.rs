use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Client, PASSING, busy, endless, on_each_database, wait_until};

/// Submits new tests until the server is gone. Sends the path of all that it acknowledged.
fn submit_until_gone(client: &Client, round: u64, acknowledged: &mpsc::Sender<String>) {
    let post = |call, body: Value| {
        let reply = client.try_send("POST", call, body.to_string().as_bytes());
        reply.ok().map(|reply| reply.id())
    };
    for number in 0.. {
        let text = format!("{PASSING}// {round} {number}\n");
        let Some(bundle) = post("bundles", json!({ "text": text })) else {
            break;
        };
        acknowledged.send(format!("bundles/{bundle}")).unwrap();
        if let Some(job) = post("runs", json!({ "bundle": bundle })) {
            acknowledged.send(format!("runs/{job}")).unwrap();
        }
    }
}

/// `REPRO_TEST_KILLS` asks for more than a few.
#[test]
fn a_killed_server_loses_nothing_that_it_acknowledged() {
    let kills = std::env::var("REPRO_TEST_KILLS").map_or(5, |count| count.parse().unwrap());
    on_each_database(|site| {
        let mut acknowledged = Vec::new();
        for round in 0..kills {
            let (server, client) = site.serve("--lease 1 --max-queue 100000");
            let (sender, paths) = mpsc::channel();
            let submitter = std::thread::spawn(move || submit_until_gone(&client, round, &sender));
            // However slow the machine, a bundle and a job are acknowledged before the kill.
            acknowledged.extend(paths.iter().take(2));
            let chance = blake3::hash(&round.to_le_bytes()).as_bytes()[0];
            std::thread::sleep(Duration::from_millis(20 + u64::from(chance)));
            drop(server);
            submitter.join().unwrap();
            acknowledged.extend(paths);
        }
        println!("{kills} kills, {} acknowledgements", acknowledged.len());
        let jobs = acknowledged.iter().filter(|path| path.starts_with("runs/"));
        assert!(jobs.count() as u64 >= kills, "too little was acknowledged");
        let (_server, client) = site.serve("--lease 1");
        for path in acknowledged {
            match path.starts_with("runs/") {
                true => assert_eq!(client.result(&path)["runs"][0]["status"], "PASS"),
                false => assert_eq!(client.get(&path).json()["name"], "Standalone :: test.c"),
            }
        }
    });
}

#[test]
fn a_job_that_keeps_losing_its_worker_fails_in_the_end() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--no-worker");
        let (job, mut deaths) = (client.submit(&endless(0)), 0);
        loop {
            // Each worker takes the job once the last one's lease has run out.
            let _worker = site.worker("--lease 1");
            std::thread::sleep(Duration::from_millis(if deaths > 0 { 1500 } else { 0 }));
            wait_until(|| client.state(&job) != "queued");
            if client.state(&job) == "failed" {
                break;
            }
            deaths += 1;
            assert!(deaths < 20);
        }
        let error = client.get(&job).json()["error"].to_string();
        assert!(
            deaths >= 5 && error.contains("died each of the 5 times"),
            "{error}"
        );
    });
}

#[test]
fn another_worker_finishes_a_dead_ones_job_with_the_same_digest() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--no-worker");
        let (first, text) = (site.worker("--lease 1"), busy(300_000, 0));
        let job = client.submit(&text);
        wait_until(|| client.state(&job) != "queued");
        drop(first);
        assert_eq!(client.state(&job), "running");
        let _others = [site.worker("--lease 1"), site.worker("--lease 1")];

        let run = &client.result(&job)["runs"][0];
        site.write("test.c", &text);
        let local: Value = site
            .repro("run test.c --json --no-cache")
            .1
            .parse()
            .unwrap();
        assert_eq!(run["status"], "PASS");
        assert_eq!(run["digest"], local["runs"][0]["digest"]);
    });
}

#[test]
fn a_worker_that_is_told_to_stop_hands_its_job_back() {
    on_each_database(|site| {
        let (server, client) = site.serve("--no-worker");
        let (worker, job) = (site.worker("--lease 3600"), client.submit(&endless(0)));
        wait_until(|| client.state(&job) == "running");
        assert!(worker.terminate());
        assert_eq!(client.state(&job), "queued");
        assert!(server.terminate());
    });
}
