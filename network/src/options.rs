//! A socket's options: their defaults, which are Linux's, and their bounds.

use ibrik_platform::files::{Errno, Result};
use ibrik_platform::network::SocketOption::{self, *};

use crate::SECOND;

/// Buffers take memory only for what they hold, so their limits can be generous.
const DEFAULT_BUFFER: i32 = 512 * 1024;
const SMALLEST_BUFFER: i32 = 2304;
const LARGEST_BUFFER: i32 = 4 << 20;

const COUNT: usize = MulticastInterface as usize + 1;

#[derive(Clone, Copy)]
pub struct Options([i32; COUNT]);

impl Default for Options {
    fn default() -> Self {
        let mut options = Self([0; COUNT]);
        for (option, value) in [
            (Blocking, 1),
            (Linger, -1),
            (SendBuffer, DEFAULT_BUFFER),
            (ReceiveBuffer, DEFAULT_BUFFER),
            (QuickAcknowledge, 1),
            (KeepAliveIdle, 7200),
            (KeepAliveInterval, 75),
            (KeepAliveProbes, 9),
            (MulticastHops, 1),
            (MulticastLoop, 1),
        ] {
            options.0[option as usize] = value;
        }
        options
    }
}

impl Options {
    pub fn get(&self, option: SocketOption) -> i32 {
        self.0[option as usize]
    }

    pub fn is_on(&self, option: SocketOption) -> bool {
        self.get(option) != 0
    }

    pub fn size(&self, option: SocketOption) -> usize {
        self.get(option) as usize
    }

    pub fn time(&self, option: SocketOption) -> u64 {
        self.get(option) as u64 * SECOND
    }

    pub fn set(&mut self, option: SocketOption, value: i32) -> Result<()> {
        let within = |least, most| Some(value).filter(|value| (least..=most).contains(value)).ok_or(Errno::EINVAL);
        self.0[option as usize] = match option {
            SendBuffer | ReceiveBuffer => value.clamp(SMALLEST_BUFFER, LARGEST_BUFFER),
            KeepAliveIdle | KeepAliveInterval => within(1, 32767)?,
            KeepAliveProbes => within(1, 127)?,
            TrafficClass | MulticastHops => within(0, 255)?,
            _ => value,
        };
        Ok(())
    }
}
