use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use proptest::prelude::*;
use repro_sandbox::{Exit, Halt, Limits, Ran, Setup, Shell};

fn run(line: &str) -> Ran {
    let limits = Limits {
        output: 1 << 20,
        files: 2 << 20,
        ..Limits::default()
    };
    let mut shell = Shell::new(Setup {
        limits,
        ..Setup::default()
    });
    shell.folder = "/tmp".to_owned();
    shell
        .fs()
        .write("/tmp/text", b"one 3\ntwo 10\nthree 2\ntwo 10\n")
        .unwrap();
    shell.run(line, 0, Duration::from_secs(20))
}

#[track_caller]
fn check(line: &str, code: i32, stdout: &str) {
    let ran = run(line);
    assert_eq!(
        (ran.exit, &*String::from_utf8_lossy(&ran.stdout)),
        (Ok(Exit::Code(code)), stdout),
        "{line}: {:?}",
        ran.stderr
    );
}

#[track_caller]
fn check_unsupported(line: &str, reason: &str) {
    match run(line).exit {
        Err(Halt::Unsupported(cause)) => assert_eq!(cause.to_string(), reason),
        other => panic!("{line} gave {other:?}"),
    }
}

/// The exit code and output of the host's bash, in a folder with the same file.
fn bash(line: &str) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("text"),
        "one 3\ntwo 10\nthree 2\ntwo 10\n",
    )
    .unwrap();
    let mut command = Command::new("bash");
    command
        .args(["-o", "pipefail"])
        .current_dir(&folder)
        .env("LC_ALL", "C");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    writeln!(child.stdin.take().unwrap(), "{line}").unwrap();
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
    )
}

#[test]
fn utilities_agree_with_the_hosts() {
    for line in [
        r"sed -e 's/\(t[a-z]*\) \([0-9]\+\)/\2:\1&/g;/^one/d' text",
        r"sed -n '2,/three/p;$p' text",
        r"sed -E 's,(o|e)+,<$1>,2' text",
        r"sed 's/[[:space:]]*[]1-3]//' text",
        r"sed -i 's/t/\n/' text && cat text",
        r"printf a | sed s/a/b/",
        r"echo i16 | sed -E 's/i1|i16/T/'",
        r"printf 'a\tb t\\\n' | sed 's/[ \t]/_/g'; echo aaab | sed -E 's/a{,2}/_/'",
        r"echo At | sed 's/\x41/_/'; echo t | grep '\t'",
        r"sed -n '0,/o/p' text; sed -n '0p' text",
        r"printf b > b; printf a > a; sort b a; sed s/a/c/ b a; printf '\e'",
        r"cp text a && chmod -w a && echo b > b && cp -f b a && cat a",
        r"echo a | tee -a text b && cat text b",
        r"od -t x1 text; od -Ax -x -j 0x3 -N 19 text; od -An -v -tx4 text; od -tx1 -j 99 text",
        r"printf %s aaaaaaaaaaaaaaaa aaaaaaaaaaaaaaaa aaaaaaaaaaaaaaaa a | od -A d -t x8",
        r"mkdir -p a/b && touch a/b/c.x a/d.y && find a | sort && find -name '*.x' && find a/ -type f | sort",
        r"head -2 text | xargs echo 'a b'; echo absent | xargs cat",
        r"grep -c -v 'o\{1,2\} 1' text",
        r"grep -nE '^(one|three)' text text",
        r"grep -ow -e two -e thr text",
        r"grep -F '.' text",
        r"grep 'a(b' text || grep '*' text || grep -ix 'ONE 3' text",
        r"sort -r text | uniq -c",
        r"sort -n -k 2 text",
        r"sort -u text | head -n 2 | tail -n +2",
        r"head -c5 text; tail -1 text; head -n -3 text",
        r"tr -d '\n' < text | tr a-o A-O | tr -s T",
        r"cut -d ' ' -f2 text | wc -l",
        r"printf '%s\t\x41\101\n' a b; echo -n x; echo -e 'y\n'",
        r"mkdir -p a/b && touch a/b/c a/.d && ln -s b a/l && cp -r a e && ls e e/l/ && rm -r a && ls",
        r"cp text a && cmp text a && echo x >> a && ! cmp -s text a && mv a b && test -s b && test ! -e a",
        r"printf '#!/bin/sh\necho hi\nexit 3\necho no' > s && chmod +x s && ./s",
        r"chmod a=r,u+x text && test -x text && chmod 644 text && test ! -x text",
        r"cat absent 2>&1 >/dev/null | grep -c 'No such file'",
    ] {
        let (code, stdout) = bash(line);
        check(line, code, &stdout);
    }
}

