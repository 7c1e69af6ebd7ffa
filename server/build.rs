//! Bundles `web/` into `$OUT_DIR/assets`, which `src/page.rs` embeds.
//!
//! The sources are copied first, so that nothing is written beside them and a developer's own
//! `web/node_modules` has no effect on the binary.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

const WEB: &str = "../web";
const LOCK: &str = "package-lock.json";
const INPUTS: [&str; 4] = ["src", "package.json", LOCK, "tsconfig.json"];

fn main() -> ExitCode {
    for input in INPUTS {
        println!("cargo::rerun-if-changed={WEB}/{input}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    match build(&out) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cannot build the web page: {error}");
            ExitCode::FAILURE
        }
    }
}

fn build(out: &Path) -> io::Result<()> {
    let (web, assets) = (out.join("web"), out.join("assets"));
    for stale in [&web.join("src"), &assets] {
        if stale.exists() {
            fs::remove_dir_all(stale)?;
        }
    }
    for input in INPUTS {
        copy(&Path::new(WEB).join(input), &web.join(input))?;
    }

    let installed = web.join("node_modules/installed-lock.json");
    if fs::read(&installed).ok() != Some(fs::read(web.join(LOCK))?) {
        run(Command::new("npm")
            .args(["ci", "--omit=dev", "--ignore-scripts", "--prefer-offline"])
            .args(["--no-audit", "--no-fund"])
            .current_dir(&web))?;
        fs::copy(web.join(LOCK), installed)?;
    }

    run(Command::new("node")
        .args(["node_modules/esbuild/bin/esbuild", "src/main.tsx"])
        .args(["--bundle", "--splitting", "--minify", "--format=esm"])
        .args(["--target=es2022", "--loader:.svg=copy", "src/icon.svg"])
        .args(["--entry-names=[name]-[hash]", "--outdir=../assets"])
        .current_dir(&web))
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        return fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))
        });
    }
    fs::create_dir_all(to.parent().expect("it is under OUT_DIR"))?;
    fs::copy(from, to).map(drop)
}

fn run(command: &mut Command) -> io::Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().map_err(|cause| {
        io::Error::other(format!(
            "cannot start `{program}`: {cause}; install Node.js 26 or newer with npm, and build again"
        ))
    })?;
    if status.success() {
        Ok(())
    } else {
        Err(io::Error::other(format!("{command:?} ended with {status}")))
    }
}
