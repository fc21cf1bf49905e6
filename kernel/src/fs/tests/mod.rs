//! The file system on a machine made of host memory.

extern crate std;

mod against_host;
mod disk;
mod machine;

use std::prelude::rust_2024::*;
use std::{format, slice, vec};

use ibrik_platform::files::{
    Access, Descriptor, Errno, FileKind, MapMode, OpenFlags, Path, SeekFrom, Target, Timestamp,
};
use ibrik_platform::{Command, Files, PAGE_SIZE};
use ibrik_volume::Builder;

use super::mapping::WINDOW_COUNT;
use super::{ConsoleStream, FileSystem, MountError};
use machine::{Machine, POOL_SIZE, WINDOW_SIZE, volume};

const UPDATE: OpenFlags = OpenFlags::READ.union(OpenFlags::WRITE).union(OpenFlags::CREATE);

fn holding(files: &[(&str, &[u8])]) -> Builder {
    let mut builder = Builder::new();
    files.iter().for_each(|&(path, bytes)| builder.add_bytes(path, bytes).unwrap());
    builder
}

fn mount(builders: &[Builder]) -> (FileSystem, &'static Machine) {
    let machine = Machine::new();
    (FileSystem::new(&builders.iter().map(volume).collect::<Vec<_>>(), machine).unwrap(), machine)
}

fn open(files: &FileSystem, path: &str, flags: OpenFlags) -> Descriptor {
    files.open(Path::new(path), flags, 0o666).unwrap()
}

fn read(files: &FileSystem, path: &str) -> Result<Vec<u8>, Errno> {
    files.read_to_end(Path::new(path))
}

fn list(files: &FileSystem, path: &str) -> String {
    String::from_utf8(files.list(open(files, path, OpenFlags::READ)).unwrap().join(&b' ')).unwrap()
}

fn mapped(address: usize, length: usize) -> Vec<u8> {
    // SAFETY: the tests pass live mappings.
    unsafe { slice::from_raw_parts(address as *const u8, length) }.to_vec()
}

fn store(address: usize, byte: u8) {
    // SAFETY: the tests pass live, writable mappings.
    unsafe { (address as *mut u8).write(byte) }
}

fn unmap(files: &FileSystem, address: usize, length: usize) {
    // SAFETY: the tests pass each mapping once, after its last use.
    unsafe { files.unmap(address, length) }.unwrap();
}

#[test]
fn later_volumes_hide_files_and_merge_folders() {
    let lower = holding(&[("/app/both", b"lower"), ("/app/old", b"old"), ("/app/kind/inner", b"")]);
    let mut upper = holding(&[("/app/both", b"upper"), ("/app/new", b"new"), ("/app/kind", b"file")]);
    let command = Command { working_directory: "/work/here".into(), ..Command::default() };
    upper.set_command(command.clone());
    let (files, _) = mount(&[lower, upper]);
    assert_eq!(files.command(), &command);
    assert_eq!(files.working_directory().unwrap(), b"/work/here");
    assert_eq!(list(&files, "/"), "app dev tmp work");
    assert_eq!(list(&files, "/app"), "both kind new old");
    assert_eq!(read(&files, "../../app/both").unwrap(), b"upper");
    assert_eq!(read(&files, "/app/kind/inner"), Err(Errno::ENOTDIR));

    files.unlink(Path::at(open(&files, "/app", OpenFlags::READ), "both")).unwrap();
    assert_eq!(read(&files, "/app/both"), Err(Errno::ENOENT));
    assert_eq!(list(&files, "/app"), "kind new old");
}

#[test]
fn bad_volumes_are_refused() {
    let error = |volume| FileSystem::new(&[volume], Machine::new()).err().unwrap();
    assert_eq!(error(&[0; 512]), MountError::Volume { index: 0, error: ibrik_volume::Error::NotAVolume });
    assert_eq!(error(volume(&holding(&[("/tmp", b"")]))).to_string(), "cannot make /tmp in the guest: Not a directory");
}

