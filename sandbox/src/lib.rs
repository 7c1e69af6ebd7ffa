//! Runs LLVM's tools, built for wasm32-wasi, on an in-memory file system.

pub mod manifest;
