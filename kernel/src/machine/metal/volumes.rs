//! Disks as memory: each is mapped whole, and read and checked a cluster at a time when it is touched.
//!
//! A fault can come from anywhere, so it is served on the spot by polling the disk. It takes its disk's lock,
//! the pool's and the page tables', whose holders never read a volume, and it stays clear of the allocator and the
//! scheduler.

use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicIsize, AtomicUsize};

use ibrik_platform::{PAGE_SIZE, Region};
use ibrik_volume::{CLUSTER_SIZE, Checksum, Volume};
use spin::Once;

use super::storage::Medium;
use super::{Access, memory};
use crate::lock::Lock;
use crate::memory::layout::VOLUMES;
use crate::memory::pool;
use crate::report;

/// Each volume has so many addresses, so that its place does not depend on the sizes of the others.
const SLOT_SIZE: usize = 96 << 30;
/// So many bytes of a volume's checksums are read at a time. They cover 256 MB.
const CHECKSUMS_SIZE: usize = 4 * PAGE_SIZE;

struct Source {
    disk: Medium,
    /// The bytes that the checksums cover, which is also where they start. It is known after the first cluster.
    checked_size: Option<usize>,
    checksums: &'static mut [u8],
    /// Where on the disk those were read from.
    checksums_offset: Option<usize>,
}

static MAPPED: Once<Vec<(Region, Lock<Source>)>> = Once::new();

// Neither guards data: the page tables say which clusters are present.
/// It is below zero for a moment if another CPU evicts a cluster before it has been counted.
static CACHE_SIZE: AtomicIsize = AtomicIsize::new(0);
/// Where eviction has got to, on its way round all volumes.
static EVICTION_HAND: AtomicUsize = AtomicUsize::new(VOLUMES.start);

pub fn attach(disks: Vec<Medium>) -> Vec<&'static [u8]> {
    if disks.len() * SLOT_SIZE > VOLUMES.size() || disks.iter().any(|disk| disk.size() > SLOT_SIZE) {
        let (count, size) = (VOLUMES.size() / SLOT_SIZE, SLOT_SIZE >> 30);
        report::refuse(format_args!("a machine takes at most {count} volumes of {size} GiB"));
    }
    let place = |(index, disk): (usize, Medium)| {
        let (region, checksums) =
            (Region::new(VOLUMES.start + index * SLOT_SIZE, disk.size()), memory::allocate_contiguous(CHECKSUMS_SIZE));
        (region, Lock::new(Source { disk, checked_size: None, checksums, checksums_offset: None }))
    };
    let mapped = MAPPED.call_once(|| disks.into_iter().enumerate().map(place).collect());
    // SAFETY: from here on, every read of a region gives the bytes of its disk, which is read-only.
    mapped.iter().map(|(region, _)| unsafe { core::slice::from_raw_parts(region.start as _, region.size()) }).collect()
}

fn find(address: usize) -> Option<&'static (Region, Lock<Source>)> {
    MAPPED.get().into_iter().flatten().find(|(volume, _)| volume.contains(address))
}

/// Within a fault, reads whole pages that lie at `address` in a volume, without mapping or checking them.
pub fn read(address: usize, bytes: &mut [u8]) {
    if let Some((volume, source)) = find(address) {
        source.lock().disk.read(address - volume.start, bytes);
    }
}

/// Brings in the cluster at `address`, which is not mapped. It tells whether the address is in a volume.
pub fn serve_file_fault(address: usize) -> bool {
    let Some((volume, source)) = find(address) else { return false };
    let mut source = source.lock();
    let cluster = address - address % CLUSTER_SIZE;
    if !memory::is_committed(address) {
        let (start, mut checksum) = (cluster - volume.start, Checksum::default());
        let read = |offset, bytes: &mut [u8]| source.read_checked(start + offset, bytes, &mut checksum);
        pool::claim_leaving(CLUSTER_SIZE, 0).unwrap_or_else(|_| report::out_of_memory());
        let pages = (cluster..cluster + CLUSTER_SIZE).step_by(PAGE_SIZE);
        memory::map_filled::<{ CLUSTER_SIZE / PAGE_SIZE }>(pages, Access::ReadOnly, read);
        CACHE_SIZE.fetch_add(CLUSTER_SIZE as isize, Relaxed);
    }
    true
}

impl Source {
    /// Reads the next part of a cluster, and checks the whole with its last one.
    fn read_checked(&mut self, offset: usize, bytes: &mut [u8], checksum: &mut Checksum) {
        self.disk.read(offset, bytes);
        // Whoever opens a volume starts with its header, and refuses one that is not valid.
        let header = (offset == 0).then(|| Volume::checked_size(bytes)).flatten();
        let Some(size) = self.checked_size.or(header) else { return };
        self.checked_size = Some(size);
        checksum.add(&bytes[..size.saturating_sub(offset).min(bytes.len())]);
        let cluster = offset / CLUSTER_SIZE;
        if (offset + bytes.len()).is_multiple_of(CLUSTER_SIZE)
            && cluster * CLUSTER_SIZE < size
            && checksum.value().to_le_bytes() != self.stored_checksum(size, cluster)
        {
            report::refuse("the image is damaged: a checksum of its files does not match; build or copy it again");
        }
    }

    fn stored_checksum(&mut self, start: usize, cluster: usize) -> [u8; 4] {
        const PER_READ: usize = CHECKSUMS_SIZE / size_of::<u32>();
        let offset = start.saturating_add(cluster / PER_READ * CHECKSUMS_SIZE);
        if self.checksums_offset.replace(offset) != Some(offset) {
            self.disk.read(offset, self.checksums);
        }
        self.checksums.as_chunks().0[cluster % PER_READ]
    }
}

pub fn file_cache_size() -> usize {
    CACHE_SIZE.load(Relaxed).max(0) as usize
}

/// Evicts one cluster, and gives the number of bytes that this frees: zero if none is present. One CPU calls it
/// at a time.
pub fn evict_file_pages() -> usize {
    while file_cache_size() > 0 {
        let Some(page) = memory::next_mapped(Region { start: EVICTION_HAND.load(Relaxed), end: VOLUMES.end }) else {
            EVICTION_HAND.store(VOLUMES.start, Relaxed);
            continue;
        };
        let cluster = Region::new(page - page % CLUSTER_SIZE, CLUSTER_SIZE);
        EVICTION_HAND.store(cluster.end, Relaxed);
        CACHE_SIZE.fetch_sub(CLUSTER_SIZE as isize, Relaxed);
        // SAFETY: whoever reads the cluster next has it brought back.
        return unsafe { memory::unmap(cluster) };
    }
    0
}
