/* The rows of the tables. A number in one is a value or the index of a row in another table. */

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t i64;
typedef isakit_span Span;

enum {
  /* The index that stands for no row, and the same as lists of numbers spell it. */
  kNone = 0xffff, kNo = kNone,
  /* The dwords of the longest instruction. */
  kDwords = ISAKIT_MAX_SIZE / 4,
  /* In OperandRow.half, what stands for none and for the top bit of the register. Others are bits of OP_SEL. */
  kNoHalf = 255, kTopBit = 254,
  kNoShortcut = 255, kNoBit = 255,
  /* The rank of the second half of a dual issue. */
  kSecondHalf = 255,
  /* A source is named by its code: its 9-bit encoding, plus kAccumulatorBit for an accumulator. */
  kFirstVector = 256, kAccumulatorBit = 512,
  /* In a short encoding, the bit of a vector register's number that picks its high half. */
  kHighHalf = 128
};

/* The bits of KindRow.accepted. */
enum { Takes_Scalar = 1, Takes_Vector = 2, Takes_Accumulator = 4, Takes_Constant = 8, Takes_Literal = 16 };

/* OperandRow.read_as. The other names with this prefix are the classes of instructions. */
enum { Class_Code, Class_Immediate, Class_Literal };
enum {
  Meaning_Scalar, Meaning_Named, Meaning_Vector, Meaning_Accumulator, Meaning_Rising, Meaning_Falling, Meaning_Float,
  Meaning_Literal, Meaning_Special
};
enum {
  Operator_Number, Operator_Field, Operator_WaveSize, Operator_Add, Operator_Subtract, Operator_Multiply, Operator_Divide,
  Operator_And, Operator_Or, Operator_Equal, Operator_NotEqual, Operator_Less, Operator_If, Operator_Popcount, Operator_Pick
};

typedef isakit_processor ProcessorRow;
typedef isakit_enumerant EnumerantRow;
typedef isakit_piece PieceRow;
typedef struct NameRow { const char* text; } NameRow;
typedef struct NumberRow { u32 value; } NumberRow;
typedef struct OpcodeRow { const char* mnemonic; Span forms; u16 group; u8 flags; } OpcodeRow;
typedef struct FormRow { u16 opcode; u8 encoding; u16 number, shape; } FormRow;
typedef struct ShapeRow { Span operands; u8 explicit_count, slot, literal_dwords; Span selectors; u8 shortcut; u16 step; } ShapeRow;
typedef struct OperandRow {
  const char* name;
  u8 kind;
  u16 format;
  u8 read_as;
  u16 field, bias;
  u8 half;
  bool is_read;
  u16 value, bits, is_written;
} OperandRow;
typedef struct SelectorRow { u16 field; u32 value; u8 dwords; } SelectorRow;
typedef struct FormulaRow { u8 applies; u32 number; Span arguments; } FormulaRow;
typedef struct EncodingRow { const char* name; u8 dwords; Span fields, views, identifier, condition, opcode_fields; } EncodingRow;
typedef struct TestRow { u16 field; bool is_one_of; Span values; } TestRow;
typedef struct FieldRow { const char* name; u8 bits; Span pieces; u32 flipped; } FieldRow;
typedef struct KindRow { const char* name; u8 accepted; Span enumerants, sub_fields; } KindRow;
typedef struct SubFieldRow { u16 field; Span enumerants; } SubFieldRow;
typedef struct SourceRow { u16 code, count; u8 meaning; const char* name; u64 number; } SourceRow;
typedef struct KeyRow { u8 shift; u32 mask, first_slot; } KeyRow;
typedef struct ShortcutRow { u64 near_mask, near_value, excluded, selecting, tops, lows; u8 shift, dwords; } ShortcutRow;

/* The rows of effects. `when` is a formula, and so are `bytes`, `offset`, `count`, and the last four of a use. */

typedef struct EffectsRow { Span uses; u16 behavior; } EffectsRow;
typedef struct BehaviorRow { u8 sort, flow; Span accesses, raises, waits, properties; } BehaviorRow;
typedef struct UseRow { u16 operand; bool is_write; u8 role; bool crosses_lanes, is_indexed; u16 bytes, is_conditional, first, count; } UseRow;
typedef struct MemoryAccessRow { u16 when; u8 space, access; u16 bytes, offset; u8 signed_bits; } MemoryAccessRow;
typedef struct RaiseRow { u16 when; u8 counter; bool in_order, guards_sources; } RaiseRow;
typedef struct WaitRow { u16 when; u8 counter; u16 count; } WaitRow;
typedef struct HeldPropertyRow { u16 when; u8 property; } HeldPropertyRow;

/* The rows that assembly formats are lowered to. */

enum {
  Op_Text, Op_Is, Op_IsNot, Op_Among, Op_Wave, Op_Decimal, Op_Digits, Op_PlusOne, Op_Signed, Op_Hex, Op_SignedHex, Op_Small,
  Op_Branch, Op_Names, Op_Operand, Op_Width, Op_Sequence, Op_Choice, Op_List, Op_NonEmptyList, Op_Paired, Op_Bank,
  Op_ScalarRead, Op_Reject, Op_Msbs, Op_Values, Op_Symbolic, Op_Ignored, Op_Demand, Op_Given, Op_Apart, Op_Peek
};
enum { Type_B32, Type_I64, Type_F64, Type_I16, Type_F16, Type_Bf16, Type_PackedF16, Type_PackedBf16, Type_DoubledF16 };

