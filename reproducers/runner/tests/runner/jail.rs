//! What compiled programs can and cannot do in the jail.

use std::net::TcpListener;
use std::time::Duration;

use repro_model::{Outcome, Status};
use repro_runner::{RunOptions, run};
use repro_sandbox::Limits;

use crate::support::test_of;

const HEADERS: &str = "arpa/inet.h errno.h fcntl.h sched.h signal.h stdio.h stdlib.h string.h sys/mman.h sys/prctl.h sys/syscall.h unistd.h";

/// Compiles `body` as a `main` whose processes are called `name`, and runs it.
fn program(name: &str, body: &str, limits: Limits) -> Outcome {
    let headers = String::from_iter(
        HEADERS
            .split(' ')
            .map(|header| format!("#include <{header}>\n")),
    );
    let text = format!(
        "// RUN: %clang %s -o %t && %t\n#define _GNU_SOURCE\n{headers}int main() {{ prctl(PR_SET_NAME, \"{name}\"); {body} }}"
    );
    let options = RunOptions {
        limits,
        ..RunOptions::default()
    };
    let outcome = run(
        &test_of(&[("t.c", &text)]),
        &repro_testkit::toolchain("native-22"),
        &options,
    )
    .unwrap();
    for process in std::fs::read_dir("/proc").unwrap().flatten() {
        let found = std::fs::read_to_string(process.path().join("comm")).unwrap_or_default();
        assert_ne!(found.trim(), name, "it was left running");
    }
    outcome
}

#[test]
fn the_hosts_files_listeners_variables_and_processes_are_hidden() {
    let (file, listener) = (
        tempfile::NamedTempFile::new().unwrap(),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let (path, port, host) = (
        file.path().display(),
        listener.local_addr().unwrap().port(),
        std::process::id(),
    );
    let body = format!(
        r#"struct sockaddr_in address = {{AF_INET, htons({port}), {{htonl(INADDR_LOOPBACK)}}}};
        printf("file %d\n", open("{path}", O_RDONLY));
        printf("listener %d\n", connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address));
        printf("variable %p\n", getenv("CARGO"));
        printf("process %d\n", kill({host}, 0));
        printf("toolchain %d\n", open("/llvm/bin/llc", O_WRONLY));
        printf("namespace %d\n", unshare(CLONE_NEWUSER));"#
    );
    let outcome = program("jail-looks", &body, Limits::default());
    let expected = "file -1\nlistener -1\nvariable (nil)\nprocess -1\ntoolchain -1\nnamespace -1\n";
    assert_eq!(outcome.steps[0].stdout, expected, "{outcome:#?}");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn each_limit_ends_a_program_and_all_that_it_started() {
    let usual = Limits::default();
    let fill = "static char block[1 << 20];";
    for (body, limits, reason) in [
        (
            "for (;;) if (!fork()) pause();",
            usual,
            "processes and threads reached the limit of 1024",
        ),
        (
            "for (;;) memset(malloc(1 << 20), 1, 1 << 20);",
            Limits {
                memory: 300 << 20,
                ..usual
            },
            "a tool reached the 300 MiB memory limit",
        ),
        (
            &format!(
                "{fill} for (int file = creat(\"/tmp/a\", 0600);;) write(file, block, sizeof block);"
            ),
            Limits {
                files: 20 << 20,
                ..usual
            },
            "files reached the 20 MiB size limit",
        ),
        (
            &format!("{fill} for (;;) write(1, block, sizeof block);"),
            Limits {
                output: 4 << 20,
                ..usual
            },
            "output reached the 4 MiB limit",
        ),
        (
            "signal(SIGTERM, SIG_IGN); if (!fork()) setsid(); pause();",
            Limits {
                time: Duration::from_secs(5),
                ..usual
            },
            "Reached timeout of 5 seconds",
        ),
    ] {
        let outcome = program("jail-grows", body, limits);
        assert_eq!(outcome.reason.as_deref(), Some(reason), "{body}");
    }
    let orphan = program("jail-grows", "if (!fork()) { setsid(); pause(); }", usual);
    assert_eq!(orphan.status, Status::Pass);
}

#[test]
fn programs_and_the_shell_share_their_files() {
    let text = r#"// RUN: mkdir -p %t.d/in && echo one > %t.d/in/a && cd %t.d
// RUN: %clangxx %s -o %t && %t
// RUN: grep two moved/a && not ls in
// RUN: %python -c "import subprocess; subprocess.check_call('sed s/two/three/ moved/a > b', shell=True)"
// RUN: grep three b
#include <cstdio>
#include <fstream>
int main() { std::ofstream("in/a", std::ios::app) << "two\n"; return std::rename("in", "moved"); }"#;
    let toolchain = repro_testkit::toolchain("native-22");
    let outcome = run(
        &test_of(&[("t.cpp", text)]),
        &toolchain,
        &RunOptions::default(),
    )
    .unwrap();
    assert_eq!(outcome.status, Status::Pass, "{outcome:#?}");
}
