use serde_json::{Value, json};

use super::{Client, FAILING, PASSING, Site, on_each_database};

const TEST: &str = "llvm/test/A/t.ll";
const LOG: &str = "FAIL: LLVM :: A/t.ll (1 of 2)\n";

fn first_failure(client: &Client, query: &str, body: Value) -> Value {
    client.post(&format!("logs{query}"), body).json()["failures"][0].take()
}

fn status_of(client: &Client, failure: &Value) -> Value {
    let request = json!({ "bundle": failure["bundle"]["id"] });
    client.post("runs?wait=120", request).json()["result"]["runs"][0]["status"].take()
}

fn shell(site: &Site, script: &str, variables: &[(&str, &str)]) -> String {
    let mut bash = site.command("bash");
    bash.args(["-euo", "pipefail", "-c", script]);
    let output = bash.envs(variables.iter().copied()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn commit_checkout(site: &Site) {
    let commit = "git -c user.name=t -c user.email=t@invalid commit -qm t";
    shell(
        site,
        &format!("cd src; git init -q; git add .; {commit}"),
        &[],
    );
}

#[test]
fn missing_inputs_are_named_and_can_be_supplied() {
    on_each_database(|site| {
        let (_server, client) = site.serve("");
        let green = client.send("POST", "logs", b"PASS: LLVM :: a.ll (1 of 1)\n");
        assert_eq!(green.json(), json!({"failures": []}));
        let bare = client.send("POST", "logs", LOG.as_bytes()).json()["failures"][0].take();
        assert_eq!(
            (&bare["bundle"], &bare["missing"]),
            (&Value::Null, &json!([TEST]))
        );

        let test = "; RUN: FileCheck %s < %S/Inputs/a.txt\n; CHECK: one\n";
        let mut body = json!({"log": LOG, "files": {TEST: test}});
        let partial = first_failure(&client, "", body.clone());
        assert_eq!(partial["missing"], json!(["llvm/test/A/Inputs/a.txt"]));
        assert_eq!(status_of(&client, &partial), "UNSUPPORTED");

        body["files"]["llvm/test/A/Inputs/a.txt"] = "two\n".into();
        let whole = first_failure(&client, "", body);
        assert_eq!(whole["missing"], json!([]));
        assert_eq!(status_of(&client, &whole), "FAIL");
    });
}

#[test]
fn inputs_come_from_the_checkout_or_one_of_its_commits() {
    on_each_database(|site| {
        site.write(&format!("src/{TEST}"), FAILING);
        commit_checkout(site);
        site.write(&format!("src/{TEST}"), PASSING);
        let (_server, client) = site.serve("--source src");
        let status =
            |query| status_of(&client, &first_failure(&client, query, json!({"log": LOG})));
        assert_eq!([status(""), status("?commit=HEAD")], ["PASS", "FAIL"]);
        let unknown = client.send("POST", "logs?commit=absent", LOG.as_bytes());
        unknown.assert_problem(422, "no commit");

        let report = json!({"tests": [{"name": "LLVM :: A/t.ll", "code": "FAIL", "output": ""}]});
        assert_eq!(first_failure(&client, "", report)["test"], "A/t.ll");

        let files = json!({TEST: "; RUN: cat %S/../../../.git/config\n"});
        let prying = first_failure(&client, "", json!({"log": LOG, "files": files}));
        let bundle = client.get(&format!(
            "bundles/{}",
            prying["bundle"]["id"].as_str().unwrap()
        ));
        assert_eq!(bundle.json()["files"].as_array().unwrap().len(), 1);
        let home = site.path().to_str().unwrap();
        assert!(!bundle.text().contains(home) && !prying.to_string().contains(home));
    });
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn the_guide_for_bots_works_as_it_is_written() {
    let old = repro_testkit::toolchain("19").description().clone();
    on_each_database(|site| {
        site.install(&old, &old.name);
        let test = "; RUN: clang --version | FileCheck %s\n; CHECK: version 19.\n";
        site.write(&format!("src/{TEST}"), test);
        commit_checkout(site);
        site.write("build.log", LOG);
        let (_server, client) = site.serve("--source src --public-url https://repro.invalid");
        let (_, token) = site.repro("token create bot");

        let blocks = include_str!("../../../../docs/bots.md")
            .split("```sh\n")
            .skip(1);
        let script = String::from_iter(blocks.map(|block| block.split("```").next().unwrap()));
        let commit = shell(site, "git -C src rev-parse HEAD", &[]);
        let sides = format!(
            "&base_toolchain={}&head_toolchain={}",
            old.name, site.toolchain.name
        );
        let variables = [
            ("REPRO_SERVER", &*client.address),
            ("REPRO_TOKEN", &token),
            ("BASE", commit.trim()),
            ("COMMIT", commit.trim()),
            ("TOOLCHAINS", &sides),
        ];
        let printed = shell(site, &script, &variables);
        let pair = format!("found {} {}", old.name, site.toolchain.name);
        assert!(printed.contains(&pair), "{printed}");
        let report = std::fs::read_to_string(site.path().join("report.md")).unwrap();
        assert!(report.contains("#### ") && report.contains("https://repro.invalid/b/"));
    });
}
