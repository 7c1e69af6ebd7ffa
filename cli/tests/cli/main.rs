mod bundles;
mod import;
mod support;
mod toolchain;
