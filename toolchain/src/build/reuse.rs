//! Finds a commit that was built before: installed, stored here, or stored in the mirror.

use std::collections::BTreeSet;
use std::process::Command;

use fs_err as fs;
use repro_sandbox::manifest::Manifest;

use super::jail::Jail;
use super::ninja::shell_line;
use super::source::Sources;
use super::{Origin, Request, Variant};
use crate::download::Location;
use crate::host::{self, Compilers};
use crate::progress::begin;
use crate::{Offer, Report, Result, Store, files, pack};

impl Store {
    /// The commits of which a build with all that `request` asks for takes only seconds to get.
    pub fn commits_at_hand(&self, request: &Request) -> Result<BTreeSet<String>> {
        let stored = self.stored_commits()?.map(|(_, offer)| offer.manifest);
        let all = self.installed()?.into_iter().chain(stored);
        let fitting = all.filter(|built| request.is_met_by(built));
        Ok(fitting.filter_map(|built| built.source.commit).collect())
    }

    /// A commit never changes, so any build of it that has all that is asked for will do.
    pub(super) fn reuse(&self, request: &Request, report: Report) -> Result<Option<Manifest>> {
        if !matches!(request.origin, Origin::Commit { .. }) {
            return Ok(None);
        }
        let sources = Sources::locate(&request.origin, self.home(), report)?;
        let fits = |built: &Manifest| {
            built.source.commit == sources.record.commit && request.is_met_by(built)
        };
        if let Some(installed) = self.installed()?.into_iter().find(fits) {
            return Ok(Some(installed));
        }
        let mut stored = self.stored_commits()?.filter(|(_, it)| fits(&it.manifest));
        // What is stored is only a cache, so a build takes the place of one that is damaged.
        Ok(stored.find_map(|stored| self.restore(&stored, request.jailed, report).ok()))
    }

    /// Installs the stored build of this name, if there is one and it is not installed.
    pub fn install_stored(&self, name: &str, report: Report) -> Result<()> {
        if !self.installed()?.iter().any(|it| it.name == name)
            && let Some(stored) = self
                .stored_commits()?
                .find(|(_, it)| it.manifest.name == name)
        {
            self.restore(&stored, true, report)?;
        }
        Ok(())
    }

    fn restore(
        &self,
        stored: &(Location, Offer),
        jailed: bool,
        report: Report,
    ) -> Result<Manifest> {
        let compilers = Compilers::find(jailed.then_some(Jail::NEEDS).as_slice())?;
        let work = self.home().cache().join("restoring");
        let _lock = files::lock(&work)?;
        let [folder, objects] = ["pack", "objects"].map(|name| work.join(name));
        files::renew_folder(&objects)?;
        files::remove_folder(&folder)?;
        fs::create_dir_all(folder.join(pack::ROOT))?;
        let inputs = (self.commits()).restore(stored, [&folder, &objects], self, report)?;

        begin(report, "Linking");
        fs::write(objects.join("link.rsp"), shell_line(&inputs.arguments()))?;
        let mut link = Command::new(compilers.path("wasm-ld"));
        link.current_dir(&objects).args(["@link.rsp", "-o", "out"]);
        let jail = Jail {
            readable: vec![compilers.prefix()],
            writable: vec![objects.clone()],
        };
        if jailed {
            link = jail.around(&link)?;
        }
        host::output(&mut link)?;
        jail.sweep()?;

        let mut manifest = stored.1.manifest.clone();
        // Another release of the linker may give other bytes.
        manifest.module.sha256 = files::sha256(&objects.join("out"))?;
        fs::rename(objects.join("out"), folder.join(&manifest.module.path))?;
        pack::write_manifest(&folder, &manifest)?;
        self.adopt(&manifest.name, &folder)?;
        files::remove_all(vec![folder, objects])?;
        Ok(manifest)
    }
}

impl Request {
    /// Whether `built`, if it is of the same commit, makes this build needless.
    fn is_met_by(&self, built: &Manifest) -> bool {
        let is_explicit = !self.tools.is_empty() && !self.targets.is_empty();
        (is_explicit && self.is_plain())
            && !built.source.modified
            && Variant::of(built) == self.variant
            && self.tools.iter().all(|tool| built.has_tool(tool))
            && self.targets.iter().all(|it| built.targets.contains(it))
    }
}
