//! Prints what each folder's `lit.local.cfg` files come to, for `scripts/lit/folders.py`.
//!
//! The arguments are a source tree, a suite's name and folder, a release, and the build's targets
//! and switches. The standard input names one folder on each line.

use std::io;
use std::path::Path;

use repro_lit::{Build, Config, local_configs};
use repro_model::{Mounts, Suite};
use serde_json::json;

/// Those that folders look for.
const TOOLS: [&str; 6] = ["ld.lld", "llc", "llvm-mc", "llvm-mca", "opt", "split-file"];

fn main() -> io::Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [source, name, folder, major, on @ ..] = &arguments[..] else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let (targets, variants) =
        (on.iter().cloned()).partition(|it| it.starts_with(char::is_uppercase));
    let build = Build {
        prefix: "/llvm".to_owned(),
        major: major.clone(),
        triple: "x86_64-unknown-linux-gnu".to_owned(),
        tools: TOOLS.map(String::from).into(),
        targets,
        variants,
        ..Build::default()
    };
    let suite = Suite {
        name: name.clone(),
        folder: folder.clone(),
    };
    let mounts = Mounts {
        source: source.clone(),
        ..Mounts::default()
    };
    for folder in io::stdin().lines() {
        let mut config = Config::of_suite(&suite, build.clone(), &mounts);
        let mut understood = true;
        for file in local_configs(&suite, &format!("{}/test", folder?)) {
            if let Ok(text) = std::fs::read(Path::new(source).join(&file)) {
                understood &= config.apply_local(&file, &text).is_ok();
            }
        }
        let settings = json!({
            "understood": understood,
            "unsupported": config.unsupported,
            "suffixes": config.suffixes,
            "excludes": config.excludes,
            "features": config.features,
            "variables": Vec::from_iter(config.environment.iter()),
            "substitutions": Vec::from_iter(config.named_substitutions()),
        });
        println!("{settings}");
    }
    Ok(())
}
