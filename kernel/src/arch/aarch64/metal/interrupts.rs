//! The GICv3 interrupt controller, and the virtual timer.

use core::arch::asm;
use core::ptr::NonNull;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use aarch64_cpu::registers::{CNTV_CTL_EL0, CNTV_TVAL_EL0, Writeable};
use arm_gic::gicv3::{GicCpuInterface, GicV3};
use arm_gic::{IntId, InterruptGroup, Trigger, UniqueMmioPointer};

use crate::cpu::{self, Events};
use crate::lock::Lock;

/// The number that Arm's base system architecture gives the virtual timer.
const TIMER: IntId = IntId::ppi(11);

static CONTROLLER: Lock<Option<GicV3<'static>>> = Lock::new(None);

/// # Safety
/// The arguments are the virtual addresses of the GIC's distributor and first redistributor, and this is called once.
pub unsafe fn init_interrupts(distributor: usize, redistributor: usize) {
    // SAFETY: the caller's promise.
    let controller = unsafe {
        let distributor = UniqueMmioPointer::new(NonNull::new_unchecked(distributor as *mut _));
        GicV3::new(distributor, NonNull::new_unchecked(redistributor as *mut _), cpu::COUNT)
    };
    let mut controller = controller.expect("the board has a GICv3");
    controller.setup(cpu::index());
    GicCpuInterface::set_priority_mask(u8::MAX);
    *CONTROLLER.lock() = Some(controller);
    enable(TIMER, Trigger::Level);
}

fn enable(interrupt: IntId, trigger: Trigger) {
    let mut controller = CONTROLLER.lock();
    let (controller, cpu) = (controller.as_mut().expect("the controller is set up"), Some(cpu::index()));
    let result = controller.set_trigger(interrupt, cpu, trigger);
    result.and_then(|()| controller.enable_interrupt(interrupt, cpu, true)).expect("the interrupt exists");
}

/// Has each rising edge of a shared peripheral line interrupt this CPU.
pub fn enable_device_interrupt(line: u32) {
    enable(IntId::spi(line), Trigger::Edge);
}

/// Interrupts once, after this many ticks of the timer.
pub fn set_timer(ticks: u32) {
    CNTV_TVAL_EL0.set(ticks.into());
    CNTV_CTL_EL0.write(CNTV_CTL_EL0::ENABLE::SET);
}

pub fn unmask_interrupts() {
    // SAFETY: the vectors are installed. It is a compiler barrier, as handlers change memory.
    unsafe { asm!("msr daifclr, #2", options(nostack, preserves_flags)) };
}

pub(super) extern "C" fn handle() {
    let Some(interrupt) = GicCpuInterface::get_and_acknowledge_interrupt(InterruptGroup::Group1) else { return };
    if interrupt == TIMER {
        // The timer holds its line up until it is turned off.
        CNTV_CTL_EL0.write(CNTV_CTL_EL0::ENABLE::CLEAR);
        aarch64_cpu::asm::barrier::isb(aarch64_cpu::asm::barrier::SY);
    }
    GicCpuInterface::end_interrupt(interrupt, InterruptGroup::Group1);
    unmask_interrupts();
    cpu::interrupt(if interrupt == TIMER { Events::TIMER } else { Events::DEVICE });
}

/// Sleeps until an interrupt, unless one has already changed `word`. A masked interrupt ends `wfi` too.
pub fn sleep_while_zero(word: &AtomicU32) {
    // SAFETY: they are unmasked again below.
    unsafe { asm!("msr daifset, #2", options(nostack, preserves_flags)) };
    if word.load(Relaxed) == 0 {
        aarch64_cpu::asm::wfi();
    }
    unmask_interrupts();
}
