//! The store against a model: through losses of power, full disks and damage.

mod model;

use std::collections::BTreeSet;

use fastrand::Rng;
use ibrik_disk::{BLOCK_SIZE, Changes, Device, Error, LEAST_SIZE, ROOT, Store, VERSION, VolatileCache};
use ibrik_platform::files::FileKind;
use model::{CACHE_SIZE, Model, Platter, contents};

const SIZE: usize = 2 * LEAST_SIZE as usize;

/// Makes a few changes and stores them, one way or the other.
fn step(store: &mut Store, model: &mut Model, random: &mut Rng) -> ibrik_disk::Result<()> {
    (0..random.u8(1..12)).for_each(|_| model.change_at_random(random));
    if random.u8(..4) == 0 { store.checkpoint(model.take()) } else { store.sync(model.take()) }
}

fn remove_everything(store: &mut Store) {
    let mut model = Model::of(store);
    for (directory, node) in model.nodes.clone() {
        node.names.keys().for_each(|name| model.name(directory, name, None));
    }
    model.close_all();
    store.checkpoint(model.take()).unwrap();
    // The list of free blocks shrinks only with the checkpoint after that.
    model.node(ROOT);
    store.checkpoint(model.take()).unwrap();
}

#[test]
fn a_loss_of_power_keeps_every_sync_and_no_part_of_another() {
    for seed in 0..10 {
        let (platter, mut random) = (Platter::formatted(SIZE), Rng::with_seed(seed));
        let (empty, mut outcomes) = (platter.open().room(), vec![contents(&mut platter.open()).unwrap()]);
        for _ in 0..40 {
            // The power may also fail while the disk recovers from the last time.
            let doomed =
                Platter { power: [random.usize(..200), random.usize(..4000)][random.usize(..2)], ..platter.clone() };
            let Ok(mut store) = Store::open(Box::new(VolatileCache::new(doomed, random.u64(..))), CACHE_SIZE) else {
                continue;
            };
            let mut model = Model::of(&mut store);
            assert!(outcomes.contains(&model.nodes), "seed {seed}");
            outcomes = vec![model.named()];
            while step(&mut store, &mut model, &mut random).is_ok() {
                outcomes = vec![model.named()];
            }
            outcomes.push(model.named());
            assert!(store.sync(Changes::default()).is_err() && store.status(ROOT).is_err(), "a failure must last");
        }
        let mut store = platter.open();
        assert!(outcomes.contains(&contents(&mut store).unwrap()), "seed {seed}");
        remove_everything(&mut store);
        assert_eq!(store.room(), empty, "seed {seed} leaks blocks");
    }
}

#[test]
fn reads_see_what_waits_in_the_log_and_checkpoints_keep_to_their_estimate() {
    let mut random = Rng::with_seed(1);
    let mut store = Platter::formatted(SIZE).open();
    let mut model = Model::of(&mut store);
    for _ in 0..300 {
        step(&mut store, &mut model, &mut random).unwrap();
        assert!(contents(&mut store).unwrap() == model.named());
        if random.u8(..8) == 0 {
            let promised = store.room();
            store.checkpoint(Changes::default()).unwrap();
            assert!(store.room() >= promised);
        }
    }
}

#[test]
fn a_large_directory_keeps_every_name_of_any_length() {
    let (platter, mut random) = (Platter::formatted(3 * SIZE), Rng::with_seed(1));
    let mut store = platter.open();
    let (empty, mut model) = (store.room(), Model::of(&mut store));
    let file = model.create(ROOT, b"file", FileKind::Regular);
    // So many long names make an index of two levels.
    for number in 0..5000 {
        let name = format!("{number:x}{}", "-".repeat([0, 240, 248, 248][random.usize(..4)]));
        model.name(ROOT, name.as_bytes(), Some(file));
    }
    store.checkpoint(model.take()).unwrap();
    assert!(contents(&mut platter.open()).unwrap() == model.named());
    remove_everything(&mut store);
    assert_eq!(store.room(), empty);
}

#[test]
fn a_full_disk_of_scattered_blocks_can_be_emptied() {
    let mut store = Platter::formatted(SIZE).open();
    let (empty, mut model, mut files) = (store.room(), Model::of(&mut store), Vec::new());
    for length in [100_000, 5000, 0] {
        while Changes::CALL_BLOCKS + Changes::blocks_for(length) <= store.room() {
            let name = files.len().to_string();
            let file = model.create(ROOT, name.as_bytes(), FileKind::Regular);
            model.write(file, 0, &vec![7; length]);
            store.checkpoint(model.take()).unwrap();
            files.push(name);
        }
    }
    for name in files.iter().step_by(2).chain(files.iter().skip(1).step_by(2)) {
        model.name(ROOT, name.as_bytes(), None);
        model.close_all();
        store.checkpoint(model.take()).unwrap();
    }
    assert_eq!(store.room(), empty);
}

/// A disk with a checkpoint, and syncs in its log. The last sync changes nothing that a reader sees.
fn sample() -> (Platter, Model) {
    let (platter, mut random) = (Platter::formatted(LEAST_SIZE as usize), Rng::with_seed(5));
    let mut store = platter.open();
    let mut model = Model::of(&mut store);
    (0..150).for_each(|_| model.change_at_random(&mut random));
    store.checkpoint(model.take()).unwrap();
    for _ in 0..4 {
        (0..4).for_each(|_| model.change_at_random(&mut random));
        store.sync(model.take()).unwrap();
    }
    model.node(ROOT);
    store.sync(model.take()).unwrap();
    (platter, model)
}

