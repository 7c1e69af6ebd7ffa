//! The bundle format, and what goes into a bundle.

use std::os::unix::fs::symlink;
use std::path::Path;

use proptest::prelude::*;
use repro_model::Status;
use repro_runner::{Bundle, RunOptions, Test, run};
use repro_sandbox::fs::{Node, Tree};
use tar::EntryType::{self, Directory, Fifo, Link, Regular, Symlink};

use crate::support::{seeded, write_files};

const MANIFEST: &str =
    r#"{"format": 1, "test": "t.ll", "suite": {"name": "Standalone", "folder": ""}}"#;

fn header(kind: EntryType, name: &str, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header
}

/// A bundle with a manifest, a test and these further entries: a link's target or a file's text.
fn archive(manifest: &str, entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (kind, name, text) in [
        (Regular, "manifest.json", manifest),
        (Regular, "./files/t.ll", ""),
    ]
    .iter()
    .chain(entries)
    {
        let content = if *kind == Regular {
            text.as_bytes()
        } else {
            &[]
        };
        let mut header = header(*kind, name, content.len() as u64);
        if matches!(kind, Symlink | Link) {
            header.set_link_name(text).unwrap();
            header.set_cksum();
        }
        builder.append(&header, content).unwrap();
    }
    zstd::encode_all(&builder.into_inner().unwrap()[..], 1).unwrap()
}

