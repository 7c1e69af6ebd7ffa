//! Headers and Python for any toolchain, from the packages that native ones use.

use std::collections::BTreeSet;

use repro_sandbox::{HeaderSet, Headers, NativeFiles, Part, Supplies};

use super::fetcher::Fetcher;
use super::lock::LOCK;
use super::{hip, shared};

impl Supplies for Fetcher {
    fn headers(&self, set: HeaderSet) -> Result<Headers, String> {
        let all = &LOCK.shared;
        let (folder, packages) = match set {
            HeaderSet::System => (
                shared::system_headers(self),
                [&all.system[..], &all.headers].concat(),
            ),
            HeaderSet::Hip => (hip::view(self), all.device_libraries.clone()),
        };
        let name = |path: &String| {
            let (named, _build) = path.split_once('/')?.1.rsplit_once('-')?;
            let has_headers = ["sysroot", "libstdcxx-devel", "rocm"]
                .iter()
                .any(|it| named.starts_with(it));
            has_headers.then(|| named.to_owned())
        };
        Ok(Headers {
            folder: folder.map_err(|error| error.to_string())?,
            packages: (set == HeaderSet::Hip)
                .then(|| hip::NAME.to_owned())
                .into_iter()
                .chain(packages.iter().filter_map(name))
                .collect(),
        })
    }

    fn python(&self) -> Result<NativeFiles, String> {
        shared::files(self, &BTreeSet::from([Part::Python]), false)
            .map_err(|error| error.to_string())
    }
}
