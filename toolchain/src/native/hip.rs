//! HIP's headers, which are Debian's, and ROCm's device libraries, which are conda-forge's.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use liblzma::read::XzDecoder;

use super::fetcher::{Fetcher, Recipe};
use super::lock::LOCK;
use crate::download::Pinned;
use crate::{Result, apt};

pub const OWNER: &str = "hip";
pub const NAME: &str = "libamdhip64-dev-7.2.4";
/// The headers of HIP 6 need a macro that clang 22 no longer defines.
const PACKAGE: Pinned = Pinned {
    path: "pool/main/r/rocm-hipamd/libamdhip64-dev_7.2.4-1~exp2_amd64.deb",
    size: 262_944,
    sha256: "28ae316c5be2d33b53fae8f2151e76a758f84aa3493abafeaef935e49cc5ba07",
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
