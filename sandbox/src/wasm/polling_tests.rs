//! Which loops get an access added, and that each kind can be stopped in both compilers' code.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use sha2::{Digest, Sha256};
use wasmparser::{Parser, Payload};

use super::polling::quiet_loops;
use super::{Program, Tier};
use crate::fs::{FileSystem, Tree};
use crate::manifest::{Abi, Module};
use crate::process::Launch;
use crate::step::StepState;
use crate::{Cancel, Halt, Limits};

/// Each spins for ever, and this many of its loops need help.
const SPINS: [(&str, usize); 14] = [
    ("(loop (br 0))", 1),
    ("(loop PURE (br 0))", 1),
    ("LOAD (loop LOAD (br 0))", 1),
    ("LOAD (loop LOAD (br_if 0 YES) STORE)", 1),
    ("(loop (br_if 0 YES) STORE (br 0))", 1),
    ("(loop (if NO (then STORE)) (br 0))", 1),
    ("(loop (if NO (then STORE) (else PURE)) (br 0))", 1),
    ("(loop (block (br_table 0 1 YES)) STORE (br 0))", 1),
    ("(loop (loop (br_if 1 YES) STORE (br 0)))", 1),
    ("(loop STORE (loop (br_if 0 YES)) (br 0))", 1),
    ("STORE (loop STORE (br 0))", 0),
    ("LOAD (loop LOAD PURE (br 0))", 0),
    ("LOAD (loop (if NO (then STORE) (else LOAD)) (br 0))", 0),
    ("LOAD (loop (loop LOAD (br_if 1 YES) STORE (br 0)))", 1),
];

fn module(spin: &str) -> Vec<u8> {
    let spin = spin
        .replace("LOAD", "(drop (i32.load (i32.const 16)))")
        .replace("STORE", "(i32.store (i32.const 16) (i32.const 1))")
        .replace("PURE", "(call $pure)")
        .replace("YES", "(local.get $yes)")
        .replace("NO", "(i32.eqz (local.get $yes))");
    let text = format!(
        r#"(module (memory (export "memory") 2) (global (mut i32) (i32.const 1024))
             (func $spin (param $yes i32) {spin})
             (func $pure)
             (func (export "_start") (call $spin (i32.const 1))))"#
    );
    wat::parse_str(text).unwrap()
}

#[test]
fn only_loops_that_may_leave_memory_alone_are_changed() {
    for (spin, expected) in SPINS {
        let wasm = module(spin);
        let mut payloads = Parser::new(0).parse_all(&wasm);
        let loops = payloads.find_map(|payload| match payload.unwrap() {
            Payload::CodeSectionEntry(body) => Some(quiet_loops(&wasm, &body).unwrap().len()),
            _ => None,
        });
        assert_eq!(loops, Some(expected), "{spin}");
    }
}

#[test]
fn every_kind_of_loop_stops_at_the_time_limit() {
    for (spin, _) in SPINS {
        for tier in [Tier::Quick, Tier::Optimized] {
            let (sender, receiver) = mpsc::channel();
            let thread = std::thread::Builder::new().stack_size(2 * crate::threads::WASM_STACK);
            let run = move || sender.send(times_out(&module(spin), tier));
            thread.spawn(run).unwrap();
            let stopped = receiver.recv_timeout(Duration::from_secs(60));
            assert_eq!(stopped, Ok(true), "{spin} on {tier:?}");
        }
    }
}

fn times_out(wasm: &[u8], tier: Tier) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("spin.wasm");
    std::fs::write(&source, wasm).unwrap();
    let module = Module {
        path: String::new(),
        sha256: hex::encode(Sha256::digest(wasm)),
        abi: Abi::WasiP1,
    };
    let program = Program::obtain(&source, &module, folder.path(), tier, &|_| {}).unwrap();
    let fs = Arc::new(Mutex::new(FileSystem::new(Tree::new(), 0)));
    let limits = Limits {
        time: Duration::from_millis(30),
        ..Limits::default()
    };
    let step = StepState::begin(fs, 0, limits, Cancel::default(), 0);
    let ended = super::run(&program, &step, "spin", Launch::detached(&step));
    matches!(ended, Err(Halt::Timeout))
}
