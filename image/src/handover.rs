//! What the loader tells the kernel.
//!
//! The loader puts the kernel's segments together in physical memory, a multiple of 2 MiB away from their addresses,
//! and this record in the page after them. It leaves the firmware's boot services and calls the executable's entry
//! with the record's address, while all addresses are physical. Both come from one build, so the record has no version.

use bytemuck::{Pod, Zeroable};

use crate::Manifest;

/// A range of physical memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

/// A reading of a real-time clock, in UTC.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Date {
    pub year: u32,
    pub month: u32,
    pub day: u32,
    pub hour: u32,
    pub minute: u32,
    pub second: u32,
}

impl Date {
    /// Zero for a clock that has not been set. It is right until the year 2100.
    pub fn seconds_since_1970(self) -> u64 {
        // With years that start in March, the leap day comes last and the months' lengths follow one formula.
        const MARCH_1968_TO_1970: u64 = 671;
        let [year, month, day, hour, minute, second] = bytemuck::cast::<_, [u32; 6]>(self).map(u64::from);
        if year < 1970 || month == 0 || day == 0 {
            return 0;
        }
        let months = (year - 1968) * 12 + month - 3;
        let days = months / 12 * 1461 / 4 + (months % 12 * 153 + 2) / 5 + day - 1 - MARCH_1968_TO_1970;
        ((days * 24 + hour) * 60 + minute) * 60 + second
    }
}

/// Addresses are physical, and zero where the thing is absent.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Handover {
    pub manifest: Manifest,
    /// Where the first volume is, with the others following as on the disk, if the loader has read them.
    pub volumes: usize,
    pub acpi_root: usize,
    pub device_tree: usize,
    pub date: Date,
    /// From the firmware's random number generator, or zeros.
    pub seed: [u8; 32],
    ram_count: usize,
    ram: [Span; 200],
}

const _: () = assert!(size_of::<Handover>() <= 4096);

impl Handover {
    pub fn new(manifest: Manifest) -> Self {
        Self { manifest, ..Self::zeroed() }
    }

    /// The memory that is the kernel's, its own segments included.
    pub fn ram(&self) -> &[Span] {
        &self.ram[..self.ram_count]
    }

    /// Spans come in rising order. When the table is full, the smallest is lost.
    pub fn add_ram(&mut self, span: Span) {
        match self.ram[..self.ram_count].last_mut() {
            Some(last) if last.end == span.start => return last.end = span.end,
            _ => {}
        }
        if self.ram_count == self.ram.len() {
            let smallest = (0..self.ram_count).min_by_key(|&index| self.ram[index].end - self.ram[index].start);
            self.ram[smallest.unwrap_or(0)..].rotate_left(1);
            self.ram_count -= 1;
        }
        self.ram[self.ram_count] = span;
        self.ram_count += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_become_seconds() {
        let seconds = |fields: [u32; 6]| bytemuck::cast::<_, Date>(fields).seconds_since_1970();
        assert_eq!(seconds([1970, 1, 1, 0, 0, 1]), 1);
        assert_eq!(seconds([2000, 2, 29, 0, 0, 0]), 951_782_400);
        assert_eq!(seconds([2038, 1, 19, 3, 14, 8]), 1 << 31);
        assert_eq!(seconds([0; 6]), 0);
    }

    #[test]
    fn adjacent_memory_merges_and_a_full_table_keeps_the_large_spans() {
        let mut handover = Handover::zeroed();
        handover.add_ram(Span { start: 0, end: 10 });
        handover.add_ram(Span { start: 10, end: 90 });
        (1..300).for_each(|index| handover.add_ram(Span { start: index * 100, end: index * 100 + 1 }));
        handover.add_ram(Span { start: 50_000, end: 60_000 });
        assert_eq!(handover.ram().first(), Some(&Span { start: 0, end: 90 }));
        assert_eq!(handover.ram().last(), Some(&Span { start: 50_000, end: 60_000 }));
    }
}
