//! Where a test stands: in its suite, and in the sandbox.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A lit test suite.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Suite {
    pub name: String,
    /// Its top folder in the source tree, such as `llvm/test`.
    pub folder: String,
}

impl Suite {
    pub const LLVM: &str = "LLVM";
    pub const CLANG: &str = "Clang";

    /// The suite of a test that is in no checkout.
    pub fn standalone() -> Self {
        Self {
            name: "Standalone".to_owned(),
            folder: String::new(),
        }
    }
}

/// Where a test sees its source tree, its temporary files and the toolchain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Mounts {
    pub source: String,
    pub build: String,
    /// The folder of the source tree whose shape `build` repeats. Empty for its top.
    pub mirrored: String,
    /// The folder that holds `bin/`, if not the toolchain's usual one.
    pub tools: Option<String>,
}

impl Default for Mounts {
    fn default() -> Self {
        Self {
            source: "/src".to_owned(),
            build: "/build".to_owned(),
            mirrored: String::new(),
            tools: None,
        }
    }
}
