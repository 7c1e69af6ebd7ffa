//! Where an import takes its inputs from.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use repro_runner::Reach;
use repro_runner::draft::{self, Changes};
use repro_sandbox::fs::{HostFolder, Node, Tree, path};

use crate::intake::Files;
use crate::{ImportError, Imported, git};

/// The files that a log may name: a checkout, any part of one, or files that a user supplies.
#[derive(Clone, Debug)]
pub struct Source {
    /// What the RUN lines of a test in it may read.
    pub(crate) whole: Node,
    /// What the log itself may name.
    offered: Node,
    supplied: Changes,
    /// Files that serve whatever is wanted under a like path.
    pub(crate) loose: Files,
    /// What to call it in a message.
    pub(crate) name: String,
    pub commit: Option<String>,
}

/// What a user said about where the inputs are.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub folder: Option<PathBuf>,
    /// A commit of `folder`, or of the checkout that the working directory is in.
    pub commit: Option<String>,
    pub release: Option<String>,
    pub files: Vec<PathBuf>,
    /// The log's own file, if it has one.
    pub log: Option<PathBuf>,
}

impl Source {
    /// What `wanted` names, or else the checkout that the working directory is in. Without one, tests
    /// come from the folder that `release` gives for the default release, and a crash's inputs must
    /// have the name of the log's file with another suffix, as clang's reproducers do.
    pub fn choose<E: std::error::Error + Send + Sync + 'static>(
        wanted: &Wanted,
        needs_tests: bool,
        release: impl FnOnce(Option<&str>) -> Result<(String, PathBuf), E>,
    ) -> Result<Self, ImportError> {
        let here = std::env::current_dir().unwrap_or_default();
        let has_tests = |folder: &&Path| {
            ["llvm/test", "clang/test"]
                .iter()
                .any(|it| folder.join(it).is_dir())
        };
        let checkout = here.ancestors().find(has_tests);
        let namesakes = wanted
            .log
            .as_deref()
            .filter(|_| !needs_tests)
            .map(namesakes)
            .unwrap_or_default();
        match (&wanted.folder, &wanted.commit, wanted.release.as_deref()) {
            (folder, Some(revision), _) => Self::commit(folder.as_ref().unwrap_or(&here), revision),
            (Some(folder), ..) => Self::folder(folder),
            (.., None) if !wanted.files.is_empty() => {
                Self::empty().with_files(read_all(&wanted.files)?)
            }
            (.., None) if checkout.is_some() || !needs_tests => {
                let nothing = || Ok(Self::empty().named("the files that were named after the log"));
                checkout
                    .map_or_else(nothing, Self::folder)?
                    .with_files(read_all(&namesakes)?)
            }
            (.., version) => {
                let (version, folder) =
                    release(version).map_err(|error| ImportError::Release(error.into()))?;
                Ok(Self::folder(&folder)?.named(format!("the source of LLVM {version}")))
            }
        }
    }

    pub fn folder(folder: &Path) -> Result<Self, ImportError> {
        let listed = folder.read_dir().and_then(|_| folder.canonicalize());
        let root = listed.map_err(unreadable(folder))?;
        Ok(Self::new(
            Node::Host(HostFolder::new(&root)),
            root.display().to_string(),
        ))
    }

    /// One commit of a git checkout. Its work tree and index are not touched.
    pub fn commit(checkout: &Path, revision: &str) -> Result<Self, ImportError> {
        let (commit, top) = git::open(checkout, revision)?;
        let source = Self::new(
            top,
            format!("commit {commit:.12} of {}", checkout.display()),
        );
        Ok(Self {
            commit: Some(commit),
            ..source
        })
    }

    pub fn empty() -> Self {
        Self::new(Node::Folder(Tree::new()), "the supplied files".to_owned())
    }

    /// Adds files by their paths in a checkout, by any tail of those, or by the absolute paths that a
    /// bundle misses. They may be a stranger's, and hold RUN lines, so no test reaches further than a log.
    pub fn with_files(self, supplied: Changes) -> Result<Self, ImportError> {
        if supplied.is_empty() {
            return Ok(self);
        }
        let present = supplied.iter().filter(|(_, content)| content.is_some());
        let relative = present.map(|(file, content)| {
            let file = crate::paths::tidy(file);
            let inside = file
                .strip_prefix('/')
                .map(|_| path::normalize(&file)[1..].to_owned());
            (inside.unwrap_or(file), content.clone())
        });
        let relative = relative.collect();
        let mut tree = Tree::new();
        tree.insert("", self.offered);
        let offered = Node::Folder(draft::apply(tree, &relative)?);
        Ok(Self {
            whole: offered.clone(),
            offered,
            supplied: self.supplied.into_iter().chain(supplied).collect(),
            ..self
        })
    }

    /// Adds files whose places are not known. A user's own copy of a test goes before a checkout's.
    pub fn with_loose(self, loose: Files) -> Self {
        Self { loose, ..self }
    }

    pub(crate) fn is_supplied(&self, file: &str) -> bool {
        self.supplied.keys().any(|own| file.ends_with(own.as_str()))
    }

    fn new(whole: Node, name: String) -> Self {
        Self {
            offered: Reach::Stranger(Vec::new()).limit(&whole),
            whole,
            supplied: Changes::new(),
            loose: Files::new(),
            name,
            commit: None,
        }
    }

    /// Adds the supplied files that the bundle still misses.
    pub(crate) fn complete(&self, mut imported: Imported) -> Result<Imported, ImportError> {
        let mut wanted = self.supplied.clone();
        wanted.retain(|file, _| imported.bundle.manifest.missing.contains(file));
        if !wanted.is_empty() {
            imported
                .notes
                .retain(|note| !wanted.keys().any(|file| note.contains(file)));
            imported.bundle = draft::edit(&imported.bundle, wanted)?;
        }
        Ok(imported)
    }

    /// The name of the supplied file, if there is just one.
    pub(crate) fn only_file(&self) -> Option<String> {
        self.supplied
            .keys()
            .next()
            .filter(|_| self.supplied.len() == 1)
            .cloned()
    }

    /// Calls it something else in messages, such as a name that gives no path away.
    pub fn named(self, name: impl Into<String>) -> Self {
        let name = name.into();
        Self { name, ..self }
    }

    /// The longest tail of `path` that is a file here.
    pub(crate) fn find(&self, path: &str) -> Option<String> {
        let names: Vec<_> = path::names(path).collect();
        (0..names.len()).find_map(|start| self.spell(&names[start..]))
    }

    /// A file's path as it is here. xunit reports turn the dots in a folder's name into `_`.
    fn spell(&self, names: &[&str]) -> Option<String> {
        let (mut node, mut spelled) = (self.offered.clone(), String::new());
        for (index, &name) in names.iter().enumerate() {
            let is_folder = index + 1 < names.len();
            let dotted = || {
                let children = (is_folder && name.contains('_')).then(|| node.children())?;
                let mut names = children.into_iter().map(|(name, _)| name);
                names.find(|it| it.replace('.', "_") == name)
            };
            let name = node.child(name).map(|_| name.to_owned()).or_else(dotted)?;
            node = node.child(&name)?;
            spelled = path::join(&spelled, &name);
        }
        matches!(node, Node::File { .. } | Node::Link(_)).then_some(spelled)
    }

    /// Reads a path that [`Self::find`] gave.
    pub(crate) fn read(&self, path: &str) -> Option<bytes::Bytes> {
        match self.whole.get(path)? {
            Node::File { content, .. } => content.read().ok(),
            _ => None,
        }
    }

    /// The major version of LLVM that a whole checkout builds.
    pub(crate) fn llvm_version(&self) -> Option<u32> {
        static MAJOR: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"set\(LLVM_VERSION_MAJOR ([0-9]+)\)").unwrap());
        ["cmake/Modules/LLVMVersion.cmake", "llvm/CMakeLists.txt"]
            .iter()
            .find_map(|file| {
                MAJOR.captures(&String::from_utf8_lossy(&self.read(file)?))?[1]
                    .parse()
                    .ok()
            })
    }
}

/// The other files whose names differ from `file`'s only in the suffix.
fn namesakes(file: &Path) -> Vec<PathBuf> {
    let folder = std::path::absolute(file)
        .unwrap_or_default()
        .with_file_name("");
    let all = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let is_namesake = |other: &PathBuf| {
        other.file_stem() == file.file_stem() && other.file_name() != file.file_name()
    };
    all.filter(is_namesake)
        .filter(|other| other.is_file())
        .collect()
}

/// Each file under its own name, which keeps a folder only if that is `Inputs`.
fn read_all(files: &[PathBuf]) -> Result<Changes, ImportError> {
    let read = |file: &PathBuf| {
        let content = std::fs::read(file).map_err(unreadable(file))?;
        let is_input = file
            .parent()
            .is_some_and(|folder| folder.ends_with("Inputs"));
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        Ok((
            path::join(if is_input { "Inputs" } else { "" }, &name),
            Some(content.into()),
        ))
    };
    files.iter().map(read).collect()
}

fn unreadable(path: &Path) -> impl FnOnce(std::io::Error) -> ImportError {
    let path = path.to_owned();
    |cause| ImportError::Source { path, cause }
}
