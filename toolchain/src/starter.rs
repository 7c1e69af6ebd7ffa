//! Packs of YoWASP's clang, which need no mirror: alone, or as the starter with FileCheck.

use std::path::PathBuf;

use repro_sandbox::manifest::{Companion, Manifest};

use crate::yowasp::{Package, Yowasp};
use crate::{Origin, Report, Request, Result, Store, TEST_TOOLS, files, pack};

impl Store {
    /// Installs YoWASP's clang beside test tools built from `origin`, by default Debian's LLVM 22.
    pub fn install_starter(&self, origin: Option<Origin>, report: Report) -> Result<Manifest> {
        let clang = Package::NEWEST.manifest();
        let name = format!("starter-{}", clang.llvm_version);
        if let Some(folder) = self.folder(&name) {
            return pack::read_manifest(&folder);
        }
        let mut request = Request::new(origin.unwrap_or_else(|| Origin::Release("22".to_owned())));
        request.tools = TEST_TOOLS.map(String::from).into();
        let mut staged = self.stage(&request, report)?;
        Yowasp::in_home(self.home(), Package::NEWEST).copy_to(&staged.folder)?;
        let Manifest { module, tools, .. } = staged.manifest;
        staged.manifest = Manifest {
            name,
            tools: [tools.clone(), clang.tools].concat(),
            companions: vec![Companion { module, tools }],
            ..clang
        };
        staged.install(self)
    }

    pub(crate) fn install_yowasp(&self, package: Package, report: Report) -> Result<PathBuf> {
        let (yowasp, manifest) = (Yowasp::in_home(self.home(), package), package.manifest());
        yowasp.fetch(report)?;
        let _lock = files::lock(&self.home().toolchains())?;
        if let Some(folder) = self.folder(&manifest.name) {
            return Ok(folder);
        }
        self.place(&manifest.name, |stage| {
            yowasp.copy_to(stage)?;
            let json = serde_json::to_string_pretty(&manifest).expect("a manifest is plain data");
            files::update(&stage.join(Manifest::FILE_NAME), json + "\n")
        })
    }
}
