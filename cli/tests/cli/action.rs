//! The GitHub Action, against a mock of GitHub's calls for issue comments.

use std::sync::{Arc, Mutex};

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{get, patch};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::support::folder_with;
use crate::triage::commit;

type Comments = Arc<Mutex<Vec<Value>>>;

#[derive(serde::Deserialize)]
struct Paging {
    per_page: usize,
    page: usize,
}

async fn list(
    State(all): State<Comments>,
    Query(Paging { per_page, page }): Query<Paging>,
) -> Json<Value> {
    Json(json!(
        all.lock()
            .unwrap()
            .chunks(per_page)
            .nth(page - 1)
            .unwrap_or_default()
    ))
}

async fn create(State(all): State<Comments>, Json(new): Json<Value>) -> (StatusCode, Json<Value>) {
    let mut all = all.lock().unwrap();
    let comment = json!({"id": all.len(), "body": new["body"], "user": {"login": "github-actions[bot]", "type": "Bot"}});
    all.push(comment.clone());
    (StatusCode::CREATED, Json(comment))
}

async fn update(
    State(all): State<Comments>,
    Path(id): Path<usize>,
    Json(new): Json<Value>,
) -> Json<Value> {
    let comment = &mut all.lock().unwrap()[id];
    comment["body"] = new["body"].clone();
    Json(comment.clone())
}

#[test]
fn one_comment_is_kept_up_to_date_and_none_is_made_for_a_clean_log() {
    let by_person =
        |id| json!({"id": id, "body": "Looks good", "user": {"login": "reviewer", "type": "User"}});
    let comments = Comments::new(Mutex::new((0..150).map(by_person).collect()));
    let mock = Router::new()
        .route("/user", get(async || StatusCode::FORBIDDEN))
        .route("/repos/o/r/issues/7/comments", get(list).post(create))
        .route("/repos/o/r/issues/comments/{id}", patch(update))
        .with_state(comments.clone());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime
        .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
        .unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(async { axum::serve(listener, mock).await });

    let folder = folder_with(&[("llvm/test/lit.cfg.py", "")]);
    commit(folder.path(), &[("a.ll", "; RUN: true")]);
    commit(folder.path(), &[("a.ll", "; RUN: false")]);
    let home = repro_testkit::fresh_home();
    let run = |log: &str| {
        std::fs::write(folder.path().join("log"), log).unwrap();
        let inputs = json!({
            "log": "log", "base": "HEAD~1", "head-toolchain": repro_testkit::name("22"), "name": "x --> y",
            "number": "7", "github-token": "t", "repro": env!("CARGO_BIN_EXE_repro"),
        });
        let mut action = home.command("python3");
        action
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/action.py"))
            .current_dir(folder.path());
        action
            .env("INPUTS", inputs.to_string())
            .env_remove("GITHUB_STEP_SUMMARY");
        action.envs([
            ("GITHUB_API_URL", &*address),
            ("GITHUB_REPOSITORY", "o/r"),
            ("no_proxy", "*"),
        ]);
        let code = action.status().unwrap().code().unwrap();
        let all = comments.lock().unwrap();
        (
            code,
            Vec::from_iter(
                all[150..]
                    .iter()
                    .map(|it| it["body"].as_str().unwrap().to_owned()),
            ),
        )
    };
    let (clean, failing) = (
        "PASS: LLVM :: a.ll (1 of 1)\n",
        "FAIL: LLVM :: a.ll (1 of 1)\n",
    );
    assert_eq!(run(clean), (0, vec![]));
    let (code, made) = run(failing);
    assert!(
        code == 1 && made[0].contains("Caused by the change"),
        "{made:?}"
    );

    comments.lock().unwrap()[3]["body"] = made[0].as_str().into();
    let (code, updated) = run(clean);
    assert!(
        code == 0 && updated.len() == 1 && updated[0].contains("no failure"),
        "{updated:?}"
    );
    assert_eq!(comments.lock().unwrap()[3]["body"], made[0]);
}
