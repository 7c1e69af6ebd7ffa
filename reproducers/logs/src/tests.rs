//! The logs here are invented. Each body style is tried under each frame and each transport.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use repro_model::Origin;

use super::*;

const TEST: &str = "/w/bot/llvm-project/llvm/test/CodeGen/v1.2/demo.ll";
const FIRST: &str = "/w/bot/obj/bin/llc -O0 < %s 2>&1 | /w/bot/obj/bin/FileCheck %s";
const SECOND: &str =
    "/w/bot/obj/bin/llc -O3 < %s | /w/bot/obj/bin/FileCheck --check-prefix=FAST %s";
const ERROR: &str = "%s:9:9: error: FAST: expected string not found in input\n; FAST: ret\n\n\
    Input file: <stdin>\nCheck file: %s\n\nInput was:\n<<<<<<\n   1: FAIL: x :: y (1 of 1)\n>>>>>>\n";

fn bodies() -> Vec<(&'static str, String)> {
    let trace = "+ /w/bot/obj/bin/llc\n+ /w/bot/obj/bin/FileCheck %s\n";
    let executed = "# executed command: /w/bot/obj/bin/llc\n";
    let script =
        format!("Script:\n--\n: 'RUN: at line 1';   {FIRST}\n: 'RUN: at line 3';   {SECOND}\n--\n");
    let exit = "Exit Code: 1\n\nCommand Output";
    let boxed: String = ERROR
        .lines()
        .flat_map(|line| ["# | ", line, "\n"])
        .collect();
    let bodies = [
        (
            "bare script",
            format!("Script:\n--\n{FIRST}\n{SECOND}\n--\n{exit} (stderr):\n--\n{ERROR}"),
        ),
        ("script", format!("{script}{exit} (stderr):\n--\n{ERROR}")),
        (
            "old shell",
            format!(
                "{script}{exit} (stdout):\n--\n$ \":\" \"RUN: at line 1\"\n$ \"llc\"\n\
                 $ \":\" \"RUN: at line 3\"\n$ \"llc\"\n# command stderr:\n{ERROR}\n\
                 error: command failed with exit status: 1\n"
            ),
        ),
        (
            "leading marker",
            format!(
                "{exit} (stderr):\n--\nRUN: at line 1: {FIRST}\n{trace}\
                 RUN: at line 3: {SECOND}\n{trace}{ERROR}"
            ),
        ),
        (
            "trailing marker",
            format!(
                "{exit} (stderr):\n--\n{FIRST} # RUN: at line 1\n{trace}\
                 {SECOND} # RUN: at line 3\n{trace}{ERROR}"
            ),
        ),
        (
            "shell",
            format!(
                "{exit} (stdout):\n--\n# RUN: at line 1\n{FIRST}\n{executed}\
                 # RUN: at line 3\n{SECOND}\n{executed}# .---command stderr------------\n{boxed}\
                 # `-----------------------------\n# error: command failed with exit status: 1\n"
            ),
        ),
    ];
    bodies
        .map(|(style, body)| (style, body.replace("%s", TEST) + "\n--\n"))
        .into()
}

fn framed(body: &str) -> String {
    let (name, stars) = ("LLVM :: CodeGen/v1.2/demo.ll", "*".repeat(20));
    format!(
        "Testing:  0.. 10.. \nFAIL: {name} (2 of 9, 2 of 3 attempts)\n\
         {stars} TEST '{name}' FAILED {stars}\n{body}\n{stars}\nSlowest Tests:\n\
         3.01s: LLVM :: slow.ll\n{stars}\nFailed Tests (1):\n  {name}\n\nTesting Time: 1s\n"
    )
}

fn frames(body: &str) -> Vec<(&'static str, String)> {
    let name = "LLVM.CodeGen/v1_2/demo.ll";
    let build_error = "<details>\n<summary>lib/CMakeFiles/A.dir/a.o</summary>\n\n```\n\
                       a.cpp:1:2: error: no\n```\n</details>\n";
    vec![
        ("lit", framed(body)),
        (
            "repeated",
            format!(
                "{0}Step 7 (check) failure: (failure)\n...\n{0}",
                framed(body)
            ),
        ),
        (
            "premerge",
            format!(
                "# :penguin: Linux x64 Test Results\n\n### LLVM\n<details>\n\
                 <summary>{name} (Likely Already Failing)</summary>\n\n```\n{body}```\n\
                 </details>\n{build_error}"
            ),
        ),
        ("premerge without tags", format!("LLVM\n{name}\n\n{body}")),
        ("no frame", body.to_owned()),
    ]
}

