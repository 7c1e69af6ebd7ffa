//! What real clang makes of each layout. The first test is the table in `docs/rocm.md`.

use std::sync::Arc;

use repro_model::{Outcome, Status};
use repro_runner::{Bundle, Cache, RunOptions, run};
use repro_sandbox::Toolchain;
use repro_sandbox::fs::Tree;
use repro_sandbox::rocm::Layout;

const KERNEL: &str = "__attribute__((global)) void k(int *p) { *p = 1; }";

fn bundle(flags: &str, source: &str) -> Bundle {
    let command = "%clang --target=x86_64-linux-gnu --offload-arch=gfx900 --rocm-path=/opt/rocm";
    let mut files = Tree::new();
    files.insert_file(
        "a.hip",
        format!("// RUN: {command} {flags} -c %s -o %t\n{source}\n"),
    );
    Bundle::standalone("a.hip", files).unwrap()
}

fn compile(toolchain: &Arc<Toolchain>, layout: &Layout, flags: &str, source: &str) -> Outcome {
    let options = RunOptions {
        rocm: Some(layout.clone()),
        ..RunOptions::default()
    };
    run(&bundle(flags, source).test(), toolchain, &options).unwrap()
}

fn detect(toolchain: &Arc<Toolchain>, layout: &Layout, flags: &str) -> &'static str {
    let outcome = compile(toolchain, layout, &format!("-### {flags}"), "");
    match &outcome.steps[0].stderr {
        _ if outcome.status == Status::Pass => "works",
        text if text.contains("for ABI version") => "no ABI library",
        text if text.contains("cannot find ROCm device library") => "no library",
        text => panic!("{text}"),
    }
}

#[test]
fn clang_finds_what_the_manual_says() {
    let (version_4, version_5) = ("-mcode-object-version=4", "-mcode-object-version=5");
    let folder = "--rocm-device-lib-path=/opt/rocm/lib";
    let table = [
        ("3.5", "", ["no library", "no library"]),
        ("3.5", folder, ["works", "no ABI library"]),
        ("3.5", &format!("{folder} {version_4}"), ["works", "works"]),
        ("3.9 4.5 5.2 5.7 6.0 6.2", "", ["works", "no ABI library"]),
        ("3.9 4.5", version_4, ["works", "works"]),
        ("3.9 4.5", version_5, ["no ABI library", "no ABI library"]),
        ("5.2 5.7 6.0 6.2", version_5, ["works", "works"]),
        ("6.4 7.0", "", ["works", "works"]),
        (
            "therock spack debian fedora none",
            "",
            ["no library", "no library"],
        ),
    ];
    let mut definition = Layout::builtin("7.0").unwrap().definition().clone();
    definition.device_libraries[0]
        .names
        .retain(|name| !name.contains("daz_opt"));
    let without_daz = Layout::new(definition).unwrap();

    for (column, release) in ["19", "22"].into_iter().enumerate() {
        let toolchain = repro_testkit::toolchain(release);
        for (names, flags, expected) in table {
            for name in names.split(' ') {
                let found = detect(&toolchain, &Layout::builtin(name).unwrap(), flags);
                assert_eq!(found, expected[column], "clang {release}, {name}, {flags}");
            }
        }
        assert_eq!(
            detect(&toolchain, &without_daz, ""),
            ["no library", "works"][column]
        );
    }
}

#[test]
fn a_device_compile_links_the_empty_libraries_without_a_word() {
    for toolchain in ["19", "22"].into_iter().map(repro_testkit::toolchain) {
        let layout = Layout::builtin("6.4").unwrap();
        let outcome = compile(&toolchain, &layout, "-nogpuinc --cuda-device-only", KERNEL);
        assert_eq!(
            (outcome.status, outcome.steps[0].stderr.as_str()),
            (Status::Pass, "")
        );
    }
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn what_a_layout_lacks_is_supplied_or_else_unsupported_and_named() {
    let toolchain = repro_testkit::toolchain("22");
    let layout = Layout::builtin("6.4").unwrap();
    let sine = "extern \"C\" __attribute__((device)) float __ocml_sin_f32(float);\n\
                __attribute__((global)) void k(float *p) { *p = __ocml_sin_f32(*p); }";
    for (flags, source, name) in [
        ("", KERNEL, "<cstdlib>"),
        ("-nogpuinc", "#include <stdio.h>", "<stdio.h>"),
        (
            "-nohipwrapperinc",
            "#include <hip/hip_runtime.h>",
            "hip_runtime.h",
        ),
        ("-nogpuinc", sine, "__ocml_sin_f32"),
    ] {
        let flags = format!("{flags} --cuda-device-only");
        let outcome = compile(&toolchain, &layout, &flags, source);
        assert!(
            outcome.status == Status::Pass && !outcome.headers.is_empty(),
            "{outcome:#?}"
        );
        // The real headers are those of x86-64.
        let flags = format!("{flags} --target=aarch64-linux-gnu");
        let outcome = compile(&toolchain, &layout, &flags, source);
        assert_eq!(outcome.status, Status::Unsupported, "{outcome:#?}");
        assert!(
            outcome.reason.as_ref().unwrap().contains(name),
            "{:?}",
            outcome.reason
        );
    }
    for (flags, source) in [
        ("-nostdinc", "#include <stdio.h>"),
        ("", "#include <mine.h>"),
    ] {
        let outcome = compile(&toolchain, &layout, &format!("-nogpuinc {flags}"), source);
        assert_eq!(outcome.status, Status::Fail);
    }
}

#[test]
fn a_bundles_layout_is_its_default_and_is_part_of_the_cache_key() {
    let toolchain = repro_testkit::toolchain("22");
    let folder = tempfile::tempdir().unwrap();
    let mut options = RunOptions {
        cache: Some(Cache::new(folder.path())),
        ..RunOptions::default()
    };
    let layout = Layout::builtin("7.0").unwrap();
    let mut bundle = bundle("-###", "");
    assert_eq!(
        run(&bundle.test(), &toolchain, &options).unwrap().status,
        Status::Fail
    );

    bundle.manifest.rocm = Some(layout.clone());
    let test = Bundle::from_bytes(&bundle.to_bytes()).unwrap().test();
    let outcome = run(&test, &toolchain, &options).unwrap();
    assert_eq!(
        (outcome.status, outcome.rocm.hash.as_str()),
        (Status::Pass, layout.hash())
    );

    options.rocm = Some(Layout::default());
    assert_eq!(
        run(&test, &toolchain, &options).unwrap().status,
        Status::Fail
    );
}
