//! Sums what the tools of an instrumented pack count, into a profile for the builder.
//!
//! `guest/profile.c` sends each process's counts in one write, as 64-bit words. It knows a function
//! by the MD5 of its name and a hash of its shape.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard};

use md5::{Digest, Md5};
use repro_sandbox::{Limits, Listener, Setup, Shell, Toolchain};

use crate::{Error, Result};

pub struct Profile {
    names: HashMap<u64, String>,
    functions: Mutex<BTreeMap<[u64; 2], Counts>>,
}

#[derive(Default)]
struct Counts {
    edges: Vec<u64>,
    /// For each indirect call, how often it went to each function.
    calls: Vec<BTreeMap<u64, u64>>,
}

#[derive(Default)]
struct Names(Mutex<Vec<u8>>);

const FUNCTION: u64 = b'F' as u64;
const CALL: u64 = b'C' as u64;

impl Profile {
    /// How LLVM's text form of such a profile starts.
    pub const START: &str = ":ir";

    /// An empty profile, which listens to runs on `toolchain`.
    pub fn new(toolchain: &Arc<Toolchain>) -> Result<Self> {
        let (description, heard) = (toolchain.description(), Arc::new(Names::default()));
        let mut shell = Shell::new(Setup {
            toolchain: Some(toolchain.clone()),
            ..Setup::default()
        });
        shell.listener = Some(heard.clone());
        let tool = description.tools.first().map_or("true", String::as_str);
        let line = format!("env REPRO_PROFILE_NAMES=1 {tool} --version");
        shell.run(&line, 0, Limits::default().time);
        let names = read_names(&lock(&heard.0)).filter(|names| !names.is_empty());
        Ok(Self {
            names: names.ok_or_else(|| {
                Error::Request(format!(
                    "{} counts nothing; a profile needs a pack that was built with --instrumented",
                    description.name
                ))
            })?,
            functions: Mutex::default(),
        })
    }

    pub fn write(&self, output: &mut dyn Write) -> io::Result<()> {
        writeln!(output, "{}", Self::START)?;
        for ([name, shape], Counts { edges, calls }) in lock(&self.functions).iter() {
            let Some(name) = self.names.get(name) else {
                continue;
            };
            writeln!(output, "{name}\n{shape}\n{}", edges.len())?;
            edges.iter().try_for_each(|it| writeln!(output, "{it}"))?;
            if !calls.is_empty() {
                // One kind of value follows, and 0 is that of calls.
                writeln!(output, "1\n0\n{}", calls.len())?;
            }
            for targets in calls {
                writeln!(output, "{}", targets.len())?;
                for (target, count) in targets {
                    let name = self.names.get(target);
                    let name = name.map_or("** External Symbol **", String::as_str);
                    writeln!(output, "{name}:{count}")?;
                }
            }
            writeln!(output)?;
        }
        Ok(())
    }

    /// Stops at the first record that is not whole.
    fn add(&self, mut words: &[u64]) -> Option<()> {
        let mut functions = lock(&self.functions);
        loop {
            match *words {
                [FUNCTION, name, shape, sites, length, ref rest @ ..] => {
                    let edges;
                    (edges, words) = rest.split_at_checked(length as usize)?;
                    let counts = functions.entry([name, shape]).or_default();
                    counts.edges.resize(edges.len(), 0);
                    counts.calls.resize((sites as u16).into(), BTreeMap::new());
                    for (sum, count) in counts.edges.iter_mut().zip(edges) {
                        *sum = sum.saturating_add(*count);
                    }
                }
                [CALL, name, shape, site, target, count, ref rest @ ..] => {
                    let counts = functions.get_mut(&[name, shape]);
                    if let Some(targets) = counts.and_then(|it| it.calls.get_mut(site as usize)) {
                        let sum = targets.entry(target).or_default();
                        *sum = sum.saturating_add(count);
                    }
                    words = rest;
                }
                _ => return None,
            }
        }
    }
}

impl Listener for Profile {
    fn hear(&self, bytes: &[u8]) -> usize {
        let words = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        self.add(&Vec::from_iter(words));
        0
    }
}

impl Listener for Names {
    fn hear(&self, bytes: &[u8]) -> usize {
        lock(&self.0).extend(bytes);
        bytes.len()
    }
}

/// Each object file adds its names' length in LEB128, a zero, and the names with a 1 between them.
fn read_names(mut bytes: &[u8]) -> Option<HashMap<u64, String>> {
    let mut names = HashMap::new();
    while let Some(start) = bytes.iter().position(|byte| *byte != 0) {
        let digits = bytes[start..].split_inclusive(|byte| *byte < 0x80).next()?;
        let length = (digits.iter().rev()).fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f));
        let list;
        (list, bytes) = (bytes.get(start + digits.len() + 1..)?).split_at_checked(length)?;
        for name in list.split(|byte| *byte == 1) {
            let hash = u64::from_le_bytes(*Md5::digest(name).first_chunk()?);
            names.insert(hash, String::from_utf8_lossy(name).into_owned());
        }
    }
    Some(names)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under this lock")
}
