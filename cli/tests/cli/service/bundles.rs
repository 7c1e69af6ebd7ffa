use serde_json::json;

use super::{Client, FAILING, PASSING, on_each_database};

#[test]
fn a_bundle_comes_back_as_it_went_in() {
    on_each_database(|site| {
        let (_server, client) = site.serve("");
        let files = json!({"Inputs/a.h": "<b>é</b>\r\n", "b.bc": {"base64": "QkMA/w=="}});
        let new = json!({"name": "t.c", "text": PASSING, "files": files});
        let id = client.post("bundles", new.clone()).id();
        assert_eq!(client.post("bundles", new).id(), id);

        let description = client.get(&format!("bundles/{id}")).json();
        assert_eq!(description["url"], format!("{}/b/{id}", client.address));
        let binary = json!({"path": "b.bc", "kind": "file", "size": 4, "binary": true});
        assert_eq!(description["files"][1], binary);
        let file = |id, path| client.get(&format!("bundles/{id}/file?path={path}"));
        assert_eq!(file(&id, "b.bc").body, b"BC\0\xff");
        let header = file(&id, "Inputs/a.h");
        assert_eq!(header.text(), "<b>é</b>\r\n");
        assert_eq!(header.headers["content-type"], "application/octet-stream");
        file(&id, "absent").assert_problem(404, "no such file");

        let download = client.get(&format!("bundles/{id}/download")).body;
        let repacked = zstd::encode_all(&*zstd::decode_all(&*download).unwrap(), 1).unwrap();
        assert_eq!(client.send("POST", "bundles", &repacked).id(), id);

        let changes = json!({"base": id, "files": {"t.c": FAILING, "b.bc": null}});
        let copy = client.post("bundles", changes).id();
        assert_eq!(file(&copy, "t.c").text(), FAILING);
        assert_eq!(file(&copy, "Inputs/a.h").text(), header.text());
        assert_eq!(file(&copy, "b.bc").status, 404);
        assert_eq!(file(&id, "t.c").text(), PASSING);
    });
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--max-upload 1");
        let upload = |bytes: &[u8]| client.send("POST", "bundles", bytes);
        upload(b"").assert_problem(422, "empty");
        upload(b"; RUN: true").assert_problem(422, "zstd");
        upload(b"{\"text\": ").assert_problem(400, "JSON");
        upload(b"{\"txet\": \"\"}").assert_problem(422, "txet");
        let escaping = json!({"text": PASSING, "files": {"../a": ""}});
        client.post("bundles", escaping).assert_problem(422, "../a");

        let patient = Client::new(&client.address).with("expect", "100-continue");
        let refusal = patient.send("POST", "bundles", &vec![0; 2 << 20]);
        refusal.assert_problem(413, "1024 KiB");
        site.write("t.c", &format!("{PASSING}{}", " ".repeat(5 << 20)));
        assert_eq!(site.repro("pack t.c").0, 0);
        let (code, text) = site.repro(&format!("share t.c.tar.zst --server {}", client.address));
        assert!(
            code == 2 && text.contains("413") && text.contains("4 MiB"),
            "{text}"
        );

        let bundle = client.upload(PASSING);
        for (call, body, status, words) in [
            ("runs", json!({"bundle": "0".repeat(64)}), 404, "bundle"),
            ("runs", json!({"bundle": "\0"}), 404, "bundle"),
            (
                "runs",
                json!({"bundle": bundle, "toolchains": ["3"]}),
                422,
                &*site.toolchain.name,
            ),
            (
                "runs",
                json!({"bundle": bundle, "rocm": ["t.c"]}),
                422,
                "no ROCm layout",
            ),
            ("runs?wait=soon", json!({"bundle": bundle}), 400, "seconds"),
            (
                "bisections",
                json!({"bundle": bundle, "over": "moons"}),
                422,
                "passes",
            ),
            (
                "bisections",
                json!({"bundle": bundle, "over": "rocm", "good": "9"}),
                422,
                "6.2",
            ),
        ] {
            client.post(call, body).assert_problem(status, words);
        }
        client.get("bundles").assert_problem(405, "Allow");
        client.get("runs/%00").assert_problem(404, "run");
        client.get("nothing").assert_problem(404, "call");
    });
}

#[test]
fn a_shared_link_stands_for_the_file_until_it_is_deleted() {
    on_each_database(|site| {
        let (_server, client) = site.serve("");
        site.write("t.c", FAILING);
        site.repro("pack t.c");
        let (code, link) = site.repro(&format!("share t.c.tar.zst --server {}/", client.address));
        assert!(
            code == 0 && link.starts_with(&format!("{}/b/", client.address)),
            "{link}"
        );
        let (code, by_link) = site.repro(&format!("run {link}?cell=1#top --json"));
        assert_eq!(
            (code, by_link.clone()),
            site.repro("run t.c.tar.zst --json")
        );
        assert_eq!(code, 1);

        let id = link.rsplit('/').next().unwrap();
        let job = client.post("runs?wait=120", json!({ "bundle": id })).json();
        assert_eq!(job["result"], by_link.parse::<serde_json::Value>().unwrap());
        let outcomes = client.get(&format!("bundles/{id}/outcomes")).json();
        assert_eq!(outcomes, job["result"]);

        assert_eq!(site.repro(&format!("delete {link}")).0, 0);
        assert_eq!(
            client
                .get(&format!("runs/{}", job["id"].as_str().unwrap()))
                .status,
            404
        );
        let (code, text) = site.repro(&format!("run {link}"));
        assert!(code == 128 && text.contains("no such bundle"), "{text}");
    });
}

#[test]
fn the_description_refers_only_to_what_it_defines() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--no-worker");
        let description = client.get("openapi.json").json();
        let text = description.to_string();
        for rest in text.split("\"#/components/schemas/").skip(1) {
            let name = rest.split('"').next().unwrap();
            assert!(
                description["components"]["schemas"][name].is_object(),
                "{name}"
            );
        }
        let result = &description["components"]["schemas"]["Job_Matrix"]["properties"]["result"];
        assert!(
            result.to_string().contains(r#"{"type":"null"}"#),
            "{result}"
        );
        let manual = include_str!("../../../../docs/api.md");
        for path in description["paths"].as_object().unwrap().keys() {
            assert!(manual.contains(path), "docs/api.md lacks {path}");
        }
    });
}
