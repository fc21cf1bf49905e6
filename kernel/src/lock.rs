//! The kernel's spin lock: its holder is never pre-empted, and never blocks.

use core::ops::{Deref, DerefMut};

use spin::RelaxStrategy;
use spin::mutex::{SpinMutex, SpinMutexGuard};

use crate::cpu::{self, CriticalSection};

/// A waiter gives the holder a chance to run, and answers the CPUs that wait for this one.
pub struct Relax;

impl RelaxStrategy for Relax {
    fn relax() {
        cpu::relax();
    }
}

pub struct Lock<T>(SpinMutex<T, Relax>);

pub struct Guard<'a, T> {
    // Fields drop in this order: the lock is free before pending events are served.
    value: SpinMutexGuard<'a, T, Relax>,
    _section: CriticalSection,
}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(SpinMutex::new(value))
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        let section = CriticalSection::enter();
        Guard { value: self.0.lock(), _section: section }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
