//! Splits a module into instructions.

use super::ids::{Context, Ids};
use super::{Fault, IdTable, Instruction, MAGIC_NUMBER, Op, Operands, ReadError, SpirvVersion, Tables};

/// The words of a SPIR-V module. Reading it allocates nothing, and copies none of it.
///
/// ```
/// use isakit_isa::spirv::{IdInfo, Module, Op, Value};
///
/// // %1 = OpTypeInt 64 1, and %2 = OpConstant %1 -2
/// let words = [0x0723_0203, 0x1_0600, 0, 3, 0, 0x4_0015, 1, 64, 1, 0x5_002b, 1, 2, !1, !0];
/// let module = Module::new(&words)?;
/// let mut constants = 0;
/// for instruction in module.instructions([IdInfo::default(); 3]) {
///     let instruction = instruction?;
///     for operand in instruction.operands() {
///         if let (Op::Constant, Value::Number(number)) = (instruction.opcode(), operand?.value) {
///             assert_eq!(number.to_i64(), Some(-2));
///             constants += 1;
///         }
///     }
/// }
/// assert_eq!(constants, 1);
/// # Ok::<(), isakit_isa::spirv::ReadError>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Module<'a> {
    words: &'a [u32],
    tables: Tables,
}

impl<'a> Module<'a> {
    /// How many words come before the first instruction.
    pub const HEADER_WORDS: usize = 5;

    /// Checks the header. The words must be in the host's byte order.
    pub fn new(words: &'a [u32]) -> Result<Self, ReadError> {
        Self::with_tables(words, Tables::default())
    }

    /// Like [`Module::new`], but with the given grammars instead of the built-in ones.
    pub fn with_tables(words: &'a [u32], tables: Tables) -> Result<Self, ReadError> {
        let (offset, fault) = match *words {
            [magic, ..] if magic == MAGIC_NUMBER.swap_bytes() => (0, Fault::OtherByteOrder),
            [magic, ..] if magic != MAGIC_NUMBER => (0, Fault::NoMagicNumber),
            [_, word, _, _, _, ..] => match SpirvVersion::from_word(word) {
                version if version.word() == word && tables.describes(version) => {
                    return Ok(Self { words, tables });
                }
                _ => (1, Fault::Version { word, newest: tables.version() }),
            },
            _ => (words.len(), Fault::ShortHeader),
        };
        Err(ReadError { offset, instruction: None, fault })
    }

    /// The version of SPIR-V that it states.
    pub fn version(&self) -> SpirvVersion {
        SpirvVersion::from_word(self.words[1])
    }

    /// The id of the tool that made it in the upper half, and that tool's version in the lower.
    pub fn generator(&self) -> u32 {
        self.words[2]
    }

    /// A number that, in a valid module, is above every id.
    pub fn bound(&self) -> u32 {
        self.words[3]
    }

    /// The last word of the header, which is reserved.
    pub fn schema(&self) -> u32 {
        self.words[4]
    }

    /// Its instructions, up to the first fault.
    ///
    /// How wide a literal is, and which set an extended instruction is from, depends on earlier
    /// instructions. The iterator notes that in `ids`, which needs a default item for each id below the
    /// [bound](Self::bound). An array, a slice or a `Vec` will do.
    pub fn instructions<T: IdTable>(&self, ids: T) -> Instructions<'a, T> {
        Instructions { words: self.words, offset: Self::HEADER_WORDS, ids: Ids::new(ids, self.tables) }
    }
}

/// The iterator of [`Module::instructions`].
#[derive(Debug, Clone)]
pub struct Instructions<'a, T> {
    words: &'a [u32],
    offset: usize,
    ids: Ids<T>,
}

impl<'a, T: IdTable> Iterator for Instructions<'a, T> {
    type Item = Result<ModuleInstruction<'a>, ReadError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let offset = self.offset;
        let first = *self.words.get(offset)?;
        let info = self.ids.tables().core().instruction(first & 0xffff);
        let read = self.read(first, info);
        self.offset = read.as_ref().map_or(usize::MAX, |instruction| offset + instruction.words.len());
        Some(read.map_err(|fault| ReadError { offset, instruction: info.map(|info| (info, offset)), fault }))
    }
}

impl<T: IdTable> core::iter::FusedIterator for Instructions<'_, T> {}

impl<'a, T: IdTable> Instructions<'a, T> {
    #[inline]
    fn read(
        &mut self,
        first: u32,
        info: Option<&'static Instruction>,
    ) -> Result<ModuleInstruction<'a>, Fault> {
        let (count, rest) = ((first >> 16) as usize, &self.words[self.offset..]);
        let words = rest.get(..count).ok_or(Fault::PastTheEnd { count, left: rest.len() })?;
        let operands = words.get(1..).ok_or(Fault::NoWords)?;
        let context = match info {
            Some(info) => self.ids.define(info, operands)?,
            None => self.ids.skip_unknown(),
        };
        Ok(ModuleInstruction { offset: self.offset, words, info, context })
    }
}

/// An instruction in a module. Its operands are read, and checked, only when they are asked for.
#[derive(Debug, Clone, Copy)]
pub struct ModuleInstruction<'a> {
    offset: usize,
    words: &'a [u32],
    info: Option<&'static Instruction>,
    pub(super) context: Context,
}

impl<'a> ModuleInstruction<'a> {
    /// The position of its first word in the module.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// All its words. The first holds their count and the opcode.
    #[inline]
    pub fn words(&self) -> &'a [u32] {
        self.words
    }

    /// Its opcode.
    #[inline]
    pub fn opcode(&self) -> Op {
        Op(self.words[0] & 0xffff)
    }

    /// What the grammar says of its opcode, unless that is unknown.
    #[inline]
    pub fn info(&self) -> Option<&'static Instruction> {
        self.info
    }

    /// The id that it defines, if it has one and its opcode is known.
    #[inline]
    pub fn result(&self) -> Option<u32> {
        Some(self.context.result).filter(|&id| id != 0)
    }

    /// The id of the type of its result, if it has one and its opcode is known.
    #[inline]
    pub fn result_type(&self) -> Option<u32> {
        Some(self.context.result_type).filter(|&id| id != 0)
    }

    /// Its operands in the order of their words, up to the first fault.
    #[inline]
    pub fn operands(&self) -> Operands<'a> {
        Operands::new(*self)
    }
}
