//! The native side of the tests in the folder above.
#![no_std]

extern crate alloc;

mod calls;
mod cell;
mod edu;

use ibrik_bridge::{Object, Thread};

ibrik_bridge::extension! {
    "Cell" {
        "create(III)V" => cell::create,
        "ring(II)V" => cell::ring,
        "id()I" => cell::id,
        "get(I)Ljava/lang/Object;" => cell::get,
        "set(ILjava/lang/Object;Z)V" => cell::set,
        "hoist(IIIZ)V" => cell::hoist,
        "whileLocked(Ljava/lang/Runnable;)V" => cell::while_locked,
        "watch(I)V" => cell::watch,
        "watched()Ljava/lang/Object;" => cell::watched,
        "watchedId()I" => cell::watched_id,
        "pin(Ljava/lang/Object;)V" => cell::pin,
        "pinned()Ljava/lang/Object;" => cell::pinned,
    }
    "Calls" {
        "mix(ZBCSIJFDLjava/lang/String;[I)Ljava/lang/String;" => calls::mix,
        "call(Ljava/lang/Object;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/Object;" => calls::call,
        "construct(Ljava/lang/String;I)Ljava/lang/Object;" => calls::construct,
        "raise(Ljava/lang/String;)V" => calls::raise,
        "caught(Ljava/lang/Runnable;)Ljava/lang/Throwable;" => calls::caught,
        "increment(Ljava/lang/Object;Ljava/lang/String;)V" => calls::increment,
        "idOf(Ljava/lang/Object;)I" => cell::id,
        "bindCell(Ljava/lang/Object;III)V" => cell::create,
        "asText(Ljava/lang/Object;)Ljava/lang/CharSequence;" => |thread: &Thread, it: &Object| it.to_local(thread),
        "misdeclared(I)V" => |_: &Thread, _: i32| (),
    }
    "Edu" {
        "isPresent()Z" => edu::is_present,
        "read(I)I" => edu::read,
        "write(II)V" => edu::write,
        "awaitInterrupt(J)I" => edu::await_interrupt,
    }
    "NativeCalls" {
        "add(II)I" => |_: &Thread, left: i32, right: i32| left.wrapping_add(right),
        "same(Ljava/lang/Object;)Ljava/lang/Object;" => |thread: &Thread, object: &Object| object.to_local(thread),
    }
}
