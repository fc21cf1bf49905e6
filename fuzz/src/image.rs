//! Ibrik's own image format. An input is a manifest and then a volume. Their checksums are made right first, as whoever
//! forges an image would do, or else no damage would get past them.

use std::hint::black_box;

use ibrik_image::{Architecture, MANIFEST_OFFSET, Manifest, Part, SECTOR_SIZE};
use ibrik_platform::Command;
use ibrik_volume::format::{Header, Record, checksum};
use ibrik_volume::{Builder, Error, Volume};
use zerocopy::FromBytes;

use crate::Target;

pub const TARGET: Target = Target { name: "image", run, samples };

const DISK_SIZE: u64 = 64 << 20;
/// Folders of a forged volume may share entries, so its tree can be far larger than it is.
const MOST_ENTRIES: usize = 200;

fn samples() -> Vec<Vec<u8>> {
    let part = |mebibytes: u64| Part { offset: mebibytes << 20, size: 1000, checksum: 0 };
    let mut manifest = Manifest::new(Architecture::X86_64, [7; 16]);
    (manifest.size, manifest.loader, manifest.kernel) = (DISK_SIZE, part(1), part(3));
    (4..7).for_each(|mebibytes| manifest.add_volume(part(mebibytes)));
    manifest.set_data(8 << 20, 8 << 20);

    let mut builder = Builder::new();
    for index in 0..40 {
        builder.add_bytes(format!("/{}/{}/file{index}", index % 3, index % 7), vec![1; index]).expect("it is new");
    }
    builder.add_symbolic_link("/link", "0/1").expect("it is new");
    let (arguments, environment) = (vec!["Main".into(), "é".into()], vec![("KEY".into(), "value".into())]);
    builder.set_command(Command { arguments, environment, working_directory: "/0".into() });
    let mut bytes = manifest.to_sector().to_vec();
    builder.write(&mut bytes).expect("memory can be written");
    vec![bytes]
}

fn run(bytes: &[u8]) -> bool {
    let Some((sector, volume)) = bytes.split_at_checked(SECTOR_SIZE as usize) else { return false };
    let mut volume = volume.to_vec();
    seal(&mut volume);
    check_manifest(bytemuck::pod_read_unaligned(sector)) & walk(&volume).is_ok()
}

fn check_manifest(manifest: Manifest) -> bool {
    let Ok(manifest) = Manifest::parse(&manifest.to_sector(), DISK_SIZE) else { return false };
    let itself = Part { offset: MANIFEST_OFFSET, size: SECTOR_SIZE, checksum: 0 };
    let first = [manifest.loader, itself, manifest.kernel];
    let parts = Vec::from_iter(first.into_iter().chain(manifest.volumes().iter().copied()).chain(manifest.data()));
    assert!(parts.windows(2).all(|pair| pair[0].end() <= pair[1].offset), "parts overlap");
    assert!(parts.iter().all(|part| part.end() <= DISK_SIZE), "a part leaves the disk");
    true
}

fn seal(bytes: &mut [u8]) -> Option<()> {
    let original = bytes.to_vec();
    let (header, rest) = Header::mut_from_prefix(bytes).ok()?;
    header.checksum = checksum(header, rest.get(..header.command_size.get() as usize)?).into();
    let (offset, count) = (header.table_offset.get() as usize, header.entry_count.get() as usize);
    for record in <[Record]>::mut_from_prefix_with_elems(bytes.get_mut(offset..)?, count).ok()?.0 {
        let name = original.get(record.name_offset.get() as usize..).and_then(|it| it.get(..record.name_size.into()));
        record.checksum = checksum(record, name.unwrap_or_default()).into();
    }
    Some(())
}

fn walk(bytes: &[u8]) -> Result<(), Error> {
    black_box(Volume::checked_size(bytes));
    let volume = Volume::parse(bytes)?;
    black_box((volume.command()?, volume.find(b"/1/3/file10")?));
    let mut pending = vec![volume.root()?];
    for _ in 0..MOST_ENTRIES {
        let Some(folder) = pending.pop() else { break };
        for entry in volume.children(&folder) {
            let entry = entry?;
            assert!(!matches!(entry.name, b"" | b"." | b"..") && !entry.name.contains(&b'/'), "a name leads elsewhere");
            let found = volume.child(&folder, entry.name)?;
            assert!(found.is_none_or(|found| found.name == entry.name));
            pending.push(entry);
        }
    }
    Ok(())
}
