//! Builds a toolchain from unpatched LLVM.
//!
//! The source is copied by content into a private tree. LLVM's CMake describes the build and runs
//! TableGen; a ninja file of our own compiles the objects and links every tool into one module.

mod cmake;
mod compression;
mod debian;
mod extension;
mod flags;
mod graph;
mod guidance;
mod jail;
mod module;
mod ninja;
mod pipeline;
mod precompiled;
mod release_tests;
mod request;
mod reuse;
mod smoke;
mod source;
mod tree;
mod windows;
mod workshop;

pub use guidance::Guidance;
pub use pipeline::check_builder;
pub use release_tests::release_tests;
pub use request::{Origin, Request, Variant};
