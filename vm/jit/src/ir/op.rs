//! The operations of the graph. Classes and methods are values too: ints that hold their addresses.

use ibrik_classfile::bytecode::{BinaryOperation, Condition};
use ibrik_classfile::{BasicType, Kind};
use ibrik_heap::{Decorators, Scalar};
use ibrik_runtime::compiled::Service;
use ibrik_runtime::compiled::bulk::Bulk;
use ibrik_runtime::intrinsics::{Math, UnsafeOperation};
use ibrik_runtime::{Class, Field, arithmetic};

/// How a test orders its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// Also for references, which are only equal or not.
    Signed,
    Unsigned,
    /// With the test's result if either is NaN.
    Float(bool),
}

/// A comparison of two values. It is part of whatever uses it, so it is never a value that needs a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    pub condition: Condition,
    pub order: Order,
}

impl Test {
    pub const EQUAL: Self = Self::signed(Condition::Equal);
    pub const NOT_EQUAL: Self = Self::signed(Condition::NotEqual);
    pub const AT_LEAST: Self = Self::signed(Condition::GreaterOrEqual);
    pub const BELOW: Self = Self { condition: Condition::Less, order: Order::Unsigned };

    pub const fn signed(condition: Condition) -> Self {
        Self { condition, order: Order::Signed }
    }

    pub fn negated(self) -> Self {
        let order = if let Order::Float(unordered) = self.order { Order::Float(!unordered) } else { self.order };
        Self { condition: self.condition.negated(), order }
    }

    pub fn negated_unless(self, keep: bool) -> Self {
        if keep { self } else { self.negated() }
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> Self {
        let condition = match self.condition {
            Condition::Less => Condition::Greater,
            Condition::Greater => Condition::Less,
            Condition::LessOrEqual => Condition::GreaterOrEqual,
            Condition::GreaterOrEqual => Condition::LessOrEqual,
            symmetric => symmetric,
        };
        Self { condition, ..self }
    }

    /// Its result for two constants.
    pub fn holds(self, kind: Kind, left: u64, right: u64) -> bool {
        const UNORDERED: i8 = 2;
        let sign = if kind == Kind::Int { 1 << 31 } else { 1 << 63 };
        let flip = if self.order == Order::Unsigned { sign } else { 0 };
        match (arithmetic::compare(kind, UNORDERED, left ^ flip, right ^ flip), self.order) {
            (order, Order::Float(unordered)) if order == UNORDERED.into() => unordered,
            (order, _) => self.condition.holds(order, 0),
        }
    }
}

/// Which memory an access touches. Two accesses can overlap only if their places are equal or one is raw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Of the first input, which for a static field is the mirror. With the offset, which may lie within a flat field.
    Field(&'static Field, u32),
    /// The leaf at this offset of an element of a flat array of this value type, and an index.
    Flat(&'static Class, u32),
    /// Of an array with elements of this type, and an index. `Byte` stands for boolean too.
    Element(BasicType),
    /// An object or null, and a long offset.
    Raw,
}

impl Place {
    /// The number of inputs that name it.
    pub fn inputs(self) -> usize {
        if matches!(self, Self::Field(..)) { 1 } else { 2 }
    }

    /// From the start of the object or of the element.
    pub fn offset(self) -> u32 {
        if let Self::Field(_, offset) | Self::Flat(_, offset) = self { offset } else { 0 }
    }

    /// Whether it is part of a buffered value.
    pub fn is_immutable(self) -> bool {
        matches!(self, Self::Field(field, _) if field.class().is_value() && !field.is_static())
    }
}

/// A heap access. It stays one node until lowering, where the collector's barrier set expands it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub place: Place,
    pub basic_type: BasicType,
    pub decorators: Decorators,
}

impl Access {
    /// A char of a UTF-16 string. It has no range check, and any test before it may be what keeps it in range.
    pub const STRING_CHAR: Self = Self { basic_type: BasicType::Char, ..Self::element(BasicType::Byte) };

