//! Making exceptions, and recording where they were made.

use alloc::string::ToString;
use alloc::vec::Vec;
use core::fmt::Display;
use core::ops::ControlFlow;

use smallvec::SmallVec;
use spin::Once;

use crate::known::{self, KnownClass, KnownField, Reference};
use crate::memory::metadata;
use crate::thread::Activation;
use crate::{Class, Global, Local, Object, Result, Thread, Thrown, errors, vm};

/// HotSpot's, which supervisors look for.
const OUT_OF_MEMORY_STATUS: i32 = 3;

static BACKTRACE: KnownField<Reference> = KnownField::new(&known::THROWABLE, "backtrace");
static DEPTH: KnownField<i32> = KnownField::new(&known::THROWABLE, "depth");
static MESSAGE: KnownField<Reference> = KnownField::new(&known::THROWABLE, "detailMessage");
static CAUSE: KnownField<Reference> = KnownField::new(&known::THROWABLE, "cause");

/// What is thrown when there is no room even for an error.
static LAST_RESORT: Once<Global> = Once::new();

const MAX_DEPTH: usize = 1024;

pub(crate) fn preallocate(thread: &Thread) -> Result<()> {
    errors::STACK_OVERFLOW.initialize(thread)?;
    let error = errors::OUT_OF_MEMORY.allocate(thread)?;
    MESSAGE.set(&error, Some(&*thread.new_string("Java heap space")?));
    LAST_RESORT.call_once(|| error.to_global());
    Ok(())
}

impl Thread {
    /// Throws a new exception with a message.
    #[cold]
    pub fn raise(&self, class: &KnownClass, message: impl Display) -> Thrown {
        self.raise_optional(class, Some(&message.to_string()))
    }

    #[cold]
    pub fn raise_optional(&self, class: &KnownClass, message: Option<&str>) -> Thrown {
        self.raise_caused(class, message, None)
    }

    #[cold]
    pub fn raise_caused(&self, class: &KnownClass, message: Option<&str>, cause: Option<&Object>) -> Thrown {
        self.throw_new(self.new_exception(class, message, cause))
    }

    /// Throws an exception that has just been made, or else what making it has thrown.
    pub fn throw_new(&self, made: Result<Local>) -> Thrown {
        made.map_or_else(|thrown| thrown, |exception| self.throw(&exception))
    }

    /// Makes an exception with its class's constructor that takes a message, or the one that takes nothing.
    pub fn new_exception(&self, class: &KnownClass, message: Option<&str>, cause: Option<&Object>) -> Result<Local> {
        // Before the JDK has started, constructors cannot run, and would fail here again.
        if self.java_thread().is_none() && !known::THREAD.loaded().is_some_and(|class| class.is_initialized()) {
            vm().abort(alloc::format!("the JDK cannot start: {}: {}", class.name(), message.unwrap_or_default()));
        }
        let class = class.load(self)?;
        let message = message.map(|message| self.new_string(message)).transpose()?;
        Ok(self.construct_exception(class, message.as_deref(), cause)?.expect("the exception has such a constructor"))
    }

    pub(crate) fn construct_exception(
        &self,
        class: &'static Class,
        message: Option<&Object>,
        cause: Option<&Object>,
    ) -> Result<Option<Local>> {
        let descriptor: &[u8] = if message.is_some() { b"(Ljava/lang/String;)V" } else { b"()V" };
        let Some(constructor) = class.declared_method(b"<init>", descriptor) else { return Ok(None) };
        let exception = self.construct(constructor, message.map(Into::into).as_slice())?;
        if cause.is_some() {
            CAUSE.set(&exception, cause);
        }
        Ok(Some(exception))
    }

    /// Throws a new exception with the class, message and cause of an earlier one.
    pub(crate) fn throw_like(&self, earlier: &Object, cause: Option<&Object>) -> Thrown {
        match self.construct_exception(earlier.class(), self.message_of(earlier).as_deref(), cause) {
            Ok(exception) => self.throw(exception.as_deref().unwrap_or(earlier)),
            Err(thrown) => thrown,
        }
    }

    /// Makes an error without running Java code, for when there is no stack or memory for that.
    fn raise_directly(&self, class: &KnownClass, message: Option<&str>) -> Result<Thrown> {
        let error = Local::new(self, self.allocate_instance(class.get())?);
        MESSAGE.set(&error, message.map(|message| self.new_string(message)).transpose()?.as_deref());
        self.record_backtrace(&error)?;
        Ok(self.throw(&error))
    }

    #[cold]
    pub(crate) fn stack_overflow(&self) -> Thrown {
        let (Ok(thrown) | Err(thrown)) = self.raise_directly(&errors::STACK_OVERFLOW, None);
        thrown
    }

