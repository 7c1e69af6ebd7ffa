//! Writes a bundle. Equal bundles give equal bytes.

use std::io::{self, Write};

use repro_disk::{DiskError, Kind, Output};
use repro_sandbox::fs::{Node, path};
use sha2::{Digest, Sha256};
use tar::{Builder, EntryType, Header};

use super::{Bundle, FILES, MANIFEST};

const COMPRESSION_LEVEL: i32 = 6;

impl Bundle {
    pub const KIND: Kind = Kind {
        name: "a bundle",
        recognizes: |file| Self::open(file).is_ok(),
    };

    /// The SHA-256 of the uncompressed archive, so it does not depend on the compressor.
    pub fn id(&self) -> String {
        struct Hashing(Sha256);
        impl Write for Hashing {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                self.0.update(bytes);
                Ok(bytes.len())
            }
            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
        let hashing = self.write_archive(Hashing(Sha256::new()));
        hex::encode(hashing.expect("a checked bundle in memory").0.finalize())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.write(Vec::new()).expect("a checked bundle in memory")
    }

    pub fn save(&self, output: &Output) -> Result<(), DiskError> {
        output.write(|out| self.write(out).map(drop))
    }

    fn write<W: Write>(&self, out: W) -> io::Result<W> {
        let mut encoder = zstd::Encoder::new(out, COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        self.write_archive(encoder)?.finish()
    }

    fn write_archive<W: Write>(&self, out: W) -> io::Result<W> {
        let header = |kind, mode, size: usize| {
            let mut header = Header::new_gnu();
            header.set_entry_type(kind);
            header.set_mode(mode);
            header.set_size(size as u64);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(0);
            header
        };
        let mut archive = Builder::new(out);
        let manifest = serde_json::to_string_pretty(&self.manifest)? + "\n";
        archive.append_data(
            &mut header(EntryType::Regular, 0o644, manifest.len()),
            MANIFEST,
            manifest.as_bytes(),
        )?;
        for (name, node) in self.files.walk() {
            let name = path::join(FILES, &name);
            match node {
                Node::File {
                    content,
                    executable,
                } => {
                    let (bytes, mode) = (content.read()?, if executable { 0o755 } else { 0o644 });
                    archive.append_data(
                        &mut header(EntryType::Regular, mode, bytes.len()),
                        name,
                        &*bytes,
                    )?;
                }
                Node::Link(target) => {
                    let mut link = header(EntryType::Symlink, 0o777, 0);
                    // `append_link` would tidy the target, and tools can read a link's text.
                    if link.set_link_name_literal(&target).is_err() {
                        let mut long = header(EntryType::GNULongLink, 0o644, target.len());
                        archive.append_data(&mut long, "@LongLink", target.as_bytes())?;
                    }
                    archive.append_data(&mut link, name, io::empty())?;
                }
                _ => archive.append_data(
                    &mut header(EntryType::Directory, 0o755, 0),
                    name,
                    io::empty(),
                )?,
            }
        }
        archive.into_inner()
    }
}
