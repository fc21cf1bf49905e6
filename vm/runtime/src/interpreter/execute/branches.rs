//! Branches and switches. Those that lead back count the turns of loops, and poll.

use super::State;
use crate::compiled::{self, LoopOutcome};
use crate::interpreter::op::Code;
use crate::interpreter::{profile, values};
use crate::vm;

instructions! { |it|
    IfZero => it.branch(1, it.int(1) == 0),
    IfNotZero => it.branch(1, it.int(1) != 0),
    IfNegative => it.branch(1, it.int(1) < 0),
    IfNotNegative => it.branch(1, it.int(1) >= 0),
    IfPositive => it.branch(1, it.int(1) > 0),
    IfNotPositive => it.branch(1, it.int(1) <= 0),
    IfEqual => it.branch(2, it.int(2) == it.int(1)),
    IfNotEqual => it.branch(2, it.int(2) != it.int(1)),
    IfLess => it.branch(2, it.int(2) < it.int(1)),
    IfGreaterOrEqual => it.branch(2, it.int(2) >= it.int(1)),
    IfGreater => it.branch(2, it.int(2) > it.int(1)),
    IfLessOrEqual => it.branch(2, it.int(2) <= it.int(1)),
    IfSame => if vm().has_value_types() { it.go(compare_any) } else { it.branch(2, it.top(2) == it.top(1)) },
    IfNotSame => if vm().has_value_types() { it.go(compare_any) } else { it.branch(2, it.top(2) != it.top(1)) },
    IfNull => it.branch(1, it.top(1) == 0),
    IfNotNull => it.branch(1, it.top(1) != 0),
    Goto => it.jump(it.op.b() as i32 as isize),
    Switch => {
        let routine = (*it.frame()).routine();
        let site = routine.switches.get_unchecked(it.op.b() as usize);
        let case = site.table.case_of(it.int(1)).unwrap_or(site.table.targets.len());
        profile::count(site.counts.get_unchecked(case));
        let target = site.table.targets.get(case).copied().unwrap_or(site.table.default);
        it.pop(1).jump(routine.ops.as_ptr().add(target as usize).offset_from(it.pc))
    },
}

handler!(
    #[inline(never)]
    compare_any,
    |it| {
        let are_same = it.top(2) == it.top(1) || values::are_substitutable(it.sp);
        it.branch(2, are_same == (it.op.code() == Code::IfSame))
    }
);

handler!(
    #[cold]
    #[inline(never)]
    consider_loop,
    |it| {
        let slots = (*it.frame()).routine().method.result().slots().into();
        it.aside(
            |thread, _, _| {
                State::check_depth(thread);
                match compiled::note_hot_loop(thread, thread.top_frame.get())? {
                    LoopOutcome::Interpret => Ok(false),
                    LoopOutcome::Returned(value) => {
                        // A result beside the two outcomes and an exception would not fit two registers.
                        thread.service_result.set(value);
                        Ok(true)
                    }
                }
            },
            |has_returned| match has_returned {
                true => it.return_to_caller(it.frame(), slots, it.thread.service_result.get()),
                false => State::of(it.thread, it.frame()).dispatch(),
            },
        )
    }
);

impl State<'_> {
    #[inline(always)]
    unsafe fn int(self, depth: usize) -> i32 {
        // SAFETY: the type's promise.
        unsafe { self.top(depth) as i32 }
    }

    #[inline(always)]
    unsafe fn branch(self, popped: usize, is_taken: bool) -> u64 {
        // SAFETY: the type's promise.
        unsafe {
            if is_taken {
                profile::count(&self.counters()[0]);
                return self.pop(popped).jump(self.op.b() as i32 as isize);
            }
            profile::count(&self.counters()[1]);
            self.pop(popped).next()
        }
    }

    #[inline(always)]
    unsafe fn jump(self, distance: isize) -> u64 {
        // SAFETY: the type's promise.
        unsafe {
            let it = Self { pc: self.pc.offset(distance), ..self };
            if distance <= 0 && ((*it.frame()).routine().count_back_edge() || it.thread.is_asked_to_yield()) {
                return it.go(consider_loop);
            }
            it.dispatch()
        }
    }
}
