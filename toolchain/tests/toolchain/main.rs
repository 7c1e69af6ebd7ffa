//! Mirrors, the store and the builder, through the crate's public interface.

mod builder;
mod fixtures;
mod mirrors;
mod selection;
mod starter;
