//! A build or an install of the user's. A test sees its `bin` and `lib`, and the libraries that its
//! tools load.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fs_err as fs;
use repro_sandbox::{Description, Installation, Mount, NativeFiles, Part, Toolchain, llvm};
use walkdir::WalkDir;

use super::fetcher::Fetcher;
use super::probe::Probe;
use super::shared::{self, mount};
use crate::{Error, Home, Result, files};

pub struct Folder {
    pub description: Description,
    mounts: Vec<Mount>,
}

struct Installed(Vec<Mount>, Fetcher);

/// The rest of the C library, which Python and the programs that tests build may load.
const C_LIBRARY: [&str; 6] = [
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
    "libutil.so.1",
];

impl Folder {
    /// A folder and its `bin` have one name: the absolute path of the former.
    pub fn name(folder: &Path) -> Result<String> {
        let folder = fs::canonicalize(folder)?;
        let top = folder
            .parent()
            .filter(|_| folder.ends_with("bin") && !folder.join("bin").is_dir());
        let name = top.unwrap_or(&folder).to_str().map(String::from);
        name.ok_or_else(|| Error::invalid(folder.display(), "its path is not UTF-8"))
    }

    pub fn examine(folder: &Path, home: &Home) -> Result<Self> {
        let name = Self::name(folder)?;
        let top = Path::new(&name);
        let bin = Some(top.join("bin"))
            .filter(|bin| bin.is_dir())
            .unwrap_or(top.to_owned());
        let mut tools = Vec::from_iter(
            fs::read_dir(&bin)?
                .flatten()
                .filter_map(|it| it.file_name().into_string().ok()),
        );
        tools.retain(|tool| {
            bin.join(tool)
                .metadata()
                .is_ok_and(|it| it.is_file() && it.mode() & 0o100 != 0)
        });
        tools.sort();

        let libraries = ["lib", "lib64"].map(|name| (top.join(name), name));
        let libraries = libraries
            .into_iter()
            .filter_map(|(folder, name)| Some((own_libraries(&folder)?, folder, name)));
        let libraries = Vec::from_iter(libraries);
        let own = libraries
            .iter()
            .flat_map(|(files, ..)| files.iter().cloned());
        let stamp = stamp(tools.iter().map(|tool| bin.join(tool)).chain(own));
        let (probe, id) = recall_or_probe(home, &name, stamp, || {
            Probe::of(
                &bin,
                &Vec::from_iter(tools.iter().filter(|tool| llvm::is_tool(tool)).cloned()),
            )
        })?;

        let in_prefix = |name| format!("{}/{name}", Description::USUAL_PREFIX);
        let mut mounts = vec![mount(bin.clone(), &in_prefix("bin"))];
        // Debian's tools are links into other folders, which the jail does not have.
        let real_bin = fs::canonicalize(&bin)?;
        for tool in tools
            .iter()
            .filter(|tool| llvm::is_tool(tool) && bin.join(tool).is_symlink())
        {
            let real = fs::canonicalize(bin.join(tool))?;
            if real.parent() != Some(&real_bin) {
                mounts.push(mount(real, &format!("{}/{tool}", in_prefix("bin"))));
            }
        }
        mounts.extend(
            libraries
                .into_iter()
                .map(|(_, folder, name)| mount(folder, &in_prefix(name))),
        );
        mounts.extend(system_mounts(&probe));

        let loads = |library| probe.libraries.keys().any(|name| name.starts_with(library));
        let features = [
            ("libz.", "zlib"),
            ("libzstd.", "zstd"),
            ("libxml2.", "libxml2"),
        ];
        let features = features.into_iter().filter(|(library, _)| loads(*library));
        let description = Description {
            features: features.map(|(_, feature)| feature.to_owned()).collect(),
            tools,
            targets: probe.targets,
            default_triple: probe.triple,
            assertions: probe.assertions,
            expensive_checks: probe.expensive_checks,
            reverse_iteration: probe.reverse_iteration,
            ..Description::native(name, id, probe.version)
        };
        Ok(Self {
            description,
            mounts,
        })
    }

    pub fn open(self, fetcher: Fetcher) -> Toolchain {
        Toolchain::native(self.description, Arc::new(Installed(self.mounts, fetcher)))
    }
}

impl Installation for Installed {
    fn files(&self, parts: &BTreeSet<Part>) -> Result<NativeFiles, String> {
        let mut files = shared::files(&self.1, parts, true).map_err(|error| error.to_string())?;
        files.mounts.extend(self.0.iter().cloned());
        Ok(files)
    }
}

/// The files in `folder` that a run may use, if it has anything of LLVM's.
fn own_libraries(folder: &Path) -> Option<Vec<PathBuf>> {
    let resources = folder.join("clang");
    let mut libraries = files::entries_named(folder, |name| name.contains(".so"));
    let has_llvm = !files::entries_named(folder, |name| name.starts_with("libLLVM")).is_empty();
    libraries.sort();
    let inside = WalkDir::new(&resources)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    libraries.extend(inside.map(|entry| entry.into_path()));
    (has_llvm || resources.is_dir()).then_some(libraries)
}

/// Changes whenever one of the files does. Hashing a build would take seconds.
fn stamp(paths: impl Iterator<Item = PathBuf>) -> String {
    let mut text = String::new();
    for path in paths {
        let state = path.metadata().ok().map(|it| {
            (
                it.len(),
                it.mtime(),
                it.mtime_nsec(),
                it.ctime(),
                it.ctime_nsec(),
            )
        });
        let _ = write!(text, "{path:?}{state:?}");
    }
    files::sha256_of_bytes(text)
}

/// The folder's probe and its id, which also covers the libraries that it loads from elsewhere.
fn recall_or_probe(
    home: &Home,
    name: &str,
    own: String,
    probe: impl FnOnce() -> Result<Probe>,
) -> Result<(Probe, String)> {
    let id_of = |probe: &Probe| {
        files::sha256_of_bytes(own.clone() + &stamp(probe.libraries.values().cloned()))
    };
    let file = home
        .cache()
        .join("folders")
        .join(files::sha256_of_bytes(name) + ".json");
    let known = serde_json::from_slice::<(Probe, String)>(&fs::read(&file).unwrap_or_default());
    if let Some(known) = known.ok().filter(|(probe, id)| id_of(probe) == *id) {
        return Ok(known);
    }
    let probe = probe()?;
    let id = id_of(&probe);
    // Without the record the next run only has to ask again.
    let _ = files::update(
        &file,
        serde_json::to_vec(&(&probe, &id)).unwrap_or_default(),
    );
    Ok((probe, id))
}

/// Every library goes beside the C library, where the loader looks without being told.
fn system_mounts(probe: &Probe) -> Vec<Mount> {
    let Some(folder) = probe
        .libraries
        .get("libc.so.6")
        .and_then(|libc| libc.parent())
    else {
        return Vec::new();
    };
    let mut libraries = probe.libraries.clone();
    libraries.extend(
        C_LIBRARY
            .map(|name| (name.to_owned(), folder.join(name)))
            .into_iter()
            .filter(|(_, it)| it.exists()),
    );
    let placed = libraries
        .into_iter()
        .map(|(name, host)| (host, folder.join(name)));
    let placed = placed.chain(probe.loader.clone().map(|loader| (loader.clone(), loader)));
    placed
        .map(|(host, at)| mount(host, &at.to_string_lossy()))
        .collect()
}
