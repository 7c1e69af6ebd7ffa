use serde_json::json;

use super::{PASSING, on_each_database};

const PUBLIC: &str = "--public-url https://repro.invalid";

#[test]
fn on_loopback_other_origins_and_hosts_are_refused() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--no-worker");
        let post = |header, value| {
            let client = client.with(header, value);
            client.post("bundles", json!({ "text": PASSING }))
        };
        assert_eq!(post("origin", &client.address).status, 200);
        assert_eq!(post("host", "localhost:9").status, 200);
        post("origin", "https://other.invalid").assert_problem(403, "origin");
        post("origin", "http://127.0.0.1:9").assert_problem(403, "origin");
        post("origin", "null").assert_problem(403, "origin");
        post("host", "localhost.other.invalid").assert_problem(403, "localhost");

        let elsewhere = client.with("sec-fetch-site", "cross-site");
        let fetch = |kind| elsewhere.with("sec-fetch-dest", kind).get("server").status;
        assert_eq!([fetch("image"), fetch("document")], [403, 200]);
    });
}

#[test]
fn in_public_writes_need_a_token_and_reads_an_id() {
    on_each_database(|site| {
        let (_server, stranger) = site.serve(PUBLIC);
        let (_, token) = site.repro("token create bot");
        let bot = stranger.with_token(&token);
        let link = bot.post("bundles", json!({ "text": PASSING })).json();
        let (id, name) = (link["id"].as_str().unwrap(), &site.toolchain.name);
        assert_eq!(link["url"], format!("https://repro.invalid/b/{id}"));
        for call in ["bundles", "logs", "runs", "bisections"] {
            stranger
                .send("POST", call, b"")
                .assert_problem(401, "token");
        }
        let diff = format!("bundles/{id}/diff?a={name}&b={name}");
        stranger.get(&diff).assert_problem(401, "token");

        let job = bot.submit(PASSING);
        assert_eq!(stranger.result(&job)["runs"][0]["status"], "PASS");
        assert_eq!(stranger.get(&diff).json()["steps"], json!([]));
        assert_eq!(stranger.send("DELETE", &job, b"").status, 401);
        assert!(!stranger.get("/metrics").text().contains(id));

        site.write("t.c", PASSING);
        site.repro("pack t.c");
        let share = format!("share t.c.tar.zst --server {}", stranger.address);
        assert!(site.repro(&share).1.contains("REPRO_TOKEN"));
        assert_eq!(site.repro(&format!("{share} --token {token}")).0, 0);

        let search = site.command("grep").args(["-rqF", &token, "."]).status();
        assert_eq!(
            search.unwrap().code(),
            Some(1),
            "the token is stored as it is"
        );
        assert_eq!(site.repro("token list"), (0, "bot".to_owned()));
        assert_eq!(site.repro("token create bot").0, 2);
        assert_eq!(site.repro("token revoke bot").0, 0);
        bot.send("POST", "bundles", b"")
            .assert_problem(401, "revoked");
    });
}

#[test]
fn anonymous_use_is_limited_by_address() {
    on_each_database(|site| {
        let flags = format!("--no-worker {PUBLIC} --anonymous 1");
        let post = |client: &super::Client, forwarded| {
            let client = client.with("x-forwarded-for", forwarded);
            client.post("bundles", json!({ "text": PASSING }))
        };
        let (_server, direct) = site.serve(&flags);
        assert_eq!(post(&direct, "192.0.2.1").status, 200);
        post(&direct, "192.0.2.2").assert_problem(429, "token");
        let bot = direct.with_token(&site.repro("token create bot").1);
        assert_eq!(post(&bot, "192.0.2.1").status, 200);

        let (_server, proxied) = site.serve(&format!("{flags} --behind-proxy"));
        let statuses = ["192.0.2.1", "192.0.2.2", "192.0.2.3, 192.0.2.1"]
            .map(|forwarded| post(&proxied, forwarded).status);
        assert_eq!(statuses, [200, 200, 429]);

        let (_server, heavy) = site.serve(&format!("{flags}0"));
        let log = heavy.send("POST", "logs", &vec![b'x'; 12 << 20]);
        assert_eq!([log.status, post(&heavy, "").status], [200, 429]);
    });
}
