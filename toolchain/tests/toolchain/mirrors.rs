use std::fs;
use std::path::Path;

use repro_testkit::{Fault, FileServer};
use repro_toolchain::{Mirror, Store};
use serde_json::{Value, json};

use crate::fixtures::{MODULE, World, assert_fails, manifest, put, sha256};

const NAME: &str = "llvm-22.1.8";
const PACK: &str = "llvm-22.1.8.tar.zst";

fn edit_index(world: &World, edit: impl FnOnce(&mut Value)) {
    let path = world.mirror().join("index.json");
    let mut index = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    edit(&mut index);
    fs::write(path, index.to_string()).unwrap();
}

/// A mirror whose index is right about a pack that holds a manifest and these files.
fn world_with_pack(files: &[(&str, &[u8])]) -> World {
    let world = World::offering(&[NAME]);
    let description = serde_json::to_vec(&manifest(NAME)).unwrap();
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in [("toolchain.json", &description[..])].iter().chain(files) {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, *content).unwrap();
    }
    let pack = zstd::encode_all(&archive.into_inner().unwrap()[..], 1).unwrap();
    fs::write(world.mirror().join(PACK), &pack).unwrap();
    edit_index(&world, |index| {
        index["toolchains"][0]["size"] = json!(pack.len());
        index["toolchains"][0]["sha256"] = json!(sha256(&pack));
    });
    world
}

#[test]
fn a_pack_installs_over_http_and_is_then_resolved_without_the_network() {
    let world = World::offering(&["llvm-19.1.7", NAME]);
    let server = FileServer::start(world.mirror());
    let store = world.store_over(&server);
    assert_eq!(store.select(None).unwrap().name, NAME);
    let folder = store.install(NAME, &|_| {}).unwrap();
    assert_eq!(
        fs::read(folder.join("root/include/a.h")).unwrap(),
        b"int a;"
    );

    let requests = server.requests();
    for spec in [None, Some("22"), Some(NAME)] {
        assert_eq!(store.select(spec).unwrap().name, NAME);
    }
    store.install(NAME, &|_| {}).unwrap();
    assert_eq!(server.requests(), requests);

    server.misbehave(&[Fault::Status(503); 10]);
    assert_eq!(store.releases().unwrap().len(), 2);
    assert_fails(store.install("llvm-19.1.7", &|_| {}), "503");
}

#[test]
fn a_download_that_was_given_up_is_resumed_by_the_next_command() {
    let world = World::offering(&[NAME]);
    let server = FileServer::start(world.mirror());
    let store = world.store_over(&server);
    let give_up = || {
        server.misbehave(&[Fault::IgnoreRange, Fault::CutAfter(100), Fault::Status(403)]);
        assert_fails(store.install(NAME, &|_| {}), "403");
        assert!(world.leftovers().is_empty());
    };
    let partials = || fs::read_dir(world.home().downloads()).unwrap().flatten();
    give_up();
    store.install(NAME, &|_| {}).unwrap();
    assert_eq!(
        server.requests().pop(),
        Some(format!("GET /{PACK} from 100"))
    );
    assert_eq!(partials().count(), 0);

    store.remove(NAME).unwrap();
    give_up();
    fs::write(partials().next().unwrap().path(), "damaged").unwrap();
    store.install(NAME, &|_| {}).unwrap();
    assert_eq!(world.leftovers(), [NAME]);
}

#[test]
fn a_wrong_hash_leaves_nothing_and_a_retry_works() {
    let world = World::offering(&[NAME]);
    let store = world.store_over(&FileServer::start(world.mirror()));
    let path = world.mirror().join(PACK);
    let pack = fs::read(&path).unwrap();
    fs::write(&path, pack.iter().map(|byte| byte ^ 1).collect::<Vec<_>>()).unwrap();
    assert_fails(
        store.install(NAME, &|_| {}),
        &format!("{} was expected", sha256(&pack)),
    );
    assert!(world.leftovers().is_empty());
    fs::write(&path, pack).unwrap();
    store.install(NAME, &|_| {}).unwrap();
}

#[test]
fn two_installs_at_once_both_succeed() {
    let world = World::offering(&[NAME]);
    let store = world.store_over(&FileServer::start(world.mirror()));
    let install = || store.install(NAME, &|_| {}).unwrap();
    std::thread::scope(|scope| {
        let other = scope.spawn(install);
        assert_eq!(install(), other.join().unwrap());
    });
    assert_eq!(world.leftovers(), [NAME]);
}

#[test]
fn what_a_killed_install_left_is_cleared() {
    let world = World::offering(&[NAME]);
    fs::create_dir_all(world.home().toolchains().join(".incoming/root/stale")).unwrap();
    let folder = world.store().install(NAME, &|_| {}).unwrap();
    assert!(!folder.join("root/stale").exists());
    assert_eq!(world.leftovers(), [NAME]);
}

#[test]
fn native_code_in_a_pack_is_not_taken() {
    let world = world_with_pack(&[("llvm.wasm", MODULE), ("llvm.cwasm", b"native")]);
    let folder = world.store().install(NAME, &|_| {}).unwrap();
    assert!(folder.join("llvm.wasm").exists());
    assert!(!folder.join("llvm.cwasm").exists());
}

#[test]
fn a_module_must_have_the_hash_that_its_native_code_is_filed_under() {
    let world = world_with_pack(&[("llvm.wasm", b"another module")]);
    assert_fails(
        world.store().install(NAME, &|_| {}),
        "llvm.wasm in the pack",
    );
    assert!(world.leftovers().is_empty());
}

