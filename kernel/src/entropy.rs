//! The cryptographic generator: ChaCha20, which the machine seeds on first use.

use chacha20::ChaCha20Rng;
use chacha20::rand_core::{Rng, SeedableRng};

use crate::lock::Lock;
use crate::machine;

static GENERATOR: Lock<Option<ChaCha20Rng>> = Lock::new(None);

pub fn fill(bytes: &mut [u8]) {
    // A long request leaves the lock now and then, so that it holds up no sleeper.
    for chunk in bytes.chunks_mut(4096) {
        GENERATOR.lock().get_or_insert_with(|| ChaCha20Rng::from_seed(machine::seed())).fill_bytes(chunk);
    }
}