fn prefixed(text: &str, prefix: impl Fn(usize) -> String) -> String {
    let lines = text.lines().enumerate();
    lines
        .map(|(index, line)| format!("{}{line}", prefix(index)).trim_end().to_owned() + "\n")
        .collect()
}

fn wrapped(text: &str, width: usize) -> String {
    let mut result = String::new();
    for line in text.lines() {
        let mut column = 0;
        for (index, word) in line.split(' ').enumerate() {
            if index > 0 {
                let is_full = column + 1 + word.len() > width;
                result.push(if is_full { '\n' } else { ' ' });
                column = if is_full { 0 } else { column + 1 };
            }
            result.push_str(word);
            column += word.len();
        }
        result.push('\n');
    }
    result
}

fn transports(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let stamped = |n: usize| format!("2031-04-02T10:{:02}:07.{}Z ", n % 60, n * 977);
    let texts = [
        ("plain", text.to_owned()),
        (
            "CRLF and BOM",
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
        ),
        ("quoted", prefixed(text, |_| "> > ".into())),
        ("indented", prefixed(text, |_| "    ".into())),
        ("timestamps", prefixed(text, stamped)),
        (
            "quoted timestamps",
            prefixed(text, |n| format!(">> check\tTest\t{}", stamped(n))),
        ),
        (
            "saved mail",
            format!(
                "From: bot@example.org\nContent-Type: text/plain\n\
                 Content-Transfer-Encoding: quoted-printable\n\n{}",
                text.replace('=', "=3D").replace("/obj/", "/o=\nbj/")
            ),
        ),
        ("docker", prefixed(text, |n| format!("#12 {}.5 ", n * 7))),
        (
            "nix",
            prefixed(&text.replace("\n\n", "\n"), |_| "llvm> ".into()),
        ),
        (
            "buildkite",
            prefixed(text, |n| format!("\x1b_bk;t={n}\x07")).replace('\n', "\r\r\n"),
        ),
        (
            "colour",
            text.replace("FAIL", "\x1b[1;31mFAIL\x1b[0m")
                .replace('\n', "\n\x1b[0m"),
        ),
    ];
    let utf16 = "\u{feff}"
        .encode_utf16()
        .chain(text.encode_utf16())
        .flat_map(u16::to_le_bytes);
    let texts = texts
        .into_iter()
        .map(|(name, text)| (name, text.into_bytes()));
    texts.chain([("UTF-16", utf16.collect())]).collect()
}

fn only_failure(log: &[u8], case: &str) -> Failure {
    let mut failures = read(log).unwrap().failures;
    assert_eq!(failures.len(), 1, "{case}: {failures:#?}");
    failures.remove(0)
}

fn check(log: &str, expected: &[&str]) {
    let failures = read(log.as_bytes()).unwrap().failures;
    let describe = |failure: &Failure| {
        let complete = failure
            .commands
            .iter()
            .filter(|command| command.complete)
            .count();
        format!(
            "{} {} exit={:?} commands={complete}/{} at={:?}",
            failure.status,
            failure.name(),
            failure.exit_code,
            failure.commands.len(),
            failure.failing_line
        )
    };
    assert_eq!(failures.iter().map(describe).collect::<Vec<_>>(), expected);
}

#[test]
fn every_body_reads_the_same_in_every_frame_and_transport() {
    let commands = [FIRST, SECOND].map(|command| (command.replace("%s", TEST), true));
    for (style, body) in bodies() {
        for (frame, text) in frames(&body) {
            for (transport, log) in transports(&text) {
                let case = format!("{style}, {frame}, {transport}");
                let failure = only_failure(&log, &case);
                assert_eq!(failure.name(), "LLVM :: CodeGen/v1.2/demo.ll", "{case}");
                assert_eq!(failure.exit_code, Some(1), "{case}");
                let seen = failure
                    .commands
                    .into_iter()
                    .map(|it| (it.text, it.complete));
                assert_eq!(seen.collect::<Vec<_>>(), commands, "{case}");
                let line = (!style.ends_with("script")).then_some(3);
                assert_eq!(failure.failing_line, line, "{case}");
                assert!(
                    failure.output.starts_with(&format!("{TEST}:9:9: error")),
                    "{case}"
                );
            }
        }
    }
}

#[test]
fn a_wrapped_command_is_rejoined_or_known_to_be_incomplete() {
    for (style, body) in bodies() {
        for width in 40..=90 {
            let case = format!("{style} at {width}");
            let log = prefixed(&wrapped(&framed(&body), width), |_| "> ".into());
            let failure = only_failure(log.as_bytes(), &case);
            assert_eq!(failure.commands.len(), 2, "{case}: {failure:#?}");
            for (command, expected) in failure.commands.iter().zip([FIRST, SECOND]) {
                assert!(command.complete || style == "trailing marker", "{case}");
                assert!(
                    !command.complete || command.text == expected.replace("%s", TEST),
                    "{case}"
                );
            }
        }
    }
}

