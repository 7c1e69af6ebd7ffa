//! `toolchain.json`: what a toolchain pack says about itself.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Host;
use crate::description::{Ability, Description, Kind, version_numbers};

/// The description of a toolchain, as stored in its pack and in a mirror's index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub name: String,
    pub llvm_version: String,
    pub source: Provenance,
    /// The module that holds every tool that no companion claims.
    pub module: Module,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub companions: Vec<Companion>,
    pub tools: Vec<String>,
    pub targets: Vec<String>,
    pub default_triple: String,
    #[serde(default, skip_serializing_if = "Host::is_linux")]
    pub host: Host,
    pub assertions: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub expensive_checks: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub reverse_iteration: bool,
    /// The optional parts that it was built with, by their names in lit, such as `zlib`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
    /// Where `root/` is mounted, if not at `/llvm`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
}

/// What a toolchain was built from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub archive: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Whether the checkout had changes on top of `commit`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub modified: bool,
    /// The folder or archive on this machine. Published packs leave it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// One wasm file in a pack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Module {
    pub path: String,
    pub sha256: String,
    pub abi: Abi,
}

/// A further module, and the tools that it serves in place of the main one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Companion {
    #[serde(flatten)]
    pub module: Module,
    pub tools: Vec<String>,
}

/// The interface between a module and the sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Abi {
    /// WASI preview 1 with children, signals and file modes.
    #[serde(rename = "repro-1")]
    Repro1,
    /// Plain WASI preview 1. The module picks its tool from its arguments.
    #[serde(rename = "wasi-p1")]
    WasiP1,
}

impl Manifest {
    /// The newest pack format that this release reads.
    pub const FORMAT: u32 = 1;
    pub const FILE_NAME: &str = "toolchain.json";

    pub fn description(&self) -> Description {
        // Servers' databases name packs by this hash, so its form must stay.
        let modules = Vec::from_iter(self.modules().map(|module| &module.sha256));
        let identity = serde_json::to_vec(&(&self.name, modules)).expect("plain data");
        Description {
            name: self.name.clone(),
            kind: Kind::Pack,
            host: self.host,
            id: hex::encode(Sha256::digest(identity)),
            llvm_version: self.llvm_version.clone(),
            commit: self.source.commit.clone(),
            release: self.is_release(),
            starter: self.is_starter(),
            tools: self.tools.clone(),
            targets: self.targets.clone(),
            default_triple: self.default_triple.clone(),
            assertions: self.assertions,
            expensive_checks: self.expensive_checks,
            reverse_iteration: self.reverse_iteration,
            features: self.features.clone(),
            prefix: self.prefix().to_owned(),
            abilities: [Ability::OtherDefaultTriple, Ability::SameBytes].into(),
        }
    }

    /// The folder that holds `bin/` and `lib/` in the sandbox.
    pub fn prefix(&self) -> &str {
        self.prefix.as_deref().unwrap_or(Description::USUAL_PREFIX)
    }

    /// The numbers of the LLVM version, for ordering.
    pub fn version(&self) -> Vec<u32> {
        version_numbers(&self.llvm_version)
    }

    pub fn major(&self) -> u32 {
        self.version().first().copied().unwrap_or(0)
    }

    /// Whether this is an unmodified release in the standard variant. Any other name has a suffix.
    pub fn is_release(&self) -> bool {
        self.name.strip_prefix("llvm-") == Some(&self.llvm_version)
    }

    pub fn has_tool(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    /// Whether this is the starter, whose clang is someone else's build.
    pub fn is_starter(&self) -> bool {
        self.module.abi == Abi::WasiP1
    }

    /// The module that serves `tool`.
    pub fn module_of(&self, tool: &str) -> &Module {
        let mut companions = self.companions.iter();
        let companion =
            companions.find(|companion| companion.tools.iter().any(|name| name == tool));
        companion.map_or(&self.module, |companion| &companion.module)
    }

    /// The main module, then the companions.
    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        let companions = self.companions.iter().map(|companion| &companion.module);
        std::iter::once(&self.module).chain(companions)
    }
}
