//! What AWT needs for the classes that are all Java, such as colours, shapes, images and their PNG and GIF codecs.
//!
//! Each of them loads `libawt` and has it look up fields for natives that draw. There are no such natives here, so
//! there is nothing to look up, and drawing ends in an `UnsatisfiedLinkError`.

use ibrik_runtime::native::Native;
use ibrik_runtime::{Thread, natives};

static SET_UP: &[Native] = natives!["initIDs()V" => |_: &Thread| ()];

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    let packages = ["java/awt/", "sun/awt/", "sun/java2d/"];
    packages.iter().any(|package| class.starts_with(package.as_bytes())).then_some(SET_UP)
}
