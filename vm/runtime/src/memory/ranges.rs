//! Hands out parts of an address range, best fit first, and merges what comes back.

use alloc::collections::{BTreeMap, BTreeSet};

use ibrik_platform::Region;

pub(crate) struct FreeRanges {
    /// From start to end. No two touch.
    by_address: BTreeMap<usize, usize>,
    /// Each as its size and its start.
    by_size: BTreeSet<(usize, usize)>,
    total: usize,
}

impl FreeRanges {
    pub fn new(all: Region) -> Self {
        let mut ranges = Self { by_address: BTreeMap::new(), by_size: BTreeSet::new(), total: 0 };
        ranges.insert(all);
        ranges
    }

    /// The free bytes.
    pub fn total(&self) -> usize {
        self.total
    }

    fn insert(&mut self, range: Region) {
        if !range.is_empty() {
            self.by_address.insert(range.start, range.end);
            self.by_size.insert((range.size(), range.start));
            self.total += range.size();
        }
    }

    fn remove(&mut self, range: Region) {
        self.by_address.remove(&range.start);
        self.by_size.remove(&(range.size(), range.start));
        self.total -= range.size();
    }

    /// The free range from whose start [`FreeRanges::take`] would take `size` bytes.
    pub fn find(&self, size: usize) -> Option<Region> {
        self.by_size.range((size, 0)..).next().map(|&(size, start)| Region::new(start, size))
    }

    pub fn take(&mut self, size: usize) -> Option<Region> {
        let range = self.find(size)?;
        self.remove(range);
        self.insert(Region { start: range.start + size, ..range });
        Some(Region::new(range.start, size))
    }

    /// Gives the free range that `region` is now part of.
    pub fn give_back(&mut self, region: Region) -> Region {
        let before = self.by_address.range(..region.start).next_back().filter(|&(_, &end)| end == region.start);
        let start = before.map_or(region.start, |(&start, _)| start);
        let merged = Region { start, end: self.by_address.get(&region.end).copied().unwrap_or(region.end) };
        for neighbour in [Region { start, end: region.start }, Region { start: region.end, ..merged }] {
            if !neighbour.is_empty() {
                self.remove(neighbour);
            }
        }
        self.insert(merged);
        merged
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn parts_never_overlap_and_merge_to_the_whole(steps in prop::collection::vec((1..200usize, any::<bool>()), 0..200)) {
            let all = Region::new(1000, 5000);
            let (mut ranges, mut taken) = (FreeRanges::new(all), Vec::<Region>::new());
            for (number, takes) in steps {
                if takes || taken.is_empty() {
                    let Some(part) = ranges.take(number) else { continue };
                    prop_assert!(all.start <= part.start && part.end <= all.end && part.size() == number);
                    prop_assert!(taken.iter().all(|other| other.end <= part.start || part.end <= other.start));
                    taken.push(part);
                } else {
                    ranges.give_back(taken.swap_remove(number % taken.len()));
                }
                prop_assert_eq!(ranges.total() + taken.iter().map(|part| part.size()).sum::<usize>(), all.size());
            }
            for part in taken {
                ranges.give_back(part);
            }
            prop_assert_eq!(ranges.find(all.size()), Some(all));
        }
    }
}
