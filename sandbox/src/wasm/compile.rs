//! Compiles a pack's module to native code, once.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use wasmtime::{Engine, Result, ensure};

use super::engine::Tier;
use super::program::{self, Program};
use super::rewrite::{Rewritten, rewrite};
use super::seal;
use crate::manifest::{Abi, Module};

/// How far the one-time compile of a toolchain has come.
#[derive(Clone, Copy, Debug)]
pub struct CompileProgress<'a> {
    pub toolchain: &'a str,
    /// From 0 to 1. It is an estimate from the module's size until it is 1.
    pub fraction: f64,
}

/// Changes whenever `rewrite` or the compiled folder's files change.
const PREPARATION: u32 = 6;

/// The folder that holds, or will hold, this machine's native code for `module`.
pub fn location(compiled_folder: &Path, module: &Module, tier: Tier) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    let settings = tier
        .engine()
        .ok()
        .map(Engine::precompile_compatibility_hash);
    (PREPARATION, settings).hash(&mut hasher);
    compiled_folder.join(format!("{}{:016x}", prefix(module), hasher.finish()))
}

/// How the name of each folder of `module`'s native code starts.
fn prefix(module: &Module) -> String {
    let digits = module.sha256.chars().filter(char::is_ascii_hexdigit);
    digits.chain(['-']).collect()
}

/// Deletes the native code that other releases of this program made for `module`.
pub fn remove_stale(compiled_folder: &Path, module: &Module) -> std::io::Result<()> {
    let current = [Tier::Quick, Tier::Optimized].map(|it| location(compiled_folder, module, it));
    remove_except(compiled_folder, module, &current)
}

/// Deletes all the native code that was made for `module`.
pub fn remove_code(compiled_folder: &Path, module: &Module) -> std::io::Result<()> {
    remove_except(compiled_folder, module, &[])
}

fn remove_except(compiled_folder: &Path, module: &Module, kept: &[PathBuf]) -> std::io::Result<()> {
    let prefix = prefix(module);
    for entry in fs::read_dir(compiled_folder).into_iter().flatten() {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(&prefix)
            && !kept.contains(&entry.path().with_extension(""))
        {
            match entry.file_type()?.is_dir() {
                true => fs::remove_dir_all(entry.path())?,
                false => fs::remove_file(entry.path())?,
            }
        }
    }
    Ok(())
}

/// Fills `destination`, unless another process does so first. It appears whole or not at all.
pub fn compile(
    source: &Path,
    module: &Module,
    destination: &Path,
    tier: Tier,
    progress: &dyn Fn(f64),
) -> Result<()> {
    let cores = std::thread::available_parallelism()?.get() as f64;
    let expected = source.metadata()?.len() as f64 / tier.speed() / cores;
    let started = Instant::now();
    let (sender, receiver) = mpsc::channel();
    // A pool of its own, since the callers may be all the threads of another. A plain thread waits for
    // it: a pool's thread would take up other work meanwhile, which may want a lock that it holds.
    let pool = crate::thread_pool(0)?;
    let result = std::thread::scope(|scope| {
        let work = move || compile_locked(source, module, destination, tier);
        scope.spawn(move || drop(sender.send(pool.install(work))));
        loop {
            progress(0.99 * (started.elapsed().as_secs_f64() / expected).tanh());
            match receiver.recv_timeout(Duration::from_millis(100)) {
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                finished => break finished,
            }
        }
    });
    progress(1.0);
    result?
}

fn compile_locked(source: &Path, module: &Module, destination: &Path, tier: Tier) -> Result<()> {
    fs::create_dir_all(destination.parent().unwrap_or(destination))?;
    let lock = File::create(destination.with_extension("lock"))?;
    lock.lock()?;
    if seal::holds(destination) {
        return Ok(());
    }
    let partial = destination.with_extension("partial");
    for damaged in [destination, &partial].into_iter().filter(|it| it.exists()) {
        fs::remove_dir_all(damaged)?;
    }
    fs::create_dir(&partial)?;
    let written = write_program(source, module, &partial, tier);
    if written.is_err() {
        let _ = fs::remove_dir_all(&partial);
    }
    written?;
    Ok(fs::rename(&partial, destination)?)
}

fn write_program(source: &Path, module: &Module, folder: &Path, tier: Tier) -> Result<()> {
    let code = tier
        .engine()?
        .precompile_module(&write_data(source, module, folder)?)?;
    fs::write(folder.join(program::CODE), code)?;
    if module.abi == Abi::Repro1 {
        let snapshot = super::instance::initialize(&Program::load(folder, tier)?)?;
        fs::write(folder.join(program::SNAPSHOT), snapshot)?;
    }
    seal::apply(folder)?;

    // Only code that is read back from the disk comes in huge pages.
    #[cfg(target_os = "linux")]
    if tier == Tier::Optimized {
        let code = File::open(folder.join(program::CODE))?;
        rustix::fs::fadvise(code, 0, None, rustix::fs::Advice::DontNeed)?;
    }
    Ok(())
}

/// Writes all that leaves the module, and returns the rest.
fn write_data(source: &Path, module: &Module, folder: &Path) -> Result<Vec<u8>> {
    let wasm = fs::read(source)?;
    let (hash, rewritten) = rayon::join(|| Sha256::digest(&wasm), || rewrite(&wasm));
    ensure!(
        hex::encode(hash) == module.sha256,
        "it does not match the hash in its manifest"
    );
    let Rewritten {
        wasm: code,
        layout,
        data,
        names,
    } = rewritten?;
    let write = |name: &str, content: &[u8]| fs::write(folder.join(name), content);

    let start = layout.read_only.start;
    let mut image = Vec::new();
    for (address, bytes) in data {
        let range = address - start..address - start + bytes.len();
        image.resize(image.len().max(range.end), 0);
        image[range].copy_from_slice(bytes);
    }
    let (constants, variables) = image.split_at(layout.read_only.len());
    write(program::CONSTANTS, constants)?;
    write(program::VARIABLES, variables)?;
    write(program::LAYOUT, &serde_json::to_vec(&layout)?)?;

    let file = BufWriter::new(File::create(folder.join(program::NAMES))?);
    super::names::write(&names, file)?;
    Ok(code)
}