#[test]
fn a_script_follows_sh_and_not_lit() {
    for script in [
        "false | true",
        "true | false",
        "false; exit",
        "echo a # b",
        "echo a#b; false && echo c",
        "false || echo d; ! true; echo e; false; echo f",
        "false && echo g; echo h",
    ] {
        for flags in ["-c", "-ec"] {
            let line = format!("sh {flags} '{script}' --an-argument");
            let (code, stdout) = bash(&line);
            check(&line, code, &stdout);
        }
    }
    check(
        r"printf '#!/bin/sh -e\nfalse\necho on' > s && chmod +x s && ./s",
        1,
        "",
    );
    for script in [
        "echo $1",
        "echo $lower",
        "echo ~",
        "f() { true; }",
        "! false | true",
    ] {
        let ran = run(&format!("sh -c '{script}'"));
        assert!(matches!(ran.exit, Err(Halt::Unsupported(_))), "{script}");
    }
}

#[test]
fn lits_own_commands() {
    check("not false && not not true", 0, "");
    check("not --crash false", 1, "");
    check("not ./absent", 127, "");
    check("export A=1; env B=2 -u HOME -u PATH", 0, "A=1\nB=2\n");
    check(
        "touch b.x a.x .c.x && echo *.x '*.x' *.y",
        0,
        "/tmp/a.x /tmp/b.x *.x *.y\n",
    );
    check("echo -n name > f; echo %{readfile:f}.o", 0, "name.o\n");
    check("echo name > f; echo -n %{readfile:f}", 0, "name\n");
    check("mkdir d && mkdir d", 0, "");
    check(
        "echo a > a; printf a | not diff --strip-trailing-cr a - >/dev/null",
        0,
        "",
    );
    check("mkdir d; pushd d; pwd; popd; pwd", 0, "/tmp/d\n/tmp\n");
    check(
        "sed s/one/1/ text | diff -U0 text -",
        1,
        "--- text\n+++ -\n@@ -1 +1 @@\n-one 3\n+1 3\n",
    );
    check("sed 's/ /  /' text | diff -b text -", 0, "");
    check("sed s/3/4/ text | diff -I 'one' text -", 0, "");
    check("chmod -r text; cat text", 1, "");
}

#[test]
fn what_cannot_run_is_never_a_pass_or_a_failure() {
    for line in [
        "llc",
        "not llc",
        "not --crash llc",
        "llc || true",
        "true | env A=1 not llc | true",
        "/llvm/bin/llc",
        "sh -c llc; true",
    ] {
        check_unsupported(line, "the toolchain has no llc");
    }
    check_unsupported("not awk", "awk is a host program, which the sandbox lacks");
    check_unsupported(
        "chmod +x text; not ./text",
        "the sandbox cannot execute the compiled program /tmp/./text",
    );
    check_unsupported(
        "echo $(pwd)",
        "the sandbox's shell does not have bash's command substitution",
    );
    check_unsupported(
        "not grep -P x text",
        "the sandbox's shell does not have `grep -P`",
    );
}

