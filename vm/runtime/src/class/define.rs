//! Defining a class from its class file: supertypes, fields, methods and mirror, and then publication.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicU8, AtomicU32, Ordering};

use hashbrown::HashSet;
use ibrik_classfile::{AccessFlags, BasicType, ClassFile, Error, modified_utf8, values};
use ibrik_heap::{Kind, Shape};
use spin::Once;

use super::dispatch::VtablePlan;
use super::initialize::State;
use super::method::Key;
use super::{
    Answers, Class, DISPLAY_DEPTH, Declared, Domain, Dotted, Loader, Method, Module, Storage, Values, offsets,
    package_of,
};
use crate::link::{self, Resolved};
use crate::memory::metadata::{self, Block};
use crate::{Object, Result, Thread, errors, known, vm};

const MOST_SEARCHED: usize = 64;

/// Unlike `collect`, which cannot know the length of what may fail, it allocates once.
fn collect_exactly<T, U>(
    items: impl ExactSizeIterator<Item = T>,
    convert: impl Fn(T) -> core::result::Result<U, Error>,
) -> core::result::Result<Vec<U>, Error> {
    let mut all = Vec::with_capacity(items.len());
    for item in items {
        all.push(convert(item)?);
    }
    Ok(all)
}

/// How a hidden class is defined.
#[derive(Clone, Copy)]
pub struct Hidden<'a> {
    /// The class whose nest it joins.
    pub nest: Option<&'static Class>,
    pub class_data: Option<&'a Object>,
    /// Whether it lives as long as its loader.
    pub is_strong: bool,
}

/// A request to define a class.
#[derive(Clone, Copy, Default)]
pub struct Definition<'a> {
    /// The internal name that the class must have, or that a hidden class gets.
    pub name: Option<&'a [u8]>,
    pub protection_domain: Option<&'a Object>,
    pub hidden: Option<Hidden<'a>>,
}

impl Loader {
    /// Defines a class. The caller must take the mirror of a hidden one before the next safepoint.
    pub fn define(
        &'static self,
        thread: &Thread,
        bytes: Cow<'static, [u8]>,
        definition: Definition,
    ) -> Result<&'static Class> {
        thread.check_stack()?;
        let (bytes, owned): (&'static [u8], Box<[u8]>) = match bytes {
            Cow::Borrowed(bytes) => (bytes, Box::default()),
            Cow::Owned(bytes) => {
                thread.collect_if_classes_pile_up();
                thread.reserve_memory(4 * bytes.len(), "Metaspace")?;
                let owned = bytes.into_boxed_slice();
                // SAFETY: the box goes to the class, or is dropped after all that borrows from it.
                (unsafe { &*core::ptr::from_ref(&*owned) }, owned)
            }
        };
        let malformed = |error| thread.bad_class_file(error, definition.name.unwrap_or(b"<Unknown>"));
        let file = ClassFile::parse(bytes).map_err(malformed)?;
        let name = file.name().map_err(malformed)?;
        self.check_file(thread, &file, name, definition)?;
        let (superclass, interfaces) = self.guard_circularity(thread, name, || {
            let supertypes = self.load_supertypes(thread, &file, name)?;
            if !self.is_trusted() {
                link::beliefs::preload(thread, self, &file, name)?;
            }
            Ok(supertypes)
        })?;
        let is_value = !self.is_trusted() && values::is_value_class(&file);
        if is_value {
            if interfaces.iter().any(|interface| interface.is_subtype_of(known::CLONEABLE.get())) {
                return Err(malformed(Error::Format("A value class cannot be Cloneable")));
            }
            vm().code.note_value_types();
        }

