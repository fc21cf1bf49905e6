//! A virtio-blk disk, whose one queue serves both page faults, which poll, and the data disk's thread, which sleeps.
//!
//! Whoever looks for an answer collects all that have come. The state lies in frames of its own, so a holder of the lock
//! touches nothing that could fault.

use core::ptr::NonNull;

use ibrik_platform::PAGE_SIZE;
use virtio_drivers::device::blk::SECTOR_SIZE;
use virtio_drivers::queue::VirtQueue;
use virtio_drivers::transport::Transport as _;

use super::{Device, Hal, Transport, memory, notify, require};
use crate::arch;
use crate::lock::Lock;

const NAME: &str = "virtio-blk";
const QUEUE_SIZE: usize = 128;
/// Each request takes up to three descriptors. The last slot is for polling.
pub(super) const SLOT_COUNT: usize = QUEUE_SIZE / 3 - 1;
const POLLING_SLOT: usize = SLOT_COUNT;

// From section 5.2 of the virtio 1.2 specification.
const OK: u8 = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Read = 0,
    Write = 1,
    Flush = 4,
    SerialNumber = 8,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
    struct Features: u64 {
        const READ_ONLY = 1 << 5;
        /// Without it the device has no write cache.
        const FLUSH = 1 << 9;
        const VERSION_1 = 1 << 32;
    }
}

struct Slot {
    header: [u8; 16],
    status: [u8; 1],
    kind: Kind,
    data: NonNull<[u8]>,
    /// Present while the device has the request.
    token: Option<u16>,
}

// SAFETY: whoever starts a request gives up its data until the request is over.
unsafe impl Send for Slot {}

impl Slot {
    /// Lends the request's parts to `use_parts`: those that the device reads, and those that it writes.
    ///
    /// # Safety
    /// The data is still the request's.
    unsafe fn with_parts<T>(
        &mut self,
        use_parts: impl for<'a> FnOnce(&'a [&'a [u8]], &'a mut [&'a mut [u8]]) -> T,
    ) -> T {
        // SAFETY: the caller's promise.
        let (header, data, status) = (&self.header, unsafe { self.data.as_mut() }, &mut self.status);
        match self.kind {
            Kind::Read | Kind::SerialNumber => use_parts(&[header], &mut [data, status]),
            Kind::Write => use_parts(&[header, data], &mut [status]),
            Kind::Flush => use_parts(&[header], &mut [status]),
        }
    }
}

struct Driver {
    transport: Transport,
    queue: VirtQueue<Hal, QUEUE_SIZE>,
    slots: [Slot; SLOT_COUNT + 1],
}

impl Driver {
    /// # Safety
    /// As for [`Disk::start`].
    unsafe fn start(&mut self, slot: usize, kind: Kind, offset: u64, data: NonNull<[u8]>) {
        let header = (u128::from(offset / SECTOR_SIZE as u64) << 64 | kind as u128).to_le_bytes();
        let slot = &mut self.slots[slot];
        *slot = Slot { header, status: [!OK], kind, data, token: None };
        // SAFETY: the caller's promise, and the slot is not touched until its token is popped.
        let token = unsafe { slot.with_parts(|inputs, outputs| self.queue.add(inputs, outputs)) };
        slot.token = Some(require(token, NAME));
        notify(&mut self.transport, 0, &self.queue);
    }

    fn collect(&mut self) {
        while let Some(token) = self.queue.peek_used() {
            let slot = self.slots.iter_mut().rfind(|slot| slot.token == Some(token));
            let slot = require(slot.ok_or(virtio_drivers::Error::WrongToken), NAME);
            // SAFETY: these are the parts that were added with this token.
            require(unsafe { slot.with_parts(|inputs, outputs| self.queue.pop_used(token, inputs, outputs)) }, NAME);
            slot.token = None;
        }
    }
}

#[derive(Clone, Copy)]
pub struct Disk {
    driver: &'static Lock<Driver>,
    size: usize,
    features: Features,
    interrupt: u32,
}

impl Disk {
    pub fn new(Device { mut transport, interrupt }: Device) -> Self {
        let features = transport.begin_init(Features::all());
        let half = |offset| require(transport.read_config_space::<u32>(offset), NAME) as usize;
        let size = (half(0) | half(4) << 32).saturating_mul(SECTOR_SIZE);
        let mut queue = require(VirtQueue::new(&mut transport, 0, false, false), NAME);
        queue.set_dev_notify(false);
        transport.finish_init();
        let vacant =
            |_| Slot { header: [0; _], status: [OK], kind: Kind::Flush, data: NonNull::from(&[][..]), token: None };
        let driver = Lock::new(Driver { transport, queue, slots: core::array::from_fn(vacant) });
        let frames = memory::allocate_contiguous(size_of_val(&driver).next_multiple_of(PAGE_SIZE));
        let place = frames.as_mut_ptr().cast::<Lock<Driver>>();
        // SAFETY: the frames are large enough, and ours for good.
        let driver = unsafe {
            place.write(driver);
            &*place
        };
        Self { driver, size, features, interrupt }
    }

    pub fn size(self) -> usize {
        self.size
    }

    pub fn is_writable(self) -> bool {
        !self.features.contains(Features::READ_ONLY)
    }

    pub(super) fn has_cache(self) -> bool {
        self.features.contains(Features::FLUSH)
    }

    /// It runs on the boot stack.
    pub fn serial_number(self) -> Option<u32> {
        let mut text = [0; 20];
        self.poll(Kind::SerialNumber, 0, &mut text).ok()?;
        str::from_utf8(text.split(|&byte| byte == 0).next()?).ok()?.parse().ok()
    }

    /// Reads whole sectors into physically contiguous memory, without sleeping.
    pub fn read(self, offset: usize, bytes: &mut [u8]) {
        require(self.poll(Kind::Read, offset as u64, bytes), NAME);
    }

    fn poll(self, kind: Kind, offset: u64, bytes: &mut [u8]) -> virtio_drivers::Result {
        let mut driver = self.driver.lock();
        // SAFETY: the lock keeps the slot ours, and the bytes are borrowed until the request is over.
        unsafe { driver.start(POLLING_SLOT, kind, offset, bytes.into()) };
        while driver.slots[POLLING_SLOT].token.is_some() {
            core::hint::spin_loop();
            driver.collect();
        }
        if driver.slots[POLLING_SLOT].status == [OK] { Ok(()) } else { Err(virtio_drivers::Error::IoError) }
    }

    /// From now on, an interrupt follows each answer.
    pub(super) fn enable_interrupts(self) {
        arch::enable_device_interrupt(self.interrupt);
        self.driver.lock().queue.set_dev_notify(true);
    }

    /// # Safety
    /// The slot has no open request. `data` is physically contiguous, and is left alone until this one is over.
    pub(super) unsafe fn start(self, slot: usize, kind: Kind, offset: u64, data: NonNull<[u8]>) {
        // SAFETY: the caller's promise.
        unsafe { self.driver.lock().start(slot, kind, offset, data) }
    }

    /// Whether the requests in the first `count` slots have all succeeded, once they are over.
    pub(super) fn outcome(self, count: usize) -> Option<bool> {
        let mut driver = self.driver.lock();
        // The line is edge-triggered: lowering it before looking means that a later answer raises it anew.
        driver.transport.ack_interrupt();
        driver.collect();
        let slots = &driver.slots[..count];
        slots.iter().all(|slot| slot.token.is_none()).then(|| slots.iter().all(|slot| slot.status == [OK]))
    }
}
