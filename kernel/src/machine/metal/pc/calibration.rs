//! The rates of the time-stamp counter and the APIC timer, measured against the 8254 interval timer.

use x86_64::instructions::port::Port;

use crate::arch;
use crate::machine::metal::Rate;

const PIT_HERTZ: u64 = 1_193_182;
/// Three milliseconds, over which one tick is an error of 0.03%.
const SHORTEST_INTERVAL: u16 = 3580;

const CHANNEL_0: u16 = 0x40;
const COMMAND: u16 = 0x43;
const COUNT_DOWN_ONCE: u8 = 0x30;
const LATCH_STATUS_AND_COUNT: u8 = 0xc2;
const STATUS_EXPIRED: u8 = 0x80;

/// The three clocks at one moment. Both timers count down.
struct Reading {
    counter: u64,
    apic_timer: u32,
    /// `None` once it has run out, after 55 ms.
    pit: Option<u16>,
}

impl Reading {
    /// The quickest of several, since a host can stop the machine in the middle of any one.
    fn take() -> Self {
        let attempt = || {
            let before = arch::counter();
            let apic_timer = arch::timer_remaining();
            // SAFETY: the interval timer is ours, and its interrupt is masked.
            let ([status, low, high], after) = unsafe {
                Port::new(COMMAND).write(LATCH_STATUS_AND_COUNT);
                let after = arch::counter();
                ([(); 3].map(|()| Port::<u8>::new(CHANNEL_0).read()), after)
            };
            let pit = (status & STATUS_EXPIRED == 0).then_some(u16::from_le_bytes([low, high]));
            (after - before, Self { counter: before.midpoint(after), apic_timer, pit })
        };
        (1..6).fold(attempt(), |best, _| core::cmp::min_by_key(best, attempt(), |attempt| attempt.0)).1
    }
}

pub struct Calibration(Reading);

impl Calibration {
    pub fn start() -> Self {
        // SAFETY: the interval timer is ours, and its interrupt is masked.
        unsafe {
            Port::new(COMMAND).write(COUNT_DOWN_ONCE);
            u16::MAX.to_le_bytes().into_iter().for_each(|byte| Port::new(CHANNEL_0).write(byte));
        }
        arch::set_timer(u32::MAX);
        Self(Reading::take())
    }

    /// Gives the rates of the counter and of the APIC timer.
    pub fn finish(mut self) -> (Rate, Rate) {
        loop {
            let (first, last) = (&self.0, Reading::take());
            match first.pit.zip(last.pit).map(|(first, last)| first.saturating_sub(last)) {
                None => self = Self::start(),
                Some(..SHORTEST_INTERVAL) => {}
                Some(ticks) => {
                    arch::set_timer(0);
                    let rate = |count: u64| Rate::new(count, u64::from(ticks) * 1_000_000_000 / PIT_HERTZ);
                    return (rate(last.counter - first.counter), rate((first.apic_timer - last.apic_timer).into()));
                }
            }
        }
    }
}
