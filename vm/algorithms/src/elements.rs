//! What is done to every element of an array alike: filling, converting and hashing.

use crate::{Patience, has_quick_vectors, widest};

/// Below so many elements, choosing wider vectors costs more than it gains.
const LONG: usize = 128;

/// Gives `work` the parts of a long array.
#[inline(never)]
fn at_length<T>(patience: impl Patience, target: &mut [T], work: impl Fn(usize, &mut [T])) -> Option<()> {
    let done = patience.in_parts(target.len(), |part| {
        widest(
            #[inline(always)]
            || work(part.start, &mut target[part.clone()]),
        );
        part.len()
    });
    done.map(drop)
}

/// Gives `work` the start of each group of `SIZE` in at least so many. The last overlaps the one before.
#[inline(always)]
fn in_groups<const SIZE: usize>(length: usize, mut work: impl FnMut(usize)) {
    let mut start = 0;
    loop {
        work(start);
        if start == length - SIZE {
            return;
        }
        start = (start + SIZE).min(length - SIZE);
    }
}

/// Gives each element of `target` the conversion of that of `source`, which has at least as many.
#[inline(always)]
pub fn convert<From: Copy, To: Copy>(
    patience: impl Patience,
    source: &[From],
    target: &mut [To],
    convert: impl Fn(From) -> To + Copy,
) -> Option<()> {
    let (source, length) = (source.get(..target.len())?, target.len());
    macro_rules! by {
        ($size:literal) => {
            in_groups::<$size>(length, |start| {
                // SAFETY: both have a whole group there.
                let (from, to) = unsafe {
                    (source.as_ptr().add(start).cast::<[From; $size]>().read(), target.as_mut_ptr().add(start))
                };
                for (index, from) in from.into_iter().enumerate() {
                    // SAFETY: as above.
                    unsafe { to.add(index).write(convert(from)) };
                }
            })
        };
    }
    match length {
        0 => (),
        1..4 => by!(1),
        4..8 => by!(4),
        8..LONG => by!(8),
        _ => at_length(
            patience,
            target,
            #[inline(always)]
            move |start, part| part.iter_mut().zip(&source[start..]).for_each(|(to, &from)| *to = convert(from)),
        )?,
    }
    Some(())
}

#[inline(always)]
pub fn fill<T: Copy>(patience: impl Patience, elements: &mut [T], value: T) -> Option<()> {
    if elements.len() < LONG {
        elements.fill(value);
        return Some(());
    }
    at_length(
        patience,
        elements,
        #[inline(always)]
        move |_, part| part.fill(value),
    )
}

/// From 31 to the 256th, down to 1.
static POWERS: [i32; 257] = {
    let (mut powers, mut index) = ([1i32; 257], 256);
    while index > 0 {
        powers[index - 1] = powers[index].wrapping_mul(31);
        index -= 1;
    }
    powers
};

/// Goes on with `hash = 31 * hash + element`. No multiplication waits for another within a group of elements.
#[inline(always)]
pub fn hash<T: Copy + Into<i32>>(patience: impl Patience, elements: &[T], initial: i32) -> Option<i32> {
    if elements.len() < 16 { Some(hash_singly(elements, initial)) } else { hash_in_parts(patience, elements, initial) }
}

#[inline(always)]
fn hash_singly<T: Copy + Into<i32>>(elements: &[T], initial: i32) -> i32 {
    let step = |hash: i32, &element: &T| hash.wrapping_mul(31).wrapping_add(element.into());
    let (groups, rest) = elements.as_chunks::<4>();
    let stride = |hash: i32, group: &[T; 4]| hash.wrapping_mul(31i32.pow(4)).wrapping_add(group.iter().fold(0, step));
    rest.iter().fold(groups.iter().fold(initial, stride), step)
}

#[inline(never)]
fn hash_in_parts<T: Copy + Into<i32>>(patience: impl Patience, elements: &[T], mut hash: i32) -> Option<i32> {
    #[inline(always)]
    fn group<T: Copy + Into<i32>>(hash: i32, elements: &[T]) -> i32 {
        let powers = &POWERS[POWERS.len() - 1 - elements.len()..];
        let products = elements.iter().zip(&powers[1..]).map(|(&element, power)| power.wrapping_mul(element.into()));
        hash.wrapping_mul(powers[0]).wrapping_add(products.fold(0, i32::wrapping_add))
    }
    patience.in_parts(elements.len(), |part| {
        let elements = &elements[part];
        if has_quick_vectors() {
            widest(
                #[inline(always)]
                || {
                    for elements in elements.chunks(POWERS.len() - 1) {
                        hash = group(hash, elements);
                    }
                },
            );
        } else {
            hash = hash_singly(elements, hash);
        }
        elements.len()
    })?;
    Some(hash)
}
