//! Does a bundle stand for its test, and do the wasm tools print what native ones do?

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use repro_runner::{RunOptions, Session, Test};
use repro_sandbox::Toolchain;
use repro_toolchain::Store;

use crate::Selection;

pub fn main(selection: &Selection) -> Result<()> {
    let tests =
        selection.paths(&selection.draw(&selection.suites(), selection.sample.or(Some(300)))?);
    let store = Store::from_env()?;
    let folder = store.install(&store.select(Some(&selection.toolchain))?.name, &|_| {})?;
    let toolchain = Arc::new(Toolchain::open(&folder, &store.home().compiled())?);

    let check = |test: &Path| {
        Ok((
            travels(selection, test)?,
            compare_output(selection, &toolchain, test)?,
        ))
    };
    let results: Vec<_> = repro_sandbox::thread_pool(0)?.install(|| {
        tests
            .par_iter()
            .map(|test| check(test))
            .collect::<Result<_>>()
    })?;
    let same = results.iter().filter(|(travels, _)| *travels).count();
    println!(
        "{same} of {} bundles on -j 1 gave the status and digest of their test in place on -j 2",
        results.len()
    );
    let outputs = Vec::from_iter(results.iter().flat_map(|(_, outputs)| outputs));
    let equal = outputs.iter().filter(|equal| ***equal).count();
    println!(
        "{equal} of {} llc and opt commands printed the same bytes as the native build",
        outputs.len()
    );
    ensure!(
        same == results.len(),
        "some bundles differ from their tests"
    );
    Ok(())
}

fn travels(selection: &Selection, test: &Path) -> Result<bool> {
    let empty = tempfile::tempdir()?;
    let bundle = empty.path().join("test.tar.zst");
    let packed = selection
        .repro("pack")
        .arg(test)
        .arg("-o")
        .arg(&bundle)
        .stdout(Stdio::null())
        .status()?;
    ensure!(packed.success(), "cannot pack {}", test.display());
    let run = |input: &Path, jobs| -> Result<_> {
        let mut command = selection.repro("run");
        command
            .args(["--no-cache", "--json", "-j", jobs])
            .arg(input)
            .current_dir(&empty);
        let json: serde_json::Value = serde_json::from_slice(&command.output()?.stdout)?;
        Ok(["status", "digest"].map(|field| json["runs"][0][field].to_string()))
    };
    let (in_place, from_bundle) = (run(&test.canonicalize()?, "2")?, run(&bundle, "1")?);
    if in_place != from_bundle {
        println!(
            "{}: {in_place:?} in place, {from_bundle:?} from its bundle",
            test.display()
        );
    }
    Ok(in_place == from_bundle)
}

/// For each RUN line that starts with llc or opt and that both builds can run, whether they agree.
fn compare_output(
    selection: &Selection,
    toolchain: &Arc<Toolchain>,
    location: &Path,
) -> Result<Vec<bool>> {
    let test = Test::locate(location)?;
    let mut options = RunOptions::default();
    // The tools print their input's path, so both must see the same one.
    options.mounts.source = selection
        .source
        .canonicalize()?
        .to_string_lossy()
        .into_owned();
    let mut session = Session::new(&test, toolchain, &options);
    let (scratch, mut results) = (tempfile::tempdir()?, Vec::new());
    for line in session
        .script
        .iter()
        .filter(|script| script.excluded.is_none())
        .flat_map(|script| &script.lines)
    {
        let command = line
            .command
            .split('|')
            .next()
            .unwrap_or_default()
            .replace("2>&1", "");
        let (tool, arguments) = command.split_once(' ').unwrap_or_default();
        if !matches!(tool, "llc" | "opt") || arguments.contains(&options.mounts.build) {
            continue;
        }
        let mut native = Command::new("bash");
        let native = native.args(["-c", &command]).env(
            "PATH",
            std::env::join_paths([&selection.native, Path::new("/bin")])?,
        );
        let native = native.current_dir(&scratch).output()?;
        let wasm = session.shell.run(&command, line.line, options.limits.time);
        if native.status.success() && wasm.exit.is_ok() && wasm.doubt.is_none() {
            results.push(native.stdout == wasm.stdout);
            let [native, wasm] = [&native.stdout[..], &wasm.stdout].map(String::from_utf8_lossy);
            if let Some((native, wasm)) = native
                .split('\n')
                .zip(wasm.split('\n'))
                .find(|(native, wasm)| native != wasm)
            {
                println!(
                    "{}:{}\n  native {native:.120?}\n  wasm   {wasm:.120?}",
                    test.path, line.line
                );
            }
        }
    }
    Ok(results)
}
