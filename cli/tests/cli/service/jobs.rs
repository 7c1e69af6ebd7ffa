use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use super::{Client, FAILING, PASSING, busy, endless, on_each_database, wait_until};

fn cancel(client: &Client, job: &str) {
    assert_eq!(client.send("DELETE", job, b"").json()["state"], "cancelled");
}

#[test]
fn an_example_runs_bisects_and_diffs_as_on_the_command_line() {
    on_each_database(|site| {
        let (_server, client) = site.serve("");
        let gallery = client.get("gallery").json();
        let mut examples = gallery["examples"].as_array().unwrap().iter();
        let bundle = &examples.find(|it| it["name"] == "rocm-abi-6").unwrap()["bundle"];
        let (id, name) = (bundle["id"].as_str().unwrap(), &site.toolchain.name);

        let run = json!({"bundle": id, "toolchains": [name], "rocm": ["6.4", "6.2"]});
        let bisection = json!({"bundle": id, "over": "rocm", "good": "6.0"});
        let diff = format!("bundles/{id}/diff?a={name}&b={name}&b_rocm=6.4");
        let ask = |client: &Client| {
            let run = client.post("runs?wait=120", run.clone());
            [
                run,
                client.post("bisections?wait=120", bisection.clone()),
                client.get(&diff),
            ]
        };
        let [run, bisection, diff] = ask(&client).map(|reply| reply.json());
        let results = [&run["result"], &bisection["result"], &diff];
        let statuses = [0, 1].map(|index| &results[0]["runs"][index]["status"]);
        assert_eq!(statuses, ["PASS", "FAIL"]);
        assert_eq!(
            [&results[1]["before"], &results[1]["after"]],
            ["6.2", "6.4"]
        );

        let reports = ask(&client.with("accept", "text/markdown")).map(|reply| reply.text());
        for (report, result) in reports.iter().zip(results) {
            let command = report.lines().find_map(|line| line.strip_prefix("repro "));
            let (_, printed) = site.repro(&format!("{} --json", command.unwrap()));
            let mut printed: Value = printed.parse().expect(&printed);
            // The server always looks for it, and the command line only for a report.
            if let Some(difference) = result.get("difference") {
                printed["difference"] = difference.clone();
            }
            assert_eq!(&printed, result);
        }
    });
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn packs_of_a_base_and_a_head_can_be_named() {
    let old = repro_testkit::toolchain("19").description().clone();
    on_each_database(|site| {
        let (_server, client) = site.serve("");
        assert!(
            !client
                .get("toolchains")
                .json()
                .to_string()
                .contains("llvm-zbase")
        );
        let mut base = old.clone();
        base.llvm_version.clone_from(&site.toolchain.llvm_version);
        site.install(&base, "llvm-zbase");
        site.install(&site.toolchain, "llvm-ahead");

        let bundle = client.upload("// RUN: clang --version | FileCheck %s\n// CHECK: n 19.\n");
        let request = json!({"bundle": bundle, "good": "llvm-zbase", "bad": "llvm-ahead"});
        let job = client.post("bisections", request).id();
        let result = client.result(&format!("bisections/{job}"));
        let found = ["before", "after", "direction"].map(|key| &result[key]);
        assert_eq!(found, ["llvm-zbase", "llvm-ahead", "regression"]);
    });
}

#[test]
fn equal_jobs_share_their_work_until_all_have_cancelled() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--no-worker");
        let [first, second] = [FAILING; 2].map(|text| client.submit(text));
        assert_ne!(first, second);
        assert_eq!((client.get(&first).status, client.backlog()), (202, [1, 0]));
        cancel(&client, &first);
        cancel(&client, &first);
        assert_eq!(
            (&*client.state(&second), client.backlog()),
            ("queued", [1, 0])
        );
        cancel(&client, &second);
        assert_eq!(client.backlog(), [0, 0]);

        let [left, stayed] = [FAILING; 2].map(|text| client.submit(text));
        cancel(&client, &left);
        let worker = site.worker("");
        assert_eq!(client.result(&stayed)["runs"][0]["status"], "FAIL");
        assert_eq!(client.get(&left).json()["result"], Value::Null);
        assert_eq!(client.send("DELETE", &stayed, b"").json()["state"], "done");
        drop(worker);
        assert_eq!(
            client.result(&client.submit(FAILING)),
            client.result(&stayed)
        );
    });
}

#[test]
fn long_jobs_make_way_for_short_ones_and_stop_when_cancelled() {
    on_each_database(|site| {
        let (_server, client) = site.serve("");
        let long = [0, 1, 2].map(|salt| client.submit(&endless(salt)));
        wait_until(|| client.backlog()[1] > 0);
        client.result(&client.submit(PASSING));
        assert_eq!(client.backlog().iter().sum::<u32>(), 3);
        long.iter().for_each(|job| cancel(&client, job));
        // Both slots can be taken again only if the cancelled tools have stopped.
        let again = [3, 4].map(|salt| client.submit(&endless(salt)));
        wait_until(|| again.iter().all(|job| client.state(job) == "running"));
    });
}

#[test]
fn clients_take_turns_and_each_has_a_share_of_the_queue() {
    on_each_database(|site| {
        let (_server, anyone) = site.serve("--no-worker --max-queue 24");
        let greedy = anyone.with_token(&site.repro("token create greedy").1);
        let many = [0, 1, 2, 3, 4, 5].map(|salt| greedy.submit(&endless(salt)));
        let one_more = json!({ "bundle": greedy.upload(FAILING) });
        greedy.post("runs", one_more).assert_problem(429, "queue");

        let job = anyone.submit(&endless("late"));
        let _worker = site.worker("");
        wait_until(|| anyone.state(&job) == "running");
        assert_eq!(anyone.state(&many[3]), "queued");
    });
}

#[test]
fn a_timeout_is_not_remembered() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--no-worker --timeout 1");
        let (worker, job) = (site.worker("--timeout 1"), client.submit(&endless(0)));
        assert_eq!(client.result(&job)["runs"][0]["status"], "TIMEOUT");
        drop(worker);
        assert_eq!(client.state(&client.submit(&endless(0))), "queued");
    });
}

#[test]
fn events_tell_of_each_cell_as_it_finishes() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--no-worker");
        let text = busy(1 << 60, 0).replace("RUN: ", "RUN: test -e /opt/rocm || ");
        let request = json!({"bundle": client.upload(&text), "rocm": ["6.2", "none"]});
        let job = format!("runs/{}", client.post("runs", request).id());
        let url = format!("{}/api/v1/{job}/events", client.address);
        let stream = BufReader::new(ureq::get(url).call().unwrap().into_body().into_reader());
        let mut lines = stream.lines().map(Result::unwrap);
        let mut next = || {
            let name = lines.find_map(|line| Some(line.strip_prefix("event: ")?.to_owned()))?;
            Some((
                name,
                lines.next()?["data: ".len()..].parse::<Value>().unwrap(),
            ))
        };

        assert_eq!(next(), Some(("state".into(), json!({"state": "queued"}))));
        let _worker = site.worker("");
        assert_eq!(next(), Some(("state".into(), json!({"state": "running"}))));
        let (name, cell) = next().unwrap();
        assert_eq!((&*name, &cell["rocm"]["name"]), ("run", &json!("6.2")));
        cancel(&client, &job);
        assert_eq!(next(), Some(("end".into(), client.get(&job).json())));
        assert_eq!(next(), None);
    });
}
