//! What a toolchain's name means, whatever its kind, and how it is opened.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use repro_sandbox::manifest::Manifest;
use repro_sandbox::{Description, Host, Kind, Toolchain};

use crate::yowasp::Package;
use crate::{Error, Folders, Result, Store, native};

/// One toolchain that can be named.
#[derive(Clone, Debug)]
pub struct Listed {
    pub description: Description,
    /// The bytes that its first use downloads, unless it is installed.
    pub download: Option<u64>,
    /// What it says about itself, if it is a pack.
    pub manifest: Option<Manifest>,
}

impl Store {
    /// The kind that version numbers, `all` and the default mean. A starter is too little to prefer packs for.
    pub fn kind(&self) -> Kind {
        let has_packs = || {
            self.known_offers().is_none_or(|offers| !offers.is_empty())
                || !self
                    .installed()
                    .is_ok_and(|all| all.iter().all(Manifest::is_starter))
        };
        match self.prefers_native || (native::IS_SUPPORTED && !has_packs()) {
            true => Kind::Native,
            false => Kind::Pack,
        }
    }

    /// The toolchain that a name, a version or a folder means; by default the newest. This downloads
    /// at most a mirror's index.
    pub fn resolve(&self, spec: Option<&str>) -> Result<Description> {
        let Some(spec) = spec.map(str::trim) else {
            return match self.kind() {
                Kind::Pack => Ok(self.select(None)?.description()),
                Kind::Native => self
                    .releases_of(Kind::Native)?
                    .pop()
                    .ok_or(Error::NoToolchains),
            };
        };
        if self.folder(spec).is_none() {
            if let Some(base) = spec.strip_suffix(Host::Windows.toolchain_suffix())
                && self.allowed(spec).is_none_or(|folder| !folder.is_dir())
            {
                return match self.select(Some(spec)) {
                    Ok(offered) => Ok(offered.description()),
                    Err(_) => self.on_host(self.resolve(Some(base))?, Host::Windows),
                };
            }
            let is_named = spec.starts_with(native::PREFIX);
            let is_number = spec.starts_with(|first: char| first.is_ascii_digit());
            if let Some(release) = native::find(spec)
                && (is_named || (is_number && self.kind() == Kind::Native))
            {
                return Ok(release.description());
            } else if let Some(package) = Package::find(spec) {
                return Ok(package.manifest().description());
            } else if spec.contains('/') || spec.starts_with('.') {
                return self.describe_folder(spec);
            } else if is_number && self.prefers_native {
                return Err(self.no_match(spec));
            }
        }
        match self.select(Some(spec)) {
            Err(Error::NoMatch { .. } | Error::NoToolchains) if self.allowed(spec).is_some() => {
                self.describe_folder(spec)
            }
            Err(Error::NoMatch { .. } | Error::NoToolchains) => Err(self.no_match(spec)),
            selected => Ok(selected?.description()),
        }
    }

    /// The toolchain that is like `toolchain`, but for `host`. If there is none, it is
    /// [absent](Description::absent_on).
    pub fn on_host(&self, toolchain: Description, host: Host) -> Result<Description> {
        if toolchain.host == host {
            return Ok(toolchain);
        } else if host.is_linux() {
            return self.resolve(Some(
                toolchain
                    .name
                    .trim_end_matches(toolchain.host.toolchain_suffix()),
            ));
        }
        let absent = toolchain.absent_on(host);
        let is_of_release = |it: &Description| {
            it.name == format!("llvm-{}{}", it.llvm_version, host.toolchain_suffix())
                && it.major() == toolchain.major()
                && toolchain.is_release()
        };
        let all = self.catalog()?.0.into_iter().map(|it| it.description);
        let fitting =
            all.filter(|it| it.host == host && (it.name == absent.name || is_of_release(it)));
        Ok(fitting
            .max_by_key(|it| it.name == absent.name)
            .unwrap_or(absent))
    }

    /// Each of `toolchains` on each of `hosts`, or with none as it is.
    pub fn on_hosts(
        &self,
        toolchains: Vec<Description>,
        hosts: &[Host],
    ) -> Result<Vec<Description>> {
        let mut all = Vec::new();
        for toolchain in toolchains {
            let own = hosts.is_empty().then_some(toolchain.host);
            for host in hosts.iter().chain(&own) {
                let found = self.on_host(toolchain.clone(), *host)?;
                all.extend((!all.contains(&found)).then_some(found));
            }
        }
        Ok(all)
    }

    /// The toolchains that `specs` mean, each once. They may include `all`, and none means the newest.
    pub fn resolve_many(&self, specs: &[String]) -> Result<Vec<Description>> {
        let mut all = Vec::new();
        for spec in specs {
            let meant = match spec.trim() {
                "all" => self.releases_of(self.kind())?,
                spec => vec![self.resolve(Some(spec))?],
            };
            for toolchain in meant {
                if !all.contains(&toolchain) {
                    all.push(toolchain);
                }
            }
        }
        if specs.is_empty() {
            all.push(self.resolve(None)?);
        }
        Ok(all)
    }

