//! From invented logs to bundles, and what running those shows.

use std::process::Command;
use std::sync::Arc;

use repro_import::{ImportError, Imported, Source};
use repro_model::{Outcome, Status, Verdict};
use repro_runner::{Bundle, RunOptions, gallery, run};
use repro_sandbox::Toolchain;

const TEST: &str = "clang/test/Demo/a.c";
const ON_BOT: &str = "/w/ibis/llvm-project/clang/test/Demo/a.c";
const CHECK_FAILED: &str =
    "%s:3:11: error: CHECK: expected string not found in input\n// CHECK: blue\n";

/// A bot's mail in which the last of `commands` fails with `output`.
fn mail(commands: &[(u32, &str)], output: &str) -> String {
    let trace = commands
        .iter()
        .map(|(line, command)| format!("RUN: at line {line}: {command}\n+ x\n"));
    let stars = "*".repeat(20);
    format!(
        "LLVM Buildbot has detected a new failure on builder `ibis-aarch64-linux-hwasan` running on \
         `w1` while building `clang`.\n{stars} TEST 'Clang :: Demo/a.c' FAILED {stars}\nExit Code: 1\n\n\
         Command Output (stderr):\n--\n{}{output}\n--\n\n{stars}\n",
        trace.collect::<String>()
    )
    .replace("%s", ON_BOT)
    .replace("%S", ON_BOT.trim_end_matches("/a.c"))
    .replace("%t", "/w/ibis/obj/tools/clang/test/Demo/Output/a.c.tmp")
    .replace("FileCheck", "/w/ibis/obj/bin/FileCheck")
}

fn files(entries: &[(&str, &str)]) -> Source {
    let files = entries
        .iter()
        .map(|(name, text)| (name.to_string(), Some(text.to_string().into())));
    Source::empty().with_files(files.collect()).unwrap()
}

struct Bench(Arc<Toolchain>);

impl Bench {
    fn driver() -> Self {
        Self(repro_testkit::toolchain("22"))
    }

    fn import(&self, log: impl Into<Vec<u8>>, source: &Source) -> Result<Imported, ImportError> {
        let cases = repro_import::read(log.into().into()).unwrap();
        assert_eq!(cases.len(), 1);
        cases[0].import(source, &self.0, &RunOptions::default())
    }

    fn run(&self, imported: &Imported, options: &RunOptions) -> Outcome {
        let bundle = Bundle::from_bytes(&imported.bundle.to_bytes()).unwrap();
        run(&bundle.test(), &self.0, options).unwrap()
    }

    fn verdict(&self, imported: &Imported) -> Verdict {
        self.run(imported, &RunOptions::default())
            .reproduction
            .unwrap()
            .verdict
    }
}

#[test]
fn a_run_says_whether_the_bots_failure_was_shown() {
    let bench = Bench::driver();
    let log = mail(&[(1, "true"), (2, "echo red | FileCheck %s")], CHECK_FAILED);
    let start = "// RUN: true\n// RUN: echo red | FileCheck %s\n";
    for (rest, expected) in [
        ("// CHECK: blue\n", Verdict::Reproduced),
        ("\n\n// CHECK: blue\n", Verdict::Reproduced),
        (
            "// CHECK: red\n// CHECK: green\n",
            Verdict::DifferentFailure,
        ),
        ("// CHECK: red\n// RUN: false\n", Verdict::DifferentFailure),
        ("// CHECK: red\n", Verdict::NotReproduced),
        ("// REQUIRES: no-such-feature\n", Verdict::CannotTell),
    ] {
        let imported = bench
            .import(&*log, &files(&[(TEST, &format!("{start}{rest}"))]))
            .unwrap();
        assert_eq!(bench.verdict(&imported), expected, "{rest}");
        assert_eq!(imported.notes, [""; 0]);
    }
}

#[test]
fn a_run_names_what_differs_from_the_bot() {
    let bench = Bench::driver();
    let version = (
        "cmake/Modules/LLVMVersion.cmake",
        "set(LLVM_VERSION_MAJOR 99)",
    );
    let source = files(&[(TEST, "// RUN: cat %s\n"), version]);
    let imported = bench.import(mail(&[(1, "cat %s")], ""), &source).unwrap();
    let reproduction = bench
        .run(&imported, &RunOptions::default())
        .reproduction
        .unwrap();
    assert!(reproduction.caveat.unwrap().contains("LLVM 99, newer than"));
    let differences = reproduction.differences.join("\n");
    for words in ["built with hwasan", "host was aarch64 Linux", "--bot-paths"] {
        assert!(differences.contains(words), "{differences}");
    }
}

