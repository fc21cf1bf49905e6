//! The stack traces of throwables and threads.

use ibrik_runtime::known::{self, KnownClass, KnownField, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::thread::Activation;
use ibrik_runtime::{Local, Object, Result, Thread, natives, vm};

use super::{class, null_pointer, stack_walker};

pub static ELEMENT: KnownClass = KnownClass::new("java/lang/StackTraceElement");
static CLASS_OBJECT: KnownField<Reference> = KnownField::new(&ELEMENT, "declaringClassObject");
static LOADER_NAME: KnownField<Reference> = KnownField::new(&ELEMENT, "classLoaderName");
static MODULE_NAME: KnownField<Reference> = KnownField::new(&ELEMENT, "moduleName");
static MODULE_VERSION: KnownField<Reference> = KnownField::new(&ELEMENT, "moduleVersion");
static CLASS_NAME: KnownField<Reference> = KnownField::new(&ELEMENT, "declaringClass");
static METHOD_NAME: KnownField<Reference> = KnownField::new(&ELEMENT, "methodName");
static FILE_NAME: KnownField<Reference> = KnownField::new(&ELEMENT, "fileName");
static LINE_NUMBER: KnownField<i32> = KnownField::new(&ELEMENT, "lineNumber");
static NAME_OF_LOADER: KnownField<Reference> = KnownField::new(&known::CLASS_LOADER, "name");

const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;

pub static THROWABLE: &[Native] = natives!["fillInStackTrace(I)Ljava/lang/Throwable;" => fill_in];

pub static STACK_TRACE_ELEMENT: &[Native] = natives![
    "initStackTraceElements([Ljava/lang/StackTraceElement;Ljava/lang/Object;I)V" => describe_all,
    "initStackTraceElement(Ljava/lang/StackTraceElement;Ljava/lang/StackFrameInfo;)V" =>
        |thread: &Thread, element: &Object, frame: &Object| {
            describe(thread, element, stack_walker::activation(thread, frame)?)
        },
];

pub static NULL_POINTER_EXCEPTION: &[Native] =
    natives!["getExtendedNPEMessage()Ljava/lang/String;" => explain_null_pointer];

fn fill_in(thread: &Thread, this: &Object, _: i32) -> Result<Local> {
    thread.record_backtrace(this).map(|()| this.to_local(thread))
}

pub fn new_elements(
    thread: &Thread,
    frames: impl IntoIterator<Item = Activation, IntoIter: ExactSizeIterator>,
) -> Result<Local> {
    thread.new_array_with(ELEMENT.load(thread)?, frames, |frame| {
        let element = ELEMENT.allocate(thread)?;
        describe(thread, &element, frame).map(|()| Some(element))
    })
}

fn describe_all(thread: &Thread, elements: &Object, backtrace: &Object, _depth: i32) -> Result<()> {
    (0..elements.length()).zip(thread.decode_backtrace(backtrace)).try_for_each(|(index, frame)| {
        describe(thread, &*elements.element(thread, index).ok_or_else(|| thread.null_pointer())?, frame)
    })
}

fn describe(thread: &Thread, element: &Object, frame: Activation) -> Result<()> {
    let (method, class) = (frame.method, frame.method.class());
    CLASS_OBJECT.set(element, Some(class.mirror()));
    CLASS_NAME.set(element, Some(&*class::name(thread, class)?));
    LOADER_NAME.set(element, class.loader().object().and_then(|loader| NAME_OF_LOADER.get(thread, loader)).as_deref());
    let texts = [
        (&MODULE_NAME, class.module().name().map(str::as_bytes)),
        (&MODULE_VERSION, class.module().version().map(str::as_bytes)),
        (&METHOD_NAME, Some(method.name())),
        (&FILE_NAME, class.source_file()),
    ];
    for (field, text) in texts {
        field.set(element, text.map(|text| thread.intern_modified_utf8(text)).transpose()?.as_deref());
    }
    let line = if method.is_native() { NATIVE_LINE } else { frame.line_number().map_or(UNKNOWN_LINE, i32::from) };
    LINE_NUMBER.set(element, line);
    Ok(())
}

fn explain_null_pointer(thread: &Thread, this: &Object) -> Result<Option<Local>> {
    let origin = thread.origin_of(this).filter(|_| vm().options.show_code_details_in_exception_messages);
    let message = origin.and_then(|origin| null_pointer::explain(origin.method, origin.index));
    message.map(|message| thread.new_string(&message)).transpose()
}
