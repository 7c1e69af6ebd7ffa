//! The configuration of one folder of tests.

use std::collections::BTreeMap;
use std::sync::Arc;

use repro_model::{Mounts, Suite};
use repro_sandbox::fs::path;
use repro_sandbox::{Environment, Host};

use crate::folders::temporary;
use crate::profile::{Fact, Profile};
use crate::python::Value;
use crate::substitutions::{Pattern, Substitutions};
use crate::{Build, Features};

#[derive(Clone, Debug)]
pub struct Config {
    pub build: Build,
    pub features: Features,
    pub environment: Environment,
    pub suffixes: Vec<String>,
    pub excludes: Vec<String>,
    pub unsupported: bool,
    /// The back ends that `lit.local.cfg` files asked for in vain.
    pub wanted_targets: Vec<String>,
    pub(crate) substitutions: Substitutions,
    pub(crate) profile: Arc<Profile>,
    pub(crate) mounts: Mounts,
    /// What `lit.local.cfg` files have set besides.
    pub(crate) attributes: BTreeMap<String, Value>,
}

impl Config {
    /// The configuration at the top of `suite`.
    pub fn of_suite(suite: &Suite, build: Build, mounts: &Mounts) -> Self {
        let profile = Profile::of(suite, build.major.parse().unwrap_or(u32::MAX));
        let host = build.host;
        let mut config = Self {
            features: build.features().collect(),
            build,
            environment: Environment::new(),
            suffixes: Vec::new(),
            excludes: Vec::new(),
            unsupported: false,
            wanted_targets: Vec::new(),
            substitutions: Substitutions::default(),
            profile: profile.clone(),
            mounts: mounts.clone(),
            attributes: BTreeMap::new(),
        };
        for Fact { kind, name, value } in profile.facts.iter().copied() {
            let on_windows = |kind| profile.get(kind, name).filter(|_| host == Host::Windows);
            let value = on_windows("windows-value").map_or(value, |fact| fact.value);
            let filled = || config.build.fill(value, mounts);
            match kind {
                "suffix" => config.suffixes.push(name.to_owned()),
                "exclude" => config.excludes.push(name.to_owned()),
                "windows-feature" if host == Host::Windows => {
                    config.features.insert(name.to_owned());
                }
                "feature" if config.build.has(value) && on_windows("windows-lacks").is_none() => {
                    config.features.insert(name.to_owned());
                }
                "variable" => drop(config.environment.insert(name.to_owned(), filled())),
                "text" => config.substitutions.add(name, filled()),
                "word" => config
                    .substitutions
                    .0
                    .push((Pattern::Tool(name.to_owned()), filled())),
                _ => {}
            }
        }
        if *suite == Suite::standalone() {
            config
                .features
                .insert(format!("release={}", config.build.major));
        }
        config
    }

    /// The substitutions that the suite and its folders define, in order.
    pub fn named_substitutions(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.substitutions.0.iter();
        all.filter_map(|(pattern, value)| match pattern {
            Pattern::Text(name) | Pattern::Tool(name) => Some((name.as_str(), value.as_str())),
            _ => None,
        })
    }

    /// The back ends that would give the build `feature`.
    pub(crate) fn targets_for(&self, feature: &str) -> impl Iterator<Item = String> {
        let facts = self
            .profile
            .facts
            .iter()
            .filter(move |it| it.kind == "feature" && it.name == feature);
        let switches = facts
            .map(|fact| fact.value)
            .filter(|it| it.starts_with(char::is_uppercase));
        switches.filter(|it| !self.build.has(it)).map(String::from)
    }

    /// Whether its presence or absence is a fact, and not only a gap in the profile.
    pub(crate) fn knows(&self, feature: &str) -> bool {
        self.features.contains(feature)
            || feature.contains('=')
            || feature.starts_with("system-")
            || ["feature", "absent"]
                .iter()
                .any(|kind| self.profile.get(kind, feature).is_some())
    }

    /// The suite's substitutions, then lit's own for the test at `test_path`.
    pub(crate) fn substitutions_for(&self, test_path: &str) -> Substitutions {
        let (mut substitutions, mounts) = (self.substitutions.clone(), &self.mounts);
        let host = self.build.host;
        substitutions.0.push((
            Pattern::Arguments(self.profile.clone(), host.program_suffix()),
            host.spell(&format!("{}/bin/", self.build.prefix)),
        ));
        let (source, temporary) = (
            path::join(&mounts.source, test_path),
            temporary(mounts, test_path),
        );
        for name in ["%basename_t", "%{s:basename}", "%{t:stem}"] {
            substitutions.add_path(name, path::file_name(test_path));
        }
        for name in ["%{fs-src-root}", "%{fs-tmp-root}"] {
            substitutions.add(name, host.spell("/"));
        }
        substitutions.add("%{fs-sep}", host.separator());
        substitutions.add("%{pathsep}", host.list_separator());
        // A backslash goes in bare, as in lit, since what becomes of it is what breaks tests.
        let mut add = |name: String, value: &str| match host {
            Host::Linux => substitutions.add_path(name, value),
            Host::Windows => substitutions.add(name, value.replace('%', "%%")),
        };
        add(
            "%/et".to_owned(),
            &host.spell(&temporary).replace('\\', r"\\\\"),
        );
        let mut patterns = Vec::new();
        let (folder, output) = (path::parent(&source), path::parent(&temporary));
        for (letter, value) in [
            ('s', &*source),
            ('S', folder),
            ('p', folder),
            ('t', &temporary),
            ('T', output),
        ] {
            let own = host.spell(value);
            let forward = own.replace(host.separator(), "/");
            add(format!("%{letter}"), &own);
            add(format!("%/{letter}"), &forward);
            add(format!("%{{{letter}:real}}"), &own);
            add(format!("%{{/{letter}:real}}"), &forward);
            add(
                format!("%:{letter}"),
                forward.replacen("C:/", "C/", 1).trim_start_matches('/'),
            );
            let escaped = forward.replace('@', r"\@").replace('&', r"\&");
            patterns.push((
                Pattern::Text(format!("%{{/{letter}:regex_replacement}}")),
                escaped,
            ));
        }
        substitutions.0.extend(patterns);
        substitutions
    }
}
