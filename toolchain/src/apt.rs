//! Where this machine gets Debian's packages from.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use crate::download::Location;
use crate::{Error, Result, host};

/// The archive that `REPRO_DEBIAN_MIRROR` names, or else apt's.
pub fn archive() -> Result<Location> {
    let own = || {
        sites()
            .into_iter()
            .map(|(address, _)| address)
            .find(|it| it.ends_with("/debian/"))
    };
    let address = std::env::var("REPRO_DEBIAN_MIRROR").ok().or_else(own);
    address
        .and_then(|it| Location::parse(&it, Path::new("")))
        .ok_or_else(|| {
            Error::Request(
                "apt here does not use Debian's archive; set REPRO_DEBIAN_MIRROR to a mirror of it"
                    .to_owned(),
            )
        })
}

/// The addresses and suites of Debian that this machine's apt is set up for.
pub fn sites() -> BTreeSet<(String, String)> {
    let arguments = [
        "indextargets",
        "--no-release-info",
        "--format",
        "$(REPO_URI) $(RELEASE)",
    ];
    let listing = host::output(Command::new("apt-get").args(arguments)).unwrap_or_default();
    (listing.lines().filter_map(|line| line.split_once(' ')))
        .filter(|(address, _)| {
            address.ends_with("/debian/") || address.ends_with("/debian-security/")
        })
        .map(|(address, suite)| (address.to_owned(), suite.to_owned()))
        .collect()
}
