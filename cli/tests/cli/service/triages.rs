//! Whose failure is it, through the API.

use serde_json::json;

use super::{Client, PASSING, on_each_database};
use crate::triage::commit;

const LOG: &str = "FAIL: LLVM :: new.ll (1 of 3)\nFAIL: LLVM :: old.ll (2 of 3)\n\
    FAIL: lldb-api :: a/TestA.py (3 of 3)\nFAILED: a.o/b.o\n/b/llvm/test/a.cpp:2:1: error: no\n";

fn post(client: &Client, path: &str, log: &str) -> super::client::Reply {
    client.send("POST", path, log.as_bytes())
}

#[test]
fn one_call_judges_a_log_by_runs_and_by_history() {
    on_each_database(|site| {
        site.write("llvm-project/llvm/test/lit.cfg.py", "");
        let checkout = site.path().join("llvm-project");
        commit(&checkout, &[("old.ll", "; RUN: false"), ("a.cpp", "one\n")]);
        commit(
            &checkout,
            &[("new.ll", "; RUN: false"), ("a.cpp", "one\ntwo\n")],
        );
        let (_server, client) = site.serve("--source llvm-project");
        let flake = "FAIL: lldb-api :: a/TestA.py (1 of 1)\n";
        for (digit, log) in [("1", flake), ("2", "PASS: a :: b (1 of 1)"), ("3", flake)] {
            post(
                &client,
                &format!("history?commit={}", digit.repeat(40)),
                log,
            )
            .json();
        }
        let tools = &site.toolchain.name;
        let sides = format!("base=HEAD~1&head=HEAD&base_toolchain={tools}&head_toolchain={tools}");
        let job = format!(
            "triages/{}",
            post(&client, &format!("triages?{sides}"), LOG).id()
        );
        let failures = client.result(&job)["failures"].take();
        let verdicts = json!(Vec::from_iter(
            failures.as_array().unwrap().iter().map(|it| &it["verdict"])
        ));
        assert_eq!(
            verdicts,
            json!([
                "caused-by-change",
                "already-failing",
                "flaky",
                "caused-by-change"
            ])
        );
        let link = failures[0]["link"].as_str().unwrap();
        assert!(
            client
                .with("accept", "text/markdown")
                .get(&job)
                .text()
                .contains(link)
        );
        assert_eq!(site.repro(&format!("run {link} -t {tools}")).0, 1);

        site.write("log", LOG);
        let command =
            format!("triage log --source llvm-project --base HEAD~1 --head-toolchain {tools}");
        let (code, text) = site.repro(&format!("{command} --server {}", client.address));
        assert!(
            code == 1 && text.contains("Flaky") && text.contains(link),
            "{text}"
        );

        post(&client, &format!("triages?{sides}&bse=x"), LOG).assert_problem(400, "bse");
        post(&client, "triages?base=--all&head=HEAD", LOG).assert_problem(422, "is not a hash");
        let lost = post(
            &client,
            &format!("triages?{}&wait=60", sides.replace("~1", "~9")),
            LOG,
        );
        assert_eq!(
            lost.json()["error"],
            "the worker's checkout has no commit \"HEAD~9\""
        );
    });
}

#[test]
fn builds_wait_for_a_builder_and_need_a_token_that_may_build() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--public-url https://repro.example.org");
        let [plain, builder] = ["plain", "builder --build"]
            .map(|it| client.with_token(&site.repro(&format!("token create {it}")).1));
        let search = json!({"bundle": plain.upload(PASSING), "over": "commits", "good": "HEAD~1"});
        plain
            .post("bisections", search.clone())
            .assert_problem(403, "--build");
        post(&plain, "triages?base=a&head=b", LOG).assert_problem(403, "--build");
        let job = format!("bisections/{}", builder.post("bisections", search).id());
        plain.result(&plain.submit(PASSING));
        assert_eq!(builder.state(&job), "queued");
        assert_eq!(
            builder.send("DELETE", &job, b"").json()["state"],
            "cancelled"
        );
    });
}
