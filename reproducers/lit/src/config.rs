//! What LLVM's and clang's `lit.cfg.py` would set up for a given build.

use repro_model::{Mounts, Suite};
use repro_sandbox::fs::path;
use repro_sandbox::{Ability, Description, Environment};

use crate::Features;
use crate::folders::temporary;
use crate::substitutions::Substitutions;

/// The facts about a build of LLVM that a suite's configuration asks for.
#[derive(Clone, Debug, Default)]
pub struct Build {
    pub prefix: String,
    pub major: String,
    pub resource_folder: String,
    pub triple: String,
    pub targets: Vec<String>,
    pub tools: Vec<String>,
    /// Features that follow from how it was built, such as `asserts`.
    pub variants: Vec<String>,
    /// Whether a test may execute a program that it has built.
    pub runs_programs: bool,
}

/// The configuration of one folder of tests.
#[derive(Clone, Debug)]
pub struct Config {
    pub build: Build,
    pub features: Features,
    pub environment: Environment,
    pub suffixes: Vec<String>,
    pub excludes: Vec<String>,
    pub unsupported: bool,
    /// The back ends that `lit.local.cfg` files asked for in vain.
    pub wanted_targets: Vec<String>,
    pub(crate) substitutions: Substitutions,
}

/// What holds for any build on Linux with CMake's defaults.
const LINUX_FEATURES: [&str; 16] = [
    "ansi-escape-sequences",
    "can-remove-opened-file",
    "crash-recovery",
    "default-pie-on-linux",
    "default_triple",
    "host-byteorder-little-endian",
    "libgcc",
    "native",
    "non-root-user",
    "object-emission",
    "shell",
    "static-libs",
    "symlinks",
    "system-linux",
    "target-byteorder-little-endian",
    "utf8-capable-terminal",
];
const LLVM_SUFFIXES: &str = ".ll .c .test .txt .s .mir .yaml .spv";
const CLANG_SUFFIXES: &str = ".c .cpp .i .cir .cppm .m .mm .cu .cuh .hip .hlsl .ll .cl .clcpp .s .S \
                              .modulemap .test .rs .ifs .rc";
const EXCLUDES: [&str; 5] = [
    "Inputs",
    "CMakeLists.txt",
    "README.txt",
    "LICENSE.txt",
    "debuginfo-tests",
];

impl Build {
    pub fn of(toolchain: &Description, mounts: &Mounts, default_triple: Option<&str>) -> Self {
        let prefix = mounts.tools.as_deref().unwrap_or(toolchain.prefix());
        let variants = [
            (toolchain.assertions, "asserts"),
            (toolchain.expensive_checks, "expensive_checks"),
            (toolchain.reverse_iteration, "reverse_iteration"),
        ];
        Self {
            prefix: prefix.to_owned(),
            major: toolchain.major().to_string(),
            resource_folder: format!("{prefix}/lib/clang/{}", toolchain.major()),
            triple: default_triple
                .unwrap_or(&toolchain.default_triple)
                .to_owned(),
            targets: toolchain.targets.clone(),
            tools: toolchain.tools.clone(),
            variants: variants
                .iter()
                .filter(|(is_set, _)| *is_set)
                .map(|(_, name)| name.to_string())
                .chain(toolchain.features.iter().cloned())
                .collect(),
            runs_programs: toolchain.can(Ability::CompiledPrograms),
        }
    }

    fn features(&self) -> Features {
        let triple = &self.triple;
        let mut features = Features::from_iter(LINUX_FEATURES.map(String::from));
        features.extend(self.variants.iter().cloned());
        features.extend([format!("target={triple}"), format!("host={triple}")]);
        features.extend(self.targets.iter().map(|target| target_feature(target)));
        let linkers = ["lld", "ld.lld", "ld64.lld", "lld-link", "wasm-ld"];
        features.extend(
            self.tools
                .iter()
                .filter(|tool| linkers.contains(&tool.as_str()))
                .cloned(),
        );
        let is_x86_64 = triple.starts_with("x86_64");
        let is_64_bit = ["x86_64", "mips64", "ppc64", "aarch64"]
            .iter()
            .any(|name| triple.starts_with(name));
        let derived = [
            (is_x86_64 && triple.contains("-linux"), "x86_64-linux"),
            (is_x86_64, "target-x86_64"),
            (triple.starts_with("aarch64"), "target-aarch64"),
            (is_64_bit, "clang-target-64-bits"),
            (!triple.contains("-windows"), "LP64"),
        ];
        features.extend(
            derived
                .iter()
                .filter(|(holds, _)| *holds)
                .map(|(_, name)| name.to_string()),
        );
        features
    }
}

pub(crate) fn target_feature(target: &str) -> String {
    format!("{}-registered-target", target.to_lowercase())
}

impl Config {
    /// The configuration at the top of `suite`. Any suite but LLVM's and clang's gets that of both.
    pub fn of_suite(suite: &Suite, build: Build, mounts: &Mounts) -> Self {
        let mut config = Self {
            features: build.features(),
            build,
            environment: Environment::new(),
            suffixes: Vec::new(),
            excludes: EXCLUDES.map(String::from).into(),
            unsupported: false,
            wanted_targets: Vec::new(),
            substitutions: Substitutions::default(),
        };
        if suite.name != Suite::LLVM {
            config.add_clang(mounts);
        }
        if suite.name != Suite::CLANG {
            config.add_llvm(mounts);
        }
        for (name, value) in [
            ("%python", "python3"),
            ("%errc_ENOENT", "'No such file or directory'"),
            ("%errc_EISDIR", "'Is a directory'"),
            ("%errc_EINVAL", "'Invalid argument'"),
            ("%errc_EACCES", "'Permission denied'"),
        ] {
            config.substitutions.add(name, value);
        }
        config
    }