#[track_caller]
fn check_refused(bytes: &[u8], cause: &str) {
    let error = Bundle::from_bytes(bytes).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn bad_bundles_are_refused_with_their_cause() {
    assert!(Bundle::from_bytes(&archive(MANIFEST, &[(Directory, "./", "")])).is_ok());
    check_refused(b"", "is empty");
    check_refused(b"; RUN: llc", "not compressed with zstd");
    check_refused(
        &zstd::encode_all(&[b'x'; 2000][..], 1).unwrap(),
        "cut off or damaged",
    );
    check_refused(&archive(r#"{"format": 2}"#, &[]), "upgrade repro");
    check_refused(&archive("{", &[]), "manifest.json is not valid");
    check_refused(
        &archive(&MANIFEST.replace("t.ll", "u.ll"), &[]),
        "not among the files",
    );
    check_refused(&archive(&MANIFEST.replace("t.ll", "../t.ll"), &[]), "'..'");
    for (entries, cause) in [
        (&[(Regular, "files/../../x", "")][..], "'..'"),
        (&[(Regular, "/tmp/x", "")], "absolute path"),
        (
            &[(Symlink, "files/l", "/tmp"), (Regular, "files/l/x", "")],
            "through a link",
        ),
        (
            &[(Symlink, "files/l", "/tmp/x"), (Regular, "files/l", "")],
            "through a link",
        ),
        (&[(Regular, "files/t.ll", "")], "appears twice"),
        (&[(Regular, "run.sh", "")], "outside files/"),
        (&[(Link, "files/h", "/etc/passwd")], "not a file"),
        (&[(Fifo, "files/f", "")], "not a file"),
    ] {
        check_refused(&archive(MANIFEST, entries), cause);
    }
}

#[test]
fn bombs_are_refused_from_their_headers() {
    let alone = |header: tar::Header| zstd::encode_all(&header.as_bytes()[..], 1).unwrap();
    check_refused(
        &alone(header(Regular, "files/huge", 2 << 30)),
        "more than 1024 MiB",
    );
    check_refused(
        &alone(header(EntryType::GNULongName, "name", 1 << 29)),
        "oversized header",
    );
    let many = header(Directory, "files", 0).as_bytes().repeat(100_010);
    check_refused(
        &zstd::encode_all(&many[..], 1).unwrap(),
        "more than 100000 files",
    );
}

#[test]
fn every_cut_is_noticed() {
    let mut files = Tree::new();
    files.insert_file("t.ll", "; RUN: true\n");
    let bytes = Bundle::standalone("t.ll", files).unwrap().to_bytes();
    for length in 4..bytes.len() {
        check_refused(&bytes[..length], "cut off or damaged");
    }
}

/// A bundle in the first format, which every later release must open with the same id.
#[test]
fn the_first_format_still_opens() {
    let bundle = Bundle::from_bytes(include_bytes!("format-1.tar.zst")).unwrap();
    assert_eq!(
        bundle.id(),
        "32ff44999a587b0be350502824492f6898776378f6b64b15d55821f60e0ba678"
    );
    assert_eq!(bundle.test().read("link").unwrap(), "input\n");
}

fn node() -> impl Strategy<Value = Node> {
    let content = || prop::collection::vec(any::<u8>(), 0..1200);
    prop_oneof![
        content().prop_map(Node::file),
        content().prop_map(Node::executable),
        r"(\./|\.\./|/)?[a-c]{1,3}(//?[a-c]{1,70}){0,3}/?".prop_map(Node::Link),
        Just(Node::Folder(Tree::new())),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn round_trip(nodes in prop::collection::vec((r"(\.?[a-cé \\]{1,60}/){0,3}[a-c]", node()), 0..8)) {
        let mut files = Tree::new();
        for (name, node) in nodes {
            files.insert(&name, node);
        }
        files.insert_file("t.ll", "");
        let bundle = Bundle::standalone("t.ll", files).unwrap();
        let read = Bundle::from_bytes(&bundle.to_bytes()).unwrap();
        prop_assert_eq!(&read, &bundle);
        prop_assert_eq!(read.to_bytes(), bundle.to_bytes());
    }
}

/// What the bundle holds and lacks, and its status away from `folder`.
fn pack(folder: &Path, test: &str, includes: &[&str]) -> (Vec<String>, Status) {
    let (toolchain, options) = (repro_testkit::toolchain("22"), RunOptions::default());
    let includes = Vec::from_iter(includes.iter().map(|file| folder.join(file)));
    let test = Test::locate(&folder.join(test)).unwrap();
    let pack = || Bundle::pack(&test, &includes, &toolchain, &options).unwrap();
    let bytes = pack().bundle.to_bytes();
    assert_eq!(bytes, pack().bundle.to_bytes());
    let bundle = Bundle::from_bytes(&bytes).unwrap();
    let outcome = run(&bundle.test(), &toolchain, &options).unwrap();
    let in_place = pack().outcome;
    assert_eq!(outcome.status, in_place.status);
    assert!(outcome.digest == in_place.digest || outcome.status == Status::Unsupported);
    let files = bundle
        .files
        .walk()
        .into_iter()
        .filter(|(_, node)| !node.is_folder())
        .map(|(name, _)| name);
    let missing = bundle
        .manifest
        .missing
        .iter()
        .map(|name| format!("no {name}"));
    (files.chain(missing).collect(), outcome.status)
}

#[track_caller]
fn check_packed(folder: &Path, test: &str, includes: &[&str], files: &str, status: Status) {
    let (packed, packed_status) = pack(folder, test, includes);
    assert_eq!((packed.join(", ").as_str(), packed_status), (files, status));
}

#[test]
fn takes_what_is_read_and_what_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let test = "// RUN: %clang -E -I %S %s\n// RUN: false\n// RUN: cat --x=%S/Inputs/tree %S/*.txt %if x %{%S/other%}\n#include \"link.h\"\n";
    write_files(
        folder.path(),
        &[
            ("llvm/CMakeLists.txt", ""),
            ("cmake/Modules/a", ""),
            ("clang/test/lit.cfg.py", "config.name = 'Clang'"),
            ("clang/test/A/lit.local.cfg", ""),
            ("clang/test/A/t.c", test),
            ("clang/test/A/unrelated.c", ""),
            ("clang/test/A/Inputs/tree/bin/.version", ""),
            ("clang/test/A/other", ""),
            ("clang/test/A/a.txt", ""),
            ("clang/real.h", ""),
        ],
    );
    symlink("../../real.h", folder.path().join("clang/test/A/link.h")).unwrap();
    let in_folder = [
        "Inputs/tree/bin/.version",
        "a.txt",
        "link.h",
        "lit.local.cfg",
        "other",
        "t.c",
    ];
    let in_folder = in_folder
        .map(|name| format!("clang/test/A/{name}"))
        .join(", ");
    check_packed(
        folder.path(),
        "clang/test/A/t.c",
        &[],
        &format!("clang/real.h, {in_folder}, no clang/test/A/unrelated.c"),
        Status::Fail,
    );
}

#[test]
fn takes_nothing_from_outside_unless_told() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = &temporary.path().canonicalize().unwrap();
    let absolute = format!("{}/secret.h", folder.display());
    write_files(
        folder,
        &[
            ("secret.h", ""),
            (
                "t/include.c",
                "// RUN: %clang -E %s\n#include \"../secret.h\"\n",
            ),
            ("t/absolute.c", &format!("// RUN: cat {absolute}")),
            ("t/link.c", "// RUN: not cat %S/link"),
        ],
    );
    symlink(&absolute, folder.join("t/link")).unwrap();
    check_packed(
        folder,
        "t/include.c",
        &["secret.h"],
        "secret.h, t/include.c",
        Status::Pass,
    );
    check_packed(
        folder,
        "t/absolute.c",
        &["secret.h"],
        "secret.h, t/absolute.c",
        Status::Pass,
    );
    check_packed(
        folder,
        "t/link.c",
        &["t/link"],
        "link, link.c",
        Status::Fail,
    );
    check_packed(
        folder,
        "t/include.c",
        &[],
        "include.c, no ../secret.h",
        Status::Unsupported,
    );
    check_packed(
        folder,
        "t/absolute.c",
        &[],
        &format!("absolute.c, no {absolute}"),
        Status::Unsupported,
    );
    check_packed(
        folder,
        "t/link.c",
        &[],
        "link.c, no link",
        Status::Unsupported,
    );
}

#[test]
fn hidden_files_outside_a_suite_must_be_included() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("named.c", "// RUN: true %if absent %{%S/.ssh%} %S/data"),
        ("read.c", "// RUN: cat %S/.env"),
        (".ssh/id", ""),
        (".env", ""),
        ("data/a", ""),
        ("data/.token", ""),
    ];
    write_files(folder.path(), &files);
    check_packed(
        folder.path(),
        "named.c",
        &[],
        "data/a, named.c, no .ssh",
        Status::Pass,
    );
    check_packed(
        folder.path(),
        "read.c",
        &[],
        "read.c, no .env",
        Status::Unsupported,
    );
    check_packed(
        folder.path(),
        "read.c",
        &[".env"],
        ".env, read.c",
        Status::Pass,
    );
}

#[test]
fn an_included_folder_serves_every_path_in_it() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = &temporary.path().canonicalize().unwrap();
    let test = format!("RUN: cat {0}/inc/sub/b {0}/inc/a", folder.display());
    write_files(
        folder,
        &[("t/x.test", &test), ("inc/a", ""), ("inc/sub/b", "")],
    );
    for includes in [&["inc"][..], &["inc", "inc/sub"], &["inc/sub", "inc"]] {
        check_packed(
            folder,
            "t/x.test",
            includes,
            "inc/a, inc/sub/b, t/x.test",
            Status::Pass,
        );
    }
}
