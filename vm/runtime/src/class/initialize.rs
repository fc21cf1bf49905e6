//! Linking and initialising a class, by the procedure of the JVM specification, section 5.5.

use alloc::format;
use core::sync::atomic::Ordering;

use hashbrown::HashSet;
use ibrik_classfile::AccessFlags;

use super::Class;
use crate::known::THREAD_NAME;
use crate::thread::WaitQueue;
use crate::{Local, Object, Result, Thread, Thrown, errors, link};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    Loaded,
    Linked,
    Initializing,
    Failed,
    Initialized,
}

/// Woken whenever an initialisation ends.
static WAITERS: WaitQueue = WaitQueue::new();

impl Class {
    #[inline(always)]
    fn is_in(&self, state: State) -> bool {
        self.state.load(Ordering::Acquire) == state as u8
    }

    fn advance(&self, from: State, to: State) -> bool {
        self.state.compare_exchange(from as u8, to as u8, Ordering::AcqRel, Ordering::Acquire).is_ok()
    }

    #[inline(always)]
    pub fn is_initialized(&self) -> bool {
        self.is_in(State::Initialized)
    }

    /// Verifies the class and its supertypes, unless that is done.
    pub fn link(&'static self, thread: &Thread) -> Result<()> {
        if self.is_in(State::Loaded) {
            thread.check_stack()?;
            self.superclass.iter().chain(self.direct_interfaces()).try_for_each(|supertype| supertype.link(thread))?;
            if !self.is_trusted() {
                self.check_declarations(thread)?;
                link::verify::verify(thread, self)?;
                link::constraints::check_overrides(thread, self)?;
            }
            self.advance(State::Loaded, State::Linked);
        }
        Ok(())
    }

    /// Returns when the class is initialised, or is being initialised by this very thread.
    #[inline]
    pub fn initialize(&'static self, thread: &Thread) -> Result<()> {
        if self.is_initialized() { Ok(()) } else { self.initialize_slowly(thread) }
    }

    #[inline(never)]
    fn initialize_slowly(&'static self, thread: &Thread) -> Result<()> {
        if thread.initializing.borrow().contains(&self) {
            return Ok(());
        }
        self.link(thread)?;
        thread.check_stack()?;
        if !self.advance(State::Linked, State::Initializing) {
            WAITERS.wait_until(thread, None, || !self.is_in(State::Initializing));
            return if self.is_initialized() { Ok(()) } else { Err(self.failed_before(thread)) };
        }
        thread.initializing.borrow_mut().push(self);
        let outcome = self.run_initializers(thread).map_err(|thrown| self.fail(thread, &thread.catch(thrown)));
        thread.initializing.borrow_mut().pop();
        self.advance(State::Initializing, if outcome.is_ok() { State::Initialized } else { State::Failed });
        WAITERS.wake_all();
        outcome
    }

    fn run_initializers(&'static self, thread: &Thread) -> Result<()> {
        self.set_constant_fields(thread)?;
        if !self.is_interface() {
            self.superclass.map_or(Ok(()), |parent| parent.initialize(thread))?;
            self.initialize_interfaces(thread, &mut HashSet::new())?;
        }
        // Their default values are there to be seen from now on.
        self.fields().iter().filter_map(|field| field.value_class()).try_for_each(|class| class.initialize(thread))?;
        match self.declared_method(b"<clinit>", b"()V") {
            Some(initializer) => thread.call_exactly(initializer, &[]).map(drop),
            None => Ok(()),
        }
    }

    /// Initialises the superinterfaces that declare default methods, deepest first. The ways to one may be
    /// exponentially many, so it goes above each only once.
    fn initialize_interfaces(&self, thread: &Thread, passed: &mut HashSet<&'static Self>) -> Result<()> {
        for &interface in self.direct_interfaces() {
            if !interface.direct_interfaces().is_empty() && passed.insert(interface) {
                thread.check_stack()?;
                interface.initialize_interfaces(thread, passed)?;
            }
            let is_default =
                |method: &super::Method| !method.flags().intersects(AccessFlags::ABSTRACT | AccessFlags::STATIC);
            if !interface.is_initialized() && interface.methods().iter().any(is_default) {
                interface.initialize(thread)?;
            }
        }
        Ok(())
    }

    fn set_constant_fields(&'static self, thread: &Thread) -> Result<()> {
        for field in self.fields().iter().filter(|field| field.is_static()) {
            let constant = field.member.and_then(|member| member.attributes().constant_value(self.pool()).ok()?);
            if let Some(index) = constant {
                field.set(self.mirror(), self.constant(thread, index)?.as_argument());
            }
        }
        Ok(())
    }

    /// Records why the class failed, and throws what its first user gets.
    fn fail(&'static self, thread: &Thread, exception: &Object) -> Thrown {
        // The record holds no reference to the exception, which could keep much alive.
        match summarize(thread, exception) {
            Ok(summary) => _ = self.declared().failure.call_once(|| self.domain.root(Some(&summary))),
            Err(thrown) => drop(thread.catch(thrown)),
        }
        match errors::ERROR.loaded().is_some_and(|error| exception.is_instance_of(error)) {
            true => thread.throw(exception),
            false => thread.raise_caused(&errors::INITIALIZER, None, Some(exception)),
        }
    }

    fn failed_before(&self, thread: &Thread) -> Thrown {
        let cause = self.declared().failure.get().and_then(|root| root.object());
        let message = format!("Could not initialize class {self}");
        thread.raise_caused(&errors::NO_CLASS_DEFINITION, Some(&message), cause)
    }
}

fn summarize(thread: &Thread, exception: &Object) -> Result<Local> {
    let text = |string: Option<Local>| string.map(|string| string.to_text(thread));
    let message = text(thread.message_of(exception)).map(|message| format!(": {message}")).unwrap_or_default();
    let name = text(thread.java_thread().and_then(|current| THREAD_NAME.get(thread, &current))).unwrap_or_default();
    let summary = format!("Exception {}{message} [in thread \"{name}\"]", exception.class());
    let summary = thread.new_exception(&errors::INITIALIZER, Some(&summary), None)?;
    thread.copy_backtrace(exception, &summary);
    Ok(summary)
}