#[test]
fn only_a_complete_line_that_differs_comes_from_the_log() {
    let bench = Bench::driver();
    let source = files(&[(
        "a.c",
        "// RUN: echo  'one' %t\n// RUN: echo two\n// RUN: echo three\n",
    )]);
    let check = |log: &str, expected: &str, replaced: usize| {
        let imported = bench.import(log, &source).unwrap();
        let steps = bench.run(&imported, &RunOptions::default()).steps;
        let words = steps
            .iter()
            .filter_map(|step| step.stdout.split_whitespace().next());
        assert_eq!(words.collect::<Vec<_>>().join(" "), expected);
        assert_eq!(imported.notes.len(), replaced, "{:?}", imported.notes);
    };
    let one = "echo one %t";
    check(&mail(&[(1, one), (2, "echo 2%")], ""), "one 2% three", 1);
    check(
        &mail(
            &[
                (1, one),
                (2, "echo two"),
                (3, "echo three"),
                (9, "echo four"),
            ],
            "",
        ),
        "one two three four",
        1,
    );
    check(&mail(&[(2, one), (3, "echo two")], ""), "one two three", 0);
    check(&mail(&[(1, one), (3, "echo 3")], ""), "one two 3", 1);
    let log = mail(&[(1, one), (2, "echo twenty")], "");
    check(&log[..log.find("enty").unwrap()], "one two three", 0);
}

#[test]
fn bot_paths_show_a_failure_that_a_path_causes() {
    let bench = Bench::driver();
    let source = files(&[(
        TEST,
        "// RUN: echo %s %t | FileCheck %s\n\n// CHECK-NOT: ibis\n",
    )]);
    let output = "%s:3:15: error: CHECK-NOT: excluded string found in input\n";
    let imported = bench
        .import(mail(&[(1, "echo %s %t | FileCheck %s")], output), &source)
        .unwrap();
    assert_eq!(bench.verdict(&imported), Verdict::NotReproduced);

    let mounts = imported
        .bundle
        .manifest
        .bot
        .clone()
        .unwrap()
        .mounts
        .unwrap();
    let outcome = bench.run(
        &imported,
        &RunOptions {
            mounts,
            ..RunOptions::default()
        },
    );
    assert_eq!(outcome.reproduction.unwrap().verdict, Verdict::Reproduced);
    let temporary = "/w/ibis/obj/tools/clang/test/Demo/Output/a.c.tmp";
    assert!(
        outcome.steps[0]
            .command
            .starts_with(&format!("echo {ON_BOT} {temporary} |"))
    );
}

#[test]
fn a_missing_input_is_named_and_never_a_failure() {
    let bench = Bench::driver();
    let text = "// RUN: not cat %S/absent-on-purpose\n// RUN: cat %S/Inputs/b.txt | FileCheck %s\n// CHECK: blue\n";
    let commands = [
        (1, "not cat %S/absent-on-purpose"),
        (2, "cat %S/Inputs/b.txt | FileCheck %s"),
    ];
    let log = mail(&commands, CHECK_FAILED);
    for config in ["clang/test/lit.cfg.py", "unrelated"] {
        let imported = bench
            .import(&*log, &files(&[(TEST, text), (config, "")]))
            .unwrap();
        assert_eq!(
            imported.notes,
            ["the input clang/test/Demo/Inputs/b.txt is missing: looked in the supplied files"]
        );
        assert_eq!(
            bench.run(&imported, &RunOptions::default()).status,
            Status::Unsupported
        );
    }
    let whole = files(&[("a.c", text), ("Inputs/b.txt", "red\n")]);
    assert_eq!(
        bench.verdict(&bench.import(&*log, &whole).unwrap()),
        Verdict::Reproduced
    );

    let error = bench.import(log, &files(&[])).unwrap_err().to_string();
    assert!(
        error.contains(&format!(
            "looked for {TEST} and {ON_BOT} in the supplied files"
        )),
        "{error}"
    );
}

