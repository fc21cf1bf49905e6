//! What running a method needs. It is made on the method's first call.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use ibrik_classfile::bytecode::{self, Body, Handler, Switch};
use ibrik_classfile::frames::{self, Frames, SlotKind};
use ibrik_classfile::{Error, Kind};
use smallvec::SmallVec;

use super::op::{Code, OpCell};
use super::profile::{self, ArrayProfile, BranchProfile, Pair, TypeProfile, TypeSite};
use super::translate::translate;
use crate::class::Dotted;
use crate::compiled::Tiering;
use crate::compiled::bulk::Bulk;
use crate::intrinsics::Intrinsic;
use crate::link::handles::{self, Adapter, Linker};
use crate::memory::metadata;
use crate::native::{Native, NativeFunction};
use crate::thread::Mutex;
use crate::{Method, Result, Thread, Thrown, errors, extensions, known, natives, vm};

#[derive(Clone, Copy)]
pub(super) enum Implementation {
    Bytecode,
    /// The bytecode runs only if this refuses.
    Bulk(Bulk),
    Native(NativeFunction),
    /// An extension's, whose Rust type does not show that its result has the declared class.
    CheckedNative(NativeFunction),
    Linker(Linker),
}

pub(super) struct SwitchSite {
    pub table: Switch,
    /// One for each case, and then the default's.
    pub counts: Box<[AtomicU32]>,
}

/// Counters here are relaxed: they only steer when to compile.
pub struct Routine {
    pub(crate) method: &'static Method,
    pub(super) implementation: Implementation,
    /// An unchecked native's [`Native::entry`], and otherwise 0.
    pub(crate) native_entry: usize,
    pub(crate) ops: Box<[OpCell]>,
    pub(super) sites: Box<[Pair]>,
    pub(crate) max_locals: u16,
    pub(crate) max_stack: u16,
    /// Calls that were interpreted. While they are below the limit, a call needs only a new frame.
    pub(crate) calls: AtomicU32,
    pub(crate) call_limit: AtomicU32,
    pub(crate) back_edges: AtomicU32,
    /// Whether calls go to [`crate::watch::report`].
    pub(crate) is_watched: AtomicBool,
    parameters: SmallVec<[Kind; 16]>,
    bcis: Box<[u16]>,
    pub(super) handlers: Box<[Handler]>,
    pub(super) switches: Box<[SwitchSite]>,
    pub(crate) rare: Mutex<Option<Box<Rare>>>,
}

/// What few routines need.
#[derive(Default)]
pub(crate) struct Rare {
    pub tiering: Tiering,
    /// The instructions that have thrown, and the handlers that have caught; both sorted.
    throwers: Vec<u32>,
    catchers: Vec<u32>,
    /// For each instruction at which a collection has met a frame, the slots with references; sorted.
    maps: Vec<(u32, Box<[u32]>)>,
}

static CONSTRUCT: &[Native] =
    natives!["" => |thread: &Thread, object: &crate::Object| object.register_finalizer(thread)];

