//! The methods of the JDK that become a few nodes instead of a call.

use ibrik_classfile::Kind;
use ibrik_classfile::bytecode::Condition;
use ibrik_heap::{Decorators, Scalar};
use ibrik_runtime::class::{MIRRORED_CLASS, Values, offsets};
use ibrik_runtime::compiled::bulk::REFUSED;
use ibrik_runtime::intrinsics::{Intrinsic, Math};
use ibrik_runtime::thread::PART_LENGTH;
use ibrik_runtime::{Class, Method, known};

use super::calls::Call;
use super::control::RARE;
use super::facts::Type;
use super::{Builder, Flow};
use crate::ir::{Access, NodeId, Op, Test};

type Outcome = Flow<Option<NodeId>>;

fn referent(decorators: Decorators) -> Access {
    Access { decorators, ..Access::field(known::REFERENT.field()) }
}

impl Builder<'_> {
    /// Gives `None`, with nothing added, if the call is better left as it is.
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, call: &Call, method: &'static Method) -> Option<Outcome> {
        let arguments = &call.arguments[..];
        let fall_back = |this: &mut Self| this.call_out_of_line(call, method);
        // These guard against failure, so they need a site at which the interpreter would note one.
        let may_guard = !self.scope.has_thrown();
        let value = match intrinsic {
            Intrinsic::Construct => {
                let class = self.class_of(arguments[0]);
                let test = (Test::EQUAL, self.class_part(class, offsets::HAS_FINALIZER, Scalar::I8), self.int(0));
                return Some(self.choose(test, 1.0 - RARE, |_| Ok(None), fall_back));
            }
            Intrinsic::GetClass => {
                let class = self.class_of(arguments[0]);
                let mirror = self.compute(Op::Mirror, Kind::Reference, &[class]);
                self.define_type(mirror, Type::exactly(known::CLASS.get()))
            }
            Intrinsic::IdentityHash => {
                let hash = |this: &mut Self| Ok(Some(this.compute(Op::IdentityHash, Kind::Int, arguments)));
                let is_object = (Test::NOT_EQUAL, arguments[0], self.null());
                return Some(self.choose(is_object, 0.99, hash, |this| Ok(Some(this.int(0)))));
            }
            Intrinsic::Clone if !self.may_be_flat_array(arguments[0]) => {
                let bound = self.type_of(arguments[0]).class.filter(|class| class.is_array())?;
                return Some(self.clone_array(arguments[0], bound, fall_back));
            }
            Intrinsic::ArrayCopy if may_guard => return Some(self.array_copy(arguments, fall_back)),
            Intrinsic::Bulk(bulk) => {
                let result = self.append(Op::Bulk(bulk), Some(Kind::Int), arguments, None);
                let is_done = (Test::NOT_EQUAL, result, self.int(REFUSED));
                let result = method.result().kind().map(|_| result);
                return Some(self.choose(is_done, 1.0 - RARE, |_| Ok(result), fall_back));
            }
            Intrinsic::CallerClass => {
                let caller = self.callers.iter().rev().find(|caller| !caller.is_intermediary())?;
                self.object(caller.class().mirror())
            }
            Intrinsic::IsAssignableFrom if may_guard => {
                return Some(self.non_null(arguments[1]).map(|other| {
                    let classes = [other, arguments[0]].map(|mirror| self.class_in(mirror));
                    Some(self.compute(Op::IsSubtype, Kind::Int, &classes))
                }));
            }
            Intrinsic::CurrentThread => {
                let thread = self.compute(Op::CurrentThread, Kind::Reference, &[]);
                self.define_type(thread, Type { is_non_null: true, ..Type::bounded(known::THREAD.get()) })
            }
            Intrinsic::IsInstance => {
                let (class, object) = (self.class_in(arguments[0]), arguments[1]);
                if let Some(class) = self.class_constant(class) {
                    return Some(self.is_instance(object, class).map(Some));
                }
                let test = |this: &mut Self| {
                    let own = this.class_of(object);
                    Ok(Some(this.compute(Op::IsSubtype, Kind::Int, &[own, class])))
                };
                let is_object = (Test::NOT_EQUAL, object, self.null());
                return Some(self.choose(is_object, 0.9, test, |this| Ok(Some(this.int(0)))));
            }
            Intrinsic::Cast if may_guard => {
                let class = self.mirrored_class(arguments[0]).and_then(|class| self.class_constant(class))?;
                let cast = self.cast(arguments[1], class, |this, (test, left, right)| this.guard(test, left, right));
                return Some(cast.map(|()| Some(arguments[1])));
            }
            Intrinsic::NewArray if may_guard => return Some(self.reflective_array(arguments, fall_back)),
            Intrinsic::AllocateInstance => {
                let class = self.mirrored_class(arguments[1]).and_then(|class| self.class_constant(class));
                self.new_instance(class.filter(|class| class.is_initialized() && class.is_instantiable())?)
            }
            // It may have to wait for a verdict on counted objects.
            Intrinsic::Referent if ibrik_runtime::extensions::installed().is_some() => return None,
            Intrinsic::Referent => self.load(referent(Decorators::ON_WEAK), arguments),
            Intrinsic::RefersTo => {
                let strength =
                    if method.class() == known::REFERENCE.get() { Decorators::ON_WEAK } else { Decorators::ON_PHANTOM };
                let access = referent(strength | Decorators::NO_KEEP_ALIVE);
                self.append(Op::RefersTo(access), Some(Kind::Int), arguments, None)
            }
            Intrinsic::KeepAlive if self.virtual_class(arguments[0]).is_some() => {
                self.append(Op::KeepAlive, None, &self.graph[arguments[0]].inputs.clone(), None);
                return Some(Ok(None));
            }
            Intrinsic::KeepAlive => {
                self.append(Op::KeepAlive, None, arguments, None);
                return Some(Ok(None));
            }
            Intrinsic::Math(function) => self.math(function, arguments, method.result().kind()?)?,
            Intrinsic::Unsafe(operation, basic_type, decorators) => {
                return Some(self.raw_access((operation, basic_type, decorators), &arguments[1..], fall_back));
            }
            Intrinsic::Fence(decorators) => {
                self.append(Op::Fence(decorators), None, &[], None);
                return Some(Ok(None));
            }
            Intrinsic::CheckIndex if may_guard => {
                let (index, length, zero) = (arguments[0], arguments[1], self.int(0));
                let checked =
                    self.guard(Test::AT_LEAST, length, zero).and_then(|()| self.guard(Test::BELOW, index, length));
                return Some(checked.map(|()| Some(index)));
            }
            Intrinsic::IsConstant => self.int(self.graph[arguments[0]].op.is_constant().into()),
            Intrinsic::ProfileBoolean => arguments[0],
            Intrinsic::GetStringChar | Intrinsic::PutStringChar
                if self.type_of(arguments[0]).is_non_null || may_guard =>
            {
                let access = Access::STRING_CHAR;
                return Some(self.non_null(arguments[0]).map(|_| match arguments.get(2) {
                    Some(&value) => {
                        self.store(access, &arguments[..2], value);
                        None
                    }
                    None => Some(self.load(access, arguments)),
                }));
            }
            _ => return None,
        };
        Some(Ok(Some(value)))
    }

    /// The class of a mirror that is not null.
    fn class_in(&mut self, mirror: NodeId) -> NodeId {
        self.mirrored_class(mirror).unwrap_or_else(|| self.load_field(mirror, MIRRORED_CLASS.field()))
    }

    /// The test that so many elements may be copied with no safepoint.
    fn is_one_part(&mut self, length: NodeId) -> (Test, NodeId, NodeId) {
        (Test::BELOW, length, self.int(PART_LENGTH as i32))
    }

    fn clone_array(
        &mut self,
        array: NodeId,
        bound: &'static Class,
        fall_back: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let (class, length, zero) = (self.class_of(array), self.length(array)?, self.int(0));
        let at_once = |this: &mut Self| {
            let copy = this.new_array(class, length, Some(bound))?;
            this.try_array_copy(&[array, zero, copy, zero, length]);
            Ok(Some(copy))
        };
        let in_parts = |this: &mut Self| {
            Ok(fall_back(this)?.map(|copy| this.define_type(copy, Type { is_non_null: true, ..this.type_of(array) })))
        };
        let is_short = self.is_one_part(length);
        self.choose(is_short, 1.0 - RARE, at_once, in_parts)
    }

    fn try_array_copy(&mut self, arguments: &[NodeId]) -> NodeId {
        let [source, destination] = [arguments[0], arguments[2]].map(|array| self.type_of(array).class);
        let primitives =
            source.filter(|class| source == destination && class.component().is_some_and(Class::is_primitive));
        self.append(
            Op::TryArrayCopy(primitives.map(|class| class.shape().element_shift())),
            Some(Kind::Int),
            arguments,
            None,
        )
    }

    fn array_copy(&mut self, arguments: &[NodeId], fall_back: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.non_null(arguments[0])?;
        self.non_null(arguments[2])?;
        let (is_short, refused) = (self.is_one_part(arguments[4]), self.int(-1));
        let length = self.select(is_short, arguments[4], refused);
        let test = (Test::NOT_EQUAL, self.try_array_copy(&[&arguments[..4], &[length]].concat()), self.int(0));
        self.choose(test, 1.0 - RARE, |_| Ok(None), fall_back)
    }

    fn reflective_array(&mut self, arguments: &[NodeId], fall_back: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let mirror = self.non_null(arguments[0])?;
        let component = self.class_in(mirror);
        let class = match self.class_constant(component).and_then(Class::existing_array_class) {
            Some(class) => self.address(class.address()),
            None => self.append(Op::ArrayClassOf, Some(Kind::Int), &[component], None),
        };
        // An array of values must initialise their class.
        let class = match self.values_exist() {
            true => {
                let (is_ordinary, none) =
                    (self.class_lacks(component, Values::IS_VALUE | Values::HOLDS_VALUES), self.int(0));
                self.select(is_ordinary, class, none)
            }
            false => class,
        };
        let exists = (Test::NOT_EQUAL, class, self.int(0));
        self.choose(exists, 1.0 - RARE, |this| this.new_array(class, arguments[1], None).map(Some), fall_back)
    }

    fn math(&mut self, function: Math, arguments: &[NodeId], result: Kind) -> Option<NodeId> {
        let kind = self.graph.kind(arguments[0]);
        let choice = match function {
            Math::Minimum => Some(Condition::Less),
            Math::Maximum => Some(Condition::Greater),
            _ => None,
        };
        if let Some(condition) = choice.filter(|_| matches!(kind, Kind::Int | Kind::Long)) {
            return Some(self.select(
                (Test::signed(condition), arguments[0], arguments[1]),
                arguments[0],
                arguments[1],
            ));
        }
        self.target.has(function).then(|| self.compute(Op::Math(function), result, arguments))
    }
}
