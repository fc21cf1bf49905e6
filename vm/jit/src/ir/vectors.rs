//! The body of a loop that does several turns at once, one in each lane of its vectors.

use alloc::vec::Vec;

use ibrik_classfile::bytecode::BinaryOperation;
use ibrik_classfile::{BasicType, Kind};
use ibrik_runtime::intrinsics::Math;
use smallvec::SmallVec;

use super::{Op, Test};

pub const VECTOR_BITS: u32 = 128;

/// The position of an input of [`Op::Vectorized`]. The first is the most turns that it may do.
pub type Input = usize;

/// Elements that follow each other in memory, one for each turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    pub base: Input,
    /// For the first turn: an index, or if it is raw, an offset in bytes.
    pub start: Input,
    pub is_raw: bool,
    /// Of an element, in bytes.
    pub size: u32,
    /// Whether it stays at one element instead.
    pub is_fixed: bool,
}

/// A place in a stream, so many bytes from the turn's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub stream: usize,
    pub displacement: i32,
    pub basic_type: BasicType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanewise {
    /// The same in every lane.
    Invariant(Input),
    /// Ones in every lane if the test of two inputs holds.
    InvariantTest(Test, [Input; 2]),
    /// The input in the first turn, and so much more in each next one.
    Series(Input, i64),
    /// What the turns before have made of the reduction at this position.
    Accumulator(usize),
    Load(Element),
    Store(Element),
    /// By the same amount in every lane.
    Shift(BinaryOperation, Input),
    Rotate {
        leftward: bool,
        amount: Input,
    },
    /// Ones in the lanes where the test holds.
    Test(Test),
    /// The second operand where the first has ones, and the third elsewhere.
    Blend,
    /// As for scalars, but [`Math::Minimum`] and [`Math::Maximum`] take integers too.
    Scalar(Op),
}

#[derive(Debug)]
pub struct Step {
    pub op: Lanewise,
    pub kind: Kind,
    /// Positions of earlier steps.
    pub operands: SmallVec<[usize; 3]>,
}

/// How the turns' contributions come together. None depends on their order, except by its factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    /// Each turn multiplies what it is given by this, and adds something.
    Sum(i64),
    Bitwise(BinaryOperation),
    Extreme(Math),
}

impl Fold {
    /// What each turn multiplies by, unless that is one.
    pub fn factor(self) -> Option<i64> {
        match self {
            Self::Sum(factor) if factor != 1 => Some(factor),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Reduction {
    pub fold: Fold,
    pub first: Input,
    /// The step that gives the value for the next turn.
    pub next: usize,
}

#[derive(Debug, Default)]
pub struct VectorLoop {
    pub lanes: u32,
    /// A round of the loop does the steps so many times.
    pub copies: u32,
    /// Ints have only so many bits, where the others cannot matter.
    pub int_bits: u32,
    /// Whether the streams go toward lower addresses.
    pub descends: bool,
    pub streams: Vec<Stream>,
    pub steps: Vec<Step>,
    pub reductions: Vec<Reduction>,
    /// The accesses, the earlier first, that may be too close to each other for vectors, which only a run shows.
    pub hazards: Vec<[Element; 2]>,
}

impl VectorLoop {
    pub fn lane_bits(&self, kind: Kind) -> u32 {
        match kind {
            Kind::Int => self.int_bits,
            Kind::Float => 32,
            _ => 64,
        }
    }
}
