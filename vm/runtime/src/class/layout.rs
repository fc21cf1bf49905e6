//! Where a new class's fields go, and what the collector is told of them.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::AtomicU32;

use ibrik_classfile::{AccessFlags, Attributes, BasicType, ClassFile, Error, FieldType, injected, values};
use ibrik_heap::{HEADER_SIZE, Kind, MirrorFields, ReferenceFields, ReferenceRun, Strength};
use ibrik_layout::{Contention, Flat, InstanceLayout, LARGEST_FLAT_FIELD, Parameters, Policy, StaticLayout, Storage};

use super::define::Outline;
use super::field::Container;
use super::{Class, Field};
use crate::memory::Allowance;
use crate::{Thread, known, vm};

/// A primitive or a reference in a value, however deeply nested.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    /// From the start of the payload, which in an object follows the header.
    pub offset: u32,
    pub basic_type: BasicType,
    /// The position of the class's own field that it is, or lies in.
    pub field: u16,
}

/// How a value type lies in a flat container.
pub struct ValueLayout {
    flat: Flat,
    pub leaves: Box<[Leaf]>,
    pub(super) runs: Box<[ReferenceRun]>,
    /// The class of its flat arrays, published with release once it is made.
    pub(super) flat_array_class: AtomicU32,
}

impl ValueLayout {
    fn new(flat: Flat, fields: &[Field]) -> Self {
        let mut leaves = Vec::new();
        for (position, field) in (0..).zip(fields).filter(|(_, field)| !field.is_static()) {
            let own = Leaf { offset: field.offset - HEADER_SIZE as u32, basic_type: field.basic_type, field: position };
            match field.flat_class() {
                Some(class) => leaves.extend(class.leaves().iter().map(|inner| Leaf {
                    offset: own.offset + inner.offset,
                    field: position,
                    ..*inner
                })),
                None => leaves.push(own),
            }
        }
        Self { runs: runs(&flat.references), flat, leaves: leaves.into(), flat_array_class: AtomicU32::new(0) }
    }

    /// The bytes that one value takes.
    pub fn size(&self) -> u32 {
        self.flat.size
    }

    /// The type whose one access covers a small value of several primitives, which then never tears.
    pub fn word(&self) -> Option<BasicType> {
        let is_packed = self.leaves.len() > 1 && self.runs.is_empty();
        [BasicType::Char, BasicType::Int, BasicType::Long]
            .into_iter()
            .find(|word| is_packed && word.primitive_size() == Some(self.size()))
    }
}

fn runs(runs: &[ibrik_layout::ReferenceRun]) -> Box<[ReferenceRun]> {
    runs.iter().map(|run| ReferenceRun { offset: run.offset, count: run.count }).collect()
}

pub(super) struct Layout {
    pub fields: Box<[Field]>,
    pub instance: InstanceLayout,
    pub statics: StaticLayout,
    /// The references in flat static fields.
    pub flat_statics: Box<[ReferenceRun]>,
    pub value: Option<Box<ValueLayout>>,
}