#[test]
fn limits_end_a_step() {
    check_unsupported(
        r"printf '#!/bin/sh\n./s || true' > s; chmod +x s; ./s",
        "processes reached the depth limit of 16",
    );
    let double = "cat text text > more; mv more text; ";
    check_unsupported(
        &format!("{} cat text; cat text", double.repeat(15)),
        "output reached the 1 MiB limit",
    );
    check_unsupported(
        &format!("{} cp text a; cp text b || true", double.repeat(15)),
        "files reached the 2 MiB size limit",
    );
}

#[test]
fn a_temporary_file_is_no_change() {
    assert!(!run("echo x > a; cat a; rm a").changed);
    for line in [
        "echo x > a",
        "rm text",
        "chmod +x text",
        "cd /",
        "export A=1",
        "mv text a; mv a text; echo >> text",
    ] {
        assert!(run(line).changed, "{line}");
    }
    assert_eq!(
        run("echo x > a; mv a b").files,
        [("/tmp/b".to_owned(), "x\n".into())]
    );
}

fn command_line() -> impl Strategy<Value = String> {
    let word = r#"([a-c]|\\[ ;'"|]|'[a-c "\\|;&<>]{0,3}'|"([a-c '|;>]|\\["\\a]){0,3}"){1,3}"#;
    let first = prop_oneof![
        prop::collection::vec(word, 0..3).prop_map(|words| format!("echo {}", words.join(" "))),
        "true|false|cat text|cat absent|cat < text".prop_map(String::from),
    ];
    let pipeline = (
        first,
        r"( \| (cat|grep a|wc -l)){0,2}",
        "( >> out| > out| 2>/dev/null| >/dev/null 2>&1)?",
    );
    let pipeline = pipeline.prop_map(|(first, rest, redirection)| first + &rest + &redirection);
    let rest = prop::collection::vec((pipeline, r" (&&|\|\||;) "), 1..5);
    rest.prop_map(|parts| {
        String::from_iter(parts.into_iter().map(|(pipeline, joint)| pipeline + &joint)) + "cat out"
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn agrees_with_bash(line in command_line()) {
        let (code, stdout) = bash(&line);
        check(&line, code, &stdout);
    }

    #[test]
    fn patterns_match_as_gnus_do(
        pattern in r"(([ab.]|\[\^a\]|\(([ab]{1,2}\*?\|){0,2}[ab]\))[*+?]?){1,3}(\|[ab]{1,3})?",
        text in "[abc]{0,10}",
    ) {
        let line = format!("echo {text} > t; sed -E 's/{pattern}/<&>/g' t; grep -oE '{pattern}' t");
        let (code, stdout) = bash(&line);
        check(&line, code, &stdout);
    }

    #[test]
    fn text_is_cut_and_ordered_as_gnus_is(
        text in r"([ab1 ]|10|-2|\\n){0,14}",
        filter in r"sort( -[rnub]){0,2}( -k 2)?|(head|tail) -[nc] [+-]?[0-3]|uniq( -[cdu])?|wc -[lwc]|cut -c 2-|tr -s a|od -An -tx[12]",
    ) {
        let line = format!("printf -- '{text}' > t; {filter} < t");
        let (code, stdout) = bash(&line);
        check(&line, code, &stdout);
    }

    #[test]
    fn any_line_ends_without_a_panic(
        utility in "od|find|xargs|sh|sed|grep|tr|cut|sort|head|chmod|cp|ln|printf|diff|env|touch|test|rm|cd",
        rest in r#"( (-[a-z0-9é]{0,2}|text|[-s/\\\[\]{}()0-9,;|&<>'"$*é.%+]{1,8})){0,4}"#,
    ) {
        let ran = run(&format!("{utility}{rest}"));
        prop_assert!(matches!(ran.exit, Ok(Exit::Code(_)) | Err(Halt::Unsupported(_))), "{:?}", ran.exit);
    }
}

#[test]
fn arguments_cannot_grow_without_end() {
    let ran = run(&format!("ln -s . a; ln -s . b; echo {}*", "*/".repeat(30)));
    assert!(ran.stderr.ends_with(b"Argument list too long\n"));
}
