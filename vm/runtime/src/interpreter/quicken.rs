//! Resolves what an instruction names, and rewrites it to a form that needs no more checks.

use ibrik_classfile::{AccessFlags, BasicType, MemberKind};

use super::Routine;
use super::execute::{LONGEST_SEQUENCE, fuse};
use super::op::{Code, Op, Symbolic};
use crate::class::Dotted;
use crate::intrinsics::Intrinsic;
use crate::link::handles;
use crate::link::members::{self, GuardedCall};
use crate::memory::metadata;
use crate::{Class, Field, Method, Result, Thread, errors};

/// Gives the instruction to run in place of the unresolved one at `index`. While a class that it needs is still being
/// initialised by this thread, it stays unresolved, so that other threads wait.
#[cold]
#[inline(never)]
pub(super) fn quicken(thread: &Thread, routine: &'static Routine, index: u32, op: Op) -> Result<Op> {
    let (caller, cell) = (routine.method, &routine.ops[index as usize]);
    let (class, entry) = (caller.class(), op.b() as u16);
    let with_class = |code, class: &Class| Op::new(code, 0, op.a(), class.address());
    // SAFETY: an unresolved instruction holds its kind.
    let kind = unsafe { op.x_as::<Symbolic>() };
    let (quick, needed) = match kind {
        Symbolic::Constant => {
            let (basic_type, root) = class.constant_root(thread, entry)?;
            (Op::with_payload(if basic_type.slots() == 1 { Code::LoadRoot } else { Code::LoadRoot2 }, root), None)
        }
        Symbolic::GetStatic | Symbolic::PutStatic | Symbolic::GetField | Symbolic::PutField => {
            let field = class.resolve_field(thread, entry)?;
            let is_static = matches!(kind, Symbolic::GetStatic | Symbolic::PutStatic);
            let is_store = matches!(kind, Symbolic::PutStatic | Symbolic::PutField);
            check_field(thread, caller, field, is_static, is_store)?;
            (field_access(field, is_store), is_static.then(|| field.class()))
        }
        Symbolic::InvokeDynamic => {
            let settle = |linked: Option<_>| {
                if let Some(adapter) = linked {
                    cell.replace(op, adapted(Code::InvokeDynamic, op, adapter));
                }
                routine.adapter(index)
            };
            return class.link_call_site(thread, entry, core::ptr::from_ref(cell) as usize, settle).map(|_| cell.get());
        }
        Symbolic::InvokeVirtual | Symbolic::InvokeSpecial | Symbolic::InvokeStatic | Symbolic::InvokeInterface => {
            call(thread, class, kind, op)?
        }
        Symbolic::DefaultValue => {
            let made = class.resolve_class(thread, entry)?;
            if !made.is_value() {
                return Err(thread.raise(
                    &errors::INCOMPATIBLE_CLASS_CHANGE,
                    format_args!("{class} takes {made} for a value type, but it is not"),
                ));
            }
            (with_class(Code::New, made), Some(made))
        }
        Symbolic::WithField => {
            let field = class.resolve_field(thread, entry)?;
            if field.is_static() || !field.class().is_value() {
                return Err(thread.raise(
                    &errors::INCOMPATIBLE_CLASS_CHANGE,
                    format_args!("{class} takes {field:?} for a field of a value"),
                ));
            }
            if field.class() != class {
                return Err(thread.raise(
                    &errors::ILLEGAL_ACCESS,
                    format_args!("{class} tried to replace {field:?} of another class"),
                ));
            }
            (Op::with_payload(Code::WithField, field), None)
        }
        Symbolic::New => {
            let made = class.resolve_class(thread, entry)?;
            if !made.is_instantiable() {
                return Err(thread.raise(&errors::INSTANTIATION, made));
            }
            (with_class(Code::New, made), Some(made))
        }
        Symbolic::NewReferenceArray => {
            let component = class.resolve_class(thread, entry)?;
            let array = if class.states_beliefs() {
                component.flat_array_class(thread)
            } else {
                component.array_class(thread)
            }?;
            (with_class(Code::NewArray, array), array.value_element())
        }
        Symbolic::NewMultiArray => (with_class(Code::NewMultiArray, class.resolve_class(thread, entry)?), None),
        Symbolic::CheckCast => (with_class(Code::CheckCast, class.resolve_class(thread, entry)?), None),
        Symbolic::InstanceOf => (with_class(Code::InstanceOf, class.resolve_class(thread, entry)?), None),
    };
    if let Some(needed) = needed {
        needed.initialize(thread)?;
        if !needed.is_initialized() {
            return Ok(quick);
        }
    }
    let quick = cell.replace(op, quick);
    fuse_around(routine, index as usize);
    Ok(quick)
}

/// Makes the runs that a resolved instruction completes, from the last to the first.
fn fuse_around(routine: &Routine, index: usize) {
    let cells = &routine.ops[(index + 1).saturating_sub(LONGEST_SEQUENCE)..routine.ops.len().min(index + 2)];
    for [cell, next] in cells.array_windows().rev() {
        let op = cell.get();
        let fused = fuse(op, next.get());
        if fused != op {
            cell.replace(op, fused);
        }
    }
}

impl Field {
    /// Whether it is `Reference.referent`.
    pub fn is_referent(&self) -> bool {
        self.name() == b"referent" && crate::known::REFERENCE.loaded() == Some(self.class())
    }

    /// Whether it is `CallSite.target`, which is final but changes.
    pub fn is_call_site_target(&self) -> bool {
        self.name() == b"target" && self.class().name() == b"java/lang/invoke/CallSite"
    }

