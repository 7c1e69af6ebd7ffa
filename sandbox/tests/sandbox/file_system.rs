use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::Path;

use proptest::prelude::*;
use repro_sandbox::fs::{Access, FileKind, FileSystem, FsError, HostFolder, Node, Tree};

#[derive(Clone, Debug)]
enum Operation {
    Write(String, u8),
    Read(String),
    CreateFolder(String),
    RemoveFile(String),
    RemoveFolder(String),
    Rename(String, String),
    Link(String, String),
    HardLink(String, String),
}

fn operation() -> impl Strategy<Value = Operation> {
    let path = || "[abc](/[abc]){0,2}";
    prop_oneof![
        (path(), any::<u8>()).prop_map(|(path, byte)| Operation::Write(path, byte)),
        path().prop_map(Operation::Read),
        path().prop_map(Operation::CreateFolder),
        path().prop_map(Operation::CreateFolder),
        path().prop_map(Operation::RemoveFile),
        path().prop_map(Operation::RemoveFolder),
        (path(), path()).prop_map(|(from, to)| Operation::Rename(from, to)),
        (path(), path()).prop_map(|(target, path)| Operation::Link(target, path)),
        (path(), path()).prop_map(|(from, to)| Operation::HardLink(from, to)),
    ]
}

fn in_memory(fs: &mut FileSystem, operation: &Operation) -> Option<Vec<u8>> {
    let done = match operation {
        Operation::Read(path) => return fs.read(path).ok().map(Vec::from),
        Operation::Write(path, byte) => fs.write(path, &[*byte]),
        Operation::CreateFolder(path) => fs.create_folder(path),
        Operation::RemoveFile(path) => fs.remove_file(path),
        Operation::RemoveFolder(path) => fs.remove_folder(path),
        Operation::Rename(from, to) => fs.rename(from, to),
        Operation::Link(target, path) => fs.create_link(target, path),
        Operation::HardLink(from, to) => fs.create_hard_link(from, to),
    };
    done.ok().map(|()| Vec::new())
}

fn on_disk(root: &Path, operation: &Operation) -> Option<Vec<u8>> {
    let done = match operation {
        Operation::Read(path) => return std::fs::read(root.join(path)).ok(),
        Operation::Write(path, byte) => std::fs::write(root.join(path), [*byte]),
        Operation::CreateFolder(path) => std::fs::create_dir(root.join(path)),
        Operation::RemoveFile(path) => std::fs::remove_file(root.join(path)),
        Operation::RemoveFolder(path) => std::fs::remove_dir(root.join(path)),
        Operation::Rename(from, to) => std::fs::rename(root.join(from), root.join(to)),
        Operation::Link(target, path) => symlink(target, root.join(path)),
        Operation::HardLink(from, to) => std::fs::hard_link(root.join(from), root.join(to)),
    };
    done.ok().map(|()| Vec::new())
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn behaves_like_the_hosts(operations in prop::collection::vec(operation(), 1..60)) {
        let disk = tempfile::tempdir().unwrap();
        std::fs::create_dir(disk.path().join("a")).unwrap();
        std::fs::write(disk.path().join("a/b"), "original").unwrap();
        let mut tree = Tree::new();
        tree.insert_file("a/b", "original");
        let mut fs = FileSystem::new(tree, 1 << 20);
        for operation in &operations {
            prop_assert_eq!(in_memory(&mut fs, operation), on_disk(disk.path(), operation), "{:?}", operation);
        }
    }
}

fn mounted(folder: &Path) -> FileSystem {
    let mut tree = Tree::new();
    tree.insert("src", Node::Host(HostFolder::new(folder)));
    FileSystem::new(tree, 1 << 20)
}