    /// The toolchains of one kind that `all` and a bisection use, oldest first.
    pub fn releases_of(&self, kind: Kind) -> Result<Vec<Description>> {
        Ok(match kind {
            Kind::Pack => self.releases()?.iter().map(Manifest::description).collect(),
            Kind::Native => native::releases()
                .iter()
                .map(|it| it.description())
                .collect(),
        })
    }

    /// Packs oldest first, then native releases, then the folders that were named. If the mirror
    /// cannot be reached, its error comes with the rest.
    pub fn catalog(&self) -> Result<(Vec<Listed>, Option<Error>)> {
        let (offers, mirror_error) = self
            .offered()
            .map_or_else(|error| (Vec::new(), Some(error)), |offers| (offers, None));
        let pack = |manifest: Manifest, download| Listed {
            description: manifest.description(),
            download,
            manifest: Some(manifest),
        };
        let mut all = Vec::from_iter(self.installed()?.into_iter().map(|it| pack(it, None)));
        let offers = offers
            .into_iter()
            .filter(|it| self.folder(&it.manifest.name).is_none());
        all.extend(offers.map(|offer| pack(offer.manifest, Some(offer.size))));
        all.sort_by_cached_key(|listed| listed.description.version());
        all.extend(native::releases().iter().map(|release| Listed {
            description: release.description(),
            download: (!release.is_installed(self.home())).then(|| release.download_size()),
            manifest: None,
        }));
        if let Folders::Only(folders) = &self.folders {
            for folder in folders {
                let description = native::Folder::examine(folder, self.home())?.description;
                all.push(Listed {
                    description,
                    download: None,
                    manifest: None,
                });
            }
        }
        Ok((all, mirror_error))
    }

    /// The native release nearest to `toolchain`'s version that has these tools and targets.
    pub fn native_with(
        &self,
        toolchain: &Description,
        tools: &[String],
        targets: &[String],
    ) -> Option<Description> {
        let fits = |it: &Description| {
            tools.iter().all(|tool| it.has_tool(tool))
                && targets.iter().all(|target| it.targets.contains(target))
        };
        let releases = native::releases().iter().rev().map(|it| it.description());
        releases
            .filter(fits)
            .min_by_key(|it| it.major().abs_diff(toolchain.major()))
    }

    /// Opens a toolchain that [`Self::resolve`] gave. A pack is fetched now if it is not installed,
    /// and each part of a native release when a test first needs it.
    pub fn open(&self, toolchain: &Description) -> Result<Toolchain> {
        let fetcher = native::Fetcher::new(self.home(), &self.reporter);
        Ok(self
            .open_tools(toolchain, fetcher.clone())?
            .with_supplies(Arc::new(fetcher)))
    }

    fn open_tools(&self, toolchain: &Description, fetcher: native::Fetcher) -> Result<Toolchain> {
        let name = &toolchain.name;
        if toolchain.is_absent() {
            return Ok(Toolchain::absent(toolchain.clone()));
        } else if toolchain.kind == Kind::Native {
            return Ok(match native::find(name) {
                Some(release) => Toolchain::native(
                    release.description(),
                    Arc::new(release.installation(fetcher)),
                ),
                None => native::Folder::examine(Path::new(name), self.home())?.open(fetcher),
            });
        }
        let folder = match (self.folder(name), Package::find(name)) {
            (Some(folder), _) => folder,
            (None, Some(package)) => {
                self.reporting(|report| self.install_yowasp(package, report))?
            }
            (None, None) => self.reporting(|report| self.install(name, report))?,
        };
        let pack = Toolchain::open(&folder, &self.home().compiled())?;
        Ok(if self.quick_start {
            pack.with_quick_start()
        } else {
            pack
        })
    }

    fn describe_folder(&self, spec: &str) -> Result<Description> {
        let folder = self.allowed(spec).ok_or_else(|| self.no_match(spec))?;
        Ok(native::Folder::examine(&folder, self.home())?.description)
    }

    /// Where only some folders may be named, no other path is even looked at.
    fn allowed(&self, spec: &str) -> Option<PathBuf> {
        match &self.folders {
            Folders::Any => {
                Some(PathBuf::from(spec)).filter(|it| it.is_dir() || spec.contains('/'))
            }
            Folders::Only(folders) => {
                let is_meant = |folder: &&PathBuf| {
                    native::Folder::name(folder).is_ok_and(|it| it == spec)
                        || *folder == Path::new(spec)
                };
                folders.iter().find(is_meant).cloned()
            }
        }
    }

    fn no_match(&self, spec: &str) -> Error {
        let listed = self.catalog().into_iter().flat_map(|(all, _)| all);
        Error::NoMatch {
            spec: spec.escape_debug().to_string(),
            known: listed.map(|it| it.description.name).collect(),
        }
    }
}
