//! `repro serve` and `repro worker`, as real processes.
//!
//! Each test runs on SQLite, and on the PostgreSQL server that `REPRO_TEST_POSTGRES` names.
//! `REPRO_TEST_BLOBS` puts the bundles elsewhere, such as in an S3 bucket.

mod access;
mod bundles;
mod client;
mod jobs;
mod limits;
mod logs;
mod plans;
mod recovery;
mod s3;
mod site;
mod storage;
mod triages;
mod upgrade;
mod walk_through;

use self::client::Client;
use self::site::{Site, on_each_database, wait_until};

const PASSING: &str = "// RUN: echo one | FileCheck %s\n// CHECK: one\n";
const FAILING: &str = "// RUN: echo one | FileCheck %s\n// CHECK: two\n";

/// A test that keeps clang busy for `steps` steps. `salt` makes it a new one.
fn busy(steps: u64, salt: impl std::fmt::Display) -> String {
    format!(
        "// RUN: %clang_cc1 -x c++ -fsyntax-only -fconstexpr-steps=2000000000 %s\n\
         constexpr bool spin() {{ for (long long i = 0; i < {steps}; ++i) {{}} return true; }}\n\
         static_assert(spin(), \"{salt}\");\n"
    )
}

fn endless(salt: impl std::fmt::Display) -> String {
    busy(1 << 60, salt)
}
