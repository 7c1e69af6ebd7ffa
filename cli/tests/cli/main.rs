mod bundles;
mod compare;
mod import;
mod support;
mod toolchain;
