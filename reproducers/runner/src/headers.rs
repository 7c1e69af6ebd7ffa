//! Lays real C, C++ and HIP headers into a sandbox, once a run has shown that it needs them.
//!
//! They are not there from the start, so a test that does without them downloads nothing, and sees
//! the same files as it would on a machine that has none.

use repro_sandbox::fs::{HostFolder, Node, Tree, path};
use repro_sandbox::rocm::Layout;
use repro_sandbox::{HeaderSet, Kind, Toolchain, Unsupported, llvm};

/// The oldest release that reads the device libraries' bitcode.
const DEVICE_LIBRARIES_FROM: u32 = 19;

/// The headers that one sandbox has.
#[derive(Clone, Debug, Default)]
pub struct Mounted {
    sets: Vec<HeaderSet>,
    pub tree: Tree,
    /// The packages that they are from.
    pub packages: Vec<String>,
}

impl Mounted {
    /// Adds the set that has what `lack` names, and says whether that was a new one. `commands` are
    /// those that will run.
    pub fn add(
        &mut self,
        lack: &Unsupported,
        commands: &str,
        toolchain: &Toolchain,
        layout: &Layout,
    ) -> Result<bool, String> {
        let definition = layout.definition();
        let in_rocm = |file: &str| path::join(&definition.root, file);
        let hip_folder = definition
            .headers
            .iter()
            .find(|it| it.ends_with("hip/hip_runtime.h"));
        let hip_folder = hip_folder.map(|file| in_rocm(path::parent(file)));
        let set = match lack {
            Unsupported::Header { name } if !name.starts_with("hip/") => HeaderSet::System,
            Unsupported::Header { .. } | Unsupported::DeviceFunction { .. } => HeaderSet::Hip,
            Unsupported::Input { path } if path.ends_with("/hip/hip_runtime.h") => HeaderSet::Hip,
            _ => return Ok(false),
        };
        // A native toolchain brings the system's headers itself.
        let has_place = match set {
            HeaderSet::System => toolchain.description().kind == Kind::Pack,
            HeaderSet::Hip => hip_folder.is_some(),
        };
        let is_new = has_place && !self.sets.contains(&set) && is_for_linux(commands);
        let Some(supplies) = toolchain.supplies().filter(|_| is_new) else {
            return Ok(false);
        };
        let headers = supplies.headers(set)?;
        let part = |folder: &str| Node::Host(HostFolder::new(headers.folder.join(folder)));
        if let Some(hip_folder) = hip_folder.filter(|_| set == HeaderSet::Hip) {
            self.tree.insert(&hip_folder, part("usr/include/hip"));
            let reads_them = toolchain.description().major() >= DEVICE_LIBRARIES_FROM;
            for libraries in definition.device_libraries.iter().filter(|_| reads_them) {
                let folder = in_rocm(&libraries.folder);
                for (name, real) in part("lib/amdgcn/bitcode").children() {
                    // Which names there are is the layout's to say.
                    let file = path::join(&folder, &name);
                    if layout.tree().get(&file).is_some() {
                        self.tree.insert(&file, real);
                    }
                }
            }
        } else {
            for folder in ["usr/include", "usr/lib/gcc"] {
                self.tree.insert(folder, part(folder));
            }
        }
        self.sets.push(set);
        self.packages.extend(headers.packages);
        Ok(true)
    }
}

/// Whether all the targets that `commands` name are x86-64 Linux, whose headers these are, or a GPU.
fn is_for_linux(commands: &str) -> bool {
    let words = Vec::from_iter(
        commands
            .split([' ', '\n', '=', '"', '\''])
            .filter(|it| !it.is_empty()),
    );
    words.array_windows().all(|&[option, value]| match option {
        "-target" | "--target" | "-triple" | "-aux-triple" | "-default-triple" => {
            let is_gpu = matches!(llvm::target_of(value), Some("AMDGPU" | "NVPTX"));
            is_gpu
                || (value.starts_with("x86_64")
                    && (value.ends_with("linux-gnu") || value.ends_with("linux")))
        }
        _ => ![option, value]
            .iter()
            .any(|it| matches!(*it, "-m32" | "-mx32" | "-stdlib")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_headers_serve_only_their_own_target() {
        for own in [
            "clang a.c",
            "clang -cc1 -triple amdgcn-amd-amdhsa -aux-triple x86_64-pc-linux-gnu",
        ] {
            assert!(is_for_linux(own), "{own}");
        }
        for other in [
            "clang --target=aarch64-linux-gnu",
            "clang a.c -m32",
            "clang -target x86_64-windows-msvc",
        ] {
            assert!(!is_for_linux(other), "{other}");
        }
    }
}
