//! Tiny packs, and a mirror of them.

use std::fs;
use std::path::{Path, PathBuf};

use repro_sandbox::manifest::Manifest;
use repro_testkit::FileServer;
use repro_toolchain::{Home, Mirror, Store};
use serde_json::json;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub const MODULE: &[u8] = b"\0asm\x01\0\0\0";

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn manifest(name: &str) -> Manifest {
    let description = json!({
        "format": 1,
        "name": name,
        "llvm_version": name.split('-').nth(1),
        "source": {},
        "module": {"path": "llvm.wasm", "sha256": sha256(MODULE), "abi": if name.starts_with("starter") { "wasi-p1" } else { "repro-1" }},
        "tools": ["FileCheck", "llc"],
        "targets": ["SPIRV"],
        "default_triple": "x86_64-unknown-linux-gnu",
        "assertions": true,
    });
    serde_json::from_value(description).unwrap()
}

/// An empty home, and a mirror folder beside it.
pub struct World(TempDir);

impl World {
    pub fn offering(names: &[&str]) -> Self {
        let world = Self(TempDir::new().unwrap());
        let publisher = Store::new(Home::at(world.0.path().join("publisher")), None);
        for name in names {
            put(&publisher, &manifest(name));
            publisher.publish(name, &world.mirror(), &|_| {}).unwrap();
        }
        world
    }

    pub fn mirror(&self) -> PathBuf {
        self.0.path().join("mirror")
    }

    pub fn home(&self) -> Home {
        Home::at(self.0.path().join("home"))
    }

    pub fn store(&self) -> Store {
        Store::new(self.home(), Mirror::parse("mirror", self.0.path()))
    }

    pub fn store_over(&self, server: &FileServer) -> Store {
        Store::new(self.home(), Mirror::parse(&server.address, Path::new("")))
    }

    /// The names in the home's toolchains folder, hidden ones too.
    pub fn leftovers(&self) -> Vec<String> {
        let entries = fs::read_dir(self.home().toolchains()).into_iter().flatten();
        entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect()
    }
}

/// Installs a toolchain directly.
pub fn put(store: &Store, manifest: &Manifest) {
    let folder = store.home().toolchains().join(&manifest.name);
    fs::create_dir_all(folder.join("root/include")).unwrap();
    fs::write(folder.join("root/include/a.h"), "int a;").unwrap();
    fs::write(folder.join("llvm.wasm"), MODULE).unwrap();
    fs::write(
        folder.join(Manifest::FILE_NAME),
        serde_json::to_vec(manifest).unwrap(),
    )
    .unwrap();
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: repro_toolchain::Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}
