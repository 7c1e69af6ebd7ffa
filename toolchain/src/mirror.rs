//! Mirrors: a folder or an HTTP address with `index.json` and packs.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use repro_sandbox::manifest::Manifest;
use serde::{Deserialize, Serialize};

use crate::error::IoContext;
use crate::{Amount, Error, Home, Progress, Report, Result, files, pack};

const INDEX: &str = "index.json";
const INDEX_FORMAT: u32 = 1;
const MAX_INDEX: u64 = 32 << 20;
const MAX_PACK: u64 = 2 << 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mirror {
    Folder(PathBuf),
    /// An address with no `/` at its end.
    Http(String),
}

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
            result => result.doing("read", &path)?,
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
        let scheme = location
            .split_once("://")
            .map(|(scheme, _)| scheme.to_lowercase());
        match scheme.as_deref() {
            _ if location.is_empty() => None,
            Some("http" | "https") => Some(Self::Http(location.trim_end_matches('/').to_owned())),
            _ => Some(Self::Folder(
                base.join(location.trim_start_matches("file://")),
            )),
        }
    }

    /// What the mirror offers now.
    pub(crate) fn offers(&self, home: &Home) -> Result<Vec<Offer>> {
        let bytes = self.read_index()?;
        let offers = parse_index(&bytes, &self.address(INDEX))?;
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

    /// Fetches a pack into a nameless file in `folder`, so that even a kill leaves nothing behind.
    pub(crate) fn download(&self, offer: &Offer, folder: &Path, report: Report) -> Result<File> {
        let total = offer.size;
        if total > MAX_PACK {
            return Err(self.failure(&offer.file, "it is larger than the limit of 2 GiB"));
        }
        let mut source = self
            .open(&offer.file, Duration::from_secs(3600))?
            .take(total + 1);
        let mut file = tempfile::tempfile_in(folder).doing("write in", folder)?;
        let phase = &format!("Downloading {}", offer.manifest.name);
        let mut buffer = vec![0; 1 << 16];
        let mut done = 0;
        let cut_off = |done, cause: &dyn fmt::Display| {
            let reason = format!("it was cut off after {done} of {total} bytes ({cause})");
            self.failure(&offer.file, reason)
        };
        loop {
            let length = source
                .read(&mut buffer)
                .map_err(|error| cut_off(done, &error))?;
            if length == 0 {
                break;
            }
            file.write_all(&buffer[..length])
                .doing("save the download in", folder)?;
            done += length as u64;
            let amount = Amount::Bytes { done, total };
            report(Progress { phase, amount });
        }
        if done < total {
            return Err(cut_off(done, &"the file ended early"));
        }
        let found = file.rewind().and_then(|()| files::sha256_of_reader(&file));
        let found = found.doing("read in", folder)?;
        files::check_hash(&self.address(&offer.file), &offer.sha256, found)?;
        file.rewind().doing("read in", folder)?;
        Ok(file)
    }

    fn read_index(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(INDEX, Duration::from_secs(60))?
            .take(MAX_INDEX)
            .read_to_end(&mut bytes)
            .map_err(|error| self.failure(INDEX, error))?;
        Ok(bytes)
    }

    fn index_copy(&self, home: &Home) -> Option<PathBuf> {
        let Self::Http(address) = self else {
            return None;
        };
        let name = format!("{}.json", &files::sha256_of_bytes(address)[..16]);
        Some(home.cache().join("indexes").join(name))
    }

    fn open(&self, file: &str, patience: Duration) -> Result<Box<dyn Read>> {
        match self {
            Self::Folder(folder) => match File::open(folder.join(file)) {
                Ok(opened) => Ok(Box::new(opened)),
                Err(error) => Err(self.failure(file, error)),
            },
            Self::Http(address) => {
                let response = ureq::get(format!("{address}/{file}"))
                    .config()
                    .timeout_connect(Some(Duration::from_secs(15)))
                    .timeout_recv_response(Some(Duration::from_secs(30)))
                    .timeout_recv_body(Some(patience))
                    .build()
                    .call()
                    .map_err(|error| self.failure(file, error))?;
                Ok(Box::new(response.into_body().into_reader()))
            }
        }
    }

    fn address(&self, file: &str) -> String {
        format!("{self}/{file}")
    }

    fn failure(&self, file: &str, reason: impl ToString) -> Error {
        Error::Fetch {
            address: self.address(file),
            reason: reason.to_string(),
        }
    }
}

/// Shows the location without any password in it.
impl fmt::Display for Mirror {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(formatter),
            Self::Http(address) => {
                let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
                let authority = rest.split('/').next().unwrap_or(rest);
                let host = authority.rfind('@').map_or(0, |at| at + 1);
                write!(formatter, "{scheme}://{}", &rest[host..])
            }
        }
    }
}

/// Adds the toolchain in `toolchain` to the mirror in `folder`, in place of one of the same name.
pub(crate) fn publish(toolchain: &Path, folder: &Path) -> Result<Offer> {
    let mut manifest = pack::read_manifest(toolchain)?;
    // A path on the publisher's machine is no business of the mirror's users.
    manifest.source.path = None;
    let _lock = files::lock(folder)?;
    let index_path = folder.join(INDEX);
    let mut toolchains = match fs::read(&index_path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => parse_index(
            &bytes.doing("read", &index_path)?,
            &index_path.to_string_lossy(),
        )?,
    };
    let file = format!("{}.tar.zst", manifest.name);
    let path = folder.join(&file);
    files::replace(&path, |output| pack::write(toolchain, &manifest, output))?;
    let offer = Offer {
        file,
        size: fs::metadata(&path).doing("read", &path)?.len(),
        sha256: files::sha256(&path)?,
        manifest,
    };
    toolchains.retain(|other| other.manifest.name != offer.manifest.name);
    toolchains.push(offer.clone());
    toolchains.sort_by(|left, right| left.file.cmp(&right.file));
    let index = Index {
        format: INDEX_FORMAT,
        toolchains,
    };
    files::replace(&index_path, |output| {
        output.write_all((serde_json::to_string_pretty(&index)? + "\n").as_bytes())
    })?;
    Ok(offer)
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
