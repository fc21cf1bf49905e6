//! Checks of the scheduler. Their flags and counters guard no data, or are read after a join, so they are `Relaxed`.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::hint::black_box;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize};
use core::time::Duration;

use ibrik_platform::address_space::STACKS;
use ibrik_platform::{INTERRUPT_STACK_USE, Region, ThreadId};

use super::cpus::Crowd;
use super::{Machine, memory};
use crate::arch::samples;

const STACK_SIZE: usize = INTERRUPT_STACK_USE + 8192;
pub const MILLISECOND: Duration = Duration::from_millis(1);

pub struct Thread {
    pub id: ThreadId,
    /// One once the thread has ended, and two once its parent has been told.
    stage: Arc<AtomicUsize>,
}

pub fn spawn(machine: Machine, body: impl FnOnce() + Send + 'static) -> Thread {
    static STACKS_USED: AtomicUsize = AtomicUsize::new(0);
    let stack = Region::new(STACKS.start + STACKS_USED.fetch_add(1, Relaxed) * 4 * STACK_SIZE, STACK_SIZE);
    machine.memory().commit(stack).unwrap();
    let (stage, parent) = (Arc::new(AtomicUsize::new(0)), machine.scheduler().current());
    let progress = stage.clone();
    let clean_up = move || {
        memory::uncommit(machine, stack);
        progress.store(1, Relaxed);
        machine.scheduler().unpark(parent);
        progress.store(2, Release);
    };
    // SAFETY: the stack is the thread's own until `clean_up`.
    Thread { id: unsafe { machine.scheduler().spawn(stack.end, Box::new(body), Box::new(clean_up)) }, stage }
}

impl Thread {
    /// It leaves no permit behind.
    pub fn join(self, machine: Machine) {
        let scheduler = machine.scheduler();
        while let stage @ 0..2 = self.stage.load(Acquire) {
            if stage == 0 { scheduler.park(None) } else { scheduler.relax() }
        }
        scheduler.unpark(scheduler.current());
        scheduler.park(None);
    }
}

pub fn sleep(machine: Machine, time: Duration) {
    let deadline = machine.uptime() + time;
    while machine.uptime() < deadline {
        machine.scheduler().park(Some(deadline));
    }
}

pub fn spin_for(machine: Machine, time: Duration) {
    let deadline = machine.uptime() + time;
    while machine.uptime() < deadline {}
}

pub fn many_threads(machine: Machine) {
    static SUM: AtomicUsize = AtomicUsize::new(0);
    let body = |index: usize| {
        move || {
            machine.scheduler().yield_now();
            sleep(machine, MILLISECOND * (index % 20) as u32);
            SUM.fetch_add(index, Relaxed);
        }
    };
    let threads: Vec<_> = (1..=1000).map(|index| spawn(machine, body(index))).collect();
    let ended = threads[0].id;
    threads.into_iter().for_each(|thread| thread.join(machine));
    machine.scheduler().unpark(ended);
    assert_eq!(SUM.load(Relaxed), 500_500);
}

pub fn park(machine: Machine) {
    static TURN: AtomicUsize = AtomicUsize::new(0);
    let (scheduler, parent) = (machine.scheduler(), machine.scheduler().current());
    // Permits do not add up: the first park takes the only one, and the second waits.
    scheduler.unpark(parent);
    scheduler.unpark(parent);
    scheduler.park(None);
    let deadline = machine.uptime() + 10 * MILLISECOND;
    scheduler.park(Some(deadline));
    assert!(machine.uptime() >= deadline);

    let partner = spawn(machine, move || {
        for turn in 0..10_000 {
            scheduler.park(Some(Duration::from_secs(1 << 30)));
            assert_eq!(TURN.fetch_add(1, Relaxed), 2 * turn);
            scheduler.unpark(parent);
        }
        // Its end would wake the parent too.
        scheduler.park(None);
    });
    for turn in 0..10_000 {
        scheduler.unpark(partner.id);
        scheduler.park(Some(Duration::MAX));
        assert_eq!(TURN.fetch_add(1, Relaxed), 2 * turn + 1);
    }
    scheduler.unpark(partner.id);
    partner.join(machine);
}

/// The timer asks through the poll word, and takes the CPU from no thread that is not pre-emptible.
pub fn poll_word(machine: Machine) {
    static WORD: AtomicUsize = AtomicUsize::new(0);
    static RAN: AtomicBool = AtomicBool::new(false);
    let scheduler = machine.scheduler();
    let crowd = Crowd::on_other_cpus(machine, || ());
    // SAFETY: the word is static.
    unsafe { scheduler.set_poll_word(&WORD) };
    let other = spawn(machine, || RAN.store(true, Relaxed));
    while WORD.load(Relaxed) != usize::MAX {}
    spin_for(machine, 10 * MILLISECOND);
    assert!(!RAN.load(Relaxed));
    WORD.store(0, Relaxed);
    scheduler.yield_if_asked();
    assert!(RAN.load(Relaxed));
    other.join(machine);
    crowd.stop(machine);

    WORD.store(0, Relaxed);
    spin_for(machine, 10 * MILLISECOND);
    assert_eq!(WORD.load(Relaxed), 0, "a thread that is alone is asked to yield");
    // SAFETY: null is allowed.
    unsafe { scheduler.set_poll_word(core::ptr::null()) };
}

pub fn preemption(machine: Machine) {
    static STOP: AtomicBool = AtomicBool::new(false);
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    let start = |number: usize| {
        spawn(machine, move || {
            machine.scheduler().set_preemptible(true);
            STARTED.fetch_add(1, Relaxed);
            assert!(samples::vector_registers_survive((number as u64 + 1) << 40, &STOP));
        })
    };
    let threads: Vec<_> = (0..=machine.scheduler().cpu_count()).map(start).collect();
    while STARTED.load(Relaxed) < threads.len() {
        machine.scheduler().yield_now();
    }
    (0..4).for_each(|_| machine.scheduler().yield_now());
    STOP.store(true, Relaxed);
    threads.into_iter().for_each(|thread| thread.join(machine));
}

/// A sleeper wakes on time while another thread computes and allocates.
pub fn punctuality(machine: Machine) {
    static STOP: AtomicBool = AtomicBool::new(false);
    let worker = spawn(machine, move || {
        machine.scheduler().set_preemptible(true);
        while !STOP.load(Relaxed) {
            let blocks: Vec<_> = (0..2000).map(|size| alloc::vec![size; size]).collect();
            assert!(black_box(blocks).iter().all(|block| block.last().is_none_or(|&last| last == block.len())));
        }
    });
    let mut times: [Duration; 100] = core::array::from_fn(|_| {
        let start = machine.uptime();
        sleep(machine, MILLISECOND);
        machine.uptime() - start
    });
    STOP.store(true, Relaxed);
    worker.join(machine);
    // A busy host delays any number of wake-ups, but a sleeper that waits for the slice to end is always late.
    times.sort_unstable();
    assert!(times[10] < 2 * MILLISECOND, "sleeps of a millisecond took {times:?}");
}

pub fn stop_the_world(machine: Machine) {
    static RAN: AtomicBool = AtomicBool::new(false);
    let scheduler = machine.scheduler();
    let mut other = None;
    scheduler.set_preemptible(true);
    scheduler.stop_the_world(&mut || {
        other = Some(spawn(machine, || RAN.store(true, Relaxed)));
        spin_for(machine, 15 * MILLISECOND);
        assert!(!RAN.load(Relaxed));
    });
    while !RAN.load(Relaxed) {
        core::hint::spin_loop();
    }
    scheduler.set_preemptible(false);
    other.unwrap().join(machine);
}