#[test]
fn devices_and_the_console() {
    let (files, machine) = mount(&[]);
    files.write_all(Descriptor::OUTPUT, b"out").unwrap();
    files.write_all(open(&files, "/dev/stderr", OpenFlags::WRITE | OpenFlags::TRUNCATE), b"err").unwrap();
    files.duplicate_to(open(&files, "/dev/null", UPDATE), Descriptor::OUTPUT).unwrap();
    files.write_all(Descriptor::OUTPUT, b"lost").unwrap();
    assert_eq!(*machine.output.lock(), [(ConsoleStream::Output, b"out".into()), (ConsoleStream::Error, b"err".into())]);

    let mut buffer = [9; 4];
    machine.input.lock().extend(b"in");
    assert_eq!(files.available(Descriptor::INPUT), Ok(2));
    assert_eq!((files.read(Descriptor::INPUT, &mut buffer), &buffer[..2]), (Ok(2), &b"in"[..]));
    assert_eq!(files.seek(Descriptor::INPUT, SeekFrom::Current(0)), Err(Errno::ESPIPE));
    for (path, count, byte) in [("/dev/zero", 4, 0), ("/dev/urandom", 4, 0xa5), ("/dev/null", 0, 0xa5)] {
        assert_eq!((files.read(open(&files, path, OpenFlags::READ), &mut buffer), buffer), (Ok(count), [byte; 4]));
    }
}

#[test]
fn descriptors_are_reused_and_limited() {
    let (files, _) = mount(&[]);
    assert_eq!(files.close(Descriptor(-1)), Err(Errno::EBADF));
    assert_eq!(files.duplicate_to(Descriptor::INPUT, Descriptor(-1)), Err(Errno::EBADF));
    while files.duplicate(Descriptor::INPUT).is_ok() {}
    assert_eq!(files.open(Path::new("new"), UPDATE, 0), Err(Errno::EMFILE));
    files.close(Descriptor(70)).unwrap();
    assert_eq!(read(&files, "new"), Err(Errno::ENOENT));
    assert_eq!(files.duplicate(Descriptor::INPUT), Ok(Descriptor(70)));
}

#[test]
fn attributes_are_kept() {
    let (files, _) = mount(&[holding(&[("/file", b"x")])]);
    let (path, time) = (Path::new("/file"), Timestamp { seconds: -5, nanoseconds: 7 });
    assert_eq!(files.access(path, Access::EXECUTE), Err(Errno::EACCES));
    files.set_permissions(Target::Follow(path), 0o100_750).unwrap();
    files.set_owner(Target::Follow(path), None, Some(4)).unwrap();
    files.set_times(Target::Follow(path), None, Some(time)).unwrap();
    let status = files.status(Target::Follow(path)).unwrap();
    assert_eq!((status.kind, status.mode(), status.group, status.modified), (FileKind::Regular, 0o100_750, 4, time));
    assert_eq!(files.access(path, Access::all()), Ok(()));
    files.write_all(open(&files, "/file", UPDATE), b"y").unwrap();
    assert!(files.status(Target::Follow(path)).unwrap().modified > time);
    assert_eq!(read(&files, &"n".repeat(256)), Err(Errno::ENAMETOOLONG));
}

#[test]
fn only_written_pages_take_memory() {
    let (files, machine) = mount(&[holding(&[("/big", &vec![1; 1 << 20])])]);
    let file = open(&files, "/big", UPDATE);
    files.write_at(file, b"a", 5000).unwrap();
    files.write_at(file, b"z", 1 << 50).unwrap();
    assert_eq!(machine.used(), 2 * PAGE_SIZE);
    let mut buffer = [9; 3];
    assert_eq!((files.read_at(file, &mut buffer, 4999), buffer), (Ok(3), [1, b'a', 1]));
    assert_eq!((files.read_at(file, &mut buffer, (1 << 50) - 2), buffer), (Ok(3), [0, 0, b'z']));
    assert_eq!(files.read_at(file, &mut buffer, u64::MAX), Ok(0));
    assert_eq!(files.write_at(file, b"ab", i64::MAX as u64), Err(Errno::EFBIG));
}

#[test]
fn a_full_pool_is_a_full_disk_until_the_file_is_gone() {
    let (files, machine) = mount(&[]);
    let file = open(&files, "/tmp/fill", UPDATE);
    assert_eq!(files.write(file, &vec![1; POOL_SIZE + 1]), Ok(POOL_SIZE));
    assert_eq!(files.write(file, b"x"), Err(Errno::ENOSPC));
    assert_eq!(files.create_directory(Path::new("/tmp/more"), 0o777), Err(Errno::ENOSPC));
    assert_eq!(files.map(file, 0, 1, MapMode::Shared), Err(Errno::ENOMEM));
    assert_eq!(files.space(Path::new("/")).unwrap().free_blocks, 0);
    files.unlink(Path::new("/tmp/fill")).unwrap();
    assert_eq!(machine.used(), POOL_SIZE);
    files.close(file).unwrap();
    assert_eq!(machine.used(), 0);
}