        let lives_alone = definition.hidden.is_some_and(|hidden| !hidden.is_strong);
        let domain = if lives_alone { Domain::new(false, true) } else { self.domain() };
        if lives_alone {
            domain.root(self.object());
        }
        let outline =
            Outline { loader: self, domain, name, superclass, interfaces, flags: file.access_flags, is_value };
        let outcome = outline.build(thread, file, owned, definition).and_then(|class| {
            let outcome = self.complete(thread, class, definition);
            match outcome {
                Ok(winner) if winner == class => domain.adopt(class),
                // SAFETY: the class has not become known.
                _ => unsafe { domain.discard(class) },
            }
            outcome
        });
        domain.unpin();
        outcome
    }

    /// Makes a new class known, and gives the one that stands under its name.
    fn complete(
        &'static self,
        thread: &Thread,
        class: &'static Class,
        definition: Definition,
    ) -> Result<&'static Class> {
        if known::CLASS.loaded().is_some() {
            let class_data = definition.hidden.and_then(|hidden| hidden.class_data);
            class.create_mirror(thread, definition.protection_domain, class_data)?;
        }
        link::access::check_supertypes(thread, class)?;
        class.note_overrides();
        let winner = if definition.hidden.is_some() { class } else { self.publish(thread, class)? };
        vm().statistics.classes_defined.fetch_add((winner == class).into(), Ordering::Relaxed);
        if vm().statistics.logs_classes.load(Ordering::Relaxed) {
            vm().log("class,load", format_args!("{class}"));
        }
        Ok(winner)
    }

    fn check_file(&self, thread: &Thread, file: &ClassFile, name: &[u8], definition: Definition) -> Result<()> {
        let shown = modified_utf8::Display(name);
        if file.version.is_preview() && !self.is_trusted() && !vm().options.modules.enable_preview {
            let version = file.version;
            let message = format_args!(
                "Preview features are not enabled for {shown} (class file version {version}). Try running with '--enable-preview'"
            );
            return Err(thread.raise(&errors::UNSUPPORTED_CLASS_VERSION, message));
        }
        if !self.is_trusted() {
            link::verify::check_format(thread, file, name)?;
        }
        if let (Some(expected), None) = (definition.name, definition.hidden)
            && expected != name
        {
            let message = format_args!("{} (wrong name: {shown})", modified_utf8::Display(expected));
            return Err(thread.raise(&errors::NO_CLASS_DEFINITION, message));
        }
        if !self.is_trusted() && name.starts_with(b"java/") {
            return Err(
                thread.raise(&errors::SECURITY, format_args!("Prohibited package name: {}", Dotted(package_of(name))))
            );
        }
        Ok(())
    }

    /// Throws `ClassCircularityError` if this thread is loading the supertypes of that class.
    fn refuse_circle(&self, thread: &Thread, name: &[u8]) -> Result<()> {
        let is_open =
            thread.defining.borrow().iter().any(|&(loader, other)| core::ptr::eq(loader, self) && other == name);
        if is_open { Err(thread.raise(&errors::CLASS_CIRCULARITY, modified_utf8::Display(name))) } else { Ok(()) }
    }

    fn guard_circularity<T>(
        &'static self,
        thread: &Thread,
        name: &'static [u8],
        load: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.refuse_circle(thread, name)?;
        thread.defining.borrow_mut().push((self, name));
        let result = load();
        thread.defining.borrow_mut().pop();
        result
    }

    fn load_supertypes(
        &'static self,
        thread: &Thread,
        file: &ClassFile,
        name: &[u8],
    ) -> Result<(Option<&'static Class>, Vec<&'static Class>)> {
        let load = |index, as_interface| {
            let wanted = file.pool.class_name(index).map_err(|error| thread.bad_class_file(error, name))?;
            self.refuse_circle(thread, wanted)?;
            let supertype = self.load(thread, wanted)?;
            link::access::check_supertype_kind(thread, name, supertype, as_interface).map(|()| supertype)
        };
        let interfaces = file.interfaces().map(|index| load(index, true)).collect::<Result<_>>()?;
        let is_root = self.is_boot() && name == b"java/lang/Object";
        Ok(((!is_root).then(|| load(file.super_class, false)).transpose()?, interfaces))
    }
}

