//! Storage that an earlier release wrote.
//!
//! `database-1.tar.zst` is the home of a server with the first schema, and `postgres.sql` in it is a
//! dump of the same steps on PostgreSQL. Beside each is a token, and what that server replied.

use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use super::{Site, on_each_database};

/// Unpacks the old storage into a home of its own. Gives that, and what the old server said.
fn restore(site: &Site) -> (Site, Value) {
    let old = site.other_host();
    let server = old.path().join("server").display().to_string();
    let old = old.with_variables(&[("REPRO_BLOBS", &server)]);
    let _ = std::fs::remove_dir_all(old.path().join("toolchains"));
    let archive = zstd::decode_all(&include_bytes!("database-1.tar.zst")[..]).unwrap();
    let mut tar = old
        .command("tar")
        .arg("x")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    tar.stdin.take().unwrap().write_all(&archive).unwrap();
    assert!(tar.wait().unwrap().success());
    let (old, record) = match site.is_on_postgres() {
        true => {
            let load = r#"psql "$REPRO_DATABASE" -v ON_ERROR_STOP=1 -f postgres.sql"#;
            let loaded = old.command("sh").args(["-c", load]).output().unwrap();
            assert!(loaded.status.success(), "{loaded:?}");
            (old, "postgres.json")
        }
        false => (
            old.with_variables(&[("REPRO_DATABASE", &format!("sqlite://{server}/repro.db"))]),
            "sqlite.json",
        ),
    };
    let record = std::fs::read_to_string(old.path().join(record)).unwrap();
    (old, record.parse().unwrap())
}

/// Whether `new` says all that `old` does. It may have more fields.
fn covers(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(_), Value::Object(old)) => {
            old.iter().all(|(key, old)| covers(&new[key], old))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| covers(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn everything_in_a_first_database_is_still_there() {
    on_each_database(|site| {
        let (old, record) = restore(site);
        let (_server, anyone) = old.serve("--no-worker --public-url https://repro.example.org");
        let replies = record["replies"].as_object().unwrap();
        assert_eq!(replies.len(), 10);
        for (path, before) in replies {
            let now = anyone.get(path).json();
            assert!(covers(&now, before), "{path}\n{now}\n{before}");
        }
        assert_eq!(old.repro("token list").1, "buildbot");
        let token = record["token"].as_str().unwrap();
        anyone.with_token(token).upload(super::PASSING);

        // The jobs that were queued name one build of LLVM 22, which this machine may not have.
        let host = old.other_host();
        let _worker = host.worker("");
        let queued = replies.iter().filter(|(_, job)| job["state"] == "queued");
        for (path, _) in queued {
            let job = anyone.get(&format!("{path}?wait=120")).json();
            let lacks_build = job["error"]
                .as_str()
                .is_some_and(|it| it.contains("llvm-22.1.8"));
            assert!(job["state"] == "done" || lacks_build, "{job}");
        }
    });
}
