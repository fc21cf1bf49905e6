//! Work on whole arrays: calls of the runtime's functions for it, and the short cases that need no call.

use ibrik_classfile::bytecode::{BinaryOperation, Condition};
use ibrik_classfile::{BasicType, Kind};
use ibrik_heap::{ARRAY_LENGTH_OFFSET, Decorators, array_base_offset};
use ibrik_runtime::Class;
use ibrik_runtime::compiled::bulk::{self, Bulk, REFUSED};
use ibrik_runtime::thread::PART_LENGTH;
use smallvec::SmallVec;

use super::control::RARE;
use super::facts::Type;
use super::intrinsics::{FallBack, Outcome};
use super::{Builder, Flow};
use crate::ir::{Access, NodeId, Op, Order, Place, Test};

const AT_MOST: Test = Test { condition: Condition::LessOrEqual, order: Order::Unsigned };

/// An array whose length is known and no more than this is copied element by element.
const FEW_ELEMENTS: i64 = 8;
/// A copy of primitives whose size is known and no more than this needs no call.
const FEW_BYTES: i64 = 32;

impl Builder<'_> {
    /// Whether code of this method has been left fewer than so many times at the running instruction.
    pub(super) fn has_failed_less_than(&self, times: u8) -> bool {
        self.request.speculates && self.request.failures_at(self.scope.method, self.scope.index) < times
    }

    /// Goes on with the result of `attempt` if its test holds, and else makes the call after all. Until that has been
    /// needed here it is left to the interpreter, since even a call that is never made spoils what is known of memory.
    pub(super) fn unless_refused(
        &mut self,
        attempt: impl FnOnce(&mut Self) -> ((Test, NodeId, NodeId), Option<NodeId>),
        fall_back: impl FallBack,
    ) -> Outcome {
        if !self.has_failed_less_than(1) {
            let (test, result) = attempt(self);
            return self.choose(test, 1.0 - RARE, |_| Ok(result), fall_back);
        }
        self.path.guard_state = None;
        let state = self.guard_state();
        let ((test, left, right), result) = attempt(self);
        self.path.guard_state = Some(state);
        self.guard(test, left, right)?;
        self.path.guard_state = None;
        Ok(result)
    }

    fn call_bulk(&mut self, bulk: Bulk, arguments: &[NodeId]) -> ((Test, NodeId, NodeId), NodeId) {
        let result = self.append(Op::Bulk(bulk), Some(Kind::Long), arguments, None);
        ((Test::NOT_EQUAL, result, self.graph.constant(Kind::Long, REFUSED as u64)), result)
    }

    pub(super) fn bulk(
        &mut self,
        bulk: Bulk,
        arguments: &[NodeId],
        result: BasicType,
        fall_back: impl FallBack,
    ) -> Outcome {
        let attempt = |this: &mut Self| {
            let (is_done, answer) = this.call_bulk(bulk, arguments);
            let result = match result {
                BasicType::Void => None,
                BasicType::Reference => {
                    arguments.iter().copied().rfind(|&each| this.graph.kind(each) == Kind::Reference)
                }
                _ => Some(this.convert(answer, BasicType::Int)),
            };
            (is_done, result)
        };
        self.unless_refused(attempt, fall_back)
    }

    /// Compares the bytes of two strings. Three words cover most, which may overlap each other and the header.
    pub(super) fn equal_strings(&mut self, bulk: Bulk, arrays: &[NodeId], fall_back: impl FallBack) -> Outcome {
        use BinaryOperation::*;
        const WORD: i64 = size_of::<u64>() as i64;
        const START: i64 = array_base_offset(0) as i64;
        const LENGTH: i64 = ARRAY_LENGTH_OFFSET as i64;
        let lengths = [self.length(arrays[0])?, self.length(arrays[1])?];
        let length = lengths[usize::from(self.graph.bits(lengths[1]).is_some())];
        let by_words = |this: &mut Self| {
            let (length, lowest) =
                (this.convert(length, BasicType::Long), this.graph.constant(Kind::Long, LENGTH as u64));
            let last = this.binary_with(Add, length, START - WORD);
            let first = this.select((Test::signed(Condition::Less), last, lowest), last, lowest);
            let middle = this.binary_with(Add, last, -WORD);
            let middle = this.select((Test::AT_LEAST, middle, first), middle, first);
            let zero = this.graph.constant(Kind::Long, 0);
            let (mut difference, offsets) = (zero, [first, middle, last]);
            for (_, &offset) in offsets.iter().enumerate().filter(|&(at, offset)| !offsets[..at].contains(offset)) {
                let access = Access { place: Place::Raw, basic_type: BasicType::Long, decorators: Decorators::PLAIN };
                let [one, other] = [0, 1].map(|which| this.load(access, &[arrays[which], offset]));
                let differing = this.binary(Xor, one, other);
                difference = this.binary(Or, difference, differing);
            }
            // What comes before the length is not alike in equal arrays.
            let unwanted = this.binary(Subtract, lowest, first);
            let unwanted = this.convert(unwanted, BasicType::Int);
            let unwanted = this.binary_with(Multiply, unwanted, 8);
            let difference = this.binary(UnsignedShiftRight, difference, unwanted);
            Ok(Some(this.truth((Test::EQUAL, difference, zero))))
        };
        let of_same_length = |this: &mut Self| {
            let is_short = (Test::signed(Condition::LessOrEqual), length, this.int((LENGTH + 3 * WORD - START) as i32));
            this.choose(is_short, 0.9, by_words, |this| this.bulk(bulk, arrays, BasicType::Boolean, fall_back))
        };
        self.choose((Test::EQUAL, lengths[0], lengths[1]), 0.6, of_same_length, |this| Ok(Some(this.int(0))))
    }

    /// Builds `at_once` if the length is no more than one part.
    fn if_one_part(
        &mut self,
        length: NodeId,
        at_once: impl FnOnce(&mut Self) -> Outcome,
        fall_back: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let (test, left, right) = (Test::BELOW, length, self.int(PART_LENGTH as i32));
        if !self.has_failed_less_than(1) {
            return self.choose((test, left, right), 1.0 - RARE, at_once, fall_back);
        }
        self.path.guard_state = None;
        self.guard(test, left, right)?;
        at_once(self)
    }

    /// `StringUTF16.toBytes`, of an array of chars, a start and a length.
    pub(super) fn chars_to_bytes(&mut self, arguments: &[NodeId], fall_back: impl FallBack) -> Outcome {
        let at_once = |this: &mut Self| {
            let class = this.primitive_array_class(BasicType::Byte);
            let size = this.binary_with(BinaryOperation::Multiply, arguments[2], 2);
            let (bytes, end) =
                (this.new_array(class, size, None)?, this.binary(BinaryOperation::Add, arguments[1], arguments[2]));
            let arguments = [bytes, this.int(0), arguments[0], arguments[1], end];
            this.unless_refused(|this| (this.call_bulk(bulk::chars_to_bytes(), &arguments).0, Some(bytes)), fall_back)
        };
        self.if_one_part(arguments[2], at_once, fall_back)
    }

    pub(super) fn clone_array(&mut self, array: NodeId, bound: &'static Class, fall_back: impl FallBack) -> Outcome {
        let (length, zero) = (self.length(array)?, self.int(0));
        self.copy_array(array, bound, [zero, length], fall_back)
    }

    /// `Arrays.copyOf` and `copyOfRange`, for an array of this class. The interpreter throws.
    pub(super) fn copy_of(
        &mut self,
        arguments: &[NodeId],
        declared: Type,
        fall_back: impl FallBack,
    ) -> Option<Outcome> {
        let array = arguments[0];
        self.learn_type(self.path.block, array, declared);
        let bound = self.type_of(array).class.filter(|class| class.is_array());
        let bound = bound.filter(|_| !self.may_be_flat_array(array))?;
        let range = match arguments[1..] {
            [from, end] => [from, self.binary(BinaryOperation::Subtract, end, from)],
            _ => [self.int(0), arguments[1]],
        };
        let checked = self.length(array).and_then(|length| self.guard(AT_MOST, range[0], length));
        Some(checked.and_then(|()| self.copy_array(array, bound, range, fall_back)))
    }

    /// Makes an array of the same class and this length, with the elements that there are from `start` on.
    fn copy_array(
        &mut self,
        array: NodeId,
        bound: &'static Class,
        [start, length]: [NodeId; 2],
        fall_back: impl FallBack,
    ) -> Outcome {
        let at_once = |this: &mut Self| -> Flow<_> {
            let (class, end, zero) = (this.class_of(array), this.length(array)?, this.int(0));
            let left = this.binary(BinaryOperation::Subtract, end, start);
            let count = this.select((Test::signed(Condition::Less), left, length), left, length);
            let copy = this.new_array(class, length, Some(bound))?;
            match (this.graph.integer(count), bound.component().map(Class::basic_type)) {
                (Some(count @ ..=FEW_ELEMENTS), Some(element)) if element != BasicType::Boolean => {
                    for index in 0..count {
                        let (access, from) =
                            (Access::element(element), this.binary_with(BinaryOperation::Add, start, index));
                        let (value, to) = (this.load(access, &[array, from]), this.int(index as i32));
                        this.store(access, &[copy, to], value);
                    }
                }
                _ => _ = this.try_array_copy(&[array, start, copy, zero, count]),
            }
            Ok(Some(copy))
        };
        let in_parts = |this: &mut Self| {
            Ok(fall_back(this)?.map(|copy| this.define_type(copy, Type { is_non_null: true, ..this.type_of(array) })))
        };
        self.if_one_part(length, at_once, in_parts)
    }

    /// For the arguments of `System.arraycopy`, the logarithm of the element size if both arrays have one primitive type.
    fn primitive_shift(&self, arguments: &[NodeId]) -> Option<u32> {
        let [source, destination] = [arguments[0], arguments[2]].map(|array| self.type_of(array).class);
        let class = source.filter(|class| source == destination && class.component().is_some_and(Class::is_primitive));
        class.map(|class| class.shape().element_shift())
    }

    fn try_array_copy(&mut self, arguments: &[NodeId]) -> NodeId {
        self.append(Op::TryArrayCopy(self.primitive_shift(arguments)), Some(Kind::Int), arguments, None)
    }

    pub(super) fn array_copy(&mut self, arguments: &[NodeId], fall_back: impl FallBack) -> Outcome {
        self.non_null(arguments[0])?;
        self.non_null(arguments[2])?;
        if let Some((shift, count)) = self.primitive_shift(arguments).zip(self.graph.integer(arguments[4]))
            && (1..=FEW_BYTES).contains(&(count << shift))
        {
            return self.copy_few(arguments, shift, count).map(|()| None);
        }
        self.unless_refused(|this| ((Test::NOT_EQUAL, this.try_array_copy(arguments), this.int(0)), None), fall_back)
    }

    /// Copies in pieces of one size, of which the last may overlap the one before. It loads them all first, since the
    /// ranges may overlap too.
    fn copy_few(&mut self, arguments: &[NodeId], shift: u32, count: i64) -> Flow {
        let mut starts = [arguments[1], arguments[3]];
        for (array, start) in [arguments[0], arguments[2]].into_iter().zip(&mut starts) {
            let (length, zero) = (self.length(array)?, self.int(0));
            let last = self.binary_with(BinaryOperation::Subtract, length, count);
            self.guard(Test::AT_LEAST, last, zero)?;
            self.guard(AT_MOST, *start, last)?;
            let index = self.convert(*start, BasicType::Long);
            *start = self.binary_with(BinaryOperation::ShiftLeft, index, shift.into());
        }
        let size = count << shift;
        let width = size.ilog2().min(3);
        let basic_type = [BasicType::Byte, BasicType::Short, BasicType::Int, BasicType::Long][width as usize];
        let access = Access { place: Place::Raw, basic_type, decorators: Decorators::IS_ARRAY };
        let offsets = (0..size).step_by(1 << width).map(|offset| offset.min(size - (1 << width)));
        let place = |this: &mut Self, array: NodeId, start: NodeId, offset: i64| {
            [array, this.binary_with(BinaryOperation::Add, start, array_base_offset(shift) as i64 + offset)]
        };
        let load = |offset| {
            let from = place(self, arguments[0], starts[0], offset);
            self.load(access, &from)
        };
        let pieces: SmallVec<[_; 4]> = offsets.clone().map(load).collect();
        for (offset, piece) in offsets.zip(pieces) {
            let to = place(self, arguments[2], starts[1], offset);
            self.store(access, &to, piece);
        }
        Ok(())
    }
}
