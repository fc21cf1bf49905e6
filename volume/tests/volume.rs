//! Writes volumes and reads them back, whole and damaged.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use ibrik_platform::files::Timestamp;
use ibrik_platform::{Command, PAGE_SIZE};
use ibrik_volume::{Builder, Entry, Error, Kind, Volume, WriteError};

fn written(builder: &Builder) -> Vec<u8> {
    let mut bytes = Vec::new();
    assert_eq!(builder.write(&mut bytes).unwrap(), bytes.len() as u64);
    assert_eq!(bytes.len() % PAGE_SIZE, 0);
    bytes
}

fn command() -> Command {
    Command {
        arguments: vec!["Main".into(), String::new(), "é".into()],
        environment: vec![("KEY".into(), "a=b".into()), ("EMPTY".into(), String::new())],
        working_directory: "/work".into(),
    }
}

#[test]
fn host_files_keep_their_bytes_modes_and_times() {
    let host = tempfile::tempdir().unwrap();
    let path = |name| host.path().join(name);
    fs::create_dir(path("empty")).unwrap();
    fs::write(path("large"), vec![3; 300_000]).unwrap();
    let file = fs::File::open(path("large")).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::new(7, 9)).unwrap();
    file.set_permissions(fs::Permissions::from_mode(0o640)).unwrap();
    for (target, link) in [("large", "alias"), ("nowhere", "dangling"), (".", "loop")] {
        symlink(target, path(link)).unwrap();
    }
    let mut builder = Builder::new();
    builder.add_host("/app", host.path()).unwrap();
    builder.add_host("/app/lib/one.jar", path("alias")).unwrap();
    let bytes = written(&builder);
    let volume = Volume::parse(&bytes).unwrap();
    let find = |path: &str| volume.find(path.as_bytes()).unwrap().unwrap();

    for entry in ["/app/large", "/app/alias", "/app/lib/one.jar"].map(find) {
        let modified = Timestamp { seconds: 7, nanoseconds: 9 };
        assert_eq!((entry.kind, entry.permissions, entry.modified), (Kind::File, 0o640, modified));
        assert_eq!(entry.data, vec![3; 300_000]);
        assert_eq!((entry.data.as_ptr() as usize - bytes.as_ptr() as usize) % PAGE_SIZE, 0);
    }
    assert_eq!((find("/app/dangling").kind, find("/app/dangling").data), (Kind::SymbolicLink, &b"nowhere"[..]));
    assert_eq!(find("/app/loop").data, b".");
    assert_eq!(volume.children(&find("/app/empty")).count(), 0);
    assert_eq!(volume.command(), Ok(None));

    fs::write(path("large"), b"shorter").unwrap();
    assert!(matches!(builder.write(Vec::new()), Err(WriteError::Changed(_))));
    assert!(matches!(builder.add_host("/x", path("dangling")), Err(WriteError::Read { .. })));
}

#[test]
fn every_name_of_a_large_folder_is_found() {
    let mut builder = Builder::new();
    (0..2000).step_by(2).for_each(|index| builder.add_bytes(format!("/a/{index}"), index.to_string()).unwrap());
    builder.set_command(command());
    let bytes = written(&builder);
    let volume = Volume::parse(&bytes).unwrap();
    assert_eq!(volume.command(), Ok(Some(command())));
    for index in 0..2000 {
        let found = volume.find(format!("/a/{index}").as_bytes()).unwrap().map(|entry| entry.data.to_vec());
        assert_eq!(found, (index % 2 == 0).then(|| index.to_string().into_bytes()));
    }
}

#[test]
fn impossible_trees_are_refused() {
    let mut builder = Builder::new();
    builder.add_bytes("/a/file", "").unwrap();
    for result in [builder.add_bytes("/a", ""), builder.add_folder("/a/file"), builder.add_bytes("/a/file/x", "")] {
        assert!(matches!(result, Err(WriteError::Conflict(_))));
    }
    assert!(matches!(builder.add_folder("n".repeat(256)), Err(WriteError::BadPath(_))));
    builder.set_command(Command { arguments: vec!["\0".into()], ..command() });
    assert!(matches!(builder.write(Vec::new()), Err(WriteError::ZeroByte)));
}

#[test]
fn any_flipped_bit_of_the_index_is_noticed() {
    fn walk<'a>(volume: &Volume<'a>, entry: &Entry<'a>) -> Result<(), Error> {
        volume.children(entry).try_for_each(|child| walk(volume, &child?))
    }
    let check = |bytes: &[u8]| Volume::parse(bytes).and_then(|volume| walk(&volume, &volume.root()?));
    let mut builder = Builder::new();
    builder.add_bytes("/folder/last", "data").unwrap();
    builder.set_command(command());
    let mut bytes = written(&builder);
    assert_eq!(check(&bytes), Ok(()));
    assert_eq!(check(&bytes[..4000]), Err(Error::Truncated { expected: 4096, actual: 4000 }));
    let index_size = bytes.windows(4).position(|window| window == b"last").unwrap() + 4;
    for bit in 0..index_size * 8 {
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert!(check(&bytes).is_err(), "bit {bit}");
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
}
