//! Bad pointers in host calls, and damaged machine code.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::{Program, Tier, compile, program};
use crate::manifest::{Abi, Module};
use crate::process::{Exit, Launch};
use crate::step::StepState;

/// Asks for random bytes at the address that its argument count selects, and exits with 7.
const MODULE: &str = r#"(module
    (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "args_sizes_get" (func $count (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
    (memory (export "memory") 8) (global $__stack_pointer (mut i32) (i32.const 262144))
    (data $.rodata (i32.const 262144) "CONSTANTS") (data $.data (i32.const 393216) "variable")
    (func (export "_start")
        (drop (call $count (i32.const 131072) (i32.const 131076)))
        (drop (call $random (i32.mul (i32.load (i32.const 131072)) (i32.const 131072)) (i32.const 8)))
        (call $exit (i32.const 7))))"#;

fn obtain(folder: &Path) -> (Program, Module) {
    let (wasm, source) = (
        wat::parse_str(MODULE.replace("CONSTANTS", &"c".repeat(65536))).unwrap(),
        folder.join("a.wasm"),
    );
    fs::write(&source, &wasm).unwrap();
    let module = Module {
        path: String::new(),
        sha256: hex::encode(Sha256::digest(wasm)),
        abi: Abi::WasiP1,
    };
    let program = Program::obtain(&source, &module, folder, Tier::Optimized, &|_| {});
    (program.unwrap(), module)
}

fn run(program: &Program, arguments: usize) -> Exit {
    let step = StepState::detached();
    let launch = Launch {
        arguments: vec!["a".to_owned(); arguments],
        ..Launch::detached(&step)
    };
    let run = || super::run(program, &step, "a", launch);
    crate::threads::on_large_stack(run).unwrap().unwrap()
}

#[test]
fn a_host_call_that_touches_a_protected_page_crashes_only_its_process() {
    let folder = tempfile::tempdir().unwrap();
    let (program, _) = obtain(folder.path());
    let [null, stack, constant, variable] = [0, 1, 2, 3];
    for place in [null, stack, constant, variable, null, variable] {
        let expected = match [null, constant].contains(&place) {
            true => Exit::Signal(Exit::SIGSEGV),
            false => Exit::Code(7),
        };
        assert_eq!(run(&program, place), expected, "{place}");
    }
}

#[test]
fn damaged_code_is_compiled_again() {
    let folder = tempfile::tempdir().unwrap();
    let (_, module) = obtain(folder.path());
    let compiled = compile::location(folder.path(), &module, Tier::Optimized);
    for name in [
        program::CODE,
        program::CONSTANTS,
        program::VARIABLES,
        program::LAYOUT,
    ] {
        let file = compiled.join(name);
        let whole = fs::read(&file).unwrap();
        for damaged in [whole[..whole.len() / 2].to_vec(), vec![0xff; whole.len()]] {
            // A file's time moves only in steps of a few milliseconds.
            std::thread::sleep(std::time::Duration::from_millis(20));
            fs::write(&file, damaged).unwrap();
            assert_eq!(run(&obtain(folder.path()).0, 1), Exit::Code(7));
            assert_eq!(fs::read(&file).unwrap(), whole, "{name}");
        }
    }
}

#[test]
fn a_thread_that_waits_for_a_compile_takes_up_no_other_work() {
    use rayon::prelude::*;

    let is_waiting = std::sync::Mutex::new(());
    crate::thread_pool(1).unwrap().install(|| {
        (0..50).into_par_iter().with_max_len(1).for_each(|_| {
            let _waiting = is_waiting.try_lock().unwrap();
            obtain(tempfile::tempdir().unwrap().path());
        });
    });
}
