//! Deletes a bundle so that nothing that it printed can be read any more.
//!
//! Outcome caches are on the workers' hosts, and their entries do not say which bundle they came
//! from. They are always safe to lose, so a deletion empties them all.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use repro_toolchain::Home;
use sqlx::Row;
use tokio::task::spawn_blocking;

use super::Storage;
use super::blobs::private_folder;
use crate::{Error, Result, id};

impl Storage {
    /// Deletes a bundle with its jobs and results, and says whether it was there. Each step is done
    /// either way, so that asking again finishes a deletion that was cut short.
    pub async fn delete_bundle(&self, id: &str, home: &Home) -> Result<bool> {
        if !id::is_valid(id) {
            return Ok(false);
        }
        let database = &self.database;
        let mut transaction = database.writer.begin().await?;
        let delete = database.query("DELETE FROM bundles WHERE id = $1").bind(id);
        let was_there = delete.execute(&mut *transaction).await?.rows_affected() > 0;
        if was_there {
            let update = database.query("UPDATE last_deletion SET id = $1");
            update.bind(id::random()).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        self.blobs.delete(id).await?;
        self.follow_deletions(home).await?;
        database.rewrite().await?;
        Ok(was_there)
    }

    /// Empties the outcome cache in `home` if a bundle has been deleted since this last did so.
    pub(crate) async fn follow_deletions(&self, home: &Home) -> Result<()> {
        let select = self.database.query("SELECT id FROM last_deletion");
        let last: String = select.fetch_one(&self.database.reader).await?.get(0);
        let folder = super::own_folder(home);
        let record = folder.join("last-deletion");
        if last.is_empty() || fs::read_to_string(&record).is_ok_and(|seen| seen == last) {
            return Ok(());
        }
        empty_outcome_cache(home).await?;
        private_folder(&folder)?;
        fs::write(&record, last).map_err(Error::io(format!("write {}", record.display())))
    }

    /// A task runs on for a moment after its bundle is deleted, and may add to the cache then.
    pub(crate) async fn forget_if_deleted(&self, bundle: &str, home: &Home) -> Result<()> {
        match self.bundle_name(bundle).await? {
            Some(_) => Ok(()),
            None => empty_outcome_cache(home).await,
        }
    }
}

async fn empty_outcome_cache(home: &Home) -> Result<()> {
    let folder = home.outcomes();
    let action = format!("empty {}", folder.display());
    let emptied = spawn_blocking(move || remove_files(&folder)).await?;
    emptied.map_err(Error::io(action))
}

/// The folders stay, since other runs may be writing into them.
fn remove_files(folder: &Path) -> io::Result<()> {
    let unless_gone = |result: io::Result<()>| match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    };
    let remove = |entry: fs::DirEntry| match entry.file_type()?.is_dir() {
        true => remove_files(&entry.path()),
        false => fs::remove_file(entry.path()),
    };
    let entries = folder.read_dir();
    unless_gone(entries.and_then(|mut all| all.try_for_each(|it| unless_gone(remove(it?)))))
}
