//! Memory for long work in Rust's allocator, which cannot fail. The program runs meanwhile, and must not take it.

use ibrik_platform::OutOfMemory;

use crate::thread::Mutex;
use crate::vm;

/// The sum of all earmarks.
static TOTAL: Mutex<usize> = Mutex::new(0);

/// While it lives, Rust's allocator can take that many bytes.
pub struct Earmark(usize);

/// Half the pool's reserve serves such work, so most of it takes nothing from the program.
fn beyond_reserve(total: usize) -> usize {
    total.saturating_sub(vm().platform.memory().usage().reserve / 2)
}

impl Earmark {
    pub fn new(bytes: usize) -> Result<Self, OutOfMemory> {
        let mut total = TOTAL.lock();
        let withheld = beyond_reserve(*total + bytes);
        vm().can_spare(withheld - beyond_reserve(*total))?;
        vm().platform.memory().withhold(withheld);
        *total += bytes;
        Ok(Self(bytes))
    }
}

impl Drop for Earmark {
    fn drop(&mut self) {
        let mut total = TOTAL.lock();
        *total -= self.0;
        vm().platform.memory().withhold(beyond_reserve(*total));
    }
}
