//! Which files of conda's packages are kept, and where they go.

/// Gives the place of a package's file in the folder that is being made, if it is wanted there.
pub type Placement = fn(&str) -> Option<String>;

/// conda's name for the host, which is also a folder in some packages.
pub const TRIPLE: &str = "x86_64-conda-linux-gnu";
const USUAL_TRIPLE: &str = "x86_64-linux-gnu";

/// LLVM's prefix. Static libraries are most of the packages, and clang's `.cfg` files name paths of conda's.
pub fn llvm(file: &str) -> Option<String> {
    let (folder, name) = file.rsplit_once('/')?;
    let is_wanted = match folder {
        "bin" => !name.starts_with(TRIPLE),
        "lib" => is_shared_library(name),
        "include" => name.starts_with("omp"),
        _ => file.starts_with("libexec/") || file.starts_with("lib/clang/"),
    };
    is_wanted.then(|| file.to_owned())
}

/// A root with the C library, and with what clang looks for in an install of GCC.
pub fn system(file: &str) -> Option<String> {
    if let Some(file) = file
        .strip_prefix(TRIPLE)
        .and_then(|rest| rest.strip_prefix("/sysroot/"))
    {
        let (folder, _) = file.rsplit_once('/')?;
        let is_wanted = matches!(folder, "lib64" | "usr/lib64") || file.starts_with("usr/include/");
        return is_wanted.then(|| file.to_owned());
    }
    if let Some(file) = file.strip_prefix("lib/gcc/") {
        let file = file.replace(TRIPLE, USUAL_TRIPLE);
        let (_, rest) = file.split_once('/')?;
        let (version, inside) = rest.split_once('/')?;
        return Some(match inside.strip_prefix("include/c++/") {
            Some(header) => format!("usr/include/c++/{version}/{header}"),
            None => format!("usr/lib/gcc/{file}"),
        });
    }
    match file.rsplit_once('/')? {
        ("lib", name) if is_shared_library(name) => Some(format!("usr/{file}")),
        ("bin", name) if name.strip_prefix(TRIPLE) == Some("-ld") => Some("usr/bin/ld".to_owned()),
        _ => None,
    }
}

/// A program's own prefix, without what only a build against it needs.
pub fn program(file: &str) -> Option<String> {
    let is_wanted = (file.starts_with("bin/") || file.starts_with("lib/")) && !file.ends_with(".a");
    is_wanted.then(|| file.to_owned())
}

fn is_shared_library(name: &str) -> bool {
    name.ends_with(".so") || name.contains(".so.")
}