    fn add_llvm(&mut self, mounts: &Mounts) {
        self.suffixes
            .extend(LLVM_SUFFIXES.split(' ').map(String::from));
        let substitutions = &mut self.substitutions;
        substitutions.add("%llvmshlibdir", format!("{}/lib", self.build.prefix));
        substitutions.add("%llvm_src_root", format!("{}/llvm", mounts.source));
        for (name, value) in [
            ("%shlibext", ".so"),
            ("%pluginext", ".so"),
            ("%exeext", ""),
            ("%llvmcheckext", "CHECK-NOEXT"),
        ] {
            substitutions.add(name, value);
        }
        substitutions.add_tool("%llc_dwarf", "llc");
        for tool in [
            "lli",
            "llvm-objcopy",
            "llvm-strip",
            "llvm-install-name-tool",
            "llvm-bitcode-strip",
            "split-file",
        ] {
            substitutions.add_tool(&format!("%{tool}"), tool);
        }
    }

    fn add_clang(&mut self, mounts: &Mounts) {
        self.suffixes
            .extend(CLANG_SUFFIXES.split(' ').map(String::from));
        self.environment
            .insert("CLANG_NO_DEFAULT_CONFIG".into(), "1".into());
        let libraries = format!("{}/lib", self.build.prefix);
        self.environment.insert("LD_LIBRARY_PATH".into(), libraries);
        let Build {
            prefix,
            triple,
            major,
            resource_folder,
            ..
        } = &self.build;
        let substitutions = &mut self.substitutions;
        let cc1 = format!(" -cc1 -internal-isystem {resource_folder}/include -nostdsysteminc");
        for (name, arguments) in [
            ("%clang", ""),
            (
                "%clang_analyze_cc1",
                &format!("{cc1} -analyze -setup-static-analyzer"),
            ),
            ("%clang_cc1", &cc1),
            ("%clang_cpp", " --driver-mode=cpp"),
            ("%clang_cl", " --driver-mode=cl"),
            ("%clang_dxc", " --driver-mode=dxc"),
            ("%clangxx", " --driver-mode=g++"),
        ] {
            substitutions.add_tool(name, format!("{prefix}/bin/clang{arguments}"));
        }
        let mut parts = triple.split('-');
        let (architecture, vendor) = (
            parts.next().unwrap_or_default(),
            parts.next().unwrap_or("unknown"),
        );
        let is_msvc = triple.ends_with("-windows-msvc");
        let windows = |environment| format!("{architecture}-{vendor}-windows-{environment}");
        let microsoft = match architecture {
            _ if is_msvc => triple.clone(),
            "x86_64" | "i686" => windows("msvc"),
            _ => "i686-pc-windows-msvc".to_owned(),
        };
        substitutions.add(
            "%itanium_abi_triple",
            if is_msvc {
                windows("gnu")
            } else {
                triple.clone()
            },
        );
        substitutions.add("%ms_abi_triple", microsoft);
        substitutions.add("%target_triple", triple);
        substitutions.add("%resource_dir", format!("{resource_folder}/include"));
        substitutions.add("%llvm-version-major", major);
        substitutions.add("%llvmshlibdir", format!("{prefix}/lib"));
        substitutions.add("%pluginext", ".so");
        substitutions.add(
            "%src_include_dir",
            format!("{}/clang/include", mounts.source),
        );
        substitutions.add("%src_dir", format!("{}/clang", mounts.source));
        substitutions.add("%PATH%", format!("{prefix}/bin:/usr/bin"));
        for script in ["%hmaptool", "%deps-to-rsp"] {
            substitutions.add(script, "python3");
        }
    }

    /// The suite's substitutions, then lit's own for the test at `test_path`.
    pub(crate) fn substitutions_for(&self, test_path: &str, mounts: &Mounts) -> Substitutions {
        let mut substitutions = self.substitutions.clone();
        let (source, temporary) = (
            path::join(&mounts.source, test_path),
            temporary(mounts, test_path),
        );
        for name in ["%basename_t", "%{s:basename}", "%{t:stem}"] {
            substitutions.add_path(name, path::file_name(test_path));
        }
        for name in ["%{fs-src-root}", "%{fs-tmp-root}", "%{fs-sep}"] {
            substitutions.add(name, "/");
        }
        substitutions.add("%{pathsep}", ":");
        substitutions.add_path("%/et", &temporary);
        let (folder, output) = (path::parent(&source), path::parent(&temporary));
        for (letter, value) in [
            ('s', &*source),
            ('S', folder),
            ('p', folder),
            ('t', &temporary),
            ('T', output),
        ] {
            for name in [
                format!("%{letter}"),
                format!("%/{letter}"),
                format!("%{{{letter}:real}}"),
                format!("%{{/{letter}:real}}"),
            ] {
                substitutions.add_path(name, value);
            }
            let escaped = value.replace('@', r"\@").replace('&', r"\&");
            substitutions.add(format!("%{{/{letter}:regex_replacement}}"), escaped);
            substitutions.add_path(format!("%:{letter}"), value.trim_start_matches('/'));
        }
        substitutions
    }
}
