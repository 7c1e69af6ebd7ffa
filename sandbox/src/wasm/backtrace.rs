//! A crashed process's call stack, written as LLVM writes a native one.

use std::collections::BTreeMap;
use std::fmt::Write;

use wasmtime::{Trap, WasmBacktrace};

use super::Program;

pub fn render(program: &Program, error: &wasmtime::Error) -> String {
    let backtrace = error.downcast_ref::<WasmBacktrace>();
    let frames = backtrace.map_or(&[][..], WasmBacktrace::frames);
    let mut functions: Vec<u32> = frames.iter().map(|frame| frame.func_index()).collect();
    if error.downcast_ref() == Some(&Trap::StackOverflow) {
        functions = recursion(&functions);
    }
    let width = functions.len().saturating_sub(1).to_string().len() + 1;
    let mut text = String::new();
    for (depth, function) in functions.into_iter().enumerate() {
        let name = program.function_name(function);
        let _ = writeln!(text, "{:>width$} {name}", format!("#{depth}"));
    }
    text
}

/// The functions that recur. Where in their cycle the native stack ran out depends on the host's
/// processor, so the frames themselves would differ between machines.
fn recursion(functions: &[u32]) -> Vec<u32> {
    let mut counts = BTreeMap::<u32, usize>::new();
    for function in functions {
        *counts.entry(*function).or_default() += 1;
    }
    counts.retain(|_, count| *count > 2);
    counts.into_keys().collect()
}
