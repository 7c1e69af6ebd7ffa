//! What a server keeps, for how long, and what it does when its storage lets it down.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{FAILING, PASSING, on_each_database, wait_until};

/// The test prints the secret, but does not hold it.
const TELLING: &str = "RUN: echo -n s3cr3t; echo -n -0f-0urs\n";
const SECRET: &str = "s3cr3t-0f-0urs";

#[test]
fn a_token_that_cannot_be_shown_is_not_made() {
    on_each_database(|site| {
        let mut command = site.command(env!("CARGO_BIN_EXE_repro"));
        command.args(["token", "create", "bot"]);
        let output = command.stdout(File::create("/dev/full").unwrap()).output();
        let output = output.unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && complaint.contains("No space"),
            "{complaint}"
        );
        assert_eq!(site.repro("token list"), (0, String::new()));
        assert_eq!(site.repro("token create bot").0, 0);
    });
}

#[test]
fn a_deletion_leaves_no_output_in_any_file_of_any_host() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--no-worker");
        let (busy, idle) = (site.other_host(), site.other_host());
        let (bundle, kept) = (client.upload(TELLING), client.submit(PASSING));
        let run_on = |host: &super::Site, rocm| {
            let worker = host.worker("");
            let job = client.post("runs", json!({"bundle": bundle, "rocm": rocm}));
            client.result(&format!("runs/{}", job.id()));
            assert!(!host.files_holding(SECRET).is_empty());
            worker
        };
        drop(run_on(&idle, "6.2"));
        let _worker = run_on(&busy, "6.4");
        let verdict = client.result(&kept);
        site.repro(&format!("run {}/b/{bundle}", client.address));
        assert!(!site.files_holding(SECRET).is_empty());

        assert_eq!(site.repro(&format!("delete {bundle}")).0, 0);
        assert_eq!(site.files_holding(SECRET), [""; 0]);
        wait_until(|| busy.files_holding(SECRET).is_empty());
        let _late = idle.worker("");
        wait_until(|| idle.files_holding(SECRET).is_empty());
        assert_eq!(client.result(&kept), verdict);
    });
}

#[test]
fn an_upload_repairs_a_lost_or_damaged_file() {
    on_each_database(|site| {
        let (_server, client) = site.serve("--blobs blobs");
        let id = client.upload(FAILING);
        let download = || client.get(&format!("bundles/{id}/download"));
        let (whole, file) = (download().body, format!("blobs/bundles/{id}.tar.zst"));

        fs::remove_file(site.path().join(&file)).unwrap();
        let lost = download();
        let job = client.post("runs?wait=120", json!({ "bundle": id })).json();
        client.upload(FAILING);
        assert_eq!(download().body, whole);
        lost.assert_problem(410, "uploading it again");
        assert!(job["error"].to_string().contains("uploading it again"));

        site.write(&file, &"?".repeat(whole.len()));
        assert_eq!(
            client.result(&client.submit(FAILING))["runs"][0]["status"],
            "FAIL"
        );
    });
}

#[test]
fn old_results_go_and_the_database_shrinks_but_links_stay() {
    on_each_database(|site| {
        let (server, client) = site.serve("");
        let printing = |salt| format!("RUN: cat %s\n{salt}{}\n", "x".repeat(400_000));
        let jobs = Vec::from_iter((0..8).map(|salt| {
            let job = client.submit(&printing(salt));
            (client.result(&job), job)
        }));
        let oldest = client.upload(&printing(0));
        assert!(server.terminate());
        assert!(site.is_on_postgres() || site.size_of("server") > 6 << 20);

        let (_server, client) = site.serve("--max-results 1");
        let outcomes = || client.get(&format!("bundles/{oldest}/outcomes")).json();
        wait_until(|| outcomes()["runs"] == json!([]) && site.size_of("server") < 3 << 19);
        client.get(&jobs[0].1).assert_problem(404, "run");
        assert_eq!(client.result(&jobs[7].1), jobs[7].0);
        let again = client.post("runs?wait=120", json!({ "bundle": oldest }));
        assert_eq!(again.json()["result"], jobs[0].0);
    });
}

#[test]
fn bundles_expire_only_under_a_retention_and_never_under_a_job() {
    on_each_database(|site| {
        let (server, client) = site.serve("--no-worker --blobs blobs");
        let (idle, job) = (client.upload(PASSING), client.submit(FAILING));
        drop(server);
        let (_server, client) = site.serve("--no-worker --blobs blobs --retention 0.00000001");
        let files = || {
            site.path()
                .join("blobs/bundles")
                .read_dir()
                .unwrap()
                .count()
        };
        wait_until(|| files() == 1);
        assert_eq!(client.get(&format!("bundles/{idle}")).status, 404);
        assert_eq!(client.state(&job), "queued");
    });
}

#[test]
fn equal_submissions_succeed_whatever_the_default_isolation() {
    on_each_database(|site| {
        site.on_database("ALTER DATABASE {} SET default_transaction_isolation = 'repeatable read'");
        let (_server, client) = site.serve("--no-worker");
        let request = json!({ "bundle": client.upload(PASSING) });
        std::thread::scope(|scope| {
            for _ in 0..12 {
                scope.spawn(|| {
                    for _ in 0..5 {
                        let job: Value = client.post("runs", request.clone()).json();
                        assert_eq!(job["state"], "queued");
                    }
                });
            }
        });
        assert_eq!(client.backlog(), [1, 0]);
    });
}

#[test]
fn a_named_sqlite_file_is_created_for_its_owner_alone() {
    on_each_database(|site| {
        let file = site.path().join("new.db");
        let token = |place: &str, action| site.repro(&format!("token --database {place} {action}"));
        assert_eq!(
            token(&format!("sqlite://{}", file.display()), "create bot").0,
            0
        );
        assert_eq!(token("sqlite:new.db", "list"), (0, "bot".to_owned()));
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(
            token("sqlite:absent/new.db", "list")
                .1
                .contains("cannot create absent/new.db")
        );
    });
}
