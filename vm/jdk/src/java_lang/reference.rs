//! `java.lang.ref`: referents, and the list of references that collections have notified.

use ibrik_classfile::BasicType;
use ibrik_heap::Decorators;
use ibrik_runtime::known::REFERENT;
use ibrik_runtime::native::Native;
use ibrik_runtime::object::access;
use ibrik_runtime::{Local, Object, Thread, extensions, natives, vm};

pub static REFERENCE: &[Native] = natives![
    "get()Ljava/lang/Object;" => get,
    "refersTo0(Ljava/lang/Object;)Z" =>
        |_: &Thread, this: &Object, other: Option<&Object>| refers_to(this, Decorators::ON_WEAK, other),
    "clear0()V" => |_: &Thread, this: &Object| clear(this, Decorators::ON_WEAK),
    "getAndClearReferencePendingList()Ljava/lang/ref/Reference;" => Thread::take_pending_references,
    "hasReferencePendingList()Z" => |_: &Thread| vm().heap.has_pending(),
    "waitForReferencePendingList()V" => wait_for_pending,
];

pub static PHANTOM_REFERENCE: &[Native] = natives![
    "refersTo0(Ljava/lang/Object;)Z" =>
        |_: &Thread, this: &Object, other: Option<&Object>| refers_to(this, Decorators::ON_PHANTOM, other),
    "clear0()V" => |_: &Thread, this: &Object| clear(this, Decorators::ON_PHANTOM),
];

pub static FINALIZER: &[Native] = natives![
    "isFinalizationEnabled()Z" => |_: &Thread| true,
    // It feeds only the flight recorder.
    "reportComplete(Ljava/lang/Object;)V" => |_: &Thread, _: Option<&Object>| (),
];

fn get(thread: &Thread, this: &Object) -> Option<Local> {
    extensions::installed().inspect(|extensions| extensions.await_referent(thread, this));
    this.referent(thread)
}

fn place(reference: &Object) -> (u64, u64) {
    (Object::word(Some(reference)), REFERENT.field().offset().into())
}

fn referent(reference: &Object, decorators: Decorators) -> u64 {
    let (base, offset) = place(reference);
    // SAFETY: the receiver of these natives is a `Reference`.
    unsafe { access::load(vm().heap.barriers(), BasicType::Reference, decorators, base, offset) }
}

fn refers_to(this: &Object, strength: Decorators, other: Option<&Object>) -> bool {
    referent(this, strength | Decorators::NO_KEEP_ALIVE) == Object::word(other)
}

fn clear(this: &Object, strength: Decorators) {
    let decorators = strength | Decorators::NO_KEEP_ALIVE | Decorators::IS_NULL;
    // SAFETY: the receiver of these natives is a `Reference`.
    unsafe { access::store(vm().heap.barriers(), BasicType::Reference, decorators, place(this), 0) }
}

fn wait_for_pending(thread: &Thread) {
    vm().pending_references.wait_until(thread, None, || vm().heap.has_pending());
}
