//! Bundles in a bucket, against a stand-in for S3 on loopback.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{FAILING, Site, on_each_database};

type Objects = Mutex<HashMap<String, Vec<u8>>>;

/// `site` with its bundles in `bucket` of a service that has only the bucket `there`.
fn with_bucket(site: &Site, bucket: &str, time_to_put: Duration) -> Site {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let objects = Arc::new(Objects::default());
        for stream in listener.incoming().flatten() {
            let objects = objects.clone();
            std::thread::spawn(move || answer(&stream, &objects, time_to_put));
        }
    });
    // With keys given, the client asks nobody else for credentials.
    site.other_host().with_variables(&[
        ("REPRO_BLOBS", &format!("s3://{bucket}/repro")),
        ("AWS_ENDPOINT", &endpoint),
        ("AWS_ENDPOINT_URL_S3", &endpoint),
        ("AWS_ALLOW_HTTP", "true"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("NO_PROXY", "127.0.0.1"),
    ])
}

fn answer(mut stream: &TcpStream, objects: &Objects, time_to_put: Duration) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let words = Vec::from_iter(head[0].split(' '));
    let absent = |code| {
        (
            404,
            format!("<Error><Code>{code}</Code></Error>").into_bytes(),
        )
    };
    let (status, body) = match (words[0], words[1]) {
        (_, path) if !path.starts_with("/there/") => absent("NoSuchBucket"),
        ("PUT", path) => {
            std::thread::sleep(time_to_put);
            objects.lock().unwrap().insert(path.to_owned(), body);
            (200, Vec::new())
        }
        (_, path) => match objects.lock().unwrap().get(path) {
            Some(object) => (200, object.clone()),
            None => absent("NoSuchKey"),
        },
    };
    write!(
        stream,
        "HTTP/1.1 {status} -\r\nconnection: close\r\netag: \"1\"\r\ncontent-length: {}\r\n\
         last-modified: Mon, 01 Jan 2024 00:00:00 GMT\r\n\r\n",
        body.len()
    )?;
    stream.write_all(&body)
}

#[test]
fn an_upload_to_s3_may_take_more_than_half_a_minute() {
    on_each_database(|site| {
        let site = with_bucket(site, "there", Duration::from_secs(33));
        let (_server, client) = site.serve("");
        let result = client.result(&client.submit(FAILING));
        assert_eq!(result["runs"][0]["status"], "FAIL");
    });
}

#[test]
fn a_missing_bucket_is_an_error_at_the_start() {
    on_each_database(|site| {
        let site = with_bucket(site, "elsewhere", Duration::ZERO);
        for arguments in ["serve --listen 127.0.0.1:0", "worker", "delete 0"] {
            let mut command = site.command("timeout");
            command.args(["20", env!("CARGO_BIN_EXE_repro")]);
            let output = command.args(arguments.split(' ')).output().unwrap();
            let complaint = String::from_utf8_lossy(&output.stderr);
            assert!(complaint.contains("bucket does not exist"), "{complaint}");
            assert!(output.stdout.is_empty() && !output.status.success());
        }
    });
}
