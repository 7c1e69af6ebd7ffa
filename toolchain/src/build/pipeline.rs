//! The steps of a build, in order.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fs_err as fs;
use repro_sandbox::manifest::{Abi, Manifest, Module};
use repro_sandbox::{Host, Toolchain};

use super::compression::{Compression, FEATURES};
use super::graph::Graph;
use super::jail::Jail;
use super::module::Linkage;
use super::source::{Sources, Version};
use super::workshop::{KEY_LENGTH, Workshop};
use super::{Guidance, Origin, Request, cmake, debian, flags, smoke};
use crate::host::Compilers;
use crate::link::Inputs;
use crate::progress::begin;
use crate::tools::{ALIASES, ALL_TOOLS, program_of};
use crate::yowasp::{Package, Yowasp};
use crate::{Error, Report, Result, Store, TEST_TOOLS, download, files, pack};

const DEFAULT_TARGETS: [&str; 3] = ["AMDGPU", "SPIRV", "X86"];
/// The disk space for build folders, beyond which a new build empties the oldest.
const BUILDS_BUDGET: u64 = 20 << 30;
const MODULE: &str = "llvm.wasm";

/// A toolchain that is made but not yet installed. It holds its build folder.
pub(crate) struct Staged<'a> {
    pub folder: PathBuf,
    pub manifest: Manifest,
    workshop: Workshop<'a>,
    /// What its module was linked from, if it is of a commit that is to be stored.
    inputs: Option<Inputs>,
}

impl Store {
    /// Builds, smoke-tests and installs a toolchain.
    ///
    /// The build folder is kept, one for each source and variant, so the next commit costs only what
    /// changed. [`Error::DoesNotCompile`] and [`Error::SmokeTest`] blame the source; no other does.
    pub fn build(&self, request: &Request, report: Report) -> Result<Manifest> {
        match self.reuse(request, report)? {
            Some(manifest) => Ok(manifest),
            None => self.stage(request, report)?.install(self),
        }
    }

    /// Deletes build folders and downloaded sources, apart from those in use, stored commits, and
    /// the native code of other releases of this program. Toolchains stay.
    pub fn clean(&self) -> Result<()> {
        Workshop::trim(self.home(), 0)?;
        download::trim(self.home(), 0);
        self.commits().clear()?;
        for manifest in self.installed()? {
            if let Some(folder) = self.folder(&manifest.name) {
                Toolchain::open(&folder, &self.home().compiled())?.remove_stale_code()?;
            }
        }
        debian::clean(self.home())
    }

