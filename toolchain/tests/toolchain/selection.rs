use repro_sandbox::manifest::Manifest;
use repro_toolchain::{Request, Store};

use crate::fixtures::{World, assert_fails, manifest, put};

fn names(manifests: Vec<Manifest>) -> Vec<String> {
    manifests
        .into_iter()
        .map(|manifest| manifest.name)
        .collect()
}

#[test]
fn versions_and_the_default_mean_releases() {
    let world = World::offering(&[
        "llvm-9.0.1",
        "llvm-22.1.8",
        "llvm-22.1.10",
        "llvm-22.1.10-reverse",
    ]);
    let store = world.store();
    for name in ["llvm-19.1.7", "llvm-23.0.0-g0123456789ab", "starter-22.1.6"] {
        put(&store, &manifest(name));
    }
    let check = |spec, name: &str| assert_eq!(store.select(spec).unwrap().name, name);
    check(None, "llvm-22.1.10");
    check(Some("22"), "llvm-22.1.10");
    check(Some("llvm-22"), "llvm-22.1.10");
    check(Some("22.1.8"), "llvm-22.1.8");
    check(Some("19"), "llvm-19.1.7");
    check(Some("23"), "llvm-23.0.0-g0123456789ab");
    check(Some("starter"), "starter-22.1.6");
    check(Some("llvm-22.1.10-reverse"), "llvm-22.1.10-reverse");
    assert_fails(
        store.select(Some("2")),
        "choose from llvm-9.0.1, llvm-19.1.7",
    );
    assert_eq!(
        names(store.releases().unwrap()),
        ["llvm-9.0.1", "llvm-19.1.7", "llvm-22.1.8", "llvm-22.1.10"]
    );
}

#[test]
fn with_no_release_whatever_is_installed_counts() {
    let world = World::offering(&[]);
    let store = Store::new(world.home(), None);
    assert_fails(store.select(None), "repro toolchain starter");
    put(&store, &manifest("starter-22.1.6"));
    assert_eq!(store.select(None).unwrap().name, "starter-22.1.6");
    assert_eq!(names(store.releases().unwrap()), ["starter-22.1.6"]);
}

#[test]
fn the_build_command_keeps_the_source_tools_and_variant() {
    let mut toolchain = manifest("llvm-22.1.8");
    assert_eq!(
        Request::extending(&toolchain, &["ld.lld", "clang-22"], &["AArch64"]).command(),
        "repro toolchain build 22 --tools FileCheck,clang,llc,lld --targets AArch64,SPIRV"
    );
    toolchain.source.path = Some("/my work/llvm".to_owned());
    toolchain.source.commit = Some("abc123".to_owned());
    toolchain.reverse_iteration = true;
    assert_eq!(
        Request::extending(&toolchain, &["opt"], &[""; 0]).command(),
        "repro toolchain build --source '/my work/llvm' --commit abc123 --tools FileCheck,llc,opt \
         --targets SPIRV --reverse-iteration"
    );
}