#[test]
fn damage_to_any_block_is_harmless_or_an_error() {
    let (platter, model) = sample();
    let mut outcomes = BTreeSet::new();
    let used = |(_, block): &(usize, &[u8])| block[..] != [0; BLOCK_SIZE];
    for (index, _) in platter.bytes.read().unwrap().chunks(BLOCK_SIZE).enumerate().filter(used) {
        let damaged = platter.copy();
        damaged.bytes.write().unwrap()[index * BLOCK_SIZE + 30] ^= 4;
        outcomes.insert(match Store::open(Box::new(damaged.clone()), 1 << 20).map(|mut store| contents(&mut store)) {
            Ok(Ok(nodes)) => {
                assert!(nodes == model.named(), "damage to block {index} goes unnoticed");
                "harmless"
            }
            Ok(Err(Error::Damaged(_))) => "unreadable",
            Err(Error::Damaged(_)) => {
                // Free blocks may have been written, but nothing that a repair would need.
                damaged.bytes.write().unwrap()[index * BLOCK_SIZE..][..BLOCK_SIZE]
                    .copy_from_slice(&platter.bytes.read().unwrap()[index * BLOCK_SIZE..][..BLOCK_SIZE]);
                assert!(contents(&mut damaged.open()).unwrap() == model.named(), "block {index}");
                "refused"
            }
            other => panic!("block {index}: {:?}", other.map(|nodes| nodes.err())),
        });
    }
    assert_eq!(outcomes, BTreeSet::from(["harmless", "refused", "unreadable"]));
}

#[test]
fn other_disks_are_refused_and_left_alone() {
    let good = Platter::formatted(SIZE).bytes.read().unwrap().clone();
    let mut newer = good.clone();
    newer[12] += 1;
    let cut_off = Error::Damaged("its end is cut off");
    for (bytes, error) in [
        (Vec::new(), Error::Unknown),
        (vec![0; SIZE], Error::Unknown),
        (newer, Error::Version(VERSION + 1)),
        (good[..SIZE - 1].to_vec(), cut_off),
    ] {
        let powerless = Platter { power: 0, ..Platter::holding(bytes) };
        assert_eq!(Store::open(Box::new(powerless), CACHE_SIZE).err(), Some(error));
    }
}

impl redoxfs::Disk for Platter {
    unsafe fn read_at(&mut self, block: u64, buffer: &mut [u8]) -> syscall::Result<usize> {
        self.read(block * BLOCK_SIZE as u64, buffer).unwrap();
        Ok(buffer.len())
    }

    unsafe fn write_at(&mut self, _: u64, _: &[u8]) -> syscall::Result<usize> {
        Err(syscall::Error::new(syscall::EROFS))
    }

    fn size(&mut self) -> syscall::Result<u64> {
        Ok(Device::size(self))
    }
}

#[test]
fn the_library_alone_reads_the_same_bytes() {
    let (platter, model) = sample();
    drop(platter.open());
    let mut plain = redoxfs::FileSystem::open(platter, None, Some(1), false).unwrap();
    let nodes = model.named();
    let blocks = Vec::from_iter(nodes.iter().flat_map(|(&inode, node)| node.blocks.iter().map(move |it| (inode, it))));
    assert!(blocks.len() > 10);
    for (inode, (&offset, block)) in blocks {
        let mut read = vec![0; BLOCK_SIZE];
        plain.tx(|tx| tx.read_node(redoxfs::TreePtr::new(inode), offset, &mut read, 0, 0)).unwrap();
        assert!(read == *block);
    }
}

/// Every later Ibrik must open this image. It has a checkpoint, a log with two syncs, and a file without a name.
#[test]
fn a_disk_of_version_1_opens_whole() {
    let mut bytes = vec![0; LEAST_SIZE as usize];
    let (_, status) = zlib_rs::decompress_slice(&mut bytes, include_bytes!("version-1.zlib"), Default::default());
    assert_eq!(status, zlib_rs::ReturnCode::Ok);
    let mut store = Platter::holding(bytes).open();
    let empty = Platter::formatted(LEAST_SIZE as usize);
    assert!(contents(&mut store).unwrap() == fill_as_version_1(&empty.copy()).named());
    remove_everything(&mut store);
    assert_eq!(store.room(), empty.open().room());
}

fn fill_as_version_1(platter: &Platter) -> Model {
    let mut store = platter.open();
    let mut model = Model::of(&mut store);
    let folder = model.create(ROOT, "dossier é".as_bytes(), FileKind::Directory);
    let [small, large, open] =
        [&b"small"[..], b"large", b"open"].map(|name| model.create(folder, name, FileKind::Regular));
    let link = model.create(ROOT, b"link", FileKind::SymbolicLink);
    (0..30).for_each(|number| model.name(folder, format!("{number:0200}").as_bytes(), Some(small)));
    for (file, offset, times) in [(small, 0, 1), (link, 0, 2), (open, 0, 900), (large, 5, 999), (large, 1 << 46, 500)] {
        model.write(file, offset, &b"0123456789".repeat(times));
    }
    model.name(folder, b"open", None);
    store.checkpoint(model.take()).unwrap();
    model.resize(large, (1 << 46) + 7);
    let status = &mut model.node(small).status;
    (status.user, status.group, status.modified.seconds, status.created.nanoseconds) = (3, 4, -5, 6);
    store.sync(model.take()).unwrap();
    let late = model.create(folder, b"small", FileKind::Regular);
    model.write(late, 2, b"in the log");
    store.sync(model.take()).unwrap();
    model
}
