//! The effects of field accesses and calls, with the rules for constructors and protected members.

use smallvec::SmallVec;

use super::effects::BAD_OPERAND;
use super::types::Type;
use super::{Hierarchy, Verdict, Verifier, require};
use crate::bytecode::Instruction;
use crate::{BasicType, FieldType, MemberRef, MethodDescriptor};

impl<'a, H: Hierarchy> Verifier<'_, 'a, H> {
    pub(super) fn access_field(&mut self, instruction: Instruction, index: u16) -> Verdict<H> {
        let field = self.class.pool.member_ref(index)?;
        let value = self.types.of_field(FieldType::parse(field.descriptor)?);
        let is_store = matches!(instruction, Instruction::PutField(_) | Instruction::PutStatic(_));
        if is_store {
            self.pop(value)?;
        }
        if let Instruction::GetField(_) | Instruction::PutField(_) = instruction {
            let (holder, object) = (self.types.of_class(field.class)?, self.pop_slot()?);
            // A constructor may set its class's own fields before it calls another.
            if object == Type::UninitializedThis {
                require(is_store && holder == self.types.current && self.declares(&field), BAD_OPERAND)?;
            } else {
                require(self.types.is_assignable(object, holder)?, BAD_OPERAND)?;
                self.check_protected(&field, object)?;
            }
        }
        if is_store { Ok(()) } else { self.push(value) }
    }

    pub(super) fn with_field(&mut self, index: u16) -> Verdict<H> {
        let field = self.class.pool.member_ref(index)?;
        let content = self.types.of_field(FieldType::parse(field.descriptor)?);
        let holder = self.types.of_class(field.class)?;
        self.pop(content)?;
        require(self.pop_slot()? == holder, "The receiver of withfield is not of the field's class")?;
        self.push(holder)
    }

    fn declares(&self, field: &MemberRef) -> bool {
        let pool = &self.class.pool;
        self.class.fields().any(|own| own.name(pool) == Ok(field.name) && own.descriptor(pool) == Ok(field.descriptor))
    }

    /// Pops the arguments, has `pop_receiver` do its part, and pushes the result.
    pub(super) fn call(
        &mut self,
        descriptor: &'a [u8],
        pop_receiver: impl FnOnce(&mut Self) -> Verdict<H>,
    ) -> Verdict<H> {
        let descriptor = MethodDescriptor::parse(descriptor)?;
        let parameters: SmallVec<[Type; 8]> = descriptor.parameters().map(|each| self.types.of_field(each)).collect();
        parameters.iter().rev().try_for_each(|&parameter| self.pop(parameter).map(drop))?;
        pop_receiver(self)?;
        if descriptor.result.basic_type == BasicType::Void {
            return Ok(());
        }
        let result = self.types.of_field(descriptor.result);
        self.push(result)
    }

    pub(super) fn invoke(&mut self, instruction: Instruction, index: u16) -> Verdict<H> {
        let method = self.class.pool.member_ref(index)?;
        let holder = self.types.of_class(method.class)?;
        self.call(method.descriptor, |verifier| match instruction {
            Instruction::InvokeStatic(_) => Ok(()),
            Instruction::InvokeSpecial(_) if method.name == b"<init>" => verifier.initialize(&method, holder),
            Instruction::InvokeSpecial(_) => {
                verifier.check_special_holder(&method, holder)?;
                verifier.pop(verifier.types.current).map(drop)
            }
            Instruction::InvokeInterface(_) => verifier.pop(holder).map(drop),
            _ => match verifier.pop(holder)? {
                // Arrays make `clone` public.
                array if array.dimensions() > 0 && holder == Type::OBJECT && method.name == b"clone" => Ok(()),
                receiver => verifier.check_protected(&method, receiver),
            },
        })
    }

    fn is_current_or_superclass(&mut self, class: Type) -> bool {
        class == self.types.current || self.types.of_class(self.class.super_class) == Ok(class)
    }

    /// The class that `member` names, if that is a superclass of the current one.
    fn superclass_holding(&self, member: &MemberRef) -> Option<H::Class> {
        let (hierarchy, name) = (&*self.types.hierarchy, self.class.pool.class_name(member.class).ok()?);
        self.types.ancestry(hierarchy.current()).skip(1).find(|&class| hierarchy.name(class) == name)
    }

    fn check_special_holder(&mut self, method: &MemberRef, holder: Type) -> Verdict<H> {
        if self.is_current_or_superclass(holder)
            || self.class.interfaces().any(|it| self.types.of_class(it) == Ok(holder))
        {
            return Ok(());
        }
        // From version 50 on, HotSpot loads the holder even though its name decides.
        let is_inherited = (self.class.version.major < 50 || self.types.is_assignable(self.types.current, holder)?)
            && self.superclass_holding(method).is_some();
        require(is_inherited, "Bad invokespecial instruction: not a method of a superclass or direct superinterface")
    }

    fn initialize(&mut self, constructor: &MemberRef, holder: Type) -> Verdict<H> {
        require(constructor.descriptor.ends_with(b")V"), "Return type must be void in <init> method")?;
        let object = self.pop_slot()?;
        let initialized = match object {
            Type::UninitializedThis => {
                require(self.is_current_or_superclass(holder), "Bad <init> method call")?;
                self.frame.this_is_uninitialized = false;
                self.types.current
            }
            Type::Uninitialized(index) => {
                let is_made = |it| matches!(it, Instruction::New(class) if self.types.of_class(class) == Ok(holder));
                require(
                    Some(self.body.instructions[index as usize]).is_some_and(is_made),
                    "Call to wrong <init> method",
                )?;
                self.check_protected(constructor, holder)?;
                holder
            }
            _ => return Err("Bad operand type when invoking <init>".into()),
        };
        self.frame.replace(object, initialized);
        Ok(())
    }

    /// A protected member of a superclass in another package may be used only on objects of the current class.
    fn check_protected(&mut self, member: &MemberRef, object: Type) -> Verdict<H> {
        if object == self.types.current {
            return Ok(());
        }
        if !self
            .superclass_holding(member)
            .is_some_and(|holder| self.types.hierarchy.is_protected_elsewhere(holder, member))
        {
            return Ok(());
        }
        // `Object` passes for any interface elsewhere, which here would open its protected methods to all.
        let is_own = object != Type::OBJECT && self.types.is_assignable(object, self.types.current)?;
        require(is_own, "Bad access to protected data")
    }
}
