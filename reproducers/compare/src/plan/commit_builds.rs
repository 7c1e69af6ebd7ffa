//! Builds the commits that a search asks for, and removes those builds again.

use std::collections::BTreeMap;
use std::path::Path;

use repro_toolchain::{Error, Store};

use super::answer::Event;
use super::error::PlanError;
use crate::bisect::{Bisection, Bisector, Built, Commits, Needs};

pub struct CommitBuilds<'a> {
    store: &'a Store,
    repository: &'a Path,
    on_event: &'a (dyn Fn(Event) + Sync),
    /// The toolchains that were installed before. They stay, even if a probe is one of them.
    had: Vec<String>,
    /// The name of each new toolchain, with its commit.
    made: BTreeMap<String, String>,
}

impl<'a> CommitBuilds<'a> {
    pub fn new(
        store: &'a Store,
        repository: &'a Path,
        on_event: &'a (dyn Fn(Event) + Sync),
    ) -> Result<Self, PlanError> {
        Ok(Self {
            store,
            repository,
            on_event,
            had: store.installed()?.into_iter().map(|it| it.name).collect(),
            made: BTreeMap::new(),
        })
    }

    /// Of the new builds, only the pair that is found stays. After an error all stay, so that the
    /// next try need not build them again.
    pub fn bisect(
        mut self,
        bisector: &Bisector,
        commits: &Commits,
    ) -> Result<Bisection, PlanError> {
        let bisection = bisector.commits(commits, |hash, needs| {
            let number = 1 + commits.hashes.iter().take_while(|it| *it != hash).count();
            let note = format!(
                "building {hash:.12}, commit {number} of {}",
                commits.hashes.len()
            );
            (self.on_event)(Event::Note(note));
            self.build(hash, needs)
        })?;
        for (name, hash) in self.made {
            match [&bisection.before, &bisection.after].contains(&&Some(hash)) {
                true => (self.on_event)(Event::Note(format!("kept the toolchain {name}"))),
                false => self.store.remove(&name)?,
            }
        }
        Ok(bisection)
    }

    fn build(&mut self, hash: &str, needs: &Needs) -> Result<Built, PlanError> {
        let request = needs.request(self.repository, hash);
        let built = self
            .store
            .reporting(|report| self.store.build(&request, report));
        let name = match built {
            Err(Error::DoesNotCompile { .. }) => {
                return Ok(Built::Broken("it does not compile".into()));
            }
            Err(Error::SmokeTest { .. }) => {
                return Ok(Built::Broken("its tools fail their smoke test".into()));
            }
            built => built?.name,
        };
        if !self.had.contains(&name) {
            self.made.insert(name.clone(), hash.to_owned());
        }
        Ok(Built::Toolchain(
            self.store.open(&self.store.resolve(Some(&name))?)?.into(),
        ))
    }
}
