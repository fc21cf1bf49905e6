//! Rust's allocator cannot fail, and draws on the pool's reserve. So work whose size the program decides meters itself.

use alloc::vec::Vec;

use ibrik_platform::OutOfMemory;

use crate::vm;

/// The reserve is there for so much.
const UNMETERED: usize = 128 << 10;

/// What one operation has taken.
#[derive(Default)]
pub struct Allowance(usize);

impl Allowance {
    /// Comes before an allocation of about `bytes`.
    pub fn take(&mut self, bytes: usize) -> Result<(), OutOfMemory> {
        self.0 = self.0.saturating_add(bytes);
        if self.0 <= UNMETERED || vm().platform.memory().usage().available > bytes { Ok(()) } else { Err(OutOfMemory) }
    }

    pub fn push<T>(&mut self, list: &mut Vec<T>, item: T) -> Result<(), OutOfMemory> {
        if list.len() == list.capacity() {
            self.take(2 * size_of_val(&list[..]))?;
        }
        list.push(item);
        Ok(())
    }
}
