//! A model of the worst write cache that a disk may have, for testing what a crash leaves.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::{Device, Result};

const SECTOR_SIZE: usize = 512;

/// Holds writes back, and passes them on a sector at a time in a random order: a few early, and the rest at the next
/// flush. Whatever it holds is lost when it is dropped or its process is killed.
pub struct VolatileCache<D> {
    device: D,
    sectors: BTreeMap<u64, Box<[u8]>>,
    random: fastrand::Rng,
}

impl<D: Device> VolatileCache<D> {
    /// `device` takes single sectors.
    pub fn new(device: D, seed: u64) -> Self {
        Self { device, sectors: BTreeMap::new(), random: fastrand::Rng::with_seed(seed) }
    }
}

impl<D: Device> Device for VolatileCache<D> {
    fn size(&self) -> u64 {
        self.device.size()
    }

    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.device.read(offset, buffer)?;
        for (at, sector) in self.sectors.range(offset..offset + buffer.len() as u64) {
            buffer[(at - offset) as usize..][..SECTOR_SIZE].copy_from_slice(sector);
        }
        Ok(())
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        // Some writes overtake all the others whole, and some in part.
        let eagerness = [0, 0, 1, 2][self.random.usize(..4)];
        for (at, sector) in (offset..).step_by(SECTOR_SIZE).zip(bytes.chunks(SECTOR_SIZE)) {
            if self.random.u8(..2) < eagerness {
                self.sectors.remove(&at);
                self.device.write(at, sector)?;
            } else {
                self.sectors.insert(at, sector.into());
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let mut sectors = Vec::from_iter(core::mem::take(&mut self.sectors));
        self.random.shuffle(&mut sectors);
        sectors.into_iter().try_for_each(|(at, sector)| self.device.write(at, &sector))?;
        self.device.flush()
    }
}
