//! What each instruction adds to the graph. One that names something unresolved has never run, and deoptimises.

use ibrik_classfile::bytecode::{BinaryOperation, Instruction};
use ibrik_classfile::{BasicType, Kind};
use ibrik_heap::Scalar;
use ibrik_runtime::class::offsets;
use ibrik_runtime::compiled::{Fault, Resume, Service};
use ibrik_runtime::{Class, Field, Primitive, known};
use smallvec::SmallVec;

use super::facts::Type;
use super::{Builder, Flow};
use crate::ir::{Access, NodeId, Op, Test};

impl Builder<'_> {
    pub(super) fn instruction(&mut self, instruction: Instruction) -> Flow {
        let slots = |kind: Kind| usize::from(kind.slots());
        let (popped, result) = match instruction {
            Instruction::Nop => (0, None),
            Instruction::Null => (0, Some(self.null())),
            Instruction::Int(value) => (0, Some(self.int(value))),
            Instruction::Long(value) => (0, Some(self.graph.constant(Kind::Long, value as u64))),
            Instruction::Float(value) => (0, Some(self.graph.constant(Kind::Float, (value as f32).into_slot()))),
            Instruction::Double(value) => (0, Some(self.graph.constant(Kind::Double, f64::from(value).into_slot()))),
            Instruction::Ldc(entry) => {
                let value = self.resolved(self.scope.class().resolved_constant(self.thread, entry))?;
                (0, Some(self.value(&value)))
            }
            Instruction::Load(_, slot) => (0, self.scope.frame.locals[usize::from(slot)]),
            Instruction::Store(kind, slot) => {
                self.scope.frame.locals[usize::from(slot)] = Some(self.scope.peek(slots(kind)));
                (slots(kind), None)
            }
            Instruction::Increment(slot, amount) => {
                let old = self.scope.frame.locals[usize::from(slot)];
                self.scope.frame.locals[usize::from(slot)] =
                    old.map(|old| self.binary_with(BinaryOperation::Add, old, amount.into()));
                (0, None)
            }
            Instruction::Pop
            | Instruction::Pop2
            | Instruction::Dup
            | Instruction::DupX1
            | Instruction::DupX2
            | Instruction::Dup2
            | Instruction::Dup2X1
            | Instruction::Dup2X2
            | Instruction::Swap => {
                let ((taken, pushed), stack) = (instruction.shuffle().expect("it is one"), &mut self.scope.frame.stack);
                let old: SmallVec<[_; 4]> = stack.drain(stack.len() - taken..).collect();
                stack.extend(pushed.iter().map(|&source| old[source]));
                (0, None)
            }

            Instruction::Binary(operation, kind) => {
                let depth = if operation.is_shift() { 1 } else { slots(kind) };
                let (left, right) = (self.scope.peek(depth + slots(kind)), self.scope.peek(depth));
                if !Op::Binary(operation).is_total() && matches!(kind, Kind::Int | Kind::Long) {
                    let zero = self.graph.constant(kind, 0);
                    self.check((Test::NOT_EQUAL, right, zero), Fault::DivisionByZero, &[])?;
                }
                (depth + slots(kind), Some(self.binary(operation, left, right)))
            }
            Instruction::Negate(kind) => {
                (slots(kind), Some(self.compute(Op::Negate, kind, &[self.scope.peek(slots(kind))])))
            }
            Instruction::Convert(from, to) => (slots(from), Some(self.convert(self.scope.peek(slots(from)), to))),
            Instruction::Compare(kind, unordered) => {
                let operands = [self.scope.peek(2 * slots(kind)), self.scope.peek(slots(kind))];
                (2 * slots(kind), Some(self.compute(Op::ThreeWay(unordered), Kind::Int, &operands)))
            }

            Instruction::If(condition, target) => {
                let operands = (self.scope.peek(1), self.int(0));
                return self.branch(Test::signed(condition), operands, 1, target);
            }
            Instruction::IfCompare(condition, target) => {
                return self.branch(Test::signed(condition), (self.scope.peek(2), self.scope.peek(1)), 2, target);
            }
            Instruction::IfSame(target) | Instruction::IfNotSame(target) => {
                let (test, left, right) = self.are_same(self.scope.peek(2), self.scope.peek(1))?;
                return self.branch(
                    test.negated_unless(matches!(instruction, Instruction::IfSame(_))),
                    (left, right),
                    2,
                    target,
                );
            }
            Instruction::IfNull(target) | Instruction::IfNotNull(target) => {
                let operands = (self.scope.peek(1), self.null());
                return self.branch(
                    Test::EQUAL.negated_unless(matches!(instruction, Instruction::IfNull(_))),
                    operands,
                    1,
                    target,
                );
            }
            Instruction::Goto(target) => return Err(self.go_to(target)),
            Instruction::Switch(position) => return self.switch(position),
            Instruction::Return(kind) => return Err(self.leave(kind)),
            Instruction::Throw => {
                let exception = self.non_null(self.scope.peek(1))?;
                return Err(self.throw(exception));
            }

            Instruction::ArrayLength => (1, Some(self.length(self.scope.peek(1))?)),
            Instruction::ArrayLoad(BasicType::Reference) => {
                (2, self.element(2).and_then(|place| self.load_element(place))?)
            }
            Instruction::ArrayLoad(element) => {
                let place = self.element(2)?;
                (2, Some(self.load(Access::element(element), &place)))
            }
            Instruction::ArrayStore(element) => (self.array_store(element)?, None),
            Instruction::GetStatic(entry) => {
                let (field, holder) = self.static_field(entry, false)?;
                (0, Some(self.get_field(holder, field)?))
            }
            Instruction::PutStatic(entry) => {
                let (field, holder) = self.static_field(entry, true)?;
                let depth = field.basic_type().slots().into();
                self.put_field(holder, field, self.scope.peek(depth))?;
                (depth, None)
            }
            Instruction::GetField(entry) => {
                let (field, holder) = (self.field(entry, false, false)?, self.non_null(self.scope.peek(1))?);
                (1, Some(self.get_field(holder, field)?))
            }
            Instruction::PutField(entry) => {
                let field = self.field(entry, false, true)?;
                let depth = usize::from(field.basic_type().slots());
                let holder = self.non_null(self.scope.peek(depth + 1))?;
                self.put_field(holder, field, self.scope.peek(depth))?;
                (depth + 1, None)
            }

            Instruction::InvokeVirtual(entry)
            | Instruction::InvokeSpecial(entry)
            | Instruction::InvokeStatic(entry)
            | Instruction::InvokeInterface(entry)
            | Instruction::InvokeDynamic(entry) => self.invoke(instruction, entry)?,

            Instruction::DefaultValue(entry) => {
                let class = self.resolved(self.scope.class().resolved_class(entry).filter(|class| class.is_value()))?;
                self.initialize(class)?;
                (0, Some(self.default_value(class)))
            }
            Instruction::WithField(entry) => {
                let class = self.scope.class();
                let field = self.resolved(
                    class
                        .resolved_field(entry)
                        .filter(|field| field.class() == class && class.is_value() && !field.is_static()),
                )?;
                let depth = usize::from(field.basic_type().slots());
                (depth + 1, Some(self.with_field(self.scope.peek(depth + 1), field, self.scope.peek(depth))?))
            }
            Instruction::New(entry) => {
                let class =
                    self.resolved(self.scope.class().resolved_class(entry).filter(|class| class.is_instantiable()))?;
                self.initialize(class)?;
                (0, Some(self.new_instance(class)))
            }
            Instruction::NewArray(element) => (1, Some(self.new_array_of(Some(Class::primitive(element)))?)),
            Instruction::NewReferenceArray(entry) => {
                (1, Some(self.new_array_of(self.scope.class().resolved_class(entry))?))
            }
            Instruction::NewMultiArray(entry, lengths) => {
                (lengths.into(), Some(self.new_multi_array(entry, lengths.into())?))
            }
            Instruction::CheckCast(entry) => return self.check_cast(entry),
            Instruction::InstanceOf(entry) => (1, Some(self.instance_of(entry)?)),

            Instruction::MonitorEnter => {
                let object = self.non_null(self.scope.peek(1))?;
                self.require_identity(object)?;
                let state = self.state(Resume::AfterCall(BasicType::Void), 1);
                self.append(Op::MonitorEnter, None, &[object], Some(state));
                (1, None)
            }
            Instruction::MonitorExit => {
                let (object, state) = (self.non_null(self.scope.peek(1))?, self.guard_state());
                self.append(Op::MonitorExit, None, &[object], Some(state));
                (1, None)
            }
        };
        self.scope.pop(popped);
        if let Some(result) = result {
            self.scope.push(result, self.graph.kind(result));
        }
        Ok(())
    }

    pub(super) fn resolved<T>(&mut self, found: Option<T>) -> Flow<T> {
        found.ok_or_else(|| self.deoptimize())
    }

    /// Goes on only while `class` is initialised, or is being initialised by the running thread.
    pub(super) fn initialize(&mut self, class: &'static Class) -> Flow {
        if class.is_initialized() {
            return Ok(());
        }
        let class = self.address(class.address());
        let is_done = self.service(Service::Initialize, Some(Kind::Int), &[class])?.expect("it has a result");
        // Code that was compiled meanwhile would go on asking for good.
        let zero = self.int(0);
        self.guard(Test::EQUAL, is_done, zero)
    }

    fn field(&mut self, entry: u16, is_static: bool, is_store: bool) -> Flow<&'static Field> {
        let method = self.scope.method;
        let fits = |field: &&Field| field.is_static() == is_static && (!is_store || field.is_writable_by(method));
        self.resolved(method.class().resolved_field(entry).filter(fits))
    }

    /// A static field and its holder.
    fn static_field(&mut self, entry: u16, is_store: bool) -> Flow<(&'static Field, NodeId)> {
        let field = self.field(entry, true, is_store)?;
        self.initialize(field.class())?;
        Ok((field, self.object(field.class().mirror())))
    }

    pub(super) fn length(&mut self, array: NodeId) -> Flow<NodeId> {
        self.non_null(array).map(|array| self.compute(Op::ArrayLength, Kind::Int, &[array]))
    }

    /// Checks the array at `depth` and the index above it.
    fn element(&mut self, depth: usize) -> Flow<[NodeId; 2]> {
        let (array, index) = (self.scope.peek(depth), self.scope.peek(depth - 1));
        let length = self.length(array)?;
        self.check((Test::BELOW, index, length), Fault::Index, &[index, length])?;
        Ok([array, index])
    }

    /// Gives the number of slots that it takes.
    fn array_store(&mut self, element: BasicType) -> Flow<usize> {
        let depth = usize::from(element.slots());
        let (place, mut value) = (self.element(depth + 2)?, self.scope.peek(depth));
        if element == BasicType::Reference {
            return self.store_element(place, value).map(|()| depth + 2);
        }
        if element == BasicType::Byte {
            let masked = self.convert(value, BasicType::Boolean);
            if masked != value {
                let test = (Test::EQUAL, self.class_of(place[0]), self.primitive_array_class(BasicType::Boolean));
                value = self.select(test, masked, value);
            }
        }
        self.store(Access::element(element), &place, value);
        Ok(depth + 2)
    }

    pub(super) fn check_store(&mut self, array: NodeId, value: NodeId) -> Flow {
        if self.graph.bits(value).is_some() {
            return Ok(());
        }
        let array_class = self.class_of(array);
        let is_safe = |wanted: &Class| {
            wanted == known::OBJECT.get() || self.type_of(value).class.is_some_and(|class| class.is_subtype_of(wanted))
        };
        // An element of an array may go back into it.
        let is_own_element = matches!(self.graph[value].op, Op::Load(access) if access == Access::element(BasicType::Reference))
            && self.graph[value].inputs[0] == array;
        if is_own_element || self.graph.class_constant(array_class).and_then(Class::component).is_some_and(is_safe) {
            return Ok(());
        }
        let declared = self.type_of(array).class.filter(|class| class.component().is_some_and(is_safe));
        let check = |this: &mut Self| {
            let (class, component) =
                (this.class_of(value), this.class_part(array_class, offsets::COMPONENT, Scalar::I32));
            let test = this.subtype_test(class, component);
            this.check(test, Fault::ArrayStore, &[class]).map(|()| None)
        };
        let check_unless_null = |this: &mut Self| {
            let is_object = (Test::NOT_EQUAL, value, this.null());
            this.choose(is_object, 0.9, check, |_| Ok(None))
        };
        // Most arrays have just the type that they are declared with, and then the value need not be looked at.
        match declared {
            Some(declared) => {
                let is_as_declared = (Test::EQUAL, array_class, self.foreign_class(declared));
                self.choose(is_as_declared, 0.9, |_| Ok(None), check_unless_null)
            }
            None => check_unless_null(self),
        }
        .map(drop)
    }

    pub(super) fn new_instance(&mut self, class: &'static Class) -> NodeId {
        let state = self.state(Resume::Execute, 0);
        let object = self.append(Op::New(class), Some(Kind::Reference), &[], Some(state));
        if !class.is_value() {
            self.path.memory.note_new(object);
        }
        self.define_type(object, Type::exactly(class))
    }

    fn new_array_of(&mut self, component: Option<&'static Class>) -> Flow<NodeId> {
        let is_flat = component.is_some_and(Class::is_value) && self.scope.class().states_beliefs();
        let class = self.resolved(component.and_then(if is_flat {
            Class::existing_flat_array_class
        } else {
            Class::existing_array_class
        }))?;
        class.value_element().map_or(Ok(()), |element| self.initialize(element))?;
        let class = self.address(class.address());
        self.new_array(class, self.scope.peek(1), None)
    }

    /// `bound` is a supertype of the array class, for when that is not a constant.
    pub(super) fn new_array(&mut self, class: NodeId, length: NodeId, bound: Option<&'static Class>) -> Flow<NodeId> {
        let zero = self.int(0);
        self.check((Test::AT_LEAST, length, zero), Fault::NegativeLength, &[length])?;
        let (exact, state) = (self.graph.class_constant(class), self.state(Resume::Execute, 0));
        let shift = exact.or(bound).map(|class| class.shape().element_shift());
        let array = self.append(Op::NewArray(shift), Some(Kind::Reference), &[class, length], Some(state));
        Ok(self.define_type(array, exact.map_or(Type { class: bound, ..Type::NON_NULL }, Type::exactly)))
    }

    fn new_multi_array(&mut self, entry: u16, count: usize) -> Flow<NodeId> {
        let class = self.resolved(self.scope.class().resolved_class(entry))?;
        let (ints, length) = (self.primitive_array_class(BasicType::Int), self.int(count as i32));
        let lengths = self.new_array(ints, length, None)?;
        for position in 0..count {
            let place = [lengths, self.int(position as i32)];
            self.store(Access::element(BasicType::Int), &place, self.scope.peek(count - position));
        }
        let inputs = [self.address(class.address()), lengths, self.int(self.scope.class().states_beliefs().into())];
        let array = self.service(Service::NewMultiArray, Some(Kind::Reference), &inputs)?.expect("it has a result");
        Ok(self.define_type(array, Type { is_non_null: true, ..Type::bounded(class) }))
    }
}
