//! The interpreter's loop.
//!
//! The instruction and stack pointers live in registers. They are saved to the frame before anything that can reach a
//! safepoint, while the operands are still on the stack, so the collector sees the frame as it is before an
//! instruction.

use ibrik_classfile::bytecode::{BinaryOperation as Operation, Instruction};
use ibrik_classfile::{BasicType, Kind};
use ibrik_heap::{Decorators, ObjectRef, array_base_offset};
use smallvec::SmallVec;

use super::calls::{Admission, admit, begin};
use super::op::{Code, OpCell, Symbolic};
use super::profile::{self, ArrayProfile, Pair, TypeSite};
use super::quicken::quicken;
use super::{Frame, values};
use crate::compiled::{self, LoopOutcome};
use crate::link::handles::Adapter;
use crate::link::members::GuardedCall;
use crate::memory::metadata::widen;
use crate::object::access;
use crate::object::handle::Root;
use crate::thread::monitor;
use crate::thread::publication::{order_stores, published};
use crate::{Class, Field, Local, Method, Object, Result, Thread, arithmetic, vm};

/// Runs the top frame, and what it calls, until the frame above `base` returns or anything throws.
///
/// # Safety
/// There are frames above `base`, all interpreted, and their code is verified or the JDK's.
pub(super) unsafe fn execute(thread: &Thread, base: *mut Frame) -> Result<u64> {
    // SAFETY: verified code gives each instruction operands of the right types within the frame, an instruction names
    // only what its code says, and no raw reference is used after a safepoint without being read again from a slot.
    unsafe {
        let barriers = vm().heap.barriers();
        let (mut frame, mut pc, mut sp, mut locals): (*mut Frame, *const OpCell, *mut u64, *mut u64);
        let mut sites: *const Pair;

        macro_rules! switch_to {
            ($frame:expr) => {{
                frame = $frame;
                (pc, sp, locals, sites) =
                    ((*frame).pc, (*frame).sp, (*frame).locals, (*frame).routine().sites.as_ptr());
            }};
        }
        switch_to!(thread.top_frame.get());

        'next: loop {
            let mut op = (*pc).get();

            macro_rules! save {
                () => {
                    ((*frame).pc, (*frame).sp) = (pc, sp)
                };
            }
            macro_rules! throw {
                ($thrown:expr) => {{
                    save!();
                    return Err($thrown);
                }};
            }
            /// The slot so many below the top, counted from 1.
            macro_rules! top {
                ($depth:expr) => {
                    *sp.sub($depth as usize)
                };
            }
            macro_rules! next {
                ($step:expr) => {{
                    pc = pc.add($step);
                    continue 'next;
                }};
            }
            /// Pops slots, pushes a value that takes `$pushed` slots, and goes on.
            macro_rules! replace {
                ($popped:expr, $pushed:expr, $value:expr) => {{
                    let value: u64 = $value;
                    sp = sp.sub($popped as usize);
                    *sp = value;
                    sp = sp.add($pushed as usize);
                    next!(1)
                }};
            }
            macro_rules! pop {
                ($popped:expr) => {{
                    sp = sp.sub($popped as usize);
                    next!(1)
                }};
            }
            macro_rules! object {
                ($slot:expr) => {
                    match ObjectRef::from_address($slot as usize) {
                        Some(object) => object,
                        None => throw!(thread.null_pointer()),
                    }
                };
            }
            macro_rules! binary {
                ($operation:ident, $kind:ident) => {{
                    let (operation, slots) = (Operation::$operation, Kind::$kind.slots());
                    let right = if operation.is_shift() { 1 } else { slots };
                    match arithmetic::binary(operation, Kind::$kind, top!(slots + right), top!(right)) {
                        Some(result) => replace!(slots + right, slots, result),
                        None => throw!(thread.division_by_zero()),
                    }
                }};
            }
            macro_rules! convert {
                ($from:expr, $to:expr) => {
                    replace!($from.slots(), $to.slots(), arithmetic::convert($from, $to, top!($from.slots())))
                };
            }
            macro_rules! compare {
                ($kind:expr) => {{
                    let slots = $kind.slots();
                    replace!(
                        2 * slots,
                        1,
                        arithmetic::compare($kind, op.b() as i8, top!(2 * slots), top!(slots)) as u64
                    )
                }};
            }
            macro_rules! shuffle {
                ($instruction:ident) => {{
                    const SHUFFLE: (usize, &[usize]) = Instruction::$instruction.shuffle().unwrap();
                    sp = sp.sub(SHUFFLE.0);
                    let old = sp.cast::<[u64; SHUFFLE.0]>().read();
                    for &source in SHUFFLE.1 {
                        *sp = old[source];
                        sp = sp.add(1);
                    }
                    next!(1)
                }};
            }
            /// The place of the element whose array lies at `$depth`, under its index.
            macro_rules! element {
                ($depth:expr, $basic_type:expr) => {{
                    let (array, index) = (object!(top!($depth)), top!($depth - 1) as u32 as usize);
                    if index >= array.array_length() {
                        throw!(thread.index_out_of_bounds(index as i32, array.array_length()));
                    }
                    let offset = match $basic_type.primitive_size() {
                        Some(size) => array_base_offset(size.ilog2()) + index * size as usize,
                        None => barriers.element_offset(index),
                    };
                    (array.address() as u64, offset as u64)
                }};
            }
            macro_rules! array_load {
                ($basic_type:expr) => {{
                    let (array, offset) = element!(2, $basic_type);
                    replace!(
                        2,
                        $basic_type.slots(),
                        access::load(barriers, $basic_type, Decorators::IS_ARRAY, array, offset)
                    )
                }};
            }
            macro_rules! array_store {
                ($basic_type:expr, |$array:ident, $value:ident| $stored:expr) => {{
                    let slots = $basic_type.slots();
                    let place = element!(slots + 2, $basic_type);
                    let ($array, $value) = (ObjectRef::from_address_unchecked(place.0 as usize), top!(slots));
                    access::store(barriers, $basic_type, Decorators::IS_ARRAY, place, $stored);
                    pop!(slots + 2)
                }};
            }
            macro_rules! get_field {
                ($basic_type:expr, $decorators:expr) => {{
                    let holder = object!(top!(1)).address() as u64;
                    replace!(
                        1,
                        $basic_type.slots(),
                        access::load(barriers, $basic_type, $decorators, holder, op.b().into())
                    )
                }};
            }
            macro_rules! put_field {
                ($basic_type:expr, $decorators:expr) => {{
                    let slots = $basic_type.slots();
                    let holder = object!(top!(slots + 1)).address() as u64;
                    access::store(barriers, $basic_type, $decorators, (holder, op.b().into()), top!(slots));
                    pop!(slots + 1)
                }};
            }
            macro_rules! load_and_get {
                ($basic_type:expr) => {{
                    let holder = *locals.add(op.a().into());
                    if holder == 0 {
                        replace!(0, 1, 0)
                    }
                    pc = pc.add(1);
                    replace!(0, 1, access::load(barriers, $basic_type, Decorators::PLAIN, holder, op.b().into()))
                }};
            }
            macro_rules! get_static {
                ($basic_type:expr) => {{
                    let mirror = widen::<Class>(op.b()).mirror_root().word();
                    let value = access::load(barriers, $basic_type, Decorators::PLAIN, mirror, op.a().into());
                    replace!(0, $basic_type.slots(), value)
                }};
            }
            macro_rules! counters {
                () => {
                    &*sites.add(op.a().into())
                };
            }
            /// Whether the array at `$depth` is flat. Once that can be, the profile hears of every array.
            macro_rules! is_flat {
                ($depth:expr) => {
                    vm().has_value_types() && {
                        let class = Class::of(object!(top!($depth)));
                        ArrayProfile::record(counters!(), class);
                        class.is_flat_array()
                    }
                };
            }
            macro_rules! are_same {
                () => {
                    top!(2) == top!(1) || vm().has_value_types() && values::are_substitutable(sp)
                };
            }
            macro_rules! type_site {
                () => {
                    &*sites.add(op.a().into()).cast::<TypeSite>()
                };
            }
            /// The class of the object on top. Null ends the instruction, as its own result.
            macro_rules! tested_class {
                () => {{
                    let Some(class) = ObjectRef::from_address(top!(1) as usize).map(Class::of) else {
                        type_site!().record_null();
                        next!(1)
                    };
                    type_site!().record(class.address());
                    class
                }};
            }
            /// Puts an adapter's appendix after the arguments, and gives its method and the slots to pop.
            macro_rules! adapted {
                () => {{
                    profile::count(&counters!()[0]);
                    let adapter = widen::<Adapter>(op.b());
                    *sp = adapter.appendix.word();
                    (adapter.method, op.x())
                }};
            }
            /// Hands `$value` to the caller of the frame that was just popped.
            macro_rules! return_to_caller {
                ($value:expr, $slots:expr) => {{
                    let (value, caller) = ($value, thread.top_frame.get());
                    if caller == base {
                        return Ok(value);
                    }
                    switch_to!(caller);
                    replace!(0, $slots, value)
                }};
            }
            macro_rules! leave {
                ($value:expr, $slots:expr) => {{
                    if let Some(object) = ObjectRef::from_address((*frame).monitor as usize) {
                        (*frame).monitor = 0;
                        if !monitor::try_exit(thread, object) {
                            throw!(monitor::not_owner(thread));
                        }
                    }
                    thread.top_frame.set((*frame).previous);
                    return_to_caller!($value, $slots)
                }};
            }

            // The rarer ways to end an instruction share their code. Each gives what the block after it needs.
            'dispatch: loop {
                let (callee, argument_slots): (&'static Method, usize) = 'call: {
                    let distance: isize = 'jump: {
                        macro_rules! branch {
                            ($popped:expr, $condition:expr) => {{
                                let taken = $condition;
                                sp = sp.sub($popped);
                                if taken {
                                    profile::count(&counters!()[0]);
                                    jump!(op.b() as i32 as isize)
                                }
                                profile::count(&counters!()[1]);
                                next!(1)
                            }};
                        }
                        macro_rules! load_and_branch {
                            (|$local:ident| $condition:expr) => {{
                                let $local = *locals.add(op.a().into());
                                pc = pc.add(1);
                                op = (*pc).get();
                                branch!(0, $condition)
                            }};
                        }
                        macro_rules! jump {
                            ($distance:expr) => {{
                                let distance = $distance;
                                if distance > 0 {
                                    next!(distance as usize)
                                }
                                break 'jump distance;
                            }};
                        }
                        macro_rules! int {
                            ($depth:expr) => {
                                (top!($depth) as i32)
                            };
                        }
                        match op.code() {
                            Code::Unresolved => {
                                // A test of null loads no class.
                                if matches!(op.x_as(), Symbolic::CheckCast | Symbolic::InstanceOf) && top!(1) == 0 {
                                    type_site!().record_null();
                                    next!(1)
                                }
                                save!();
                                op = quicken(thread, (*frame).routine(), (*frame).index(), op)?;
                                continue 'dispatch;
                            }
                            Code::Nop => next!(1),
                            Code::Constant => replace!(0, 1, op.b().into()),
                            Code::LongConstant => replace!(0, 2, op.b() as i32 as u64),
                            Code::DoubleConstant => replace!(0, 2, f64::from(f32::from_bits(op.b())).to_bits()),
                            Code::LoadRoot => replace!(0, 1, op.payload::<Root>().word()),
                            Code::LoadRoot2 => replace!(0, 2, op.payload::<Root>().word()),
                            Code::Load => replace!(0, 1, *locals.add(op.b() as usize)),
                            Code::Load2 => replace!(0, 2, *locals.add(op.b() as usize)),
                            Code::Store => {
                                *locals.add(op.b() as usize) = top!(1);
                                pop!(1)
                            }
                            Code::Store2 => {
                                *locals.add(op.b() as usize) = top!(2);
                                pop!(2)
                            }
                            Code::Increment => {
                                let local = locals.add(op.b() as usize);
                                *local = (*local).wrapping_add(op.a() as i16 as u64);
                                next!(1)
                            }
                            Code::LoadLoad => {
                                (*sp, *sp.add(1)) = (*locals.add(op.a().into()), *locals.add(op.b() as usize));
                                sp = sp.add(2);
                                next!(2)
                            }
                            Code::LoadConstant => {
                                (*sp, *sp.add(1)) = (*locals.add(op.a().into()), op.b().into());
                                sp = sp.add(2);
                                next!(2)
                            }
                            Code::StoreLoad => {
                                *locals.add(op.a().into()) = top!(1);
                                top!(1) = *locals.add(op.b() as usize);
                                next!(2)
                            }
                            Code::LoadIfZero => load_and_branch!(|local| local as i32 == 0),
                            Code::LoadIfNotZero => load_and_branch!(|local| local as i32 != 0),
                            Code::LoadIfNull => load_and_branch!(|local| local == 0),
                            Code::LoadIfNotNull => load_and_branch!(|local| local != 0),
                            Code::LoadGetInt => load_and_get!(BasicType::Int),
                            Code::LoadGetReference => load_and_get!(BasicType::Reference),

                            Code::ByteArrayLoad => array_load!(BasicType::Byte),
                            Code::CharArrayLoad => array_load!(BasicType::Char),
                            Code::ShortArrayLoad => array_load!(BasicType::Short),
                            Code::IntArrayLoad => array_load!(BasicType::Int),
                            Code::LongArrayLoad => array_load!(BasicType::Long),
                            Code::ReferenceArrayLoad if is_flat!(2) => {
                                element!(2, BasicType::Reference);
                                save!();
                                replace!(2, 1, values::load_element(thread, sp)?)
                            }
                            Code::ReferenceArrayLoad => array_load!(BasicType::Reference),
                            Code::ByteArrayStore => array_store!(BasicType::Byte, |array, value| {
                                let is_boolean =
                                    Class::of(array).component().unwrap_unchecked().basic_type() == BasicType::Boolean;
                                if is_boolean { value & 1 } else { value }
                            }),
                            Code::ShortArrayStore => array_store!(BasicType::Short, |_array, value| value),
                            Code::IntArrayStore => array_store!(BasicType::Int, |_array, value| value),
                            Code::LongArrayStore => array_store!(BasicType::Long, |_array, value| value),
                            Code::ReferenceArrayStore if is_flat!(3) => {
                                element!(3, BasicType::Reference);
                                save!();
                                values::store_element(thread, sp)?;
                                pop!(3)
                            }
                            Code::ReferenceArrayStore => array_store!(BasicType::Reference, |array, value| {
                                if let Some(class) = ObjectRef::from_address(value as usize).map(Class::of)
                                    && !class.is_subtype_of(Class::of(array).component().unwrap_unchecked())
                                {
                                    throw!(thread.bad_array_store(class));
                                }
                                value
                            }),
                            Code::ArrayLength => replace!(1, 1, object!(top!(1)).array_length() as u64),

                            Code::Pop => pop!(1),
                            Code::Pop2 => pop!(2),
                            Code::Dup => replace!(0, 1, top!(1)),
                            Code::DupX1 => shuffle!(DupX1),
                            Code::DupX2 => shuffle!(DupX2),
                            Code::Dup2 => shuffle!(Dup2),
                            Code::Dup2X1 => shuffle!(Dup2X1),
                            Code::Dup2X2 => shuffle!(Dup2X2),
                            Code::Swap => shuffle!(Swap),

                            Code::IntAdd => binary!(Add, Int),
                            Code::IntSubtract => binary!(Subtract, Int),
                            Code::IntMultiply => binary!(Multiply, Int),
                            Code::IntDivide => binary!(Divide, Int),
                            Code::IntRemainder => binary!(Remainder, Int),
                            Code::IntShiftLeft => binary!(ShiftLeft, Int),
                            Code::IntShiftRight => binary!(ShiftRight, Int),
                            Code::IntUnsignedShiftRight => binary!(UnsignedShiftRight, Int),
                            Code::IntAnd => binary!(And, Int),
                            Code::IntOr => binary!(Or, Int),
                            Code::IntXor => binary!(Xor, Int),
                            Code::LongAdd => binary!(Add, Long),
                            Code::LongSubtract => binary!(Subtract, Long),
                            Code::LongMultiply => binary!(Multiply, Long),
                            Code::LongDivide => binary!(Divide, Long),
                            Code::LongRemainder => binary!(Remainder, Long),
                            Code::LongShiftLeft => binary!(ShiftLeft, Long),
                            Code::LongShiftRight => binary!(ShiftRight, Long),
                            Code::LongUnsignedShiftRight => binary!(UnsignedShiftRight, Long),
                            Code::LongAnd => binary!(And, Long),
                            Code::LongOr => binary!(Or, Long),
                            Code::LongXor => binary!(Xor, Long),
                            Code::FloatAdd => binary!(Add, Float),
                            Code::FloatSubtract => binary!(Subtract, Float),
                            Code::FloatMultiply => binary!(Multiply, Float),
                            Code::FloatDivide => binary!(Divide, Float),
                            Code::FloatRemainder => binary!(Remainder, Float),
                            Code::DoubleAdd => binary!(Add, Double),
                            Code::DoubleSubtract => binary!(Subtract, Double),
                            Code::DoubleMultiply => binary!(Multiply, Double),
                            Code::DoubleDivide => binary!(Divide, Double),
                            Code::DoubleRemainder => binary!(Remainder, Double),
                            Code::Negate => {
                                let kind = op.x_as::<Kind>();
                                replace!(kind.slots(), kind.slots(), arithmetic::negate(kind, top!(kind.slots())))
                            }
                            Code::IntToLong => convert!(Kind::Int, BasicType::Long),
                            Code::LongToInt => convert!(Kind::Long, BasicType::Int),
                            Code::IntToByte => convert!(Kind::Int, BasicType::Byte),
                            Code::IntToChar => convert!(Kind::Int, BasicType::Char),
                            Code::Convert => {
                                let (from, to) =
                                    (op.x_as::<Kind>(), BasicType::from_letter(op.b() as u8).unwrap_unchecked());
                                convert!(from, to)
                            }
                            Code::LongCompare => compare!(Kind::Long),
                            Code::FloatCompare => compare!(Kind::Float),
                            Code::DoubleCompare => compare!(Kind::Double),

                            Code::IfZero => branch!(1, int!(1) == 0),
                            Code::IfNotZero => branch!(1, int!(1) != 0),
                            Code::IfNegative => branch!(1, int!(1) < 0),
                            Code::IfNotNegative => branch!(1, int!(1) >= 0),
                            Code::IfPositive => branch!(1, int!(1) > 0),
                            Code::IfNotPositive => branch!(1, int!(1) <= 0),
                            Code::IfEqual => branch!(2, int!(2) == int!(1)),
                            Code::IfNotEqual => branch!(2, int!(2) != int!(1)),
                            Code::IfLess => branch!(2, int!(2) < int!(1)),
                            Code::IfGreaterOrEqual => branch!(2, int!(2) >= int!(1)),
                            Code::IfGreater => branch!(2, int!(2) > int!(1)),
                            Code::IfLessOrEqual => branch!(2, int!(2) <= int!(1)),
                            Code::IfSame => branch!(2, are_same!()),
                            Code::IfNotSame => branch!(2, !are_same!()),
                            Code::IfNull => branch!(1, top!(1) == 0),
                            Code::IfNotNull => branch!(1, top!(1) != 0),
                            Code::Goto => jump!(op.b() as i32 as isize),
                            Code::Switch => {
                                let routine = (*frame).routine();
                                let (site, key) = (routine.switches.get_unchecked(op.b() as usize), int!(1));
                                let case = site.table.case_of(key).unwrap_or(site.table.targets.len());
                                profile::count(site.counts.get_unchecked(case));
                                sp = sp.sub(1);
                                let target = site.table.targets.get(case).copied().unwrap_or(site.table.default);
                                jump!(routine.ops.as_ptr().add(target as usize).offset_from(pc))
                            }
                            Code::Return => leave!(top!(op.x()), op.x()),
                            Code::ReturnNarrowed => leave!(arithmetic::convert(Kind::Int, op.x_as(), top!(1)), 1),
                            Code::ReturnFrozen => {
                                order_stores();
                                leave!(0, 0)
                            }

                            Code::GetByte => get_field!(BasicType::Byte, Decorators::PLAIN),
                            Code::GetInt => get_field!(BasicType::Int, Decorators::PLAIN),
                            Code::GetLong => get_field!(BasicType::Long, Decorators::PLAIN),
                            Code::GetReference => get_field!(BasicType::Reference, Decorators::PLAIN),
                            Code::PutInt => put_field!(BasicType::Int, Decorators::PLAIN),
                            Code::PutLong => put_field!(BasicType::Long, Decorators::PLAIN),
                            Code::PutReference => put_field!(BasicType::Reference, Decorators::PLAIN),
                            Code::GetField if op.a() == 0 => get_field!(op.x_as::<BasicType>(), Decorators::PLAIN),
                            Code::GetField => get_field!(op.x_as::<BasicType>(), Decorators::VOLATILE),
                            Code::PutField if op.a() == 0 => put_field!(op.x_as::<BasicType>(), Decorators::PLAIN),
                            Code::PutField => put_field!(op.x_as::<BasicType>(), Decorators::VOLATILE),
                            Code::GetStaticByte => get_static!(BasicType::Byte),
                            Code::GetStaticLong => get_static!(BasicType::Long),
                            Code::GetStaticInt => get_static!(BasicType::Int),
                            Code::GetStaticReference => get_static!(BasicType::Reference),
                            Code::GetStatic => {
                                let field = op.payload::<Field>();
                                replace!(0, field.basic_type().slots(), field.load(field.class().mirror()))
                            }
                            Code::PutStatic => {
                                let field = op.payload::<Field>();
                                field.store(field.class().mirror(), top!(field.basic_type().slots()));
                                pop!(field.basic_type().slots())
                            }

                            Code::GetValue | Code::PutValue | Code::WithField => {
                                save!();
                                sp = values::access_field(thread, op, sp)?;
                                next!(1)
                            }
                            Code::PutReferent => {
                                if let Some(class) = ObjectRef::from_address(top!(1) as usize)
                                    .map(Class::of)
                                    .filter(|class| class.is_value())
                                {
                                    throw!(thread.lacks_identity(class, "make a reference to"));
                                }
                                put_field!(BasicType::Reference, Decorators::PLAIN)
                            }

                            Code::InvokeStatic => {
                                profile::count(&counters!()[0]);
                                break 'call (widen(op.b()), op.x());
                            }
                            Code::InvokeDirect => {
                                object!(top!(op.x()));
                                profile::count(&counters!()[0]);
                                break 'call (widen(op.b()), op.x());
                            }
                            Code::Construct => {
                                profile::count(&counters!()[0]);
                                if !Class::of(object!(top!(1))).has_finalizer() {
                                    pop!(1)
                                }
                                break 'call (widen(op.b()), 1);
                            }
                            Code::InvokeVirtual => {
                                let class = Class::of(object!(top!(op.x())));
                                type_site!().record(class.address());
                                break 'call (class.virtual_method(op.b() as usize), op.x());
                            }
                            Code::InvokeInterface => {
                                let class = Class::of(object!(top!(op.x())));
                                type_site!().record(class.address());
                                if let Some(target) = class.selected_before(op.b()) {
                                    break 'call (target, op.x());
                                }
                                save!();
                                break 'call (class.select(thread, widen(op.b()))?, op.x());
                            }
                            Code::InvokeGuardedInterface => {
                                let class = Class::of(object!(top!(op.x())));
                                type_site!().record(class.address());
                                save!();
                                break 'call (widen::<GuardedCall>(op.b()).select(thread, class)?, op.x());
                            }
                            Code::InvokeGuardedSpecial => {
                                let class = Class::of(object!(top!(op.x())));
                                profile::count(&counters!()[0]);
                                save!();
                                break 'call (widen::<GuardedCall>(op.b()).admit(thread, class)?, op.x());
                            }
                            Code::InvokeHandle => {
                                object!(top!(op.x()));
                                break 'call adapted!();
                            }
                            Code::InvokeDynamic => break 'call adapted!(),

                            Code::New => {
                                save!();
                                replace!(0, 1, published(thread.allocate_instance(widen(op.b()))?.address() as u64))
                            }
                            Code::NewArray => {
                                save!();
                                let array = thread.allocate_array(widen(op.b()), int!(1))?;
                                replace!(1, 1, published(array.address() as u64))
                            }
                            Code::NewMultiArray => {
                                save!();
                                let lengths = core::slice::from_raw_parts(sp.sub(op.a().into()), op.a().into());
                                replace!(
                                    op.a(),
                                    1,
                                    new_multi_array(thread, (*frame).routine().method, widen(op.b()), lengths)?
                                )
                            }
                            Code::CheckCast => {
                                let class = tested_class!();
                                if !class.is_subtype_of(widen(op.b())) {
                                    throw!(thread.bad_cast(class, widen(op.b())));
                                }
                                next!(1)
                            }
                            Code::InstanceOf => replace!(1, 1, tested_class!().is_subtype_of(widen(op.b())).into()),
                            Code::Throw => {
                                let exception = object!(top!(1));
                                throw!(thread.throw(&Local::new(thread, exception)))
                            }
                            Code::MonitorEnter => {
                                let object = object!(top!(1));
                                if Class::of(object).is_value() {
                                    throw!(thread.lacks_identity(Class::of(object), "synchronize on"));
                                }
                                if !monitor::try_enter(thread, object) {
                                    save!();
                                    monitor::enter(thread, &Local::new(thread, object));
                                }
                                pop!(1)
                            }
                            Code::MonitorExit => {
                                if !monitor::try_exit(thread, object!(top!(1))) {
                                    throw!(monitor::not_owner(thread));
                                }
                                pop!(1)
                            }
                        }
                    };

                    pc = pc.offset(distance);
                    let routine = (*frame).routine();
                    if !(routine.count_back_edge() || thread.is_asked_to_yield()) {
                        continue 'next;
                    }
                    save!();
                    match compiled::note_hot_loop(thread, frame)? {
                        LoopOutcome::Interpret => switch_to!(thread.top_frame.get()),
                        LoopOutcome::Returned(value) => return_to_caller!(value, routine.method.result().slots()),
                    }
                    continue 'next;
                };

                sp = sp.sub(argument_slots);
                save!();
                let routine = match callee.routine() {
                    Some(routine) if routine.admits_quickly(thread, sp) => routine,
                    _ => match admit(thread, callee)? {
                        Admission::Interpret(routine) => routine,
                        Admission::Returned(value) => replace!(0, callee.result().slots(), value),
                    },
                };
                frame = begin(thread, routine, sp);
                (pc, locals, sp, sites) = (routine.ops.as_ptr(), sp, Frame::stack(frame), routine.sites.as_ptr());
                continue 'next;
            }
        }
    }
}

#[inline(never)]
fn new_multi_array(thread: &Thread, caller: &Method, class: &'static Class, lengths: &[u64]) -> Result<u64> {
    let lengths: SmallVec<[i32; 8]> = lengths.iter().map(|&length| length as i32).collect();
    Ok(published(Object::word(Some(&*thread.new_nested_arrays(class, &lengths, caller.class().states_beliefs())?))))
}
