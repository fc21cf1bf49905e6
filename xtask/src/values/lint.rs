//! The identity lint: classes that cannot be value types, and code that needs a value to have an identity.
//!
//! What is malformed is passed over here; the virtual machine reports it if the class is ever loaded.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use ibrik_classfile::bytecode::{self, Instruction};
use ibrik_classfile::{AccessFlags, ClassFile, ConstantPool, FieldType, Member, MethodDescriptor, values};
use serde::{Deserialize, Serialize};

use super::static_types;
use crate::class_path::{binary_name, text};

const IDENTITY_EXCEPTION: &str = "IdentityException";
const WEAK_MAP: &[u8] = b"java/util/WeakHashMap";

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    file: String,
    line: Option<u16>,
    pub is_error: bool,
    message: String,
}

impl Finding {
    fn new(class: &ClassFile, line: Option<u16>, is_error: bool, message: String) -> Self {
        let name = text(class.name().unwrap_or_default());
        let file = match class.attributes().source_file(&class.pool) {
            Ok(Some(source)) => name[..name.rfind('/').map_or(0, |slash| slash + 1)].to_owned() + &text(source),
            _ => name + ".class",
        };
        Self { file, line, is_error, message }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map_or(String::new(), |line| format!(":{line}"));
        let severity = if self.is_error { "error" } else { "warning" };
        write!(formatter, "{}{line}: {severity}: {}", self.file, self.message)
    }
}

/// The classes of a program, by name.
struct Program<'a>(HashMap<&'a [u8], ClassFile<'a>>);

/// Examines class files, given in the order of the class path. The findings are sorted by file and line.
pub fn examine(files: &[Vec<u8>]) -> Vec<Finding> {
    // Backwards, so that the first class of a name is the one that stays.
    let classes = files.iter().rev().filter_map(|bytes| ClassFile::parse(bytes).ok());
    let program = Program(classes.filter_map(|class| Some((class.name().ok()?, class))).collect());
    let mut findings = BTreeSet::new();
    for (name, class) in &program.0 {
        let errors = program.errors(class).map(|reason| format!("{}: {reason}", binary_name(name)));
        findings.extend(errors.map(|message| Finding::new(class, None, true, message)));
        findings.extend(class.methods().filter_map(|method| program.warnings(class, method)).flatten());
    }
    findings.extend(program.endless().map(|name| {
        let message =
            format!("{}: Its flattenable fields lead to a value type that contains itself", binary_name(name));
        Finding::new(&program.0[name], None, true, message)
    }));
    findings.into_iter().collect()
}

/// Each with the name of its type.
fn flattenable_fields<'a>(class: &ClassFile<'a>) -> impl Iterator<Item = (Member<'a>, &'a [u8])> {
    let flattenable = class.fields().filter(|&field| values::is_flattenable(class, field));
    flattenable
        .filter_map(|field| Some((field, FieldType::parse(field.descriptor(&class.pool).ok()?).ok()?.class_name()?)))
}

