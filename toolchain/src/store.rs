//! The packs that are installed, and those that a mirror can supply.

use std::io;
use std::path::{Path, PathBuf};

use fs_err as fs;
use repro_sandbox::manifest::Manifest;

use crate::progress::begin;
use crate::{Error, Home, Mirror, Offer, Report, Reporter, Result, files, mirror, native, pack};

#[derive(Clone)]
pub struct Store {
    home: Home,
    mirror: Option<Mirror>,
    /// Whether version numbers, `all` and the default mean native releases even if there are packs.
    pub prefers_native: bool,
    pub folders: Folders,
    /// Whether a pack's first use may start on unoptimized code, which suits short jobs.
    pub quick_start: bool,
    /// The disk space for stored commits, in bytes.
    pub commits_budget: u64,
    pub reporter: Reporter,
}

/// The folders of this machine that may be named as toolchains.
#[derive(Clone, Debug)]
pub enum Folders {
    Any,
    Only(Vec<PathBuf>),
}

impl Store {
    pub fn new(home: Home, mirror: Option<Mirror>) -> Self {
        Self {
            home,
            mirror,
            prefers_native: false,
            folders: Folders::Only(Vec::new()),
            quick_start: false,
            commits_budget: crate::Commits::BUDGET,
            reporter: std::sync::Arc::new(|_| {}),
        }
    }

