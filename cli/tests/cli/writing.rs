//! What the commands may replace, and what happens when they cannot finish writing.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use repro_runner::Bundle;

use crate::support::{folder_with, repro};

fn command(home: &repro_testkit::FreshHome, folder: &Path, arguments: &str) -> Command {
    let mut command = home.command(env!("CARGO_BIN_EXE_repro"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().unwrap().flatten();
    let mut names = Vec::from_iter(entries.map(|it| it.file_name().into_string().unwrap()));
    names.sort();
    names
}

fn interrupt_when(child: &mut Child, mut is_ready: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_ready() {
        assert!(child.try_wait().unwrap().is_none() && started.elapsed().as_secs() < 300);
        std::thread::sleep(Duration::from_millis(2));
    }
    let id = child.id().to_string();
    let sent = Command::new("sh")
        .args(["-c", "kill -INT $0", &id])
        .status();
    assert!(sent.unwrap().success());
    assert_eq!(child.wait().unwrap().signal(), Some(2));
}

#[test]
fn only_an_earlier_output_of_the_same_kind_is_replaced() {
    let toolchain = repro_testkit::toolchain("22").description().clone();
    let files = [
        ("a.test", "RUN: cat %S/in.txt"),
        ("in.txt", "input"),
        ("notes.tar.zst", "notes"),
        ("llvm/test/t.ll", "RUN: false"),
        ("log", "FAIL: LLVM :: t.ll (1 of 1)"),
        ("rocm/.info/version", "6.2.0"),
    ];
    let folder = folder_with(&files);
    let toolchain = format!("-t {}", toolchain.name);
    let commands = [
        (format!("pack a.test {toolchain} -o"), "bundle.tar.zst"),
        (format!("import log {toolchain} -o"), "bundle.tar.zst"),
        ("gallery pack greedy-capture -o".into(), "bundle.tar.zst"),
        (format!("lit a.test {toolchain} -o"), "json.tar.zst"),
        (
            format!("lit a.test {toolchain} --xunit-xml-output"),
            "xunit.tar.zst",
        ),
        ("rocm capture rocm -o".into(), "layout.tar.zst"),
    ];
    for (command, own) in commands.iter().chain(&commands) {
        let (code, _, errors) = repro(folder.path(), &format!("{command} {own}"));
        assert_eq!(code, 0, "{command}: {errors}");
    }
    for (command, own) in &commands {
        let others = commands
            .iter()
            .map(|(_, file)| file)
            .filter(|it| *it != own);
        for other in others.chain(&["a.test", "in.txt", "notes.tar.zst"]) {
            let before = fs::read(folder.path().join(other)).unwrap();
            let (code, _, errors) = repro(folder.path(), &format!("{command} {other}"));
            assert!(code == 2 && errors.contains(other), "{command}: {errors}");
            assert_eq!(fs::read(folder.path().join(other)).unwrap(), before);
        }
    }

    fs::write(folder.path().join("b.test"), "RUN: wc %S/bundle.tar.zst").unwrap();
    for command in ["pack b.test", "reduce bundle.tar.zst"] {
        let command = format!("{command} {toolchain} -o bundle.tar.zst");
        let (code, _, errors) = repro(folder.path(), &command);
        assert!(code == 2 && errors.contains("is an input"), "{errors}");
    }
}

#[test]
fn a_fifo_a_device_and_standard_output_are_written_to() {
    let (home, folder) = (repro_testkit::fresh_home(), folder_with(&[]));
    let fifo = folder.path().join("fifo");
    assert!(
        Command::new("mkfifo")
            .arg(&fifo)
            .status()
            .unwrap()
            .success()
    );
    let pack = |to| format!("gallery pack greedy-capture -o {to}");
    let reader = std::thread::spawn({
        let fifo = fifo.clone();
        move || fs::read(fifo).unwrap()
    });
    assert_eq!(repro(folder.path(), &pack("fifo")).0, 0);
    assert!(fifo.metadata().unwrap().file_type().is_fifo());
    let bytes = reader.join().unwrap();
    Bundle::from_bytes(&bytes).unwrap();

    // Links stand in for the devices, so that a fault here replaces nothing of the machine's.
    for name in ["stdout", "full"] {
        std::os::unix::fs::symlink(format!("/dev/{name}"), folder.path().join(name)).unwrap();
    }
    let piped = command(&home, folder.path(), &pack("stdout")).output();
    assert_eq!(piped.unwrap().stdout, bytes);
    let (code, _, errors) = repro(folder.path(), &pack("full"));
    assert!(code == 2 && errors.contains("No space"), "{errors}");
}

#[test]
fn a_failed_write_to_standard_output_is_an_error_and_a_closed_pipe_is_quiet() {
    let toolchain = repro_testkit::toolchain("22").description().clone();
    let files = [("a.test", "RUN: true"), ("log", "FAIL: S :: a (1 of 1)")];
    let (home, folder) = (repro_testkit::fresh_home(), folder_with(&files));
    let name = &toolchain.name;
    for (arguments, code) in [
        (format!("run a.test --json -t {name}"), 128),
        (format!("diff a.test {name} {name} --markdown"), 2),
        (format!("lit a.test -t {name}"), 2),
        ("import log --list --json".into(), 2),
        ("rocm show 6.2 --toml".into(), 2),
        ("completions bash".into(), 2),
        ("--help".into(), 2),
    ] {
        let run = |stdout: Stdio| {
            let mut command = command(&home, folder.path(), &arguments);
            let output = command.stdout(stdout).output().unwrap();
            (output.status, String::from_utf8(output.stderr).unwrap())
        };
        let (status, errors) = run(File::options()
            .write(true)
            .open("/dev/full")
            .unwrap()
            .into());
        assert_eq!(status.code(), Some(code), "{arguments}");
        assert!(errors.contains("standard output: No space"), "{errors}");
        let closed = std::io::pipe().unwrap().1;
        let (status, errors) = run(closed.into());
        assert!(
            status.success() || status.signal() == Some(13),
            "{arguments}"
        );
        assert_eq!(errors, "");
    }
}

#[test]
fn an_error_of_run_stops_git_bisect() {
    let folder = folder_with(&[("a.test", "RUN: true")]);
    for arguments in [
        "run absent.test",
        "run a.test -t no-such-toolchain",
        "run a.test --no-such-option",
        "run a.test --rocm no-such-layout",
        "run",
    ] {
        assert_eq!(repro(folder.path(), arguments).0, 128, "{arguments}");
    }
    assert_eq!(repro(folder.path(), "run --help").0, 0);
    assert_eq!(repro(folder.path(), "show absent.tar.zst").0, 2);
}

#[test]
fn an_interrupted_pack_leaves_no_file() {
    let toolchain = repro_testkit::toolchain("22").description().clone();
    let home = repro_testkit::fresh_home();
    let folder = folder_with(&[("a.test", "RUN: true %S/noise"), ("out/.keep", "")]);
    let mut noise = blake3::Hasher::new().finalize_xof().take(64 << 20);
    std::io::copy(
        &mut noise,
        &mut File::create(folder.path().join("noise")).unwrap(),
    )
    .unwrap();
    let arguments = format!("pack a.test -o out/a.tar.zst -t {}", toolchain.name);
    let mut child = command(&home, folder.path(), &arguments).spawn().unwrap();
    let out = folder.path().join("out");
    interrupt_when(&mut child, || {
        let mut entries = out.read_dir().unwrap().flatten();
        entries.any(|entry| entry.metadata().is_ok_and(|file| file.len() > 0))
    });
    assert_eq!(names_in(&out), [".keep"]);
}

#[test]
fn an_interrupted_reduction_keeps_its_smallest_input() {
    let toolchain = repro_testkit::toolchain("22").description().clone();
    let mut test = "; RUN: llc -mtriple=i686-- -mattr=-x87,-sse2 %s -o /dev/null\n\
                    define i64 @f(double %v) {\n  %n = call i64 @llvm.llrint(double %v)\n  ret i64 %n\n}\n"
        .to_owned();
    test.extend((0..2000).map(|number| format!("@g{number} = global i32 {number}\n")));
    let (home, folder) = (repro_testkit::fresh_home(), folder_with(&[("t.ll", &test)]));
    let arguments = format!("reduce t.ll -t {}", toolchain.name);
    let mut reduce = command(&home, folder.path(), &arguments);
    let mut child = reduce
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    interrupt_when(&mut child, || {
        notes.next().unwrap().unwrap().contains("Ctrl-C")
    });
    assert!(notes.any(|note| note.unwrap().contains("interrupted")));
    assert_eq!(names_in(folder.path()), ["t.ll", "t.ll.reduced.tar.zst"]);
    let run = format!("run t.ll.reduced.tar.zst -t {}", toolchain.name);
    let (code, text, _) = repro(folder.path(), &run);
    assert!(code == 1 && text.contains("soften"), "{text}");
}

#[test]
fn control_bytes_in_a_name_are_spelled_out() {
    let toolchain = repro_testkit::toolchain("22").description().clone();
    let name = "a\u{1b}[2J\u{9b}.test";
    let folder = folder_with(&[(name, "RUN: echo '\u{1b}]0;title\u{7}\u{9b}' && false")]);
    for arguments in [
        format!("pack {name} -t {}", toolchain.name),
        format!("run {name}.tar.zst -t {}", toolchain.name),
        format!("run {name}.tar.zst --json -t {}", toolchain.name),
        format!("run {name}.tar.zst --markdown -t {}", toolchain.name),
        format!("lit {name} -v -t {}", toolchain.name),
        format!("show {name}.tar.zst"),
        format!("export {name}.tar.zst {name}.folder"),
        format!("pack {name} --rocm {name}"),
    ] {
        let (_, text, errors) = repro(folder.path(), &arguments);
        if arguments.contains("--json") {
            text.parse::<serde_json::Value>().unwrap();
        }
        let all = text + &errors;
        assert!(!all.contains(['\u{1b}', '\u{7}', '\u{9b}']), "{all:?}");
    }
}