#[test]
fn a_mapping_that_cannot_fit_takes_nothing() {
    let (files, machine) = mount(&[]);
    let (filler, file) = (open(&files, "/tmp/fill", UPDATE), open(&files, "/tmp/sparse", UPDATE));
    files.write(filler, &vec![1; POOL_SIZE - 3 * PAGE_SIZE]).unwrap();
    files.write_at(file, b"x", 5 * PAGE_SIZE as u64).unwrap();
    files.map(file, PAGE_SIZE as u64, PAGE_SIZE, MapMode::Shared).unwrap();
    let used = machine.used();
    assert_eq!(files.map(file, 0, 5 * PAGE_SIZE, MapMode::Shared), Err(Errno::ENOMEM));
    assert_eq!(machine.used(), used);
}

#[test]
fn volume_files_map_without_a_copy() {
    let (files, machine) = mount(&[holding(&[("/file", &[7; 5000])])]);
    let (address, length) = files.map_whole(Path::new("/file")).unwrap();
    assert_eq!((mapped(address, length), machine.used()), (vec![7; 5000], 0));
    unmap(&files, address, length);

    let file = open(&files, "/file", OpenFlags::READ);
    assert_eq!(files.map(file, 0, 1, MapMode::Shared), Err(Errno::EACCES));
    assert_eq!(files.map(file, 4096, 905, MapMode::ReadOnly), Err(Errno::ENXIO));
    let private = files.map(file, 4096, 2, MapMode::Private).unwrap();
    store(private, 1);
    assert_eq!((mapped(private, 2), read(&files, "/file").unwrap()), (vec![1, 7], vec![7; 5000]));
    unmap(&files, private, 2);
    assert_eq!(machine.used(), 0);
}

#[test]
fn shared_mappings_stay_coherent_while_the_file_grows_shrinks_and_goes() {
    let (files, machine) = mount(&[holding(&[("/file", b"abc")])]);
    let file = open(&files, "/file", UPDATE);
    let small = files.map(file, 0, 3, MapMode::Shared).unwrap();
    files.write_at(file, b"far", 9000).unwrap();
    let large = files.map(file, 0, 9003, MapMode::Shared).unwrap();
    store(small, b'A');
    store(large + 9000, b'F');
    files.write_at(file, b"B", 1).unwrap();
    assert_eq!(mapped(small, 3), b"ABc");
    assert_eq!(mapped(large, 9003), [b"ABc", &[0; 8997][..], b"Far"].concat());
    assert_eq!(read(&files, "/file").unwrap(), mapped(large, 9003));

    files.truncate(file, 1).unwrap();
    assert_eq!(mapped(large, 9003), [b"A", &[0; 9002][..]].concat());
    files.truncate(file, WINDOW_SIZE as u64 + 1).unwrap();
    assert_eq!(files.map(file, WINDOW_SIZE as u64, 1, MapMode::Shared), Err(Errno::ENOMEM));
    files.close(file).unwrap();
    files.unlink(Path::new("/file")).unwrap();
    unmap(&files, large, 9003);
    assert_eq!(mapped(small, 1), b"A");
    unmap(&files, small, 3);
    assert_eq!(machine.used(), 0);
}

#[test]
fn an_idle_window_passes_to_another_file() {
    let (files, _) = mount(&[]);
    let map = |index: usize| {
        let file = open(&files, &format!("/tmp/{index}"), UPDATE);
        files.write_at(file, &index.to_le_bytes(), 0).unwrap();
        files.map(file, 0, 8, MapMode::Shared)
    };
    let addresses: Vec<usize> = (0..WINDOW_COUNT).map(|index| map(index).unwrap()).collect();
    assert_eq!(map(WINDOW_COUNT), Err(Errno::ENOMEM));
    unmap(&files, addresses[5], 8);
    assert_eq!(mapped(map(WINDOW_COUNT).unwrap(), 8), WINDOW_COUNT.to_le_bytes());
    assert_eq!(read(&files, "/tmp/5").unwrap(), 5_usize.to_le_bytes());
}
