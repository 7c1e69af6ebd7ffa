//! What stands in for the jail on hosts that it was not written for.

use std::sync::Arc;

use super::NativeFiles;
use super::mounts::Bind;
use crate::process::ToolRunner;

pub fn runner(_: NativeFiles, _: Vec<Bind>) -> Result<Arc<dyn ToolRunner>, String> {
    Err("native toolchains run only on x86-64 Linux; use a pack".to_owned())
}
