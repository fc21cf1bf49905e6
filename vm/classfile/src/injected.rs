//! The fields that Ibrik adds to classes of the JDK, for its own use. They follow those of the class file.

use crate::BasicType;

/// The names and types of the fields added to the boot loader's class of this internal name.
pub fn fields(class: &[u8]) -> &'static [(&'static str, BasicType)] {
    match class {
        b"java/lang/Class" => &[
            ("<class>", BasicType::Int),
            ("<size>", BasicType::Int),
            ("<statics>", BasicType::Int),
            ("<domain>", BasicType::Long),
        ],
        b"java/lang/ClassLoader" => &[("<loader>", BasicType::Long), ("<domain>", BasicType::Long)],
        b"java/lang/Module" => &[("<module>", BasicType::Long)],
        b"java/lang/invoke/MemberName" => &[("<method>", BasicType::Int), ("<offset>", BasicType::Int)],
        b"java/lang/StackFrameInfo" => &[("<method>", BasicType::Int), ("<index>", BasicType::Int)],
        _ => &[],
    }
}
