//! Reads Compiler Explorer's state: a saved file, or a `/clientstate/` link, which holds all of it.

use std::io::Read;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use regex::Regex;
use serde::Deserialize;

const MAX_STATE: u64 = 16 << 20;

/// One compiler's pane.
pub(crate) struct Pane {
    /// With `<source>` for its input.
    pub command: String,
    pub suffix: &'static str,
    pub source: String,
}

#[derive(Deserialize)]
struct State {
    sessions: Vec<Session>,
}

#[derive(Deserialize)]
struct Session {
    #[serde(default)]
    language: String,
    source: String,
    #[serde(default)]
    compilers: Vec<Compiler>,
}

#[derive(Deserialize)]
struct Compiler {
    id: String,
    #[serde(default)]
    options: String,
}

/// The panes of the state that `text` is, or that its links hold. Panes that differ only in their
/// release count once.
pub(crate) fn read(text: &str) -> Vec<Pane> {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"/clientstate/([\w+/=%-]+)").unwrap());
    let linked = LINK
        .captures_iter(text)
        .filter_map(|found| decode(&found[1]));
    let states = serde_json::from_str::<State>(text)
        .into_iter()
        .chain(linked);
    let mut panes = Vec::<Pane>::new();
    for session in states.flat_map(|state| state.sessions) {
        for pane in session
            .compilers
            .iter()
            .map(|compiler| session.pane(compiler))
        {
            if !panes
                .iter()
                .any(|it| (&it.command, &it.source) == (&pane.command, &pane.source))
            {
                panes.push(pane);
            }
        }
    }
    panes
}

/// It is JSON, which may be deflated, in either alphabet of base64.
fn decode(part: &str) -> Option<State> {
    let text = percent_encoding::percent_decode_str(part).decode_utf8_lossy();
    let text = text.replace('+', "-").replace('/', "_");
    let bytes = URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()?;
    let inflated =
        || serde_json::from_reader(flate2::read::ZlibDecoder::new(&bytes[..]).take(MAX_STATE));
    serde_json::from_slice(&bytes).or_else(|_| inflated()).ok()
}

impl Session {
    fn pane(&self, Compiler { id, options }: &Compiler) -> Pane {
        let (driver, suffix) = match self.language.as_str() {
            "c" => ("clang", "c"),
            "llvm" => ("clang", "ll"),
            "llvm_mir" => ("llc", "mir"),
            "cuda" => ("clang++ --cuda-device-only", "hip"),
            "openclc" => ("clang", "cl"),
            _ => ("clang++", "cpp"),
        };
        // The site's names for other hosts' compilers start with the architecture.
        let hosts = [
            ("armv8", "aarch64-linux-gnu"),
            ("armv7", "armv7-linux-gnueabihf"),
            ("rv64", "riscv64"),
            ("rv32", "riscv32"),
            ("wasm32", "wasm32"),
        ];
        let target = hosts.iter().filter(|(start, _)| id.starts_with(start));
        let target = String::from_iter(target.map(|(_, triple)| format!(" --target={triple}")));
        let tool = match () {
            () if id.contains("llc") => "llc -o -".to_owned(),
            () if id.starts_with("opt") => "opt -S".to_owned(),
            () if id.contains("clang") => format!("{driver}{target} -S -o -"),
            () => id.clone(),
        };
        Pane {
            command: format!("{tool} {options} <source>"),
            suffix,
            source: self.source.clone(),
        }
    }
}
