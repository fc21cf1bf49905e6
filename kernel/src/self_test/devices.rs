//! Checks of the clocks, entropy, files and the console.

use alloc::vec::Vec;
use core::time::Duration;

use ibrik_platform::files::{Descriptor, FileKind, MapMode, OpenFlags, Path, Target};

use super::{Machine, memory, print, threads};

pub fn clock(machine: Machine) {
    const YEAR: u64 = 31_556_952;
    let (uptime, wall_clock) = (machine.uptime(), machine.wall_clock());
    assert!((2025..2200).contains(&(1970 + wall_clock.as_secs() / YEAR)), "it is {wall_clock:?} after 1970");
    threads::sleep(machine, Duration::from_millis(20));
    assert!(machine.uptime() - uptime >= Duration::from_millis(20));
    assert!(machine.wall_clock() - wall_clock >= Duration::from_millis(19));
}

pub fn entropy(machine: Machine) {
    let [first, second] = [(); 2].map(|()| {
        let mut bytes = alloc::vec![0; 10_000];
        machine.fill_random(&mut bytes);
        bytes
    });
    assert_ne!(first, second);
    // The standard deviation is 141.
    assert!(first.iter().map(|byte| byte.count_ones()).sum::<u32>().abs_diff(40_000) < 1500);
}

pub fn written_files(machine: Machine) {
    let (files, path) = (machine.files(), Path::new("/tmp/self-test"));
    let content: Vec<u8> = (0..100_000).map(|index| (index % 251) as u8).collect();
    let file = files.open(path, OpenFlags::READ | OpenFlags::WRITE | OpenFlags::CREATE, 0o644).unwrap();
    files.write_all(file, &content).unwrap();
    let address = files.map(file, 0, content.len(), MapMode::Shared).unwrap();
    // SAFETY: the mapping has this length, and is not used after it ends.
    unsafe {
        assert_eq!(core::slice::from_raw_parts(address as *const u8, content.len()), content);
        files.unmap(address, content.len()).unwrap();
    }
    files.close(file).unwrap();
    assert_eq!(files.read_to_end(path).unwrap(), content);
    files.unlink(path).unwrap();
}

/// The image's files read the same through a mapping, before and after the pool has taken their pages back, and
/// while the CPUs evict each other's.
pub fn file_faults(machine: Machine) {
    let mut mapped = Vec::new();
    for root in ["/self-test", ibrik_platform::JAVA_HOME] {
        map_tree(machine, root.into(), &mut mapped);
    }
    let digest = || {
        let samples =
            mapped.iter().flat_map(|bytes| bytes.iter().step_by(if bytes.len() > 1 << 20 { 30_011 } else { 1 }));
        samples.fold(0_u64, |sum, byte| {
            // SAFETY: a reference is valid to read; the read is volatile so that each pass really makes it.
            sum.wrapping_mul(31).wrapping_add(unsafe { (&raw const *byte).read_volatile() }.into())
        })
    };
    let available = machine.memory().usage().available;
    let first = digest();
    let heap = memory::fill_heap(machine);
    assert!(heap.size() > available / 10 * 9, "file pages are not evicted");
    machine.scheduler().stop_the_world(&mut || machine.scheduler().in_parallel(&|_| assert_eq!(digest(), first)));
    memory::uncommit(machine, heap);
}

fn map_tree(machine: Machine, path: Vec<u8>, mapped: &mut Vec<&'static [u8]>) {
    let files = machine.files();
    match files.status(Target::NoFollow(Path::new(&path))).map(|status| (status.kind, status.size)) {
        Ok((FileKind::Regular, 1..)) => {
            let (address, size) = files.map_whole(Path::new(&path)).unwrap();
            // SAFETY: the file is mapped for good.
            mapped.push(unsafe { core::slice::from_raw_parts(address as *const u8, size) });
        }
        Ok((FileKind::Directory, _)) => {
            let directory = files.open(Path::new(&path), OpenFlags::READ, 0).unwrap();
            for name in files.list(directory).unwrap() {
                map_tree(machine, [&path[..], b"/", &name].concat(), mapped);
            }
            files.close(directory).unwrap();
        }
        _ => {}
    }
}

/// Copies standard input to standard output on one thread while another sleeps and wakes.
pub fn echo(machine: Machine) {
    let reader = threads::spawn(machine, move || {
        let mut buffer = alloc::vec![0; 5000];
        while let count @ 1.. = machine.files().read(Descriptor::INPUT, &mut buffer).unwrap() {
            print(machine, &buffer[..count]);
        }
    });
    threads::sleep(machine, Duration::from_millis(5));
    reader.join(machine);
}