    pub fn field(field: &'static Field) -> Self {
        Self {
            place: Place::Field(field, field.offset()),
            basic_type: field.basic_type(),
            decorators: if field.is_call_site_target() { Decorators::OPAQUE } else { field.decorators() },
        }
    }

    pub const fn element(basic_type: BasicType) -> Self {
        Self { place: Place::Element(basic_type), basic_type, decorators: Decorators::IS_ARRAY }
    }

    /// Whether the compiler may reuse or move it.
    pub fn is_plain(self) -> bool {
        self.place != Place::Raw
            && (self.decorators - Decorators::IS_ARRAY - Decorators::NOT_NULL - Decorators::IS_NULL).is_empty()
    }
}

/// A wrapper of integers whose `valueOf` shares so many boxes, from the value `lowest` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Boxing {
    pub field: &'static Field,
    pub lowest: i32,
    pub count: u32,
}

/// Where a variant lists nothing, its inputs are those of the bytecode. Checks are separate nodes that come before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Constants belong to no block. The only reference among them is null.
    Constant(u64),
    /// The object at this position of the compilation's constants.
    Object(u32),
    /// An object that is not made, by its position among the graph's shapes; its inputs are its fields. It belongs to
    /// no block, and in a finished graph only states name it.
    Virtual(u32),
    Parameter(u16),
    /// One input for each predecessor.
    Phi,

    Binary(BinaryOperation),
    Negate,
    Convert(BasicType),
    /// Gives -1, 0 or 1, and this for NaN.
    ThreeWay(i8),
    Math(Math),
    /// The two operands of the test, the value if it holds, and the value if not.
    Select(Test),
    /// Its input as a value of its own. A constant is otherwise made anew for each use.
    Copy,
    /// The loop at this position of the graph's loops of vectors. Gives the number of turns that it has done.
    Vectorized(u32),
    /// The result of the reduction at this position of the loop of vectors that is its input.
    Reduced(u32),

    ArrayLength,
    ClassOf,
    /// What never changes at this offset of a class: an ancestor, a flag, a method of its vtable.
    ClassPart(u32, Scalar),
    /// The array class of a class, or 0 if there is none yet.
    ArrayClassOf,
    /// The `java.lang.Class` of a class.
    Mirror,
    /// Of two classes; gives 1 or 0.
    IsSubtype,
    IdentityHash,
    /// `==` for a value and any reference; gives 1 or 0.
    AreSubstitutable,
    CurrentThread,
    /// The method that a call of the second input reaches in the class that is the first.
    SelectMethod,

    Load(Access),
    /// The place, and then the value.
    Store(Access),
    /// The place, for a comparison the expected value, and then the operand. Gives the old value.
    Update(UnsafeOperation, Access),
    /// Whether the referent of the first input is the second; gives 1 or 0. A referent that is not kept alive must not
    /// be a value of its own, which might live across a safepoint.
    RefersTo(Access),
    Fence(Decorators),
    /// A constructor with final fields has ended, where stores need fences. It goes with its input, if it has one and
    /// that does not escape.
    Freeze,
    /// `System.arraycopy` of two objects, if it cannot fail. Gives 1 if it copied. With the logarithm of the element
    /// size if both are known to be arrays of one primitive type.
    TryArrayCopy(Option<u32>),
    /// It takes the arguments of the method that it stands for, and gives a long.
    Bulk(Bulk),

    New(&'static Class),
    /// The array class and the length. With the logarithm of the element size, if that is known.
    NewArray(Option<u32>),
    /// `valueOf`: takes the primitive and the array of the shared boxes.
    Box(Boxing),
    /// Begins a loan of this class, at this offset of the thread's area.
    Loan(&'static Class, u32),
    /// Gives its input, or null if that is a loan. It must stay before the next call.
    Owned,
    MonitorEnter,
    /// If it has a state, it deoptimises unless the thread holds the object.
    MonitorExit,
    KeepAlive,

    /// The method, and then its arguments. If it catches, [`Op::TakeException`] follows.
    Call {
        catches: bool,
    },
    Service {
        service: Service,
        catches: bool,
    },
    /// Gives what the call before it threw, or null.
    TakeException,
    /// A safepoint, which at the entry also checks the stack.
    Poll {
        checks_stack: bool,
    },
    /// Deoptimises unless the test holds.
    Guard {
        test: Test,
        is_hoisted: bool,
    },

    Goto,
    /// To the first successor if the test holds. Until escape analysis it may have a state, for objects made after it.
    Branch(Test),
    /// By the table at this position of the graph's, or else to the last successor.
    Switch(u32),
    Return,
    Deoptimize,
    /// Follows a call that always throws.
    Unreachable,
}

impl Op {
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Constant(_) | Self::Object(_))
    }

    /// Whether it may run anywhere, even where its result is not wanted.
    pub fn is_total(self) -> bool {
        match self {
            Self::Binary(operation) => !matches!(operation, BinaryOperation::Divide | BinaryOperation::Remainder),
            _ => matches!(
                self,
                Self::Negate
                    | Self::Convert(_)
                    | Self::ThreeWay(_)
                    | Self::Math(_)
                    | Self::Select(_)
                    | Self::Copy
                    | Self::CurrentThread
            ),
        }
    }

    /// Whether its result depends only on its inputs. It may still rely on the checks before it.
    pub fn is_function(self) -> bool {
        self.is_total()
            || matches!(
                self,
                Self::Binary(_)
                    | Self::ArrayLength
                    | Self::ClassOf
                    | Self::ClassPart(..)
                    | Self::Mirror
                    | Self::IsSubtype
                    | Self::IdentityHash
            )
    }

    /// Whether it can go if nothing uses its result.
    pub fn is_removable(self) -> bool {
        match self {
            Self::Load(access) => access.is_plain(),
            _ => {
                self.is_function()
                    || matches!(
                        self,
                        Self::Phi | Self::Parameter(_) | Self::ArrayClassOf | Self::New(_) | Self::Box(_) | Self::Owned
                    )
            }
        }
    }

    /// Whether no register survives it.
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call { .. } | Self::Service { .. })
    }

    /// Whether a collection may happen in it, with the frame still needed afterwards.
    pub fn is_safepoint(self) -> bool {
        self.is_call()
            || matches!(
                self,
                Self::New(_)
                    | Self::NewArray(_)
                    | Self::Box(_)
                    | Self::MonitorEnter
                    | Self::SelectMethod
                    | Self::Poll { .. }
            )
    }

    /// What it does to the values that earlier loads have read.
    pub fn effect(self) -> Effect {
        match self {
            Self::Load(access) if access.decorators.intersects(Decorators::ACQUIRE | Decorators::VOLATILE) => {
                Effect::Anything
            }
            Self::Store(access) if access.is_plain() => Effect::Writes(access.place),
            Self::Store(Access { place: Place::Raw, decorators: Decorators::IS_ARRAY, .. }) => Effect::WritesElements,
            Self::Bulk(Bulk { writes_fields: true, .. }) => Effect::Anything,
            Self::TryArrayCopy(_) | Self::Bulk(Bulk { writes: true, .. }) => Effect::WritesElements,
            Self::Store(_) | Self::Update(..) | Self::Fence(_) | Self::MonitorEnter | Self::MonitorExit => {
                Effect::Anything
            }
            Self::Vectorized(_) => Effect::Anything,
            _ if self.is_call() => Effect::Anything,
            _ => Effect::None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    Writes(Place),
    WritesElements,
    Anything,
}

impl Effect {
    pub fn may_change(self, place: Place) -> bool {
        match self {
            Self::None => false,
            Self::Writes(written) => written == place,
            Self::WritesElements => matches!(place, Place::Element(_) | Place::Flat(..)),
            Self::Anything => true,
        }
    }
}
