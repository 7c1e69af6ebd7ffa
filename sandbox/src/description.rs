//! What a toolchain is and what it can do, whatever its kind.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Host;

/// All that the code above the sandbox knows of a toolchain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub name: String,
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "Host::is_linux")]
    pub host: Host,
    /// A hash of the toolchain's content. A rebuild changes it.
    pub id: String,
    pub llvm_version: String,
    /// The commit that it was built from, if that is known.
    pub commit: Option<String>,
    /// Whether it is an unmodified release in the standard variant.
    pub release: bool,
    /// Whether it is the starter, whose clang is someone else's build.
    pub starter: bool,
    pub tools: Vec<String>,
    pub targets: Vec<String>,
    pub default_triple: String,
    pub assertions: bool,
    pub expensive_checks: bool,
    pub reverse_iteration: bool,
    /// The lit features that its libraries add, such as `zlib`.
    pub features: Vec<String>,
    /// The folder that holds `bin/` and `lib/` in the sandbox.
    pub prefix: String,
    pub abilities: BTreeSet<Ability>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// LLVM built for wasm.
    Pack,
    /// Linux executables, which run in a jail.
    Native,
}

/// Something that not every toolchain can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ability {
    /// Run programs other than its tools: those that a test compiles, and interpreters.
    CompiledPrograms,
    /// Imitate a build for another host.
    OtherDefaultTriple,
    /// Give the same bytes in every run, on every machine.
    SameBytes,
}

impl Description {
    /// Where a toolchain is mounted, unless it or the run asks for another place.
    pub const USUAL_PREFIX: &str = "/llvm";

    /// A native toolchain that has no tools, targets or features until the caller adds them.
    pub fn native(
        name: impl Into<String>,
        id: impl Into<String>,
        llvm_version: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            kind: Kind::Native,
            host: Host::Linux,
            id: id.into(),
            llvm_version: llvm_version.into(),
            commit: None,
            release: false,
            starter: false,
            tools: Vec::new(),
            targets: Vec::new(),
            default_triple: String::new(),
            assertions: false,
            expensive_checks: false,
            reverse_iteration: false,
            features: Vec::new(),
            prefix: Self::USUAL_PREFIX.to_owned(),
            abilities: [Ability::CompiledPrograms].into(),
        }
    }

    /// Stands for the pack that `self` would be on `host`, where nobody has built that.
    pub fn absent_on(&self, host: Host) -> Self {
        let name = format!("{}{}", self.name, host.toolchain_suffix());
        Self {
            kind: Kind::Pack,
            host,
            assertions: true,
            abilities: BTreeSet::new(),
            ..Self::native(name, "", &self.llvm_version)
        }
    }

    pub fn is_absent(&self) -> bool {
        self.id.is_empty() && !self.host.is_linux()
    }

    pub fn can(&self, ability: Ability) -> bool {
        self.abilities.contains(&ability)
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// The numbers of the LLVM version, for ordering.
    pub fn version(&self) -> Vec<u32> {
        version_numbers(&self.llvm_version)
    }

    pub fn major(&self) -> u32 {
        self.version().first().copied().unwrap_or(0)
    }

    pub fn is_release(&self) -> bool {
        self.release
    }

    pub fn is_starter(&self) -> bool {
        self.starter
    }

    pub fn has_tool(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }
}

pub(crate) fn version_numbers(version: &str) -> Vec<u32> {
    version
        .split(|character: char| !character.is_ascii_digit())
        .map_while(|number| number.parse().ok())
        .collect()
}
