//! The exceptions that the virtual machine throws, for [`Thread::raise`], and their usual messages.

use alloc::format;
use alloc::string::String;

use crate::known::KnownClass;
use crate::{Class, Thread, Thrown};

macro_rules! java_lang {
    ($($name:ident = $class:literal,)*) => {
        $(pub static $name: KnownClass = KnownClass::new(concat!("java/lang/", $class));)*
    };
}

java_lang! {
    ABSTRACT_METHOD = "AbstractMethodError",
    ARITHMETIC = "ArithmeticException",
    ARRAY_INDEX = "ArrayIndexOutOfBoundsException",
    ARRAY_STORE = "ArrayStoreException",
    CLASS_CAST = "ClassCastException",
    CLASS_CIRCULARITY = "ClassCircularityError",
    CLASS_FORMAT = "ClassFormatError",
    CLASS_NOT_FOUND = "ClassNotFoundException",
    CLONE_NOT_SUPPORTED = "CloneNotSupportedException",
    ERROR = "Error",
    ILLEGAL_ACCESS = "IllegalAccessError",
    ILLEGAL_ARGUMENT = "IllegalArgumentException",
    ILLEGAL_MONITOR_STATE = "IllegalMonitorStateException",
    ILLEGAL_STATE = "IllegalStateException",
    INCOMPATIBLE_CLASS_CHANGE = "IncompatibleClassChangeError",
    INDEX = "IndexOutOfBoundsException",
    INITIALIZER = "ExceptionInInitializerError",
    INSTANTIATION = "InstantiationError",
    INSTANTIATION_EXCEPTION = "InstantiationException",
    INTERNAL = "InternalError",
    INTERRUPTED = "InterruptedException",
    LINKAGE = "LinkageError",
    NEGATIVE_ARRAY_SIZE = "NegativeArraySizeException",
    NO_CLASS_DEFINITION = "NoClassDefFoundError",
    NO_SUCH_FIELD = "NoSuchFieldError",
    NO_SUCH_METHOD = "NoSuchMethodError",
    NULL_POINTER = "NullPointerException",
    OUT_OF_MEMORY = "OutOfMemoryError",
    SECURITY = "SecurityException",
    STACK_OVERFLOW = "StackOverflowError",
    UNSATISFIED_LINK = "UnsatisfiedLinkError",
    UNSUPPORTED_CLASS_VERSION = "UnsupportedClassVersionError",
    UNSUPPORTED_OPERATION = "UnsupportedOperationException",
    VERIFY = "VerifyError",
    VIRTUAL_MACHINE = "VirtualMachineError",
}

/// The error that reports a fault in a class file.
pub(crate) fn reporting(fault: ibrik_classfile::Error) -> &'static KnownClass {
    let mut others = [&UNSUPPORTED_CLASS_VERSION, &NO_CLASS_DEFINITION, &VERIFY].into_iter();
    others.find(|class| class.name() == fault.java_class()).unwrap_or(&CLASS_FORMAT)
}

impl Thread {
    #[cold]
    pub fn null_pointer(&self) -> Thrown {
        self.raise_optional(&NULL_POINTER, None)
    }

    #[cold]
    pub(crate) fn division_by_zero(&self) -> Thrown {
        self.raise(&ARITHMETIC, "/ by zero")
    }

    #[cold]
    pub fn index_out_of_bounds(&self, index: i32, length: usize) -> Thrown {
        self.raise(&ARRAY_INDEX, format_args!("Index {index} out of bounds for length {length}"))
    }

    #[cold]
    pub(crate) fn bad_array_store(&self, found: &Class) -> Thrown {
        self.raise(&ARRAY_STORE, found)
    }

    #[cold]
    pub(crate) fn bad_cast(&self, found: &Class, wanted: &Class) -> Thrown {
        let homes = self.describe_homes(found, wanted);
        self.raise(&CLASS_CAST, format_args!("class {found} cannot be cast to class {wanted} ({homes})"))
    }

    /// Says in which modules and loaders two classes are.
    pub(crate) fn describe_homes(&self, first: &Class, second: &Class) -> String {
        let home = |class: &Class| format!("{} of loader {}", class.module(), class.loader().describe(self));
        match core::ptr::eq(first.module(), second.module()) {
            true => format!("{first} and {second} are in {}", home(first)),
            false => format!("{first} is in {}; {second} is in {}", home(first), home(second)),
        }
    }

    /// Throws the error that reports a fault in the class file of `name`.
    #[cold]
    pub fn bad_class_file(&self, error: ibrik_classfile::Error, name: &[u8]) -> Thrown {
        let name = ibrik_classfile::modified_utf8::Display(name);
        self.raise(reporting(error), format_args!("{error} in class file {name}"))
    }
}
