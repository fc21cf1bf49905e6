//! The methods of the JDK that become a few nodes instead of a call.

use ibrik_classfile::Kind;
use ibrik_heap::{Decorators, Scalar};
use ibrik_runtime::class::{Values, offsets};
use ibrik_runtime::intrinsics::Intrinsic;
use ibrik_runtime::{Class, Method, known};

use super::calls::Call;
use super::control::RARE;
use super::facts::Type;
use super::{Builder, Flow};
use crate::ir::{Access, NodeId, Op, Test};

pub(super) type Outcome = Flow<Option<NodeId>>;

/// Makes the call that an intrinsic stands for.
pub(super) trait FallBack: Copy + Fn(&mut Builder) -> Outcome {}

impl<Call: Copy + Fn(&mut Builder) -> Outcome> FallBack for Call {}

fn referent(decorators: Decorators) -> Access {
    Access { decorators, ..Access::field(known::REFERENT.field()) }
}

impl Builder<'_> {
    /// Gives `None`, with nothing added, if the call is better left as it is.
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, call: &Call, method: &'static Method) -> Option<Outcome> {
        let arguments = &call.arguments[..];
        let fall_back = |this: &mut Builder| this.call_out_of_line(call, method);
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
            Intrinsic::Clone if self.type_of(arguments[0]).class.is_some_and(|class| !class.is_array()) => {
                return self.clone_instance(arguments[0], self.type_of(arguments[0]).class?, fall_back);
            }
            Intrinsic::Clone if !self.may_be_flat_array(arguments[0]) => {
                let bound = self.type_of(arguments[0]).class.filter(|class| class.is_array())?;
                return Some(self.clone_array(arguments[0], bound, fall_back));
            }
            Intrinsic::CopyOf if may_guard => {
                return self.copy_of(arguments, Type::declared(method.class(), method.signature().result), fall_back);
            }
            Intrinsic::ArrayCopy if may_guard => return Some(self.array_copy(arguments, fall_back)),
            Intrinsic::EqualStrings(bulk) if may_guard => return Some(self.equal_strings(bulk, arguments, fall_back)),
            Intrinsic::ArrayLength(_) if self.type_of(arguments[0]).class.is_some_and(Class::is_array) && may_guard => {
                return Some(self.length(arguments[0]).map(Some));
            }
            Intrinsic::Bulk(bulk) | Intrinsic::EqualStrings(bulk) | Intrinsic::ArrayLength(bulk) => {
                return Some(self.bulk(bulk, arguments, method.result(), fall_back));
            }
            Intrinsic::CharsToBytes => return Some(self.chars_to_bytes(arguments, fall_back)),
            Intrinsic::Superclass => return Some(self.superclass(arguments[0])),
            Intrinsic::IsHidden => {
                let class = self.constant_class_in(arguments[0])?;
                self.int(class.is_hidden().into())
            }
            Intrinsic::CallSiteTarget => return Some(self.call_site_target(arguments[0], method)?.map(Some)),
            Intrinsic::CallerClass => {
                let caller = self.callers.iter().rev().find(|caller| !caller.is_intermediary())?;
                self.object(caller.class().mirror())
            }
            Intrinsic::IsAssignableFrom if may_guard => {
                return Some(self.non_null(arguments[1]).map(|other| {
                    let [class, supertype] = [other, arguments[0]].map(|mirror| self.class_in(mirror));
                    let test = self.subtype_test(class, supertype);
                    Some(self.truth(test))
                }));
            }
            Intrinsic::CurrentThread => {
                let thread = self.compute(Op::CurrentThread, Kind::Reference, &[]);
                self.define_type(thread, Type { is_non_null: true, ..Type::bounded(known::THREAD.get()) })
            }
            Intrinsic::IsInstance => {
                let (class, object) = (self.class_in(arguments[0]), arguments[1]);
                if let Some(class) = self.graph.class_constant(class) {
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
                let class = self.constant_class_in(arguments[0])?;
                let cast = self.cast(arguments[1], class, |this, (test, left, right)| this.guard(test, left, right));
                return Some(cast.map(|()| Some(arguments[1])));
            }
            Intrinsic::NewArray if may_guard => return Some(self.reflective_array(arguments, fall_back)),
            Intrinsic::AllocateInstance => {
                let class = self.constant_class_in(arguments[1]);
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
            Intrinsic::Compare => self.compute(Op::ThreeWay(0), Kind::Int, arguments),
            Intrinsic::MultiplyExact if self.has_failed_less_than(1) => {
                self.path.guard_state = None;
                return Some(self.multiply_exactly(arguments[0], arguments[1]).map(Some));
            }
            Intrinsic::DivideUnsigned(function) if may_guard => {
                return Some(self.divide_unsigned(function, arguments[0], arguments[1]).map(Some));
            }
            Intrinsic::Bits(function) => self.widely(function, arguments, method.result()),
            Intrinsic::Math(function) => self.math(function, arguments, method.result().kind()?)?,
            Intrinsic::Unsafe(operation, basic_type, decorators) => {
                return Some(self.raw_access((operation, basic_type, decorators), &arguments[1..], fall_back));
            }
            Intrinsic::Fence(decorators) => {
                self.append(Op::Fence(decorators), None, &[], None);
                return Some(Ok(None));
            }
            Intrinsic::CheckIndex if may_guard => {
                let (index, length, zero) =
                    (arguments[0], arguments[1], self.graph.constant(self.graph.kind(arguments[0]), 0));
                let checked =
                    self.guard(Test::AT_LEAST, length, zero).and_then(|()| self.guard(Test::BELOW, index, length));
                return Some(checked.map(|()| Some(index)));
            }
            Intrinsic::IsConstant => self.int(self.graph[arguments[0]].op.is_constant().into()),
            Intrinsic::ProfileBoolean => return Some(self.profiled_test(arguments[0], arguments[1]).map(Some)),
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

    fn reflective_array(&mut self, arguments: &[NodeId], fall_back: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let mirror = self.non_null(arguments[0])?;
        let component = self.class_in(mirror);
        let class = match self.graph.class_constant(component).and_then(Class::existing_array_class) {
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
}
