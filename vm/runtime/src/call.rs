//! Calls from Rust into Java.

use smallvec::SmallVec;

use crate::thread::publication::order_stores;
use crate::{Argument, Local, Method, Result, Thread, Value, interpreter};

impl Thread {
    /// Calls a method as Java would: a static one after initialising its class, any other by its receiver's class.
    /// The receiver is the first argument, and each reference must suit its parameter.
    pub fn call(&self, method: &'static Method, arguments: &[Argument]) -> Result<Value> {
        let target = match arguments.first() {
            _ if method.is_static() => method.class().initialize(self).map(|()| method)?,
            Some(Argument::Reference(Some(receiver))) => receiver.class().select(self, method)?,
            _ => return Err(self.null_pointer()),
        };
        self.call_exactly(target, arguments)
    }

    /// Calls just this method, as `invokespecial` does.
    pub fn call_exactly(&self, method: &'static Method, arguments: &[Argument]) -> Result<Value> {
        let routine = method.prepare(self)?;
        assert!(arguments.iter().map(|argument| argument.kind()).eq(routine.parameters().iter().copied()), "{method}");
        let slots = self.free_slots();
        let mut next = slots;
        for argument in arguments {
            // SAFETY: the interpreter's stack always has room for one call's arguments.
            unsafe { next.write(argument.slot()) };
            next = next.wrapping_add(argument.kind().slots().into());
        }
        order_stores();
        // SAFETY: the arguments are in place and fit the method, whose result is taken at once.
        unsafe { Ok(Value::from_slot(self, method.result(), interpreter::invoke(self, method, slots)?)) }
    }

    /// Makes an instance of a constructor's class.
    pub fn construct(&self, constructor: &'static Method, arguments: &[Argument]) -> Result<Local> {
        let object = self.new_object(constructor.class())?;
        let all: SmallVec<[Argument; 8]> = [(&object).into()].into_iter().chain(arguments.iter().copied()).collect();
        self.call_exactly(constructor, &all)?;
        drop(all);
        Ok(object)
    }
}
