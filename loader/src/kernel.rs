//! The kernel's place in physical memory.
//!
//! It is never the one that the kernel is linked for, which the firmware may need. The entry code maps it there.

use elf::ElfBytes;
use elf::abi::PT_LOAD;
use elf::endian::LittleEndian;
use ibrik_image::{Handover, Span};
use uefi::boot::{self, AllocateType, MemoryType, PAGE_SIZE};
use uefi::mem::memory_map::{MemoryMap, MemoryMapMut};

use crate::{Failure, Result, arch, cannot, memory};

const LARGE_PAGE_SIZE: usize = 2 << 20;
const GIB: usize = 1 << 30;

pub struct Kernel {
    /// The segments, and then the room that the kernel starts up in.
    memory: &'static mut [u8],
    size: usize,
    entry_offset: usize,
}

/// The executable has passed its checksum, so any flaw in it is our own.
pub fn place(executable: &[u8]) -> Result<Kernel> {
    let file = ElfBytes::<LittleEndian>::minimal_parse(executable).expect("the kernel is an executable");
    let segments = || file.segments().into_iter().flatten().filter(|segment| segment.p_type == PT_LOAD);
    let start = segments().map(|segment| segment.p_vaddr).min().unwrap_or(0) as usize;
    let end = segments().map(|segment| segment.p_vaddr + segment.p_memsz).max().unwrap_or(0) as usize;
    let linked = Span { start, end: end.next_multiple_of(PAGE_SIZE) };

    let (memory, size) = (reserve(linked)?, linked.end - linked.start);
    memory[..size].fill(0);
    for segment in segments() {
        let bytes = file.segment_data(&segment).expect("the segment is in the file");
        memory[segment.p_vaddr as usize - start..][..bytes.len()].copy_from_slice(bytes);
    }
    Ok(Kernel { memory, size, entry_offset: file.ehdr.e_entry as usize - start })
}

/// The lowest place that the entry code can map: within one GiB, and clear of the large pages that it is linked in.
fn reserve(linked: Span) -> Result<&'static mut [u8]> {
    let mut map = boot::memory_map(MemoryType::LOADER_DATA).map_err(cannot("list the memory"))?;
    map.sort();
    // The kernel's map of frames has a bit for each, and its first page tables have a page for each GiB.
    let top = map.entries().filter(memory::becomes_ram).map(|entry| memory::span(entry).end).max().unwrap_or(0);
    let size = linked.end - linked.start + (1 << 20) + top / PAGE_SIZE / 4;
    let avoided = linked.start / LARGE_PAGE_SIZE..linked.end.div_ceil(LARGE_PAGE_SIZE);
    let starts = |free: Span| {
        let first = free.start.next_multiple_of(LARGE_PAGE_SIZE) + linked.start % LARGE_PAGE_SIZE;
        (first..free.end.min(arch::KERNEL_LIMIT).saturating_sub(size)).step_by(LARGE_PAGE_SIZE)
    };
    let suits = |&start: &usize| {
        let is_clear = start / LARGE_PAGE_SIZE >= avoided.end || (start + size) / LARGE_PAGE_SIZE < avoided.start;
        is_clear && start / GIB == (start + size) / GIB
    };
    let free = map.entries().filter(|entry| entry.ty == MemoryType::CONVENTIONAL).map(memory::span);
    let take = |start| memory::take(AllocateType::Address(start as u64), MemoryType::LOADER_CODE, size);
    free.flat_map(starts).filter(suits).find_map(take).ok_or(Failure::Memory(size.div_ceil(1 << 20), "the kernel"))
}

impl Kernel {
    /// # Safety
    /// The boot services have ended.
    pub unsafe fn start(self, handover: Handover) -> ! {
        let record = self.memory[self.size..].as_mut_ptr().cast::<Handover>();
        // SAFETY: the page after the segments is ours, and the kernel is in place.
        unsafe {
            record.write(handover);
            arch::enter(self.memory, self.entry_offset, record as usize)
        }
    }
}
