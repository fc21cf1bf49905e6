//! What the stack needs from an Ethernet card.

use core::net::Ipv4Addr;

use crate::{Instant, NEVER};

/// A header and 1500 bytes.
pub const LARGEST_FRAME: usize = 1514;

/// A locally administered address that differs for each number below 2²⁴.
pub fn hardware_address(number: u32) -> [u8; 6] {
    let [_, a, b, c] = number.to_be_bytes();
    [0x02, 0, 0, a, b, c]
}

/// An Ethernet card. Its buffers are lent, so a byte is copied once between the card and a socket.
pub trait Link: Send {
    fn hardware_address(&self) -> [u8; 6];

    /// The address and prefix length that come with a card whose network has no DHCP server.
    fn assigned_address(&self) -> Option<(Ipv4Addr, u8)> {
        None
    }

    /// Lends the next received frame to `take`, and tells whether there was one.
    fn receive(&mut self, now: Instant, take: &mut dyn FnMut(&[u8])) -> bool;

    /// Lends [`LARGEST_FRAME`] bytes for the next frame, unless the card is full. An interrupt then announces room.
    fn reserve(&mut self) -> Option<&mut [u8]>;

    /// Queues the first `length` bytes of what [`Link::reserve`] has just lent.
    fn commit(&mut self, length: usize);

    /// Tells the card of what has been queued and of the buffers that are free again.
    fn flush(&mut self, now: Instant);

    /// Whether a received frame interrupts. One that has arrived before need not.
    fn set_interrupts(&mut self, are_on: bool);

    /// Lets the card interrupt again.
    fn acknowledge_interrupt(&mut self) {}

    /// When [`Link::receive`] must be called, even without an interrupt.
    fn deadline(&self) -> Instant {
        NEVER
    }

    /// Copies a frame to the card, and tells whether there was room.
    fn send(&mut self, frame: &[u8]) -> bool {
        let Some(buffer) = self.reserve() else { return false };
        buffer[..frame.len()].copy_from_slice(frame);
        self.commit(frame.len());
        true
    }
}
