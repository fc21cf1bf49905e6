//! A method's machine code, and the tables that describe its frames.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::AtomicBool;

use ibrik_classfile::BasicType;
use ibrik_platform::Region;

use super::Request;
use crate::{Class, Global, Method};

/// Where a value is. There is one for about every 20 bytes of code, so it must be small.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// In the frame, at this offset from the frame pointer.
    Frame(i16),
    /// Its bits are at this position of [`Compilation::numbers`].
    Constant(u16),
    /// It is the object at this position of [`Compilation::constants`].
    Object(u16),
    /// It is the one at this position of [`Compilation::objects`].
    Virtual(u16),
}

/// How an object comes about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Instance,
    /// With its length.
    Array(u32),
    /// A wrapper of an integer. If the array at this position of [`Compilation::constants`], whose first box holds
    /// `lowest`, has one for its value, it is that one.
    Box {
        cache: u32,
        lowest: i32,
    },
}

/// An object that compiled code has not made.
pub struct VirtualObject {
    pub class: &'static Class,
    pub form: Form,
    /// How often the frame has locked it.
    pub locks: u32,
    /// The offset, type and value of each field that is not zero. They never lead back to the object.
    pub fields: Box<[(u32, BasicType, Location)]>,
}

/// A place in an interpreted frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Local(u16),
    Stack(u16),
    /// The object that a synchronized method has locked.
    Monitor,
}

/// How the interpreter goes on in a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resume {
    /// It runs the instruction.
    Execute,
    /// The instruction is a call in progress, whose arguments are off the stack. This is its result's type.
    AfterCall(BasicType),
    /// The instruction has thrown what is on the stack.
    Throw,
}

/// The state of one interpreted frame.
#[derive(Clone, Debug)]
pub struct Scope {
    pub method: &'static Method,
    pub index: u32,
    pub resume: Resume,
    pub stack_depth: u16,
    /// The position of the scope that it is inlined into.
    pub caller: Option<u32>,
    /// Its part of [`Compilation::values`]. Dead slots are left out.
    pub values: Range<u32>,
}

/// What an exception does to a frame that waits at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnThrow {
    /// It passes: no handler covers the site, and no synchronized method is running.
    Unwind,
    /// The call returns, and the code then finds the exception in the thread.
    Catch,
    Deoptimize,
}

/// A call that can reach a safepoint.
#[derive(Clone, Debug)]
pub struct Site {
    /// From the start of the code to the return address.
    pub return_offset: u32,
    /// The position of the innermost scope.
    pub scope: u32,
    pub on_throw: OnThrow,
    /// Its part of [`Compilation::references`].
    pub references: Range<u32>,
}

/// What the compiler gives. The code is independent of its address, and starts with the entry.
#[derive(Default)]
pub struct Compilation {
    pub code: Vec<u8>,
    /// By rising return offset.
    pub sites: Vec<Site>,
    pub scopes: Vec<Scope>,
    pub values: Vec<(Slot, Location)>,
    pub numbers: Vec<u64>,
    pub objects: Vec<VirtualObject>,
    /// Offsets from the frame pointer.
    pub references: Vec<i16>,
    /// The objects whose roots the code loads from, and the mirrors through which all its classes are alive. When one
    /// of them dies, so does the code.
    pub constants: Vec<Global>,
    /// The code is valid only while no class overrides these methods.
    pub not_overridden: Vec<&'static Method>,
    /// The code is valid only until the first value type is loaded.
    pub assumes_no_values: bool,
}

impl Compilation {
    /// The scopes at one of its sites, innermost first.
    #[inline]
    pub(super) fn scopes_at(&self, site: &Site) -> impl Iterator<Item = &Scope> + use<'_> {
        let caller = |scope: &&Scope| Some(&self.scopes[scope.caller? as usize]);
        core::iter::successors(Some(&self.scopes[site.scope as usize]), caller)
    }
}

/// Installed code.
pub(crate) struct Code {
    pub request: Request,
    pub region: Region,
    pub tables: Compilation,
    /// Set, under the routine's lock, once no new call may enter it.
    pub is_retired: AtomicBool,
}

impl Code {
    /// About how much memory it takes, with its tables.
    pub fn footprint(&self) -> usize {
        let Compilation { sites, scopes, values, references, constants, .. } = &self.tables;
        let states = size_of_val(&sites[..]) + size_of_val(&scopes[..]) + size_of_val(&values[..]);
        size_of::<Self>() + self.region.size() + states + size_of_val(&references[..]) + size_of_val(&constants[..])
    }
}
