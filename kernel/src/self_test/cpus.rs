//! Checks of what CPUs do together. They hold for one CPU too.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::hint::black_box;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use core::time::Duration;

use ibrik_platform::address_space::{CODE, HEAP};
use ibrik_platform::{LARGE_PAGE_SIZE, PAGE_SIZE, Region};

use super::threads::{MILLISECOND, Thread, sleep, spawn, spin_for};
use super::{Machine, memory};
use crate::arch::samples;

fn spin_until(machine: Machine, is_ready: impl Fn() -> bool) {
    while !is_ready() {
        machine.scheduler().relax();
    }
}

/// Threads that each repeat a step until they are stopped.
pub struct Crowd {
    threads: Vec<Thread>,
    stop: Arc<AtomicBool>,
}

impl Crowd {
    /// `step` gets the thread's number.
    pub fn start(machine: Machine, count: usize, step: impl FnMut(usize) + Clone + Send + 'static) -> Self {
        let stop = Arc::new(AtomicBool::new(false));
        let start = |number| {
            let (stop, mut step) = (stop.clone(), step.clone());
            spawn(machine, move || {
                while !stop.load(Relaxed) {
                    step(number);
                }
            })
        };
        Self { threads: (0..count).map(start).collect(), stop }
    }

    /// Gives every other CPU a thread that never yields. The caller does not yield either, so they are all stolen.
    pub fn on_other_cpus(machine: Machine, mut step: impl FnMut() + Clone + Send + 'static) -> Self {
        let (scheduler, taken) = (machine.scheduler(), Arc::new(AtomicU64::new(0)));
        let (marks, mut is_new) = (taken.clone(), true);
        let crowd = Self::start(machine, scheduler.cpu_count() - 1, move |_| {
            if core::mem::take(&mut is_new) {
                marks.fetch_or(1 << scheduler.current_cpu(), Relaxed);
            }
            step();
            scheduler.relax();
        });
        spin_until(machine, || taken.load(Relaxed).count_ones() as usize == scheduler.cpu_count() - 1);
        assert_eq!(taken.load(Relaxed) & 1 << scheduler.current_cpu(), 0);
        crowd
    }

    pub fn stop(self, machine: Machine) {
        self.stop.store(true, Relaxed);
        self.threads.into_iter().for_each(|thread| thread.join(machine));
    }
}

/// Runs `check` on every other CPU after each run of `change` on this one, with the number of the round.
fn in_rounds(machine: Machine, change: impl Fn(usize), check: impl Fn(usize) + Clone + Send + 'static) {
    // Each side releases its work to the other.
    let shared = Arc::new((AtomicUsize::new(0), AtomicUsize::new(0)));
    let (theirs, mut checked) = (shared.clone(), 0);
    let crowd = Crowd::on_other_cpus(machine, move || {
        if theirs.0.load(Acquire) > checked {
            checked += 1;
            check(checked);
            theirs.1.fetch_add(1, Release);
        }
    });
    for round in 1..=12 {
        change(round);
        shared.0.store(round, Release);
        spin_until(machine, || shared.1.load(Acquire) == round * crowd.threads.len());
    }
    crowd.stop(machine);
}

fn word_at(address: usize) -> &'static AtomicUsize {
    // SAFETY: the checks use such a word only while its page is committed.
    unsafe { &*(address as *const AtomicUsize) }
}

/// No CPU reaches a frame through a translation that is gone, or misses a page while its large page is split.
pub fn page_tables(machine: Machine) {
    let large = Region::new(HEAP.start, LARGE_PAGE_SIZE);
    let page = Region::new(large.end, PAGE_SIZE);
    let renew = |round| {
        memory::uncommit(machine, page);
        // The old frame is the likeliest to go there.
        machine.memory().commit(Region::new(page.start + round * PAGE_SIZE, PAGE_SIZE)).unwrap();
        machine.memory().commit(page).unwrap();
        word_at(page.start).store(round, Relaxed);
    };
    in_rounds(machine, renew, move |round| assert_eq!(word_at(page.start).load(Relaxed), round));

    for round in 1..=4 {
        machine.memory().commit(large).unwrap();
        word_at(large.start).store(round, Relaxed);
        let readers = Crowd::on_other_cpus(machine, move || assert_eq!(word_at(large.start).load(Relaxed), round));
        memory::uncommit(machine, Region::new(large.start + PAGE_SIZE, PAGE_SIZE));
        readers.stop(machine);
        memory::uncommit(machine, Region::new(large.start, 2 * LARGE_PAGE_SIZE));
    }
}

