//! Each CPU's local APIC with its timer, and the I/O APIC.

use core::arch::x86_64::__cpuid;

use spin::Once;
use spin::mutex::SpinMutex;
use x2apic::ioapic::{IoApic, RedirectionTableEntry};
use x2apic::lapic::{LocalApic, LocalApicBuilder, TimerDivide, TimerMode};
use x86_64::instructions::interrupts;
use x86_64::instructions::port::Port;

use super::exceptions::{FIRST_INTERRUPT, VECTOR_COUNT};
use crate::cpu::{self, Events, PerCpu, per_cpu};
use crate::lock::Lock;
use crate::machine::metal::{acknowledge_devices, catch_up};

const TIMER: u8 = FIRST_INTERRUPT;
const DEVICE: u8 = FIRST_INTERRUPT + 1;
const ERROR: u8 = FIRST_INTERRUPT + 2;
/// From one CPU to another, which finds the reason among its events.
const CALL: u8 = FIRST_INTERRUPT + 3;
const SIGNAL: u8 = FIRST_INTERRUPT + 8;
const SPURIOUS: u8 = VECTOR_COUNT - 1;

struct Driver<T>(T);

// SAFETY: the drivers hold only the addresses of registers, which are the same on every CPU.
unsafe impl<T> Send for Driver<T> {}

struct Controllers {
    local_address: usize,
    /// The local APICs are in x2APIC mode if they have it.
    has_x2apic: bool,
    io: Lock<Driver<IoApic>>,
}

struct Local {
    /// The APIC's id as its registers hold it, which is also how a sender names it.
    destination: u32,
    apic: SpinMutex<Driver<LocalApic>>,
}

static CONTROLLERS: Once<Controllers> = Once::new();
static LOCALS: PerCpu<Once<Local>> = per_cpu!(Once::new());

fn controllers() -> &'static Controllers {
    CONTROLLERS.get().expect("the controllers are set up")
}

/// Handlers use the local APIC too, so it masks interrupts. Nobody else ever wants the lock.
fn with_local<T>(work: impl FnOnce(&mut LocalApic) -> T) -> T {
    interrupts::without_interrupts(|| work(&mut LOCALS.local().get().expect("the APIC is set up").apic.lock().0))
}

/// # Safety
/// The arguments are the virtual addresses of the two controllers, and this is called once.
pub unsafe fn init_interrupts(local_apic: usize, io_apic: usize) {
    // SAFETY: the caller's promise. The two ports mask every line of the legacy controllers.
    let io = unsafe {
        [0x21, 0xa1].into_iter().for_each(|port| Port::new(port).write(u8::MAX));
        Lock::new(Driver(IoApic::new(io_apic as u64)))
    };
    CONTROLLERS.call_once(|| Controllers { local_address: local_apic, has_x2apic: __cpuid(1).ecx >> 21 & 1 != 0, io });
    init_local_interrupts();
}

/// Each CPU calls it once.
pub fn init_local_interrupts() {
    let mut apic = LocalApicBuilder::new()
        .timer_vector(TIMER.into())
        .error_vector(ERROR.into())
        .spurious_vector(SPURIOUS.into())
        .timer_mode(TimerMode::OneShot)
        .timer_divide(TimerDivide::Div16)
        .timer_initial(0)
        .set_xapic_base(controllers().local_address as u64)
        .build()
        .expect("every vector is given");
    // SAFETY: the address is the APIC's, and interrupts are masked until its vectors have handlers.
    let destination = unsafe {
        apic.enable();
        apic.id()
    };
    LOCALS.local().call_once(|| Local { destination, apic: SpinMutex::new(Driver(apic)) });
}

/// An xAPIC keeps an id in the top byte of a register.
fn id_shift() -> u32 {
    if controllers().has_x2apic { 0 } else { 24 }
}

/// This CPU's local APIC id.
pub fn hardware_id() -> u64 {
    // SAFETY: it only reads a register.
    (with_local(|apic| unsafe { apic.id() }) >> id_shift()).into()
}

/// Resets a CPU, and starts it in real mode at a page. No CPU with long mode needs the pauses that older ones did, and
/// one that has started ignores the second start.
///
/// # Safety
/// The CPU runs nothing, and the page holds its code.
pub(super) unsafe fn start_cpu(id: u32, page: u8) {
    let destination = id << id_shift();
    // SAFETY: the caller's promise.
    unsafe {
        send(|apic| apic.send_init_ipi(destination));
        (0..2).for_each(|_| send(|apic| apic.send_sipi(page, destination)));
    }
}

fn send(command: impl FnOnce(&mut LocalApic)) {
    with_local(|apic| {
        // SAFETY: it only reads a register. An xAPIC takes one command at a time.
        while !controllers().has_x2apic && unsafe { apic.get_ipi_delivery_status() } {}
        command(apic);
    });
}

/// A locked instruction has put the reason in memory. A CPU that has yet to start finds it without an interrupt.
pub fn interrupt_cpu(cpu: usize) {
    if let Some(target) = LOCALS[cpu].get() {
        // SAFETY: the vector has a handler.
        send(|apic| unsafe { apic.send_ipi(CALL, target.destination) });
    }
}

/// Has each rising edge of an I/O APIC line interrupt the first CPU.
pub fn enable_device_interrupt(line: u32) {
    enable(line, DEVICE);
}

/// The same for a line that announces signals.
pub fn enable_signal_interrupt(line: u32) {
    enable(line, SIGNAL);
}

fn enable(line: u32, vector: u8) {
    let mut entry = RedirectionTableEntry::default();
    entry.set_vector(vector);
    let io = &mut controllers().io.lock().0;
    // SAFETY: the vector has a handler.
    unsafe {
        io.set_table_entry(line as u8, entry);
        io.enable_irq(line as u8);
    }
}

/// Interrupts this CPU once, after this many ticks of the timer. Zero stops it.
pub fn set_timer(ticks: u32) {
    // SAFETY: the timer's vector has a handler.
    with_local(|apic| unsafe { apic.set_timer_initial(ticks) });
}

pub fn timer_remaining() -> u32 {
    // SAFETY: it only reads a register.
    with_local(|apic| unsafe { apic.timer_current() })
}

pub(super) fn handle(vector: u8) {
    let events = match vector {
        SPURIOUS => return,
        TIMER => Events::TIMER,
        CALL => Events::empty(),
        _ => {
            acknowledge_devices();
            // Firmware may have put a device on the power button's line.
            if vector == SIGNAL { Events::SIGNAL | Events::DEVICE } else { Events::DEVICE }
        }
    };
    // SAFETY: an interrupt is in service.
    with_local(|apic| unsafe { apic.end_of_interrupt() });
    catch_up();
    cpu::masked_interrupt(events, interrupts::enable);
}

/// Sleeps until an interrupt if `prepare`, which runs with interrupts masked, says so.
pub fn sleep_if(prepare: impl FnOnce() -> bool) {
    interrupts::disable();
    if prepare() { interrupts::enable_and_hlt() } else { interrupts::enable() }
}
