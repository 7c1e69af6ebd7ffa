mod bundle;
mod compare;
mod gallery;
mod import;
mod lit;
mod rocm;
mod running;
mod support;
