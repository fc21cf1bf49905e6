//! The natives of `java.lang` and the packages below it.

mod class;
pub mod class_loader;
mod invoke;
mod module;
mod null_pointer;
mod numbers;
mod object;
pub mod process;
mod reference;
pub mod reflect;
pub mod stack_trace;
mod stack_walker;
mod system;
mod thread;

use ibrik_runtime::native::Native;

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    Some(match class.strip_prefix(b"java/lang/")? {
        b"Class" => class::CLASS,
        b"ClassLoader" => class_loader::CLASS_LOADER,
        b"Double" => numbers::DOUBLE,
        b"Float" => numbers::FLOAT,
        b"Math" | b"StrictMath" => numbers::MATH,
        b"Module" => module::MODULE,
        b"NullPointerException" => stack_trace::NULL_POINTER_EXCEPTION,
        b"Object" => object::OBJECT,
        b"ProcessEnvironment" => process::ENVIRONMENT,
        b"ProcessHandleImpl" => process::HANDLE,
        b"ProcessHandleImpl$Info" => process::INFO,
        b"ProcessImpl" => process::PROCESS,
        b"Runtime" => system::RUNTIME,
        b"Shutdown" => system::SHUTDOWN,
        b"StackFrameInfo" => stack_walker::FRAME_INFO,
        b"StackStreamFactory" => stack_walker::FACTORY,
        b"StackStreamFactory$AbstractStackWalker" => stack_walker::WALKER,
        b"StackTraceElement" => stack_trace::STACK_TRACE_ELEMENT,
        b"String" => object::STRING,
        b"System" => system::SYSTEM,
        b"Thread" => thread::THREAD,
        b"Throwable" => stack_trace::THROWABLE,
        b"VirtualThread" => thread::VIRTUAL_THREAD,
        b"invoke/MethodHandleNatives" => invoke::METHOD_HANDLE_NATIVES,
        b"ref/Finalizer" => reference::FINALIZER,
        b"ref/PhantomReference" => reference::PHANTOM_REFERENCE,
        b"ref/Reference" => reference::REFERENCE,
        b"reflect/Array" => reflect::array::ARRAY,
        b"reflect/Executable" => reflect::members::EXECUTABLE,
        b"reflect/Field" => reflect::members::FIELD,
        _ => return None,
    })
}
