//! Tracks which operand comes next. The reader and the assembler both use this to follow the grammar.

use super::text::Role;
use super::{Category, Fault, Instruction, Operand, OperandKind, Quantifier};

/// How many lists of operands can be interrupted at once. Khronos's grammars need 3.
const MAX_DEPTH: usize = 6;

/// Operands that are postponed until those of a nested list have been read.
#[derive(Debug, Clone, Copy)]
enum Later {
    Operands(&'static [Operand]),
    /// The parameters of these bits of a mask, all of which have names.
    Bits(&'static OperandKind, u32),
}

/// The operands that the rest of an instruction can have.
#[derive(Debug, Clone)]
pub struct Expected {
    current: &'static [Operand],
    /// A stack of postponed operands with `depth` entries. The top one follows `current`.
    later: [Option<Later>; MAX_DEPTH],
    depth: usize,
}

impl Expected {
    /// At the start of an instruction that has these operands.
    #[inline]
    pub fn new(operands: &'static [Operand]) -> Self {
        Self { current: operands, later: [None; MAX_DEPTH], depth: 0 }
    }

    /// The next operand, which can be a composite.
    #[inline]
    pub fn peek(&mut self) -> Option<&'static Operand> {
        while self.current.is_empty() {
            self.depth = self.depth.checked_sub(1)?;
            self.current = match self.later[self.depth]? {
                Later::Operands(operands) => operands,
                Later::Bits(kind, mask) => {
                    let higher = mask & (mask - 1);
                    self.later[self.depth] = Some(Later::Bits(kind, higher));
                    self.depth += usize::from(higher != 0);
                    kind.enumerant(mask ^ higher).map_or(&[], |bit| bit.parameters())
                }
            };
        }
        self.current.first()
    }

    /// Moves past the next operand, which is never a composite.
    #[inline]
    pub fn take(&mut self) -> Result<Option<&'static Operand>, Fault> {
        while let Some(operand) = self.peek() {
            if operand.quantifier() != Quantifier::Repeated {
                self.current = &self.current[1..];
            }
            match operand.kind().category() {
                Category::Composite(parts) => self.insert(parts)?,
                _ => return Ok(Some(operand)),
            }
        }
        Ok(None)
    }

    #[inline]
    fn postpone(&mut self, later: Later) -> Result<(), Fault> {
        *self.later.get_mut(self.depth).ok_or(Fault::TooDeep)? = Some(later);
        self.depth += 1;
        Ok(())
    }

    #[inline]
    fn postpone_current(&mut self) -> Result<(), Fault> {
        match core::mem::take(&mut self.current) {
            [] => Ok(()),
            rest => self.postpone(Later::Operands(rest)),
        }
    }

    /// Expects `operands` before everything else.
    #[inline]
    pub fn insert(&mut self, operands: &'static [Operand]) -> Result<(), Fault> {
        if !operands.is_empty() {
            self.postpone_current()?;
            self.current = operands;
        }
        Ok(())
    }

    /// Expects the parameters of a mask whose bits all have names.
    pub fn insert_mask(&mut self, kind: &'static OperandKind, mask: u32) -> Result<(), Fault> {
        if mask == 0 {
            return self.insert(kind.enumerant(0).map_or(&[], |none| none.parameters()));
        }
        self.postpone_current()?;
        self.postpone(Later::Bits(kind, mask))
    }

    /// Expects the operands of an extended instruction in place of the ids that the core allows
    /// there. A non-semantic one can have more ids than its grammar knows.
    pub fn insert_extended(
        &mut self,
        instruction: &'static Instruction,
        is_non_semantic: bool,
    ) -> Result<(), Fault> {
        if !is_non_semantic {
            (self.current, self.depth) = (&[], 0);
        }
        self.insert(instruction.operands())
    }

    /// Expects the operands of the instruction that a specialization constant applies.
    pub fn insert_operation(&mut self, operation: &'static Instruction) -> Result<(), Fault> {
        if operation.role() != Role::ConstantOperation {
            return Err(Fault::NotConstant(operation));
        }
        let is_own =
            |operand: &&Operand| matches!(operand.kind().category(), Category::ResultType | Category::Result);
        let operands = operation.operands();
        self.insert(&operands[operands.iter().take_while(is_own).count()..])
    }

    /// Ends the instruction. Fails if a required operand is missing.
    #[inline]
    pub fn finish(&mut self) -> Result<(), Fault> {
        while let Some(operand) = self.peek() {
            if operand.quantifier() == Quantifier::One {
                return Err(Fault::MissingOperand(operand));
            }
            self.current = &self.current[1..];
        }
        Ok(())
    }
}
