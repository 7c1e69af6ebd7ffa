//! Mirrors: a folder or an HTTP address with `index.json` and packs.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use fs_err::{self as fs, File};
use repro_sandbox::manifest::Manifest;
use serde::{Deserialize, Serialize};

use crate::download::{Location, Pinned};
use crate::{Amount, Error, Home, Progress, Report, Result, files, pack};

const INDEX: &str = "index.json";
const INDEX_FORMAT: u32 = 1;
const MAX_INDEX: u64 = 32 << 20;
pub(crate) const MAX_PACK: u64 = 2 << 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mirror(Location);

/// One pack in a mirror's index.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub file: String,
    pub size: u64,
    pub sha256: String,
    pub manifest: Manifest,
}

#[derive(Serialize, Deserialize)]
struct Index {
    format: u32,
    toolchains: Vec<Offer>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    mirror: Option<String>,
}

impl Mirror {
    /// The mirror that `REPRO_MIRROR` names, or else the config file. An empty value means none.
    pub fn configured(home: &Home) -> Result<Option<Self>> {
        if let Some(location) = std::env::var_os("REPRO_MIRROR") {
            return Ok(Self::parse(&location.to_string_lossy(), Path::new("")));
        }
        let path = home.config_file();
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            result => result?,
        };
        let config: Config =
            toml::from_str(&text).map_err(|error| Error::invalid(path.display(), error))?;
        let base = path.parent().unwrap_or(&path);
        Ok(config
            .mirror
            .and_then(|location| Self::parse(&location, base)))
    }

    /// Reads an address or a folder, which is relative to `base`.
    pub fn parse(location: &str, base: &Path) -> Option<Self> {
        let location = location.trim();
        let location = location.strip_suffix("/index.json").unwrap_or(location);
        Location::parse(location, base).map(Self)
    }

    /// What the mirror offers now.
    pub(crate) fn offers(&self, home: &Home) -> Result<Vec<Offer>> {
        let bytes = self.read_index()?;
        let offers = parse_index(&bytes, &self.0.address(INDEX))?;
        if let Some(copy) = self.index_copy(home) {
            // The copy only saves a request later, so a read-only home is no reason to fail.
            let _ = files::update(&copy, bytes);
        }
        Ok(offers)
    }

    /// What the mirror offered when it was last asked, without using the network.
    pub(crate) fn known_offers(&self, home: &Home) -> Option<Vec<Offer>> {
        let bytes = match self.index_copy(home) {
            Some(copy) => fs::read(copy).ok()?,
            None => self.read_index().ok()?,
        };
        parse_index(&bytes, INDEX).ok()
    }

    pub(crate) fn download(&self, offer: &Offer, home: &Home, report: Report) -> Result<File> {
        let total = offer.size;
        if total > MAX_PACK {
            return Err(self
                .0
                .failure(&offer.file, "it is larger than the limit of 2 GiB"));
        }
        let pack = Pinned {
            path: &offer.file,
            size: total,
            sha256: &offer.sha256,
        };
        let phase = &format!("Downloading {}", offer.manifest.name);
        self.0.fetch(&pack, home, &|done| {
            let amount = Amount::Bytes { done, total };
            report(Progress { phase, amount });
        })
    }

    pub(crate) fn within(&self, folder: &str) -> Location {
        match &self.0 {
            Location::Folder(top) => Location::Folder(top.join(folder)),
            Location::Http(top) => Location::Http(format!("{top}/{folder}")),
        }
    }

    fn read_index(&self) -> Result<Vec<u8>> {
        self.0.read(INDEX, MAX_INDEX)
    }

    fn index_copy(&self, home: &Home) -> Option<PathBuf> {
        let Location::Http(address) = &self.0 else {
            return None;
        };
        let name = format!("{}.json", &files::sha256_of_bytes(address)[..16]);
        Some(home.cache().join("indexes").join(name))
    }
}

impl fmt::Display for Mirror {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Adds the toolchain in `toolchain` to the mirror in `folder`, in place of one of the same name.
pub(crate) fn publish(toolchain: &Path, folder: &Path) -> Result<Offer> {
    let mut manifest = pack::read_manifest(toolchain)?;
    // A path on the publisher's machine is no business of the mirror's users.
    manifest.source.path = None;
    let _lock = files::lock(folder)?;
    let mut toolchains = index_in(folder)?;
    let file = format!("{}.tar.zst", manifest.name);
    let path = folder.join(&file);
    files::replace(&path, |output| pack::write(toolchain, &manifest, output))?;
    let offer = Offer {
        file,
        size: fs::metadata(&path)?.len(),
        sha256: files::sha256(&path)?,
        manifest,
    };
    toolchains.retain(|other| other.manifest.name != offer.manifest.name);
    toolchains.push(offer.clone());
    toolchains.sort_by(|left, right| left.file.cmp(&right.file));
    write_index(folder, toolchains)?;
    Ok(offer)
}

pub(crate) fn index_at(place: &Location) -> Result<Vec<Offer>> {
    parse_index(&place.read(INDEX, MAX_INDEX)?, &place.address(INDEX))
}

/// A folder with no index yet offers nothing.
pub(crate) fn index_in(folder: &Path) -> Result<Vec<Offer>> {
    let path = folder.join(INDEX);
    match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        bytes => parse_index(&bytes?, &path.to_string_lossy()),
    }
}

pub(crate) fn write_index(folder: &Path, toolchains: Vec<Offer>) -> Result<()> {
    let index = Index {
        format: INDEX_FORMAT,
        toolchains,
    };
    files::replace(&folder.join(INDEX), |output| {
        output.write_all((serde_json::to_string_pretty(&index)? + "\n").as_bytes())
    })
}

fn parse_index(bytes: &[u8], what: &str) -> Result<Vec<Offer>> {
    let index: Index = pack::parse_versioned(bytes, what, INDEX_FORMAT)?;
    for offer in &index.toolchains {
        pack::check_manifest(&offer.manifest, what)?;
        if !pack::is_plain_name(&offer.file) {
            return Err(Error::invalid(
                what,
                format!("{:?} is not a plain name", offer.file),
            ));
        }
    }
    Ok(index.toolchains)
}
