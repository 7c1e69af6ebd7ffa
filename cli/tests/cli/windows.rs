//! The Windows host where nobody has built its pack. The builder's tests have a small one.

use crate::support::{folder_with, json, repro};

#[test]
fn an_absent_pack_is_a_cell_that_says_how_to_build_it() {
    let folder = folder_with(&[("a.ll", "; RUN: true")]);
    let both = format!("-t {} --host linux,windows", repro_testkit::name("22"));
    let grid = json(folder.path(), &format!("run a.ll {both}"));
    let [linux, windows] = [0, 1].map(|index| &grid["runs"][index]);
    assert_eq!(
        [&linux["status"], &windows["status"]],
        ["PASS", "UNSUPPORTED"]
    );
    assert_eq!(windows["kind"], "windows-pack");
    let command = "repro toolchain build 22 --host windows";
    assert!(windows["reason"].to_string().contains(command), "{grid:#}");

    assert_eq!(
        repro(folder.path(), "diff a.ll --host linux,windows").0,
        125
    );
    let (code, _, errors) = repro(folder.path(), &format!("lit a.ll {both}"));
    assert!(code == 2 && errors.contains(command), "{errors}");
    let (_, story, _) = repro(folder.path(), "gallery story lld-suffix");
    let row = story.lines().find(|line| line.contains("suffixed-capture"));
    assert!(
        row.is_some_and(|it| it.contains("FAIL") && it.contains("UNSUPPORTED")),
        "{story}"
    );
    assert!(
        repro(folder.path(), "run a.ll --host mac")
            .2
            .contains("choose linux or windows")
    );
}
