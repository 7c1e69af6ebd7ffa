//! The facts about a build of LLVM that a suite's configuration asks for.

use repro_model::Mounts;
use repro_sandbox::{Ability, Description, Host};

#[derive(Clone, Debug, Default)]
pub struct Build {
    pub host: Host,
    pub prefix: String,
    pub major: String,
    pub resource_folder: String,
    pub triple: String,
    pub targets: Vec<String>,
    pub tools: Vec<String>,
    /// The switches of a profile that are on, such as `asserts` and `zlib`.
    pub variants: Vec<String>,
    /// Whether a test may execute a program that it has built.
    pub runs_programs: bool,
}

impl Build {
    pub fn of(toolchain: &Description, mounts: &Mounts, default_triple: Option<&str>) -> Self {
        let prefix = mounts.tools.as_deref().unwrap_or(toolchain.prefix());
        let variants = [
            (toolchain.assertions, "asserts"),
            (toolchain.expensive_checks, "expensive_checks"),
            (toolchain.reverse_iteration, "reverse_iteration"),
        ];
        let variants = variants
            .iter()
            .filter(|(is_set, _)| *is_set)
            .map(|(_, name)| name.to_string());
        let resources = match toolchain.major() {
            ..16 => toolchain.llvm_version.trim_end_matches("git").to_owned(),
            major => major.to_string(),
        };
        Self {
            host: toolchain.host,
            prefix: prefix.to_owned(),
            major: toolchain.major().to_string(),
            resource_folder: format!("{prefix}/lib/clang/{resources}"),
            triple: default_triple
                .unwrap_or(&toolchain.default_triple)
                .to_owned(),
            targets: toolchain.targets.clone(),
            tools: toolchain.tools.clone(),
            variants: variants.chain(toolchain.features.iter().cloned()).collect(),
            runs_programs: toolchain.can(Ability::CompiledPrograms),
        }
    }

    /// Whether it has a switch or a target that a profile names. The empty name always holds.
    pub(crate) fn has(&self, name: &str) -> bool {
        name.is_empty()
            || (matches!(name, "native" | "staticanalyzer") && self.runs_programs)
            || self
                .variants
                .iter()
                .chain(&self.targets)
                .any(|own| own == name)
    }

    /// The features that follow from its triple and its linkers, which no profile can list.
    pub(crate) fn features(&self) -> impl Iterator<Item = String> {
        let triple = &self.triple;
        let starts = |names: &[&str]| names.iter().any(|name| triple.starts_with(name));
        let derived = [
            (
                starts(&["x86_64"]) && triple.contains("-linux"),
                "x86_64-linux",
            ),
            (starts(&["x86_64"]), "target-x86_64"),
            (starts(&["aarch64", "arm64"]), "target-aarch64"),
            (
                starts(&["x86_64", "mips64", "ppc64", "aarch64"]),
                "clang-target-64-bits",
            ),
            (!triple.contains("-windows"), "LP64"),
            (self.host == Host::Windows, "case-insensitive-filesystem"),
        ];
        let derived = derived
            .into_iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, name)| name.to_owned());
        let linkers = ["lld", "ld.lld", "ld64.lld", "lld-link", "wasm-ld"];
        let linkers = self
            .tools
            .iter()
            .filter(move |tool| linkers.contains(&tool.as_str()));
        derived
            .chain(linkers.cloned())
            .chain([format!("target={triple}"), format!("host={triple}")])
    }

    /// A profile's value with its placeholders filled in.
    pub(crate) fn fill(&self, value: &str, mounts: &Mounts) -> String {
        let mut pieces = value.split('<');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once('>').unwrap_or_default();
            filled += &match name {
                "prefix" => self.path_and_rest(&self.prefix, rest),
                "resources" => self.path_and_rest(&self.resource_folder, rest),
                "source" => self.path_and_rest(&mounts.source, rest),
                "build" => self.path_and_rest(&mounts.build, rest),
                "major" => self.major.clone() + rest,
                "triple" => self.triple.clone() + rest,
                "itanium" | "microsoft" => self.triple_with_abi(name == "microsoft") + rest,
                _ => format!("<{piece}"),
            };
        }
        filled
    }

    /// `text` starts with the rest of a path below `folder`.
    fn path_and_rest(&self, folder: &str, text: &str) -> String {
        let (inside, rest) = text.split_at(text.find([' ', '"', '\'']).unwrap_or(text.len()));
        let is_tool = inside.starts_with("/bin/") && !inside.contains(':');
        let suffix = if is_tool {
            self.host.program_suffix()
        } else {
            ""
        };
        self.host.list(format!("{folder}{inside}").split(':')) + suffix + rest
    }

    fn triple_with_abi(&self, is_microsoft: bool) -> String {
        let mut parts = self.triple.split('-');
        let (architecture, vendor) = (
            parts.next().unwrap_or_default(),
            parts.next().unwrap_or("unknown"),
        );
        match (is_microsoft, architecture) {
            _ if is_microsoft == self.triple.ends_with("-windows-msvc") => self.triple.clone(),
            (false, _) => format!("{architecture}-{vendor}-windows-gnu"),
            (true, "x86_64" | "i686") => format!("{architecture}-{vendor}-windows-msvc"),
            (true, _) => "i686-pc-windows-msvc".to_owned(),
        }
    }
}
