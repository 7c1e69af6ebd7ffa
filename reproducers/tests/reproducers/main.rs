mod gallery;
mod import;
mod rocm;
