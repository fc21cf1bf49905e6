//! The natives of `java.lang` and the packages below it.

use ibrik_runtime::native::Native;

pub fn natives(_class: &[u8]) -> Option<&'static [Native]> {
    None
}
