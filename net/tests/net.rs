//! The client against a server that misbehaves.

use std::sync::Arc;
use std::time::Duration;

use repro_net::{Client, Error};
use repro_testkit::Fault::{self, CutAfter, Drop, IgnoreRange, StallAfter, Status};
use repro_testkit::FileServer;
use tempfile::TempDir;

const CLIENT: Client = Client {
    patience: Duration::from_secs(3),
};
const CONTENT: &[u8] = b"0123456789";

fn server(faults: &[Fault]) -> (Arc<FileServer>, String, TempDir) {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("a"), CONTENT).unwrap();
    let server = FileServer::start(folder.path());
    server.misbehave(faults);
    let address = format!("{}/a", server.address);
    (server, address, folder)
}

/// `starts` has the byte that each request asked to start at.
#[track_caller]
fn check(faults: &[Fault], starts: &[u8], failure: Option<&str>) {
    let (server, address, _folder) = server(faults);
    let content = CLIENT.get(&address, 10).map_err(|error| error.to_string());
    assert_eq!(
        content,
        failure.map_or(Ok(CONTENT.into()), |message| Err(message.into()))
    );
    let requests = starts.iter().map(|start| match start {
        0 => "GET /a".to_owned(),
        _ => format!("GET /a from {start}"),
    });
    assert_eq!(server.requests(), Vec::from_iter(requests));
}

#[test]
fn a_passing_fault_is_tried_again_and_the_download_resumes() {
    check(&[Status(503)], &[0, 0], None);
    check(&[Drop, Status(429)], &[0, 0, 0], None);
    check(&[CutAfter(4), Status(502)], &[0, 4, 4], None);
    check(&[CutAfter(4), IgnoreRange], &[0, 4], None);
    check(&[StallAfter(7)], &[0, 7], None);
    check(
        &[1, 2, 3, 4, 5, 6].map(CutAfter),
        &[0, 1, 2, 3, 4, 5, 6],
        None,
    );
}

#[test]
fn a_lasting_fault_ends_the_download() {
    check(&[Status(404)], &[0], Some("the answer was 404 Not Found"));
    check(
        &[Status(503); 9],
        &[0; 5],
        Some("the answer was 503 Service Unavailable"),
    );
    check(&[StallAfter(2); 9], &[0, 2], Some("the connection stalled"));
}

#[test]
fn more_than_the_limit_is_refused() {
    let (_server, address, _folder) = server(&[]);
    assert!(matches!(CLIENT.get(&address, 9), Err(Error::TooLarge(9))));
}

#[test]
fn a_post_is_tried_again() {
    let (server, address, _folder) = server(&[Status(503)]);
    assert_eq!(CLIENT.post(&address, &[], b"body").unwrap(), CONTENT);
    assert_eq!(server.requests(), ["POST /a"; 2]);
}
