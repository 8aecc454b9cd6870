//! Which operand comes next. Reading and assembling follow the grammar through this one walk.

use isakit_isa::spirv::text::Role;
use isakit_isa::spirv::{Category, Instruction, Operand, OperandKind, Quantifier};

/// The operands that the rest of an instruction can have.
#[derive(Default)]
pub(super) struct Expected {
    current: &'static [Operand],
    /// What follows `current`, last first.
    outer: Vec<&'static [Operand]>,
}

impl Expected {
    #[inline]
    pub fn start(&mut self, operands: &'static [Operand]) {
        self.current = operands;
        self.outer.clear();
    }

    /// The next operand, which can be a composite.
    #[inline]
    pub fn peek(&mut self) -> Option<&'static Operand> {
        while self.current.is_empty() {
            self.current = self.outer.pop()?;
        }
        self.current.first()
    }

    /// Moves past the next operand, which is never a composite.
    #[inline]
    pub fn take(&mut self) -> Option<&'static Operand> {
        loop {
            let operand = self.peek()?;
            if operand.quantifier() != Quantifier::Repeated {
                self.current = &self.current[1..];
            }
            match operand.kind().category() {
                Category::Composite(parts) => self.insert(parts),
                _ => return Some(operand),
            }
        }
    }

    /// Expects `operands` before everything else.
    #[inline]
    pub fn insert(&mut self, operands: &'static [Operand]) {
        if !operands.is_empty() {
            self.outer.push(std::mem::replace(&mut self.current, operands));
        }
    }

    /// Expects the parameters of a mask, or gives a bit of it that has no name.
    pub fn insert_mask(&mut self, kind: &'static OperandKind, mask: u32) -> Result<(), u32> {
        if mask == 0 {
            self.insert(kind.enumerant(0).map_or(&[], |none| none.parameters()));
        }
        kind.bits(mask).rev().try_for_each(|bit| bit.map(|bit| self.insert(bit.parameters())))
    }

    /// Expects the operands of an extended instruction in place of the ids that the core allows
    /// there. A non-semantic one can have more ids than its grammar knows.
    pub fn insert_extended(&mut self, instruction: &'static Instruction, is_non_semantic: bool) {
        if is_non_semantic { self.insert(instruction.operands()) } else { self.start(instruction.operands()) }
    }

    /// Expects the operands of the instruction that a specialization constant applies.
    pub fn insert_operation(&mut self, operation: &'static Instruction) -> Result<(), String> {
        if operation.role() != Role::ConstantOperation {
            return Err(format!("a specialization constant cannot apply {}", operation.name()));
        }
        let is_own =
            |operand: &&Operand| matches!(operand.kind().category(), Category::ResultType | Category::Result);
        let operands = operation.operands();
        self.insert(&operands[operands.iter().take_while(is_own).count()..]);
        Ok(())
    }

    /// Says which operand is missing if the instruction ends here.
    #[inline]
    pub fn finish(&self) -> Result<(), String> {
        let mut rest = self.current.iter().chain(self.outer.iter().rev().copied().flatten());
        match rest.find(|operand| operand.quantifier() == Quantifier::One) {
            Some(operand) => Err(format!("ends before its {}", describe(operand))),
            None => Ok(()),
        }
    }
}

/// Such as `operand Width (LiteralInteger)`.
#[cold]
pub(super) fn describe(operand: &Operand) -> String {
    match operand.name() {
        "" => format!("{} operand", operand.kind().name()),
        name => format!("operand {name} ({})", operand.kind().name()),
    }
}
