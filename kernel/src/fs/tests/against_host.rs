//! Random calls must give the same results and error numbers here as on Linux, starting from the same files.

use super::std::fs::{self, File, OpenOptions};
use super::std::io::{self, Read, Seek, Write};
use super::std::os::unix::ffi::OsStringExt;
use super::std::os::unix::fs::{FileExt, MetadataExt, symlink};
use super::std::path::{Path as HostPath, PathBuf};
use super::std::prelude::rust_2024::*;
use super::std::{format, vec};

use ibrik_platform::Files;
use ibrik_platform::files::{Descriptor, Errno, FileKind, MapMode, OpenFlags, Path, SeekFrom, Target};
use ibrik_volume::Builder;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::disk::{Platter, boot, empty_caches};
use super::{FileSystem, mapped, mount, open, unmap};

#[derive(Clone, Debug)]
enum Call {
    Open(String, OpenFlags),
    CreateDirectory(String),
    RemoveDirectory(String),
    Unlink(String),
    Rename(String, String),
    Link(String, String),
    SymbolicLink(String, String),
    Inspect(String),
    OnFile(Index, FileCall),
}

#[derive(Clone, Debug)]
enum FileCall {
    Close,
    Duplicate,
    Read(usize),
    Write(usize),
    ReadAt(usize, u64),
    WriteAt(usize, u64),
    Seek(i64),
    Truncate(u64),
    Map,
}

/// No path has `..` or starts at the root, so none can leave the host's temporary folder.
fn path() -> impl Strategy<Value = String> {
    let names = select(&["a", "b", "c", "d", "a", "b", "c", "a/a", "a/b", "a/c", "b/a", "c/a", "d/a", "a/a/a"][..]);
    (names, select(&["", "", "", "", "", "", "", "/", "/."][..])).prop_map(|(name, end)| format!("{name}{end}"))
}

fn call() -> impl Strategy<Value = Call> {
    use OpenFlags as F;
    let update = F::READ | F::WRITE;
    let create = update | F::CREATE;
    let flags = [F::READ, F::WRITE, update, create, create | F::EXCLUSIVE, create | F::TRUNCATE, create | F::APPEND];
    let (length, offset) = (|| 0..9000_usize, || prop_oneof![0..13_000_u64, select(&[0, 4096, 8192][..])]);
    let file_call = prop_oneof![
        select(vec![FileCall::Close, FileCall::Duplicate, FileCall::Map]),
        length().prop_map(FileCall::Read),
        length().prop_map(FileCall::Write),
        (length(), offset()).prop_map(|(length, offset)| FileCall::ReadAt(length, offset)),
        (length(), offset()).prop_map(|(length, offset)| FileCall::WriteAt(length, offset)),
        (-5000..5000_i64).prop_map(FileCall::Seek),
        offset().prop_map(FileCall::Truncate),
    ];
    prop_oneof![
        3 => (path(), select(flags.to_vec())).prop_map(|(path, flags)| Call::Open(path, flags)),
        1 => path().prop_map(Call::CreateDirectory),
        1 => path().prop_map(Call::RemoveDirectory),
        2 => path().prop_map(Call::Unlink),
        3 => (path(), path()).prop_map(|(from, to)| Call::Rename(from, to)),
        1 => (path(), path()).prop_map(|(from, to)| Call::Link(from, to)),
        1 => (path(), path()).prop_map(|(from, to)| Call::SymbolicLink(from, to)),
        3 => path().prop_map(Call::Inspect),
        8 => (any::<Index>(), file_call).prop_map(|(index, call)| Call::OnFile(index, call)),
    ]
}

fn errno<T>(result: io::Result<T>) -> Result<T, Errno> {
    result.map_err(|error| Errno(error.raw_os_error().unwrap()))
}

fn bytes(length: usize) -> Vec<u8> {
    (length..2 * length).map(|index| (index % 251) as u8).collect()
}

fn filled(length: usize, read: impl FnOnce(&mut [u8]) -> Result<usize, Errno>) -> Result<Vec<u8>, Errno> {
    let mut buffer = vec![0xff; length];
    read(&mut buffer).map(|count| buffer[..count].into())
}

/// The guest holds the host's folder, or a link to the disk, at the host's own path, so that one path serves both.
struct Pair {
    guest: &'static FileSystem,
    root: PathBuf,
    open: Vec<(Descriptor, File)>,
}

