//! Value types. A value is a virtual node of its leaves for as long as it can be: loads from flat containers make one,
//! and stores into them and reads of its fields take it apart. Whatever else needs it gets a buffer, made on the spot.

use ibrik_classfile::bytecode::BinaryOperation;
use ibrik_classfile::{BasicType, Kind};
use ibrik_heap::{Decorators, HEADER_SIZE, Scalar};
use ibrik_runtime::class::{Leaf, Values, offsets};
use ibrik_runtime::compiled::{Fault, Form, Service};

use ibrik_runtime::{Class, Field, vm};

use super::control::{Arms, Path, RARE};
use super::facts::Type;
use super::{Builder, Flow};
use crate::ir::{Access, Inputs, NodeId, Op, Place, Shape, Test};

type Condition = (Test, NodeId, NodeId);

/// Where a value lies flat.
#[derive(Clone, Copy)]
pub enum Container {
    Buffer,
    Loan,
    Field(&'static Field),
    Array,
}

impl Container {
    fn access(self, class: &'static Class, leaf: &Leaf) -> Access {
        let place = match self {
            Self::Buffer | Self::Loan => {
                Place::Field(&class.fields()[usize::from(leaf.field)], HEADER_SIZE as u32 + leaf.offset)
            }
            Self::Field(field) => Place::Field(field, field.offset() + leaf.offset),
            Self::Array => Place::Flat(class, leaf.offset),
        };
        let decorators = match self {
            Self::Array => Decorators::IS_ARRAY,
            Self::Loan => Decorators::RAW,
            Self::Buffer | Self::Field(_) => Decorators::PLAIN,
        };
        Access { place, basic_type: leaf.basic_type, decorators }
    }

    /// The one access for all leaves of a small value, where another CPU may be writing it.
    fn whole_access(self, class: &'static Class) -> Option<Access> {
        let basic_type = class.value_layout()?.word().filter(|_| vm().is_multiprocessor())?;
        Some(self.access(class, &Leaf { offset: 0, basic_type, field: 0 }))
            .filter(|access| !matches!(self, Self::Buffer | Self::Loan) && !access.place.is_immutable())
    }
}

/// The positions, among the leaves of a value, of those that make up one of its fields.
fn leaves_of_field(field: &Field) -> core::ops::Range<usize> {
    let (leaves, position) = (field.class().leaves(), field.class().fields().element_offset(field));
    let before = |end: usize| leaves.partition_point(|leaf| usize::from(leaf.field) < end);
    position.map_or(0..0, |position| before(position)..before(position + 1))
}

impl Builder<'_> {
    /// Whether any value type is loaded. If not, the code holds only until one is.
    pub(super) fn values_exist(&mut self) -> bool {
        let exist = vm().has_value_types();
        self.assumes_no_values |= !exist;
        exist
    }

    pub(super) fn may_be_value(&mut self, object: NodeId) -> bool {
        self.graph.bits(object).is_none() && self.type_of(object).may_be_value() && self.values_exist()
    }

    pub(super) fn may_be_flat_array(&mut self, array: NodeId) -> bool {
        let Type { class, is_exact, .. } = self.type_of(array);
        let admits =
            |class: &Class| class.component().map_or(class.admits_values() && !class.is_value(), Class::admits_values);
        class.is_none_or(|class| if is_exact { class.is_flat_array() } else { admits(class) }) && self.values_exist()
    }

    /// The test that a class has none of these properties.
    pub(super) fn class_lacks(&mut self, class: NodeId, values: Values) -> Condition {
        let all = self.class_part(class, offsets::VALUES, Scalar::I8);
        (Test::EQUAL, self.binary_with(BinaryOperation::And, all, values.bits().into()), self.int(0))
    }

    /// Builds `identity` for null and for objects with identity, and `value` for the rest.
    pub(super) fn by_identity(
        &mut self,
        object: NodeId,
        identity: impl FnOnce(&mut Self) -> Flow<Option<NodeId>>,
        value: impl FnOnce(&mut Self) -> Flow<Option<NodeId>>,
    ) -> Flow<Option<NodeId>> {
        if !self.may_be_value(object) {
            return identity(self);
        }
        let (null, mut arms) = (self.null(), Arms::new());
        let [is_object, is_null] = self.split(Test::NOT_EQUAL, object, null, 0.9);
        let [has_identity, is_value] = self.resume(is_object).map_or([None, None], |()| {
            let class = self.class_of(object);
            let (test, left, right) = self.class_lacks(class, Values::IS_VALUE);
            self.split(test, left, right, 0.9)
        });
        let plain: Arms = [has_identity, is_null].into_iter().flatten().map(|path| (path, None)).collect();
        let plain = self.join(plain).ok().map(|_| self.path.clone());
        self.arm(&mut arms, plain, identity);
        self.arm(&mut arms, is_value, value);
        self.join(arms)
    }

