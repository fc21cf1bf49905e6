//! The one table of JDK methods whose meaning the virtual machine knows, in every tier.
//!
//! The compiler may expand any of them in place. Where a call remains, it runs the method's own bytecode or native,
//! unless [`Intrinsic::replaces_bytecode`] says that the table of natives has a body for it.

use ibrik_algorithms::{bits, elementary};
use ibrik_classfile::BasicType;
use ibrik_heap::Decorators;

use crate::Method;
use crate::compiled::bulk::Bulk;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Math {
    SquareRoot,
    Absolute,
    Minimum,
    Maximum,
    Floor,
    Ceiling,
    Nearest,
    FusedMultiplyAdd,
    MultiplyHigh,
    UnsignedMultiplyHigh,
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
    RotateLeft,
    RotateRight,
    /// The same bits as another type.
    Reinterpret,
    ReverseBits,
    CopySign,
    /// These take a divisor of 0 for 1.
    UnsignedDivide,
    UnsignedRemainder,
    /// The `extern "C"` function at this address, of one or two numbers.
    Call(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnsafeOperation {
    Get,
    Put,
    CompareAndSet,
    CompareAndExchange,
    GetAndSet,
    GetAndAdd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// `Object`'s constructor, which registers an object for finalisation.
    Construct,
    GetClass,
    IdentityHash,
    Clone,
    ArrayCopy,
    /// `Arrays.copyOf` and `copyOfRange`, where the copy has the original's class.
    CopyOf,
    /// A loop over primitive arrays.
    Bulk(Bulk),
    /// These have quicker ways for short strings, and for what is known to be an array.
    EqualStrings(Bulk),
    ArrayLength(Bulk),
    /// `StringUTF16.toBytes`.
    CharsToBytes,
    Superclass,
    IsHidden,
    /// `MutableCallSite.getTarget`.
    CallSiteTarget,
    /// Of ints or longs; gives -1, 0 or 1.
    Compare,
    /// Of longs.
    MultiplyExact,
    DivideUnsigned(Math),
    /// The `extern "C"` function of two longs at this address, which also serves ints.
    Bits(usize),
    /// `Reflection.getCallerClass`.
    CallerClass,
    IsAssignableFrom,

    CurrentThread,
    /// `Thread.onSpinWait`, which passes the CPU on when there is only one.
    SpinWait,
    IsInstance,
    Cast,
    /// `Array.newArray`.
    NewArray,
    AllocateInstance,
    /// `Reference.get`.
    Referent,
    RefersTo,
    KeepAlive,
    Math(Math),
    Unsafe(UnsafeOperation, BasicType, Decorators),
    /// It orders the kinds of access that an access with these decorators would.
    Fence(Decorators),
    /// `Preconditions.checkIndex`.
    CheckIndex,
    IsConstant,
    /// `MethodHandleImpl.profileBoolean`, whose result is its first argument. It counts that in the second.
    ProfileBoolean,
    /// A `char` of a UTF-16 string's bytes, whose index the caller has checked.
    GetStringChar,
    PutStringChar,
    /// `RandomSupport.initialSeed`, whose clocks may read alike in two restores of one snapshot.
    InitialSeed,
    /// A method of the API for value types, whichever loader has defined it.
    Values,
}

/// The address of `Math.pow`'s function.
pub fn power() -> usize {
    elementary::pow as *const () as usize
}

/// The table of natives has the same functions for the interpreter.
fn elementary_function(name: &[u8]) -> Option<usize> {
    let function: extern "C" fn(f64) -> f64 = match name {
        b"sin" => elementary::sin,
        b"cos" => elementary::cos,
        b"tan" => elementary::tan,
        b"exp" => elementary::exp,
        b"log" => elementary::log,
        b"log10" => elementary::log10,
        _ => return (name == b"pow").then(power),
    };
    Some(function as usize)
}

impl Intrinsic {
    pub fn of(method: &Method) -> Option<Self> {
        use self::Math::*;
        use Intrinsic::*;
        let class = method.class();
        if class.name() == b"ibrik/value/Values" {
            return matches!(method.name(), b"newFlatArray" | b"defaultValue" | b"isFlat")
                .then_some(Values)
                .filter(|_| method.is_static());
        }
        let (b"java" | b"jdk/" | b"sun/" | b"com/", true) = (class.name().get(..4)?, class.loader().is_boot()) else {
            return None;
        };
        let (name, descriptor) = (method.name(), method.descriptor());
        Some(match (class.name(), name) {
            (b"java/lang/Object", b"<init>") => Construct,
            (b"java/lang/Object", b"getClass") => GetClass,
            (b"java/lang/Object", b"hashCode") | (b"java/lang/System", b"identityHashCode") => IdentityHash,
            (b"java/lang/Object", b"clone") => Clone,
            (b"java/lang/System", b"arraycopy") => ArrayCopy,
            (b"java/util/Arrays", b"copyOf" | b"copyOfRange") if descriptor.windows(2).any(|end| end == b"I)") => {
                CopyOf
            }
            (b"java/lang/Thread", b"currentThread" | b"currentCarrierThread") => CurrentThread,
            (b"java/lang/Thread", b"onSpinWait") => SpinWait,
            (b"java/lang/Class", b"isInstance") => IsInstance,
            (b"java/lang/Class", b"cast") => Cast,
            (b"java/lang/Class", b"isAssignableFrom") => IsAssignableFrom,
            (b"jdk/internal/reflect/Reflection", b"getCallerClass") => CallerClass,
            (b"java/lang/reflect/Array", b"newArray") => NewArray,
            (b"java/lang/ref/Reference", b"get") => Referent,
            (b"java/lang/ref/Reference" | b"java/lang/ref/PhantomReference", b"refersTo0") => RefersTo,
            (b"java/lang/ref/Reference", b"reachabilityFence")
            | (b"java/lang/Thread", b"ensureMaterializedForStackWalk") => KeepAlive,
            (b"java/lang/Class", b"getSuperclass") => Superclass,
            (b"java/lang/Class", b"isHidden") => IsHidden,
            (b"java/lang/invoke/MutableCallSite", b"getTarget") => CallSiteTarget,
            (b"java/lang/reflect/Array", b"getLength") => ArrayLength(self::Bulk::of(method)?),
            (b"java/lang/StringLatin1", b"equals") => EqualStrings(self::Bulk::of(method)?),
            (b"java/lang/StringUTF16", b"toBytes") if descriptor == b"([CII)[B" => CharsToBytes,
            (b"java/lang/Math", b"multiplyExact") if descriptor == b"(JJ)J" => MultiplyExact,
            (b"java/lang/Math", b"copySign") => Math(CopySign),
            (b"java/lang/Math", _) if let Some(function) = elementary_function(name) => Math(Call(function)),
            (b"java/lang/Integer" | b"java/lang/Long", b"compare") => Compare,
            (b"java/lang/Integer" | b"java/lang/Long", b"divideUnsigned") => DivideUnsigned(UnsignedDivide),
            (b"java/lang/Integer" | b"java/lang/Long", b"remainderUnsigned") => DivideUnsigned(UnsignedRemainder),
            (b"java/lang/Integer" | b"java/lang/Long", b"compress") => Bits(bits::compress as *const () as usize),
            (b"java/lang/Integer" | b"java/lang/Long", b"expand") => Bits(bits::expand as *const () as usize),
            (b"java/lang/Math" | b"java/lang/StrictMath", _) => Math(match name {
                b"sqrt" => SquareRoot,
                b"abs" => Absolute,
                b"min" => Minimum,
                b"max" => Maximum,
                b"floor" => Floor,
                b"ceil" => Ceiling,
                b"rint" => Nearest,
                b"fma" => FusedMultiplyAdd,
                b"multiplyHigh" => MultiplyHigh,
                b"unsignedMultiplyHigh" => UnsignedMultiplyHigh,
                _ => return None,
            }),
            (b"java/lang/Integer" | b"java/lang/Long", _) => Math(match name {
                b"numberOfLeadingZeros" => LeadingZeros,
                b"numberOfTrailingZeros" => TrailingZeros,
                b"bitCount" => BitCount,
                b"reverseBytes" => ReverseBytes,
                b"reverse" => ReverseBits,
                b"rotateLeft" => RotateLeft,
                b"rotateRight" => RotateRight,
                _ => return None,
            }),
            (b"java/lang/Float", b"floatToRawIntBits" | b"intBitsToFloat")
            | (b"java/lang/Double", b"doubleToRawLongBits" | b"longBitsToDouble") => Math(Reinterpret),
            (b"java/lang/StringUTF16", b"getChar") => GetStringChar,
            (b"java/lang/StringUTF16", b"putChar") => PutStringChar,
            (b"java/lang/invoke/MethodHandleImpl", b"isCompileConstant") => IsConstant,
            (b"java/lang/invoke/MethodHandleImpl", b"profileBoolean") => ProfileBoolean,
            (b"jdk/internal/util/Preconditions", b"checkIndex") => CheckIndex,
            (b"jdk/internal/util/random/RandomSupport", b"initialSeed") => InitialSeed,
            (b"jdk/internal/misc/Unsafe", b"allocateInstance") => AllocateInstance,
            (b"jdk/internal/misc/Unsafe", b"loadFence") => Fence(Decorators::ACQUIRE),
            (b"jdk/internal/misc/Unsafe", b"storeFence" | b"storeStoreFence") => Fence(Decorators::RELEASE),
            (b"jdk/internal/misc/Unsafe", b"fullFence") => Fence(Decorators::VOLATILE),
            (b"jdk/internal/misc/Unsafe", _)
                if descriptor.starts_with(b"(Ljava/lang/Object;J") && !name.ends_with(b"Memory0") =>
            {
                return Self::of_unsafe(name, descriptor);
            }
            _ => Self::Bulk(self::Bulk::of(method)?),
        })
    }

    /// The accessors of `Unsafe` are named by operation, type and ordering, as in `getAndAddIntRelease`.
    fn of_unsafe(name: &[u8], descriptor: &[u8]) -> Option<Self> {
        use UnsafeOperation::*;
        fn split<'a, T: Copy>(name: &'a [u8], prefixes: &[(&str, T)]) -> Option<(T, &'a [u8])> {
            prefixes.iter().find_map(|&(prefix, value)| Some((value, name.strip_prefix(prefix.as_bytes())?)))
        }
        let operations = [
            ("compareAndSet", CompareAndSet),
            ("weakCompareAndSet", CompareAndSet),
            ("compareAndExchange", CompareAndExchange),
            ("getAndSet", GetAndSet),
            ("getAndAdd", GetAndAdd),
            ("get", Get),
            ("put", Put),
        ];
        let types = [
            ("Boolean", BasicType::Boolean),
            ("Byte", BasicType::Byte),
            ("Char", BasicType::Char),
            ("Short", BasicType::Short),
            ("Int", BasicType::Int),
            ("Long", BasicType::Long),
            ("Float", BasicType::Float),
            ("Double", BasicType::Double),
            ("Reference", BasicType::Reference),
        ];
        let (operation, rest) = split(name, &operations)?;
        let (basic_type, ordering) = split(rest, &types)?;
        let is_plain_access = matches!(operation, Get | Put);
        let decorators = match ordering {
            _ if !is_plain_access => Decorators::VOLATILE,
            b"" => Decorators::PLAIN,
            // The forms with a last parameter for the byte order are written in terms of the others.
            b"Unaligned" if !descriptor.contains(&b'Z') => Decorators::PLAIN,
            b"Opaque" => Decorators::OPAQUE,
            b"Acquire" => Decorators::ACQUIRE,
            b"Release" => Decorators::RELEASE,
            b"Volatile" => Decorators::VOLATILE,
            _ => return None,
        };
        let is_atomic_type = matches!(basic_type, BasicType::Int | BasicType::Long | BasicType::Reference);
        (is_plain_access || is_atomic_type).then_some(Self::Unsafe(operation, basic_type, decorators))
    }

    /// The function that the interpreter tries before the method's bytecode.
    pub(crate) fn bulk(self) -> Option<Bulk> {
        if let Self::Bulk(bulk) | Self::EqualStrings(bulk) = self { Some(bulk) } else { None }
    }

    /// Whether a call runs a body from the table of natives, although the method has bytecode.
    pub fn replaces_bytecode(self) -> bool {
        matches!(
            self,
            Self::Construct
                | Self::Referent
                | Self::SpinWait
                | Self::InitialSeed
                | Self::Values
                | Self::Math(Math::SquareRoot | Math::FusedMultiplyAdd | Math::Call(_))
        )
    }
}
