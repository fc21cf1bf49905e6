//! A device that an extension drives: its registers and its interrupt.
//!
//! A [`Device`] only names the hardware. Each access asks the kernel where it is in this boot, so one that is saved in
//! an image goes on working after a restore.

use core::time::Duration;

use ibrik_platform::Region;
use ibrik_platform::devices::DeviceName;
use ibrik_runtime::{Result, Thread, Thrown, errors, vm};

#[derive(Clone, Copy, Debug)]
pub struct Device {
    name: DeviceName,
    bank: usize,
}

mod sealed {
    pub trait Sealed {}
}

/// The type of a register: `u8`, `u16`, `u32` or `u64`.
pub trait Width: Copy + sealed::Sealed {}

macro_rules! widths {
    ($($width:ty),*) => {$(
        impl sealed::Sealed for $width {}
        impl Width for $width {}
    )*};
}

widths!(u8, u16, u32, u64);

impl Device {
    /// Finds a PCI function by its ids. `index` counts those that have the same, from 0.
    pub fn pci(vendor: u16, device: u16, index: usize) -> Option<Self> {
        Self::find(DeviceName::Pci { vendor, device, index })
    }

    /// Finds a memory-mapped device by a `compatible` string of the device tree, if the machine has one.
    pub fn compatible(name: &'static str, index: usize) -> Option<Self> {
        Self::find(DeviceName::Compatible { name, index })
    }

    /// The memory-mapped device at a physical address. `line` is its pin on the I/O APIC, or its shared peripheral
    /// interrupt. `hosted` has none.
    ///
    /// # Safety
    /// On every machine that runs or restores the program, these are a device's registers and line.
    pub unsafe fn at(address: usize, size: usize, line: Option<u32>) -> Option<Self> {
        Self::find(DeviceName::Address { registers: Region::new(address, size), line })
    }

    fn find(name: DeviceName) -> Option<Self> {
        vm().platform.devices().registers(name, 0).map(|_| Self { name, bank: 0 })
    }

    /// The same device, with offsets into another BAR or `reg` entry than the first.
    pub fn bank(self, bank: usize) -> Self {
        Self { bank, ..self }
    }

    pub fn read<T: Width>(&self, thread: &Thread, offset: usize) -> Result<T> {
        // SAFETY: it is one of the device's registers, and no restore comes between.
        self.register(thread, offset).map(|register: *mut T| unsafe { register.read_volatile() })
    }

    pub fn write<T: Width>(&self, thread: &Thread, offset: usize, value: T) -> Result<()> {
        // SAFETY: as above.
        self.register(thread, offset).map(|register: *mut T| unsafe { register.write_volatile(value) })
    }

    fn register<T>(&self, thread: &Thread, offset: usize) -> Result<*mut T> {
        let bank = vm().platform.devices().registers(self.name, self.bank).ok_or_else(|| self.missing(thread))?;
        if offset.is_multiple_of(size_of::<T>()) && offset.saturating_add(size_of::<T>()) <= bank.size() {
            return Ok((bank.start + offset) as *mut T);
        }
        let (width, size) = (size_of::<T>(), bank.size());
        Err(thread
            .raise(&errors::INDEX, format_args!("no register of {width} bytes at {offset:#x}, in a bank of {size:#x}")))
    }

    fn missing(&self, thread: &Thread) -> Thrown {
        thread.raise(&errors::ILLEGAL_STATE, format_args!("this machine lacks {}", self.name))
    }

    /// Sleeps until `serve` gives a value, or gives `None` after `timeout`.
    ///
    /// `serve` runs at once, after each interrupt of any device, and after a restore. It reads the device's status, and
    /// acknowledges an interrupt that it finds: until then the line stays up, and nothing more arrives on it.
    /// `Thread.interrupt` ends the wait with `InterruptedException`.
    pub fn await_interrupt<T>(
        &self,
        thread: &Thread,
        timeout: Option<Duration>,
        mut serve: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let platform = vm().platform;
        let deadline = timeout.and_then(|timeout| platform.uptime().checked_add(timeout));
        loop {
            platform.devices().registers(self.name, 0).ok_or_else(|| self.missing(thread))?;
            let interrupts = platform.devices().listen();
            if let Some(value) = serve()? {
                platform.devices().pass_on_interrupt();
                return Ok(Some(value));
            }
            let is_woken = || platform.devices().listen() != interrupts || thread.is_interrupted();
            if !thread.block_until(deadline, is_woken) {
                return Ok(None);
            }
            if thread.is_interrupted() {
                thread.sleep(Duration::ZERO)?;
            }
        }
    }
}
