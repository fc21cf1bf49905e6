//! The virtual addresses that the kernel owns, beside those of [`ibrik_platform::address_space`].
//!
//! A board's image lies below 2 GiB.

use ibrik_platform::Region;
#[cfg(target_os = "none")]
use ibrik_platform::address_space::{CODE, HEAP, HEAP_TABLES, METADATA, STACKS};

const GIB: usize = 1 << 30;

/// The stacks of the CPUs that the first one starts: each is the top of the slot with its index.
#[cfg(target_os = "none")]
pub const CPU_STACKS: Region = Region::new(126 * GIB, crate::cpu::MOST_CPUS * CPU_STACK_SLOT);
#[cfg(target_os = "none")]
pub const CPU_STACK_SLOT: usize = 256 * 1024;

/// The first thread's stack. Nothing is mapped below it.
pub const FIRST_STACK: Region = Region::new(127 * GIB, 256 * 1024);

/// The stack of the data disk's thread, which keeps many whole blocks there.
pub const DISK_STACK: Region = Region::new(FIRST_STACK.end + (1 << 20), 512 * 1024);

/// The stacks of the network's threads, for its timers and for its card.
pub const NETWORK_STACKS: [Region; 2] =
    [Region::new(DISK_STACK.end + (1 << 20), 64 * 1024), Region::new(DISK_STACK.end + (2 << 20), 64 * 1024)];

/// The volumes, each mapped whole.
#[cfg(target_os = "none")]
pub const VOLUMES: Region = Region::new(128 * GIB, 384 * GIB);

/// Physical memory and device registers, each at its own address plus the start of this region. Never executable.
#[cfg(target_os = "none")]
pub const PHYSICAL: Region = Region::new(512 * GIB, 512 * GIB);

/// Files that are both written and mapped.
pub const WRITTEN_FILES: Region = Region::new(32768 * GIB, 16384 * GIB);

/// Rust's allocator.
pub const KERNEL_HEAP: Region = Region::new(1024 * GIB, 3072 * GIB);

/// The index of the snapshot that the machine has restored.
#[cfg(target_os = "none")]
pub const SNAPSHOT_INDEX: Region = Region::new(125 * GIB, GIB);

/// The stacks of the kernel's own threads, each with unmapped addresses below it.
pub const KERNEL_STACKS: Region = Region::new(FIRST_STACK.start, GIB);

/// What a snapshot holds, in ascending order.
#[cfg(target_os = "none")]
pub const SAVED: [Region; 8] = [METADATA, HEAP, HEAP_TABLES, CODE, KERNEL_STACKS, KERNEL_HEAP, STACKS, WRITTEN_FILES];

#[cfg(target_os = "none")]
pub fn holds_stacks(address: usize) -> bool {
    KERNEL_STACKS.contains(address) || STACKS.contains(address)
}
