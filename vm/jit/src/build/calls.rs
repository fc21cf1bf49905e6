//! Calls: linking them, and inlining a target that is known.

use ibrik_classfile::bytecode::Instruction;
use ibrik_classfile::{BasicType, Kind, MemberKind};
use ibrik_runtime::Method;
use ibrik_runtime::class::Traits;
use ibrik_runtime::compiled::Resume;
use ibrik_runtime::interpreter::TypeProfile;
use ibrik_runtime::intrinsics::Intrinsic;
use ibrik_runtime::link::handles::{self, Linker};
use ibrik_runtime::link::members::{self, GuardedCall};
use smallvec::SmallVec;

use super::control::Arms;
use super::facts::Type;
use super::scope::Scope;
use super::{Builder, Flow};
use crate::ir::{NodeId, Op};

/// Sizes in bytes of bytecode up to which a method is inlined: anywhere, where it is called at all, and where often.
const TRIVIAL_SIZE: usize = 12;
const SMALL_SIZE: usize = 35;
const HOT_SIZE: usize = 325;
/// Calls for each run of the compiled method's entry.
const WARM: f32 = 0.02;
pub const HOT: f32 = 0.25;
/// A method whose own code is larger gains too little from being compiled again inside another.
const LARGE_CODE: usize = 4000;
const MAX_DEPTH: usize = 14;
const MAX_RECURSION: usize = 1;
/// Numbers of nodes past which only small methods are inlined, and then only those that the JDK insists on.
const NODE_BUDGET: usize = 2000;
const SMALL_NODE_BUDGET: usize = 4000;
const FORCED_NODE_BUDGET: usize = 12_000;
const MAX_FORCED_DEPTH: usize = 100;

/// The running call instruction.
#[derive(Clone)]
pub struct Call {
    pub arguments: SmallVec<[NodeId; 8]>,
    /// The slots that it takes off the stack, which are not always those of the arguments.
    popped: usize,
    result: BasicType,
    pub frequency: f32,
}

impl Call {
    pub fn with_frequency(&self, frequency: f32) -> Self {
        Self { frequency, ..self.clone() }
    }
}

