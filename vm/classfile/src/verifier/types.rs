//! Verification types, and the subtype relation, which loads classes only when it must.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::vec::Vec;

use hashbrown::HashMap;

use super::{Failure, Hierarchy, Mode, Verdict};
use crate::values::{self, Beliefs};
use crate::{BasicType, ClassFile, ConstantPool, Error, FieldType, Kind};

/// A class name, numbered by [`Types`].
pub(super) type Name = u32;
/// A name's bytes, which are owned if they come from the runtime.
type Spelling<'a> = Cow<'a, [u8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    /// Anything, and so unusable. Also the second half of a long or double.
    Top,
    Int,
    Float,
    Long,
    Double,
    Null,
    UninitializedThis,
    /// The result of the `New` at this index.
    Uninitialized(u32),
    /// A class, or an array of it if the number of dimensions is not 0.
    Class(Name, u8),
    /// An array of primitives with this many dimensions.
    Primitives(BasicType, u8),
    /// What a `jsr` pushes: the byte offset after it.
    ReturnAddress(u32),
}

/// The names behind the constants of [`Type`], in their order.
const KNOWN_NAMES: [&[u8]; 8] = [
    b"java/lang/Object",
    b"java/lang/Throwable",
    b"java/lang/String",
    b"java/lang/Class",
    b"java/lang/invoke/MethodHandle",
    b"java/lang/invoke/MethodType",
    b"java/lang/Cloneable",
    b"java/io/Serializable",
];
const OBJECT: Name = 0;

impl Type {
    pub const OBJECT: Self = Self::Class(OBJECT, 0);
    pub const THROWABLE: Self = Self::Class(1, 0);
    pub const STRING: Self = Self::Class(2, 0);
    pub const CLASS: Self = Self::Class(3, 0);
    pub const METHOD_HANDLE: Self = Self::Class(4, 0);
    pub const METHOD_TYPE: Self = Self::Class(5, 0);
    const CLONEABLE: Self = Self::Class(6, 0);
    const SERIALIZABLE: Self = Self::Class(7, 0);

    pub fn is_wide(self) -> bool {
        matches!(self, Self::Long | Self::Double)
    }

    /// The slots that a value of this type fills.
    pub fn slots(self) -> impl Iterator<Item = Self> {
        [self, Self::Top].into_iter().take(1 + usize::from(self.is_wide()))
    }

    /// Whether this is any reference, initialised or not.
    pub fn is_reference(self) -> bool {
        matches!(
            self,
            Self::Null | Self::UninitializedThis | Self::Uninitialized(_) | Self::Class(..) | Self::Primitives(..)
        )
    }

    pub fn dimensions(self) -> u8 {
        if let Self::Class(_, dimensions) | Self::Primitives(_, dimensions) = self { dimensions } else { 0 }
    }

    /// The component type of an array of references.
    pub fn component(self) -> Option<Self> {
        match self {
            Self::Class(name, dimensions @ 1..) => Some(Self::Class(name, dimensions - 1)),
            Self::Primitives(element, dimensions @ 2..) => Some(Self::Primitives(element, dimensions - 1)),
            _ => None,
        }
    }

    pub fn array(self) -> Option<Self> {
        match self {
            Self::Class(name, dimensions) => Some(Self::Class(name, dimensions.checked_add(1)?)),
            Self::Primitives(element, dimensions) => Some(Self::Primitives(element, dimensions.checked_add(1)?)),
            _ => None,
        }
    }
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Int => Self::Int,
            Kind::Long => Self::Long,
            Kind::Float => Self::Float,
            Kind::Double => Self::Double,
            Kind::Reference => Self::OBJECT,
        }
    }
}

impl From<BasicType> for Type {
    fn from(basic_type: BasicType) -> Self {
        basic_type.kind().map_or(Self::Top, Self::from)
    }
}

/// The class names that one class's verification has met.
pub(super) struct Types<'a, H: Hierarchy> {
    pub hierarchy: &'a mut H,
    pool: &'a ConstantPool<'a>,
    /// What `Class` constants call the current class. If it is hidden, descriptors mean another class by this name.
    own_name: &'a [u8],
    numbers: HashMap<Spelling<'a>, Name>,
    /// Each name, with its class once that is loaded.
    names: Vec<(Spelling<'a>, Option<H::Class>)>,
    pub beliefs: Beliefs<'a>,
    pub current: Type,
    pub mode: Mode,
}

impl<'a, H: Hierarchy> Types<'a, H> {
    pub fn new(class: &'a ClassFile<'a>, hierarchy: &'a mut H) -> Self {
        let (numbers, names) = (HashMap::with_capacity(56), Vec::with_capacity(56));
        let (pool, beliefs) = (&class.pool, values::beliefs(class).unwrap_or_default());
        let own_name = class.name().unwrap_or_default();
        let mut types =
            Self { hierarchy, pool, own_name, numbers, names, beliefs, current: Type::Top, mode: Mode::Checking };
        KNOWN_NAMES.into_iter().for_each(|name| _ = types.number(name.into()));
        let current = types.number(types.hierarchy.name(types.hierarchy.current()).to_vec().into());
        types.names[current as usize].1 = Some(types.hierarchy.current());
        types.current = Type::Class(current, 0);
        types
    }

