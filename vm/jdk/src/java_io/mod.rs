//! The natives of `java.io` and the packages below it.

use ibrik_runtime::native::Native;

pub fn natives(_class: &[u8]) -> Option<&'static [Native]> {
    None
}
