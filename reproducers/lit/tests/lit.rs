//! Directives, substitutions and `lit.local.cfg`.

use proptest::prelude::*;
use repro_lit::{Build, Directive, Directives, Script};
use repro_model::{Mounts, Suite};
use repro_sandbox::Host;

fn read(text: &str, config: &str) -> Result<Script, String> {
    read_on(Host::Linux, text, config)
}

fn read_on(host: Host, text: &str, config: &str) -> Result<Script, String> {
    let mut read = |file: &str| Some(if file == "t.ll" { text } else { config }.to_owned().into());
    let build = Build {
        host,
        prefix: "/llvm".into(),
        major: "22".into(),
        resource_folder: "/llvm/lib/clang/22".into(),
        triple: "x86_64-unknown-linux-gnu".into(),
        targets: vec!["X86".into()],
        tools: Vec::new(),
        variants: vec!["asserts".into()],
        runs_programs: false,
    };
    let (suite, mounts) = (Suite::standalone(), Mounts::default());
    Script::of(
        &suite,
        "t.ll",
        &Default::default(),
        build,
        &mounts,
        &mut read,
    )
}

/// The commands, one to a line, or why there are none.
fn script(text: &str, config: &str) -> String {
    match read(text, config) {
        Err(problem) => format!("unresolved: {problem}"),
        Ok(Script {
            excluded: Some(skip),
            ..
        }) => format!("unsupported: {} {:?}", skip.reason, skip.lacks.targets),
        Ok(script) => {
            let lines = script
                .lines
                .iter()
                .map(|line| format!("{}: {}", line.line, line.command));
            Vec::from_iter(lines.chain(script.expects_failure.then(|| "xfail".to_owned())))
                .join("\n")
        }
    }
}

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(script(text, ""), expected);
}

#[test]
fn windows_has_its_own_features_paths_and_backslashes() {
    let words = |line: &str| {
        let script = read_on(Host::Windows, &format!("RUN: {line}"), "").unwrap();
        let list = repro_sandbox::shell::parse(&script.lines[0].command).unwrap();
        let words = list.commands().flat_map(|it| &it.words);
        Vec::from_iter(words.map(|it| it.text.as_str())).join(" ")
    };
    for (line, wanted) in [
        (
            "%clang %s %/s %:s",
            r"C:\llvm\bin\clang.exe C:\src\t.ll C:/src/t.ll C/src/t.ll",
        ),
        (
            r"echo a\b '%S%{pathsep}%{fs-src-root}' opt",
            r"echo a\b C:\src;C:\ C:\llvm\bin\opt.exe",
        ),
        (
            "echo %errc_ENOENT %pluginext",
            "echo no such file or directory .dll",
        ),
        (
            "echo %if system-windows && !system-linux && !shell %{yes%}",
            "echo yes",
        ),
    ] {
        assert_eq!(words(line), wanted);
    }
    let config = "config.unsupported = sys.platform == 'win32' and platform.system() == 'Windows'";
    let is_excluded = |host| read_on(host, "RUN: a", config).unwrap().excluded.is_some();
    assert_eq!([Host::Linux, Host::Windows].map(is_excluded), [false, true]);
}

#[test]
fn run_lines() {
    check(
        "; RUN: a \\\n\n; RUN: b\n// RUN: c %(line) %(line - 1)\n; END.\n; RUN: d",
        "1: a  b\n4: c 4 3",
    );
    check("; END. not really\n; RUN: a RUN: b", "2: a RUN: b");
    check(
        "RUN: a\rRUN: b\r",
        "unresolved: the test's lines end in a bare CR, which LLVM's tools cannot read; use LF or CRLF",
    );
    check(
        "RUN: a \\\nDEFINE: %{a} = 1\nRUN: b",
        "unresolved: Test has unterminated 'RUN:' directive (with '\\') at line 1",
    );
    check(
        "REQUIRES: *\nRUN: a",
        "unresolved: cannot read the expression '*'",
    );
    check("nothing", "unresolved: Test has no 'RUN:' line");
    check(
        "RUN: a \\",
        "unresolved: Test has unterminated 'RUN:' directive (with '\\') at line 1",
    );
    check(
        "RUN: a | | b",
        "unresolved: line 1 of t.ll: syntax error near '|'",
    );
}

