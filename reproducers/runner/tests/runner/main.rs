mod bundle;
mod gallery;
mod rocm;
mod running;
mod support;
