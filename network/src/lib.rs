//! TCP/IP, pipes and selectors: one state machine, [`Stack`], with no thread, lock, clock or device of its own.
//!
//! Its owner calls [`Stack::begin`] with the time, then anything of [`ibrik_platform::network`], then
//! [`Stack::finish`], which says whom to wake and when to call [`Stack::tick`]. Nothing on these paths walks the
//! sockets: packets find theirs by hash, and only connections with work or a running timer are in any queue.
//!
//! `smoltcp` reads and writes the packets. Its sockets are not used, since their buffers are fixed and each packet
//! visits them all.
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod buffer;
mod calls;
mod faults;
mod ip;
mod link;
mod options;
mod plug;
mod polling;
mod ports;
mod random;
mod readiness;
mod settings;
mod socket;
mod stack;
mod tcp;
mod udp;

pub use buffer::Budget;

pub use link::{LARGEST_FRAME, Link, hardware_address};
pub use plug::{Frames, Plug};
pub use settings::{BadSetting, Settings};
pub use stack::{Outcome, Stack};

/// Microseconds on the owner's monotonic clock.
pub type Instant = u64;

pub const NEVER: Instant = Instant::MAX;
pub const MILLISECOND: u64 = 1000;
pub const SECOND: u64 = 1000 * MILLISECOND;

/// Peers choose the keys, so each map has a secret seed.
type Map<K, V> = hashbrown::HashMap<K, V, foldhash::fast::FixedState>;
