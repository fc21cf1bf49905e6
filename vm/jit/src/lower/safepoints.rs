//! Everything that leaves compiled code: calls, rare paths into the runtime, polls and deoptimisation.

use alloc::vec::Vec;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, Type, Value, types};
use cranelift_codegen::isa::CallConv;
use ibrik_classfile::Kind;
use ibrik_runtime::Method;
pub use ibrik_runtime::compiled::Cause;
use ibrik_runtime::compiled::{Service, preserving_service_entry, service_entry};
use ibrik_runtime::thread::offsets;
use smallvec::SmallVec;

use super::control::UNREACHABLE;
use super::{JAVA, Lowering, WORD, type_of};
use crate::ir::{NodeId, Op, StateId, Test};

/// Guards that would store the same registers for the same state share their way out.
pub type ExitKey = (StateId, Cause, Vec<Value>);

impl Lowering<'_> {
    /// The values that the runtime needs in the frame at a node, each once: its state's, and the live ones `wanted`.
    fn kept(&self, node: NodeId, wanted: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let graph = self.graph;
        let live =
            self.liveness.after.get(&node).into_iter().flatten().map(|live| live.node).filter(|&value| wanted(value));
        let mut kept: Vec<_> =
            graph.state_values(graph[node].state).filter(|&value| !graph[value].op.is_constant()).chain(live).collect();
        kept.sort_unstable();
        kept.dedup();
        kept
    }

    /// A call that no register survives.
    pub(super) fn call_node(&mut self, node: NodeId) -> Option<Value> {
        let (graph, kept) = (self.graph, self.kept(node, |_| true));
        kept.iter().for_each(|&value| self.put_in_frame(value));
        let mut arguments: SmallVec<[Value; 8]> = graph[node].inputs.iter().map(|&input| self.value(input)).collect();
        let callee = if let Op::Service { service, .. } = graph[node].op {
            arguments.insert(0, self.int(service as u32));
            self.word(service_entry())
        } else {
            // The callee wants only the low half, so one register serves as address and as argument.
            arguments[0] = self.metadata_address(graph[node].inputs[0], arguments[0]);
            self.load(WORD, arguments[0], Method::ENTRY_OFFSET)
        };
        let call = self.call(JAVA, callee, &arguments, graph[node].kind.map(type_of));
        self.record_site(call, node, &kept);
        kept.iter().for_each(|value| self.places[value.index()].register = None);
        self.code.func.dfg.inst_results(call).first().copied()
    }

    pub(super) fn call_preserving(&mut self, service: Service, arguments: &[Value]) -> ir::Inst {
        let arguments: SmallVec<[Value; 4]> =
            [self.int(service as u32)].into_iter().chain(arguments.iter().copied()).collect();
        let callee = self.word(preserving_service_entry());
        self.call(CallConv::PreserveAll, callee, &arguments, None)
    }

    /// Ends the quick way of a node, whose result so far is `quick`, and builds the slow one in the block `slow`: a
    /// service that gives the same kind of result. Gives the result where they meet.
    pub(super) fn rejoin(
        &mut self,
        node: NodeId,
        quick: Option<Value>,
        slow: ir::Block,
        service: Service,
        arguments: impl FnOnce(&mut Self) -> SmallVec<[Value; 2]>,
    ) -> Option<Value> {
        let (graph, result) = (self.graph, quick.map(|value| self.code.func.dfg.value_type(value)));
        let is_reference = |value: NodeId| graph.kind(value) == Kind::Reference;
        // A collection may move what registers point to. Those that nothing will use are simply given up.
        let mut moved = SmallVec::<[NodeId; 8]>::new();
        for live in self.liveness.after.get(&node).into_iter().flatten().filter(|live| is_reference(live.node)) {
            let place = &mut self.places[live.node.index()];
            place.register = place.register.filter(|_| live.is_used || !place.is_in_frame);
            moved.extend(place.register.map(|_| live.node));
        }
        let join = self.following_block();
        let unmoved: SmallVec<[Value; 8]> = moved.iter().map(|&value| self.value(value)).chain(quick).collect();
        self.jump(join, &unmoved);

        self.code.goto_bottom(slow);
        let kept = graph[node].op.is_safepoint().then(|| self.kept(node, is_reference));
        kept.iter().flatten().for_each(|&value| self.copy_to_frame(value));
        let arguments = arguments(self);
        let call = self.call_preserving(service, &arguments);
        if let Some(kept) = kept {
            self.record_site(call, node, &kept);
        }
        let mut reloaded: SmallVec<[Value; 8]> = moved.iter().map(|&value| self.load_from_frame(value)).collect();
        reloaded.extend(result.map(|result| self.load_from_thread(result, offsets::SERVICE_RESULT)));
        self.jump(join, &reloaded);

        self.code.goto_bottom(join);
        let parameter = |this: &mut Self, passed: Type| this.code.func.dfg.append_block_param(join, passed);
        moved.iter().for_each(|value| self.places[value.index()].register = Some(parameter(self, WORD)));
        result.map(|result| parameter(self, result))
    }

    pub(super) fn poll(&mut self, node: NodeId, checks_stack: bool) -> Option<Value> {
        let (slow, limit) = (self.new_block(true), self.load_from_thread(WORD, offsets::STACK_LIMIT));
        let must_stop = if checks_stack {
            let pointer = self.code.ins().get_stack_pointer(WORD);
            self.code.ins().icmp(IntCC::UnsignedLessThan, pointer, limit)
        } else {
            self.code.ins().icmp_imm_s(IntCC::Equal, limit, -1)
        };
        self.leave_if(must_stop, slow);
        self.rejoin(node, None, slow, Service::Poll, |_| SmallVec::new())
    }

    pub(super) fn guard(&mut self, node: NodeId, test: Test, is_hoisted: bool) -> Option<Value> {
        // The state of a guard against a refusal lies before the work, which must not be done twice.
        let is_work = |&input: &NodeId| matches!(self.graph[input].op, Op::Bulk(_) | Op::TryArrayCopy(_));
        if self.target.stresses_guards && !self.graph[node].inputs.iter().any(is_work) {
            let count = self.load_from_thread(types::I32, offsets::STRESS_COUNTDOWN);
            let count = self.code.ins().iadd_imm_s(count, -1);
            self.store_to_thread(count, offsets::STRESS_COUNTDOWN);
            let (exit, is_due) =
                (self.exit_block(node, Cause::Stress), self.code.ins().icmp_imm_s(IntCC::SignedLessThan, count, 0));
            self.leave_if(is_due, exit);
        }
        let inputs = &self.graph[node].inputs;
        let fails = self.test(test.negated(), inputs[0], inputs[1]);
        let exit = self.exit_block(node, if is_hoisted { Cause::HoistedGuard } else { Cause::Guard });
        self.leave_if(fails, exit);
        None
    }

    /// A block that deoptimises to the node's state, from where values are now.
    pub(super) fn exit_block(&mut self, node: NodeId, cause: Cause) -> ir::Block {
        let (graph, state) = (self.graph, self.graph[node].state.expect("a guard has a state"));
        let places = graph
            .state_values(Some(state))
            .filter(|&value| !graph[value].op.is_constant())
            .map(|value| self.places[value.index()]);
        let key =
            (state, cause, places.filter(|place| !place.is_in_frame).filter_map(|place| place.register).collect());
        if let Some(&exit) = self.exits.get(&key) {
            return exit;
        }
        let (current, exit) = (self.current_block(), self.new_block(true));
        self.code.goto_bottom(exit);
        self.deoptimize(node, cause);
        self.code.goto_bottom(current);
        self.exits.insert(key, exit);
        exit
    }

    pub(super) fn deoptimize(&mut self, node: NodeId, cause: Cause) {
        let kept = self.kept(node, |_| false);
        kept.iter().for_each(|&value| self.copy_to_frame(value));
        let (arguments, callee) =
            ([self.int(Service::Deoptimize as u32), self.int(cause as u32)], self.word(service_entry()));
        // It never returns, and each register that a call is said to overwrite costs the register allocator time.
        let call = self.call(CallConv::PreserveAll, callee, &arguments, None);
        self.record_site(call, node, &kept);
        self.code.ins().trap(UNREACHABLE);
    }
}