impl Pair {
    fn new(root: &HostPath) -> Self {
        fs::create_dir_all(root.join("a/a")).unwrap();
        fs::write(root.join("a/a/a"), b"small").unwrap();
        fs::write(root.join("b"), bytes(10_000)).unwrap();
        let (mut lower, mut upper) = (Builder::new(), Builder::new());
        lower.add_host(root, root).unwrap();
        fs::write(root.join("a/b"), bytes(4096)).unwrap();
        upper.add_host(root.join("a/b"), root.join("a/b")).unwrap();
        symlink("a", root.join("c")).unwrap();
        upper.add_symbolic_link(root.join("c"), "a").unwrap();
        Self { guest: Box::leak(Box::new(mount(&[lower, upper]).0)), root: root.into(), open: Vec::new() }
    }

    fn on_disk(root: &HostPath, platter: &Platter) -> Self {
        let guest = boot(platter).0;
        guest.create_directories(root.parent().unwrap().to_str().unwrap()).unwrap();
        guest.symbolic_link(b"/data", Path::new(root.to_str().unwrap())).unwrap();
        Self { guest, root: root.into(), open: Vec::new() }
    }

    fn apply(&mut self, call: &Call) {
        let guest = self.guest;
        let full = |path: &str| format!("{}/{path}", self.root.display());
        let both = |path: &str, ours: fn(&FileSystem, Path<'_>) -> Result<(), Errno>, theirs: &dyn Fn(String) -> _| {
            assert_eq!(ours(guest, Path::new(&full(path))), errno(theirs(full(path))), "{call:?}");
        };
        match call {
            Call::Open(path, flags) => {
                let mut options = OpenOptions::new();
                options.read(flags.contains(OpenFlags::READ)).write(flags.contains(OpenFlags::WRITE));
                options.append(flags.contains(OpenFlags::APPEND)).truncate(flags.contains(OpenFlags::TRUNCATE));
                options.create(flags.contains(OpenFlags::CREATE)).create_new(flags.contains(OpenFlags::EXCLUSIVE));
                match (guest.open(Path::new(&full(path)), *flags, 0o666), errno(options.open(full(path)))) {
                    // What a seek does in a directory is up to each file system.
                    (Ok(_), Ok(theirs)) if theirs.metadata().unwrap().is_dir() => {}
                    (Ok(ours), Ok(theirs)) => self.open.push((ours, theirs)),
                    (ours, theirs) => assert_eq!(ours.err(), theirs.err(), "{call:?}"),
                }
            }
            Call::CreateDirectory(path) => {
                both(path, |files, path| files.create_directory(path, 0o777), &fs::create_dir)
            }
            Call::RemoveDirectory(path) => both(path, FileSystem::remove_directory, &fs::remove_dir),
            Call::Unlink(path) => both(path, FileSystem::unlink, &fs::remove_file),
            Call::Rename(from, to) => {
                let (from, to) = (full(from), full(to));
                let (ours, theirs) = (guest.rename(Path::new(&from), Path::new(&to)), errno(fs::rename(&from, &to)));
                // Linux versions differ on whether a misplaced slash or a bad target is reported first.
                let either =
                    (from.ends_with('/') || to.ends_with('/')) && ours == Err(Errno::ENOTDIR) && theirs.is_err();
                assert!(ours == theirs || either, "{call:?}: {ours:?}, not {theirs:?}");
            }
            Call::Link(from, to) => {
                let (from, to) = (full(from), full(to));
                assert_eq!(guest.link(Path::new(&from), Path::new(&to)), errno(fs::hard_link(from, to)), "{call:?}");
            }
            Call::SymbolicLink(target, link) => {
                let ours = guest.symbolic_link(target.as_bytes(), Path::new(&full(link)));
                assert_eq!(ours, errno(symlink(target, full(link))), "{call:?}");
            }
            Call::Inspect(path) => self.inspect(&full(path)),
            Call::OnFile(_, _) if self.open.is_empty() => {}
            Call::OnFile(index, call) => self.apply_to_file(index.index(self.open.len()), call),
        }
    }

