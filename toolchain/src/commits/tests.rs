use sha2::{Digest, Sha256};

use super::*;
use crate::yowasp::Package;
use crate::{Error, Mirror};

/// 64 KiB that do not compress, and differ a little from one version to the next.
fn object(seed: u8, version: u8) -> Vec<u8> {
    let blocks = (0..2048_u16).flat_map(|block| Sha256::digest(format!("{seed} {block}")));
    let mut content = Vec::from_iter(blocks);
    content.insert(usize::from(version) * 100, version);
    content
}

fn add(store: &Store, seed: u8, version: u8) {
    let folder = tempfile::tempdir().unwrap();
    let put = |name: &str, content: &[u8]| {
        files::update(&folder.path().join(name), content).unwrap();
        folder.path().join(name)
    };
    put("pack/root/include/a.h", &[version]);
    let inputs = Inputs {
        objects: vec![put("lib/main.o", &object(seed, 0))],
        members: vec![put("lib/part.o", &object(seed + 1, version))],
        wraps: BTreeSet::from(["open".to_owned()]),
    };
    let manifest = Manifest {
        name: format!("commit-{version}"),
        ..Package::NEWEST.manifest()
    };
    let (pack, budget) = (folder.path().join("pack"), store.commits_budget);
    store
        .commits()
        .add(&manifest, &pack, &inputs, budget)
        .unwrap();
}

fn restore(store: &Store, version: u8) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let is_wanted = |(_, offer): &(_, Offer)| offer.manifest.name == format!("commit-{version}");
    let stored = store.stored_commits()?.find(is_wanted).unwrap();
    let inputs = (store.commits()).restore(&stored, [folder.path(); 2], store, &|_| {})?;
    assert_eq!(fs::read(folder.path().join("root/include/a.h"))?, [version]);
    assert!(inputs.wraps.contains("open"));
    Ok(fs::read(&inputs.members[0])?)
}

#[test]
fn builds_cost_their_differences_and_come_back_through_a_mirror() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(Home::at(folder.path().join("a")), None);
    (0..40).for_each(|version| add(&store, 0, version));
    assert!(
        store.commits().size() < 200 << 10,
        "two objects have 128 KiB"
    );

    store
        .commits()
        .publish(folder.path(), store.home())
        .unwrap();
    let mirror = Mirror::parse(".", folder.path());
    let other = Store::new(Home::at(folder.path().join("b")), mirror);
    for version in [39, 0, 15, 16, 17] {
        assert_eq!(restore(&store, version).unwrap(), object(1, version));
        assert_eq!(restore(&other, version).unwrap(), object(1, version));
    }
    assert_eq!(other.commits().list().unwrap().len(), 5);

    let largest = store
        .commits()
        .contents()
        .into_iter()
        .max_by_key(|it| size_of(it));
    fs::write(largest.unwrap(), "damaged").unwrap();
    assert!(matches!(restore(&store, 3), Err(Error::Io { .. })));
}

#[test]
fn past_its_budget_a_store_drops_the_oldest() {
    let folder = tempfile::tempdir().unwrap();
    let mut store = Store::new(Home::at(folder.path()), None);
    store.commits_budget = 3 << 20;
    (0..60).for_each(|version| add(&store, 2 * version, version));
    let kept = store.commits().list().unwrap();
    assert!(store.commits().size() <= 3 << 20 && (2..30).contains(&kept.len()));
    assert_eq!(restore(&store, 59).unwrap(), object(119, 59));
}