    /// The store that `REPRO_HOME`, `REPRO_MIRROR` and the config file describe.
    pub fn from_env() -> Result<Self> {
        let home = Home::from_env()?;
        let mirror = Mirror::configured(&home)?;
        Ok(Self::new(home, mirror))
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn mirror(&self) -> Option<&Mirror> {
        self.mirror.as_ref()
    }

    /// Does work whose progress goes to the store's reporter.
    pub fn reporting<T>(&self, work: impl FnOnce(Report) -> T) -> T {
        let result = work(&|progress| (self.reporter)(Some(progress)));
        (self.reporter)(None);
        result
    }

    /// The folder of an installed pack.
    pub fn folder(&self, name: &str) -> Option<PathBuf> {
        let folder = self.home.toolchains().join(name);
        (pack::is_plain_name(name) && folder.join(Manifest::FILE_NAME).is_file()).then_some(folder)
    }

    /// The installed toolchains, oldest first: by version, then by when they were installed.
    pub fn installed(&self) -> Result<Vec<Manifest>> {
        let parent = self.home.toolchains();
        let entries = match fs::read_dir(&parent) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut manifests = Vec::new();
        for entry in entries {
            let name = entry?.file_name();
            if let Some(folder) = name.to_str().and_then(|name| self.folder(name)) {
                let time =
                    fs::metadata(folder.join(Manifest::FILE_NAME)).and_then(|file| file.modified());
                manifests.push((pack::read_manifest(&folder)?, time.ok()));
            }
        }
        manifests.sort_by_cached_key(|(manifest, time)| (manifest.version(), *time));
        Ok(manifests
            .into_iter()
            .map(|(manifest, _)| manifest)
            .collect())
    }

    /// What the mirror offers now, oldest first. This may use the network.
    pub fn offered(&self) -> Result<Vec<Offer>> {
        let Some(mirror) = &self.mirror else {
            return Ok(Vec::new());
        };
        let mut offers = mirror.offers(&self.home)?;
        offers.sort_by_cached_key(|offer| offer.manifest.version());
        Ok(offers)
    }

    /// Everything installed or on offer, oldest first. This may use the network.
    pub fn available(&self) -> Result<Vec<Manifest>> {
        Ok(merge(self.installed()?, self.offered()?))
    }

    /// The toolchains for `all` and for bisection, oldest first: the releases, installed or on
    /// offer, or else whatever is installed. A mirror that is down counts with its last index.
    pub fn releases(&self) -> Result<Vec<Manifest>> {
        let offers = self
            .offered()
            .or_else(|error| self.known_offers().ok_or(error))?;
        let releases = prefer_releases(self.installed()?, offers, |_| true);
        if releases.is_empty() {
            return Err(Error::NoToolchains);
        }
        Ok(releases)
    }

    /// The toolchain that a name or a version (`22`, `22.1.8`) means; by default the newest.
    ///
    /// When the answer is installed this makes no request, except once for a new mirror's index.
    pub fn select(&self, spec: Option<&str>) -> Result<Manifest> {
        let spec = spec.map(str::trim);
        if let Some(folder) = spec.and_then(|name| self.folder(name)) {
            return pack::read_manifest(&folder);
        }
        let installed = self.installed()?;
        let known = self.known_offers();
        let is_informed = known.is_some() || spec.is_some();
        let at_hand = choose(installed.clone(), known.unwrap_or_default(), spec)
            .filter(|manifest| self.folder(&manifest.name).is_some());
        let offers = match at_hand {
            Some(manifest) if is_informed => return Ok(manifest),
            _ => self.offered()?,
        };
        choose(installed.clone(), offers.clone(), spec).ok_or_else(|| {
            let all = merge(installed, offers);
            match spec {
                Some(spec) if !all.is_empty() => Error::NoMatch {
                    spec: spec.escape_debug().to_string(),
                    known: all.into_iter().map(|manifest| manifest.name).collect(),
                },
                _ => Error::NoToolchains,
            }
        })
    }

    /// The folder of the toolchain `name`, which is fetched from the mirror if it is not installed.
    pub fn install(&self, name: &str, report: Report) -> Result<PathBuf> {
        if let Some(folder) = self.folder(name) {
            return Ok(folder);
        }
        let offer = self
            .offered()?
            .into_iter()
            .find(|offer| offer.manifest.name == name);
        let (Some(mirror), Some(offer)) = (&self.mirror, offer) else {
            return Err(not_installed(name));
        };
        let manifest = &offer.manifest;
        pack::check_format(manifest.format.into(), name, Manifest::FORMAT)?;
        let parent = self.home.toolchains();
        let download = mirror.download(&offer, &self.home, report)?;
        begin(report, &format!("Unpacking {name}"));
        let _lock = files::lock(&parent)?;
        match self.folder(name) {
            Some(folder) => Ok(folder),
            None => self.place(name, |stage| pack::unpack(download, manifest, stage)),
        }
    }

    /// The name of the installed toolchain that `spec` means. A damaged one answers to its name.
    pub fn installed_name(&self, spec: &str) -> Result<String> {
        if self.folder(spec).is_some() {
            return Ok(spec.to_owned());
        }
        let pack = choose(self.installed()?, Vec::new(), Some(spec)).map(|it| it.name);
        let native = native::find(spec).filter(|it| it.is_installed(self.home()));
        pack.or(native.map(|it| it.name()))
            .ok_or_else(|| not_installed(spec))
    }

    /// Removes a toolchain, and the native code that no other toolchain uses.
    pub fn remove(&self, name: &str) -> Result<()> {
        if let Some(release) = native::find(name) {
            return release.remove(self.home());
        }
        let _lock = files::lock(&self.home.toolchains())?;
        let folder = self.folder(name).ok_or_else(|| not_installed(name))?;
        self.retire(&folder, || Ok(()))
    }

    /// Adds an installed toolchain to the mirror in `folder`.
    pub fn publish(&self, name: &str, folder: &Path, report: Report) -> Result<Offer> {
        begin(report, &format!("Packing {name}"));
        mirror::publish(
            &self.folder(name).ok_or_else(|| not_installed(name))?,
            folder,
        )
    }

    /// Installs a toolchain made on this machine, in place of one of the same name.
    pub(crate) fn adopt(&self, name: &str, made: &Path) -> Result<PathBuf> {
        let _lock = files::lock(&self.home.toolchains())?;
        self.place(name, |stage| files::copy_folder(made, stage))
    }

    /// Fills a hidden folder and then renames it to `name`. The caller holds the lock, so whatever
    /// is in the hidden folder at the start was left by a killed process.
    pub(crate) fn place(
        &self,
        name: &str,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let stage = self.home.toolchains().join(".incoming");
        let folder = self.home.toolchains().join(name);
        if folder.exists() && self.folder(name).is_none() && fs::remove_dir(&folder).is_err() {
            let folder = folder.display();
            return Err(Error::Request(format!(
                "{folder} is not a toolchain, so it is not replaced; move it away"
            )));
        }
        files::renew_folder(&stage)?;
        let placed =
            fill(&stage).and_then(|()| self.retire(&folder, || Ok(fs::rename(&stage, &folder)?)));
        files::remove_folder(&stage)?;
        placed.map(|()| folder)
    }

    /// Moves `folder` away, if it is there, runs `replace`, and deletes what is no longer used.
    fn retire(&self, folder: &Path, replace: impl FnOnce() -> Result<()>) -> Result<()> {
        let old = pack::read_manifest(folder).ok();
        let bin = self.home.toolchains().join(".outgoing");
        files::remove_folder(&bin)?;
        if folder.exists() {
            fs::rename(folder, &bin)?;
        }
        replace()?;
        files::remove_folder(&bin)?;
        if let Some(old) = old {
            self.remove_unused_code(&old);
        }
        Ok(())
    }

    /// Native code is a cache, so a failure here costs only disk space.
    pub(crate) fn remove_unused_code(&self, old: &Manifest) {
        let Ok(installed) = self.installed() else {
            return;
        };
        let used = Vec::from_iter(
            installed
                .iter()
                .flat_map(Manifest::modules)
                .map(|it| &it.sha256),
        );
        for module in old
            .modules()
            .filter(|module| !used.contains(&&module.sha256))
        {
            let _ = repro_sandbox::remove_code(&self.home.compiled(), module);
        }
    }

    pub(crate) fn known_offers(&self) -> Option<Vec<Offer>> {
        match &self.mirror {
            Some(mirror) => mirror.known_offers(&self.home),
            None => Some(Vec::new()),
        }
    }
}

fn not_installed(name: &str) -> Error {
    Error::NotInstalled {
        name: name.escape_debug().to_string(),
    }
}

/// Both lists as one, oldest first. An installed toolchain hides an offer of the same name.
fn merge(mut manifests: Vec<Manifest>, offers: Vec<Offer>) -> Vec<Manifest> {
    for offer in offers {
        if !manifests
            .iter()
            .any(|known| known.name == offer.manifest.name)
        {
            manifests.push(offer.manifest);
        }
    }
    manifests.sort_by_cached_key(Manifest::version);
    manifests
}

/// The releases that fit, or else the installed toolchains that do.
fn prefer_releases(
    mut installed: Vec<Manifest>,
    offers: Vec<Offer>,
    fits: impl Fn(&Manifest) -> bool,
) -> Vec<Manifest> {
    let mut releases = merge(installed.clone(), offers);
    releases.retain(|manifest| manifest.is_release() && fits(manifest));
    installed.retain(|manifest| manifest.host.is_linux() && fits(manifest));
    if releases.is_empty() {
        installed
    } else {
        releases
    }
}

fn choose(installed: Vec<Manifest>, offers: Vec<Offer>, spec: Option<&str>) -> Option<Manifest> {
    let Some(spec) = spec else {
        return prefer_releases(installed, offers, |_| true).pop();
    };
    if let Some(offer) = offers.iter().find(|offer| offer.manifest.name == spec) {
        return Some(offer.manifest.clone());
    }
    if spec == "starter" {
        return installed
            .into_iter()
            .rfind(|manifest| manifest.is_starter() && manifest.has_tool("FileCheck"));
    }
    let numbers = spec
        .trim_start_matches("llvm-")
        .split('.')
        .map(|number| number.parse().ok());
    let wanted: Vec<u32> = numbers.collect::<Option<_>>()?;
    prefer_releases(installed, offers, |manifest| {
        manifest.version().starts_with(&wanted)
    })
    .pop()
}