impl<'a> Program<'a> {
    /// The value types that have no finite size: those that are left when all that can be laid out have been.
    fn endless(&self) -> impl Iterator<Item = &'a [u8]> {
        let value_types: HashMap<_, _> = self.0.iter().filter(|(_, class)| values::is_value_class(class)).collect();
        let (mut awaited, mut holders) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (&&name, class) in &value_types {
            let held = flattenable_fields(class).filter(|(field, type_name)| {
                !field.access_flags().contains(AccessFlags::STATIC) && value_types.contains_key(type_name)
            });
            awaited.insert(name, held.map(|(_, type_name)| holders.entry(type_name).or_default().push(name)).count());
        }
        let mut ready: Vec<_> = awaited.iter().filter_map(|(&name, &count)| (count == 0).then_some(name)).collect();
        while let Some(name) = ready.pop() {
            for holder in holders.remove(name).unwrap_or_default() {
                let count = awaited.get_mut(holder).expect("each holder has a count");
                *count -= 1;
                ready.extend((*count == 0).then_some(holder));
            }
        }
        awaited.into_iter().filter_map(|(name, count)| (count > 0).then_some(name))
    }

    fn errors(&self, class: &ClassFile) -> impl Iterator<Item = String> {
        let misplaced = flattenable_fields(class).filter_map(|(field, type_name)| {
            // Only the JDK may define classes under `java`, and it has no value types.
            let has_identity =
                self.0.get(type_name).map_or(type_name.starts_with(b"java/"), |class| !values::is_value_class(class));
            let (name, type_name) = (text(field.name(&class.pool).ok()?), binary_name(type_name));
            has_identity.then(|| format!("The field {name} is flattenable, but {type_name} is not a value type"))
        });
        values::objection(class).map(str::to_owned).into_iter().chain(misplaced)
    }

    fn warnings(&self, class: &ClassFile, method: Member) -> Option<Vec<Finding>> {
        let pool = &class.pool;
        let code = method.code(pool).ok()??;
        let body = bytecode::decode(&code).ok()?;
        let demands: Vec<_> = body.instructions.iter().map(|&instruction| Demand::of(instruction, pool)).collect();
        demands.iter().flatten().next()?;
        let mut findings = Vec::new();
        static_types::visit(class, method, &body, |index, stack| {
            let operand = |depth: usize| stack.iter().rev().nth(depth)?.class_name();
            let message = demands[index].as_ref().and_then(|demand| {
                let value =
                    operand(demand.depth).filter(|name| self.0.get(name).is_some_and(values::is_value_class))?;
                let applies =
                    !demand.only_for_weak_map || operand(demand.depth + 1).is_some_and(|map| self.is_weak_map(map));
                applies.then(|| {
                    format!("{} the value type {} throws {}", demand.action, binary_name(value), demand.exception)
                })
            });
            let line = || code.line_number(pool, body.bcis[index]);
            findings.extend(message.map(|message| Finding::new(class, line(), false, message)));
        })?;
        Some(findings)
    }

    fn is_weak_map(&self, name: &[u8]) -> bool {
        let ancestors = std::iter::successors(Some(name), |name| self.0.get(name)?.super_name().ok()?);
        // Superclasses may form a circle.
        ancestors.take(self.0.len() + 1).any(|name| name == WEAK_MAP)
    }
}

/// An instruction's need for an operand with identity.
struct Demand {
    /// How many stack slots lie above the operand.
    depth: usize,
    action: &'static str,
    exception: &'static str,
    /// Whether the need arises only if the receiver, just below the operand, is a `WeakHashMap`.
    only_for_weak_map: bool,
}

impl Demand {
    fn of(instruction: Instruction, pool: &ConstantPool) -> Option<Self> {
        use Instruction::{InvokeInterface, InvokeSpecial, InvokeVirtual, MonitorEnter};
        let demand = |depth, action| Self { depth, action, exception: IDENTITY_EXCEPTION, only_for_weak_map: false };
        let method = match instruction {
            MonitorEnter => return Some(demand(0, "locking")),
            InvokeVirtual(index) | InvokeInterface(index) | InvokeSpecial(index) => pool.member_ref(index).ok()?,
            _ => return None,
        };
        let slots = usize::from(MethodDescriptor::parse(method.descriptor).ok()?.parameter_slots);
        let on_receiver = |action| Self { exception: "IllegalMonitorStateException", ..demand(slots, action) };
        let on_argument = |action| Some(demand(slots.checked_sub(1)?, action));
        match (pool.class_name(method.class).ok()?, method.name, method.descriptor) {
            (_, b"wait", b"()V" | b"(J)V" | b"(JI)V") => Some(on_receiver("waiting on")),
            (_, b"notify" | b"notifyAll", b"()V") => Some(on_receiver("notifying")),
            (b"java/lang/ref/WeakReference", b"<init>", _) => on_argument("a weak reference to"),
            (b"java/lang/ref/SoftReference", b"<init>", _) => on_argument("a soft reference to"),
            (b"java/lang/ref/PhantomReference", b"<init>", _) => on_argument("a phantom reference to"),
            (b"java/lang/ref/Cleaner", b"register", _) => on_argument("registering a cleaner for"),
            (_, b"put" | b"putIfAbsent" | b"compute" | b"computeIfAbsent" | b"merge", descriptor)
                if descriptor.starts_with(b"(Ljava/lang/Object;") =>
            {
                Some(Self { only_for_weak_map: true, ..on_argument("a WeakHashMap key of")? })
            }
            _ => None,
        }
    }
}
