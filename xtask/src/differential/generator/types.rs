//! The types of generated code.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Primitive {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
}

use Primitive::*;

impl Primitive {
    /// The common ones come several times.
    pub const NUMBERS: [Self; 11] = [Byte, Char, Short, Int, Int, Int, Int, Long, Long, Float, Double];

    /// Its keyword and its box.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Boolean => ("boolean", "Boolean"),
            Byte => ("byte", "Byte"),
            Char => ("char", "Character"),
            Short => ("short", "Short"),
            Int => ("int", "Integer"),
            Long => ("long", "Long"),
            Float => ("float", "Float"),
            Double => ("double", "Double"),
        }
    }

    pub fn is_real(self) -> bool {
        matches!(self, Float | Double)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Primitive(Primitive),
    Boxed(Primitive),
    Array(Primitive),
    Text,
    /// A mutable object.
    Node,
    Nodes,
    /// An interface with several implementations.
    Shape,
    Shapes,
    Function,
    Object,
    /// One of the program's value types. It is never null, since only Ibrik refuses null in a flat place.
    Value(usize),
    Values(usize),
}

pub const INT: Type = Type::Primitive(Int);

impl Type {
    pub fn name(self) -> String {
        match self {
            Self::Primitive(primitive) => primitive.names().0.into(),
            Self::Boxed(primitive) => primitive.names().1.into(),
            Self::Array(primitive) => format!("{}[]", primitive.names().0),
            Self::Text => "String".into(),
            Self::Node => "Node".into(),
            Self::Nodes => "Node[]".into(),
            Self::Shape => "Shape".into(),
            Self::Shapes => "Shape[]".into(),
            Self::Function => "IntBinaryOperator".into(),
            Self::Object => "Object".into(),
            Self::Value(index) => format!("Value{index}"),
            Self::Values(index) => format!("Value{index}[]"),
        }
    }

    pub fn element(self) -> Option<Self> {
        match self {
            Self::Array(primitive) => Some(Self::Primitive(primitive)),
            Self::Nodes => Some(Self::Node),
            Self::Shapes => Some(Self::Shape),
            Self::Values(index) => Some(Self::Value(index)),
            _ => None,
        }
    }

    /// An expression of type `long` that depends on all of `value`, and lets no object escape.
    pub fn digest(self, value: &str) -> String {
        match self {
            Self::Primitive(Boolean) => format!("({value} ? 1 : 2)"),
            Self::Primitive(Float | Double) => format!("bits({value})"),
            Self::Primitive(_) => value.into(),
            Self::Boxed(_) | Self::Text => format!("({value} == null ? 0 : {value}.hashCode())"),
            Self::Node | Self::Shape => format!("({value} == null ? 0 : {value}.digest())"),
            Self::Value(_) => format!("{value}.digest()"),
            Self::Object => format!("digestOf({value})"),
            Self::Function => format!("({value} == null ? 0 : 1)"),
            Self::Array(_) | Self::Nodes | Self::Shapes | Self::Values(_) => {
                format!("({value} == null ? 0 : {value}.length)")
            }
        }
    }
}
