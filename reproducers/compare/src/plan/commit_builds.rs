//! Builds the commits that a search or a triage asks for, and removes those builds again.

use std::collections::{BTreeMap, BTreeSet};

use repro_sandbox::Cancel;
use repro_toolchain::{Error, Origin, Request, Store};

use super::answer::Event;
use super::checkout::Checkout;
use super::error::PlanError;
use crate::bisect::{Builder, Built, Needs};

/// What it installs is removed when it is dropped. The store of commits can bring that back.
pub struct CommitBuilds<'a> {
    store: &'a Store,
    checkout: &'a Checkout,
    cancel: Cancel,
    on_event: &'a (dyn Fn(Event) + Sync),
    /// The toolchains that were installed before. They stay, even if a probe is one of them.
    had: Vec<String>,
    /// The name of each new toolchain, with its commit.
    made: BTreeMap<String, String>,
}

impl<'a> CommitBuilds<'a> {
    pub fn new(
        store: &'a Store,
        checkout: &'a Checkout,
        cancel: &Cancel,
        on_event: &'a (dyn Fn(Event) + Sync),
    ) -> Result<Self, PlanError> {
        Ok(Self {
            store,
            checkout,
            cancel: cancel.clone(),
            on_event,
            had: store.installed()?.into_iter().map(|it| it.name).collect(),
            made: BTreeMap::new(),
        })
    }

    /// Leaves this commit's build installed, if the checkout's owner wants that.
    pub fn keep(&mut self, commit: &str) {
        let is_kept = |_: &String, of: &mut String| self.checkout.keeps_builds && of == commit;
        for (name, _) in self.made.extract_if(.., is_kept) {
            (self.on_event)(Event::Note(format!("kept the toolchain {name}")));
        }
    }

    /// On as many cores as the current thread pool has.
    fn request(&self, commit: &str, needs: &Needs) -> Request {
        Request {
            tools: needs.tools.iter().cloned().collect(),
            targets: needs.targets.iter().cloned().collect(),
            jobs: Some(rayon::current_num_threads()),
            jailed: self.checkout.jailed,
            cancel: self.cancel.clone(),
            ..Request::new(Origin::Commit {
                repository: self.checkout.folder.clone(),
                revision: commit.to_owned(),
            })
        }
    }
}

impl Builder for CommitBuilds<'_> {
    type Error = PlanError;

    fn at_hand(&self, needs: &Needs) -> Result<BTreeSet<String>, PlanError> {
        Ok(self.store.commits_at_hand(&self.request("HEAD", needs))?)
    }

    fn build(&mut self, commit: &str, needs: &Needs) -> Result<Built, PlanError> {
        (self.on_event)(Event::Note(format!("building {commit:.12}")));
        let built = self.store.reporting(|report| {
            self.store.build(&self.request(commit, needs), &|progress| {
                report(progress);
                (self.on_event)(Event::Building(commit, progress));
            })
        });
        let broken = |reason, errors| Ok(Built::Broken { reason, errors });
        let manifest = match built {
            Err(Error::DoesNotCompile { excerpt, .. }) => {
                return broken("it does not compile", excerpt);
            }
            Err(Error::SmokeTest { reason, .. }) => {
                return broken("its tools fail their smoke test", reason);
            }
            built => built?,
        };
        if !self.had.contains(&manifest.name) {
            self.made.insert(manifest.name.clone(), commit.to_owned());
        }
        // Optimized code would take longer to make than a commit's few runs take.
        let toolchain = self.store.open(&manifest.description())?.with_quick_start();
        Ok(Built::Toolchain(toolchain.into()))
    }
}

impl Drop for CommitBuilds<'_> {
    fn drop(&mut self) {
        for name in self.made.keys() {
            // A failure here costs only disk space.
            let _ = self.store.remove(name);
        }
    }
}
