//! Compiles the jail's first process, which the library embeds.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=init");
    println!("cargo::rustc-check-cfg=cfg(has_jail)");
    let variable = |name| env::var(name).expect("cargo sets it");
    if variable("CARGO_CFG_TARGET_OS") != "linux" || variable("CARGO_CFG_TARGET_ARCH") != "x86_64" {
        return;
    }
    let status = Command::new(variable("RUSTC"))
        .args(["init/main.rs", "--edition=2024", "--target"])
        .arg(variable("TARGET"))
        .args(["-Cpanic=abort", "-Copt-level=s", "-Clto", "-Cstrip=symbols"])
        .args(["-Crelocation-model=static", "-Clink-args=-nostdlib -static"])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg("-o")
        .arg(Path::new(&variable("OUT_DIR")).join("init"))
        .status()
        .expect("rustc starts");
    assert!(status.success(), "init/main.rs does not compile");
    println!("cargo::rustc-cfg=has_jail");
}