    pub(crate) fn stage<'a>(&self, request: &Request, report: Report<'a>) -> Result<Staged<'a>> {
        check(request)?;
        let yowasp = Yowasp::in_home(self.home(), Package::NEWEST);
        let mut needs = yowasp.needs().to_vec();
        needs.extend(request.jailed.then_some(Jail::NEEDS));
        let compilers = Compilers::find(&needs)?;
        let mut source = Sources::locate(&request.origin, self.home(), report)?;
        yowasp.fetch(report)?;
        let key = &files::sha256_of_bytes(flags::text(&source.path))[..KEY_LENGTH];
        let lto = if request.lto { "-lto" } else { "" };
        // Hosts share a folder, since few objects differ between them.
        let (host, mut shared) = (request.variant.host, request.variant);
        shared.host = Host::Linux;
        let folder = (self.home().builds()).join(format!("{key}{}{lto}", shared.suffix()));
        let workshop = Workshop::enter(folder, compilers, yowasp.sysroot(), request, report)?;
        Workshop::trim(self.home(), BUILDS_BUDGET)?;

        begin(report, "Reading the source");
        source.copy_to(&workshop.source())?;
        let version = Version::read(&workshop.source())?;
        let mut tools = tool_names(request, &version);
        let mut targets = target_names(&request.targets, &workshop.source())?;
        let projects = projects(&tools, &workshop.source());
        cmake::configure_guest(&workshop, &projects, &targets, request)?;
        let graph = Graph::read(&workshop.wasm())?;
        tools.retain(|names| !request.is_complete() || graph.program(&names[0]).is_some());
        let compression = request
            .is_complete()
            .then(|| Compression::fetch(&workshop, self.home()))
            .transpose()?;
        let linkage = Linkage::new(&graph, tools.clone(), request, compression)?;
        let has_clang = tools.iter().any(|names| names[0] == "clang");
        generate(&workshop, &graph, &linkage, has_clang)?;
        let (module, inputs) = linkage.build(&workshop)?;

        targets.retain(|target| {
            let folder = format!("lib/Target/{target}/");
            linkage.objects().any(|object| object.starts_with(&folder))
        });
        let mut manifest = Manifest {
            format: Manifest::FORMAT,
            name: format!(
                "llvm-{}{}{}",
                version.number,
                source.suffix(&version),
                request.variant.suffix()
            ),
            llvm_version: version.number,
            source: source.record,
            module: Module {
                path: MODULE.to_owned(),
                sha256: files::sha256(&module)?,
                abi: Abi::Repro1,
            },
            companions: Vec::new(),
            tools: Vec::from_iter(tools.into_iter().flatten().collect::<BTreeSet<_>>()),
            targets,
            default_triple: host.triple().to_owned(),
            host,
            assertions: request.variant.assertions,
            expensive_checks: request.variant.expensive_checks,
            reverse_iteration: request.variant.reverse_iteration,
            features: Vec::from_iter(
                FEATURES
                    .into_iter()
                    .chain(["staticanalyzer"])
                    .filter(|_| request.is_complete())
                    .map(String::from),
            ),
            prefix: None,
        };
        match &request.name {
            Some(name) => manifest.name.clone_from(name),
            None if request.guidance == Guidance::Instrumented => manifest.name += "-instrumented",
            None if self.would_hide_more(&manifest)? => manifest.name += "-partial",
            None => {}
        }

        let folder = workshop.folder.join("pack");
        files::remove_folder(&folder)?;
        fs::create_dir_all(folder.join(pack::ROOT))?;
        files::copy(&module, &folder.join(MODULE))?;
        files::copy(
            &workshop.source().join("llvm/LICENSE.TXT"),
            &folder.join(pack::LICENSE),
        )?;
        if has_clang {
            files::copy_folder(
                &workshop.wasm().join("lib/clang"),
                &folder.join(pack::ROOT).join("lib/clang"),
            )?;
        }
        let is_stored = matches!(request.origin, Origin::Commit { .. }) && request.is_plain();
        Ok(Staged {
            folder,
            manifest,
            workshop,
            inputs: is_stored.then_some(inputs),
        })
    }

    /// Whether a release of this name, installed or on offer, has a tool or target that this lacks.
    fn would_hide_more(&self, new: &Manifest) -> Result<bool> {
        let offers = self.known_offers().unwrap_or_default().into_iter();
        let mut known = self
            .installed()?
            .into_iter()
            .chain(offers.map(|offer| offer.manifest));
        Ok(new.is_release()
            && known.any(|old| {
                let has_all = old.tools.iter().all(|tool| new.has_tool(tool))
                    && old
                        .targets
                        .iter()
                        .all(|target| new.targets.contains(target));
                old.name == new.name && !has_all
            }))
    }
}

impl Staged<'_> {
    pub fn install(self, store: &Store) -> Result<Manifest> {
        pack::write_manifest(&self.folder, &self.manifest)?;
        smoke::check(&self.folder, store.home(), self.workshop.report)
            .inspect_err(|_| store.remove_unused_code(&self.manifest))?;
        if let Some(inputs) = &self.inputs {
            begin(self.workshop.report, "Storing");
            (store.commits()).add(&self.manifest, &self.folder, inputs, store.commits_budget)?;
        }
        store.adopt(&self.manifest.name, &self.folder)?;
        files::remove_folder(&self.folder)?;
        Ok(self.manifest)
    }
}

/// Fails if this machine lacks a program for building strangers' commits.
pub fn check_builder() -> Result<()> {
    Compilers::find(&[Jail::NEEDS]).map(drop)
}