impl Outline {
    /// `class` is the address that the class will have.
    pub(super) fn fields(&self, class: u32, file: &ClassFile<'static>) -> Result<Vec<Field>, Error> {
        let plain = |flags, basic_type, name, member| Field {
            class,
            offset: 0,
            flags,
            basic_type,
            container: Container::Nullable,
            value_class: AtomicU32::new(0),
            name,
            member,
        };
        let mut fields = Vec::with_capacity(file.fields().len());
        for member in file.fields() {
            let (flags, declared) = (member.access_flags(), FieldType::parse(member.descriptor(&file.pool)?)?);
            let mut field = plain(flags, declared.basic_type, member.name(&file.pool)?, Some(member));
            if let Some(name) =
                declared.class_name().filter(|_| !self.loader.is_trusted() && values::is_flattenable(file, member))
            {
                // The type of a static field may not be loaded yet. A constant is best left in one piece.
                let loaded = self.loader.find_loaded(name).filter(|class| class.is_value());
                let known = if name == self.name { self.is_value.then_some(class) } else { loaded.map(Class::address) };
                let is_whole = flags.contains(AccessFlags::VOLATILE)
                    || flags.contains(AccessFlags::STATIC | AccessFlags::FINAL)
                    || loaded.and_then(Class::value_layout).is_some_and(|value| value.size() > LARGEST_FLAT_FIELD);
                field.container = if known.is_none() || is_whole { Container::NullFree } else { Container::Flat };
                field.value_class = AtomicU32::new(known.unwrap_or(0));
            }
            fields.push(field);
        }
        let injected = injected::fields(self.name).iter().filter(|_| self.loader.is_boot());
        fields
            .extend(injected.map(|&(name, basic_type)| plain(AccessFlags::PRIVATE, basic_type, name.as_bytes(), None)));
        Ok(fields)
    }

    /// Flat fields multiply: a small class file can describe a vast object, whose description takes memory too.
    pub(super) fn check_size(&self, thread: &Thread, fields: &[Field]) -> crate::Result<()> {
        const LARGEST_INSTANCE: usize = 4 << 20;
        const BYTES_TO_DESCRIBE_ONE: usize = 2 * size_of::<Leaf>();
        let size_of_field = |field: &Field| {
            // A static field may have the type that is being defined, which cannot be looked at yet.
            let flat = (!field.is_static()).then(|| field.flat_class()).flatten().and_then(Class::value_layout);
            flat.map_or(size_of::<u64>(), |value| value.size() as usize)
        };
        let inherited = self.superclass.map_or(0, |parent| parent.declared().layout.instance.size as usize);
        let size = inherited + fields.iter().map(size_of_field).sum::<usize>();
        if size > LARGEST_INSTANCE {
            return Err(thread.bad_class_file(Error::Format("The fields of a class take more than 4 MB"), self.name));
        }
        thread.with_memory("Metaspace", || Allowance::default().take(size * BYTES_TO_DESCRIBE_ONE))
    }

    pub(super) fn lay_out(&self, class: u32, file: &ClassFile<'static>, mut fields: Vec<Field>) -> Layout {
        let options = &vm().options;
        let parameters = Parameters {
            header_size: HEADER_SIZE as u32,
            reference_size: vm().heap.barriers().reference_width().bytes() as u32,
            contended_padding: options.contended_padding_width,
            policy: Policy::select(options.use_new_field_layout, options.use_empty_slots_in_supers),
        };
        let honours_contention = (self.loader.is_trusted() || !options.restrict_contended) && !self.is_value;
        let contention = |attributes: Option<Attributes<'static>>| {
            let mut annotations =
                attributes.filter(|_| honours_contention).into_iter().flat_map(|all| all.annotations(&file.pool));
            match annotations.find(|found| found.descriptor == b"Ljdk/internal/vm/annotation/Contended;") {
                Some(found) => found.string_value.map_or(Contention::Alone, Contention::Group),
                None => Contention::None,
            }
        };
        // Places the static or the other fields with `place`. A static one may be of the class's own type, `own`.
        let place_all = |fields: &mut [Field],
                         are_static,
                         own: Option<&Flat>,
                         place: &mut dyn FnMut(&[ibrik_layout::Field]) -> Vec<u32>| {
            let chosen = || fields.iter().filter(|field| field.is_static() == are_static);
            let flat = |field: &Field| match field.container {
                Container::Flat if field.value_class_address() == class => own.map(Flat::value),
                _ => field.flat_class().and_then(Class::value_layout).map(|value| value.flat.value()),
            };
            let flats: Vec<_> = chosen().map(flat).collect();
            let describe = chosen().zip(&flats).map(|(field, flat)| ibrik_layout::Field {
                storage: flat
                    .as_ref()
                    .map(Storage::Flat)
                    .or(field.basic_type.primitive_size().map(Storage::Primitive))
                    .unwrap_or(Storage::Reference),
                contention: contention(field.member.map(|member| member.attributes())),
            });
            let offsets = place(&describe.collect::<Vec<_>>());
            fields
                .iter_mut()
                .filter(|field| field.is_static() == are_static)
                .zip(offsets)
                .for_each(|(field, offset)| field.offset = offset);
        };

