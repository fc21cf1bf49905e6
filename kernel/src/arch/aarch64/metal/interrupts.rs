//! The GICv3 interrupt controller, and the virtual timer.

use core::arch::asm;
use core::ptr::NonNull;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use aarch64_cpu::asm::barrier;
use aarch64_cpu::registers::{CNTV_CTL_EL0, CNTV_TVAL_EL0, DAIF, Readable, Writeable};
use arm_gic::gicv3::{GicCpuInterface, GicV3, SgiTarget, SgiTargetGroup};
use arm_gic::{IntId, InterruptGroup, Trigger, UniqueMmioPointer};
use spin::Once;

use super::hardware_id;
use crate::cpu::{self, Events, PerCpu, per_cpu};
use crate::lock::Lock;
use crate::machine::metal::{acknowledge_devices, catch_up};

/// The number that Arm's base system architecture gives the virtual timer.
const TIMER: IntId = IntId::ppi(11);

/// From one CPU to another, which finds the reason among its events.
const CALL: IntId = IntId::sgi(0);

struct Controller {
    driver: GicV3<'static>,
    redistributor_count: usize,
}

static CONTROLLER: Lock<Option<Controller>> = Lock::new(None);
/// A bit for each shared peripheral line. Only the first CPU uses them, so they are relaxed.
static SIGNAL_LINES: [AtomicU64; 16] = [const { AtomicU64::new(0) }; _];
static HARDWARE_IDS: PerCpu<Once<u64>> = per_cpu!(Once::new());

/// # Safety
/// The arguments are the virtual addresses of the GIC's distributor and of the first of its redistributors, with their
/// number, and this is called once.
pub unsafe fn init_interrupts(distributor: usize, redistributors: usize, redistributor_count: usize) {
    // SAFETY: the caller's promise.
    let driver = unsafe {
        let distributor = UniqueMmioPointer::new(NonNull::new_unchecked(distributor as *mut _));
        GicV3::new(distributor, NonNull::new_unchecked(redistributors as *mut _), redistributor_count)
    };
    let mut controller = Controller { driver: driver.expect("the board has a GICv3"), redistributor_count };
    let redistributor = controller.own_redistributor();
    controller.driver.setup(redistributor);
    *CONTROLLER.lock() = Some(controller);
    init_local_interrupts();
}

impl Controller {
    fn own_redistributor(&mut self) -> usize {
        let is_own = |&index: &usize| self.driver.gicr_typer(index).is_ok_and(|it| it.core_mpidr() == hardware_id());
        (0..self.redistributor_count).find(is_own).expect("every CPU has a redistributor")
    }

    fn enable(&mut self, interrupt: IntId, trigger: Trigger, redistributor: Option<usize>) {
        let result = self.driver.set_trigger(interrupt, redistributor, trigger);
        result
            .and_then(|()| self.driver.enable_interrupt(interrupt, redistributor, true))
            .expect("the interrupt exists");
    }
}

fn with_controller(work: impl FnOnce(&mut Controller)) {
    work(CONTROLLER.lock().as_mut().expect("the controller is set up"));
}

/// Each CPU calls it once.
pub fn init_local_interrupts() {
    with_controller(|controller| {
        let redistributor = controller.own_redistributor();
        controller.driver.init_cpu(redistributor);
        controller.enable(TIMER, Trigger::Level, Some(redistributor));
        controller.enable(CALL, Trigger::Edge, Some(redistributor));
    });
    GicCpuInterface::enable_group1(true);
    GicCpuInterface::set_priority_mask(u8::MAX);
    HARDWARE_IDS.local().call_once(hardware_id);
}

/// Has each rising edge of a shared peripheral line interrupt the first CPU.
pub fn enable_device_interrupt(line: u32) {
    with_controller(|controller| controller.enable(IntId::spi(line), Trigger::Edge, None));
}

/// Does so for all of them.
pub fn enable_every_device_interrupt() {
    with_controller(|controller| {
        for line in 0..controller.driver.typer().num_spis() {
            controller.enable(IntId::spi(line), Trigger::Edge, None);
        }
    });
}

/// The same for a line that announces signals.
pub fn enable_signal_interrupt(line: u32) {
    SIGNAL_LINES[line as usize / 64].fetch_or(1 << (line % 64), Relaxed);
    enable_device_interrupt(line);
}

/// A CPU that has yet to start finds the reason without an interrupt.
pub fn interrupt_cpu(cpu: usize) {
    let Some(id) = HARDWARE_IDS[cpu].get() else { return };
    let [affinity0, affinity1, affinity2, _, affinity3, ..] = id.to_le_bytes();
    let target = SgiTarget::List { affinity3, affinity2, affinity1, target_list: 1 << affinity0 };
    // The reason must be in memory before the interrupt leaves, which is no memory access.
    barrier::dsb(barrier::ISHST);
    GicCpuInterface::send_sgi(CALL, target, SgiTargetGroup::CurrentGroup1).expect("the interrupt is software's");
    barrier::isb(barrier::SY);
}

/// Interrupts this CPU once, after this many ticks of the timer.
pub fn set_timer(ticks: u32) {
    CNTV_TVAL_EL0.set(ticks.into());
    CNTV_CTL_EL0.write(CNTV_CTL_EL0::ENABLE::SET);
}

pub fn unmask_interrupts() {
    // SAFETY: the vectors are installed. It is a compiler barrier, as handlers change memory.
    unsafe { asm!("msr daifclr, #2", options(nostack, preserves_flags)) };
}

pub(super) fn handle() {
    let Some(interrupt) = GicCpuInterface::get_and_acknowledge_interrupt(InterruptGroup::Group1) else { return };
    if interrupt == TIMER {
        // The timer holds its line up until it is turned off.
        CNTV_CTL_EL0.write(CNTV_CTL_EL0::ENABLE::CLEAR);
    }
    // It completes that, and keeps later loads from running ahead of the acknowledgement.
    barrier::isb(barrier::SY);
    GicCpuInterface::end_interrupt(interrupt, InterruptGroup::Group1);
    catch_up();
    let events = match interrupt {
        TIMER => Events::TIMER,
        CALL => Events::empty(),
        // The serial port's line also announces input.
        _ if interrupt
            .spi_index()
            .is_some_and(|line| SIGNAL_LINES[line / 64].load(Relaxed) >> (line % 64) & 1 != 0) =>
        {
            Events::SIGNAL | Events::DEVICE
        }
        _ => {
            acknowledge_devices();
            Events::DEVICE
        }
    };
    cpu::masked_interrupt(events, unmask_interrupts);
}

pub fn are_interrupts_unmasked() -> bool {
    !DAIF.is_set(DAIF::I)
}

/// Sleeps until an interrupt if `prepare`, which runs with interrupts masked, says so. A masked one ends `wfi` too.
pub fn sleep_if(prepare: impl FnOnce() -> bool) {
    // SAFETY: they are unmasked again below.
    unsafe { asm!("msr daifset, #2", options(nostack, preserves_flags)) };
    if prepare() {
        aarch64_cpu::asm::wfi();
    }
    unmask_interrupts();
}
