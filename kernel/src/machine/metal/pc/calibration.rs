//! The rates of the time-stamp counter and the APIC timer, measured against a timer whose rate is fixed.

use x86_64::instructions::port::Port;

use crate::arch;
use crate::machine::metal::Rate;

const CHANNEL_0: u16 = 0x40;
const COMMAND: u16 = 0x43;
const COUNT_DOWN_ONCE: u8 = 0x30;
const LATCH_STATUS_AND_COUNT: u8 = 0xc2;
const STATUS_EXPIRED: u8 = 0x80;
/// The bits that every power management timer has. They last for four seconds.
const COUNT_MASK: u32 = (1 << 24) - 1;

#[derive(Clone, Copy)]
pub enum Reference {
    /// The 8254, which newer hardware may have turned off.
    IntervalTimer,
    /// ACPI's, at this port.
    PowerTimer(u16),
}

impl Reference {
    fn hertz(self) -> u64 {
        match self {
            Self::IntervalTimer => 1_193_182,
            Self::PowerTimer(_) => 3_579_545,
        }
    }

    /// Over three milliseconds, one tick is an error of 0.03%. After firmware, which takes seconds, there is more time.
    fn shortest_interval(self) -> u64 {
        match self {
            Self::IntervalTimer => self.hertz() * 3 / 1000,
            Self::PowerTimer(_) => self.hertz() / 50,
        }
    }

    /// Its count, which goes up, and the CPU's counter just afterwards. The interval timer runs out after 55 ms.
    fn read(self) -> (Option<u32>, u64) {
        // SAFETY: the timers are ours, and their interrupts are masked.
        unsafe {
            if let Self::PowerTimer(port) = self {
                return (Some(Port::new(port).read()), arch::counter());
            }
            Port::new(COMMAND).write(LATCH_STATUS_AND_COUNT);
            let after = arch::counter();
            let [status, low, high] = [(); 3].map(|()| Port::<u8>::new(CHANNEL_0).read());
            ((status & STATUS_EXPIRED == 0).then_some((!u16::from_le_bytes([low, high])).into()), after)
        }
    }
}

/// The three clocks at one moment.
struct Reading {
    counter: u64,
    /// It counts down.
    apic_timer: u32,
    reference: Option<u32>,
}

impl Reading {
    /// The quickest of several, since a host can stop the machine in the middle of any one.
    fn take(reference: Reference) -> Self {
        let attempt = || {
            let before = arch::counter();
            let apic_timer = arch::timer_remaining();
            let (reference, after) = reference.read();
            (after - before, Self { counter: before.midpoint(after), apic_timer, reference })
        };
        (1..6).fold(attempt(), |best, _| core::cmp::min_by_key(best, attempt(), |attempt| attempt.0)).1
    }
}

pub struct Calibration(Reference, Reading);

impl Calibration {
    pub fn start(reference: Reference) -> Self {
        if let Reference::IntervalTimer = reference {
            // SAFETY: the interval timer is ours, and its interrupt is masked.
            unsafe {
                Port::new(COMMAND).write(COUNT_DOWN_ONCE);
                u16::MAX.to_le_bytes().into_iter().for_each(|byte| Port::new(CHANNEL_0).write(byte));
            }
        }
        arch::set_timer(u32::MAX);
        Self(reference, Reading::take(reference))
    }

    /// Gives the rates of the counter and of the APIC timer.
    pub fn finish(mut self) -> (Rate, Rate) {
        loop {
            let (reference, first, last) = (self.0, &self.1, Reading::take(self.0));
            match first.reference.zip(last.reference).map(|(first, last)| last.wrapping_sub(first) & COUNT_MASK) {
                // So long an interval may be a longer one in disguise.
                None | Some(0x40_0000..) => self = Self::start(reference),
                Some(ticks) if u64::from(ticks) < reference.shortest_interval() => {}
                Some(ticks) => {
                    arch::set_timer(0);
                    let rate = |count: u64| Rate::new(count, u64::from(ticks) * 1_000_000_000 / reference.hertz());
                    return (rate(last.counter - first.counter), rate((first.apic_timer - last.apic_timer).into()));
                }
            }
        }
    }
}
