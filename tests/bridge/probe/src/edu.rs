//! QEMU's `edu` device.

use core::time::Duration;

use ibrik_bridge::{Device, Result, Thread, java};

const INTERRUPT_STATUS: usize = 0x24;
const INTERRUPT_ACKNOWLEDGE: usize = 0x64;

fn find() -> Option<Device> {
    Device::pci(0x1234, 0x11e8, 0)
}

fn device(thread: &Thread) -> Result<Device> {
    find().ok_or_else(|| java::throw(thread, "java/lang/IllegalStateException", "there is no edu device"))
}

pub fn is_present(_: &Thread) -> bool {
    find().is_some()
}

pub fn read(thread: &Thread, offset: i32) -> Result<i32> {
    device(thread)?.read(thread, offset as usize).map(u32::cast_signed)
}

pub fn write(thread: &Thread, offset: i32, value: i32) -> Result<()> {
    device(thread)?.write(thread, offset as usize, value.cast_unsigned())
}

/// Gives the interrupt's causes, or 0 if none came. A negative limit is none.
pub fn await_interrupt(thread: &Thread, milliseconds: i64) -> Result<i32> {
    let device = device(thread)?;
    let causes = device.await_interrupt(thread, milliseconds.try_into().ok().map(Duration::from_millis), || {
        let causes: u32 = device.read(thread, INTERRUPT_STATUS)?;
        (causes != 0).then(|| device.write(thread, INTERRUPT_ACKNOWLEDGE, causes).map(|()| causes)).transpose()
    })?;
    Ok(causes.unwrap_or(0).cast_signed())
}
