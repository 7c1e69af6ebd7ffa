use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::symlink;

use super::*;
use crate::fs::Node;

#[test]
fn built_in_layouts_are_distinct_and_survive_storage() {
    let layouts = Layout::all();
    assert!(layouts.iter().map(Layout::name).eq(Layout::names()));
    assert_eq!(
        layouts
            .iter()
            .map(Layout::hash)
            .collect::<HashSet<_>>()
            .len(),
        layouts.len()
    );
    for layout in layouts {
        assert_eq!(Layout::parse(&layout.to_toml()).unwrap(), layout);
        let json = serde_json::to_string(&layout).unwrap();
        assert_eq!(serde_json::from_str::<Layout>(&json).unwrap(), layout);
    }
    assert_eq!(Layout::default().name(), Layout::DEFAULT);
    assert!(Layout::default().tree().is_empty());
}

#[test]
fn a_stored_layout_must_match_its_hash() {
    let json = serde_json::to_string(&Layout::builtin("6.2").unwrap()).unwrap();
    let error = serde_json::from_str::<Layout>(&json.replace("\"ockl\",", "")).unwrap_err();
    assert!(
        error.to_string().contains("do not match its hash"),
        "{error}"
    );
}

#[test]
fn a_file_saved_on_windows_is_the_same_layout() {
    for (name, text) in BUILTIN {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(
            Layout::parse(&saved).unwrap(),
            Layout::builtin(name).unwrap()
        );
    }
}

#[test]
fn bad_layouts_are_refused_with_the_cause() {
    let check = |text: &str, expected: &str| {
        let message = Layout::parse(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    };
    let head = "format = 1\nname = 'a'\nroot = '/r'\n";
    check("format = 2\nfuture = true", "upgrade repro");
    check("format = 1\nname = 'a b'\nroot = '/r'", "its name");
    check("format = 1\nname = 'a'\nroot = 'r'", "absolute");
    check(&format!("{head}folders = ['../x']"), "`..`");
    check(
        &format!("{head}folders = ['{}']", "a/".repeat(99)),
        "too long",
    );
    check(&format!("{head}folder = ['x']"), "unknown field");
    assert!(
        Layout::find("9.9")
            .unwrap_err()
            .to_string()
            .contains("one of none, 3.5")
    );
}

#[test]
fn a_capture_holds_names_links_and_versions_only() {
    let temporary = tempfile::tempdir().unwrap();
    let top = temporary.path().canonicalize().unwrap();
    let root = top.join("rocm-9.1");
    let files = [
        ("share/hip/version", "HIP_VERSION_MAJOR=9\n"),
        ("lib/libamdhip64.so", "secret"),
        ("lib/llvm/lib/clang/30/lib/amdgcn/bitcode/ocml.bc", "secret"),
        ("include/hip/hip_runtime.h", "secret"),
        ("../outside", "secret"),
    ];
    for (at, text) in files {
        fs::create_dir_all(root.join(at).parent().unwrap()).unwrap();
        fs::write(root.join(at), text).unwrap();
    }
    symlink("../outside", root.join(".hipVersion")).unwrap();
    symlink("rocm-9.1", top.join("rocm")).unwrap();

    let layout = Layout::capture(&top.join("rocm"), "mine").unwrap();
    assert!(!layout.to_toml().contains("secret"));
    let root = root.to_str().unwrap();
    let node = |at: &str| layout.tree().get(&crate::fs::path::join(root, at)).unwrap();
    assert_eq!(node(files[0].0), Node::file(files[0].1));
    assert_eq!(node(files[1].0), Node::file(""));
    assert_eq!(node(files[2].0), Node::file(bitcode::empty_module()));
    assert_eq!(node(files[3].0), Node::Missing);
    assert_eq!(node(".hipVersion"), Node::Link("../outside".into()));
    assert_eq!(node("/opt/rocm"), Node::Link(root.into()));
    assert_eq!(
        node(top.join("rocm").to_str().unwrap()),
        Node::Link(root.into())
    );

    let error = Layout::capture(&top.join("rocm/include"), "mine").unwrap_err();
    assert!(matches!(error, LayoutError::NotRocm(_)));
}

#[test]
fn a_layout_is_known_by_its_content_whatever_its_line_ends() {
    for builtin in Layout::all() {
        let text = builtin.to_toml().replace('\n', "\r\n");
        let saved = Layout::parse(&format!("\u{feff}{text}")).unwrap();
        assert_eq!(
            (saved.name(), saved.hash()),
            (builtin.name(), builtin.hash())
        );
    }
    let text = Layout::builtin("6.2").unwrap().to_toml();
    let edited = Layout::parse(&text.replace("\"ocml\",", "")).unwrap();
    assert_eq!(edited.name(), format!("6.2+{:.8}", edited.hash()));
}