    fn number(&mut self, name: Spelling<'a>) -> Name {
        *self.numbers.entry(name).or_insert_with_key(|name| {
            self.names.push((name.clone(), None));
            self.names.len() as Name - 1
        })
    }

    pub fn of_field(&mut self, field_type: FieldType<'a>) -> Type {
        let dimensions = field_type.dimensions();
        match &field_type.descriptor[dimensions..] {
            [b'L', name @ .., b';'] => Type::Class(self.number(name.into()), dimensions as u8),
            &[letter] if dimensions > 0 => {
                BasicType::from_letter(letter).map_or(Type::Top, |element| Type::Primitives(element, dimensions as u8))
            }
            _ => field_type.basic_type.into(),
        }
    }

    /// The type that a `Class` constant names.
    pub fn of_class(&mut self, index: u16) -> Result<Type, Error> {
        Ok(match self.pool.class_name(index)? {
            descriptor @ [b'[', ..] => self.of_field(FieldType::parse(descriptor)?),
            name if name == self.own_name => self.current,
            name => Type::Class(self.number(name.into()), 0),
        })
    }

    /// Whether the file takes `candidate` for a value type, which an array never is.
    pub fn is_value(&self, candidate: Type) -> bool {
        matches!(candidate, Type::Class(name, 0) if self.beliefs.lists(&self.names[name as usize].0))
    }

    fn load(&mut self, name: Name) -> Verdict<H, H::Class> {
        let (name, loaded) = &mut self.names[name as usize];
        match *loaded {
            Some(class) => Ok(class),
            None => Ok(*loaded.insert(self.hierarchy.load(name).map_err(|error| Failure::Loading(Box::new(error)))?)),
        }
    }

    /// `class` and its superclasses.
    pub fn ancestry(&self, class: H::Class) -> impl Iterator<Item = H::Class> {
        core::iter::successors(Some(class), |&class| self.hierarchy.superclass(class))
    }

    /// Interfaces are treated like `Object`: the instructions that rely on them check at run time.
    #[inline]
    pub fn is_assignable(&mut self, from: Type, to: Type) -> Verdict<H, bool> {
        if from == to || to == Type::Top { Ok(true) } else { self.is_proper_subtype(from, to) }
    }

    fn is_proper_subtype(&mut self, from: Type, to: Type) -> Verdict<H, bool> {
        use Type::{Class, Null, Primitives};
        Ok(match (from, to) {
            (Null, Class(..) | Primitives(..)) | (Class(..) | Primitives(..), Type::OBJECT) => true,
            (Class(..) | Primitives(..), Class(name, 0)) => {
                let target = self.load(name)?;
                match from {
                    Class(_, 0) if self.hierarchy.is_interface(target) => true,
                    Class(source, 0) => self.load(source).map(|it| self.ancestry(it).any(|each| each == target))?,
                    // Inference lets an array pass for any interface, as in HotSpot.
                    _ if self.mode == Mode::Inference => self.hierarchy.is_interface(target),
                    _ => to == Type::CLONEABLE || to == Type::SERIALIZABLE,
                }
            }
            _ => match from.component().zip(to.component()) {
                Some((from, to)) => self.is_assignable(from, to)?,
                None => false,
            },
        })
    }

    /// The most specific type to which both can be assigned.
    pub fn merge(&mut self, known: Type, arriving: Type) -> Verdict<H, Type> {
        use Type::{Class, Null, Primitives};
        Ok(match (known, arriving) {
            _ if known == arriving => known,
            (Null, other @ (Class(..) | Primitives(..))) | (other @ (Class(..) | Primitives(..)), Null) => other,
            (Class(first, 0), Class(second, 0)) if first != OBJECT && second != OBJECT => {
                self.common_superclass(first, second)?
            }
            (Class(..) | Primitives(..), Class(..) | Primitives(..)) => {
                match known.component().zip(arriving.component()) {
                    Some((known, arriving)) => self.merge(known, arriving)?.array().unwrap_or(Type::OBJECT),
                    None => Type::OBJECT,
                }
            }
            _ => Type::Top,
        })
    }

    fn common_superclass(&mut self, first: Name, second: Name) -> Verdict<H, Type> {
        let first = self.load(first)?;
        if self.hierarchy.is_interface(first) {
            return Ok(Type::OBJECT);
        }
        let second = self.load(second)?;
        let common = self.ancestry(first).find(|&candidate| self.ancestry(second).any(|each| each == candidate));
        let Some(common) = common else { return Ok(Type::OBJECT) };
        if common == self.hierarchy.current() {
            return Ok(self.current);
        }
        let name = self.number(self.hierarchy.name(common).to_vec().into());
        Ok(Type::Class(name, 0))
    }
}
