//! Small reproducers that are built into the program.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use repro_model::Status;
use repro_sandbox::fs::Tree;
use repro_sandbox::rocm::Layout;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Bundle;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/gallery");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub name: String,
    pub file: String,
    pub title: String,
    /// The layout that its bundle pins.
    pub rocm: Option<String>,
    /// What it shows with the other examples of that name, on Linux and on Windows.
    pub story: Option<String>,
    /// The public report of the kind of failure that it shows.
    pub report: Option<String>,
    /// Words that its output holds when it fails.
    pub failure: Option<String>,
    pub expected: Vec<Expected>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Expected {
    pub toolchain: String,
    /// The layout, if not the example's own.
    pub rocm: Option<String>,
    pub status: Status,
}

#[derive(Debug, thiserror::Error)]
#[error("the gallery has no example {0:?}; `repro gallery` lists them")]
pub struct UnknownExample(String);

pub fn examples() -> &'static [Example] {
    #[derive(Deserialize)]
    struct Index {
        examples: Vec<Example>,
    }
    static INDEX: LazyLock<Index> =
        LazyLock::new(|| toml::from_str(text("index.toml")).expect("a test parses the index"));
    &INDEX.examples
}

/// The example with this name or file name.
pub fn find(name: &str) -> Result<&'static Example, UnknownExample> {
    let found = examples()
        .iter()
        .find(|example| example.name == name || example.file == name);
    found.ok_or_else(|| UnknownExample(name.to_owned()))
}

impl Example {
    /// The test's text.
    pub fn text(&self) -> &'static str {
        text(&self.file)
    }

    pub fn bundle(&self) -> Bundle {
        let mut files = Tree::new();
        files.insert_file(&self.file, self.text());
        let mut bundle = Bundle::standalone(&self.file, files).expect("one small file");
        let layout = |name| Layout::builtin(name).expect("a test bundles each example");
        bundle.manifest.rocm = self.rocm.as_deref().map(layout);
        bundle
    }
}

fn text(file: &str) -> &'static str {
    let text = FILES.get_file(file).and_then(|file| file.contents_utf8());
    text.expect("a test reads each of the gallery's files")
}
