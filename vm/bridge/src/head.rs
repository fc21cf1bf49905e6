//! The Java side of a counted object: `ibrik.bridge.NativeObject`, with its slot in the table and its mirrored edges.

use ibrik_classfile::BasicType;
use ibrik_heap::Decorators;
use ibrik_runtime::object::access;
use ibrik_runtime::{Argument, Class, Field, Local, Object, Result, Thread, errors, vm};
use spin::Once;

use crate::java;
use crate::table::Slot;

pub const CLASS_NAME: &str = "ibrik/bridge/NativeObject";

pub struct Heads {
    class: &'static Class,
    slot: &'static Field,
    links: &'static Field,
}

static HEADS: Once<Heads> = Once::new();

impl Heads {
    /// The class is the system class loader's, which is never unloaded.
    pub fn load(thread: &Thread) -> Result<&'static Self> {
        if let Some(heads) = HEADS.get() {
            return Ok(heads);
        }
        let class = java::system_loader(thread)?.load(thread, CLASS_NAME.as_bytes())?;
        let fields = class.declared_field(b"slot", b"I").zip(class.declared_field(b"links", b"[Ljava/lang/Object;"));
        let (slot, links) = fields.ok_or_else(|| {
            thread.raise(&errors::LINKAGE, "ibrik-api.jar is of another version of Ibrik; use the one from `ibrik sdk`")
        })?;
        Ok(HEADS.call_once(|| Self { class, slot, links }))
    }

    /// Until they are loaded, there is no head.
    #[inline]
    pub fn loaded() -> Option<&'static Self> {
        HEADS.get()
    }

    pub fn check(&self, thread: &Thread, class: &Class) -> Result<()> {
        if class.is_subtype_of(self.class) {
            return Ok(());
        }
        Err(thread.raise(&errors::CLASS_CAST, format_args!("{class} does not extend {} of the class path", self.class)))
    }

    /// What an object claims, if it can be a head at all.
    #[inline]
    pub fn slot(&self, object: &Object) -> Option<Slot> {
        let (barriers, base, offset) = (vm().heap.barriers(), Object::word(Some(object)), self.slot.offset().into());
        // SAFETY: each instance of the class has this `int`.
        let load = || unsafe { access::load(barriers, BasicType::Int, Decorators::PLAIN, base, offset) };
        object.is_instance_of(self.class).then(|| Slot(load() as u32))
    }

    pub fn set_slot(&self, head: &Object, slot: Slot) {
        self.slot.set(head, Argument::Int(slot.0 as i32));
    }

    pub fn links(&self, thread: &Thread, head: &Object) -> Option<Local> {
        self.links.get(thread, head).reference()
    }

    pub fn set_links(&self, head: &Object, links: Option<&Object>) {
        self.links.set(head, links.into());
    }
}
