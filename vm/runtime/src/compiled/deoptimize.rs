//! Deoptimisation: a compiled frame becomes one interpreted frame for each method that was inlined at its site. The
//! interpreter finishes those, and its result is returned from the compiled frame.

use alloc::collections::BTreeMap;

use ibrik_classfile::BasicType;
use ibrik_heap::{Decorators, Request};
use smallvec::SmallVec;

use super::calls::{Leave, Registers, call_out, leave};
use super::code::{Form, Location, Resume, Scope, Slot, VirtualObject};
use super::{Cause, CompiledFrame, CompiledFrames, loans};
use crate::interpreter::{self, Frame, Routine};
use crate::object::access;
use crate::thread::monitor;
use crate::thread::publication::order_stores;
use crate::{Local, Object, Result, Thread, Thrown, Value, vm};

/// Under `-XX:+DeoptimizeALot`, at most so many guards pass before one fails, and about one call into the interpreter
/// in `STRESS_CALLS` takes the frames that wait for it out of compiled code.
const STRESS_INTERVAL: u32 = 4096;
const STRESS_CALLS: u32 = 16;

#[cold]
pub(super) fn stress_callers(thread: &Thread) {
    if thread.next_hash().is_multiple_of(STRESS_CALLS) {
        thread.compiled_frames().take(STRESS_CALLS as usize).for_each(|frame| frame.redirect(thread));
    }
}

/// A guard has failed in the caller of the stub whose frame is `stub`.
///
/// # Safety
/// Compiled code has called that stub.
pub(super) unsafe fn deoptimize_caller(thread: &Thread, stub: usize, cause: Cause) -> Leave {
    // SAFETY: the caller's promise.
    let frame = unsafe { CompiledFrames::above(thread, stub) }.next().expect("compiled code has called");
    let scope = frame.scopes().next().expect("a site has a scope");
    if cause == Cause::HoistedGuard {
        frame.code.distrust_loop(scope);
    }
    if vm().has_value_types() {
        note_nulls(frame, scope);
    }
    match cause {
        Cause::Stress => thread.stress_countdown.set((thread.next_hash() % STRESS_INTERVAL) as i32),
        _ => frame.code.fail("a guard", scope),
    }
    // SAFETY: as above.
    unsafe { deoptimize(thread, stub, frame, Ok(Value::Void)) }
}

/// Tells the next compilation where a parameter or a result may be null, which one that is taken apart cannot be.
fn note_nulls(frame: CompiledFrame, scope: &Scope) {
    let values = Values { frame, objects: BTreeMap::new() };
    for &(slot, location) in values_of(frame, scope) {
        let is_received = scope.index == 0 || scope.stack_depth.checked_sub(1).map(Slot::Stack) == Some(slot);
        if is_received && matches!(location, Location::Frame(_)) && values.read(location) == 0 {
            routine_of(scope).record_null(scope.index, slot);
        }
    }
}

/// A callee has returned to, or thrown at, a frame that was redirected.
///
/// # Safety
/// Only its stub calls it.
pub(super) unsafe extern "C" fn resume_redirected(thread: &Thread, registers: &Registers, stub: usize) -> Leave {
    // SAFETY: the stub's frame stands where the callee's did, so with the original return address it is a callee.
    unsafe {
        let original = thread.redirected.borrow_mut().remove(&*(stub as *const usize));
        (stub as *mut usize).add(1).write(original.expect("the frame was redirected"));
        let frame = CompiledFrames::above(thread, stub).next().expect("the frame is compiled");
        let outcome = match frame.scopes().next().map(|scope| scope.resume) {
            _ if thread.exception.word() != 0 => Err(Thrown(())),
            Some(Resume::AfterCall(BasicType::Reference)) => {
                let settle = || loans::settled(thread, registers.integer(0));
                call_out(thread, stub, settle).map(|result| Value::from_slot(thread, BasicType::Reference, result))
            }
            Some(Resume::AfterCall(result)) => Ok(Value::from_slot(thread, result, registers.result(result.kind()))),
            _ => Ok(Value::Void),
        };
        deoptimize(thread, stub, frame, outcome)
    }
}

fn routine_of(scope: &Scope) -> &'static Routine {
    scope.method.routine().expect("a compiled method is prepared")
}

/// `outcome` is that of the call at the frame's site.
///
/// # Safety
/// `frame` has called `stub`, which is the top of the machine's Java frames.
unsafe fn deoptimize(thread: &Thread, stub: usize, frame: CompiledFrame, outcome: Result<Value>) -> Leave {
    let scopes: SmallVec<[&Scope; 8]> = frame.scopes().collect();
    let end = scopes
        .iter()
        .fold(thread.free_slots().cast_const(), |start, scope| Frame::end(routine_of(scope), start.cast_mut()));
    // SAFETY: the caller's promise; the room for the frames is reserved before they are built.
    unsafe {
        let outcome = outcome.map_err(|thrown| thread.catch(thrown));
        let mut values = Values { frame, objects: BTreeMap::new() };
        let made = call_out(thread, stub, || {
            let settled = frame.settle_loans(thread).map_err(|thrown| thread.catch(thrown));
            thread.force_interpreter_stack(end);
            let mut make_all = || {
                scopes
                    .iter()
                    .flat_map(|scope| values_of(frame, scope))
                    .try_for_each(|&(_, location)| values.make(thread, location))
            };
            make_all().or_else(|thrown| {
                drop(thread.catch(thrown));
                thread.collect(Request::Borrowing, "Deoptimisation");
                make_all()
            })?;
            settled.map_err(|exception| thread.throw(&exception))
        });
        // The frame may hold objects that it has not fenced yet, besides those just made.
        order_stores();
        // If even that is used up, the objects are null, and the frames start by throwing.
        let outcome = made.and_then(|()| outcome.map_err(|exception| thread.throw(&exception)));
        thread.redirected.borrow_mut().remove(&frame.pointer);
        let rebuild = move || {
            scopes.iter().rev().for_each(|scope| push_frame(thread, &values, scope));
            resume(thread, scopes[0].resume, outcome)
        };
        if frame.code.request.loop_header.is_some() {
            // The interpreter that entered the loop takes the frames back, so this can recur without nesting.
            let _ = rebuild();
            return Leave { value: 0, frame: frame.pointer };
        }
        let result = call_out(thread, frame.pointer, || {
            let base = thread.top_frame.get();
            interpreter::run(thread, base, rebuild())
        });
        leave(thread, frame.pointer, result)
    }
}

