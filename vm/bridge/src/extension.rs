//! The extensions' tables of natives, checked once and then offered to the runtime with the bridge's other hooks.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hashbrown::HashMap;
use ibrik_classfile::MethodDescriptor;
use ibrik_heap::{Arbiter, Doubt, ObjectRef, Report};
use ibrik_platform::Platform;
use ibrik_platform::files::Descriptor;
use ibrik_runtime::extensions::{self, Extensions};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Method, Object, Thread};

use crate::{api, table, verdict};

/// The natives of one crate, as [`extension!`] makes them.
pub struct Extension {
    pub name: &'static str,
    /// Each with the internal name of its class.
    pub classes: &'static [(&'static str, &'static [Native])],
}

/// Declares the crate's natives, once and at its root: for each class, rows of a Java signature and a Rust function.
///
/// ```
/// use ibrik_bridge::Thread;
///
/// ibrik_bridge::extension! {
///     "com/example/Arithmetic" {
///         "add(II)I" => |_: &Thread, left: i32, right: i32| left.wrapping_add(right),
///     }
/// }
/// ```
#[macro_export]
macro_rules! extension {
    ($($class:literal { $($rows:tt)* })*) => {
        /// The native methods that this crate implements.
        pub static EXTENSION: $crate::Extension = $crate::Extension {
            name: env!("CARGO_PKG_NAME"),
            classes: &[$(($class, $crate::natives![$($rows)*])),*],
        };
    };
}

/// Tells whether the class library has a native for this class, name and descriptor.
type IsTaken = fn(&[u8], &[u8], &[u8]) -> bool;

/// Links the extensions before the virtual machine starts, or ends the run with their first mistake.
#[doc(hidden)]
pub fn install(platform: &dyn Platform, extensions: &[&'static Extension], is_taken: IsTaken) {
    match Linked::new([&api::EXTENSION].iter().chain(extensions).copied(), is_taken) {
        Ok(linked) => extensions::install(Box::leak(Box::new(linked))),
        Err(mistake) => {
            // Nobody is left to tell if the console fails.
            let _ = platform.files().write_all(Descriptor::ERROR, format!("Error: {mistake}\n").as_bytes());
            platform.exit(1)
        }
    }
}

struct Row {
    extension: &'static str,
    descriptor: &'static str,
    native: &'static Native,
}

/// By class and name.
struct Linked(HashMap<(&'static [u8], &'static [u8]), Vec<Row>>);

impl Linked {
    fn new(extensions: impl Iterator<Item = &'static Extension>, is_taken: IsTaken) -> Result<Self, String> {
        let mut linked = Self(HashMap::new());
        for extension in extensions {
            for &(class, natives) in extension.classes {
                for native in natives {
                    linked.add(extension.name, class, native, is_taken).map_err(|mistake| {
                        format!("{class}.{} in the extension {} {mistake}", native.signature, extension.name)
                    })?;
                }
            }
        }
        Ok(linked)
    }

    fn add(
        &mut self,
        extension: &'static str,
        class: &'static str,
        native: &'static Native,
        is_taken: IsTaken,
    ) -> Result<(), String> {
        if class.contains('.') {
            return Err(format!("has dots in its class; write {}", class.replace('.', "/")));
        }
        let (name, descriptor) = native.signature.split_at(native.signature.find('(').unwrap_or(0));
        let parsed = MethodDescriptor::parse(descriptor.as_bytes()).ok().filter(|_| !name.is_empty());
        let parsed = parsed.ok_or("is not a name and a descriptor, such as add(II)I; `javap -s` prints descriptors")?;
        let wanted = Vec::from_iter(parsed.parameters().chain([parsed.result]).map(|each| each.basic_type.letter()));
        let letters = (native.letters)();
        if letters != wanted && letters.strip_prefix(b"L") != Some(&wanted) {
            return Err(format!(
                "needs a Rust function like {}, with any receiver after the thread; it has {}",
                rust_signature(&wanted),
                rust_signature(letters)
            ));
        }
        let rows = self.0.entry((class.as_bytes(), name.as_bytes())).or_default();
        if let Some(other) = rows.iter().find(|row| row.descriptor == descriptor) {
            return Err(format!("is already implemented by the extension {}; remove one of the two", other.extension));
        }
        if is_taken(class.as_bytes(), name.as_bytes(), descriptor.as_bytes()) {
            return Err("is already implemented by Ibrik itself; remove it".into());
        }
        rows.push(Row { extension, descriptor, native });
        Ok(())
    }

    fn namesakes(&self, method: &Method) -> &[Row] {
        self.0.get(&(method.class().name(), method.name())).map_or(&[], Vec::as_slice)
    }

    fn row(&self, method: &Method) -> Option<&Row> {
        self.namesakes(method).iter().find(|row| row.descriptor.as_bytes() == method.descriptor())
    }
}

/// The last letter is the result's.
fn rust_signature(letters: &[u8]) -> String {
    let name = |letter: &u8, reference| match letter {
        b'Z' => "bool",
        b'B' => "i8",
        b'C' => "u16",
        b'S' => "i16",
        b'I' => "i32",
        b'J' => "i64",
        b'F' => "f32",
        b'D' => "f64",
        b'V' => "()",
        _ => reference,
    };
    let (result, parameters) = letters.split_last().expect("a function has a result");
    let parameters = ["&Thread"].into_iter().chain(parameters.iter().map(|letter| name(letter, "&Object")));
    format!("fn({}) -> {}", Vec::from_iter(parameters).join(", "), name(result, "Local"))
}

impl Extensions for Linked {
    fn find_native(&self, method: &Method) -> Option<&'static Native> {
        self.row(method).map(|row| row.native).filter(|native| native.fits(method))
    }

    fn explain_missing(&self, method: &Method) -> Option<String> {
        Some(match self.row(method) {
            Some(Row { extension, .. }) if method.is_static() => {
                format!("it is static, but its function in the extension {extension} takes a receiver")
            }
            Some(Row { extension, .. }) => {
                format!(
                    "it is not static, so its function in the extension {extension} needs a receiver after the thread"
                )
            }
            None => {
                let Row { extension, native, .. } = self.namesakes(method).first()?;
                let wanted = String::from_utf8_lossy(method.descriptor());
                format!("the extension {extension} has {}, but the descriptor is {wanted}", native.signature)
            }
        })
    }

    fn sweep(&self, visit: &mut dyn FnMut(&mut Option<ObjectRef>)) {
        table::lock().sweep(visit);
    }

    fn note_collection(&self, report: &Report) {
        verdict::note_collection(report);
    }

    fn await_verdict(&self, thread: &Thread) -> bool {
        verdict::await_unless_postponed(thread)
    }

    fn await_referent(&self, thread: &Thread, reference: &Object) {
        verdict::await_referent(thread, reference);
    }
}

