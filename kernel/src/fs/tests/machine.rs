//! Services for tests: a pool that counts its bytes and poisons what is not in use, and a console that records.

use super::std::alloc::{self, Layout};
use super::std::collections::VecDeque;
use super::std::io::Read;
use super::std::prelude::rust_2024::*;
use core::time::Duration;

use ibrik_platform::{Memory, MemoryUse, OutOfMemory, PAGE_SIZE, Region};
use ibrik_volume::Builder;
use spin::Mutex;

use crate::fs::mapping::WINDOW_COUNT;
use crate::fs::{ConsoleStream, Services};

pub const POOL_SIZE: usize = 8 << 20;
pub const WINDOW_SIZE: usize = 64 << 10;
const POISON: u8 = 0xdd;

pub struct Machine {
    pub input: Mutex<VecDeque<u8>>,
    pub output: Mutex<Vec<(ConsoleStream, Vec<u8>)>>,
    used: Mutex<usize>,
    region: Region,
}

pub fn volume(builder: &Builder) -> &'static [u8] {
    let mut bytes = Vec::new();
    builder.write(&mut bytes).unwrap();
    bytes.leak()
}

impl Machine {
    pub fn new() -> &'static Self {
        let size = WINDOW_SIZE * WINDOW_COUNT;
        let start = Box::leak(Box::<[u8]>::new_uninit_slice(size + PAGE_SIZE)).as_mut_ptr() as usize;
        let region = Region::new(start.next_multiple_of(PAGE_SIZE), size);
        Box::leak(Box::new(Self { input: Mutex::default(), output: Mutex::default(), used: Mutex::new(0), region }))
    }

    pub fn used(&self) -> usize {
        *self.used.lock()
    }

    fn charge(&self, size: usize) -> Result<(), OutOfMemory> {
        let mut used = self.used.lock();
        *used = Some(*used + size).filter(|&used| used <= POOL_SIZE).ok_or(OutOfMemory)?;
        Ok(())
    }
}

impl Memory for Machine {
    fn commit(&self, region: Region) -> Result<(), OutOfMemory> {
        assert!(self.region.contains(region.start) && region.end <= self.region.end);
        self.charge(region.size())?;
        // SAFETY: the region is part of this machine's buffer.
        unsafe { (region.start as *mut u8).write_bytes(0, region.size()) };
        Ok(())
    }

    fn commit_urgently(&self, region: Region) {
        self.commit(region).unwrap();
    }

    unsafe fn uncommit(&self, region: Region) {
        *self.used.lock() -= region.size();
        // SAFETY: the region was committed, and is out of use.
        unsafe { (region.start as *mut u8).write_bytes(POISON, region.size()) };
    }

    fn allocate(&self, size: usize) -> Result<usize, OutOfMemory> {
        self.charge(size)?;
        // SAFETY: the file system never asks for zero bytes, and the block has `size`.
        unsafe {
            let block = alloc::alloc(Layout::from_size_align(size, 16).unwrap());
            block.write_bytes(POISON, size);
            Ok(block as usize)
        }
    }

    fn allocate_cache_page(&self) -> Result<usize, OutOfMemory> {
        self.allocate(PAGE_SIZE)
    }

    unsafe fn free(&self, address: usize, size: usize) {
        *self.used.lock() -= size;
        // SAFETY: the block came from `allocate` with this size.
        unsafe { alloc::dealloc(address as *mut u8, Layout::from_size_align(size, 16).unwrap()) };
    }

    unsafe fn write_code(&self, _: usize, _: &[u8]) {
        unreachable!("the file system writes no code")
    }

    fn withhold(&self, _: usize) {
        unreachable!("the file system withholds nothing")
    }

    fn usage(&self) -> MemoryUse {
        MemoryUse { total: POOL_SIZE, available: POOL_SIZE - self.used(), reserve: 0 }
    }
}

impl Services for Machine {
    fn read_console(&self, buffer: &mut [u8]) -> usize {
        self.input.lock().read(buffer).unwrap()
    }

    fn console_available(&self) -> usize {
        self.input.lock().len()
    }

    fn write_console(&self, stream: ConsoleStream, bytes: &[u8]) {
        self.output.lock().push((stream, bytes.into()));
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        bytes.fill(0xa5);
    }

    fn wall_clock(&self) -> Duration {
        Duration::from_secs(1_000_000_000)
    }

    fn memory(&self) -> &dyn Memory {
        self
    }

    fn margin(&self) -> usize {
        0
    }

    fn mapping_region(&self) -> Region {
        self.region
    }
}
