mod bundle;
mod gallery;
mod jail;
mod limits_of_packs;
mod rocm;
mod running;
mod support;