#[test]
fn substitutions() {
    check(
        "RUN: %s %S %t.o %T %%s %:s %{s:basename}",
        "1: /src/t.ll /src /build/Output/t.ll.tmp.o /build/Output %s src/t.ll t.ll",
    );
    check(
        "RUN: %clang %clangxx %clang-x %llc_dwarf",
        "1: /llvm/bin/clang /llvm/bin/clang --driver-mode=g++ %clang-x /llvm/bin/llc",
    );
    check(
        "RUN: a %if asserts %{b %if x %{c%} %else %{d%}%} %else %{e%} f",
        "1: a b d f",
    );
    check("RUN: %if x %{a%}\nRUN: b", "2: b");
    check(
        "DEFINE: %{a} = 1\nDEFINE: %{b} = %{a} \\\nDEFINE: %s\nRUN: %{b}\nREDEFINE: %{a} = 2\nRUN: %{b}",
        "4: 1 /src/t.ll\n6: 2 /src/t.ll",
    );
    check(
        "REDEFINE: %{a} = 1\nRUN: a",
        "unresolved: line 1 of t.ll: %{a} is redefined before it is defined",
    );
}

#[test]
fn a_tool_gets_its_path_wherever_the_shell_would_not_find_it() {
    check(
        "RUN: env A=b not llvm-reduce --test FileCheck -opt a/opt opt.ll --x=llc | %llc_dwarf %std_cxx17-",
        "1: env A=b not llvm-reduce --test /llvm/bin/FileCheck -opt a/opt opt.ll --x=/llvm/bin/llc | llc -std=c++2b",
    );
}

#[test]
fn what_the_profile_lacks_is_noted() {
    for (text, unknown) in [
        ("RUN: a %shared_lib", "1: the substitution %shared_lib"),
        ("RUN: a\nRUN: b -x=%{flags}", "2: the substitution %{flags"),
        ("RUN: a %target_flags", "1: the substitution %target_flags"),
        ("RUN: a %if novel %{b%}", "1: the feature novel"),
        ("XFAIL: novel\nRUN: a", "0: the feature novel"),
        (
            "UNSUPPORTED: asan, system-aix\nRUN: a %s.o %t1 %tmp %t_a %%x '%word' %d %{readfile:a}",
            "",
        ),
    ] {
        let script = read(text, "").unwrap();
        assert_eq!(
            String::from_iter(script.unknown.map(|(line, what)| format!("{line}: {what}"))),
            unknown
        );
    }
}

#[test]
fn a_configuration_may_define_functions_and_ask_in_vain_about_its_host() {
    let config = r#"
import subprocess
from shlex import quote as q
def has_gold(default=False):
    try:
        return subprocess.call(["gold"]) == 0
    except OSError:
        return default
if not has_gold() and not re.match(r".*-zos", config.target_triple):
    config.substitutions.append(("%x", f"{q('a b')} %s {'c'.lower()}" % os.path.join(config.llvm_src_root, "d")))
"#;
    assert_eq!(script("RUN: %x", config), "1: 'a b' /src/llvm/d c");
    for hostile in [
        "def f():\n f()\nf()".to_owned(),
        format!("x = {}1", "-".repeat(60_000)),
        "x = 'a'\nfor i in 'a b c d e f g h i j k l m n o p q r s t u v w'.split():\n x += x"
            .to_owned(),
    ] {
        assert!(script("RUN: a", &hostile).contains("cannot interpret"));
    }
}

