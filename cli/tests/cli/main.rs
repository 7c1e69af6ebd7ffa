mod bundles;
mod import;
mod support;
