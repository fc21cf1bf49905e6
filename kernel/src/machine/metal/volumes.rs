//! Disks as memory: each is mapped whole, and read a cluster at a time when it is touched.
//!
//! A fault can come from anywhere, so it is served on the spot by polling the disk. It takes its disk's lock,
//! the pool's and the page tables', whose holders never read a volume, and it stays clear of the allocator and the
//! scheduler.

use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicIsize, AtomicUsize};

use ibrik_platform::{LARGE_PAGE_SIZE, PAGE_SIZE, Region};
use spin::Once;

use super::memory;
use super::virtio::Disk;
use crate::lock::Lock;
use crate::memory::layout::VOLUMES;
use crate::report;

/// The unit of reading and of eviction.
const CLUSTER_SIZE: usize = 64 * 1024;

static MAPPED: Once<Vec<(Region, Lock<Disk>)>> = Once::new();

// Neither guards data: the page tables say which clusters are present.
/// It is below zero for a moment if another CPU evicts a cluster before it has been counted.
static CACHE_SIZE: AtomicIsize = AtomicIsize::new(0);
/// Counts the clusters that eviction has passed, on its way round all volumes.
static EVICTION_HAND: AtomicUsize = AtomicUsize::new(0);

pub fn attach(mut disks: Vec<Disk>) -> Vec<&'static [u8]> {
    disks.sort_by_key(Disk::serial_number);
    let mut next = VOLUMES.start;
    let place = |disk: Disk| {
        let region = Region::new(next, disk.size().min(VOLUMES.size()));
        next = region.end.next_multiple_of(LARGE_PAGE_SIZE);
        if next > VOLUMES.end {
            report::refuse(format_args!("the disks hold more than {} GiB together", VOLUMES.size() >> 30));
        }
        (region, Lock::new(disk))
    };
    let mapped = MAPPED.call_once(|| disks.into_iter().map(place).collect());
    // SAFETY: from here on, every read of a region gives the bytes of its disk, which is read-only.
    mapped.iter().map(|(region, _)| unsafe { core::slice::from_raw_parts(region.start as _, region.size()) }).collect()
}

/// Brings in the cluster at `address`, which is not mapped. It tells whether the address is in a volume.
pub fn serve_file_fault(address: usize) -> bool {
    let Some((volume, disk)) = MAPPED.get().into_iter().flatten().find(|(volume, _)| volume.contains(address)) else {
        return false;
    };
    let mut disk = disk.lock();
    let cluster = address - address % CLUSTER_SIZE;
    if !memory::is_committed(address) {
        let read = |offset, bytes: &mut [u8]| disk.read(cluster - volume.start + offset, bytes);
        memory::map_filled::<{ CLUSTER_SIZE / PAGE_SIZE }>(cluster, read);
        CACHE_SIZE.fetch_add(CLUSTER_SIZE as isize, Relaxed);
    }
    true
}

pub fn file_cache_size() -> usize {
    CACHE_SIZE.load(Relaxed).max(0) as usize
}

/// Evicts one cluster, and gives the number of bytes that this frees: zero if none is present. One CPU calls it
/// at a time.
pub fn evict_file_pages() -> usize {
    let Some((last, _)) = MAPPED.get().and_then(|mapped| mapped.last()) else { return 0 };
    let cluster_count = (last.end - VOLUMES.start).div_ceil(CLUSTER_SIZE);
    while file_cache_size() > 0 {
        let cluster = VOLUMES.start + EVICTION_HAND.fetch_add(1, Relaxed) % cluster_count * CLUSTER_SIZE;
        if memory::is_mapped(cluster) {
            CACHE_SIZE.fetch_sub(CLUSTER_SIZE as isize, Relaxed);
            // SAFETY: whoever reads the cluster next has it brought back.
            return unsafe { memory::unmap(Region::new(cluster, CLUSTER_SIZE)) };
        }
    }
    0
}
