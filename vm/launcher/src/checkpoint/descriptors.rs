//! The numbers behind the JDK's streams.

use ibrik_runtime::known::{KnownClass, KnownField, KnownMethod, Reference};
use ibrik_runtime::{Object, Result, Thread};

pub static STREAM: KnownClass = KnownClass::new("java/io/FileOutputStream");
static OPEN: KnownMethod = KnownMethod::new(&STREAM, "<init>", "(Ljava/lang/String;)V");
static CLOSE: KnownMethod = KnownMethod::new(&STREAM, "close", "()V");
static DESCRIPTOR_OF: KnownField<Reference> = KnownField::new(&STREAM, "fd");
static DESCRIPTOR: KnownClass = KnownClass::new("java/io/FileDescriptor");
static OUTPUT: KnownField<Reference> = KnownField::new(&DESCRIPTOR, "out");
static NUMBER: KnownField<i32> = KnownField::new(&DESCRIPTOR, "fd");

/// The descriptor that a `FileOutputStream` writes to.
pub fn number_of(thread: &Thread, stream: &Object) -> Option<i32> {
    DESCRIPTOR_OF.get(thread, stream).map(|descriptor| NUMBER.get(&descriptor))
}

/// Runs `action` while `System.out` leads nowhere.
pub fn without_output(thread: &Thread, action: impl FnOnce() -> Result<()>) -> Result<()> {
    let null = OPEN.construct(thread, &[(&thread.new_string("/dev/null")?).into()])?;
    let both = OUTPUT.get(thread, DESCRIPTOR.get().mirror()).zip(number_of(thread, &null));
    let (output, sink) = both.expect("both streams are open");
    let console = NUMBER.get(&output);
    NUMBER.set(&output, sink);
    action()?;
    NUMBER.set(&output, console);
    CLOSE.call(thread, &[(&null).into()]).map(drop)
}
