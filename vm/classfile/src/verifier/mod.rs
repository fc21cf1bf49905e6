//! The bytecode verifier (JVM specification, section 4.10).
//!
//! `effects` says what each instruction does to a frame of types. Two drivers run it: `checking` against the frames of
//! a `StackMapTable`, and `inference`, for class files older than version 50, until its own frames are stable.

mod checking;
mod effects;
mod frame;
mod inference;
mod members;
mod operands;
mod stack_map;
mod types;

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;

use frame::Frame;
use types::{Type, Types};

use crate::bytecode::{self, Body, Handler};
use crate::modified_utf8::Display;
use crate::{AccessFlags, ClassFile, Code, Error, Member, MemberRef, MethodDescriptor, frames};

/// What the verifier asks of the runtime. It loads a class only where HotSpot does: when names alone cannot decide.
pub trait Hierarchy {
    type Class: Copy + Eq;
    type Error;

    /// The class being verified, whose superclasses are loaded.
    fn current(&self) -> Self::Class;
    /// Loads a class or interface, never an array, through the current class's loader, without linking it.
    fn load(&mut self, name: &[u8]) -> Result<Self::Class, Self::Error>;
    /// The internal name, in modified UTF-8.
    fn name(&self, class: Self::Class) -> &[u8];
    fn superclass(&self, class: Self::Class) -> Option<Self::Class>;
    fn is_interface(&self, class: Self::Class) -> bool;
    /// Whether looking up `member` in `class`, a superclass of the current one, finds a protected field or method
    /// that is declared outside the current class's run-time package.
    fn is_protected_elsewhere(&self, class: Self::Class, member: &MemberRef) -> bool;
    /// Comes before a method's saved frames take `bytes` more. Few methods have enough of them for a call.
    fn reserve(&mut self, _bytes: usize) -> Result<(), Self::Error> {
        Ok(())
    }
    /// Says that [analysing](frames::analyze) a large method may take `bytes`. The collector does that for its maps, when it
    /// is too late to refuse the method.
    fn admit_analysis(&mut self, _bytes: usize) -> Result<(), Self::Error> {
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VerifyError<E> {
    /// The class is refused: throw `error.java_class()` with `message`, which also names the method.
    Rejected { error: Error, message: String },
    /// The [`Hierarchy`] failed.
    Loading(E),
}

/// Verifies all methods of a class that has passed [`check_format`](crate::check_format).
pub fn verify<H: Hierarchy>(class: &ClassFile, hierarchy: &mut H) -> Result<(), VerifyError<H::Error>> {
    let mut types = Types::new(class, hierarchy);
    match class.version.major {
        ..50 => verify_methods(class, &mut types, Mode::Inference),
        50 => match verify_methods(class, &mut types, Mode::Checking) {
            // A malformed `StackMapTable` is final; one that merely does not fit gets a second opinion.
            Err(VerifyError::Rejected { error: Error::Code { .. }, .. }) => {
                verify_methods(class, &mut types, Mode::Inference)
            }
            verdict => verdict,
        },
        _ => verify_methods(class, &mut types, Mode::Checking),
    }
}

/// The most slots that the saved frames of one method may hold together.
const MAX_SAVED_SLOTS: usize = 1 << 23;

/// Counts the slots of one method's saved frames.
#[derive(Default)]
struct SavedSlots(usize);

impl SavedSlots {
    fn add<H: Hierarchy>(&mut self, types: &mut Types<H>, count: usize) -> Verdict<H> {
        const STEP: usize = 1 << 15;
        let steps_before = self.0 / STEP;
        self.0 += count;
        require(self.0 <= MAX_SAVED_SLOTS, "Method too large to verify")?;
        if self.0 / STEP == steps_before {
            return Ok(());
        }
        // A list that has grown may have twice the room that it needs.
        types
            .hierarchy
            .reserve(2 * (STEP + count) * size_of::<Type>())
            .map_err(|error| Failure::Loading(Box::new(error)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Checking,
    Inference,
}

enum Failure<E> {
    /// The current instruction is at fault.
    Here(&'static str),
    Class(Error),
    Loading(Box<E>),
}

impl<E> From<Error> for Failure<E> {
    fn from(error: Error) -> Self {
        match error {
            Error::PoolIndex(_) => Self::Here("Illegal constant pool index or type"),
            _ => Self::Class(error),
        }
    }
}

impl<E> From<&'static str> for Failure<E> {
    fn from(reason: &'static str) -> Self {
        Self::Here(reason)
    }
}

type Verdict<H, T = ()> = Result<T, Failure<<H as Hierarchy>::Error>>;

fn require<E>(condition: bool, otherwise: &'static str) -> Result<(), Failure<E>> {
    if condition { Ok(()) } else { Err(Failure::Here(otherwise)) }
}

/// A well-formed table that does not fit the code. That is a format error only from version 51 on: before, inference has
/// the last word.
fn misfit<E>(class: &ClassFile, reason: &'static str) -> Failure<E> {
    if class.version.major > 50 { Error::Format(reason).into() } else { reason.into() }
}

/// The verification of one method.
struct Verifier<'v, 'a, H: Hierarchy> {
    class: &'a ClassFile<'a>,
    types: &'v mut Types<'a, H>,
    code: &'v Code<'a>,
    body: &'v Body,
    descriptor: MethodDescriptor<'a>,
    /// The current instruction and the frame before it.
    index: u32,
    frame: Frame,
}

fn verify_methods<'a, H: Hierarchy>(
    class: &'a ClassFile<'a>,
    types: &mut Types<'a, H>,
    mode: Mode,
) -> Result<(), VerifyError<H::Error>> {
    types.mode = mode;
    class.methods().try_for_each(|method| {
        let mut bci = 0;
        let error = match verify_method(class, types, method, &mut bci) {
            Ok(()) => return Ok(()),
            Err(Failure::Loading(error)) => return Err(VerifyError::Loading(*error)),
            Err(Failure::Here(reason)) => Error::Code { bci, reason },
            Err(Failure::Class(error)) => error,
        };
        let [owner, name, descriptor] = [class.name(), method.name(&class.pool), method.descriptor(&class.pool)]
            .map(|it| Display(it.unwrap_or(b"?")));
        Err(VerifyError::Rejected { error, message: format!("{error} in method {owner}.{name}{descriptor}") })
    })
}

/// Leaves the offset of the instruction at fault in `bci`.
fn verify_method<'a, H: Hierarchy>(
    class: &'a ClassFile<'a>,
    types: &mut Types<'a, H>,
    method: Member<'a>,
    bci: &mut u16,
) -> Verdict<H> {
    let mode = types.mode;
    let Some(code) = method.code(&class.pool)? else { return Ok(()) };
    let (mut body, linkages) = bytecode::decode_verbatim(&code)?;
    let in_constructor = method.name(&class.pool)? == b"<init>";
    for (&instruction, &at) in body.instructions.iter().zip(&body.bcis) {
        *bci = at;
        operands::check_value_use(class, &types.beliefs, instruction, in_constructor)?;
        operands::check(class, &code, instruction, at.into())?;
    }
    let mut admit = |bytes| types.hierarchy.admit_analysis(bytes).map_err(|error| Failure::Loading(Box::new(error)));
    if let Some(&(index, _)) = linkages.first() {
        *bci = body.bcis[index as usize];
        require(mode == Mode::Inference, "Bad instruction: jsr or ret")?;
        // What is verified is then exactly what runs.
        body = bytecode::inline(&body, &linkages, &mut |size| admit(size * frames::BYTES_PER_INSTRUCTION))?;
    }
    frames::large_footprint(&body)?.map_or(Ok(()), admit)?;
    let descriptor = MethodDescriptor::parse(method.descriptor(&class.pool)?)?;
    let frame = Frame::default();
    let mut verifier = Verifier { class, types, code: &code, body: &body, descriptor, index: 0, frame };
    let verdict = verifier.enter(method).and_then(|()| match mode {
        Mode::Checking => verifier.check(),
        Mode::Inference => verifier.infer(),
    });
    *bci = body.bcis[verifier.index as usize];
    verdict
}

impl<'a, H: Hierarchy> Verifier<'_, 'a, H> {
    /// Sets up the frame in which `method` starts, and checks its catch types.
    fn enter(&mut self, method: Member<'a>) -> Verdict<H> {
        let name = method.name(&self.class.pool)?;
        let mut locals = alloc::vec::Vec::new();
        if !method.access_flags().contains(AccessFlags::STATIC) && name != b"<clinit>" {
            self.frame.this_is_uninitialized = name == b"<init>" && self.types.current != Type::OBJECT;
            locals.push(if self.frame.this_is_uninitialized { Type::UninitializedThis } else { self.types.current });
        }
        self.descriptor.parameters().for_each(|parameter| locals.extend(self.types.of_field(parameter).slots()));
        require(locals.len() <= self.body.max_locals.into(), "Arguments can't fit into locals")?;
        self.frame.locals = locals.into();
        self.body.handlers.iter().try_for_each(|handler| {
            let caught = self.caught_type(handler)?;
            require(self.types.is_assignable(caught, Type::THROWABLE)?, "Catch type is not a subclass of Throwable")
        })
    }

    fn caught_type(&mut self, handler: &Handler) -> Verdict<H, Type> {
        if handler.catch_type == 0 { Ok(Type::THROWABLE) } else { Ok(self.types.of_class(handler.catch_type)?) }
    }

    /// Executes the current instruction, and has `flow` take each frame that leaves it by a jump or an exception.
    /// Handlers are passed over unless `handlers_are_stale`, which is left set if the locals change.
    fn step(
        &mut self,
        handlers_are_stale: &mut bool,
        flow: &mut impl FnMut(&mut Types<'a, H>, &Frame, u32) -> Verdict<H>,
    ) -> Verdict<H> {
        use bytecode::Instruction::{InvokeSpecial, Store};
        let (body, this_was_uninitialized) = (self.body, self.frame.this_is_uninitialized);
        let instruction = body.instructions[self.index as usize];
        if *handlers_are_stale {
            self.flow_to_handlers(this_was_uninitialized, flow)?;
        }
        self.execute(instruction)?;
        *handlers_are_stale = matches!(instruction, Store(..) | InvokeSpecial(_));
        if let InvokeSpecial(_) = instruction {
            // A constructor may throw before or after it has initialised the object, so handlers must accept both.
            self.flow_to_handlers(this_was_uninitialized, flow)?;
        }
        body.targets(self.index).try_for_each(|target| flow(self.types, &self.frame, target))
    }

    fn flow_to_handlers(
        &mut self,
        this_is_uninitialized: bool,
        flow: &mut impl FnMut(&mut Types<'a, H>, &Frame, u32) -> Verdict<H>,
    ) -> Verdict<H> {
        let (body, index) = (self.body, self.index);
        for handler in body.handlers.iter().filter(|handler| handler.covers(index)) {
            require(body.max_stack > 0, "Operand stack overflow")?;
            let stack = smallvec::smallvec![self.caught_type(handler)?];
            flow(
                self.types,
                &Frame { locals: self.frame.locals.clone(), stack, this_is_uninitialized },
                handler.target,
            )?;
        }
        Ok(())
    }
}
