use std::path::Path;

/// llc cannot select the barrier for X86, on any release.
pub const CRASH: &str = "\
; RUN: llc -mtriple=x86_64-- < %s
define i32 @bystander(i32 %a) {
  %b = mul i32 %a, 3
  ret i32 %b
}
define void @wait() {
  call void @llvm.amdgcn.s.barrier()
  ret void
}
declare void @llvm.amdgcn.s.barrier()
";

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

/// Like [`repro`], for a command that prints JSON.
#[track_caller]
pub fn json(folder: &Path, arguments: &str) -> serde_json::Value {
    let (_, text, errors) = repro(folder, &format!("{arguments} --json"));
    text.parse()
        .unwrap_or_else(|_| panic!("{arguments}: {text}{errors}"))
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