#[test]
fn definitions_cannot_exhaust_the_host() {
    let doublings = (1..60).map(|n| format!("DEFINE: %{{d{n}}} = %{{d{0}}}%{{d{0}}}\n", n - 1));
    let text = format!(
        "DEFINE: %{{d0}} = x\n{}RUN: %{{d59}}",
        String::from_iter(doublings)
    );
    check(
        &text,
        "unresolved: line 61 of t.ll: substitutions make it longer than 1048576 bytes",
    );
}

#[test]
fn conditions() {
    check(
        "REQUIRES: asserts, x86-registered-target && !(a || b)\nRUN: a",
        "2: a",
    );
    check(
        "REQUIRES: arm-registered-target\nRUN: a",
        r#"unsupported: the test requires arm-registered-target ["ARM"]"#,
    );
    check(
        "UNSUPPORTED: target={{.*}}-linux{{.*}}\nRUN: a",
        "unsupported: the test does not support target={{.*}}-linux{{.*}} []",
    );
    check("XFAIL: *\nRUN: a", "2: a\nxfail");
    check("XFAIL: target=x86\nRUN: a", "2: a");
    check(
        "REQUIRES: a b\nRUN: a",
        "unresolved: cannot read the expression 'a b'",
    );
}

#[test]
fn local_configuration() {
    let check =
        |config, expected| assert_eq!(script("RUN: FileCheck %x %if f %{F%}", config), expected);
    check(
        "if 'X86' not in config.root.targets:\r\n  config.unsupported = True\r\n",
        "1: FileCheck %x",
    );
    check(
        "have = set(config.root.targets_to_build.split())\nif not \"ARM\" in have:\n    config.unsupported = True",
        r#"unsupported: the toolchain has no ARM target ["ARM"]"#,
    );
    check(
        "import os\nt = ToolSubst('FileCheck', unresolved='fatal')\nconfig.substitutions.insert(0, (t.regex,\n 'FileCheck -v'))\n\
         if False:\n  os.system('x')\nelse:\n  config.available_features.add('f')\n\
         config.substitutions.append(('%x', 'y' if 'f' in config.available_features else 'n'))",
        "1: FileCheck -v y F",
    );
    check(
        "if not any(it in config.target_triple for it in ('aix', 'zos') if it):\n  \
         config.substitutions.insert(0, (r'%x\\b', 'y'))",
        "1: FileCheck y",
    );
    check(
        "if not os.path.exists('/bin/cat') or os.path.exists('/bin/perl'):\n  config.unsupported = True",
        "1: FileCheck %x",
    );
    check(
        "# note\n\nos.system('touch x')",
        "unsupported: line 3 of lit.local.cfg is Python that repro cannot interpret []",
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn commands_survive_any_wrapping(
        commands in prop::collection::vec(prop::collection::vec("[a-z|<>'=-]{1,6}", 1..4), 1..5),
        comment in "; |// |#|",
        gap in "(\n[a-z ]{0,5}){0,2}\n",
        crlf: bool,
    ) {
        let line = |pieces: &Vec<String>| format!("{comment}RUN:{}{gap}", pieces.join(&format!("\\ {gap}{comment}RUN:")));
        let text = String::from_iter(commands.iter().map(line)).replace('\n', if crlf { "\r\n" } else { "\n" });
        let mut number = 1;
        let expected = Vec::from_iter(commands.iter().map(|pieces| {
            let first = number;
            number += (pieces.len() * gap.matches('\n').count()) as u32;
            (first, Directive::Run(pieces.concat()))
        }));
        prop_assert_eq!(Directives::parse(text.as_bytes()).unwrap().script, expected);
    }

    #[test]
    fn any_text_is_read_without_a_panic(
        text in r"(RUN:|DEFINE:|XFAIL:|REQUIRES:|%if |%\{|%\}|%else|%\(line|\{\{|\}\}|[-+()!&|=,\\é a1\n]){0,30}",
        config in r#"(if |else|for |in |not |config\.|suffixes|\.add|'''|[\[\](){}:=+,.'"\\#ré a1\n]){0,30}"#,
    ) {
        prop_assert_eq!(script(&text, &config), script(&text, &config));
    }
}