        let mut instance = InstanceLayout::root(&parameters);
        place_all(&mut fields, false, None, &mut |own| {
            let inherited = self.superclass.map_or(&instance, |parent| &parent.declared().layout.instance);
            let offsets;
            (instance, offsets) = ibrik_layout::lay_out_instance(
                &parameters,
                inherited,
                own,
                contention(Some(file.attributes())) != Contention::None,
            );
            offsets
        });
        let value = self.is_value.then(|| Box::new(ValueLayout::new(instance.flat(&parameters), &fields)));

        // The few classes that come before `Class` have no statics.
        let base = known::CLASS.loaded().map_or(instance.size, |mirror| mirror.shape.instance_size() as u32);
        let mut statics = None;
        place_all(&mut fields, true, value.as_ref().map(|value| &value.flat), &mut |own| {
            if own.iter().any(|field| field.contention != Contention::None) {
                instance.note_contended_static();
            }
            let (layout, offsets) = ibrik_layout::lay_out_statics(
                &parameters,
                base,
                &own.iter().map(|field| field.storage).collect::<Vec<_>>(),
            );
            statics = Some(layout);
            offsets
        });
        let statics: StaticLayout = statics.expect("they were just placed");
        Layout { fields: fields.into(), instance, flat_statics: runs(&statics.flat_references), statics, value }
    }

    /// What the collector needs to know of the instances.
    pub(super) fn describe_instances(&self, layout: &Layout) -> (Kind, Box<[ReferenceRun]>) {
        let offset = |fields: &[Field], name: &str| {
            fields.iter().find(|field| field.name == name.as_bytes()).expect("the JDK declares the field").offset
        };
        let own = |name| offset(&layout.fields, name);
        let reference = |strength| {
            let [referent, discovered, next] =
                ["referent", "discovered", "next"].map(|name| offset(known::REFERENCE.get().fields(), name));
            Kind::Reference(strength, ReferenceFields { referent, discovered, next })
        };
        let kind = match if self.loader.is_boot() { self.name } else { b"" } {
            b"java/lang/Class" => Kind::Mirror(MirrorFields {
                size: own("<size>"),
                static_reference_count: own("<statics>"),
                static_references: layout.instance.size,
                domain: own("<domain>"),
                flat_references: own("<flat>"),
            }),
            b"java/lang/ClassLoader" => Kind::ClassLoader(own("<domain>")),
            b"java/lang/ref/SoftReference" => reference(Strength::Soft),
            b"java/lang/ref/WeakReference" => reference(Strength::Weak),
            b"java/lang/ref/FinalReference" => reference(Strength::Final),
            b"java/lang/ref/PhantomReference" => reference(Strength::Phantom),
            _ => self.superclass.map_or(Kind::Instance, |parent| *parent.shape.kind()),
        };
        let Kind::Reference(_, special) = kind else { return (kind, runs(&layout.instance.references)) };
        let width = vm().heap.barriers().reference_width().bytes() as u32;
        let slots = layout
            .instance
            .references
            .iter()
            .flat_map(|run| (0..run.count).map(move |index| run.offset + index * width));
        let mut runs: Vec<ReferenceRun> = Vec::new();
        for offset in slots.filter(|offset| ![special.referent, special.discovered].contains(offset)) {
            match runs.last_mut() {
                Some(run) if run.offset + run.count * width == offset => run.count += 1,
                _ => runs.push(ReferenceRun { offset, count: 1 }),
            }
        }
        (kind, runs.into())
    }
}
