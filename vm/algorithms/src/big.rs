//! The arithmetic of `BigInteger`. Its numbers are ints with the most significant first; the work is done in longs.

use core::mem::MaybeUninit;

/// The most ints of an operand that is copied to the stack.
pub const LONGEST: usize = 512;

/// Longs with the least significant first.
struct Limbs<const COUNT: usize = { LONGEST / 2 }>([MaybeUninit<u64>; COUNT]);

impl<const COUNT: usize> Limbs<COUNT> {
    #[inline(always)]
    fn new() -> Self {
        Self([const { MaybeUninit::uninit() }; COUNT])
    }

    #[inline(always)]
    fn zeros(&mut self, count: usize) -> &mut [u64] {
        self.0[..count].fill(MaybeUninit::new(0));
        // SAFETY: they have just been written.
        unsafe { self.0[..count].assume_init_mut() }
    }

    #[inline(always)]
    fn load(&mut self, number: &[u32]) -> &mut [u64] {
        let (limbs, (top, pairs)) = (&mut self.0[..number.len().div_ceil(2)], number.as_rchunks());
        limbs.iter_mut().zip(pairs.iter().rev()).for_each(|(limb, pair)| _ = limb.write(join(pair)));
        limbs[pairs.len()..].iter_mut().zip(top).for_each(|(limb, &top)| _ = limb.write(top.into()));
        // SAFETY: they have just been written.
        unsafe { limbs.assume_init_mut() }
    }
}

