//! Where seeds come from: virtio-rng, or else the firmware's generator and the CPU's, together.

use chacha20::ChaCha20Rng;
use chacha20::rand_core::{Rng, SeedableRng};

use super::virtio::{self, Transport};
use crate::lock::Lock;
use crate::{arch, report};

/// Present if there is no device.
static GENERATOR: Lock<Option<ChaCha20Rng>> = Lock::new(None);

/// Ends the run if the machine has no safe source.
pub fn attach(device: Option<Transport>, from_firmware: Option<[u8; 32]>) {
    if let Some(device) = device {
        return virtio::entropy::attach(device);
    }
    let sources = [from_firmware, from_cpu()].into_iter().flatten();
    // A broken generator gives one value again and again, and an absent one has left zeros.
    let sources = sources.filter(|seed| seed[..16] != seed[16..]);
    let Some(seed) = sources.reduce(|one, other| core::array::from_fn(|index| one[index] ^ other[index])) else {
        report::refuse(
            "the machine has no safe source of random numbers: it needs a virtio-rng device, a CPU with RDRAND or RNDR, \
             or firmware with UEFI's RNG protocol",
        )
    };
    *GENERATOR.lock() = Some(ChaCha20Rng::from_seed(seed));
}

fn from_cpu() -> Option<[u8; 32]> {
    const ATTEMPTS: usize = 100;
    let mut seed = [0; 32];
    for word in seed.as_chunks_mut().0 {
        *word = (0..ATTEMPTS).find_map(|_| arch::random_word())?.to_ne_bytes();
    }
    Some(seed)
}

pub fn seed() -> [u8; 32] {
    let mut seed = [0; 32];
    let filled = GENERATOR.lock().as_mut().map(|generator| generator.fill_bytes(&mut seed));
    filled.map_or_else(virtio::entropy::seed, |()| seed)
}