    fn apply_to_file(&mut self, index: usize, call: &FileCall) {
        let (guest, (ours, theirs)) = (self.guest, &mut self.open[index]);
        let ours = *ours;
        match *call {
            FileCall::Close => {
                guest.close(ours).unwrap();
                self.open.remove(index);
            }
            FileCall::Duplicate => {
                let pair = (guest.duplicate(ours).unwrap(), theirs.try_clone().unwrap());
                self.open.push(pair);
            }
            FileCall::Read(length) => assert_eq!(
                filled(length, |buffer| guest.read(ours, buffer)),
                filled(length, |buffer| errno(theirs.read(buffer)))
            ),
            FileCall::ReadAt(length, offset) => assert_eq!(
                filled(length, |buffer| guest.read_at(ours, buffer, offset)),
                filled(length, |buffer| errno(theirs.read_at(buffer, offset)))
            ),
            FileCall::Write(length) => {
                assert_eq!(guest.write(ours, &bytes(length)), errno(theirs.write(&bytes(length))))
            }
            FileCall::WriteAt(length, offset) => {
                assert_eq!(
                    guest.write_at(ours, &bytes(length), offset),
                    errno(theirs.write_at(&bytes(length), offset))
                );
            }
            FileCall::Seek(by) => {
                assert_eq!(guest.seek(ours, SeekFrom::Current(by)), errno(theirs.seek(io::SeekFrom::Current(by))));
            }
            FileCall::Truncate(size) => assert_eq!(guest.truncate(ours, size), errno(theirs.set_len(size))),
            FileCall::Map => {
                if let Ok(expected @ [_, ..]) = filled(6000, |buffer| errno(theirs.read_at(buffer, 4096))).as_deref() {
                    let address = guest.map(ours, 4096, expected.len(), MapMode::ReadOnly).unwrap();
                    assert_eq!(mapped(address, expected.len()), expected);
                    unmap(guest, address, expected.len());
                }
            }
        }
    }

    fn inspect(&self, host: &str) {
        let (guest, path) = (self.guest, Path::new(host));
        let as_bytes = |path: PathBuf| path.into_os_string().into_vec();
        assert_eq!(guest.read_link(path), errno(fs::read_link(host)).map(as_bytes), "{host}");
        let to_host = |path: Vec<u8>| {
            path.strip_prefix(b"/data").map_or(path.clone(), |rest| [&as_bytes(self.root.clone()), rest].concat())
        };
        assert_eq!(guest.real_path(path).map(to_host), errno(fs::canonicalize(host)).map(as_bytes), "{host}");
        assert_eq!(guest.read_to_end(path), errno(fs::read(host)), "{host}");
        for (target, theirs) in
            [(Target::Follow(path), fs::metadata(host)), (Target::NoFollow(path), fs::symlink_metadata(host))]
        {
            let ours = guest.status(target).map(|it| (it.kind != FileKind::Directory).then_some((it.size, it.links)));
            let theirs = errno(theirs).map(|it| (!it.is_dir()).then_some((it.size(), it.nlink() as u32)));
            assert_eq!(ours, theirs, "{host}");
        }
        let ours = guest.open(path, OpenFlags::READ | OpenFlags::DIRECTORY, 0).and_then(|folder| guest.list(folder));
        let theirs = errno(fs::read_dir(host)).map(|entries| {
            let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_vec()).collect();
            names.sort();
            names
        });
        assert_eq!(ours, theirs, "{host}");
    }

    fn inspect_all(&self, path: &HostPath) {
        self.inspect(path.to_str().unwrap());
        if path.is_dir() && !path.is_symlink() {
            fs::read_dir(path).unwrap().for_each(|entry| self.inspect_all(&entry.unwrap().path()));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn calls_agree_with_linux(calls in proptest::collection::vec(call(), 0..150)) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let mut pair = Pair::new(&root);
        calls.iter().for_each(|call| pair.apply(call));
        pair.inspect_all(&root);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn calls_on_the_disk_agree_with_linux(calls in proptest::collection::vec((call(), 0..12), 0..300)) {
        let (folder, platter) = (tempfile::tempdir().unwrap(), Platter::formatted(8 << 20));
        let root = folder.path().canonicalize().unwrap();
        let mut pair = Pair::on_disk(&root, &platter);
        let sync = |pair: &Pair| pair.guest.sync(open(pair.guest, "/data", OpenFlags::READ)).unwrap();
        for (call, then) in &calls {
            pair.apply(call);
            match then {
                0 => sync(&pair),
                1 => pair.guest.sync_all().unwrap(),
                2..5 => empty_caches(pair.guest),
                _ => {}
            }
        }
        pair.inspect_all(&root.join("."));
        sync(&pair);
        Pair::on_disk(&root, &platter).inspect_all(&root.join("."));
        platter.fail();
    }
}
