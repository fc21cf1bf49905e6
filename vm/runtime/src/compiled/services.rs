//! What compiled code asks of the runtime. References among the arguments are taken into handles at once.

use ibrik_classfile::BasicType;
use ibrik_heap::ObjectRef;
use ibrik_platform::address_space::HEAP;

use super::calls::{Leave, Registers, call_out, leave};
use super::{CompiledFrames, deoptimize};
use crate::memory::metadata::widen;
use crate::thread::monitor;
use crate::thread::publication::published;
use crate::{Class, Local, Object, Result, Thread, errors, vm};

/// The first argument of a call to a service entry; each variant says what follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Service {
    /// A safepoint poll or stack check has failed.
    Poll,
    /// Takes a [`Cause`], and goes on in the interpreter.
    Deoptimize,
    /// Takes a class, and gives an instance.
    New,
    /// Takes a wrapper class and an int or a long, and gives a new instance that holds it.
    NewBox,
    /// Moves the frame's loans to the heap.
    Settle,
    /// Takes an array class and a length.
    NewArray,
    /// Takes an array class, an `int[]` of lengths, and whether arrays of values are to be flat.
    NewMultiArray,
    /// Takes an object.
    MonitorEnter,
    /// Takes an object, and gives whether the thread held it. It is no safepoint.
    MonitorExit,
    /// Takes two classes, and gives whether the first is a subtype of the second. It is no safepoint.
    IsSubtype,
    /// Takes an object, and gives its hash. It is no safepoint.
    IdentityHash,
    /// Takes a class and a method, and gives the method that a call reaches.
    Select,
    /// Takes an array of references or values and an index within it, and gives the element.
    LoadElement,
    /// Takes such an array and index, and what to store there.
    StoreElement,
    /// Takes a class, and gives 0 if this thread is still initialising it.
    Initialize,
    /// Takes a [`Fault`] and its two details, and throws.
    Fault,
    /// Takes an exception, and throws it.
    Throw,
}

/// Why compiled code leaves the rest to the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Cause {
    Guard,
    /// The guard was moved out of a loop, which might never have come to it.
    HoistedGuard,
    /// Only `-XX:+DeoptimizeALot`; the code stays.
    Stress,
}

/// An exception that an instruction throws by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Fault {
    NullPointer,
    DivisionByZero,
    /// With the index and the length.
    Index,
    /// With the length.
    NegativeLength,
    /// With the class that was found and the one that was wanted.
    Cast,
    /// With the class that was found.
    ArrayStore,
}

/// # Safety
/// Only the stubs call it.
pub(super) unsafe extern "C" fn serve(thread: &Thread, registers: &Registers, frame: usize) -> Leave {
    // SAFETY: compiled code has passed a service and the arguments that it takes.
    let end = unsafe {
        match core::mem::transmute::<u32, Service>(registers.integer(0) as u32) {
            Service::Deoptimize => deoptimize::deoptimize_caller(
                thread,
                frame,
                core::mem::transmute::<u32, Cause>(registers.integer(1) as u32),
            ),
            service => leave(thread, frame, call_out(thread, frame, || perform(thread, service, registers, frame))),
        }
    };
    thread.service_result.set(end.value);
    thread.leaving_frame.set(end.frame);
    end
}

/// Gives the word of a new object. Compiled code takes the instances that it has allocated just before for young, although
/// a collection may now have moved them, so it dirties the cards of all in the calling frame.
///
/// # Safety
/// As for [`CompiledFrames::above`].
unsafe fn premarking(thread: &Thread, frame: usize, object: ObjectRef) -> u64 {
    // SAFETY: the caller's promise.
    let caller = unsafe { CompiledFrames::above(thread, frame) }.next().expect("compiled code has called");
    caller.visit_roots(&mut |root| {
        // SAFETY: a root holds a reference.
        let held = unsafe { ObjectRef::from_address(*root as usize) }.filter(|held| HEAP.contains(held.address()));
        if let Some(instance) = held.filter(|&held| !Class::of(held).is_array()) {
            vm().heap.barriers().dirty_cards(instance);
        }
    });
    object.address() as u64
}

/// # Safety
/// The registers hold the service's arguments.
#[inline(always)]
unsafe fn perform(thread: &Thread, service: Service, registers: &Registers, frame: usize) -> Result<u64> {
    // SAFETY: the caller's promise.
    unsafe {
        let int = |number| registers.integer(number) as i32;
        let class = |number| widen::<Class>(int(number) as u32);
        let object = |number| Local::from_word(thread, registers.integer(number)).ok_or_else(|| thread.null_pointer());
        // Only the services that use this can come while a frame has loans.
        let settle = || {
            let caller = vm().has_value_types().then(|| CompiledFrames::above(thread, frame).next()).flatten();
            caller.map_or(Ok(()), |caller| caller.settle_loans(thread))
        };
        if matches!(service, Service::Settle | Service::Poll | Service::New | Service::NewBox | Service::NewArray) {
            settle()?;
        }
        Ok(match service {
            Service::Settle => 0,
            Service::NewBox => thread.new_box(class(1), registers.integer(2))?.address() as u64,
            Service::Poll => thread.check_stack_slowly(frame).map(|()| 0)?,
            Service::New => premarking(thread, frame, thread.allocate_instance(class(1))?),
            Service::NewArray => premarking(thread, frame, thread.allocate_array(class(1), int(2))?),
            Service::NewMultiArray => {
                debug_assert_eq!(object(2)?.class().component(), Some(Class::primitive(BasicType::Int)));
                published(Object::word(Some(&*thread.new_nested_arrays(
                    class(1),
                    &object(2)?.to_vec(),
                    int(3) != 0,
                )?)))
            }
            Service::MonitorEnter => {
                let object = object(1)?;
                settle()?;
                monitor::check_room(thread)?;
                monitor::enter(thread, &object);
                0
            }
            Service::MonitorExit => monitor::try_exit(thread, object(1)?.raw()).into(),
            Service::IsSubtype => class(1).is_subtype_of(class(2)).into(),
            Service::IdentityHash => object(1)?.identity_hash(thread) as u64,
            Service::Select => class(1).select(thread, widen(int(2) as u32))?.address().into(),
            Service::Initialize => class(1).initialize(thread).map(|()| class(1).is_initialized().into())?,
            Service::LoadElement => {
                published(Object::word(object(1)?.load_element(thread, int(2) as usize)?.as_deref()))
            }
            Service::StoreElement => {
                let element = Local::from_word(thread, registers.integer(3));
                object(1)?.store_element(thread, int(2) as usize, element.as_deref()).map(|()| 0)?
            }
            Service::Throw => return Err(thread.throw(&*object(1)?)),
            Service::Fault => {
                return Err(match core::mem::transmute::<u32, Fault>(int(1) as u32) {
                    Fault::NullPointer => thread.null_pointer(),
                    Fault::DivisionByZero => thread.division_by_zero(),
                    Fault::Index => thread.index_out_of_bounds(int(2), int(3) as usize),
                    Fault::NegativeLength => thread.raise(&errors::NEGATIVE_ARRAY_SIZE, int(2)),
                    Fault::Cast => thread.bad_cast(class(2), class(3)),
                    Fault::ArrayStore => thread.bad_array_store(class(2)),
                });
            }
            Service::Deoptimize => unreachable!("`serve` handles it"),
        })
    }
}
