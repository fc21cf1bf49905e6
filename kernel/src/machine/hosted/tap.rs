//! A Linux tap interface as the network card.

use alloc::boxed::Box;
use core::ffi::{CStr, c_int};

use ibrik_network::{Instant, LARGEST_FRAME, Link};

use super::require;
use super::watcher::Line;
use crate::network;

struct Tap {
    descriptor: c_int,
    hardware_address: [u8; 6],
    line: Line,
    frame: [u8; LARGEST_FRAME],
}

/// Makes an existing tap interface the card, or ends the run with a message.
pub fn attach_tap(name: &CStr) {
    let require = |result| require(result, format_args!("use the tap interface {}", name.to_string_lossy()));
    // SAFETY: zero is a valid `ifreq`, and the calls only read the name and fill in the request.
    let (descriptor, index) = unsafe {
        // With the right privileges, the request would make an interface that does not exist.
        let index = libc::if_nametoindex(name.as_ptr());
        require(if index == 0 { -1 } else { 0 });
        let mut request: libc::ifreq = core::mem::zeroed();
        request.ifr_name.iter_mut().zip(name.to_bytes()).for_each(|(place, &byte)| *place = byte as _);
        request.ifr_ifru.ifru_flags = (libc::IFF_TAP | libc::IFF_NO_PI) as _;
        let descriptor = require(libc::open(c"/dev/net/tun".as_ptr(), libc::O_RDWR | libc::O_NONBLOCK));
        require(libc::ioctl(descriptor, libc::TUNSETIFF, &mut request));
        (descriptor, index)
    };
    let hardware_address = ibrik_network::hardware_address(index);
    network::attach(Box::new(move || {
        Box::new(Tap { descriptor, hardware_address, line: Line::new(descriptor), frame: [0; LARGEST_FRAME] })
    }));
}

impl Link for Tap {
    fn hardware_address(&self) -> [u8; 6] {
        self.hardware_address
    }

    fn receive(&mut self, _: Instant, take: &mut dyn FnMut(&[u8])) -> bool {
        // SAFETY: it fills the buffer that it is given.
        let length = unsafe { libc::read(self.descriptor, self.frame.as_mut_ptr().cast(), LARGEST_FRAME) };
        usize::try_from(length).map(|length| take(&self.frame[..length.min(LARGEST_FRAME)])).is_ok()
    }

    fn reserve(&mut self) -> Option<&mut [u8]> {
        Some(&mut self.frame)
    }

    /// A frame that Linux does not take is lost.
    fn commit(&mut self, length: usize) {
        // SAFETY: it only reads the frame.
        unsafe { libc::write(self.descriptor, self.frame[..length].as_ptr().cast(), length) };
    }

    fn flush(&mut self, _: Instant) {
        self.line.rearm();
    }

    fn set_interrupts(&mut self, are_on: bool) {
        self.line.is_on = are_on;
    }

    fn acknowledge_interrupt(&mut self) {
        self.line.acknowledge();
    }
}
