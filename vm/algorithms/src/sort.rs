//! Sorting numbers without branches that depend on them.
//!
//! The standard library's sort may panic if the elements change under it, so it gets only private copies of short ranges.

use core::mem::MaybeUninit;

/// The most elements that are copied to the stack.
const SHORT: usize = 1024;

/// Sorts by a key that is its own inverse. Gives up, with the elements
/// permuted, if it has met many bad pivots.
#[inline(always)]
pub fn sort<T: Copy + Ord>(elements: &mut [T], key: impl Fn(T) -> T + Copy) -> Option<()> {
    let flip = |elements: &mut [T]| elements.iter_mut().for_each(|element| *element = key(*element));
    flip(elements);
    let outcome = quicksort(elements, 2 * (elements.len() | 1).ilog2());
    flip(elements);
    outcome
}

fn quicksort<T: Copy + Ord>(mut elements: &mut [T], mut depth: u32) -> Option<()> {
    while elements.len() > SHORT {
        if elements.is_sorted() {
            return Some(());
        }
        depth = depth.checked_sub(1)?;
        let mut samples: [T; 15] = core::array::from_fn(|index| elements[elements.len() / 16 * (index + 1)]);
        samples.sort_unstable();
        let pivot = samples[samples.len() / 2];
        let (lower, upper) = partition(elements, |element| element < pivot);
        quicksort(lower, depth)?;
        // A pivot that is common would never split its like.
        let is_common = samples[samples.len() / 2 + 1] == pivot || samples[0] == pivot;
        elements = if is_common { partition(upper, |element| element <= pivot).1 } else { upper };
    }
    sort_short(elements);
    Some(())
}

#[inline(never)]
fn sort_short<T: Copy + Ord>(elements: &mut [T]) {
    let mut buffer = [const { MaybeUninit::uninit() }; SHORT];
    let copy = buffer[..elements.len()].write_copy_of_slice(elements);
    copy.sort_unstable();
    elements.copy_from_slice(copy);
}

/// Those that pass the test come first.
fn partition<T: Copy>(elements: &mut [T], test: impl Fn(T) -> bool) -> (&mut [T], &mut [T]) {
    let mut passed = 0;
    for index in 0..elements.len() {
        let passes = test(elements[index]);
        elements.swap(index, passed);
        passed += usize::from(passes);
    }
    elements.split_at_mut(passed)
}
