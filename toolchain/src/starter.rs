//! The starter: a toolchain for clang's driver tests, made in minutes with no mirror.

use repro_sandbox::manifest::{Abi, Companion, Manifest, Module, Source};

use crate::yowasp::{self, Yowasp};
use crate::{Origin, Report, Request, Result, Store, TEST_TOOLS, files, pack};

const VERSION: &str = "22.1.6";
const NAME: &str = "starter-22.1.6";
const MODULE: &str = "clang.wasm";
const TOOLS: [&str; 4] = ["clang", "clang++", "clang-cl", "clang-cpp"];

impl Store {
    /// Installs YoWASP's clang beside test tools built from `origin`, by default Debian's LLVM 22.
    pub fn install_starter(&self, origin: Option<Origin>, report: Report) -> Result<Manifest> {
        if let Some(folder) = self.folder(NAME) {
            return pack::read_manifest(&folder);
        }
        let mut request = Request::new(origin.unwrap_or_else(|| Origin::Release("22".to_owned())));
        request.tools = TEST_TOOLS.map(String::from).into();
        let mut staged = self.stage(&request, report)?;

        let yowasp = Yowasp::in_home(self.home());
        files::copy(&yowasp.module(), &staged.folder.join(MODULE))?;
        files::copy_folder(
            &yowasp.sysroot().join("include"),
            &staged.folder.join(pack::ROOT).join("include"),
        )?;
        let built = staged.manifest;
        staged.manifest = Manifest {
            name: NAME.to_owned(),
            llvm_version: VERSION.to_owned(),
            source: Source {
                archive: Some(yowasp::PACKAGE.to_owned()),
                sha256: Some(yowasp::SHA256.to_owned()),
                ..Source::default()
            },
            module: Module {
                path: MODULE.to_owned(),
                sha256: files::sha256(&yowasp.module())?,
                abi: Abi::WasiP1,
            },
            tools: built
                .tools
                .iter()
                .cloned()
                .chain(TOOLS.map(String::from))
                .collect(),
            companions: vec![Companion {
                module: built.module,
                tools: built.tools,
            }],
            targets: vec!["WebAssembly".to_owned()],
            default_triple: "wasm32-unknown-wasip1".to_owned(),
            assertions: true,
            prefix: Some("/usr".to_owned()),
            ..built
        };
        staged.install(self)
    }
}
