//! The manual's walk-through says what its commands print.

use std::path::Path;

use regex::Regex;

use super::site::on_each_database;

#[test]
fn the_walk_through_is_true() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let page = std::fs::read_to_string(docs.join("walk-through.md")).unwrap();
    let programs = Path::new(env!("CARGO_BIN_EXE_repro")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    on_each_database(|site| {
        let (_server, client) = site.serve("--no-worker");
        let (home, folder) = (repro_testkit::fresh_home(), tempfile::tempdir().unwrap());
        let mut copy = home.command("cp");
        copy.arg("-r")
            .arg(docs.join("walk-through/."))
            .arg(folder.path());
        assert!(copy.status().unwrap().success());

        let blocks = page.split("```console").skip(1);
        let blocks = blocks.map(|block| block.split("```").next().unwrap());
        let steps = Vec::from_iter(blocks.flat_map(|block| block.split("\n$ ").skip(1)));
        assert_eq!(steps.len(), 6);
        for step in steps {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            let mut bash = home.command("bash");
            bash.args(["-c", command]).current_dir(folder.path());
            let output = bash
                .env("PATH", &path)
                .env("REPRO_SERVER", &client.address)
                .output()
                .unwrap();
            let printed = String::from_utf8_lossy(&output.stdout);
            let pattern = regex::escape(shown.trim()).replace(r"\.\.\.", "(?s:.*)");
            let pattern = Regex::new(&format!("^{pattern}$")).unwrap();
            assert!(
                pattern.is_match(printed.trim()),
                "{command}\n{printed}{output:?}"
            );
        }
    });
}
