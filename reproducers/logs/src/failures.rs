//! Folds every mention of a test into one failure.

use std::collections::{HashMap, HashSet};

use repro_model::{Origin, Status};

use crate::Failure;
use crate::body::Body;
use crate::name::Name;

#[derive(Default)]
pub(crate) struct Failures {
    entries: Vec<Entry>,
    by_name: HashMap<Name, usize>,
    /// The names under which the summary lists unit tests that failed in a known shard.
    unit_cases: HashSet<Name>,
}

struct Entry {
    failure: Failure,
    status_is_stated: bool,
}

impl Failures {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn contains(&self, name: &Name) -> bool {
        self.by_name.contains_key(name)
    }

    /// Records a result line or a row of the summary.
    pub fn add_status(&mut self, name: Name, status: Status, origin: &Origin) {
        if self.unit_cases.contains(&name) {
            return;
        }
        let entry = self.entry(name, origin);
        if !entry.status_is_stated {
            (entry.failure.status, entry.status_is_stated) = (status, true);
        }
    }

    /// Records a body. Of several copies the fullest is kept, since bots cut each one differently.
    pub fn add_body(&mut self, name: Name, body: Body, origin: &Origin) {
        if let Some(binary) = name.test.rsplitn(3, '/').nth(2) {
            self.unit_cases
                .extend(body.unit_cases.iter().map(|case| Name {
                    suite: name.suite.clone(),
                    test: format!("{binary}/{case}"),
                }));
        }
        let entry = self.entry(name, origin);
        let copy = Failure {
            suite: entry.failure.suite.clone(),
            test: entry.failure.test.clone(),
            status: if entry.status_is_stated {
                entry.failure.status
            } else {
                body.status()
            },
            exit_code: body.exit_code.or(entry.failure.exit_code),
            failing_line: body.failing_line(),
            time_limit: body.time_limit,
            commands: body.commands,
            output: body.output,
            origin: origin.clone(),
        };
        if fullness(&copy) > fullness(&entry.failure) {
            entry.failure = copy;
        }
    }

    pub fn finish(self) -> Vec<Failure> {
        self.entries
            .into_iter()
            .map(|entry| entry.failure)
            .collect()
    }

    fn entry(&mut self, name: Name, origin: &Origin) -> &mut Entry {
        let index = *self.by_name.entry(name).or_insert_with_key(|name| {
            let failure = Failure {
                suite: name.suite.clone(),
                test: name.test.clone(),
                status: Status::Fail,
                exit_code: None,
                commands: Vec::new(),
                failing_line: None,
                time_limit: None,
                output: String::new(),
                origin: origin.clone(),
            };
            self.entries.push(Entry {
                failure,
                status_is_stated: false,
            });
            self.entries.len() - 1
        });
        &mut self.entries[index]
    }
}

fn fullness(failure: &Failure) -> impl Ord + use<> {
    let complete = failure.commands.iter().filter(|command| command.complete);
    (
        failure.commands.len(),
        complete.count(),
        failure.exit_code.is_some(),
        !failure.output.is_empty(),
    )
}
