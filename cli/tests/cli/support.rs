use std::path::Path;

/// The exit code, stdout and stderr of `repro` in `folder`.
pub fn repro(folder: &Path, arguments: &str) -> (i32, String, String) {
    let home = repro_testkit::fresh_home();
    let mut command = home.command(env!("CARGO_BIN_EXE_repro"));
    let output = command
        .current_dir(folder)
        .args(arguments.split(' '))
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code().unwrap(),
        text(output.stdout),
        text(output.stderr),
    )
}

pub fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let file = folder.path().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    folder
}