    /// Whether `method` may store into this field, as far as its being final goes.
    pub fn is_writable_by(&self, method: &Method) -> bool {
        let initializer: &[u8] = if self.is_static() { b"<clinit>" } else { b"<init>" };
        !self.flags().contains(AccessFlags::FINAL)
            || self.class() == method.class()
                && (method.name() == initializer
                    || self.class().declared().file.version.major < 53
                        && (self.is_static() || !self.class().is_value()))
    }
}

fn check_field(thread: &Thread, caller: &Method, field: &Field, is_static: bool, is_store: bool) -> Result<()> {
    let kind = if is_static { "static" } else { "non-static" };
    if field.is_static() != is_static {
        return Err(thread.raise(&errors::INCOMPATIBLE_CLASS_CHANGE, format_args!("Expected {kind} field {field:?}")));
    }
    if !is_store || field.is_writable_by(caller) {
        return Ok(());
    }
    let (class, name) = (caller.class(), Dotted(caller.name()));
    let place = match class == field.class() {
        true => alloc::format!(
            "method ({name}) than the initializer method {} ",
            if is_static { "<clinit>" } else { "<init>" }
        ),
        false => alloc::format!("class ({class}) than the field's declaring class"),
    };
    Err(thread.raise(
        &errors::ILLEGAL_ACCESS,
        format_args!("Update to {kind} final field {field:?} attempted from a different {place}"),
    ))
}

fn field_access(field: &'static Field, is_store: bool) -> Op {
    use BasicType::*;
    let is_volatile = field.flags().contains(AccessFlags::VOLATILE);
    let (basic_type, offset) = (field.basic_type(), field.offset());
    if field.is_null_free() {
        return Op::with_payload(if is_store { Code::PutValue } else { Code::GetValue }, field);
    }
    if is_store && field.is_referent() {
        return Op::new(Code::PutReferent, 0, 0, offset);
    }
    if field.is_static() {
        let near = |code, offset| Op::new(code, 0, offset, field.class().address());
        return match (is_store, is_volatile, basic_type, u16::try_from(offset)) {
            (false, false, Int | Float, Ok(offset)) => near(Code::GetStaticInt, offset),
            (false, false, Boolean | Byte, Ok(offset)) => near(Code::GetStaticByte, offset),
            (false, false, Long | Double, Ok(offset)) => near(Code::GetStaticLong, offset),
            (false, false, Reference, Ok(offset)) => near(Code::GetStaticReference, offset),
            _ => Op::with_payload(if is_store { Code::PutStatic } else { Code::GetStatic }, field),
        };
    }
    let code = match (is_store, is_volatile, basic_type) {
        (false, false, Boolean | Byte) => Code::GetByte,
        (false, false, Int | Float) => Code::GetInt,
        (false, false, Long | Double) => Code::GetLong,
        (false, false, Reference) => Code::GetReference,
        (false, ..) => Code::GetField,
        (true, false, Boolean) => Code::PutBoolean,
        (true, false, Int | Float) => Code::PutInt,
        (true, false, Long | Double) => Code::PutLong,
        (true, false, Reference) => Code::PutReference,
        (true, ..) => Code::PutField,
    };
    Op::new(code, basic_type as u8, is_volatile.into(), offset)
}

fn adapted(code: Code, op: Op, adapter: &'static handles::Adapter) -> Op {
    let slots = adapter.method.argument_slots() - usize::from(adapter.appendix().is_some());
    Op::new(code, slots as u8, op.a(), metadata::narrow(adapter))
}

/// The quick form of a call, and the class that must be initialised for it.
fn call(thread: &Thread, class: &'static Class, kind: Symbolic, op: Op) -> Result<(Op, Option<&'static Class>)> {
    let entry = op.b() as u16;
    let member = class.pool().member_ref(entry).map_err(|error| thread.bad_class_file(error, class.name()))?;
    let named = class.resolve_class(thread, member.class)?;
    if handles::needs_adapter(class, &member) {
        // Its adapter takes a receiver, which a static call has not pushed.
        if kind == Symbolic::InvokeStatic {
            return Err(members::no_such_method(thread, named, member.name, member.descriptor));
        }
        return Ok((adapted(Code::InvokeHandle, op, class.resolve_adapter(thread, entry, &member)?), None));
    }
    let method = class.resolve_method(thread, entry)?;
    members::check_static(thread, method, kind == Symbolic::InvokeStatic)?;
    let quick = |code, target: u32| Op::new(code, method.argument_slots() as u8, op.a(), target);
    let guarded =
        |code, call| Ok((quick(code, metadata::narrow(class.domain().keep_in_metadata(thread, call)?)), None));
    Ok(match kind {
        Symbolic::InvokeStatic => (quick(Code::InvokeStatic, method.address()), Some(method.class())),
        Symbolic::InvokeSpecial if Intrinsic::of(method) == Some(Intrinsic::Construct) => {
            (quick(Code::Construct, method.address()), None)
        }
        Symbolic::InvokeSpecial => {
            let target = members::select_special(thread, class, named, method)?;
            match GuardedCall::special(class, target) {
                Some(call) => guarded(Code::InvokeGuardedSpecial, call)?,
                None => (quick(Code::InvokeDirect, target.address()), None),
            }
        }
        _ if let Some(call) = GuardedCall::through(class, named, method) => {
            guarded(Code::InvokeGuardedInterface, call)?
        }
        // The verifier does not check that a receiver has an interface, so every call through one selects.
        _ if member.kind == MemberKind::InterfaceMethod => (quick(Code::InvokeInterface, method.address()), None),
        _ => match method.vtable_index() {
            _ if method.is_bound() => (quick(Code::InvokeDirect, method.address()), None),
            Some(index) => (quick(Code::InvokeVirtual, index as u32), None),
            None => (quick(Code::InvokeInterface, method.address()), None),
        },
    })
}
