//! The classes that a method's own code shows its operands to have, by a forward dataflow that loads no class.
//!
//! Two different classes merge to "unknown", which loses nothing about value types: they have no subclasses. Only the
//! slots that hold references have a meaning.

use ibrik_classfile::bytecode::{Body, Instruction};
use ibrik_classfile::frames::{self, Frames};
use ibrik_classfile::{AccessFlags, BasicType, ClassFile, ConstantPool, FieldType, Kind, Member, MethodDescriptor};

/// A method whose blocks would keep more slots than this is passed over.
const SAVED_SLOT_LIMIT: usize = 1 << 22;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type<'a> {
    Null,
    /// A class, or an array of it.
    Class {
        name: &'a [u8],
        dimensions: usize,
    },
    Unknown,
}

impl<'a> Type<'a> {
    /// The class, unless this is an array.
    pub fn class_name(self) -> Option<&'a [u8]> {
        if let Self::Class { name, dimensions: 0 } = self { Some(name) } else { None }
    }

    fn of_descriptor(descriptor: &'a [u8]) -> Self {
        let dimensions = descriptor.iter().take_while(|&&byte| byte == b'[').count();
        if let [b'L', name @ .., b';'] = &descriptor[dimensions..] {
            Self::Class { name, dimensions }
        } else {
            Self::Unknown
        }
    }

    fn of_class(name: &'a [u8]) -> Self {
        if name.starts_with(b"[") { Self::of_descriptor(name) } else { Self::Class { name, dimensions: 0 } }
    }

    fn with_more_dimensions(self, more: isize) -> Self {
        let Self::Class { name, dimensions } = self else { return Self::Unknown };
        dimensions.checked_add_signed(more).map_or(Self::Unknown, |dimensions| Self::Class { name, dimensions })
    }

    fn merged(self, other: Self) -> Self {
        match (self, other) {
            (Self::Null, any) | (any, Self::Null) => any,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

struct Flow<'a, 'm> {
    pool: &'m ConstantPool<'a>,
    body: &'m Body,
    frames: &'m Frames,
    /// The locals, then the stack, at the start of each block that has been reached.
    entries: Vec<Option<Vec<Type<'a>>>>,
    pending: Vec<usize>,
}

/// Shows `visitor` the index of each reachable instruction and the stack before it. `None` means malformed or huge code.
pub fn visit<'a>(
    class: &ClassFile<'a>,
    method: Member<'a>,
    body: &Body,
    mut visitor: impl FnMut(usize, &[Type<'a>]),
) -> Option<()> {
    let (pool, is_static) = (&class.pool, method.access_flags().contains(AccessFlags::STATIC));
    let descriptor = method.descriptor(pool).ok()?;
    let frames = &frames::analyze(body, pool, descriptor, is_static).ok()?;
    let blocks = frames.blocks().len();
    if blocks * (usize::from(body.max_locals) + usize::from(body.max_stack)) > SAVED_SLOT_LIMIT {
        return None;
    }
    let mut locals = Vec::from_iter((!is_static).then_some(Type::of_class(class.name().ok()?)));
    for FieldType { basic_type, descriptor } in MethodDescriptor::parse(descriptor).ok()?.parameters() {
        locals.extend((0..basic_type.slots()).map(|_| Type::of_descriptor(descriptor)));
    }
    locals.resize(body.max_locals.into(), Type::Unknown);

    let mut flow = Flow { pool, body, frames, entries: vec![None; blocks], pending: Vec::new() };
    flow.enter(0, &locals)?;
    while let Some(block) = flow.pending.pop() {
        flow.run(block, &mut |_, _| ())?;
    }
    frames.postorder().iter().try_for_each(|&block| flow.run(block as usize, &mut visitor))
}

impl<'a> Flow<'a, '_> {
    fn locals(&self) -> usize {
        self.body.max_locals.into()
    }

    fn slots_before(&self, index: u32) -> Option<usize> {
        Some(self.locals() + usize::from(self.frames.stack_depth(index)?))
    }

    /// Merges `slots` into the start of `block`. They are cut or filled up to the block's depth.
    fn enter(&mut self, block: usize, slots: &[Type<'a>]) -> Option<()> {
        let mut merged = slots.to_vec();
        merged.resize(self.slots_before(self.frames.block_range(block).start)?, Type::Unknown);
        let known = &mut self.entries[block];
        merged.iter_mut().zip(known.iter().flatten()).for_each(|(slot, &known)| *slot = slot.merged(known));
        if known.as_ref() != Some(&merged) {
            *known = Some(merged);
            self.pending.push(block);
        }
        Some(())
    }

    fn run(&mut self, block: usize, visitor: &mut impl FnMut(usize, &[Type<'a>])) -> Option<()> {
        let (frames, locals) = (self.frames, self.locals());
        let mut slots = self.entries[block].clone()?;
        let mut handlers_are_stale = true;
        for index in frames.block_range(block) {
            if handlers_are_stale {
                frames
                    .handler_blocks(block)
                    .iter()
                    .try_for_each(|&handler| self.enter(handler as usize, &slots[..locals]))?;
            }
            slots.resize(self.slots_before(index)?, Type::Unknown);
            visitor(index as usize, &slots[locals..]);
            let instruction = self.body.instructions[index as usize];
            handlers_are_stale = matches!(instruction, Instruction::Store(Kind::Reference, _));
            if let Instruction::Store(Kind::Reference, local) = instruction {
                slots[usize::from(local)] = slots.pop()?;
            } else if let Some((count, order)) = instruction.shuffle() {
                let taken = slots.split_off(slots.len() - count);
                slots.extend(order.iter().map(|&from| taken[from]));
            } else if let Some(result) = self.result(instruction, &slots) {
                slots.resize(self.slots_before(index + 1)? - 1, Type::Unknown);
                slots.push(result);
            }
        }
        frames.successors(block).iter().try_for_each(|&next| self.enter(next as usize, &slots))
    }

    /// What an instruction leaves on top of the stack, if that may be a reference.
    fn result(&self, instruction: Instruction, slots: &[Type<'a>]) -> Option<Type<'a>> {
        use Instruction as I;
        let class = |index| self.pool.class_name(index).ok().map(Type::of_class);
        let member = |index| self.pool.member_ref(index).ok();
        let returned = |descriptor| {
            let result = MethodDescriptor::parse(descriptor).ok()?.result;
            result.class_name().map(Type::of_class)
        };
        match instruction {
            I::Null => Some(Type::Null),
            I::Ldc(_) | I::NewArray(_) => Some(Type::Unknown),
            I::Load(Kind::Reference, local) => Some(slots[usize::from(local)]),
            I::ArrayLoad(BasicType::Reference) => Some(slots[slots.len() - 2].with_more_dimensions(-1)),
            I::GetStatic(field) | I::GetField(field) => Some(Type::of_descriptor(member(field)?.descriptor)),
            I::WithField(field) => class(member(field)?.class),
            I::InvokeVirtual(method)
            | I::InvokeSpecial(method)
            | I::InvokeStatic(method)
            | I::InvokeInterface(method) => returned(member(method)?.descriptor),
            I::InvokeDynamic(site) => returned(self.pool.dynamic(site).ok()?.descriptor),
            I::New(name) | I::DefaultValue(name) | I::CheckCast(name) | I::NewMultiArray(name, _) => class(name),
            I::NewReferenceArray(component) => Some(class(component)?.with_more_dimensions(1)),
            _ => None,
        }
    }
}
