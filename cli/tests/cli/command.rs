//! A file and a command, with no RUN line.

use crate::support::{CRASH, folder_with, repro};

#[test]
fn a_command_shows_its_output_and_packs_with_its_headers() {
    let folder = folder_with(&[
        (
            "src/a.c",
            "#include \"a.h\"\nint answer(void) { return ANSWER; }",
        ),
        ("src/inc/a.h", "#define ANSWER 42"),
        ("src/unrelated.txt", ""),
    ]);
    let command = "-- clang --target=x86_64 -O2 -S -Isrc/inc";
    let (code, text, errors) = repro(folder.path(), &format!("run src/a.c -t 22 {command}"));
    assert!(code == 0 && text.contains("$42, %eax"), "{text}{errors}");

    let (_, text, _) = repro(
        folder.path(),
        &format!("pack src/a.c -t 22 -o a.tar.zst {command}"),
    );
    assert!(
        text.contains("inc/a.h") && !text.contains("unrelated"),
        "{text}"
    );
    let (code, text, _) = repro(folder.path(), "run a.tar.zst -t 22 -v");
    assert!(code == 0 && text.contains("$42, %eax"), "{text}");
}

#[test]
fn a_commands_crash_is_reduced_and_a_plain_test_is_exported() {
    let folder = folder_with(&[("a.ll", CRASH.split_once('\n').unwrap().1), ("t.ll", CRASH)]);
    let (code, text, errors) = repro(
        folder.path(),
        "reduce a.ll -t 22 -o r.tar.zst -- llc -mtriple=x86_64-- a.ll",
    );
    assert!(code == 0 && !text.contains("bystander"), "{text}{errors}");
    assert_eq!(repro(folder.path(), "run r.tar.zst -t 22").0, 1);
    assert_eq!(repro(folder.path(), "export t.ll out").0, 0);
    assert!(folder.path().join("out/files/t.ll").exists());
}