/// A class's place among the types, which is known before its members are.
pub(super) struct Outline {
    pub loader: &'static Loader,
    pub domain: &'static Domain,
    pub name: &'static [u8],
    pub flags: AccessFlags,
    pub is_value: bool,
    pub superclass: Option<&'static Class>,
    pub interfaces: Vec<&'static Class>,
}

impl Outline {
    /// Allocates room for a class and its vtable.
    pub fn reserve(thread: &Thread, vtable_length: usize) -> Result<Block> {
        Block::new(thread, offsets::VTABLE + vtable_length * size_of::<u32>())
    }

    /// The class for `block` that inherits everything and declares nothing. With a `name`, that replaces the outline's.
    pub fn inherit(self, block: Block, mut shape: Shape, module: &'static Module, name: Option<Vec<u8>>) -> Class {
        let (address, name) = (block.address(), name.map(Vec::into_boxed_slice));
        shape.domain = self.domain.id();
        let mut display = self.superclass.map_or([0; DISPLAY_DEPTH + 1], |parent| parent.display);
        let is_primary = !self.flags.contains(AccessFlags::INTERFACE)
            && !matches!(shape.kind(), Kind::ReferenceArray | Kind::FlatArray(_));
        let depth = display[..DISPLAY_DEPTH]
            .iter()
            .position(|&entry| entry == 0)
            .filter(|_| is_primary)
            .unwrap_or(DISPLAY_DEPTH);
        (display[depth], display[DISPLAY_DEPTH]) = (address, address);

        let direct_interfaces = self.interfaces.len();
        let mut interfaces = self.interfaces;
        // Searching is quicker than hashing for all but the few classes that have very many.
        let mut known = None::<HashSet<_>>;
        for position in 0..=direct_interfaces {
            let supertype = if position < direct_interfaces { Some(interfaces[position]) } else { self.superclass };
            for interface in supertype.into_iter().flat_map(Class::all_interfaces) {
                let is_new = match interfaces.len() {
                    ..=MOST_SEARCHED => !interfaces.contains(interface),
                    _ => known.get_or_insert_with(|| interfaces.iter().copied().collect()).insert(*interface),
                };
                if is_new {
                    interfaces.push(interface);
                }
            }
        }
        Class {
            shape,
            display,
            check_offset: (offsets::DISPLAY + depth * size_of::<u32>()) as u32,
            component: 0,
            array_class: AtomicU32::new(0),
            has_finalizer: self.superclass.is_some_and(Class::has_finalizer),
            is_hidden: false,
            states_beliefs: false,
            values: if self.is_value { Values::IS_VALUE } else { Values::empty() },
            state: AtomicU8::new(State::Initialized as u8),
            basic_type: BasicType::Reference,
            flags: self.flags,
            answers: Answers::new(),
            mirror: self.domain.root(None),
            // SAFETY: the box goes to the class.
            name: name.as_deref().map_or(self.name, |name| unsafe { &*core::ptr::from_ref(name) }),
            domain: self.domain,
            loader: self.loader,
            module,
            superclass: self.superclass,
            interfaces: interfaces.into(),
            direct_interfaces: direct_interfaces as u16,
            vtable_length: self.superclass.map_or(0, |parent| parent.vtable_length),
            declared: None,
            storage: Storage {
                own: block,
                methods: None,
                name: name.unwrap_or_default(),
                bytes: Box::default(),
                runs: Box::default(),
            },
        }
    }

    fn build(
        self,
        thread: &Thread,
        file: ClassFile<'static>,
        bytes: Box<[u8]>,
        definition: Definition,
    ) -> Result<&'static Class> {
        let (loader, name) = (self.loader, self.name);
        let malformed = |error| thread.bad_class_file(error, name);
        let pool = &file.pool;
        let members =
            collect_exactly(file.methods(), |member| Ok((member, member.name(pool)?, member.descriptor(pool)?)));
        let members = members.map_err(malformed)?;
        let method_hashes: Box<[u32]> =
            members.iter().map(|&(_, name, descriptor)| Key::new(name, descriptor).hash).collect();
        let plan = VtablePlan::new(self.superclass, (loader, package_of(name), self.flags), &members, &method_hashes);

