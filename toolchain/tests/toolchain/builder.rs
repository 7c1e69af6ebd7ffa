//! The builder, with the real CMake, ninja, clang and sandbox, on a miniature llvm-project.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use repro_sandbox::manifest::Manifest;
use repro_sandbox::{Host, Setup, Shell, Toolchain};
use repro_toolchain::{Amount, Error, Guidance, Home, Origin, Profile, Request, Result, Store};
use tempfile::TempDir;

use crate::fixtures::assert_fails;

const CMAKE: &str = "cmake_minimum_required(VERSION 3.20)
set(LLVM_VERSION_MAJOR 30)
set(LLVM_VERSION_MINOR 1)
set(LLVM_VERSION_PATCH 2)
project(LLVM C CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY bin)
include_directories(include)
set(STATUS_CALL statvfs CACHE STRING \"\")
set_source_files_properties(one.cpp two.cpp PROPERTIES COMPILE_DEFINITIONS CALL=${STATUS_CALL})
file(GLOB sources lib/Support/*.cpp)
add_library(Support STATIC ${sources})
foreach(tool one two)
  add_executable(${tool} ${tool}.cpp)
  target_link_libraries(${tool} Support)
endforeach()
";

/// Prints from its constructor, from its own code, from the library and from a header.
/// Like `not`, it starts its argument.
const TOOL: &str = r#"#include <spawn.h>
#include <stdio.h>
#include <sys/statvfs.h>
const char *library(), *header0();
static int constructed = printf("NAME-constructor ");
int main(int count, char **arguments) {
  pid_t child;
  if (count > 1) posix_spawn(&child, arguments[1], nullptr, nullptr, arguments + 1, nullptr);
  struct statvfs disk;
  printf("own-1 %s %s statvfs=%d", library(), header0(), CALL("/", &disk));
}
"#;

struct Project {
    folder: TempDir,
    store: Store,
}

impl Project {
    fn new() -> Self {
        let folder = TempDir::with_prefix("with space").unwrap();
        let home = Home::at(folder.path().join("home"));
        let sysroots = repro_testkit::store().home().cache().join("yowasp");
        fs::create_dir_all(&sysroots).unwrap();
        fs::create_dir_all(home.cache()).unwrap();
        std::os::unix::fs::symlink(sysroots, home.cache().join("yowasp")).unwrap();
        let project = Self {
            folder,
            store: Store::new(home, None),
        };
        project.write("CMakeLists.txt", CMAKE);
        project.write("LICENSE.TXT", "");
        project.write("lib/Target/X86/CMakeLists.txt", "");
        project.write(
            "include/llvm/Word.h",
            "#pragma once\n#define WORD \"header-1\"\n",
        );
        project.write(
            "lib/Support/Library.cpp",
            "const char *library() { return \"library-1\"; }",
        );
        // Enough sources for the header to be precompiled.
        for index in 0..10 {
            let text =
                format!("#include \"llvm/Word.h\"\nconst char *header{index}() {{ return WORD; }}");
            project.write(&format!("lib/Support/User{index}.cpp"), &text);
        }
        for tool in ["one", "two"] {
            project.write(&format!("{tool}.cpp"), &TOOL.replace("NAME", tool));
        }
        project
    }

    fn source(&self) -> PathBuf {
        self.folder.path().join("llvm-project")
    }

    /// Writes a file with an ancient time stamp, as restoring a backup does. Each stamp is new,
    /// since git would miss two edits of the same size within one second.
    fn write(&self, name: &str, text: &str) {
        static WRITES: AtomicU64 = AtomicU64::new(1);
        let age = Duration::from_secs(WRITES.fetch_add(1, Ordering::Relaxed));
        let path = self.source().join("llvm").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        File::open(path)
            .unwrap()
            .set_modified(SystemTime::UNIX_EPOCH + age)
            .unwrap();
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.source().join("llvm").join(name)).unwrap();
        self.write(name, &text.replace(old, new));
    }

    fn run(&self, line: &str) -> String {
        let output = Command::new("sh")
            .args(["-ec", line])
            .current_dir(self.source())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn commit(&self) -> String {
        let line = "git init -q; git add -A
            git -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false commit -qm change
            git rev-parse HEAD";
        self.run(line).trim().to_owned()
    }

    /// The toolchain, and how many steps compiling took.
    fn build(&self, origin: Origin) -> Result<(Manifest, u64)> {
        self.build_as(Request::new(origin))
    }

    fn build_as(&self, mut request: Request) -> Result<(Manifest, u64)> {
        request.tools = vec!["one".to_owned(), "two".to_owned()];
        let steps = Mutex::new(0);
        let manifest = self.store.build(&request, &|progress| {
            if let ("Compiling", Amount::Steps { done, .. }) = (progress.phase, progress.amount) {
                *steps.lock().unwrap() = done;
            }
        })?;
        Ok((manifest, steps.into_inner().unwrap()))
    }

    fn build_folder(&self) -> Result<(Manifest, u64)> {
        self.build(Origin::Path(self.source()))
    }

    fn build_commit(&self, revision: &str) -> Result<(Manifest, u64)> {
        let (repository, revision) = (self.source(), revision.to_owned());
        self.build(Origin::Commit {
            repository,
            revision,
        })
    }

    fn open(&self, manifest: &Manifest) -> Arc<Toolchain> {
        let folder = self.store.folder(&manifest.name).unwrap();
        Arc::new(Toolchain::open(&folder, &self.store.home().compiled()).unwrap())
    }

    fn output(&self, manifest: &Manifest) -> String {
        let mut shell = Shell::new(Setup {
            toolchain: Some(self.open(manifest)),
            ..Setup::default()
        });
        String::from_utf8_lossy(&shell.run("one", 0, Duration::from_secs(60)).stdout).into_owned()
    }
}

#[test]
#[ignore = "needs clang 22, CMake and ninja"]
fn every_build_has_the_current_code_and_costs_only_what_changed() {
    let project = Project::new();
    let first = project.build_folder().unwrap().0;
    assert_eq!(first.name, "llvm-30.1.2-local");
    assert_eq!(
        project.output(&first),
        "one-constructor own-1 library-1 header-1 statvfs=0"
    );

    let base = project.commit();
    let (clean, steps) = project.build_folder().unwrap();
    assert_eq!(
        (clean.name, steps),
        (format!("llvm-30.1.2-g{}", &base[..12]), 0)
    );

    project.edit("one.cpp", "own-1", "own-2");
    project.edit("lib/Support/Library.cpp", "library-1", "library-2");
    let (dirty, steps) = project.build_folder().unwrap();
    assert!(dirty.name.ends_with("-dirty") && dirty.source.modified);
    assert_eq!(
        project.output(&dirty),
        "one-constructor own-2 library-2 header-1 statvfs=0"
    );
    assert!(steps <= 4, "{steps} steps");

    project.edit("CMakeLists.txt", "statvfs CACHE", "!statvfs CACHE");
    project.edit("include/llvm/Word.h", "header-1", "header-2");
    let changed = project.commit();
    project.edit("lib/Support/Library.cpp", "return", "retrun");
    let broken = project.commit();
    let error = project.build_commit(&broken).unwrap_err();
    assert!(
        matches!(&error, Error::DoesNotCompile { excerpt, .. } if excerpt.contains("retrun")),
        "{error}"
    );

    let (later, _) = project.build_commit(&changed).unwrap();
    assert_eq!(
        project.output(&later),
        "one-constructor own-2 library-2 header-2 statvfs=1"
    );
    assert_eq!(project.build_commit(&base).unwrap().0.module, first.module);
    assert_eq!(
        project
            .run("git status --porcelain; git rev-parse HEAD")
            .trim(),
        broken
    );

    assert_eq!(
        project.store.select(Some("30")).unwrap().source.commit,
        Some(base)
    );

    project.run("git checkout -q HEAD~");
    project.edit(
        "two.cpp",
        "struct statvfs disk;",
        "struct statvfs disk; __builtin_trap();",
    );
    assert_fails(project.build_folder(), "failed its smoke test");

    assert_fails(project.build_commit("no-such-branch"), "is not a commit");
    assert_fails(
        project.build(Origin::Path(Path::new("/").into())),
        "has no llvm/CMakeLists.txt",
    );
    project.run("echo text | gzip >../bad.tar.gz");
    assert_fails(
        project.build(Origin::Path(project.folder.path().join("bad.tar.gz"))),
        "bad.tar.gz",
    );
}

/// The library sees no override of `word` or of `default_error_condition`. The first is in a tool,
/// and the second in libc++.
#[test]
#[ignore = "needs clang 22, CMake and ninja"]
fn optimizing_across_files_keeps_every_override() {
    let project = Project::new();
    project.write(
        "include/llvm/Base.h",
        "#include <system_error>
         struct Base { virtual const char *word(); };
         const char *ask(Base &), *category(const std::error_category &);",
    );
    project.write(
        "lib/Support/Base.cpp",
        r#"#include "llvm/Base.h"
        const char *Base::word() { return "base"; }
        const char *ask(Base &base) { return base.word(); }
        struct Own : std::error_category {
          const char *name() const noexcept override { return "own"; }
          std::string message(int) const override { return ""; }
        } own;
        const char *category(const std::error_category &it) {
          return it.default_error_condition(EPERM).category().name();
        }"#,
    );
    project.write(
        "one.cpp",
        r#"#include <stdio.h>
        #include "llvm/Base.h"
        namespace { struct Derived : Base { const char *word() override { return "own-1"; } }; }
        Base *volatile object = new Derived;
        int main(int, char **) { printf("%s %s", ask(*object), category(std::system_category())); }"#,
    );
    let build = || {
        project.build_as(Request {
            lto: true,
            ..Request::new(Origin::Path(project.source()))
        })
    };
    let first = build().unwrap().0;
    assert_eq!(project.output(&first), "own-1 generic");
    project.edit("one.cpp", "own-1", "own-2");
    let (second, _) = build().unwrap();
    assert_eq!(project.output(&second), "own-2 generic");
}

#[test]
#[ignore = "needs clang 22, CMake and ninja"]
fn a_tool_shares_the_variables_of_headers_with_the_libraries() {
    let project = Project::new();
    let header = "template <class T> char key; inline int &counter() { static int it; return it; }";
    project.write(
        "lib/Support/Shared.cpp",
        &format!("{header} char *count() {{ counter()++; return &key<int>; }}"),
    );
    project.write(
        "one.cpp",
        &format!(
            r#"#include <stdio.h>
            {header} char *count();
            int main(int, char **) {{ printf("%d ", count() == &key<int>); printf("%d", counter()); }}"#
        ),
    );
    assert_eq!(project.output(&project.build_folder().unwrap().0), "1 1");
}

#[test]
#[ignore = "needs clang 22, CMake and ninja"]
fn a_profile_sums_the_runs_and_guides_a_build() {
    let project = Project::new();
    project.write(
        "one.cpp",
        r#"#include <stdio.h>
        static int often() { return 1; }
        extern "C" int seldom() { return 10; }
        __attribute__((noinline)) inline int both(int it) { return it; }
        int in_library(int);
        int (*volatile targets[])() = {often, seldom};
        int main(int, char **) {
          int sum = 0;
          for (volatile int turn = 0; turn < 1000; turn = turn + 1) sum += targets[turn < 3]();
          printf("%d", both(in_library(sum)));
        }"#,
    );
    project.write(
        "lib/Support/Both.cpp",
        "__attribute__((noinline)) inline int both(int it) { return it; }
        int in_library(int it) { return both(it); }",
    );
    let in_c = "set_source_files_properties(two.cpp PROPERTIES LANGUAGE C)\nfile(";
    project.edit("CMakeLists.txt", "file(", in_c);
    project.write(
        "two.cpp",
        "#include <stdio.h>\nint main(int count, char **words) { return puts(*words) < 0; }",
    );
    let build = |guidance| {
        let request = Request::new(Origin::Path(project.source()));
        project
            .build_as(Request {
                lto: matches!(guidance, Guidance::Profile(_)),
                guidance,
                ..request
            })
            .map(|(built, _)| built)
    };
    let plain = build(Guidance::None).unwrap();
    assert_fails(
        Profile::new(&project.open(&plain)).map(drop),
        "--instrumented",
    );

    let counting = project.open(&build(Guidance::Instrumented).unwrap());
    assert_eq!(
        counting.description().name,
        "llvm-30.1.2-local-instrumented"
    );
    let profile = Arc::new(Profile::new(&counting).unwrap());
    let mut shell = Shell::new(Setup {
        toolchain: Some(counting),
        ..Setup::default()
    });
    shell.listener = Some(profile.clone());
    assert_eq!(
        shell
            .run("one; one; two >/dev/null", 0, Duration::from_secs(60))
            .stdout,
        "10271027"
    );
    let file = project.folder.path().join("profile");
    profile.write(&mut File::create(&file).unwrap()).unwrap();
    let text = fs::read_to_string(&file).unwrap();
    for call in ["\none.cpp;_ZL5oftenv:1994\n", "\nseldom:6\n"] {
        assert!(text.contains(call), "{text}");
    }
    // Its name and shape, then its one counter: two calls in each of two runs.
    let inline = text.lines().skip_while(|line| *line != "_Z4bothi");
    assert_eq!(Vec::from_iter(inline.skip(2).take(2)), ["1", "4"]);

    let guided = build(Guidance::Profile(file)).unwrap();
    assert_eq!(project.output(&guided), "1027");
    assert_ne!(guided.module.sha256, plain.module.sha256);
    let other = project.source().join("llvm/one.cpp");
    assert_fails(build(Guidance::Profile(other)), "--write-profile");
}

#[test]
#[ignore = "needs clang 22, CMake and ninja"]
fn cleaning_removes_only_native_code_that_this_release_cannot_use() {
    let project = Project::new();
    let built = project.build_folder().unwrap().0;
    let compiled = project.store.home().compiled();
    let entries = || fs::read_dir(&compiled).unwrap().count();
    let current = entries();
    let stale = compiled.join(format!("{}-0123", built.module.sha256));
    fs::create_dir(&stale).unwrap();
    project.store.clean().unwrap();
    assert_eq!((stale.exists(), entries()), (false, current));
}

#[test]
#[ignore = "needs clang 22, CMake and ninja"]
fn a_windows_pack_has_its_paths_names_and_line_ends_and_shares_the_objects() {
    let project = Project::new();
    project.write(
        "one.cpp",
        r#"#include <stdlib.h>
        #include <string>
        #include <unistd.h>
        int main(int count, char **arguments) {
          const char *real = realpath(arguments[count - 1], nullptr);
          std::string line = std::string(arguments[0]) + " " + (real ? real : "absent") + "\n";
          write(1, line.data(), line.size());
        }"#,
    );
    let linux = project.build_folder().unwrap().0;
    let mut request = Request::new(Origin::Path(project.source()));
    request.variant.host = Host::Windows;
    let (windows, steps) = project.build_as(request).unwrap();
    assert!(
        windows.name == format!("{}-windows", linux.name) && steps <= 3,
        "{steps}"
    );

    let run = |pack: &Manifest| {
        let toolchain = project.store.open(&pack.description()).unwrap();
        let mut shell = Shell::new(Setup {
            toolchain: Some(Arc::new(toolchain)),
            ..Setup::default()
        });
        let line = r"mkdir /tmp/Dir && cd /tmp && touch Dir/File && one 'c:\TMP\none\..\dir/file'";
        shell.run(line, 0, Duration::from_secs(60)).stdout
    };
    assert_eq!(run(&linux), "/llvm/bin/one absent\n");
    assert_eq!(
        run(&windows),
        "C:\\llvm\\bin\\one.exe C:\\tmp\\Dir\\File\r\n"
    );

    let resolve = |spec: &str| project.store.resolve(Some(spec)).unwrap();
    assert_eq!(resolve("30-windows").name, windows.name);
    assert_eq!(resolve("30").name, linux.name);
}
