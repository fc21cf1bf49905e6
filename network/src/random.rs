//! Numbers that a peer cannot guess: SipHash under a secret key.

use core::hash::{Hash, Hasher};

use siphasher::sip::SipHasher13;

use crate::Map;

pub struct Random {
    key: SipHasher13,
    counter: u64,
}

impl Random {
    pub fn new(seed: [u8; 16]) -> Self {
        Self { key: SipHasher13::new_with_key(&seed), counter: 0 }
    }

    /// The same for the same value.
    pub fn hash(&self, value: impl Hash) -> u64 {
        let mut hasher = self.key;
        value.hash(&mut hasher);
        hasher.finish()
    }

    pub fn next(&mut self) -> u64 {
        self.counter += 1;
        self.hash(self.counter)
    }

    /// A generator with a key of its own.
    pub fn fork(&mut self) -> Self {
        Self { key: SipHasher13::new_with_keys(self.next(), self.next()), counter: 0 }
    }

    pub fn map<K, V>(&mut self) -> Map<K, V> {
        Map::with_hasher(foldhash::fast::FixedState::with_seed(self.next()))
    }
}