    #[cold]
    pub fn out_of_memory(&self, message: &str) -> Thrown {
        let Some(last_resort) = LAST_RESORT.get() else {
            vm().abort(crate::StartError::Memory(ibrik_platform::OutOfMemory).to_string())
        };
        // The compiler only gives up on one method, which the program never sees.
        let is_the_programs = !self.is_compiler.get();
        if is_the_programs && !self.failing.get() {
            vm().platform.diagnosis().note("an OutOfMemoryError is thrown", &[]);
        }
        if is_the_programs && vm().options.heap_dump_on_out_of_memory {
            self.dump_heap_once(message);
        }
        if is_the_programs && vm().options.exit_on_out_of_memory {
            vm().print(format_args!("Terminating due to java.lang.OutOfMemoryError: {message}\n"));
            vm().shut_down(OUT_OF_MEMORY_STATUS);
        }
        if self.failing.replace(true) {
            return self.throw(last_resort);
        }
        let (Ok(thrown) | Err(thrown)) = self.raise_directly(&errors::OUT_OF_MEMORY, Some(message));
        self.failing.set(false);
        thrown
    }

    /// `Throwable.fillInStackTrace`: records the visible frames, less those that are making the exception.
    ///
    /// The record is an array of methods and positions. If some of their classes could be unloaded, it comes first in an
    /// array with their mirrors.
    pub fn record_backtrace(&self, throwable: &Object) -> Result<()> {
        let class = throwable.class();
        let (mut words, mut mirrors, mut last_domain) = (SmallVec::<[i32; 64]>::new(), Vec::new(), core::ptr::null());
        let mut starts_hidden = false;
        self.walk(|Activation { method, index }| {
            let is_making = || {
                (method.is_constructor() || method.name() == b"fillInStackTrace") && class.is_subtype_of(method.class())
            };
            if words.is_empty() && is_making() {
                return ControlFlow::Continue(());
            }
            if method.is_hidden() {
                starts_hidden |= words.is_empty();
            } else {
                words.extend([metadata::narrow(method) as i32, index as i32]);
                let domain = method.class().domain();
                if !domain.is_permanent() && core::mem::replace(&mut last_domain, domain) != domain {
                    mirrors.push(method.class().mirror().to_local(self));
                }
            }
            if words.len() == 2 * MAX_DEPTH { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let depth = words.len() / 2;
        // An odd word at the end says that the exception arose in a frame that is left out.
        words.extend(starts_hidden.then_some(0));
        let mut backtrace = self.new_array_of(&words)?;
        if !mirrors.is_empty() {
            let all = [backtrace].into_iter().chain(mirrors).collect::<Vec<_>>();
            backtrace = self.new_array_with(known::OBJECT.get(), all, |each| Ok(Some(each)))?;
        }
        BACKTRACE.set(throwable, Some(&backtrace));
        DEPTH.set(throwable, depth as i32);
        Ok(())
    }

    pub(crate) fn copy_backtrace(&self, from: &Object, to: &Object) {
        BACKTRACE.set(to, BACKTRACE.get(self, from).as_deref());
        DEPTH.set(to, DEPTH.get(from));
    }

    /// What [`Thread::record_backtrace`] stored in a throwable, if anything.
    pub fn backtrace_of(&self, throwable: &Object) -> Vec<Activation> {
        BACKTRACE.get(self, throwable).map_or_else(Vec::new, |backtrace| self.decode_backtrace(&backtrace))
    }

    /// The instruction at which a throwable was made, unless its stack trace does not show that.
    pub fn origin_of(&self, throwable: &Object) -> Option<Activation> {
        let words = self.words_of(&*BACKTRACE.get(self, throwable)?);
        words.length().is_multiple_of(2).then(|| self.decode_backtrace(&words).first().copied())?
    }

    /// The array of methods and positions in a backtrace, without the mirrors that may surround it.
    fn words_of(&self, backtrace: &Object) -> Local {
        let has_mirrors = backtrace.class().component().is_some_and(|component| !component.is_primitive());
        has_mirrors.then(|| backtrace.element(self, 0)).flatten().unwrap_or_else(|| backtrace.to_local(self))
    }

    /// The frames in the `backtrace` field of a throwable.
    pub fn decode_backtrace(&self, backtrace: &Object) -> Vec<Activation> {
        self.words_of(backtrace).with_elements(|words: &[i32]| {
            let frame = |&[method, index]: &[i32; 2]| Activation {
                // SAFETY: only `record_backtrace` makes these arrays, and the JDK shows them to nobody.
                method: unsafe { metadata::widen(method as u32) },
                index: index as u32,
            };
            words.as_chunks().0.iter().map(frame).collect()
        })
    }

    /// A throwable's message, without running Java code.
    pub fn message_of(&self, throwable: &Object) -> Option<Local> {
        MESSAGE.get(self, throwable)
    }

    /// A throwable's cause, without running Java code.
    pub fn cause_of(&self, throwable: &Object) -> Option<Local> {
        CAUSE.get(self, throwable).filter(|cause| !cause.is(throwable))
    }

    /// Whether what is being thrown is an instance of `class`.
    pub fn is_throwing(&self, _: &Thrown, class: &KnownClass) -> bool {
        let exception = self.exception.object();
        class.loaded().zip(exception).is_some_and(|(class, exception)| exception.is_instance_of(class))
    }
}
