//! Calls and returns. One interpreted method calls another by pushing a frame, without a machine frame.

use ibrik_classfile::Kind;
use ibrik_heap::ObjectRef;

use super::State;
use super::objects::unlock;
use crate::interpreter::calls::{Admission, admit, begin, push};
use crate::interpreter::op::{Code, Op};
use crate::interpreter::{Frame, profile};
use crate::link::handles::Adapter;
use crate::link::members::GuardedCall;
use crate::memory::metadata::widen;
use crate::thread::publication::order_stores;
use crate::{Class, Method, arithmetic, compiled};

/// The class of a call's receiver, which its profile hears of. Null ends the instruction.
macro_rules! receiver_class {
    ($it:ident) => {{
        let class = Class::of(object!($it, $it.top($it.op.x())));
        $it.type_site().record(class.address());
        class
    }};
}

instructions! { |it|
    InvokeStatic => it.counted().call(widen(it.op.b())),
    InvokeDirect => {
        object!(it, it.top(it.op.x()));
        it.counted().call(widen(it.op.b()))
    },
    Construct => match Class::of(object!(it, it.top(1))).has_finalizer() {
        true => it.counted().call_rarely(widen(it.op.b())),
        false => it.counted().pop(1).next(),
    },
    InvokeVirtual => it.call(receiver_class!(it).virtual_method(it.op.b() as usize)),
    InvokeInterface => match receiver_class!(it).selected_before(it.op.b()) {
        Some(target) => it.call(target),
        None => it.go(select),
    },
    InvokeGuardedInterface => {
        let class = receiver_class!(it);
        it.aside(move |thread, _, op| widen::<GuardedCall>(op.b()).select(thread, class), |target| it.call_rarely(target))
    },
    InvokeGuardedSpecial => {
        let class = Class::of(object!(it, it.top(it.op.x())));
        let admit = move |thread: &_, _, op: Op| widen::<GuardedCall>(op.b()).admit(thread, class);
        it.counted().aside(admit, |target| it.call_rarely(target))
    },
    InvokeHandle => {
        object!(it, it.top(it.op.x()));
        it.go(const { super::handler_of(Code::InvokeDynamic) })
    },
    InvokeDynamic => {
        let adapter = widen::<Adapter>(it.op.b());
        it.counted().push(0, adapter.appendix.word()).call(adapter.method)
    },
    Return => it.leave(it.op.x(), it.top(it.op.x())),
    ReturnNarrowed => it.leave(1, arithmetic::convert(Kind::Int, it.op.x_as(), it.top(1))),
    ReturnFrozen => {
        order_stores();
        it.leave(0, 0)
    },
}

// The same instruction runs again once the frame has no monitor.
handler!(
    #[inline(never)]
    unlock_and_return,
    |it| {
        let object = ObjectRef::from_address_unchecked(core::mem::take(&mut (*it.frame()).monitor) as usize);
        it.aside(move |thread, _, _| unlock(thread, object), |()| it.dispatch())
    }
);

handler!(
    #[cold]
    #[inline(never)]
    select,
    |it| {
        let class = Class::of(object!(it, it.top(it.op.x())));
        it.aside(move |thread, _, op| class.select(thread, widen(op.b())), |target| it.call_rarely(target))
    }
);

// The arguments have been popped, and the instruction names the callee.
handler!(
    #[inline(never)]
    call_anything,
    |it| {
        let callee = widen::<Method>(it.op.b());
        let slots = callee.result().slots().into();
        if let Some(entry) = callee.compiled_entry().filter(|_| !it.thread.needs_stack_check()) {
            let routine = callee.routine().unwrap_unchecked();
            let call = move |thread: &_, sp: *mut u64, _| compiled::call(thread, routine, entry, sp);
            return it.aside(call, |value| it.replace(0, slots, value));
        }
        it.aside(
            |thread, sp, op| match admit(thread, widen(op.b()))? {
                Admission::Interpret(routine) => {
                    begin(thread, routine, sp);
                    Ok(false)
                }
                Admission::Returned(value) => {
                    *sp = value;
                    Ok(true)
                }
            },
            |has_returned| match has_returned {
                true => State { sp: it.sp.add(slots), ..it }.next(),
                false => State::of(it.thread, it.frame()).dispatch(),
            },
        )
    }
);

impl State<'_> {
    #[inline(always)]
    unsafe fn counted(self) -> Self {
        // SAFETY: the type's promise.
        profile::count(unsafe { &self.counters()[0] });
        self
    }

    #[inline(always)]
    unsafe fn call(self, callee: &'static Method) -> u64 {
        let (it, thread) = (self.pop(self.op.x()), self.thread);
        // SAFETY: the type's promise, and the routine has admitted the call.
        unsafe {
            match callee.routine() {
                Some(routine)
                    if routine.admits_quickly(thread, it.sp)
                        && !callee.is_synchronized()
                        && !thread.is_asked_to_yield() =>
                {
                    it.save();
                    let (frame, pc) = (push(thread, routine, it.sp), routine.ops.as_ptr());
                    Self { pc, sp: Frame::stack(frame), locals: it.sp, sites: routine.sites.as_ptr(), ..it }.dispatch()
                }
                _ => self.call_rarely(callee),
            }
        }
    }

    #[inline(always)]
    unsafe fn call_rarely(self, callee: &'static Method) -> u64 {
        let op = Op::new(Code::InvokeStatic, 0, 0, callee.address());
        // SAFETY: the type's promise.
        unsafe { Self { op, ..self.pop(self.op.x()) }.go(call_anything) }
    }

    #[inline(always)]
    unsafe fn leave(self, slots: usize, value: u64) -> u64 {
        // SAFETY: the type's promise.
        unsafe {
            if (*self.frame()).monitor != 0 {
                return self.go(unlock_and_return);
            }
            let caller = (*self.frame()).previous;
            self.thread.top_frame.set(caller);
            self.return_to_caller(caller, slots, value)
        }
    }

    /// Hands `value` to the caller of the frame that was just popped.
    #[inline(always)]
    pub(super) unsafe fn return_to_caller(self, caller: *mut Frame, slots: usize, value: u64) -> u64 {
        // SAFETY: the type's promise; frames above the base are interpreted.
        unsafe {
            if caller == (*self.thread.execution.get()).base {
                return value;
            }
            Self::of(self.thread, caller).replace(0, slots, value)
        }
    }
}