impl Arbiter for Linked {
    fn review(&self, is_reached: &dyn Fn(ObjectRef) -> bool) -> Doubt {
        table::lock().review(is_reached)
    }

    fn postpone(&self, references: &mut dyn Iterator<Item = ObjectRef>, has_finalizers: bool) {
        table::lock().postpone(references, has_finalizers);
    }
}

#[cfg(test)]
mod tests {
    use ibrik_runtime::natives;

    use super::*;

    fn mistake(class: &'static str, natives: &'static [Native]) -> Option<String> {
        let extension =
            Box::leak(Box::new(Extension { name: "mine", classes: Box::leak(Box::new([(class, natives)])) }));
        Linked::new([&*extension].into_iter(), |class, _, _| class == b"java/lang/Object").err()
    }

    #[test]
    fn static_and_instance_natives_and_overloads_link() {
        static ROWS: &[Native] =
            natives!["f(I)V" => |_: &Thread, _: i32| (), "f(J)V" => |_: &Thread, _: &Object, _: i64| ()];
        assert_eq!(mistake("a/B", ROWS), None);
    }

    #[test]
    fn each_mistake_is_named() {
        static TWICE: &[Native] = natives!["f()V" => |_: &Thread| (), "f()V" => |_: &Thread| ()];
        static UNFIT: &[Native] = natives!["f(J[I)Z" => |_: &Thread, _: i32| 0.0f64];
        static MALFORMED: &[Native] = natives!["f(int)" => |_: &Thread| (), "()V" => |_: &Thread| ()];
        for (class, natives, part) in [
            ("a/B", TWICE, "a/B.f()V in the extension mine is already implemented by the extension mine"),
            (
                "a/B",
                UNFIT,
                "like fn(&Thread, i64, &Object) -> bool, with any receiver after the thread; it has fn(&Thread, i32) -> f64",
            ),
            ("a/B", MALFORMED, "javap -s"),
            ("a/B", &MALFORMED[1..], "javap -s"),
            ("a.B", &TWICE[1..], "write a/B"),
            ("java/lang/Object", &TWICE[1..], "by Ibrik itself"),
        ] {
            let message = mistake(class, natives).expect(part);
            assert!(message.contains(part), "{message}");
        }
    }
}
