//! Scripts that stand for a toolchain's tools, for programs that look for those on the `PATH`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use repro_sandbox::Description;
use repro_sandbox::shell::quote;

const HEADING: &str = "#!/bin/sh\n# Written by `repro toolchain bin`.\n";

/// Only launchers are replaced, and nothing is written if another file is in the way.
pub fn write(toolchain: &Description, folder: &Path) -> Result<()> {
    let files = Vec::from_iter(toolchain.tools.iter().map(|tool| (tool, folder.join(tool))));
    for (_, file) in &files {
        let is_ours = || {
            file.metadata().is_ok_and(|it| it.len() < 1 << 16)
                && std::fs::read_to_string(file).is_ok_and(|it| it.starts_with(HEADING))
        };
        ensure!(
            file.symlink_metadata().is_err() || is_ours(),
            "{} is not a launcher, so it is not replaced; name another folder",
            file.display()
        );
    }
    let word = |path: &Path| anyhow::Ok(quote(&std::path::absolute(path)?.to_string_lossy()));
    let mut script = HEADING.to_owned();
    if let Some(home) = std::env::var_os("REPRO_HOME").filter(|it| !it.is_empty()) {
        script += &format!("export REPRO_HOME={}\n", word(Path::new(&home))?);
    }
    script += &format!(
        "exec {} exec -t {}",
        word(&std::env::current_exe()?)?,
        quote(&toolchain.name)
    );
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    for (tool, file) in files {
        std::fs::write(&file, format!("{script} -- {} \"$@\"\n", quote(tool)))
            .and_then(|()| std::fs::set_permissions(&file, PermissionsExt::from_mode(0o755)))
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}