    /// Leaves it to the interpreter to throw if `object` is a value.
    pub(super) fn require_identity(&mut self, object: NodeId) -> Flow {
        self.by_identity(object, |_| Ok(None), |this| Err(this.deoptimize())).map(drop)
    }

    /// The class of a virtual value.
    pub(super) fn virtual_class(&self, node: NodeId) -> Option<&'static Class> {
        self.graph.shape(node).map(|shape| shape.class)
    }

    /// The class of a value that is known not to be null.
    pub(super) fn known_value_class(&self, node: NodeId) -> Option<&'static Class> {
        Some(self.type_of(node)).filter(|known| known.is_non_null)?.exact_class().filter(|class| class.is_value())
    }

    pub(super) fn compose(&mut self, class: &'static Class, leaves: &[NodeId]) -> NodeId {
        let shape = *self.value_shapes.entry(class).or_insert_with(|| {
            let fields =
                class.leaves().iter().map(|leaf| (HEADER_SIZE as u32 + leaf.offset, leaf.basic_type)).collect();
            self.graph.add_shape(Shape { class, form: Form::Instance, locks: 0, fields })
        });
        let value = self.graph.virtual_object(shape, leaves);
        self.define_type(value, Type::exactly(class))
    }

    pub(super) fn default_value(&mut self, class: &'static Class) -> NodeId {
        let zeros: Inputs = class.leaves().iter().map(|leaf| self.graph.zero(leaf.basic_type)).collect();
        self.compose(class, &zeros)
    }

    /// The leaves of a value that is not null.
    pub(super) fn decompose(&mut self, class: &'static Class, value: NodeId) -> Inputs {
        match self.virtual_class(value) {
            Some(_) => self.graph[value].inputs.clone(),
            None => self.load_leaves(class, Container::Buffer, &[value]),
        }
    }

    fn load_leaves(&mut self, class: &'static Class, container: Container, place: &[NodeId]) -> Inputs {
        if let Some(access) = container.whole_access(class) {
            let packed = self.load(access, place);
            return self.unpack(class.leaves(), packed);
        }
        class.leaves().iter().map(|leaf| self.load(container.access(class, leaf), place)).collect()
    }

    fn load_flat(&mut self, class: &'static Class, container: Container, place: &[NodeId]) -> NodeId {
        let leaves = self.load_leaves(class, container, place);
        self.compose(class, &leaves)
    }

    pub(super) fn store_flat(&mut self, class: &'static Class, container: Container, place: &[NodeId], value: NodeId) {
        let contents = self.decompose(class, value);
        if let Some(access) = container.whole_access(class) {
            let packed = self.pack(class.leaves(), &contents, access.basic_type);
            return self.store(access, place, packed);
        }
        for (leaf, content) in class.leaves().iter().zip(contents) {
            self.store(container.access(class, leaf), place, content);
        }
    }

    /// A real object for a node that may be virtual. The running instruction must still be able to start again.
    pub(super) fn buffer(&mut self, value: NodeId) -> NodeId {
        let Some(class) = self.virtual_class(value) else { return value };
        let key = (Op::New(class), Inputs::from_slice(&[value]));
        let make = |this: &mut Self| {
            let (state, object) = (this.path.guard_state, this.new_instance(class));
            this.store_flat(class, Container::Buffer, &[object], value);
            // Nobody can tell that a buffer was made twice.
            this.path.guard_state = state;
            object
        };
        self.available(&key).unwrap_or_else(|| {
            let object = match self.original_buffer(value) {
                Some(original) => {
                    let exists = (Test::NOT_EQUAL, original, self.null());
                    let either = self.choose(exists, 0.5, |_| Ok(Some(original)), |this| Ok(Some(make(this))));
                    self.define_type(either.ok().flatten().expect("both arms have a value"), Type::exactly(class))
                }
                None => make(self),
            };
            self.functions.entry(key).or_default().push(object);
            object
        })
    }

    /// Turns a new object into a virtual value once its constructor is done, if all that it was given is known.
    pub(super) fn freeze(&mut self, object: NodeId) {
        let Op::New(class) = self.graph[object].op else { return };
        let given =
            class.leaves().iter().map(|leaf| self.path.memory.find(Container::Buffer.access(class, leaf), &[object]));
        if let Some(leaves) = given.collect::<Option<Inputs>>().filter(|_| class.is_value()) {
            let (value, frame) = (self.compose(class, &leaves), &mut self.scope.frame);
            frame
                .stack
                .iter_mut()
                .chain(&mut frame.locals)
                .filter(|slot| **slot == Some(object))
                .for_each(|slot| *slot = Some(value));
        }
    }

    /// Prepares values that are about to meet, so that all are virtual or none is. `buffer` makes one real.
    pub(super) fn reconcile(
        &mut self,
        arms: &mut [(&mut Path, &mut NodeId)],
        mut buffer: impl FnMut(&mut Self, usize, NodeId) -> NodeId,
    ) {
        let Some(class) = arms
            .iter()
            .find_map(|arm| self.virtual_class(*arm.1))
            .filter(|_| arms.iter().any(|arm| *arm.1 != *arms[0].1))
        else {
            return;
        };
        let is_uniform = arms
            .iter_mut()
            .all(|(path, value)| self.on_path(path, |this| this.known_value_class(**value) == Some(class)));
        for (position, (path, value)) in arms.iter_mut().enumerate() {
            **value = self.on_path(path, |this| {
                let leaves = is_uniform.then(|| this.decompose(class, **value));
                match leaves {
                    Some(leaves) => this.compose(class, &leaves),
                    None => buffer(this, position, **value),
                }
            });
        }
    }

    /// Reads any field of an object that is not null.
    pub(super) fn get_field(&mut self, holder: NodeId, field: &'static Field) -> Flow<NodeId> {
        let content = match (self.virtual_class(holder) == Some(field.class()), field.flat_class()) {
            (true, flat) => {
                let leaves = Inputs::from_slice(&self.graph[holder].inputs[leaves_of_field(field)]);
                flat.map_or_else(|| leaves[0], |class| self.compose(class, &leaves))
            }
            (false, Some(class)) => self.load_flat(class, Container::Field(field), &[holder]),
            (false, None) => self.unboxed(holder, field).unwrap_or_else(|| self.load_field(holder, field)),
        };
        if !field.is_null_free() || field.flat_class().is_some() {
            return Ok(content);
        }
        let class = self.resolved(field.value_class())?;
        self.learn_type(self.path.block, content, Type::bounded(class));
        let is_set = (Test::NOT_EQUAL, content, self.null());
        Ok(self
            .choose(is_set, 0.99, |_| Ok(Some(content)), |this| Ok(Some(this.default_value(class))))?
            .expect("both arms have a value"))
    }

    /// Writes any field of an object that is not null.
    pub(super) fn put_field(&mut self, holder: NodeId, field: &'static Field, content: NodeId) -> Flow {
        if field.is_null_free() {
            self.non_null(content)?;
        } else if field.is_referent() {
            self.require_identity(content)?;
        }
        let holder = self.buffer(holder);
        match field.flat_class() {
            Some(class) => self.store_flat(class, Container::Field(field), &[holder], content),
            None => self.store(Access::field(field), &[holder], content),
        }
        Ok(())
    }

    /// `withfield`.
    pub(super) fn with_field(&mut self, value: NodeId, field: &'static Field, content: NodeId) -> Flow<NodeId> {
        self.non_null(value)?;
        if field.is_null_free() {
            self.non_null(content)?;
        }
        let mut leaves = self.decompose(field.class(), value);
        let replacement = match field.flat_class() {
            Some(class) => self.decompose(class, content),
            None => {
                [self.buffer(content)].map(|content| self.convert(content, field.basic_type())).into_iter().collect()
            }
        };
        leaves[leaves_of_field(field)].copy_from_slice(&replacement);
        Ok(self.compose(field.class(), &leaves))
    }

    /// Builds an access to an array of references or values in each of the forms that the array may have.
    fn by_array_form(
        &mut self,
        array: NodeId,
        plain: impl FnOnce(&mut Self) -> Flow<Option<NodeId>>,
        flat: impl FnOnce(&mut Self, &'static Class) -> Flow<Option<NodeId>>,
        any: impl FnOnce(&mut Self) -> Flow<Option<NodeId>>,
    ) -> Flow<Option<NodeId>> {
        if !self.may_be_flat_array(array) {
            return plain(self);
        }
        let (profile, class) = (self.scope.routine.array_profile(self.scope.index), self.class_of(array));
        let declared = self.type_of(array).class.and_then(Class::component).and_then(Class::existing_flat_array_class);
        let is_complete =
            self.request.speculates && !profile.has_other_flat && (profile.flat.is_some() || profile.has_references);
        let rest = |this: &mut Self| {
            let is_plain = this.class_lacks(class, Values::IS_FLAT);
            if is_complete {
                this.guard(is_plain.0, is_plain.1, is_plain.2).and_then(|()| plain(this))
            } else {
                this.choose(is_plain, 1.0 - RARE, plain, any)
            }
        };
        let Some(expected) = profile.flat.or(declared.filter(|_| !is_complete)) else { return rest(self) };
        let (component, address) = (expected.component().expect("it is an array"), self.foreign_class(expected));
        if is_complete && !profile.has_references {
            return self.guard(Test::EQUAL, class, address).and_then(|()| flat(self, component));
        }
        self.choose((Test::EQUAL, class, address), 0.5, |this| flat(this, component), rest)
    }

    /// `aaload` at a checked place.
    pub(super) fn load_element(&mut self, place: [NodeId; 2]) -> Flow<Option<NodeId>> {
        self.by_array_form(
            place[0],
            |this| Ok(Some(this.load(Access::element(BasicType::Reference), &place))),
            |this, class| Ok(Some(this.load_flat(class, Container::Array, &place))),
            |this| this.service(Service::LoadElement, Some(Kind::Reference), &place),
        )
    }

    /// `aastore` at a checked place.
    pub(super) fn store_element(&mut self, place: [NodeId; 2], value: NodeId) -> Flow {
        let plain = |this: &mut Self| {
            this.check_store(place[0], value)?;
            this.store(Access::element(BasicType::Reference), &place, value);
            Ok(None)
        };
        let flat = |this: &mut Self, class: &'static Class| {
            this.non_null(value)?;
            let (own, wanted) = (this.class_of(value), this.address(class.address()));
            this.check((Test::EQUAL, own, wanted), Fault::ArrayStore, &[own])?;
            this.store_flat(class, Container::Array, &place, value);
            Ok(None)
        };
        self.by_array_form(place[0], plain, flat, |this| {
            this.service(Service::StoreElement, None, &[place[0], place[1], value])
        })
        .map(drop)
    }

    /// The test for Java's `==` on references.
    pub(super) fn are_same(&mut self, left: NodeId, right: NodeId) -> Flow<Condition> {
        if !(self.may_be_value(left) && self.may_be_value(right)) {
            let is_virtual = |node| self.virtual_class(node).is_some();
            // A value is never the same as null or as an object with identity.
            let (left, right) =
                if is_virtual(left) || is_virtual(right) { (self.int(0), self.int(1)) } else { (left, right) };
            return Ok((Test::EQUAL, left, right));
        }
        let is_primitive = |class: &&Class| class.leaves().iter().all(|leaf| leaf.basic_type != BasicType::Reference);
        let shared = self.known_value_class(left).filter(|&class| self.known_value_class(right) == Some(class));
        if let Some(class) = shared.filter(is_primitive) {
            let pairs = self.decompose(class, left).into_iter().zip(self.decompose(class, right));
            let zero = self.graph.constant(Kind::Long, 0);
            let difference = pairs.fold(zero, |difference, (own, other)| {
                let (own, other) = (self.bits_as_long(own), self.bits_as_long(other));
                let differing = self.binary(BinaryOperation::Xor, own, other);
                self.binary(BinaryOperation::Or, difference, differing)
            });
            return Ok((Test::EQUAL, difference, zero));
        }
        let (left, right) = (self.buffer(left), self.buffer(right));
        let by_address = |this: &mut Self| Ok(Some(this.truth((Test::EQUAL, left, right))));
        let by_content =
            |this: &mut Self| Ok(Some(this.append(Op::AreSubstitutable, Some(Kind::Int), &[left, right], None)));
        let truth = self.by_identity(left, by_address, by_content)?.expect("both arms have a value");
        Ok((Test::NOT_EQUAL, truth, self.int(0)))
    }
}
