//! Seeds from virtio-rng.

use ibrik_platform::PAGE_SIZE;
use virtio_drivers::device::rng::VirtIORng;

use super::{Hal, Transport, memory, require};
use crate::lock::Lock;

const NAME: &str = "virtio-rng";

struct Source {
    driver: VirtIORng<Hal, Transport>,
    buffer: &'static mut [u8],
}

static SOURCE: Lock<Option<Source>> = Lock::new(None);

pub fn attach(transport: Transport) {
    let mut driver = require(VirtIORng::new(transport), NAME);
    driver.disable_interrupts();
    *SOURCE.lock() = Some(Source { driver, buffer: memory::allocate_contiguous(PAGE_SIZE) });
}

pub fn seed() -> [u8; 32] {
    let mut source = SOURCE.lock();
    let Source { driver, buffer } = source.as_mut().expect("the board has attached its devices");
    let mut filled = 0;
    while filled < 32 {
        filled += require(driver.request_entropy(&mut buffer[filled..32]), NAME);
    }
    core::array::from_fn(|index| core::mem::take(&mut buffer[index]))
}