        let nest =
            definition.hidden.and_then(|hidden| hidden.nest).map(|member| member.nest_host(thread)).transpose()?;
        nest.into_iter().for_each(|host| self.domain.need(host));
        let block = Self::reserve(thread, plan.length as usize)?;
        let address = block.address();
        let methods = collect_exactly(members.iter(), |&(member, name, descriptor)| {
            Method::new(address, member, name, descriptor)
        });
        let methods = methods.map_err(malformed)?;
        // SAFETY: the block goes to the class.
        let (method_block, methods) = unsafe { Block::with(thread, methods) }?;
        plan.places.iter().rev().for_each(|&(index, position)| methods[position].vtable_index = index);
        let fields = self.fields(address, &file).map_err(malformed)?;
        self.check_size(thread, &fields)?;
        let layout = self.lay_out(address, &file, fields);
        let (kind, runs) = self.describe_instances(&layout);
        // SAFETY: the box goes to the class.
        let shape = Shape::instance(kind, layout.instance.size as usize, unsafe { &*core::ptr::from_ref(&*runs) });
        let finalize =
            Key::new(b"finalize", b"()V").find(&method_hashes, |position| (members[position].1, members[position].2));
        let is_empty =
            |position: usize| matches!(members[position].0.code(pool), Ok(Some(code)) if code.bytes.len() == 1);
        let has_finalizer =
            finalize.filter(|&position| !methods[position].is_static()).map(|position| !is_empty(position));

        let hidden_name = definition
            .hidden
            .map(|_| [definition.name.unwrap_or(name), format!("+{address:#018x}").as_bytes()].concat());
        let module = loader.module_of(package_of(hidden_name.as_deref().unwrap_or(name)));
        let mut class = self.inherit(block, shape, module, hidden_name);
        (class.storage.methods, class.storage.bytes, class.storage.runs) = (Some(method_block), bytes, runs);
        class.has_finalizer = has_finalizer.unwrap_or(class.has_finalizer) && !class.is_value();
        class.states_beliefs = !loader.is_trusted() && values::beliefs(&file).is_some();
        class.is_hidden = definition.hidden.is_some();
        class.state = AtomicU8::new(State::Loaded as u8);
        class.vtable_length = plan.length;
        let (resolved, nest_host) = (Resolved::new(&file), nest.map_or_else(Once::new, Once::initialized));
        class.declared =
            Some(Declared { file, resolved, nest_host, failure: Once::new(), methods, method_hashes, layout });
        let own = plan.places.iter().map(|&(index, position)| (index, &class.methods()[position])).collect::<Vec<_>>();
        // SAFETY: the block was reserved for this vtable.
        Ok(unsafe { class.place(&own) })
    }
}

impl Class {
    /// Moves the class to its block, with its superclass's vtable and its `own` methods in it.
    ///
    /// # Safety
    /// [`Outline::reserve`] gave the block for a vtable of this class's length, within which each place lies.
    pub(super) unsafe fn place(self, own: &[(u32, &Method)]) -> &'static Self {
        let address = self.storage.own.address();
        let (class, vtable) = (address as usize as *mut Self, (address as usize + offsets::VTABLE) as *mut u32);
        let inherited = self.superclass.map_or(&[][..], Self::vtable);
        // SAFETY: the caller's promise.
        unsafe {
            vtable.copy_from_nonoverlapping(inherited.as_ptr(), inherited.len());
            own.iter().for_each(|&(index, method)| vtable.add(index as usize).write(method.address()));
            class.write(self);
            &*class
        }
    }

    /// Tells the code cache which methods now have an override, before there can be an instance.
    fn note_overrides(&self) {
        let inherited = self.superclass.map_or(&[][..], Self::vtable);
        for (&old, _) in inherited.iter().zip(self.vtable()).filter(|(old, new)| old != new) {
            // SAFETY: a vtable holds methods.
            let method: &Method = unsafe { metadata::widen(old) };
            if !method.is_overridden() {
                vm().code.note_override(method);
            }
        }
    }
}