#[test]
fn a_commit_is_read_without_touching_the_work_tree() {
    let bench = Bench::driver();
    let checkout = tempfile::tempdir().unwrap();
    let (folder, test) = (
        checkout.path().join("clang/test/Demo/Inputs"),
        checkout.path().join(TEST),
    );
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("real"), "red\n").unwrap();
    std::os::unix::fs::symlink("real", folder.join("link")).unwrap();
    std::fs::write(
        &test,
        "// RUN: FileCheck %s < %S/Inputs/link\n\n// CHECK: blue\n",
    )
    .unwrap();
    for arguments in [
        "init -q",
        "add .",
        "-c user.name=a -c user.email=a@example.org -c commit.gpgsign=false commit -qm a",
    ] {
        let status = Command::new("git")
            .current_dir(checkout.path())
            .args(arguments.split(' '))
            .status();
        assert!(status.unwrap().success());
    }
    std::fs::write(&test, "edited").unwrap();

    let log = mail(&[(1, "FileCheck %s < %S/Inputs/link")], CHECK_FAILED);
    let imported = bench
        .import(log, &Source::commit(checkout.path(), "HEAD").unwrap())
        .unwrap();
    assert_eq!(bench.verdict(&imported), Verdict::Reproduced);
    assert_eq!(std::fs::read_to_string(test).unwrap(), "edited");
    let error = Source::commit(checkout.path(), "--all")
        .unwrap_err()
        .to_string();
    assert!(error.contains("is not a commit"), "{error}");
}

#[test]
fn a_log_neither_writes_nor_reads_outside_the_source() {
    let bench = Bench::driver();
    let top = tempfile::tempdir().unwrap();
    let (source, private, mark) = (
        top.path().join("source"),
        top.path().join("private"),
        top.path().join("mark"),
    );
    std::fs::create_dir(&source).unwrap();
    std::fs::write(source.join("a.c"), "// RUN: true\n").unwrap();
    std::fs::write(&private, "words").unwrap();
    let command = format!(
        "touch {} ; cat {} %S/../private",
        mark.display(),
        private.display()
    );
    let imported = bench
        .import(
            mail(&[(1, &command)], ""),
            &Source::folder(&source).unwrap(),
        )
        .unwrap();
    assert!(!mark.exists());
    assert!(
        imported
            .bundle
            .files
            .walk()
            .iter()
            .all(|(name, _)| !name.contains("private"))
    );
}

#[test]
fn a_test_that_runs_what_it_builds_is_refused_by_a_pack_before_it_starts() {
    let bench = Bench(repro_testkit::wasm_clang());
    let log = mail(&[(1, "/w/ibis/obj/bin/clang %s -o %t && env A=b %t")], "");
    let log = log.replace(
        "Exit Code: 1",
        "Exit Code: -9\nTimeout: Reached timeout of 900 seconds",
    );
    let imported = bench
        .import(
            log,
            &files(&[(TEST, "// RUN: %clang %s -o %t && %run %t\n")]),
        )
        .unwrap();
    assert_eq!(
        imported.bundle.manifest.bot.as_ref().unwrap().status,
        Status::Timeout
    );
    let outcome = bench.run(&imported, &RunOptions::default());
    assert_eq!(
        (outcome.status, outcome.steps.len()),
        (Status::Unsupported, 0)
    );
    assert!(
        outcome
            .reason
            .unwrap()
            .contains("a program that the test builds")
    );
}

#[test]
fn clangs_crash_script_and_a_pasted_dump_are_reproduced() {
    let bench = Bench::driver();
    let script = "# Crash reproducer for clang version 22.1.0\r\n# Driver args: \"-c\"\r\n \
                  \"/opt/llvm/bin/clang-22\" \"-cc1\" \"-emit-obj\" \"-D\" \"A=\\\"it's 5%s\\\"\" \
                  \"-main-file-name\" \"a.c\" \"-x\" \"c\" \"a-1f2e3d.c\"\r\n";
    let text = "_Static_assert(sizeof A == 9, \"\");\n#pragma clang __debug parser_crash\n";
    let imported = bench
        .import(script, &files(&[("a-1f2e3d.c", text)]))
        .unwrap();
    assert_eq!(bench.verdict(&imported), Verdict::Reproduced);
    assert!(
        bench
            .import(script, &files(&[]))
            .unwrap_err()
            .to_string()
            .contains("a-1f2e3d.c")
    );

    let module = gallery::find("abort-behind-not").unwrap().text();
    for (cause, input, expected) in [
        (
            "Cannot select: intrinsic %llvm.amdgcn.s.barrier",
            r"C:\\w\\w.ll",
            Verdict::Reproduced,
        ),
        ("Broken module found", "<source>", Verdict::DifferentFailure),
    ] {
        let dump = format!(
            "LLVM ERROR: {cause}\nStack dump:\n0.  Program arguments: llc.exe -o /app/out.s -mtriple=x86_64 {input}\n"
        );
        assert_eq!(
            bench.verdict(&bench.import(dump, &files(&[("w.ll", module)])).unwrap()),
            expected
        );
    }
}

