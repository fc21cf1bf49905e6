//! The local APIC with its timer, and the I/O APIC.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use spin::Once;
use spin::mutex::SpinMutex;
use x2apic::ioapic::{IoApic, RedirectionTableEntry};
use x2apic::lapic::{LocalApic, LocalApicBuilder, TimerDivide, TimerMode};
use x86_64::instructions::interrupts;
use x86_64::instructions::port::Port;

use super::exceptions::{FIRST_INTERRUPT, VECTOR_COUNT};
use crate::cpu::{self, Events};

const TIMER: u8 = FIRST_INTERRUPT;
const DEVICE: u8 = FIRST_INTERRUPT + 1;
const ERROR: u8 = FIRST_INTERRUPT + 2;
const SPURIOUS: u8 = VECTOR_COUNT - 1;

struct Controllers {
    local: LocalApic,
    io: IoApic,
}

// SAFETY: the drivers hold only the addresses of registers, which are the same on every CPU.
unsafe impl Send for Controllers {}

static CONTROLLERS: Once<SpinMutex<Controllers>> = Once::new();

/// Handlers take this lock, so unlike any other it masks interrupts.
fn with_controllers<T>(work: impl FnOnce(&mut Controllers) -> T) -> T {
    interrupts::without_interrupts(|| work(&mut CONTROLLERS.get().expect("the controllers are set up").lock()))
}

/// # Safety
/// The arguments are the virtual addresses of the two controllers, and this is called once.
pub unsafe fn init_interrupts(local_apic: usize, io_apic: usize) {
    let mut local = LocalApicBuilder::new()
        .timer_vector(TIMER.into())
        .error_vector(ERROR.into())
        .spurious_vector(SPURIOUS.into())
        .timer_mode(TimerMode::OneShot)
        .timer_divide(TimerDivide::Div16)
        .timer_initial(0)
        .set_xapic_base(local_apic as u64)
        .build()
        .expect("every vector is given");
    // SAFETY: the caller's promise. The two ports mask every line of the legacy controllers.
    unsafe {
        [0x21, 0xa1].into_iter().for_each(|port| Port::new(port).write(u8::MAX));
        local.enable();
        CONTROLLERS.call_once(|| SpinMutex::new(Controllers { local, io: IoApic::new(io_apic as u64) }));
    }
}

/// Has each rising edge of an I/O APIC line interrupt this CPU.
pub fn enable_device_interrupt(line: u32) {
    // SAFETY: the vector has a handler.
    with_controllers(|controllers| unsafe {
        let mut entry = RedirectionTableEntry::default();
        entry.set_vector(DEVICE);
        controllers.io.set_table_entry(line as u8, entry);
        controllers.io.enable_irq(line as u8);
    });
}

/// Interrupts once, after this many ticks of the timer. Zero stops it.
pub fn set_timer(ticks: u32) {
    // SAFETY: the timer's vector has a handler.
    with_controllers(|controllers| unsafe { controllers.local.set_timer_initial(ticks) });
}

pub fn timer_remaining() -> u32 {
    // SAFETY: it only reads a register.
    with_controllers(|controllers| unsafe { controllers.local.timer_current() })
}

pub(super) fn handle(vector: u8) {
    if vector != SPURIOUS {
        // SAFETY: an interrupt is in service.
        with_controllers(|controllers| unsafe { controllers.local.end_of_interrupt() });
        interrupts::enable();
        cpu::interrupt(if vector == TIMER { Events::TIMER } else { Events::DEVICE });
    }
}

/// Sleeps until an interrupt, unless one has already changed `word`.
pub fn sleep_while_zero(word: &AtomicU32) {
    interrupts::disable();
    if word.load(Relaxed) == 0 { interrupts::enable_and_hlt() } else { interrupts::enable() }
}
