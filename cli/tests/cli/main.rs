mod bundles;
mod compare;
mod import;
mod service;
mod support;
mod toolchain;