/* The bits of SyntaxOperand.accepts and SyntaxSource.sort. */
enum {
  Sort_Vector = 1, Sort_Accumulator = 2, Sort_Scalar = 4, Sort_M0 = 8, Sort_Exec = 16, Sort_Special = 32,
  Sort_Constant = 128, Sort_Literal = 256, Sort_Absent = 1024
};
/* The bits of SyntaxOperand.flags. */
enum { Flag_Counted = 1, Flag_Even = 2, Flag_HalfInNumber = 4, Flag_ShowsLow = 8, Flag_ShowsHigh = 16, Flag_FoldsSigns = 32 };

typedef struct SyntaxFormat {
  u16 body, defaults, opcode;
  u8 dwords;
  u16 mnemonic, suffix;
  bool shows_suffix;
  u8 scalar_limit, rank;
} SyntaxFormat;
typedef struct SyntaxNode { u8 op; u16 first; u32 second; } SyntaxNode;
typedef struct SyntaxPiece { u8 offset, width, place; bool is_inverted, has_next; } SyntaxPiece;
typedef struct SyntaxTest { u64 mask, high_mask, value, high_value; } SyntaxTest;
typedef struct SyntaxOperand {
  u16 bits, base, accepts;
  u8 dwords_in_wave32, dwords_in_wave64, position, reads_as, half, negate, absolute, flags, literal_sizes, msb;
} SyntaxOperand;
typedef struct SyntaxNamed { u32 value; u16 name; } SyntaxNamed;
typedef struct SyntaxSource { u16 name, code, count; u8 number; u16 sort; } SyntaxSource;
typedef struct SyntaxFloat { u16 code, half, brain; u32 single; u64 full; } SyntaxFloat;
typedef struct SyntaxText { const char* text; } SyntaxText;

typedef struct Syntax {
  ISAKIT_ROWS(u16) forms;
  ISAKIT_ROWS(SyntaxFormat) formats;
  ISAKIT_ROWS(SyntaxNode) nodes;
  ISAKIT_ROWS(u16) children;
  ISAKIT_ROWS(SyntaxPiece) pieces;
  ISAKIT_ROWS(SyntaxTest) tests;
  ISAKIT_ROWS(SyntaxOperand) operands;
  ISAKIT_ROWS(SyntaxNamed) names;
  ISAKIT_ROWS(SyntaxSource) sources;
  ISAKIT_ROWS(SyntaxFloat) floats;
  ISAKIT_ROWS(SyntaxText) strings;
  ISAKIT_ROWS(u16) suffixes;
  ISAKIT_ROWS(u16) mnemonics;
  ISAKIT_ROWS(u16) buckets;
  ISAKIT_ROWS(SyntaxNamed) aliases;
} Syntax;

struct isakit_architecture {
  const char* name;
  const char* title;
  /* The default first. */
  ISAKIT_ROWS(WaveSize) wave_sizes;
  ISAKIT_ROWS(ProcessorRow) processors;
  ISAKIT_ROWS(NameRow) features;
  ISAKIT_ROWS(OpcodeRow) opcodes;
  ISAKIT_ROWS(EnumerantRow) aliases;
  ISAKIT_ROWS(u16) by_name;
  ISAKIT_ROWS(FormRow) forms;
  ISAKIT_ROWS(ShapeRow) shapes;
  ISAKIT_ROWS(OperandRow) operands;
  ISAKIT_ROWS(SelectorRow) selectors;
  ISAKIT_ROWS(FormulaRow) formulas;
  ISAKIT_ROWS(EncodingRow) encodings;
  ISAKIT_ROWS(TestRow) tests;
  ISAKIT_ROWS(NumberRow) values;
  ISAKIT_ROWS(FieldRow) fields;
  ISAKIT_ROWS(PieceRow) pieces;
  ISAKIT_ROWS(KindRow) kinds;
  ISAKIT_ROWS(SubFieldRow) sub_fields;
  ISAKIT_ROWS(EnumerantRow) enumerants;
  ISAKIT_ROWS(SourceRow) sources;
  ISAKIT_ROWS(NameRow) names;
  ISAKIT_ROWS(u16) links;
  ISAKIT_ROWS(u16) roots;
  ISAKIT_ROWS(u16) partner_keys;
  ISAKIT_ROWS(KeyRow) keys;
  ISAKIT_ROWS(u16) slots;
  ISAKIT_ROWS(ShortcutRow) shortcuts;
  ISAKIT_ROWS(u16) form_effects;
  ISAKIT_ROWS(EffectsRow) effects;
  ISAKIT_ROWS(BehaviorRow) behaviors;
  ISAKIT_ROWS(UseRow) uses;
  ISAKIT_ROWS(MemoryAccessRow) accesses;
  ISAKIT_ROWS(RaiseRow) raises;
  ISAKIT_ROWS(WaitRow) waits;
  ISAKIT_ROWS(HeldPropertyRow) properties;
  Syntax syntax;
};

typedef isakit_architecture Tables;
