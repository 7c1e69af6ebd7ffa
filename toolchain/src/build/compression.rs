//! Adds zlib and zstd to a complete pack.
//!
//! CMake is not told of them, since that would change a header which every source reads. The few
//! sources that use them get `guest/compression` in front of that header.

use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;

use super::debian;
use super::flags::text;
use super::workshop::Workshop;
use crate::{Home, Result, files, host};

pub const FEATURES: [&str; 2] = ["zlib", "zstd"];
const USERS: [&str; 2] = ["/Support/Compression.cpp", "/ELF/OutputSections.cpp"];
const ZLIB: &str = "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil";
const ZSTD: [&str; 3] = ["common", "compress", "decompress"];

pub struct Compression {
    pub sources: Vec<PathBuf>,
    /// For those sources, and for the ones of LLVM's that use them.
    pub flags: Vec<String>,
}

impl Compression {
    /// Unpacks Debian's sources of both into the build folder.
    pub fn fetch(workshop: &Workshop, home: &Home) -> Result<Self> {
        let [zlib, zstd] = debian::LIBRARIES.map(|package| {
            let folder = workshop.libraries().join(package);
            if !folder.exists() {
                let (archive, stage) = (
                    debian::fetch_package(home, package, workshop.report)?.0,
                    folder.with_extension("part"),
                );
                files::renew_folder(&stage)?;
                host::output(
                    Command::new("tar")
                        .args(["--strip-components=1", "-xf"])
                        .arg(archive)
                        .current_dir(&stage),
                )?;
                fs::rename(stage, &folder)?;
            }
            Ok::<_, crate::Error>(folder)
        });
        let (zlib, zstd) = (zlib?, zstd?.join("lib"));
        let mut sources =
            Vec::from_iter(ZLIB.split(' ').map(|name| zlib.join(format!("{name}.c"))));
        for part in ZSTD {
            sources.extend(files::entries_named(&zstd.join(part), |name| {
                name.ends_with(".c")
            }));
        }
        sources.sort();
        let include = |folder: &Path| format!("-I{}", text(folder));
        let mut flags = [workshop.guest().join("compression"), zlib, zstd]
            .map(|it| include(&it))
            .to_vec();
        flags.push("-DZSTD_DISABLE_ASM".to_owned());
        Ok(Self { sources, flags })
    }

    pub fn is_used_by(source: &str) -> bool {
        USERS.iter().any(|end| source.ends_with(end))
    }
}
