//! Sends a snapshot to the host. It allocates nothing and changes nothing that it saves, so its passes agree.

use ibrik_platform::PAGE_SIZE;
use ibrik_protocol::Message;
use ibrik_volume::Checksum;
use zerocopy::{FromBytes, IntoBytes};

use super::{CHUNK_PAGES, CHUNK_SIZE, Chunk, Header, MAGIC, Setting, build_id, saved_statics};
use crate::machine::metal::{clock, console, memory};
use crate::memory::layout::SAVED;

/// Ends the machine.
///
/// # Safety
/// Nothing else runs, and the caller's stack is not a saved one.
pub unsafe fn save(setting: Setting) -> ! {
    let send = |bytes: &[u8]| console::send(Message::Snapshot(bytes));
    // SAFETY: nothing changes the statics meanwhile.
    let statics = unsafe { core::slice::from_raw_parts(saved_statics().start as *const u8, saved_statics().size()) };
    let mut header = Header {
        magic: MAGIC,
        kernel: build_id(),
        uptime: clock::uptime(),
        wall_clock: clock::wall_clock().as_nanos() as u64,
        setting,
        chunk_count: addresses().count() as u32,
        checksum: 0,
    };
    header.checksum = header.checksum(chunks(), statics);
    send(header.as_bytes());
    chunks().for_each(|chunk| send(chunk.as_bytes()));
    send(statics);
    send(&[0; PAGE_SIZE][..header.front_size().next_multiple_of(PAGE_SIZE) - header.front_size()]);
    addresses().map(survey).flat_map(|chunk| chunk.pages(chunk.stored)).map(page).for_each(send);
    console::exit(0)
}

fn page(address: usize) -> &'static [u8] {
    assert!(memory::is_mapped(address));
    // SAFETY: it is committed. Only `save` gets here, and while that runs nothing changes it.
    unsafe { core::slice::from_raw_parts(address as *const u8, PAGE_SIZE) }
}

/// Of the chunks with a committed page, in ascending order.
fn addresses() -> impl Iterator<Item = usize> {
    SAVED.into_iter().flat_map(|mut rest| {
        core::iter::from_fn(move || {
            let address = memory::next_mapped(rest)? / CHUNK_SIZE * CHUNK_SIZE;
            rest.start = address + CHUNK_SIZE;
            Some(address)
        })
    })
}

/// A chunk's masks.
fn survey(address: usize) -> Chunk {
    let mask = |holds: &dyn Fn(usize) -> bool| {
        (0..CHUNK_PAGES).map(|index| u16::from(holds(address + index * PAGE_SIZE)) << index).sum()
    };
    let words = |address| <[u64]>::ref_from_bytes(page(address)).expect("a page holds aligned words");
    let has_data = |address| words(address).iter().any(|&word| word != 0);
    let (committed, stored) = (mask(&memory::is_mapped), mask(&|page| memory::is_mapped(page) && has_data(page)));
    Chunk { address, position: 0, checksum: 0, committed, stored }
}

fn chunks() -> impl Iterator<Item = Chunk> {
    addresses().map(survey).scan(0, |stored, chunk| {
        let mut checksum = Checksum::default();
        chunk.pages(chunk.stored).map(page).for_each(|bytes| checksum.add(bytes));
        let position = core::mem::replace(stored, *stored + chunk.stored.count_ones() as usize);
        Some(Chunk { position, checksum: checksum.value(), ..chunk })
    })
}
