//! The message of a `NullPointerException` that the virtual machine has thrown: what failed, and what was null.
//!
//! It is a pure function of a method's code. A data-flow pass finds the instruction that pushed each operand, and the
//! message follows those back from the null one.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use alloc::{format, vec};

use ibrik_classfile::bytecode::{Body, Instruction};
use ibrik_classfile::{BasicType, Code, ConstantPool, FieldType, MemberRef, MethodDescriptor};
use ibrik_runtime::Method;
use ibrik_runtime::class::{Dotted, source_name};
use ibrik_runtime::link::constants;

/// How many steps back a message goes.
const MAX_DETAIL: usize = 5;
/// How deep it follows indices, which do not count as steps. Each takes a frame of the stack's headroom.
const MAX_NESTING: usize = 16;
/// The analysis gives up when its states hold so many slots.
const MAX_SLOTS: usize = 1_000_000;

/// Explains why the instruction at `index` met null, if it can meet one.
pub fn explain(method: &'static Method, index: u32) -> Option<String> {
    let (code, body) = (method.code().ok()??, method.decode().ok()?);
    let mut analysis = Analysis { method, pool: method.class().pool(), code, body, states: Vec::new() };
    let (action, depth) = analysis.failure(*analysis.body.instructions.get(index as usize)?)?;
    let cause = analysis.run(index).and_then(|()| analysis.cause(index, depth));
    Some(format!("{action}{}", cause.unwrap_or_default()))
}

/// What is known before an instruction.
#[derive(Clone, Default, PartialEq)]
struct State {
    /// The instruction that pushed each slot, unless paths disagree.
    stack: Vec<Option<u32>>,
    /// Which of the first 64 locals may have been stored to, so that they no longer hold a parameter.
    written: u64,
}

struct Analysis {
    method: &'static Method,
    pool: &'static ConstantPool<'static>,
    code: Code<'static>,
    body: Body,
    states: Vec<Option<State>>,
}

/// The two commonest classes go without their package.
fn abbreviate(name: String) -> String {
    match name.strip_prefix("java.lang.") {
        Some(short) if ["Object", "String"].contains(&short.trim_end_matches("[]")) => short.into(),
        _ => name,
    }
}

fn array_kind(element: BasicType) -> String {
    match element {
        BasicType::Byte => "byte/boolean".into(),
        BasicType::Reference => "object".into(),
        _ => ibrik_runtime::Class::primitive(element).java_name(),
    }
}

