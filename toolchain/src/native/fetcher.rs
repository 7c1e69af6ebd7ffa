//! Makes folders of conda's packages.
//!
//! Each package is unpacked once, and a *view* holds hard links to the files of several. A test gets
//! the view of exactly the packages that it asked for, so what else is installed plays no part.

use std::io::{self, BufReader, Read};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fs_err as fs;
use rattler_conda_types::{Channel, ChannelConfig};
use walkdir::WalkDir;

use super::lock;
use super::placement::Placement;
use crate::download::Location;
use crate::error::IoContext;
use crate::{Amount, Error, Home, Progress, Reporter, Result, files};

#[derive(Clone)]
pub struct Fetcher {
    pub(super) home: Home,
    reporter: Reporter,
}

/// What a view is made of.
pub struct Recipe<'a> {
    /// The folder that its packages are kept in, and what to call it while it is fetched.
    pub owner: &'a str,
    pub packages: Vec<&'static String>,
    pub placement: Placement,
}

const PACKAGES: &str = "packages";
/// Changes whenever a placement does.
const LAYOUT: &str = "1";

impl Fetcher {
    pub fn new(home: &Home, reporter: &Reporter) -> Self {
        let (home, reporter) = (home.clone(), reporter.clone());
        Self { home, reporter }
    }

    /// The view's folder, which appears whole or not at all. `finish` may add to a new one.
    pub fn view(
        &self,
        recipe: &Recipe,
        finish: impl FnOnce(&Path) -> io::Result<()>,
    ) -> Result<PathBuf> {
        let view = recipe.location(&self.home);
        if view.exists() {
            return Ok(view);
        }
        let owner = self.home.native().join(recipe.owner);
        let _lock = files::lock(&owner)?;
        if !view.exists() {
            let fetched = self.fetch(recipe, &owner.join(PACKAGES));
            (self.reporter)(None);
            let stage = owner.join("incoming");
            files::renew_folder(&stage)?;
            for package in fetched? {
                link_files(&package, &stage, recipe.placement).doing("install", &package)?;
            }
            finish(&stage).doing("install", &view)?;
            fs::rename(stage, &view)?;
        }
        Ok(view)
    }

    /// The folder of each package. Those that are not here yet are fetched at once.
    fn fetch(&self, recipe: &Recipe, parent: &Path) -> Result<Vec<PathBuf>> {
        let folder_of =
            |path: &'static String| parent.join(format!("{LAYOUT}-{}", lock::pinned(path).sha256));
        let mut wanted = recipe.packages.clone();
        wanted.retain(|path| !folder_of(path).exists());
        wanted.sort();
        wanted.dedup();
        let (channel, phase) = (
            &channel()?,
            &format!("Fetching {} from conda-forge", recipe.owner),
        );
        let total = wanted.iter().map(|path| lock::pinned(path).size).sum();
        let arrived = &Vec::from_iter(wanted.iter().map(|_| AtomicU64::new(0)));
        let fetch = |path: &'static String, own: &AtomicU64| {
            let file = channel.fetch(&lock::pinned(path), &self.home, &|bytes| {
                own.store(bytes, Relaxed);
                let done = arrived.iter().map(|it| it.load(Relaxed)).sum();
                (self.reporter)(Some(Progress {
                    phase,
                    amount: Amount::Bytes { done, total },
                }));
            })?;
            let (folder, stage) = (folder_of(path), folder_of(path).with_extension("partial"));
            files::renew_folder(&stage)?;
            unpack(path, file.into(), &stage, recipe.placement).doing("unpack", path)?;
            Ok::<_, Error>(fs::rename(stage, folder)?)
        };
        std::thread::scope(|scope| {
            let threads = wanted
                .iter()
                .zip(arrived)
                .map(|(path, own)| scope.spawn(|| fetch(path, own)));
            let mut threads = Vec::from_iter(threads).into_iter();
            threads.try_for_each(|it| {
                it.join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })?;
        Ok(recipe.packages.iter().map(|path| folder_of(path)).collect())
    }
}

impl Recipe<'_> {
    pub fn location(&self, home: &Home) -> PathBuf {
        let key = files::sha256_of_bytes(format!("{LAYOUT} {:?}", self.packages));
        home.native().join(self.owner).join(&key[..16])
    }
}

/// conda-forge, or the copy of it that `REPRO_CONDA_CHANNEL` names: a channel, an address or a folder.
fn channel() -> Result<Location> {
    let name = std::env::var("REPRO_CONDA_CHANNEL")
        .ok()
        .filter(|name| !name.is_empty());
    let config = ChannelConfig::default_with_root_dir(std::env::current_dir().unwrap_or_default());
    let channel = Channel::from_str(name.as_deref().unwrap_or("conda-forge"), &config);
    let address = channel
        .map_err(|error| Error::invalid("REPRO_CONDA_CHANNEL", error))?
        .base_url;
    Ok(match address.url().to_file_path() {
        Ok(folder) if address.url().scheme() == "file" => Location::Folder(folder),
        _ => Location::Http(address.as_str().trim_end_matches('/').to_owned()),
    })
}

/// A `.conda` file is a zip archive that stores a `pkg-*.tar.zst`. Older packages are `.tar.bz2`.
fn unpack(name: &str, file: std::fs::File, folder: &Path, placement: Placement) -> io::Result<()> {
    let unpack_tar = |tar: &mut dyn Read| {
        tar::Archive::new(tar).entries()?.try_for_each(|entry| {
            let mut entry = entry?;
            match entry.path()?.to_str().and_then(placement) {
                Some(_) => entry.unpack_in(folder).map(drop),
                None => Ok(()),
            }
        })
    };
    if !name.ends_with(".conda") {
        return unpack_tar(&mut bzip2::bufread::MultiBzDecoder::new(BufReader::new(
            file,
        )));
    }
    let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
    let archive = rawzip::ZipArchive::from_file(file, &mut buffer).map_err(io::Error::other)?;
    let mut entries = archive.entries(&mut buffer);
    while let Some(header) = entries.next_entry().map_err(io::Error::other)? {
        if header.file_path().as_ref().starts_with(b"pkg-") {
            let entry = archive
                .get_entry(header.wayfinder())
                .map_err(io::Error::other)?;
            return unpack_tar(&mut zstd::Decoder::new(entry.reader())?);
        }
    }
    Err(io::Error::other("it holds no files"))
}

/// Of two packages that have one file, the first wins.
fn link_files(package: &Path, view: &Path, placement: Placement) -> io::Result<()> {
    for entry in WalkDir::new(package) {
        let entry = entry?;
        let name = entry
            .path()
            .strip_prefix(package)
            .ok()
            .and_then(Path::to_str);
        let place = name
            .and_then(placement)
            .filter(|_| !entry.file_type().is_dir());
        if let Some(place) = place
            .map(|it| view.join(it))
            .filter(|it| it.symlink_metadata().is_err())
        {
            fs::create_dir_all(place.parent().unwrap_or(view))?;
            match entry.file_type().is_symlink() {
                true => symlink(entry.path().read_link()?, place)?,
                false => fs::hard_link(entry.path(), place)?,
            }
        }
    }
    Ok(())
}