#[test]
fn a_path_outside_the_pack_is_refused() {
    let world = world_with_pack(&[("llvm.wasm", MODULE), ("root/../../outside", b"")]);
    assert_fails(
        world.store().install(NAME, &|_| {}),
        "not a plain file inside the pack",
    );
    assert!(world.leftovers().is_empty());
}

#[test]
fn a_bad_index_is_refused_with_the_cause() {
    let check = |pointer: &str, value: Value, words: &str| {
        let world = World::offering(&[NAME]);
        edit_index(&world, |index| *index.pointer_mut(pointer).unwrap() = value);
        assert_fails(world.store().install(NAME, &|_| {}), words);
    };
    check("/format", json!(2), "upgrade repro");
    check("/toolchains/0/manifest/format", json!(2), "upgrade repro");
    check("/toolchains/0/file", json!("../pack"), "not a plain name");
    check(
        "/toolchains/0/manifest/name",
        json!("../name"),
        "not a plain name",
    );
    check(
        "/toolchains/0/manifest/assertions",
        json!(false),
        "differs from the index",
    );
    check(
        "/toolchains/0/size",
        json!(1u64 << 40),
        "larger than the limit",
    );
}

#[test]
fn publishing_is_repeatable_and_keeps_local_paths_private() {
    let world = World::offering(&["llvm-19.1.7"]);
    let store = world.store();
    let mut local = manifest("llvm-22.1.8-local");
    local.source.path = Some("/home/someone/llvm-project".to_owned());
    put(&store, &local);
    let first = store
        .publish(&local.name, &world.mirror(), &|_| {})
        .unwrap();
    assert_eq!(
        store
            .publish(&local.name, &world.mirror(), &|_| {})
            .unwrap()
            .sha256,
        first.sha256
    );
    assert_eq!(store.offered().unwrap().len(), 2);
    store.remove(&local.name).unwrap();
    store.install(&local.name, &|_| {}).unwrap();
    assert_eq!(store.select(Some(&local.name)).unwrap().source.path, None);
}

#[test]
fn removal_keeps_native_code_that_another_toolchain_uses() {
    let world = World::offering(&[]);
    let store = Store::new(world.home(), None);
    put(&store, &manifest("llvm-19.1.7"));
    put(&store, &manifest(NAME));
    let code = world
        .home()
        .compiled()
        .join(format!("{}-engine", sha256(MODULE)));
    fs::create_dir_all(&code).unwrap();
    store.remove(NAME).unwrap();
    assert!(code.exists());
    store.remove("llvm-19.1.7").unwrap();
    assert!(!code.exists());
    assert_fails(store.remove(".."), "is not installed");
}

#[test]
fn a_mirror_is_named_without_its_password() {
    let mirror = Mirror::parse(
        " https://me:secret@example.org/packs/index.json\r",
        Path::new(""),
    );
    assert_eq!(mirror.unwrap().to_string(), "https://example.org/packs");
}

#[test]
fn a_home_that_also_has_a_users_files_loses_none() {
    let world = World::offering(&[NAME]);
    let home = world.home().data().to_owned();
    let theirs = [
        "sources/notes.txt",
        "sources/llvm-toolchain-22/debian/rules",
        "builds/mine/lock",
        "builds/mine/clang",
        "downloads/film.part",
        "toolchains/llvm-22.1.8/bin/clang",
    ];
    let ours = [
        "sources/llvm-toolchain-22_22.1.8.orig.tar.xz",
        "builds/0123456789ab-lto/wasm/a.o",
    ];
    for path in theirs
        .iter()
        .chain(&ours)
        .chain(&["builds/0123456789ab-lto/lock"])
    {
        fs::create_dir_all(home.join(path).parent().unwrap()).unwrap();
        fs::write(home.join(path), "content").unwrap();
    }
    world.store().clean().unwrap();
    assert_fails(world.store().install(NAME, &|_| {}), "is not a toolchain");
    assert_eq!(theirs.map(|path| home.join(path).exists()), [true; 6]);
    assert_eq!(ours.map(|path| home.join(path).exists()), [false; 2]);
}

/// The mirror in `format-1` is as the first release of `repro toolchain publish` wrote it.
#[test]
fn a_mirror_of_format_1_opens_whole() {
    let world = World::offering(&[]);
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/toolchain");
    let store = Store::new(world.home(), Mirror::parse("format-1", &folder));
    let index: Value =
        serde_json::from_slice(&fs::read(folder.join("format-1/index.json")).unwrap()).unwrap();
    let offers = index["toolchains"].as_array().unwrap();
    assert_eq!(offers.len(), 2);
    for offer in offers {
        let manifest = store.select(offer["manifest"]["name"].as_str()).unwrap();
        let installed = store.install(&manifest.name, &|_| {}).unwrap();
        assert_eq!(
            json!(store.select(Some(&manifest.name)).unwrap()),
            offer["manifest"]
        );
        assert_eq!(fs::read(installed.join("llvm.wasm")).unwrap(), MODULE);
        assert_eq!(fs::read(installed.join("LICENSE.TXT")).unwrap(), b"licence");
        assert_eq!(
            fs::read(installed.join("root/include/a.h")).unwrap(),
            b"int a;"
        );
    }
    let starter = store.folder("starter-22.1.6").unwrap();
    assert_eq!(fs::read(starter.join("clang.wasm")).unwrap(), MODULE);
}