fn values_of(frame: CompiledFrame, scope: &Scope) -> &'static [(Slot, Location)] {
    &frame.code.tables.values[scope.values.start as usize..scope.values.end as usize]
}

/// The values of a compiled frame.
struct Values {
    frame: CompiledFrame,
    /// The virtual objects that have been made.
    objects: BTreeMap<u16, Local>,
}

impl Values {
    fn read(&self, location: Location) -> u64 {
        match location {
            // SAFETY: the frame is live, and the compiler has named one of its slots.
            Location::Frame(offset) => unsafe { *self.frame.slot(offset) },
            Location::Constant(position) => self.frame.code.tables.numbers[position as usize],
            Location::Object(position) => Object::word(Some(&self.frame.code.tables.constants[position as usize])),
            Location::Virtual(position) => Object::word(self.objects.get(&position).map(|object| &**object)),
        }
    }

    /// Makes the object at `location` if it is virtual, and first those that it refers to.
    fn make(&mut self, thread: &Thread, location: Location) -> Result<()> {
        if let Location::Virtual(position) = location
            && !self.objects.contains_key(&position)
        {
            let described = &self.frame.code.tables.objects[position as usize];
            described.fields.iter().try_for_each(|field| self.make(thread, field.2))?;
            let object = self.cached(thread, described).map_or_else(|| self.allocate(thread, described), Ok)?;
            (0..described.locks).for_each(|_| monitor::enter(thread, &object));
            self.objects.insert(position, object);
        }
        Ok(())
    }

    /// The box that the library shares for the object's value, if there is one.
    fn cached(&self, thread: &Thread, described: &VirtualObject) -> Option<Local> {
        let Form::Box { cache, lowest } = described.form else { return None };
        let value = described.fields.first().map_or(0, |&(_, basic_type, location)| match basic_type {
            BasicType::Long => self.read(location) as i64,
            _ => (self.read(location) as i32).into(),
        });
        let cache = &self.frame.code.tables.constants[cache as usize];
        let index = usize::try_from(value.checked_sub(lowest.into())?).ok().filter(|&index| index < cache.length())?;
        cache.value_at(thread, index).reference()
    }

    fn allocate(&self, thread: &Thread, described: &VirtualObject) -> Result<Local> {
        let object = match described.form {
            Form::Array(length) => thread.allocate_array(described.class, length as i32),
            Form::Instance | Form::Box { .. } => thread.allocate_instance(described.class),
        }?;
        for &(offset, basic_type, location) in &described.fields {
            let place = (object.address() as u64, offset.into());
            // SAFETY: the compiler has taken the field and its value from a store into such an object.
            unsafe {
                access::store(vm().heap.barriers(), basic_type, Decorators::FRESH_OBJECT, place, self.read(location))
            };
        }
        Ok(Local::new(thread, object))
    }
}

/// # Safety
/// The scope is one of the frame's, and the interpreter's stack has room.
unsafe fn push_frame(thread: &Thread, values: &Values, scope: &Scope) {
    let routine = routine_of(scope);
    // SAFETY: the caller's promise; a scope names only slots of its method's frame.
    unsafe {
        let locals = thread.free_slots();
        let frame = Frame::push(thread, routine, locals);
        // A slot that the compiler knows to be dead may still be live for the collector, which must find null there.
        locals.write_bytes(0, routine.max_locals.into());
        Frame::stack(frame).write_bytes(0, scope.stack_depth.into());
        ((*frame).pc, (*frame).sp) =
            (&routine.ops[scope.index as usize], Frame::stack(frame).add(scope.stack_depth.into()));
        for &(slot, location) in values_of(values.frame, scope) {
            let place = match slot {
                Slot::Local(number) => locals.add(number.into()),
                Slot::Stack(depth) => Frame::stack(frame).add(depth.into()),
                Slot::Monitor => &raw mut (*frame).monitor,
            };
            *place = values.read(location);
        }
    }
}

/// Makes the top frame ready to go on, and says whether it starts by throwing.
///
/// # Safety
/// The top frame was just rebuilt from a scope that resumes in this way.
unsafe fn resume(thread: &Thread, resume: Resume, outcome: Result<Value>) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        let (frame, result) = (&mut *thread.top_frame.get(), outcome?);
        match resume {
            Resume::Execute => (),
            Resume::AfterCall(result_type) => {
                if result_type != BasicType::Void {
                    *frame.sp = result.as_argument().slot();
                }
                (frame.sp, frame.pc) = (frame.sp.add(result_type.slots().into()), frame.pc.add(1));
            }
            Resume::Throw => return Err(thread.throw(Object::at(frame.sp.sub(1)).expect("an exception is not null"))),
        }
    }
    Ok(())
}
