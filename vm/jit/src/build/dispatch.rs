//! Virtual and interface calls: finding their targets by type, class hierarchy or profile.

use core::cmp::Reverse;

use ibrik_classfile::Kind;
use ibrik_heap::Scalar;
use ibrik_runtime::class::offsets;
use ibrik_runtime::compiled::Resume;
use ibrik_runtime::interpreter::TypeProfile;
use ibrik_runtime::{Class, Method};
use smallvec::SmallVec;

use super::calls::{Call, HOT};
use super::control::Arms;
use super::{Builder, Flow};
use crate::ir::{NodeId, Op, Test};

/// At a site with many classes, a target that has this share of the calls gets a test of its own.
const DOMINANT_SHARE: f32 = 0.6;
/// So do the small targets of a hot site, if each has the first share and together they have the second.
const MINOR_SHARE: f32 = 0.04;
const JOINT_SHARE: f32 = 0.6;

/// A target that the profile has seen.
#[derive(Clone, Copy)]
struct Case {
    target: &'static Method,
    /// The receiver's class, unless several have led to the target.
    class: Option<&'static Class>,
    count: u32,
    frequency: f32,
}

type Cases = SmallVec<[Case; TypeProfile::WIDTH]>;

impl Builder<'_> {
    /// `named` is a class that the verifier has shown the receiver to have.
    pub(super) fn call_virtual(
        &mut self,
        call: &Call,
        method: &'static Method,
        named: Option<&'static Class>,
        profile: TypeProfile,
    ) -> Flow<Option<NodeId>> {
        let receiver = call.arguments[0];
        let known = self.type_of(receiver);
        let narrower =
            known.class.filter(|known| !known.is_interface() && known.is_subtype_of(named.unwrap_or(method.class())));
        let class = narrower.or(named);
        if let Some(target) = class.and_then(|class| class.try_select(method)).filter(|target| !target.is_abstract()) {
            // A class may implement an interface's method anew without overriding anything in a vtable.
            let is_own = !target.class().is_interface();
            if narrower.is_some() && known.is_exact || class.is_some_and(Class::is_leaf) || is_own && target.is_bound()
            {
                return self.call_exactly(call, target);
            }
            if is_own && !target.is_overridden() {
                if !self.not_overridden.contains(&target) {
                    self.not_overridden.push(target);
                }
                return self.call_exactly(call, target);
            }
        }

        let profile = class.map_or(profile, |bound| profile.within(bound));
        let (mut cases, is_complete) = self.cases(call, method, profile);
        // Other callers have filled the profile, and what is known of this receiver is the better guess.
        if profile.classes[0].is_none() && call.frequency >= HOT {
            let guess = narrower.filter(|&narrower| Some(narrower) != named && narrower.is_instantiable());
            let guess =
                guess.and_then(|class| class.try_select(method)).filter(|target| self.should_inline(call, target));
            cases.extend(guess.map(|target| Case { target, class: None, count: u32::MAX, frequency: call.frequency }));
        }
        let (own, mut arms, mut left) = (self.class_of(receiver), Arms::new(), profile.objects as f32);
        let mut selected = None;
        let mut select = |this: &mut Self| *selected.get_or_insert_with(|| this.select_target(own, method));
        for (position, case) in cases.iter().enumerate() {
            let (found, wanted) = match case.class {
                Some(class) => (own, self.foreign_class(class)),
                None => {
                    // Were it unloaded, another method could get its address.
                    self.foreign_class(case.target.class());
                    (select(self), self.address(case.target.address()))
                }
            };
            let call = &call.with_frequency(case.frequency);
            if is_complete && position + 1 == cases.len() {
                self.arm(&mut arms, Some(self.path.clone()), |this| {
                    this.guard(Test::EQUAL, found, wanted).and_then(|()| this.call_exactly(call, case.target))
                });
                return self.join_results(call, arms);
            }
            let probability = (case.count as f32 / left.max(1.0)).min(0.99);
            let [matched, other] = self.split(Test::EQUAL, found, wanted, probability);
            left -= case.count as f32;
            self.arm(&mut arms, matched, |this| this.call_exactly(call, case.target));
            if self.resume(other).is_err() {
                return self.join_results(call, arms);
            }
        }
        self.arm(&mut arms, Some(self.path.clone()), |this| {
            let target = select(this);
            this.emit_call(call, target, Some(method))
        });
        self.join_results(call, arms)
    }

    /// The targets that are worth a test, the commonest first, and whether any other may be left to the interpreter.
    fn cases(&self, call: &Call, method: &'static Method, profile: TypeProfile) -> (Cases, bool) {
        let (mut cases, mut classes, mut rarest) = (Cases::new(), 0, u32::MAX);
        for (class, count) in profile.classes.into_iter().flatten() {
            let Some(target) = class.try_select(method) else { continue };
            (classes, rarest) = (classes + 1, count);
            match cases.iter_mut().find(|case| case.target == target) {
                Some(case) => (case.class, case.count) = (None, case.count.saturating_add(count)),
                None => cases.push(Case { target, class: Some(class), count, frequency: 0.0 }),
            }
        }
        cases.sort_by_key(|case| Reverse(case.count));
        let share =
            |cases: &[Case]| cases.iter().map(|case| case.count as f32).sum::<f32>() / profile.objects.max(1) as f32;
        cases.iter_mut().for_each(|case| case.frequency = call.frequency * share(&[*case]));

        let has_all =
            |cases: &[Case]| cases.iter().map(|case| u64::from(case.count)).sum::<u64>() >= profile.objects.into();
        // Where one of many classes is rare, one that has not come yet is likely to.
        let is_settled = self.scope.trusts(if classes <= 2 { profile.objects } else { rarest });
        if !(is_settled && cases.len() <= 2 && has_all(&cases)) {
            let dominant = cases.first().filter(|&&case| share(&[case]) >= DOMINANT_SHARE).copied();
            let minor = cases[dominant.iter().len()..].iter().filter(|&&case| share(&[case]) >= MINOR_SHARE);
            // Taken for less than hot, these are inlined only if they are small, and their own calls do not fan out again.
            let minor = minor.map(|&case| Case { frequency: case.frequency.min(HOT / 2.0), ..case });
            let is_inlined = |case: &Case| self.should_inline(&call.with_frequency(case.frequency), case.target);
            cases =
                dominant.into_iter().chain(minor.filter(|case| call.frequency >= HOT && is_inlined(case))).collect();
            if share(&cases) < JOINT_SHARE {
                cases.clear();
            }
        }
        let is_complete = is_settled && !cases.is_empty() && has_all(&cases);
        (cases, is_complete)
    }

    fn select_target(&mut self, class: NodeId, method: &'static Method) -> NodeId {
        match method.vtable_index() {
            Some(index) => self.class_part(class, offsets::VTABLE + index * size_of::<u32>(), Scalar::I32),
            None => {
                let method = self.address(method.address());
                self.select_method(class, method)
            }
        }
    }

    pub(super) fn select_method(&mut self, class: NodeId, method: NodeId) -> NodeId {
        let state = self.state(Resume::Execute, 0);
        self.append(Op::SelectMethod, Some(Kind::Int), &[class, method], Some(state))
    }
}