#[test]
fn llds_archive_replays_its_link() {
    let bench = Bench::driver();
    let mut shell = repro_sandbox::Shell::new(repro_sandbox::Setup {
        toolchain: Some(bench.0.clone()),
        parts: [repro_sandbox::Part::Lld].into(),
        ..Default::default()
    });
    let link = "cd /tmp && echo 'call absent' | llvm-mc -filetype=obj -o a.o && ld.lld a.o --reproduce=link.tar";
    shell.run(link, 1, std::time::Duration::from_secs(60));
    let archive = shell.fs().read("/tmp/link.tar").unwrap();
    let outcome = bench.run(
        &bench.import(archive.clone(), &files(&[])).unwrap(),
        &RunOptions::default(),
    );
    assert!(
        outcome.steps[0].stderr.contains("undefined symbol: absent"),
        "{outcome:#?}"
    );
    assert!(matches!(
        bench.import(&archive[..520], &files(&[])),
        Err(ImportError::Archive(_))
    ));
}

#[test]
fn a_log_with_no_diagnostic_cannot_be_called_reproduced() {
    let bench = Bench::driver();
    let source = files(&[(TEST, "// RUN: echo red | FileCheck %s\n// CHECK: blue\n")]);
    for log in [
        mail(&[(1, "echo red | FileCheck %s")], "")
            .split("+ x")
            .next()
            .unwrap()
            .to_owned(),
        "FAIL: Clang :: Demo/a.c (1 of 1)".into(),
    ] {
        assert_eq!(
            bench.verdict(&bench.import(log, &source).unwrap()),
            Verdict::CannotTell
        );
    }
}

#[test]
fn relative_paths_in_a_log_are_the_tests_own() {
    let source = files(&[(TEST, "// RUN: FileCheck %s < %s\n")]);
    let log = mail(&[(1, "FileCheck %s < %s")], "")
        .replace("/w/ibis/llvm-project/", "")
        .replace("/w/ibis/", "");
    let imported = Bench::driver().import(log, &source).unwrap();
    assert_eq!(imported.bundle.manifest.replaced_lines, [].into());
}

#[test]
fn text_that_reports_a_failure_is_never_clean() {
    let titles = |log: &[u8]| {
        let cases = repro_import::read(log.to_vec().into());
        cases.map(|cases| Vec::from_iter(cases.iter().map(|case| case.title())))
    };
    let built = b"FAILED: lib/A.cpp.o\nA.cpp:1:1: error: no\nFAILED: test/CMakeFiles/check-llvm\n";
    assert_eq!(titles(built).unwrap(), ["a build error in lib/A.cpp.o"]);
    assert_eq!(
        titles(b"Total Discovered Tests: 9\n  Failed: 2 (22%)\n")
            .unwrap()
            .len(),
        1
    );
    assert_eq!(
        titles(b"PASS: A :: a.ll (1 of 1)\nLLVM ERROR: expected\n")
            .unwrap()
            .len(),
        0
    );
    assert!(
        titles(b"F\0A\0I\0L\0:\0 \0")
            .unwrap_err()
            .to_string()
            .contains("UTF-16")
    );
}

#[test]
fn a_report_with_its_source_inline_needs_no_file() {
    let bench = Bench::driver();
    let source = "```llvm\ndefine void @f() {\n  call void @llvm.amdgcn.s.barrier()\n  ret void\n}\ndeclare void @llvm.amdgcn.s.barrier()\n```\n";
    let error = "LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.s.barrier\n";
    for report in [
        format!("Try `llc -mtriple=x86_64 a.ll`.\nThe code:\n{source}```\n{error}```\n"),
        format!(
            "<details>\n\n{source}</details>\n\n```console\n$ bin/llc -mtriple=x86_64 < a.ll\n{error}```\n"
        ),
        format!(
            "{source}```\n{error}Stack dump:\n0.\tProgram arguments: llc -mtriple=x86_64 <source>\n```\n"
        ),
    ] {
        let imported = bench
            .import(report.replace('\n', "\r\n"), &Source::empty())
            .unwrap();
        assert_eq!(bench.verdict(&imported), Verdict::Reproduced, "{report}");
        let twice = bench.import(
            format!("{report}{}", source.replace("@f", "@g")),
            &Source::empty(),
        );
        assert!(
            matches!(twice, Err(ImportError::Ambiguous { .. })),
            "{report}"
        );
    }
}
