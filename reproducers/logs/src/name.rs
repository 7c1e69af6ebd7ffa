//! The ways in which logs spell a test's name.

use std::sync::LazyLock;

use regex::Regex;

use crate::body::Body;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Name {
    pub suite: String,
    pub test: String,
}

/// Suites whose tests are the files under `FOLDER/test` of llvm-project. A folder that can lie
/// inside another comes before it.
const SUITES: [(&str, &str); 8] = [
    ("Clang Tools", "clang-tools-extra"),
    ("Clang", "clang"),
    ("lld", "lld"),
    ("MLIR", "mlir"),
    ("Flang", "flang"),
    ("Polly", "polly"),
    ("BOLT", "bolt"),
    ("LLVM", "llvm"),
];

/// How the names of other suites start, which go on with a target or a variant.
const OTHER_SUITES: [(&str, &str); 18] = [
    ("lldb-api", "lldb/test/API"),
    ("lldb-shell", "lldb/test/Shell"),
    ("libomptarget", "offload/test"),
    ("libomp", "openmp/runtime/test"),
    ("llvm-libc++abi", "libcxxabi/test"),
    ("llvm-libc++", "libcxx/test"),
    ("llvm-libunwind", "libunwind/test"),
    ("cross-project-tests", "cross-project-tests"),
    ("AddressSanitizer", "compiler-rt/test/asan"),
    ("HWAddressSanitizer", "compiler-rt/test/hwasan"),
    ("LeakSanitizer", "compiler-rt/test/lsan"),
    ("MemorySanitizer", "compiler-rt/test/msan"),
    ("ThreadSanitizer", "compiler-rt/test/tsan"),
    ("UBSan", "compiler-rt/test/ubsan"),
    (
        "SanitizerCommon",
        "compiler-rt/test/sanitizer_common/TestCases",
    ),
    ("libFuzzer", "compiler-rt/test/fuzzer"),
    ("Profile", "compiler-rt/test/profile"),
    ("Builtins", "compiler-rt/test/builtins/Unit"),
];

/// The folder of llvm-project that holds a suite's tests.
pub fn project_folder(suite: &str) -> Option<String> {
    let own = SUITES
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(suite));
    let other = OTHER_SUITES
        .iter()
        .find(|(start, _)| suite.starts_with(start));
    (own.map(|(_, folder)| format!("{folder}/test")))
        .or(other.map(|(_, folder)| folder.to_string()))
}

impl Name {
    /// `Suite :: dir/file`. The suite may hold ` :: ` itself.
    pub fn parse(full: &str) -> Option<Self> {
        let (suite, test) = full.trim().rsplit_once(" :: ")?;
        Some(Self {
            suite: suite.to_owned(),
            test: test.to_owned(),
        })
    }

    /// `Suite.dir/file`, as in xunit reports and the comments made from them.
    pub fn parse_dotted(dotted: &str) -> Option<Self> {
        let (suite, test) = dotted.split_once('.')?;
        let (folder, file) = test.rsplit_once('/')?;
        let is_name = |character: char| character.is_alphanumeric() || "-+_: ".contains(character);
        if suite.is_empty() || !suite.chars().all(is_name) || folder.contains('.') {
            return None;
        }
        Some(Self {
            suite: suite.to_owned(),
            test: if folder == suite { file } else { test }.to_owned(),
        })
    }

    /// Puts back the dots in folder names that xunit turned into `_`, from a path in the body.
    pub fn restore_dots(&mut self, body: &Body) {
        let Some((folder, file)) = self
            .test
            .rsplit_once('/')
            .filter(|(at, _)| at.contains('_'))
        else {
            return;
        };
        let flatten = |path: &str| path.replace('.', "_");
        let restored = body.texts().find_map(|text| {
            let text = text.replace('\\', "/");
            text.match_indices(&format!("/{file}"))
                .find_map(|(end, _)| {
                    let seen = text.get(end.checked_sub(folder.len())?..end)?;
                    (flatten(seen) == folder).then(|| format!("{seen}/{file}"))
                })
        });
        // A unit test's binary is `dir/./Binary`.
        self.test = restored
            .unwrap_or_else(|| format!("/{}", self.test).replace("/_/", "/./")[1..].to_owned());
    }

    /// The test that a body with no frame is about, going by the paths in it.
    pub fn find_in(body: &Body) -> Option<Self> {
        static CHECK_FILE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^Check file:\s+(\S+)|^(\S+):\d+:\d+:\s+error:").unwrap()
        });
        let checked = CHECK_FILE.captures_iter(&body.output);
        let checked = checked.filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
        let words = body
            .commands
            .iter()
            .flat_map(|command| command.text.split_whitespace());
        checked.chain(words.rev()).find_map(Self::of_path)
    }

    fn of_path(path: &str) -> Option<Self> {
        let path = format!("/{}", path.trim_matches(['"', '\'']).replace('\\', "/"));
        if path.contains("/Inputs/") || path.contains("/Output/") {
            return None;
        }
        SUITES.iter().find_map(|(suite, folder)| {
            let (_, test) = path.rsplit_once(&format!("/{folder}/test/"))?;
            test.contains('.').then(|| Self {
                suite: (*suite).to_owned(),
                test: test.to_owned(),
            })
        })
    }
}