#[test]
fn a_host_folder_ends_at_its_root_and_is_never_written() {
    let host = tempfile::tempdir().unwrap();
    let shared = host.path().join("shared");
    std::fs::create_dir_all(shared.join(".git")).unwrap();
    std::fs::write(host.path().join("secret"), "secret").unwrap();
    std::fs::write(shared.join("file"), "text").unwrap();
    symlink(host.path().join("secret"), shared.join("absolute")).unwrap();
    symlink("../secret", shared.join("relative")).unwrap();
    symlink(shared.join("file"), shared.join("inside")).unwrap();

    let mut fs = mounted(&shared);
    for path in [
        "/src/absolute",
        "/src/relative",
        "/src/../secret",
        "/src/.git",
    ] {
        assert_eq!(fs.read(path), Err(FsError::NotFound), "{path}");
    }
    assert_eq!(fs.read("/src/inside").unwrap(), "text");
    fs.write("/src/file", b"changed").unwrap();
    fs.write("/src/new", b"").unwrap();
    assert_eq!(fs.read("/src/inside").unwrap(), "changed");
    assert_eq!(std::fs::read(shared.join("file")).unwrap(), b"text");
    assert_eq!(
        shared.join("new").metadata().unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[test]
fn observes_lookups_listings_and_escapes() {
    let host = tempfile::tempdir().unwrap();
    std::fs::create_dir(host.path().join("folder")).unwrap();
    let mut fs = mounted(host.path());
    let observations = fs.observe("/src");
    assert_eq!(fs.list("/src/folder").unwrap(), []);
    assert!(fs.read("/src/absent").is_err() && fs.read("/src/../above").is_err());
    let seen = observations.seen();
    assert_eq!(
        [seen["folder"], seen["absent"], seen["../above"]],
        [Access::Listed, Access::LookedUp, Access::LookedUp]
    );
}

#[test]
fn inode_numbers_differ_and_do_not_depend_on_order() {
    let mut tree = Tree::new();
    tree.insert_file("one", "");
    tree.insert_file("two", "");
    let inodes = |names: [&str; 2]| {
        let mut fs = FileSystem::new(tree.clone(), 0);
        names.map(|name| fs.metadata(name).unwrap().inode)
    };
    let [one, two] = inodes(["one", "two"]);
    assert_ne!(one, two);
    assert_eq!(inodes(["two", "one"]), [two, one]);
}

#[test]
fn removing_a_file_frees_its_room() {
    let mut fs = FileSystem::new(Tree::new(), 100_000);
    fs.write("a", &[0; 60_000]).unwrap();
    assert_eq!(fs.write("b", &[0; 60_000]), Err(FsError::NoSpace));
    fs.remove_file("a").unwrap();
    fs.write("b", &[0; 60_000]).unwrap();
    assert_eq!(
        fs.metadata("b").map(|file| (file.kind, file.size)),
        Ok((FileKind::File, 60_000))
    );
}

#[test]
fn sightings_hold_what_was_read_and_not_what_is_there_later() {
    let host = tempfile::tempdir().unwrap();
    let (file, source) = (
        host.path().join("file"),
        Node::Host(HostFolder::new(host.path())),
    );
    std::fs::write(&file, "old").unwrap();
    let mut fs = mounted(host.path());
    let observations = fs.observe("/src");
    let mut copy = fs.clone();
    let holds = || Some((observations.sightings()?.iter()).all(|seen| seen.holds_in(&source)));
    assert_eq!(fs.read("/src/file").unwrap(), "old");
    assert_eq!(fs.list("/src").unwrap().len(), 1);
    assert_eq!(holds(), Some(true));

    std::fs::write(host.path().join("added"), "").unwrap();
    assert_eq!(holds(), Some(false));
    std::fs::remove_file(host.path().join("added")).unwrap();
    std::fs::write(&file, "new").unwrap();
    assert_eq!(holds(), Some(false));
    assert_eq!(copy.read("/src/file").unwrap(), "new");
    assert_eq!(holds(), None);
}

#[test]
fn a_file_that_the_host_cannot_read_breaks_the_step() {
    let host = tempfile::tempdir().unwrap();
    std::fs::write(host.path().join("file"), "text").unwrap();
    let mut tree = Tree::new();
    tree.insert("src", Node::Host(HostFolder::new(host.path())));
    let mut shell = repro_sandbox::Shell::new(repro_sandbox::Setup {
        tree,
        ..Default::default()
    });
    shell.fs().metadata("/src/file").unwrap();
    std::fs::remove_file(host.path().join("file")).unwrap();
    let ran = shell.run("not cat /src/file", 0, std::time::Duration::from_secs(60));
    let Err(repro_sandbox::Halt::Broken(cause)) = ran.exit else {
        panic!("{:?}", ran.exit);
    };
    assert!(cause.contains("/src/file: No such file"), "{cause}");
}
