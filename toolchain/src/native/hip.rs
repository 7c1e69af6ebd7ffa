//! HIP's headers, which are Debian's, and ROCm's device libraries, which are conda-forge's.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use liblzma::read::XzDecoder;

use super::fetcher::{Fetcher, Recipe};
use super::lock::LOCK;
use crate::download::Pinned;
use crate::{Result, apt};

pub const OWNER: &str = "hip";
pub const NAME: &str = "libamdhip64-dev-6.4.3";
const PACKAGE: Pinned = Pinned {
    path: "pool/main/r/rocm-hipamd/libamdhip64-dev_6.4.3-5_amd64.deb",
    size: 225_668,
    sha256: "f2a3a542d41883f87a45e2d0554c1c84ccf350c836b9e8b35473dadbc34ced5e",
};
/// The length of the header of a member of an `ar` archive, which starts with its name.
const MEMBER_HEADER: usize = 60;

pub fn view(fetcher: &Fetcher) -> Result<PathBuf> {
    let recipe = Recipe {
        owner: OWNER,
        packages: Vec::from_iter(&LOCK.shared.device_libraries),
        placement: |file| file.starts_with("lib/amdgcn/").then(|| file.to_owned()),
    };
    fetcher.view(&recipe, |folder| {
        let fetched =
            apt::archive().and_then(|archive| archive.fetch(&PACKAGE, &fetcher.home, &|_| {}));
        unpack(fetched.map_err(io::Error::other)?, folder)
    })
}

fn unpack(mut package: impl Read, folder: &Path) -> io::Result<()> {
    let (mut bytes, name) = (Vec::new(), b"data.tar.xz");
    package.read_to_end(&mut bytes)?;
    let member = bytes
        .windows(name.len())
        .position(|it| it == name)
        .ok_or(io::ErrorKind::InvalidData)?;
    tar::Archive::new(XzDecoder::new(&bytes[member + MEMBER_HEADER..])).unpack(folder)
}