impl Analysis {
    fn member(&self, entry: u16) -> Option<MemberRef<'static>> {
        self.pool.member_ref(entry).ok()
    }

    fn field_slots(&self, entry: u16) -> Option<usize> {
        Some(FieldType::parse(self.member(entry)?.descriptor).ok()?.basic_type.slots().into())
    }

    /// The slots of a call's parameters, and of its result.
    fn call_slots(descriptor: &[u8]) -> Option<(usize, usize)> {
        let signature = MethodDescriptor::parse(descriptor).ok()?;
        Some((signature.parameter_slots.into(), signature.result.basic_type.slots().into()))
    }

    fn qualified_name(&self, member: MemberRef) -> Option<String> {
        let class = abbreviate(Dotted(self.pool.class_name(member.class).ok()?).to_string());
        Some(format!("{class}.{}", Dotted(member.name)))
    }

    fn method_name(&self, entry: u16) -> Option<String> {
        let member = self.member(entry)?;
        let parameters = MethodDescriptor::parse(member.descriptor).ok()?.parameters();
        let parameters: Vec<_> = parameters.map(|each| abbreviate(source_name(each))).collect();
        Some(format!("{}({})", self.qualified_name(member)?, parameters.join(", ")))
    }

    /// What the instruction could not do, and how many slots lie above the operand that was null.
    fn failure(&self, instruction: Instruction) -> Option<(String, usize)> {
        use Instruction::*;
        Some(match instruction {
            ArrayLoad(element) => (format!("Cannot load from {} array", array_kind(element)), 1),
            ArrayStore(element) => {
                (format!("Cannot store to {} array", array_kind(element)), 1 + usize::from(element.slots()))
            }
            ArrayLength => ("Cannot read the array length".into(), 0),
            Throw => ("Cannot throw exception".into(), 0),
            MonitorEnter => ("Cannot enter synchronized block".into(), 0),
            MonitorExit => ("Cannot exit synchronized block".into(), 0),
            GetField(entry) => (format!("Cannot read field \"{}\"", Dotted(self.member(entry)?.name)), 0),
            PutField(entry) => {
                (format!("Cannot assign field \"{}\"", Dotted(self.member(entry)?.name)), self.field_slots(entry)?)
            }
            // A constructor is on top when the program makes the exception itself.
            InvokeVirtual(entry) | InvokeSpecial(entry) | InvokeInterface(entry) => {
                let member = self.member(entry).filter(|member| member.name != b"<init>")?;
                (format!("Cannot invoke \"{}\"", self.method_name(entry)?), Self::call_slots(member.descriptor)?.0)
            }
            _ => return None,
        })
    }

    /// How many slots an instruction pops and pushes, unless it only moves them.
    fn effect(&self, instruction: Instruction) -> Option<(usize, usize)> {
        use Instruction::*;
        let slots = |kind: ibrik_classfile::Kind| usize::from(kind.slots());
        Some(match instruction {
            Null | Int(_) | Float(_) | New(_) => (0, 1),
            Long(_) | Double(_) => (0, 2),
            Ldc(entry) => (0, constants::describe(self.pool.get(entry).ok()?)?.0.slots().into()),
            Load(kind, _) => (0, slots(kind)),
            Store(kind, _) => (slots(kind), 0),
            ArrayLoad(element) => (2, element.slots().into()),
            ArrayStore(element) => (2 + usize::from(element.slots()), 0),
            Binary(operation, kind) => (slots(kind) + if operation.is_shift() { 1 } else { slots(kind) }, slots(kind)),
            Negate(kind) => (slots(kind), slots(kind)),
            Convert(from, to) => (slots(from), to.slots().into()),
            Compare(kind, _) => (2 * slots(kind), 1),
            If(..) | IfNull(_) | IfNotNull(_) | Switch(_) | MonitorEnter | MonitorExit => (1, 0),
            IfCompare(..) | IfSame(_) | IfNotSame(_) => (2, 0),
            GetStatic(entry) => (0, self.field_slots(entry)?),
            PutStatic(entry) => (self.field_slots(entry)?, 0),
            GetField(entry) => (1, self.field_slots(entry)?),
            PutField(entry) => (1 + self.field_slots(entry)?, 0),
            InvokeStatic(entry) => Self::call_slots(self.member(entry)?.descriptor)?,
            InvokeDynamic(entry) => Self::call_slots(self.pool.dynamic(entry).ok()?.descriptor)?,
            InvokeVirtual(entry) | InvokeSpecial(entry) | InvokeInterface(entry) => {
                Self::call_slots(self.member(entry)?.descriptor).map(|(popped, pushed)| (popped + 1, pushed))?
            }
            NewArray(_) | NewReferenceArray(_) | ArrayLength | InstanceOf(_) => (1, 1),
            WithField(entry) => (1 + self.field_slots(entry)?, 1),
            DefaultValue(_) => (0, 1),
            NewMultiArray(_, lengths) => (lengths.into(), 1),
            _ => (0, 0),
        })
    }

    fn after(&self, index: u32, mut state: State) -> Option<State> {
        let instruction = self.body.instructions[index as usize];
        if let Some((popped, order)) = instruction.shuffle() {
            let moved = state.stack.split_off(state.stack.len().checked_sub(popped)?);
            state.stack.extend(order.iter().map(|&source| moved[source]));
            return Some(state);
        }
        let (popped, pushed) = self.effect(instruction)?;
        state.stack.truncate(state.stack.len().checked_sub(popped)?);
        state.stack.extend(core::iter::repeat_n(Some(index), pushed));
        if let Instruction::Store(kind, slot) = instruction {
            state.written |= ((1_u64 << kind.slots()) - 1).unbounded_shl(slot.into());
        }
        Some(state)
    }

    /// Goes through the code in order, again if need be, until it comes to `goal` with a state.
    fn run(&mut self, goal: u32) -> Option<()> {
        self.states = vec![None; self.body.instructions.len()];
        self.states[0] = Some(State::default());
        for handler in &self.body.handlers {
            self.states[handler.target as usize] = Some(State { stack: vec![None], written: 0 });
        }
        let (mut slots, mut has_grown) = (0, true);
        while core::mem::take(&mut has_grown) {
            for (index, &instruction) in (0..).zip(&self.body.instructions) {
                let Some(before) = self.states[index as usize].clone() else { continue };
                if index == goal {
                    return Some(());
                }
                let state = self.after(index, before)?;
                for next in self.body.targets(index).chain(instruction.falls_through().then_some(index + 1)) {
                    slots = Some(slots + state.stack.len() + 1).filter(|&slots| slots < MAX_SLOTS)?;
                    let known = self.states.get_mut(next as usize)?;
                    has_grown |= known.is_none();
                    let known = known.get_or_insert_with(|| state.clone());
                    known.written |= state.written;
                    known
                        .stack
                        .iter_mut()
                        .zip(&state.stack)
                        .filter(|(old, new)| old != new)
                        .for_each(|pair| *pair.0 = None);
                }
            }
        }
        None
    }

    /// The instruction that pushed the slot at `depth` below the top, before the instruction at `user`.
    fn source(&self, user: u32, depth: usize) -> Option<u32> {
        *self.states[user as usize].as_ref()?.stack.iter().nth_back(depth)?
    }

    fn cause(&self, user: u32, depth: usize) -> Option<String> {
        use Instruction::*;
        let is_call = matches!(
            self.body.instructions[self.source(user, depth)? as usize],
            InvokeVirtual(_) | InvokeSpecial(_) | InvokeStatic(_) | InvokeInterface(_)
        );
        let prefix = if is_call { "the return value of " } else { "" };
        Some(format!(" because {prefix}\"{}\" is null", self.expression(user, depth, MAX_DETAIL, MAX_NESTING)?))
    }

    /// An operand as Java source.
    fn expression(&self, user: u32, depth: usize, detail: usize, nesting: usize) -> Option<String> {
        use Instruction::*;
        let (source, inner) = (self.source(user, depth)?, detail.checked_sub(1)?);
        Some(match self.body.instructions[source as usize] {
            Null => "null".into(),
            Int(value) => value.to_string(),
            Load(ibrik_classfile::Kind::Int | ibrik_classfile::Kind::Reference, slot) => self.local(source, user, slot),
            ArrayLoad(BasicType::Int | BasicType::Reference) => {
                let array = self.expression(source, 1, inner, nesting);
                let index = nesting.checked_sub(1).and_then(|nesting| self.expression(source, 0, detail, nesting));
                format!("{}[{}]", array.as_deref().unwrap_or("<array>"), index.as_deref().unwrap_or("..."))
            }
            GetStatic(entry) => self.qualified_name(self.member(entry)?)?,
            GetField(entry) => {
                let holder = self.expression(source, 0, inner, nesting).map(|holder| holder + ".").unwrap_or_default();
                format!("{holder}{}", Dotted(self.member(entry)?.name))
            }
            InvokeVirtual(entry) | InvokeSpecial(entry) | InvokeStatic(entry) | InvokeInterface(entry) => {
                self.method_name(entry)?
            }
            _ => return None,
        })
    }

    /// The name of the local that the instruction at `load` reads for the one at `user`.
    fn local(&self, load: u32, user: u32, slot: u16) -> String {
        let bci = self.body.bcis[load as usize];
        let mut variables = self.code.local_variables(self.pool);
        let variable = variables.find(|row| row.slot == slot && bci >= row.start && bci - row.start <= row.length);
        if let Some(name) = variable.and_then(|row| self.pool.utf8(row.name).ok()) {
            return Dotted(name).to_string();
        }
        let written = self.states[user as usize].as_ref().map_or(0, |state| state.written);
        let holds_parameter = slot < 64 && written >> slot & 1 == 0;
        let mut end = u16::from(!self.method.is_static());
        if holds_parameter && slot < end {
            return "this".into();
        }
        let position = self.method.signature().parameters().position(|parameter| {
            end += parameter.basic_type.slots();
            slot < end
        });
        match position.filter(|_| holds_parameter) {
            Some(position) => format!("<parameter{}>", position + 1),
            None => format!("<local{slot}>"),
        }
    }
}