/// Every CPU runs the code that has last been written at an address.
pub fn new_code(machine: Machine) {
    let rewrite = |round: usize| {
        if round % 3 == 1 {
            memory::uncommit(machine, Region::new(CODE.start, PAGE_SIZE));
            machine.memory().commit(Region::new(CODE.start, PAGE_SIZE)).unwrap();
        }
        // SAFETY: the other CPUs are between rounds.
        unsafe { machine.memory().write_code(CODE.start, &samples::function_returning(round as u16)) };
    };
    // SAFETY: the bytes are a whole function of this type.
    let function = unsafe { core::mem::transmute::<usize, extern "C" fn() -> u32>(CODE.start) };
    in_rounds(machine, rewrite, move |round| assert_eq!(function() as usize, round));
    memory::uncommit(machine, Region::new(CODE.start, PAGE_SIZE));
}

pub fn one_clock(machine: Machine) {
    static LATEST: AtomicU64 = AtomicU64::new(0);
    let compare = move || {
        let (latest, now) = (LATEST.load(Acquire), machine.uptime().as_nanos() as u64);
        assert!(now >= latest, "time has gone back by {} ns", latest - now);
        LATEST.fetch_max(now, AcqRel);
    };
    let crowd = Crowd::on_other_cpus(machine, compare);
    let end = machine.uptime() + 10 * MILLISECOND;
    while machine.uptime() < end {
        compare();
    }
    crowd.stop(machine);
}

/// Pre-emptible threads stay themselves while they move between CPUs, and free each other's blocks.
pub fn migration(machine: Machine) {
    static MOVES: AtomicUsize = AtomicUsize::new(0);
    static GIFT: crate::lock::Lock<Vec<usize>> = crate::lock::Lock::new(Vec::new());
    let scheduler = machine.scheduler();
    let crowd = Crowd::start(machine, scheduler.cpu_count() + 2, move |number| {
        let (id, cpu) = (scheduler.current(), scheduler.current_cpu());
        scheduler.set_preemptible(true);
        for size in 1..300 * (number % 4 + 1) {
            let gift = core::mem::replace(&mut *GIFT.lock(), black_box(alloc::vec![size; size % 300]));
            assert!(gift.last().is_none_or(|last| last % 300 == gift.len() && *last == gift[0]));
            assert_eq!(scheduler.current(), id);
        }
        scheduler.set_preemptible(false);
        MOVES.fetch_add(usize::from(scheduler.current_cpu() != cpu), Relaxed);
        sleep(machine, MILLISECOND / 4);
    });
    sleep(machine, 30 * MILLISECOND);
    while scheduler.cpu_count() > 1 && MOVES.load(Relaxed) < 5 {
        sleep(machine, MILLISECOND);
    }
    crowd.stop(machine);
}

/// Several tokens go round a ring of threads, some of whose waits time out, and no wake-up is lost.
pub fn wake_ups(machine: Machine) {
    const THREADS: usize = 6;
    const PASSES: usize = 1500;
    static TOKENS: [AtomicUsize; THREADS] = [const { AtomicUsize::new(0) }; THREADS];
    static IDS: spin::Once<Vec<ibrik_platform::ThreadId>> = spin::Once::new();
    let scheduler = machine.scheduler();
    let give = move |to: usize| {
        TOKENS[to].fetch_add(1, Release);
        scheduler.unpark(IDS.wait()[to]);
    };
    let pass_on = |number: usize| {
        move || {
            for pass in 0..PASSES {
                while TOKENS[number].fetch_update(Acquire, Relaxed, |tokens| tokens.checked_sub(1)).is_err() {
                    scheduler.park((number == pass % 16).then(|| machine.uptime() + Duration::from_micros(20)));
                }
                give((number + 1) % THREADS);
                spin_for(machine, Duration::from_micros(if pass % 32 == number { 80 } else { 0 }));
            }
        }
    };
    let threads: Vec<_> = (0..THREADS).map(|number| spawn(machine, pass_on(number))).collect();
    IDS.call_once(|| threads.iter().map(|thread| thread.id).collect());
    [0, 2, 4].into_iter().for_each(give);
    threads.into_iter().for_each(|thread| thread.join(machine));
    assert_eq!(TOKENS.iter().map(|tokens| tokens.load(Relaxed)).sum::<usize>(), 3);
}