impl Method {
    #[inline(always)]
    pub fn routine(&self) -> Option<&'static Routine> {
        // SAFETY: it is null or a leaked routine.
        unsafe { self.routine.load(Ordering::Acquire).as_ref() }
    }

    /// Gives the routine, or throws what a call of this method throws. Only a failure is a safepoint.
    #[inline]
    pub fn prepare(&'static self, thread: &Thread) -> Result<&'static Routine> {
        self.try_prepare().ok_or_else(|| self.preparation_error(thread))
    }

    /// Gives the routine, unless the method is abstract, malformed or a native that is missing.
    #[inline]
    pub fn try_prepare(&'static self) -> Option<&'static Routine> {
        self.routine().or_else(|| {
            let routine = Box::into_raw(Routine::new(self)?);
            if self
                .routine
                .compare_exchange(core::ptr::null_mut(), routine, Ordering::Release, Ordering::Relaxed)
                .is_err()
            {
                // SAFETY: it was never published.
                drop(unsafe { Box::from_raw(routine) });
            }
            self.routine().inspect(|routine| routine.open_native_entry())
        })
    }

    /// # Safety
    /// The method is being unloaded.
    pub(crate) unsafe fn drop_routine(&self) {
        let routine = self.routine.swap(core::ptr::null_mut(), Ordering::Relaxed);
        // SAFETY: it came from a box, and the caller's promise says that nothing runs it.
        drop((!routine.is_null()).then(|| unsafe { Box::from_raw(routine) }));
    }

    #[cold]
    fn preparation_error(&self, thread: &Thread) -> Thrown {
        if handles::polymorphic_declaration(self.class(), self.name()).is_some() {
            let owner = if self.class() == known::METHOD_HANDLE.get() { "MethodHandle" } else { "VarHandle" };
            let message = format_args!("{owner}.{} cannot be invoked reflectively", Dotted(self.name()));
            return thread.raise(&errors::UNSUPPORTED_OPERATION, message);
        }
        match self.decode() {
            _ if self.is_abstract() => thread.raise(
                &errors::ABSTRACT_METHOD,
                format_args!("Missing implementation of resolved method 'abstract {self}'"),
            ),
            Err(error) if !self.is_native() => thread.bad_class_file(error, self.class().name()),
            _ => match extensions::installed().and_then(|extensions| extensions.explain_missing(self)) {
                Some(reason) => thread.raise(&errors::UNSATISFIED_LINK, format_args!("'{self}': {reason}")),
                None => thread.raise(&errors::UNSATISFIED_LINK, format_args!("'{self}'")),
            },
        }
    }

    pub fn decode(&self) -> core::result::Result<Body, Error> {
        bytecode::decode(
            &self.code()?.ok_or(Error::Format("Absent Code attribute in method that is not native or abstract"))?,
        )
    }

    pub fn analyze(&self, body: &Body) -> core::result::Result<Frames, Error> {
        frames::analyze(body, self.class().pool(), self.descriptor(), self.is_static())
    }

    /// The body in Rust, if the method has one.
    fn find_native(&self) -> Option<&'static Native> {
        let intrinsic = Intrinsic::of(self);
        if intrinsic == Some(Intrinsic::Construct) {
            return Some(&CONSTRUCT[0]);
        }
        let is_own =
            self.class().is_trusted() && self.is_native() || intrinsic.is_some_and(Intrinsic::replaces_bytecode);
        let own = is_own.then(|| (vm().find_native)(self.class().name(), self.name(), self.descriptor())).flatten();
        own.inspect(|native| assert!(native.fits(self), "the Rust function does not fit {self}"))
            .or_else(|| extensions::installed().filter(|_| self.is_native())?.find_native(self))
    }
}

impl Routine {
    #[cold]
    fn new(method: &'static Method) -> Option<Box<Self>> {
        let native = method.find_native();
        let is_checked = native.is_some()
            && !method.class().is_trusted()
            && method.signature().result.class_name().is_some_and(|name| name != b"java/lang/Object");
        let (implementation, body) = match (Linker::of(method), native) {
            (Some(linker), _) => (Implementation::Linker(linker), Body::default()),
            (_, Some(native)) if is_checked => (Implementation::CheckedNative(native.function), Body::default()),
            (_, Some(native)) => (Implementation::Native(native.function), Body::default()),
            _ => (
                Intrinsic::of(method).and_then(Intrinsic::bulk).map_or(Implementation::Bytecode, Implementation::Bulk),
                method.decode().ok()?,
            ),
        };
        let mut sites = profile::Allocator::default();
        let ops = translate(method, &body, &mut sites);
        let receiver = (!method.is_static()).then_some(Kind::Reference);
        let switch = |table: Switch| SwitchSite {
            counts: (0..=table.targets.len()).map(|_| AtomicU32::new(0)).collect(),
            table,
        };
        let is_watched = method.is_watched();
        let is_interpreted = matches!(implementation, Implementation::Bytecode) && !ops.is_empty();
        Some(Box::new(Self {
            method,
            is_watched: AtomicBool::new(is_watched),
            implementation,
            native_entry: native.filter(|_| !is_checked).map_or(0, |native| (native.entry)()),
            call_limit: AtomicU32::new(if is_interpreted && !is_watched { Tiering::first_call_limit() } else { 0 }),
            ops,
            sites: sites.finish(),
            max_locals: body.max_locals,
            max_stack: body.max_stack,
            calls: AtomicU32::new(0),
            back_edges: AtomicU32::new(0),
            parameters: receiver
                .into_iter()
                .chain(method.signature().parameters().filter_map(|each| each.basic_type.kind()))
                .collect(),
            bcis: body.bcis.into(),
            handlers: body.handlers.into(),
            switches: body.switches.into_iter().map(switch).collect(),
            rare: Mutex::new(None),
        }))
    }

    /// The kinds of the receiver, if there is one, and the parameters.
    #[inline(always)]
    pub fn parameters(&self) -> &[Kind] {
        &self.parameters
    }

    /// Its limit of calls is zero, so that each tries its function first. That does not make its bytecode hot.
    pub(super) fn is_seldom_refused(&self) -> bool {
        matches!(self.implementation, Implementation::Bulk(_)) && self.call_count() < Tiering::first_call_limit()
    }

    /// The offset in the class file's code of the instruction at `index`.
    pub fn bci(&self, index: u32) -> Option<u16> {
        self.bcis.get(index as usize).copied()
    }

    pub(crate) fn with_rare<T>(&self, action: impl FnOnce(&mut Rare) -> T) -> T {
        action(self.rare.lock().get_or_insert_default())
    }

