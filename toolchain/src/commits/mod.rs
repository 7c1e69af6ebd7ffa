//! Keeps the builds of many commits for little more than the size of their differences.
//!
//! A linked module changes all over when one function grows, so what is kept is what the linker was
//! given. The folder is a mirror of its own: `index.json` lists a [`Record`] for each build, and all
//! other files are named by their hashes.

mod record;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fs_err as fs;
use repro_sandbox::manifest::Manifest;

use self::record::Record;
use crate::download::{Location, Pinned};
use crate::link::Inputs;
use crate::mirror::{self, Offer};
use crate::progress::begin;
use crate::{Home, Report, Result, Store, files};

/// Its name in a home and in a mirror.
const FOLDER: &str = "commits";

/// A folder of stored commits.
pub struct Commits(PathBuf);

impl Store {
    /// The commits that are stored on this machine.
    pub fn commits(&self) -> Commits {
        Commits::under(self.home().cache())
    }

    /// The commits that are stored here, and then the mirror's. A mirror need not have any.
    pub(crate) fn stored_commits(&self) -> Result<impl Iterator<Item = (Location, Offer)>> {
        let at = |place: Location, offers: Vec<Offer>| {
            offers.into_iter().map(move |offer| (place.clone(), offer))
        };
        let remote = self.mirror().map(|mirror| mirror.within(FOLDER));
        let remote = remote.into_iter().flat_map(move |place| {
            let offers = mirror::index_at(&place).unwrap_or_default();
            at(place, offers)
        });
        let own = self.commits();
        Ok(at(own.location(), own.list()?).chain(remote))
    }
}

impl Commits {
    /// The disk space that a store may take, unless it is told otherwise.
    pub const BUDGET: u64 = 5 << 30;

    fn under(folder: &Path) -> Self {
        Self(folder.join(FOLDER))
    }

    fn location(&self) -> Location {
        Location::Folder(self.0.clone())
    }

    /// In the order in which they were stored.
    pub fn list(&self) -> Result<Vec<Offer>> {
        mirror::index_in(&self.0)
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.contents().iter().map(|file| size_of(file)).sum()
    }

    pub(crate) fn clear(&self) -> Result<()> {
        if self.list()?.is_empty() {
            return Ok(());
        }
        let _lock = files::lock(&self.0)?;
        mirror::write_index(&self.0, Vec::new())?;
        files::remove_all(self.contents())
    }

    /// Adds all of these to the mirror in `folder`.
    pub fn publish(&self, folder: &Path, home: &Home) -> Result<()> {
        let (published, _lock) = (Self::under(folder), files::lock(&folder.join(FOLDER))?);
        let mut offers = published.list()?;
        for mut offer in self.list()? {
            offer.manifest.source.path = None;
            if !offers.iter().any(|known| known.manifest == offer.manifest) {
                published.fetch(&self.location(), &offer, home)?;
                offers.push(offer);
            }
        }
        mirror::write_index(&published.0, offers)
    }

    /// Stores the pack in `folder`, whose module was linked from `inputs`.
    pub(crate) fn add(
        &self,
        manifest: &Manifest,
        folder: &Path,
        inputs: &Inputs,
        budget: u64,
    ) -> Result<()> {
        let _lock = files::lock(&self.0)?;
        let offers = self.list()?;
        let last = offers
            .iter()
            .rfind(|it| it.manifest.assertions == manifest.assertions);
        let after = |last: Record| Record::make(&self.0, folder, inputs, &last);
        // What is damaged only fails to save space.
        let record = last.and_then(|last| Record::read(&self.0, &last.file).and_then(after).ok());
        let record = record.map_or_else(|| after(Record::default()), Ok)?;
        let file = record.write(&self.0)?;
        let offer = Offer {
            size: size_of(&self.0.join(&file)),
            sha256: file.clone(),
            file,
            manifest: manifest.clone(),
        };
        self.enter(offers, offer, budget)
    }

    /// Writes the files of the pack that `offer` describes into `folder`, apart from its module,
    /// and what the module is linked from into `objects`.
    pub(crate) fn restore(
        &self,
        (place, offer): &(Location, Offer),
        [folder, objects]: [&Path; 2],
        store: &Store,
        report: Report,
    ) -> Result<Inputs> {
        begin(report, &format!("Restoring {}", offer.manifest.name));
        let _lock = files::lock(&self.0)?;
        let record = self.fetch(place, offer, store.home())?;
        if *place != self.location() {
            self.enter(self.list()?, offer.clone(), store.commits_budget)?;
        }
        record.extract(&self.0, folder, objects)
    }

    /// Copies the files of one build that are not here yet.
    fn fetch(&self, place: &Location, offer: &Offer, home: &Home) -> Result<Record> {
        let fetch = |name: &str, size: u64| {
            let target = self.0.join(name);
            if target.exists() {
                return Ok(());
            }
            let wanted = Pinned {
                path: name,
                size: size.min(mirror::MAX_PACK),
                sha256: name,
            };
            let mut file = place.fetch(&wanted, home, &|_| {})?;
            files::replace(&target, |output| std::io::copy(&mut file, output).map(drop))
        };
        fetch(&offer.file, offer.size)?;
        let record = Record::read(&self.0, &offer.file)?;
        (record.blobs.iter()).try_for_each(|blob| fetch(&blob.sha256, blob.size))?;
        Ok(record)
    }

    /// Lists `new`. Past the budget, the builds that were stored first go.
    fn enter(&self, mut offers: Vec<Offer>, new: Offer, budget: u64) -> Result<()> {
        offers.retain(|old| old.manifest != new.manifest);
        offers.push(new);
        if self.size() <= budget {
            return mirror::write_index(&self.0, offers);
        }
        // With a tenth to spare, the next few builds need not read every record again.
        let (mut kept, mut used, mut size) = (Vec::new(), BTreeSet::new(), 0);
        for offer in offers.into_iter().rev() {
            let Ok(record) = Record::read(&self.0, &offer.file) else {
                continue;
            };
            let names = record.blobs.into_iter().map(|blob| blob.sha256);
            let paths = names.chain([offer.file.clone()]).map(|it| self.0.join(it));
            let more = Vec::from_iter(paths.filter(|path| !used.contains(path)));
            size += more.iter().map(|path| size_of(path)).sum::<u64>();
            if size > budget / 10 * 9 && !kept.is_empty() {
                break;
            }
            used.extend(more);
            kept.insert(0, offer);
        }
        mirror::write_index(&self.0, kept)?;
        let unused = self.contents().into_iter().filter(|it| !used.contains(it));
        files::remove_all(unused.collect())
    }

    fn contents(&self) -> Vec<PathBuf> {
        files::entries_named(&self.0, |name| files::is_hex(name, 64))
    }
}

fn size_of(file: &Path) -> u64 {
    fs::metadata(file).map_or(0, |it| it.len())
}

#[cfg(test)]
mod tests;
