//! Saves a machine that is in the middle of things, and checks in a restored one that they go on.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use ibrik_platform::address_space::HEAP;
use ibrik_platform::{CheckpointKind, LARGE_PAGE_SIZE, PAGE_SIZE, Region};

use super::threads::{MILLISECOND, spawn};
use super::{Machine, memory, print};

/// It starts and ends within a chunk, and every third page stays zero.
const PATTERN: Region = Region::new(HEAP.start + 3 * PAGE_SIZE, 6 * LARGE_PAGE_SIZE);

fn words(region: Region) -> impl Iterator<Item = (*mut usize, usize)> {
    let word =
        |address: usize| (address as *mut usize, address * usize::from(!(address / PAGE_SIZE).is_multiple_of(3)));
    (region.start..region.end).step_by(1024).map(word)
}

pub fn save_and_go_on(machine: Machine) {
    let scheduler = machine.scheduler();
    machine.memory().commit(PATTERN).unwrap();
    // SAFETY: the words are committed, and this check's alone.
    words(PATTERN).for_each(|(word, value)| unsafe { word.write(value) });
    let numbers: Vec<u32> = (0..100_000).collect();

    let is_restored = Arc::new(AtomicBool::new(false));
    let waits: [fn(Machine); 3] = [
        |machine| machine.scheduler().park(Some(machine.uptime() + 20 * MILLISECOND)),
        |machine| machine.scheduler().yield_now(),
        |machine| machine.scheduler().set_preemptible(true),
    ];
    let waiters = waits.map(|wait| {
        let is_restored = is_restored.clone();
        spawn(machine, move || {
            while !is_restored.load(Relaxed) {
                wait(machine);
            }
        })
    });
    scheduler.park(Some(machine.uptime() + 30 * MILLISECOND));

    let mut secret = [0; 16];
    machine.fill_random(&mut secret);
    scheduler.stop_the_world(&mut || {
        let before = machine.uptime();
        machine.checkpoint(CheckpointKind::Program).unwrap();
        assert!(machine.uptime() >= before);
        is_restored.store(true, Relaxed);
    });
    waiters.into_iter().for_each(|waiter| waiter.join(machine));
    assert!(numbers.into_iter().eq(0..100_000));

    // Memory that is freed unread goes back to the pool, and leaves the rest of its chunk whole.
    let (freed, kept) = (Region::new(PATTERN.start, LARGE_PAGE_SIZE), PATTERN.start + LARGE_PAGE_SIZE);
    let available = machine.memory().usage().available;
    memory::uncommit(machine, freed);
    assert!(machine.memory().usage().available >= available + freed.size() - 4 * PAGE_SIZE);
    // SAFETY: as above.
    assert!(words(Region { start: kept, ..PATTERN }).all(|(word, value)| unsafe { word.read() } == value));
    memory::uncommit(machine, PATTERN);

    machine.fill_random(&mut secret);
    print(machine, alloc::format!("ok restored {} {secret:02x?}\n", machine.wall_clock().as_secs()).as_bytes());
}
