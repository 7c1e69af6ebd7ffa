//! The API takes what the command line takes.

use serde_json::json;

use super::{PASSING, endless, on_each_database};
use crate::support::CRASH;

#[test]
fn a_reduction_gives_a_new_bundle_that_crashes_alike() {
    on_each_database(|site| {
        let (_server, client) = site.serve("");
        let request = json!({"bundle": client.upload(CRASH), "toolchain": site.toolchain.name});
        let reduced = client.result(&format!(
            "reductions/{}",
            client.post("reductions", request).id()
        ));
        assert!(!reduced["text"].as_str().unwrap().contains("bystander"));
        let run = client
            .post("runs?wait=120", json!({"bundle": reduced["bundle"]}))
            .json();
        assert_eq!(
            run["result"]["runs"][0]["signature"]["id"]
                .as_str()
                .unwrap(),
            reduced["signature"]["id"]
        );
        let request = json!({"bundle": client.upload(PASSING), "toolchain": site.toolchain.name});
        let refused = client.post("reductions?wait=120", request).json();
        assert!(
            refused["error"]
                .as_str()
                .unwrap()
                .contains("nothing to keep")
        );
    });
}

#[test]
fn a_run_takes_limits_repeats_and_whole_layouts_and_the_page_shows_none_of_them() {
    on_each_database(|site| {
        let (_server, client) = site.serve("");
        let run = |request| client.post("runs?wait=120", request).json()["result"].take();
        let slow = client.upload(&endless(0));
        assert_eq!(
            run(json!({"bundle": slow, "timeout": 1}))["runs"][0]["status"],
            "TIMEOUT"
        );
        let bundle = client.upload("RUN: ls /opt/mine");
        assert_eq!(
            run(json!({"bundle": bundle, "repeat": 3}))["repeats"][0]["outcomes"][0]["count"],
            3
        );
        let layout = "format = 1\nname = '6.2'\nroot = '/opt/mine'\nfolders = ['bin']\n";
        let edited = run(json!({"bundle": bundle, "rocm": [layout]}));
        assert_eq!(edited["runs"][0]["status"], "PASS");
        assert!(
            edited["runs"][0]["rocm"]["name"]
                .as_str()
                .unwrap()
                .starts_with("6.2+")
        );
        for id in [&slow, &bundle] {
            assert_eq!(
                client.get(&format!("bundles/{id}/outcomes")).json()["runs"],
                json!([])
            );
        }
        for (field, value, words) in [
            ("timeout", json!(100_000), "from 1 to 300"),
            ("default_triple", json!("a b"), "a triple looks like"),
            ("bot_paths", json!(true), "imported from a log"),
            ("repeat", json!(0), "between 1 and"),
            ("rocm", json!("/etc/passwd"), "no ROCm layout"),
        ] {
            client
                .post("runs", json!({"bundle": bundle, field: value}))
                .assert_problem(422, words);
        }
    });
}

#[test]
fn a_folder_is_a_toolchain_only_if_the_operator_names_it() {
    let folder = repro_testkit::native_folder().canonicalize().unwrap();
    on_each_database(|site| {
        let (server, client) = site.serve("");
        let request = json!({"bundle": client.upload(PASSING), "toolchains": [folder]});
        client
            .post("runs", request.clone())
            .assert_problem(422, "no toolchain matches");
        drop(server);
        let (_server, client) =
            site.serve(&format!("--native --toolchain-folder {}", folder.display()));
        let numbered = json!({"bundle": request["bundle"], "toolchains": "22"});
        for request in [request, numbered] {
            let run = &client.post("runs?wait=120", request).json()["result"]["runs"][0];
            assert_eq!(
                json!([run["status"], run["kind"]]),
                json!(["PASS", "native"])
            );
        }
    });
}

#[test]
fn a_trial_names_toolchains_as_a_run_does() {
    on_each_database(|site| {
        let (_server, client) = site.serve("");
        let trial = |spec: &str| {
            let request =
                json!({"name": "t.c", "text": "", "command": "clang -E", "toolchains": [spec]});
            client.send("POST", "trials", request.to_string().as_bytes())
        };
        let name = site.toolchain.name.as_str();
        let release = name.split('.').next().unwrap();
        assert_eq!(trial(release).json()["runs"][0]["toolchain"], name);
        trial("/usr").assert_problem(422, "/usr");
    });
}
