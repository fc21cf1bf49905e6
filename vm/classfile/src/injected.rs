//! The fields that Ibrik adds to classes of the JDK, for its own use. They follow those of the class file.

use crate::BasicType;

/// The names and types of the fields added to the boot loader's class of this internal name.
pub fn fields(class: &[u8]) -> &'static [(&'static str, BasicType)] {
    use BasicType::{Int, Long};
    match class {
        b"java/lang/Class" => {
            &[("<class>", Int), ("<size>", Int), ("<statics>", Int), ("<domain>", Long), ("<flat>", Long)]
        }
        b"java/lang/ClassLoader" => &[("<loader>", Long), ("<domain>", Long)],
        b"java/lang/Module" => &[("<module>", Long)],
        b"java/lang/invoke/MemberName" => &[("<method>", Int), ("<offset>", Int)],
        b"java/lang/StackFrameInfo" => &[("<method>", Int), ("<index>", Int)],
        _ => &[],
    }
}
