//! Making objects, testing their types, locking and throwing them.

use ibrik_heap::ObjectRef;
use smallvec::SmallVec;

use crate::interpreter::op::Code;
use crate::memory::metadata::widen;
use crate::thread::monitor;
use crate::thread::publication::published;
use crate::{Class, Local, Object, Result, Thread};

/// The class of the object on top. Null ends the instruction, as its own result.
macro_rules! tested_class {
    ($it:ident) => {{
        let Some(class) = ObjectRef::from_address($it.top(1) as usize).map(Class::of) else {
            $it.type_site().record_null();
            return $it.next();
        };
        $it.type_site().record(class.address());
        class
    }};
}

instructions! { |it|
    New => it.aside(
        |thread, _, op| Ok(published(thread.allocate_instance(widen(op.b()))?.address() as u64)),
        |object| it.replace(0, 1, object),
    ),
    NewArray => it.aside(
        |thread, sp, op| Ok(published(thread.allocate_array(widen(op.b()), *sp.sub(1) as i32)?.address() as u64)),
        |array| it.replace(1, 1, array),
    ),
    NewMultiArray => it.aside(
        |thread, sp, op| {
            let lengths = core::slice::from_raw_parts(sp.sub(op.a().into()), op.a().into());
            new_multi_array(thread, (*thread.top_frame.get()).routine().method.class(), widen(op.b()), lengths)
        },
        |array| it.replace(it.op.a().into(), 1, array),
    ),
    CheckCast => {
        let (class, wanted) = (tested_class!(it), widen(it.op.b()));
        if class.is_subtype_of(wanted) { it.next() } else { it.throw(move |thread| thread.bad_cast(class, wanted)) }
    },
    InstanceOf => it.replace(1, 1, tested_class!(it).is_subtype_of(widen(it.op.b())).into()),
    Throw => {
        let exception = object!(it, it.top(1));
        it.throw(move |thread| thread.throw(&Local::new(thread, exception)))
    },
    MonitorEnter => {
        let object = object!(it, it.top(1));
        let enter = move |thread: &Thread, _, _| {
            if Class::of(object).is_value() {
                return Err(thread.lacks_identity(Class::of(object), "synchronize on"));
            }
            monitor::check_room(thread)?;
            if !monitor::try_enter(thread, object) {
                monitor::enter(thread, &Local::new(thread, object));
            }
            Ok(())
        };
        it.aside(enter, |()| it.pop(1).next())
    },
    MonitorExit => {
        let object = object!(it, it.top(1));
        it.aside(move |thread, _, _| unlock(thread, object), |()| it.pop(1).next())
    },
}

pub(super) fn unlock(thread: &Thread, object: ObjectRef) -> Result<()> {
    if monitor::try_exit(thread, object) { Ok(()) } else { Err(monitor::not_owner(thread)) }
}

fn new_multi_array(thread: &Thread, caller: &Class, class: &'static Class, lengths: &[u64]) -> Result<u64> {
    let lengths: SmallVec<[i32; 8]> = lengths.iter().map(|&length| length as i32).collect();
    Ok(published(Object::word(Some(&*thread.new_nested_arrays(class, &lengths, caller.states_beliefs())?))))
}