impl Builder<'_> {
    /// Gives the number of slots that the call takes, and its result.
    pub(super) fn invoke(&mut self, instruction: Instruction, entry: u16) -> Flow<(usize, Option<NodeId>)> {
        let class = self.scope.class();
        if let Some(adapter) = self.scope.routine.adapter(self.scope.index) {
            let mut call = self
                .call_site(adapter.method.argument_slots() - usize::from(adapter.appendix().is_some()), adapter.method);
            if !matches!(instruction, Instruction::InvokeDynamic(_)) {
                self.non_null(call.arguments[0])?;
            }
            call.arguments.extend(adapter.appendix().map(|appendix| self.object(appendix)));
            return Ok((call.popped, self.call_exactly(&call, adapter.method)?));
        }

        let is_static = matches!(instruction, Instruction::InvokeStatic(_));
        let linked = class.resolved_method(entry).filter(|method| method.is_static() == is_static).and_then(|method| {
            let member = class.pool().member_ref(entry).ok()?;
            Some((method, class.resolved_class(member.class)?, member.kind))
        });
        let (method, named, kind) = self.resolved(linked)?;
        let call = self.call_site(method.argument_slots(), method);
        let result = if is_static {
            self.initialize(method.class())?;
            self.call_exactly(&call, method)?
        } else {
            self.non_null(call.arguments[0])?;
            match instruction {
                Instruction::InvokeSpecial(_) => {
                    let target = self.resolved(members::special_target(class, named, method).ok())?;
                    self.guard_receiver(call.arguments[0], GuardedCall::special(class, target))?;
                    self.call_exactly(&call, target)?
                }
                _ => {
                    self.guard_receiver(call.arguments[0], GuardedCall::through(class, named, method))?;
                    if named.is_array() && !named.element().is_interface() {
                        self.learn_type(self.path.block, call.arguments[0], Type::bounded(named));
                    }
                    let named = (kind == MemberKind::Method).then_some(named);
                    self.call_virtual(&call, method, named, self.scope.type_profile())?
                }
            }
        };
        let stack = &self.scope.frame.stack;
        if method.is_constructor() && stack[..stack.len() - call.popped].last() == Some(&Some(call.arguments[0])) {
            self.freeze(call.arguments[0]);
        }
        Ok((call.popped, result))
    }

    fn call_site(&self, popped: usize, method: &Method) -> Call {
        let (scope, stack) = (&self.scope, &self.scope.frame.stack);
        let count = if scope.routine.call_count() == 0 { 1 } else { scope.routine.site_count(scope.index) };
        let frequency = scope.unit_frequency * count as f32;
        Call {
            arguments: stack[stack.len() - popped..].iter().flatten().copied().collect(),
            popped,
            result: method.result(),
            frequency,
        }
    }

    /// The call has had its effects, so a deoptimisation while its result is buffered goes on after it.
    pub(super) fn join_results(&mut self, call: &Call, arms: Arms) -> Flow<Option<NodeId>> {
        self.join_buffering(arms, |this, result| this.after_call(call, result, |this| this.buffer(result)))
    }

    /// Builds `body` as part of the instruction after a call that has given a reference.
    fn after_call<T>(&mut self, call: &Call, result: NodeId, body: impl FnOnce(&mut Self) -> T) -> T {
        let stack = self.scope.frame.stack.clone();
        self.scope.pop(call.popped);
        if call.result != BasicType::Void {
            self.scope.push(result, Kind::Reference);
        }
        self.scope.index += 1;
        let outcome = body(self);
        (self.scope.index, self.scope.frame.stack) = (self.scope.index - 1, stack);
        outcome
    }

    /// Calls just this method. Any receiver is known not to be null.
    pub(super) fn call_exactly(&mut self, call: &Call, method: &'static Method) -> Flow<Option<NodeId>> {
        if let Some(linker) = Linker::of(method) {
            return self.link(call, linker);
        }
        if let Some(boxed) = self.box_primitive(method, &call.arguments) {
            return Ok(Some(boxed));
        }
        if let Some(result) = Intrinsic::of(method).and_then(|intrinsic| self.intrinsic(intrinsic, call, method)) {
            return result;
        }
        match self
            .should_inline(call, method)
            .then(|| Scope::new(self.thread, method, None, self.request.speculates))
            .flatten()
        {
            Some(callee) => self.inline(call, callee),
            None => self.call_out_of_line(call, method),
        }
    }

    pub(super) fn call_out_of_line(&mut self, call: &Call, method: &'static Method) -> Flow<Option<NodeId>> {
        let target = self.address(method.address());
        self.emit_call(call, target, Some(method))
    }

    /// `declaration` tells the type of the result.
    pub(super) fn emit_call(
        &mut self,
        call: &Call,
        target: NodeId,
        declaration: Option<&Method>,
    ) -> Flow<Option<NodeId>> {
        let state = self.state(Resume::AfterCall(call.result), call.popped);
        let inputs: SmallVec<[_; 8]> = [target].into_iter().chain(self.pass(&call.arguments, declaration)).collect();
        let result = self.call_out(|catches| Op::Call { catches }, call.result.kind(), &inputs, state)?;
        let Some(result) = result.filter(|_| call.result == BasicType::Reference) else { return Ok(result) };
        if let Some(method) = declaration {
            self.define_type(result, Type::declared(method.class(), method.signature().result));
        }
        self.after_call(call, result, |this| this.receive_result(declaration)).map(Some)
    }

    /// Looks through a linker of method handles: now if its handle or member is a constant, and else when running.
    fn link(&mut self, call: &Call, linker: Linker) -> Flow<Option<NodeId>> {
        let mut call = call.clone();
        let member = match linker {
            Linker::InvokeBasic => {
                let form = self.load_field(call.arguments[0], handles::FORM.field());
                // A form's entry may be replaced, but only by one that does the same.
                match self.object_constant(form).and_then(|form| handles::FORM_ENTRY.get(self.thread, form)) {
                    Some(entry) => self.object(&entry),
                    None => self.load_field(form, handles::FORM_ENTRY.field()),
                }
            }
            _ => call.arguments.pop().expect("a linker takes a member"),
        };
        self.non_null(member)?;
        if matches!(linker, Linker::ToSpecial | Linker::ToSelected) {
            self.non_null(call.arguments[0])?;
        }
        match (self.object_constant(member).and_then(handles::member_method), linker) {
            (Some(method), Linker::ToSelected) => {
                let named = Some(method.class()).filter(|class| !class.is_interface());
                self.call_virtual(&call, method, named, TypeProfile::default())
            }
            (Some(method), _) => self.call_exactly(&call, method),
            (None, _) => {
                let mut target = self.load_field(member, handles::MEMBER_METHOD.field());
                if linker == Linker::ToSelected {
                    let class = self.class_of(call.arguments[0]);
                    target = self.select_method(class, target);
                }
                self.emit_call(&call, target, None)
            }
        }
    }

    pub(super) fn should_inline(&self, call: &Call, method: &'static Method) -> bool {
        let Some(code) =
            method.code().ok().flatten().filter(|_| !Intrinsic::of(method).is_some_and(Intrinsic::replaces_bytecode))
        else {
            return false;
        };
        let (traits, size, nodes) = (method.traits(), code.bytes.len(), self.graph.nodes.len() * self.thrift);
        if traits.contains(Traits::DO_NOT_INLINE)
            || method.is_watched()
            || self.callers.len() >= MAX_FORCED_DEPTH
            || nodes > FORCED_NODE_BUDGET
        {
            return false;
        }
        let enclosing = || self.callers.iter().copied().chain([self.scope.method]);
        let recursion = enclosing().filter(|&other| other == method).count();
        // The same lambda form serves many handles, so meeting it again is no recursion.
        if traits.contains(Traits::LAMBDA_FORM) || traits.contains(Traits::FORCE_INLINE) && recursion <= MAX_RECURSION {
            return true;
        }
        let depth =
            enclosing().filter(|other| !other.traits().intersects(Traits::FORCE_INLINE | Traits::HIDDEN)).count();
        let routine = method.routine().filter(|routine| routine.call_count() > 0);
        let is_large = routine.and_then(|routine| routine.compiled_size()).is_some_and(|size| size > LARGE_CODE);
        let involves_values = || {
            method.class().is_value() || call.arguments.iter().any(|&argument| self.virtual_class(argument).is_some())
        };
        let largest = match call.frequency {
            _ if depth > MAX_DEPTH || recursion > MAX_RECURSION || nodes > SMALL_NODE_BUDGET => 0,
            // A call would cost a buffer.
            _ if routine.is_some() && nodes <= NODE_BUDGET && involves_values() => HOT_SIZE,
            _ if routine.is_none() || is_large => TRIVIAL_SIZE,
            HOT.. if nodes <= NODE_BUDGET => HOT_SIZE,
            WARM.. => SMALL_SIZE,
            _ => TRIVIAL_SIZE,
        };
        size <= largest
    }

    fn inline(&mut self, call: &Call, mut callee: Scope) -> Flow<Option<NodeId>> {
        if let Err(thrown) = self.thread.check_stack() {
            self.thread.catch(thrown);
            return self.call_out_of_line(call, callee.method);
        }
        if !callee.method.is_static() {
            self.learn_type(self.path.block, call.arguments[0], Type::receiver(callee.method));
        }
        callee.caller = Some(self.state(Resume::AfterCall(call.result), call.popped));
        callee.unit_frequency *= call.frequency;

        let caller = core::mem::replace(&mut self.scope, callee);
        self.callers.push(caller.method);
        self.enter(&call.arguments);
        self.parse_blocks();
        self.callers.pop();
        let callee = core::mem::replace(&mut self.scope, caller);
        if let Ok(Some(exception)) = self.join(callee.throws) {
            self.throw(exception);
        }
        let result = self.join_results(call, callee.returns)?;
        if callee.method.needs_freeze() {
            // What a value refers to may be published through a flat container, without the object.
            let has_references =
                callee.method.class().leaves().iter().any(|leaf| leaf.basic_type == BasicType::Reference);
            self.append(Op::Freeze, None, if has_references { &[] } else { &call.arguments[..1] }, None);
        }
        // A method handle may drop its target's result.
        Ok(result.filter(|_| call.result != BasicType::Void))
    }
}