#[test]
fn a_command_that_is_cut_off_is_never_complete() {
    let commands = [FIRST, SECOND].map(|command| command.replace("%s", TEST));
    for (style, body) in bodies() {
        let log = framed(&body);
        for end in log.find("FAILED").unwrap()..log.len() {
            for tail in ["", "\nStep 9 (check) failure: (failure)\n", "\n\n```\n"] {
                let failures = read(format!("{}{tail}", &log[..end]).as_bytes())
                    .unwrap()
                    .failures;
                for command in failures[0]
                    .commands
                    .iter()
                    .filter(|command| command.complete)
                {
                    assert!(
                        commands.contains(&command.text),
                        "{style} at {end}: {command:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn statuses_come_from_the_result_line_the_summary_or_the_body() {
    let banner = |name: &str| format!("{0} TEST 'S :: {name}' FAILED {0}", "*".repeat(20));
    let (a, b, c, d) = (banner("a"), banner("b"), banner("c"), banner("d"));
    check(
        &format!(
            "{a}\nExit Code: -9\nTimeout: Reached timeout of 9 seconds\n{b}\nExit Code: 0\n\
             {c}\nTest has no 'RUN:' line\n{d}\nExit Code: 1\n\nCommand Output (stdout):\n--\n\
             # shell parser error on RUN: at line 4: llc |\n\n--\nTIMEOUT: x :: y :: e.c (1 of 2)\n\
             Unexpectedly Passed Tests (1):\n  S :: f\nExpectedly Failed Tests (1):\n  S :: g\n"
        ),
        &[
            "TIMEOUT S :: a exit=Some(-9) commands=0/0 at=None",
            "XPASS S :: b exit=Some(0) commands=0/0 at=None",
            "UNRESOLVED S :: c exit=None commands=0/0 at=None",
            "UNRESOLVED S :: d exit=Some(1) commands=1/1 at=Some(4)",
            "TIMEOUT x :: y :: e.c exit=None commands=0/0 at=None",
            "XPASS S :: f exit=None commands=0/0 at=None",
        ],
    );
}

#[test]
fn the_body_of_an_expected_failure_is_no_failure() {
    for (_, body) in bodies() {
        check(
            &format!(
                "XFAIL: LLVM :: demo.ll (1 of 1)\n{body}\n{}\n",
                "*".repeat(20)
            ),
            &[],
        );
    }
}

#[test]
fn a_nested_log_is_only_output() {
    let nested = prefixed(&framed(&bodies()[5].1), |_| "# | ".into());
    check(
        &format!(
            "FAIL: lit :: outer.py (1 of 1)\nExit Code: 1\n\nCommand Output (stdout):\n--\n\
             # RUN: at line 2\nlit\n# executed command: lit\n# .---command stdout---\n{nested}\
             # `---\n\n--\n"
        ),
        &["FAIL lit :: outer.py exit=Some(1) commands=1/1 at=Some(2)"],
    );
}

#[test]
fn filecheck_output_alone_names_its_test() {
    let expected = ["FAIL LLVM :: CodeGen/v1.2/demo.ll exit=None commands=0/0 at=None"];
    check(
        &ERROR.replace("%s", TEST).replace("FAIL: x", "x"),
        &expected,
    );
    check(
        &format!("It broke:\n\n> # | Check file: {TEST}\n"),
        &expected,
    );
    check(
        &format!("Check file: C:{}\r\n", TEST.replace('/', "\\")),
        &expected,
    );
    check("/w/llvm/lib/A.cpp:1:2: error: unknown type name\n", &[]);
}

#[test]
fn a_stray_tail_is_not_counted_beside_a_named_failure() {
    check(
        &format!(
            "...\n{}\n--\n\nFAIL: S :: a (1 of 2)\n",
            ERROR.lines().next().unwrap().replace("%s", TEST)
        ),
        &["FAIL S :: a exit=None commands=0/0 at=None"],
    );
}

#[test]
fn a_unit_test_has_two_names() {
    check(
        "FAIL: A-Unit :: ./ATests/1/4 (1 of 4)\nScript(shard):\n--\nGTEST_SHARD_INDEX=1 /b/ATests\n--\n\n\
         Script:\n--\n/b/ATests --gtest_filter=Set.grows\n--\nFailed Tests (1):\n  A-Unit :: ./ATests/Set/grows\n",
        &["FAIL A-Unit :: ./ATests/1/4 exit=None commands=0/0 at=None"],
    );
}

#[test]
fn the_builder_and_its_link_are_kept() {
    let log = "LLVM Buildbot has detected a new failure on builder `ibis-arm64` running on `ibis-2` \
               while building `llvm` at step 2.\n\nFull details are available at: \
               https://ci.example.org/#/builders/5/builds/6\n\nFAIL: S :: a (1 of 1)\n";
    let origin = Origin {
        builder: Some("ibis-arm64".into()),
        worker: Some("ibis-2".into()),
        link: Some("https://ci.example.org/#/builders/5/builds/6".into()),
    };
    assert_eq!(only_failure(wrapped(log, 70).as_bytes(), "").origin, origin);
}

#[test]
fn reports_give_the_same_failure_as_the_log() {
    for (style, body) in bodies() {
        let expected = only_failure(framed(&body).as_bytes(), style);
        let json = serde_json::json!({"__version__": [22, 1, 0], "tests": [
            {"name": "LLVM :: fine.ll", "code": "XFAIL", "output": body},
            {"name": expected.name(), "code": "FAIL", "output": body},
        ]});
        assert_eq!(
            only_failure(format!("```json\n{json}\n```").as_bytes(), style),
            expected
        );
        for content in [
            format!("<![CDATA[{body}]]>"),
            quick_xml::escape::escape(&body).into(),
        ] {
            let xunit = format!(
                "<?xml version=\"1.0\"?>\n<testsuites><testsuite name=\"LLVM\">\
                 <testcase classname=\"LLVM.LLVM\" name=\"fine.ll\"/>\
                 <testcase classname=\"LLVM.CodeGen/v1_2\" name=\"demo.ll\">\
                 <failure>{content}</failure></testcase></testsuite></testsuites>"
            );
            assert_eq!(only_failure(xunit.as_bytes(), style), expected);
        }
    }
}

#[test]
fn a_damaged_or_compressed_file_is_refused() {
    let message = |bytes: &[u8]| read(bytes).unwrap_err().to_string();
    assert!(message(b"{\"tests\": [{").contains("JSON report is damaged"));
    assert!(message(b" \n").contains("empty"));
    let odd = br#"{"tests": [{"name": "S :: a", "code": "Fail"}]}"#;
    assert!(message(odd).contains("not one of lit's results"));
    assert!(message(b"<testsuites><testsuite>").contains("xunit report is damaged"));
    assert!(message(b"\x1f\x8b\x08").contains("gzip"));
}

#[test]
fn a_stack_dump_alone_is_a_crash() {
    let dump = "Some words.\nllc: A.cpp:7: void f(): Assertion `X' failed.\nStack dump:\n\
                0.\tProgram arguments: /opt/llvm/bin/llc -O2 -mtriple=amdgcn -mcpu=gfx90a small.ll -o -\n\
                1.\tRunning pass 'P' on function '@f'\nclang: note: diagnostic msg: /tmp/a-1.sh\n";
    for text in [
        dump.to_owned(),
        prefixed(&wrapped(dump, 60), |_| "> ".into()),
    ] {
        let log = read(text.as_bytes()).unwrap();
        assert_eq!(log.failures, []);
        let [crash] = &log.crashes[..] else {
            panic!("{log:?}")
        };
        assert_eq!(
            crash.command,
            "/opt/llvm/bin/llc -O2 -mtriple=amdgcn -mcpu=gfx90a small.ll -o -"
        );
        assert!(crash.output.starts_with("llc: A.cpp:7") && crash.output.ends_with("'@f'\n"));
        assert_eq!(crash.attachments, ["/tmp/a-1.sh"]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        cases: 1500,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn spliced_logs_never_panic(
        pieces in prop::collection::vec((any::<prop::sample::Index>(), 0..200_usize, any::<[u8; 2]>()), 0..24),
    ) {
        static CORPUS: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| {
            let logs = bodies().into_iter().flat_map(|(_, body)| frames(&body)).map(|(_, log)| log);
            let extras = "é…\u{a0}Stack dump:\n0.\tProgram arguments: é\n http://é/builders/1/builds/2\n";
            logs.flat_map(|log| (log + extras).into_bytes()).collect()
        });
        let mut log = Vec::new();
        for (start, length, noise) in pieces {
            log.extend(CORPUS[start.index(CORPUS.len())..].iter().take(length));
            log.extend(&noise[..length % 3]);
        }
        for failure in read(&log).map(|log| log.failures).unwrap_or_default() {
            prop_assert!(!failure.suite.is_empty());
        }
    }
}
