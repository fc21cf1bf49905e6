//! The `hosted` board: the kernel in a Linux process.
//!
//! It starts at C's `main`, because Rust's own start-up allocates, and the allocator needs `--memory` first.
#![no_main]

use std::ffi::{CStr, c_char, c_int};

use ibrik_kernel::machine::hosted;
use ibrik_kernel::{Allocator, Program, report};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

const PROGRAM: Program = cfg_select! {
    feature = "self-test" => ibrik_kernel::self_test::run,
    _ => ibrik_launcher::run,
};

const USAGE: &str = "usage: ibrik-hosted [--memory BYTES] [--cpus N] [--disk FILE [--volatile-cache SEED]] \
    [--tap NAME | --forward PORT:PORT...] [--profile DESCRIPTOR] VOLUME...";

/// # Safety
/// Only the C library calls it.
#[unsafe(no_mangle)]
unsafe extern "C" fn main(count: c_int, arguments: *const *const c_char) -> c_int {
    // SAFETY: C passes `count` strings that last as long as the process.
    let mut arguments = (1..count as usize).map(|index| unsafe { CStr::from_ptr(*arguments.add(index)) }).peekable();
    let (mut memory, mut cpus, mut disk, mut volatile_cache) = (512 << 20, 1, None, None);
    // Nothing may allocate yet, so the card's options are read again later.
    let options = arguments.clone();
    while let Some(option) = arguments.next_if(|argument| argument.to_bytes().starts_with(b"-")) {
        let value = arguments.next();
        match (option.to_bytes(), value.and_then(|value| value.to_str().ok()?.parse().ok())) {
            (b"--memory", Some(bytes)) => memory = bytes,
            (b"--cpus", Some(count)) => cpus = count,
            (b"--profile", Some(descriptor)) => hosted::start_profile(descriptor as c_int),
            (b"--tap" | b"--forward", _) => {}
            (b"--disk", _) if value.is_some() => disk = value,
            (b"--volatile-cache", Some(seed)) => volatile_cache = Some(seed as u64),
            _ => report::refuse(USAGE),
        }
    }
    if arguments.peek().is_none() {
        report::refuse(USAGE);
    }
    // SAFETY: each step of the start is taken once, here, and nothing has allocated before the first.
    unsafe {
        hosted::init(memory);
        std::panic::set_hook(Box::new(|panic| report::panic(panic)));
        attach_card(options);
        hosted::start_cpus(cpus);
        disk.inspect(|path| hosted::attach_disk(path, volatile_cache));
        ibrik_kernel::start(arguments.map(hosted::map_volume).collect(), PROGRAM)
    }
}

fn attach_card(mut arguments: impl Iterator<Item = &'static CStr>) {
    let ports = |text: &CStr| {
        let (host, guest) = text.to_str().ok()?.split_once(':')?;
        Some(hosted::Forward::listen(host.parse().ok()?, guest.parse().ok()?))
    };
    let mut forwards = Vec::new();
    while let (Some(option), Some(value)) = (arguments.next(), arguments.next()) {
        match option.to_bytes() {
            b"--tap" => hosted::attach_tap(value),
            b"--forward" => forwards.push(ports(value).unwrap_or_else(|| report::refuse(USAGE))),
            _ => {}
        }
    }
    if !forwards.is_empty() {
        hosted::attach_relay(forwards);
    }
}
