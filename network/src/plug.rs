//! One end of a cable in memory, which joins two stacks.

use alloc::collections::VecDeque;
use alloc::sync::Arc;
use alloc::vec::Vec;

use crate::{Instant, LARGEST_FRAME, Link};

/// The frames that one direction holds.
const CAPACITY: usize = 128;

/// One direction of a cable.
pub type Frames = Arc<spin::Mutex<VecDeque<Vec<u8>>>>;

/// It never interrupts: whoever owns both ends knows when frames wait.
pub struct Plug {
    pub incoming: Frames,
    pub outgoing: Frames,
    hardware_address: [u8; 6],
    frame: [u8; LARGEST_FRAME],
}

impl Plug {
    pub fn new(hardware_address: [u8; 6], incoming: Frames, outgoing: Frames) -> Self {
        Self { incoming, outgoing, hardware_address, frame: [0; LARGEST_FRAME] }
    }
}

impl Link for Plug {
    fn hardware_address(&self) -> [u8; 6] {
        self.hardware_address
    }

    fn receive(&mut self, _: Instant, take: &mut dyn FnMut(&[u8])) -> bool {
        let frame = self.incoming.lock().pop_front();
        frame.map(|frame| take(&frame)).is_some()
    }

    fn reserve(&mut self) -> Option<&mut [u8]> {
        (self.outgoing.lock().len() < CAPACITY).then_some(&mut self.frame)
    }

    fn commit(&mut self, length: usize) {
        self.outgoing.lock().push_back(self.frame[..length].into());
    }

    fn flush(&mut self, _: Instant) {}

    fn set_interrupts(&mut self, _: bool) {}
}