    /// How many calls the profile covers.
    pub fn call_count(&self) -> u32 {
        self.calls.load(Ordering::Relaxed)
    }

    fn site(&self, index: u32) -> &Pair {
        &self.sites[usize::from(self.ops[index as usize].get().a())]
    }

    /// The profile of the conditional branch at `index`.
    pub fn branch_profile(&self, index: u32) -> BranchProfile {
        let [taken, not_taken] = profile::read(self.site(index));
        BranchProfile { taken, not_taken }
    }

    /// How often the call at `index` was made.
    pub fn site_count(&self, index: u32) -> u32 {
        let types = self.type_site(&self.ops[index as usize]);
        types.map_or_else(|| profile::read(self.site(index))[0], |site| site.read().objects)
    }

    /// The classes seen by the virtual call, interface call or type test at `index`; none for any other instruction.
    pub fn type_profile(&self, index: u32) -> TypeProfile {
        self.type_site(&self.ops[index as usize]).map(TypeSite::read).unwrap_or_default()
    }

    fn type_site(&self, op: &OpCell) -> Option<&TypeSite> {
        let op = op.get();
        let has_one = matches!(
            op.code(),
            Code::InvokeVirtual
                | Code::InvokeInterface
                | Code::InvokeGuardedInterface
                | Code::CheckCast
                | Code::InstanceOf
        );
        // SAFETY: such an instruction has a site for types.
        has_one.then(|| unsafe { &*self.sites.as_ptr().add(op.a().into()).cast() })
    }

    /// Takes the classes that are being unloaded out of the profile.
    pub(crate) fn forget_classes(&self, is_dead: &impl Fn(u32) -> bool) {
        self.ops.iter().filter_map(|op| self.type_site(op)).for_each(|site| site.forget(is_dead));
        let accesses = self
            .ops
            .iter()
            .map(OpCell::get)
            .filter(|op| matches!(op.code(), Code::ReferenceArrayLoad | Code::ReferenceArrayStore));
        accesses.for_each(|op| ArrayProfile::forget(&self.sites[usize::from(op.a())], is_dead));
    }

    /// Which arrays the `aaload` or `aastore` at `index` has met since there are value types.
    pub fn array_profile(&self, index: u32) -> ArrayProfile {
        ArrayProfile::read(self.site(index))
    }

    /// How often each case of a switch, and last its default, was taken.
    pub fn switch_profile(&self, switch: u32) -> Vec<u32> {
        self.switches[switch as usize].counts.iter().map(|count| count.load(Ordering::Relaxed)).collect()
    }

    /// The adapter of the call at `index`, if it has one and is linked.
    pub fn adapter(&self, index: u32) -> Option<&'static Adapter> {
        let op = self.ops[index as usize].get();
        // SAFETY: such an instruction names an adapter.
        matches!(op.code(), Code::InvokeHandle | Code::InvokeDynamic).then(|| unsafe { metadata::widen(op.b()) })
    }

    /// The instructions that have thrown or let an exception pass, and the handlers that have run, each sorted.
    pub fn exception_profile(&self) -> (Vec<u32>, Vec<u32>) {
        self.rare.lock().as_ref().map_or_else(Default::default, |rare| (rare.throwers.clone(), rare.catchers.clone()))
    }

    pub(super) fn record_throw(&self, index: u32, handler: Option<u32>) {
        let insert = |set: &mut Vec<u32>, item| {
            if let Err(position) = set.binary_search(&item) {
                set.insert(position, item);
            }
        };
        self.with_rare(|rare| {
            insert(&mut rare.throwers, index);
            handler.into_iter().for_each(|handler| insert(&mut rare.catchers, handler));
        });
    }

    /// Whether a handler covers the instruction at `index`.
    pub fn is_covered(&self, index: u32) -> bool {
        self.handlers.iter().any(|handler| handler.covers(index))
    }

    /// Offers the slots that hold references before the instruction at `index`: locals, and then the stack.
    pub(super) fn for_each_reference(&self, index: u32, mut visit: impl FnMut(usize)) {
        self.with_rare(|rare| {
            let position = rare.maps.binary_search_by_key(&index, |map| map.0).unwrap_or_else(|position| {
                let frames = self.method.decode().and_then(|body| self.method.analyze(&body));
                let frame = frames.ok().and_then(|frames| frames.frame_at(index)).expect("running code is sound");
                let slots = (0..).zip(frame.locals.iter().chain(&frame.stack));
                rare.maps.insert(
                    position,
                    (index, slots.filter(|slot| *slot.1 == SlotKind::Reference).map(|slot| slot.0).collect()),
                );
                position
            });
            rare.maps[position].1.iter().for_each(|&slot| visit(slot as usize));
        });
    }
}
