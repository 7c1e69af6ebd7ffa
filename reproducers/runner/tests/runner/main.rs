mod bundle;
mod gallery;
mod jail;
mod rocm;
mod running;
mod support;