/// Threads that poll, that are pre-emptible, that sleep and that stop the world themselves all stand still in a pause,
/// and all get on between pauses. Their words always name their CPUs.
pub fn pauses(machine: Machine) {
    static STEPS: [AtomicUsize; 6] = [const { AtomicUsize::new(0) }; 6];
    static POLL_WORDS: [AtomicUsize; 6] = [const { AtomicUsize::new(0) }; 6];
    static CPU_WORDS: [AtomicUsize; 6] = [const { AtomicUsize::new(0) }; 6];
    let scheduler = machine.scheduler();
    let steps = || STEPS.each_ref().map(|steps| steps.load(Relaxed));
    let pause = move || {
        scheduler.stop_the_world(&mut || {
            let before = steps();
            scheduler.stop_the_world(&mut || spin_for(machine, Duration::from_micros(60)));
            spin_for(machine, Duration::from_micros(60));
            assert_eq!(steps(), before);
        });
    };
    let crowd = Crowd::start(machine, STEPS.len(), move |number| {
        // SAFETY: the words are static.
        unsafe {
            scheduler.set_poll_word(&POLL_WORDS[number]);
            scheduler.set_cpu_word(&CPU_WORDS[number]);
        }
        STEPS[number].fetch_add(1, Relaxed);
        match number {
            0 => scheduler.set_preemptible(true),
            1 => sleep(machine, MILLISECOND / 8),
            2 | 3 => pause(),
            // It is slow to answer.
            4 => (0..10).for_each(|_| {
                spin_for(machine, Duration::from_micros(30));
                STEPS[number].fetch_add(1, Relaxed);
            }),
            _ => scheduler.relax(),
        }
        if POLL_WORDS[number].swap(0, Relaxed) != 0 {
            scheduler.yield_if_asked();
        }
        // The pre-emptible one may move between the two readings.
        assert!(number == 0 || CPU_WORDS[number].load(Relaxed) == scheduler.current_cpu());
    });
    while steps().iter().any(|&steps| steps < 12) {
        pause();
        scheduler.yield_now();
    }
    crowd.stop(machine);
}

/// All CPUs work at the same moment, whether they were idle or busy, with room on their stacks.
pub fn parallel_work(machine: Machine) {
    let scheduler = machine.scheduler();
    let count = scheduler.cpu_count();
    for busy in [0, count / 2, count + 1] {
        let crowd = Crowd::start(machine, busy, move |_| {
            scheduler.set_preemptible(true);
            scheduler.relax();
        });
        sleep(machine, 2 * MILLISECOND);
        let (arrived, sums) = (AtomicUsize::new(0), [const { AtomicUsize::new(0) }; crate::cpu::MOST_CPUS]);
        scheduler.stop_the_world(&mut || {
            for round in 1..=3 {
                scheduler.in_parallel(&|cpu| {
                    assert_eq!(cpu, scheduler.current_cpu());
                    arrived.fetch_add(1, Relaxed);
                    spin_until(machine, || arrived.load(Relaxed) == round * count);
                    let mut on_stack = [cpu as u8; 62 * 1024];
                    let on_heap = black_box(black_box(&mut on_stack).to_vec());
                    sums[cpu].fetch_add(usize::from(on_heap[round]) + 1, Relaxed);
                });
                assert!((0..count).all(|cpu| sums[cpu].load(Relaxed) == round * (cpu + 1)));
                // The last round finds the other CPUs asleep.
                spin_for(machine, MILLISECOND * (round as u32 - 1));
            }
        });
        crowd.stop(machine);
    }
}

/// Keeps every CPU busy for a moment, says so, and waits for the end of the input.
pub fn rest(machine: Machine) -> ! {
    Crowd::on_other_cpus(machine, || ()).stop(machine);
    super::print(machine, b"resting\n");
    super::devices::echo(machine);
    machine.exit(0)
}

/// Every CPU but this one panics at the same moment, while this one writes to the console.
pub fn panic_elsewhere(machine: Machine) -> ! {
    static GO: AtomicBool = AtomicBool::new(false);
    assert!(machine.scheduler().cpu_count() > 1, "there is no other CPU");
    let _crowd = Crowd::on_other_cpus(machine, || assert!(!GO.load(Relaxed), "the other CPUs were asked to panic"));
    GO.store(true, Relaxed);
    loop {
        super::print(machine, b".");
    }
}
