//! Whatever the host does for a command line ends with the line's time, and stays within bounds.

use std::sync::mpsc;
use std::time::Duration;

use repro_sandbox::fs::Tree;
use repro_sandbox::{Exit, Halt, Limits, Ran, Setup, Shell};

/// Only tells a line that was stopped from one that was not. Each slow line needs minutes.
const PATIENCE: Duration = Duration::from_secs(20);
const NO_HURRY: Duration = Duration::from_secs(600);

fn shell(files: &[(&str, &str)]) -> Shell {
    let mut tree = Tree::new();
    for (name, text) in files {
        tree.insert_file(&format!("/tmp/{name}"), text.to_string());
    }
    let limits = Limits {
        memory: 256 << 20,
        ..Limits::default()
    };
    let mut shell = Shell::new(Setup {
        tree,
        limits,
        ..Setup::default()
    });
    shell.folder = "/tmp".to_owned();
    shell
}

#[track_caller]
fn run_patiently(mut shell: Shell, line: &str, time: Duration) -> Ran {
    let ((sender, receiver), owned) = (mpsc::channel(), line.to_owned());
    std::thread::spawn(move || drop(sender.send(shell.run(&owned, 0, time))));
    let ran = receiver.recv_timeout(PATIENCE);
    ran.unwrap_or_else(|_| panic!("`{line:.80}` did not end"))
}

/// Lines that hold seeded numbers below `bound`.
fn numbers(count: usize, bound: u64, mut state: u64) -> String {
    String::from_iter((0..count).map(|_| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        format!("{}\n", (state >> 33) % bound)
    }))
}

#[test]
fn slow_lines_end_at_the_time_limit_and_when_cancelled() {
    let letters = numbers(4_000_000, 2, 1).replace('\n', "");
    let shell = shell(&[
        ("line", &"a".repeat(400_000)),
        ("letters", &letters),
        ("left", &numbers(1_000_000, 1000, 1)),
        ("right", &numbers(1_000_000, 1000, 2)),
        (
            "digits",
            &("1".repeat(2_000_000) + "\n" + &numbers(100_000, 10, 1)),
        ),
    ]);
    let long_link = format!("mkdir d; ln -s {}. l", "d/../".repeat(800));
    for line in [
        "grep -oE 'a.*b|a' line".to_owned(),
        "grep -E '[01]*1[01]{900}[01]{900}[2-9]' letters".to_owned(),
        "sed -E 's/a.*b|a/x/999999' line".to_owned(),
        "sed -En '/[01]*1[01]{900}[01]{900}[2-9]/p' letters".to_owned(),
        "diff -I '.*1[01]{900}[01]{900}[2-9]' letters line".to_owned(),
        "diff left right".to_owned(),
        "sort -n digits left right".to_owned(),
        format!("cut -c {}0 letters", "0,".repeat(100_000)),
        format!(
            "printf {} {} > /dev/null",
            "%%".repeat(50_000) + "%s",
            "a ".repeat(50_000)
        ),
        format!(
            "{long_link}; mkdir -p {}{}",
            "l/".repeat(39),
            "a/".repeat(1900)
        ),
        format!(
            "{long_link}; env PATH={} absent",
            "l/l/l/l/l/l/l/l/x:".repeat(50_000)
        ),
        format!(
            "ln -s . a; ln -s . b; echo {}{}x",
            "?/".repeat(15),
            "a/".repeat(50_000)
        ),
    ] {
        let ran = run_patiently(shell.fork(), &line, Duration::from_millis(100));
        assert_eq!(ran.exit, Err(Halt::Timeout), "{line:.80}");

        let mut copy = shell.fork();
        copy.cancel = shell.cancel.child();
        let cancel = copy.cancel.clone();
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(100));
            cancel.cancel();
        });
        let ran = run_patiently(copy, &line, NO_HURRY);
        assert_eq!(ran.exit, Err(Halt::Cancelled), "{line:.80}");
    }
}

#[test]
fn large_folders_and_sets_take_no_quadratic_time() {
    let names = Vec::from_iter((0..90_000).map(|number| format!("folder/{number}")));
    let files = Vec::from_iter(names.iter().map(|name| (name.as_str(), "")));
    let ran = run_patiently(shell(&files), "diff -r folder folder", NO_HURRY);
    assert_eq!(ran.exit, Ok(Exit::SUCCESS));

    let line = format!("tr -d {} < line | wc -c", "b-z".repeat(10_000));
    let ran = run_patiently(shell(&[("line", &"a".repeat(400_000))]), &line, NO_HURRY);
    assert_eq!(ran.stdout, "400000\n");
}

#[test]
fn a_diff_that_is_too_hard_replaces_all_between_the_first_change_and_the_last() {
    let [left, right] = [1, 2].map(|seed| numbers(30_000, 1000, seed));
    let framed = |name: &str, text: &str| format!("same\n{name}\n{text}{name}\nsame\n");
    let files = [framed("left", &left), framed("right", &right)];
    let ran = shell(&[("a", &files[0]), ("b", &files[1])]).run("diff a b", 0, NO_HURRY);
    let signed = |sign: &str, name: &str, text: &str| {
        let lines = [name].into_iter().chain(text.lines()).chain([name]);
        String::from_iter(lines.map(|line| format!("{sign}{line}\n")))
    };
    let (removed, added) = (signed("-", "left", &left), signed("+", "right", &right));
    let expected = format!("--- a\n+++ b\n@@ -1,30004 +1,30004 @@\n same\n{removed}{added} same\n");
    assert!(ran.stdout == expected);
}

#[test]
fn a_few_changes_in_long_files_are_still_found() {
    let text = numbers(50_000, 1000, 1);
    let mut shell = shell(&[("a", &format!("x\n{text}")), ("b", &format!("{text}y\n"))]);
    let ran = shell.run("diff -U0 a b", 0, NO_HURRY);
    let expected = "--- a\n+++ b\n@@ -1 +0,0 @@\n-x\n@@ -50001,0 +50001 @@\n+y\n";
    assert_eq!(ran.stdout, expected);
}

#[test]
fn a_search_too_long_for_one_call_gives_the_same_matches() {
    let line = format!("{}key=12 key=345\n", "-".repeat(1_000_000));
    let command = r"sed -E 's/^-*//;s/([a-z]+)=([0-9]+)/\2:\1/g' line; grep -o '=[0-9]*' line";
    let ran = shell(&[("line", &line)]).run(command, 0, NO_HURRY);
    assert_eq!(ran.stdout, "12:key 345:key\n=12\n=345\n");
}

#[test]
fn small_commands_cannot_take_the_hosts_memory() {
    let shell = shell(&[("line", &"a".repeat(100_000))]);
    for (line, reason) in [
        (
            format!("sed 's/aa*/{}/' line", "&".repeat(100_000)),
            "output reached the 256 MiB limit",
        ),
        (
            format!("sed -E '{}' /dev/null", "/(a{100}){100}/p;".repeat(20_000)),
            "a tool reached the 256 MiB memory limit",
        ),
    ] {
        match shell.fork().run(&line, 0, NO_HURRY).exit {
            Err(Halt::Unsupported(cause)) => assert_eq!(cause.to_string(), reason),
            other => panic!("`{line:.80}` gave {other:?}"),
        }
    }
}
