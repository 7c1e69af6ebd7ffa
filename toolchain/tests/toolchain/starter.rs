use std::time::Duration;

use repro_sandbox::{Exit, Setup, Shell};

#[test]
#[ignore = "needs clang 22, CMake, ninja and Debian's sources"]
fn the_starter_runs_the_driver_and_doubts_what_it_cannot_do() {
    let starter = repro_testkit::store().install_starter(None, &|_| {});
    let toolchain = repro_testkit::toolchain(&starter.unwrap().name);
    let check = |line: &str, code: i32, doubt: Option<&str>| {
        let mut shell = Shell::new(Setup {
            toolchain: Some(toolchain.clone()),
            ..Setup::default()
        });
        let line = format!("cd /tmp; touch a.hip; echo 'CHECK: gfx90a' >check; {line}");
        let ran = shell.run(&line, 0, Duration::from_secs(60));
        assert_eq!(ran.exit, Ok(Exit::Code(code)), "{ran:?}");
        assert_eq!(ran.doubt.map(|doubt| doubt.to_string()).as_deref(), doubt);
    };
    toolchain.prepare(&|_| {}).unwrap();
    let clang = "clang --target=x86_64-linux-gnu -nogpulib -nogpuinc";
    check(
        &format!("echo 'CHECK: lib/clang' >check; {clang} -### /tmp/a.hip 2>&1 | FileCheck check"),
        1,
        Some("the starter's clang cannot give a Linux build's paths"),
    );
    check(
        &format!("{clang} -### --offload-arch=gfx90a /tmp/a.hip 2>&1 | FileCheck check"),
        0,
        None,
    );
    check(
        &format!("{clang} -### --offload-arch=gfx906 /tmp/a.hip 2>&1 | FileCheck check"),
        1,
        None,
    );
    check(
        &format!("{clang} -### a.hip"),
        1,
        Some("the starter's clang cannot use a working directory"),
    );
    check(
        "clang -### -xc /tmp/a.hip",
        0,
        Some("the toolchain has no X86 target"),
    );
}