#[inline(always)]
fn join(&[high, low]: &[u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline(always)]
fn split(limb: u64) -> [u32; 2] {
    [(limb >> 32) as u32, limb as u32]
}

/// Stores as many of the lowest ints as `number` has.
#[inline(always)]
fn store(limbs: &[u64], number: &mut [u32]) {
    let (top, pairs) = number.as_rchunks_mut();
    pairs.iter_mut().rev().zip(limbs).for_each(|(pair, &limb)| *pair = split(limb));
    top.iter_mut().for_each(|top| *top = limbs[pairs.len()] as u32);
}

/// The sum of one column of a long multiplication, which has three limbs.
#[derive(Clone, Copy, Default)]
struct Column(u128, u64);

impl Column {
    #[inline(always)]
    fn add(&mut self, term: u128) {
        let (sum, carry) = self.0.overflowing_add(term);
        *self = Self(sum, self.1 + u64::from(carry));
    }

    #[inline(always)]
    fn add_product(&mut self, first: u64, second: u64) {
        self.add(u128::from(first) * u128::from(second));
    }

    /// Pairs the limbs of `rising` from its start with those of `falling` from its end.
    #[inline(always)]
    fn add_products(&mut self, rising: &[u64], falling: &[u64]) {
        rising.iter().zip(falling.iter().rev()).for_each(|(&first, &second)| self.add_product(first, second));
    }

    #[inline(always)]
    fn add_of_product(&mut self, first: &[u64], second: &[u64], column: usize) {
        let start = (column + 1).saturating_sub(second.len());
        self.add_products(&first[start..], &second[..column + 1 - start]);
    }

    /// Each product of two different limbs is computed once.
    #[inline(always)]
    fn add_of_square(&mut self, number: &[u64], column: usize) {
        let (start, mut half) = ((column + 1).saturating_sub(number.len()), Self::default());
        half.add_products(&number[start..column.div_ceil(2)], &number[..column + 1 - start]);
        self.add(half.0 << 1);
        self.1 += half.1 << 1 | (half.0 >> 127) as u64;
        if column.is_multiple_of(2) {
            self.add_product(number[column / 2], number[column / 2]);
        }
    }

    /// Gives the lowest limb, and leaves the carry for the next column.
    #[inline(always)]
    fn finish(&mut self) -> u64 {
        let limb = self.0 as u64;
        *self = Self(self.0 >> 64 | u128::from(self.1) << 64, 0);
        limb
    }
}

/// Multiplies `long`, which is not empty, by `short`, which has from 1 to [`LONGEST`] ints, into `product`, which has
/// as many as both. It gives up unless `may_go_on` holds between two steps.
pub fn multiply(long: &[u32], short: &[u32], product: &mut [u32], may_go_on: impl Fn() -> bool) -> Option<()> {
    let (mut buffers, mut result) = ([<Limbs>::new(), Limbs::new()], Limbs::<LONGEST>::new());
    let [first, second] = &mut buffers;
    let factor = second.load(short);
    let (limbs, mut end) = (result.zeros(long.len().min(LONGEST).div_ceil(2) + factor.len()), product.len());
    for part in long.rchunks(LONGEST) {
        if end < product.len() {
            may_go_on().then_some(())?;
            limbs.copy_within(LONGEST / 2.., 0);
            limbs[factor.len()..].fill(0);
        }
        let (loaded, mut sum) = (first.load(part), Column::default());
        for (column, limb) in limbs[..loaded.len() + factor.len()].iter_mut().enumerate() {
            sum.add((*limb).into());
            sum.add_of_product(loaded, factor, column);
            *limb = sum.finish();
        }
        store(limbs, &mut product[end - part.len() - short.len()..end]);
        end -= part.len();
    }
    Some(())
}

/// `number` has from 1 to [`LONGEST`] ints, and `square` twice as many.
pub fn square(number: &[u32], square: &mut [u32]) {
    let (mut buffer, mut sum) = (<Limbs>::new(), Column::default());
    let number = buffer.load(number);
    for (column, pair) in square.as_rchunks_mut().1.iter_mut().rev().enumerate() {
        sum.add_of_square(number, column);
        *pair = split(sum.finish());
    }
}

/// Montgomery's product of `first` and `second`, or without that of `first` and itself. All have the same even number
/// of ints, from 2 to [`LONGEST`]. `inverse` times the modulus ends in 64 ones.
pub fn montgomery(first: &[u32], second: Option<&[u32]>, modulus: &[u32], inverse: u64, result: &mut [u32]) {
    let mut buffers = [<Limbs>::new(), Limbs::new(), Limbs::new(), Limbs::new()];
    let [one, other, third, fourth] = &mut buffers;
    let (first, second, modulus) = (one.load(first), second.map(|second| &*other.load(second)), third.load(modulus));
    // These are the multiples of the modulus that make the low half zero. The high half takes the place of each that is
    // no longer needed.
    let (count, limbs, mut sum) = (modulus.len(), fourth.zeros(modulus.len()), Column::default());
    for column in 0..2 * count - 1 {
        match second {
            Some(second) => sum.add_of_product(first, second, column),
            None => sum.add_of_square(first, column),
        }
        if column < count {
            sum.add_products(&limbs[..column], &modulus[..=column]);
            limbs[column] = (sum.0 as u64).wrapping_mul(inverse);
            sum.add_product(limbs[column], modulus[0]);
            sum.finish();
        } else {
            sum.add_products(&limbs[column + 1 - count..], modulus);
            limbs[column - count] = sum.finish();
        }
    }
    limbs[count - 1] = sum.finish();
    // The modulus is subtracted once, if the sum is not below it. The time does not tell which.
    let mut borrow = false;
    for (difference, (limb, &subtrahend)) in first.iter_mut().zip(limbs.iter().zip(&*modulus)) {
        (*difference, borrow) = limb.borrowing_sub(subtrahend, borrow);
    }
    let keeps = core::hint::black_box(u64::from(borrow & (sum.finish() == 0)).wrapping_neg());
    limbs.iter_mut().zip(first).for_each(|(limb, difference)| *limb = *limb & keeps | *difference & !keeps);
    store(limbs, result);
}

/// Adds `factor` times `number` to `total`, which has as many ints, or subtracts it. Gives what is carried or borrowed.
pub fn add_multiple<const SUBTRACTS: bool>(total: &mut [u32], number: &[u32], factor: u32) -> u32 {
    let mut carry = 0;
    let mut step = |total: u64, limb: u64| {
        // The chain from one step to the next is only the last addition.
        let (low, high) = limb.carrying_mul(factor.into(), 0);
        let apply = if SUBTRACTS { u64::overflowing_sub } else { u64::overflowing_add };
        let (partial, first) = apply(total, low);
        let (result, second) = apply(partial, carry);
        carry = high + u64::from(first) + u64::from(second);
        result
    };
    let ((total_top, total), (top, number)) = (total.as_rchunks_mut(), number.as_rchunks());
    total
        .iter_mut()
        .rev()
        .zip(number.iter().rev())
        .for_each(|(total, pair)| *total = split(step(join(total), join(pair))));
    let ([total], &[top]) = (total_top, top) else { return carry as u32 };
    let [high, low] = split(step((*total).into(), top.into()));
    *total = low;
    if SUBTRACTS { high.wrapping_neg() } else { high }
}

/// Each int of `shifted` gets the bits that lie `distance`, from 1 to 31, further on in `number`, which has one more.
pub fn shift(number: &[u32], distance: u32, shifted: &mut [u32]) {
    crate::widest(
        #[inline(always)]
        || {
            let pairs = number.iter().zip(&number[1..]);
            shifted.iter_mut().zip(pairs).for_each(|(to, (high, low))| *to = high << distance | low >> (32 - distance));
        },
    );
}