fn check(request: &Request) -> Result<()> {
    let mut names = request
        .name
        .iter()
        .chain(&request.tools)
        .chain(&request.targets);
    if let Some(name) = names.find(|name| !pack::is_plain_name(name)) {
        let message =
            format!("{name:?} is not a valid name; use letters, digits, `.`, `_`, `+` and `-`");
        return Err(Error::Request(message));
    }
    request.guidance.check()?;
    // The linker would look for the counters of inline functions only after it has optimized.
    if request.lto && request.guidance == Guidance::Instrumented {
        let message = "an instrumented pack cannot have --lto; its profile serves one that does";
        return Err(Error::Request(message.to_owned()));
    }
    if request.variant.expensive_checks && !request.variant.assertions {
        return Err(Error::Request(
            "expensive checks need assertions".to_owned(),
        ));
    }
    let is_standard =
        matches!(request.origin, Origin::Release(_)) && request.variant.suffix().is_empty();
    let looks_like_release = |name: &&String| {
        name.trim_start_matches("llvm-")
            .split('.')
            .all(|number| number.parse::<u32>().is_ok())
    };
    match request.name.as_ref().filter(looks_like_release) {
        Some(name) if !is_standard => Err(Error::Request(format!(
            "the name {name} is kept for a release; choose another"
        ))),
        _ => Ok(()),
    }
}

/// Builds TableGen if the linkage needs it, then runs CMake's generators.
fn generate(workshop: &Workshop, graph: &Graph, linkage: &Linkage, has_clang: bool) -> Result<()> {
    let mut targets = graph.prerequisites(linkage.objects());
    if has_clang {
        // Headers that an earlier commit had would otherwise stay.
        files::remove_folder(&workshop.wasm().join("lib/clang"))?;
        targets.push("clang-resource-headers");
    }
    let involved = graph.closure(&targets);
    let mut tablegens = cmake::TABLEGENS.map(|(program, _)| program).to_vec();
    tablegens.retain(|program| involved.contains(cmake::tablegen_path(workshop, program).as_str()));
    if !tablegens.is_empty() {
        cmake::build_tablegens(workshop, &tablegens)?;
    }
    workshop.ninja("Generating headers", &workshop.wasm(), &targets)
}

/// For each program to build, every name that it answers to, its own first.
fn tool_names(request: &Request, version: &Version) -> Vec<Vec<String>> {
    let programs: BTreeSet<_> = match &request.tools[..] {
        [] => TEST_TOOLS.into_iter().chain(["llc", "opt"]).collect(),
        _ if request.is_complete() => ALL_TOOLS.split_whitespace().collect(),
        requested => requested.iter().map(|name| program_of(name)).collect(),
    };
    let names = |program: &str| {
        let aliases = ALIASES
            .iter()
            .filter(|(owner, _)| *owner == program)
            .flat_map(|(_, aliases)| *aliases);
        let mut names: Vec<_> = [&program]
            .into_iter()
            .chain(aliases)
            .map(|name| name.to_string())
            .collect();
        if program == "clang" {
            names.extend(
                version
                    .number
                    .split('.')
                    .next()
                    .map(|major| format!("clang-{major}")),
            );
        }
        names
    };
    programs.into_iter().map(names).collect()
}

/// The back ends as the source spells them.
fn target_names(requested: &[String], source: &Path) -> Result<Vec<String>> {
    let folder = source.join("llvm/lib/Target");
    let entries = fs::read_dir(&folder)?.flatten();
    let mut known: Vec<_> = entries
        .filter(|entry| entry.path().is_dir())
        .map(|entry| flags::text(entry.file_name()))
        .collect();
    known.sort();
    if requested.iter().any(|name| name == Request::ALL) {
        return Ok(known);
    }
    if let Some(unknown) = requested
        .iter()
        .find(|name| !known.iter().any(|target| target.eq_ignore_ascii_case(name)))
    {
        let known = known.join(", ");
        return Err(Error::Request(format!(
            "this source has no target `{unknown}`; choose from {known}"
        )));
    }
    known.retain(|target| match requested {
        [] => DEFAULT_TARGETS.contains(&target.as_str()),
        _ => requested
            .iter()
            .any(|name| target.eq_ignore_ascii_case(name)),
    });
    Ok(known)
}

/// The projects beside LLVM that hold these tools.
fn projects(tools: &[Vec<String>], source: &Path) -> Vec<&'static str> {
    let holds = |project: &str, tool: &str| {
        tool.starts_with(project) || source.join(project).join("tools").join(tool).is_dir()
    };
    let mut projects = vec!["clang", "lld"];
    projects.retain(|project| {
        source.join(project).is_dir() && tools.iter().any(|names| holds(project, &names[0]))
    });
    projects
}
