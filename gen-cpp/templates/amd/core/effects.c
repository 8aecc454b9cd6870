/* What an instruction does besides computing: its registers, memory, counters and control flow. */

ISAKIT_LOCAL const EffectsRow* effects_of(const Tables* tables, size_t form) { return &tables->effects.data[tables->form_effects.data[form]]; }
ISAKIT_LOCAL const BehaviorRow* behavior_of(const Tables* tables, size_t form) { return &tables->behaviors.data[effects_of(tables, form)->behavior]; }

ISAKIT_LOCAL u32 evaluate_or(const isakit_instruction* instruction, u16 formula, u32 otherwise) {
  return formula == kNone ? otherwise : evaluate(instruction, formula);
}

/* Narrows the registers of a use to those that its row picks, and tells whether any are left. */
ISAKIT_LOCAL bool pick_registers(const isakit_instruction* half, const UseRow* row, isakit_use* use) {
  use->value.number += evaluate_or(half, row->first, 0);
  use->value.count = evaluate_or(half, row->count, use->value.count) & 0xff;
  if (use->value.half == ISAKIT_LOW_HALF) use->bytes &= ISAKIT_BYTES_LOW;
  if (use->value.half == ISAKIT_HIGH_HALF) use->bytes &= ISAKIT_BYTES_HIGH;
  return use->value.number <= 0xff && use->value.count > 0 && use->bytes != 0;
}

/* Works out a use, and tells whether the instruction has it. */
ISAKIT_LOCAL bool find_use(const isakit_instruction* half, const UseRow* row, isakit_use* use) {
  const OperandRow* operand = &half->architecture->operands.data[row->operand];
  use->bytes = (u8)(evaluate(half, row->bytes) & ISAKIT_BYTES_WHOLE);
  if (use->bytes == 0) return false;
  use->value = operand_value(half, operand);
  use->operand = operand->name;
  use->is_write = row->is_write;
  use->role = (isakit_role)row->role;
  use->is_conditional = row->is_write && (row->is_indexed || evaluate_or(half, row->is_conditional, 0));
  use->crosses_lanes = row->crosses_lanes;
  use->is_indexed = row->is_indexed;
  if (is_register(&use->value)) return pick_registers(half, row, use);
  return use->value.kind == ISAKIT_VALUE_SPECIAL && strcmp(use->value.name, "null") != 0;
}

ISAKIT_PUBLIC bool isakit_kills(const isakit_use* use) { return use->is_write && use->bytes == ISAKIT_BYTES_WHOLE && !use->is_conditional; }

/* For a write that does not kill, the read that stands for what it leaves. */
ISAKIT_LOCAL isakit_use kept_by(isakit_use use) {
  use.bytes = (u8)(ISAKIT_BYTES_WHOLE & ~(use.is_conditional ? 0 : use.bytes));
  if (use.value.half != ISAKIT_WHOLE)
    use.value.half = use.bytes == ISAKIT_BYTES_LOW ? ISAKIT_LOW_HALF : use.bytes == ISAKIT_BYTES_HIGH ? ISAKIT_HIGH_HALF : ISAKIT_WHOLE;
  use.is_write = use.is_conditional = false;
  use.role = ISAKIT_ROLE_KEPT;
  return use;
}

/* The operand under a node of a format that has any of the `marked` bits, or null. */
ISAKIT_LOCAL const SyntaxOperand* operand_with(const Syntax* syntax, const SyntaxNode* node, const u32* marked) {
  const u32 none[kDwords] = {0};
  const SyntaxOperand* found = NULL;
  if (node->op == Op_Operand) {
    found = &syntax->operands.data[node->first];
    return operand_code(syntax, found, marked) != operand_code(syntax, found, none) ? found : NULL;
  }
  for (size_t index = 0; !found && (node->op == Op_Sequence || node->op == Op_Choice) && index < node->second; ++index)
    found = operand_with(syntax, child_node(syntax, node, index), marked);
  return found;
}

/* What `msbs` adds to the number of the vector register in the operand called `name`. */
ISAKIT_LOCAL u32 high_part(const isakit_instruction* half, const char* name, u8 msbs) {
  const Syntax* syntax = &half->architecture->syntax;
  const SyntaxFormat* format = format_of(syntax, half->form);
  u32 marked[kDwords] = {0};
  size_t position = 0;
  if (!format || !isakit_find_operand(half, name, &position) || operand_row(half, position)->field == kNone) return 0;
  put_field(half->architecture, operand_row(half, position)->field, marked, UINT32_MAX);
  const SyntaxOperand* operand = operand_with(syntax, &syntax->nodes.data[format->body], marked);
  return operand && operand->msb != kNoBit ? ((u32)msbs >> operand->msb & 3) << 8 : 0;
}

/* The cursor has two steps for each row of both halves: one for what a write keeps, and one for the use itself. */
ISAKIT_PUBLIC bool isakit_next_use_under(const isakit_instruction* instruction, uint8_t msbs, size_t* cursor, isakit_use* use) {
  const Tables* tables = instruction->architecture;
  const size_t own_count = effects_of(tables, instruction->form)->uses.count;
  for (size_t index = *cursor / 2;; *cursor = 2 * ++index) {
    isakit_instruction half = *instruction;
    isakit_use found;
    if (index >= own_count && !isakit_paired(instruction, &half)) return false;
    const Span uses = effects_of(tables, half.form)->uses;
    const size_t position = index < own_count ? index : index - own_count;
    if (position >= uses.count) return false;
    if (!find_use(&half, &tables->uses.data[linked(tables, uses, position)], &found)) continue;
    if (msbs && found.value.kind == ISAKIT_VALUE_VECTOR) found.value.number += high_part(&half, found.operand, msbs);
    const bool gives_kept = *cursor % 2 == 0 && found.is_write && !isakit_kills(&found);
    *use = gives_kept ? kept_by(found) : found;
    *cursor = 2 * index + (gives_kept ? 1 : 2);
    return true;
  }
}

ISAKIT_PUBLIC bool isakit_next_use(const isakit_instruction* instruction, size_t* cursor, isakit_use* use) {
  return isakit_next_use_under(instruction, 0, cursor, use);
}

ISAKIT_PUBLIC bool isakit_next_access(const isakit_instruction* instruction, size_t* cursor, isakit_memory_access* access) {
  for (const Span rows = behavior_of(instruction->architecture, instruction->form)->accesses; *cursor < rows.count;) {
    const MemoryAccessRow* row = &instruction->architecture->accesses.data[rows.first + (*cursor)++];
    if (!evaluate(instruction, row->when)) continue;
    const u32 mask = ones(row->signed_bits ? row->signed_bits : 32u);
    access->space = (isakit_space)row->space;
    access->access = (isakit_access)row->access;
    access->bytes = evaluate(instruction, row->bytes);
    access->offset = (int32_t)sign_extended(evaluate(instruction, row->offset) & mask, mask);
    return true;
  }
  return false;
}

ISAKIT_PUBLIC bool isakit_next_raise(const isakit_instruction* instruction, size_t* cursor, isakit_raise* raised) {
  for (const Span rows = behavior_of(instruction->architecture, instruction->form)->raises; *cursor < rows.count;) {
    const RaiseRow* row = &instruction->architecture->raises.data[rows.first + (*cursor)++];
    if (!evaluate(instruction, row->when)) continue;
    raised->counter = (isakit_counter)row->counter;
    raised->in_order = row->in_order;
    raised->guards_sources = row->guards_sources;
    return true;
  }
  return false;
}

ISAKIT_PUBLIC bool isakit_next_wait(const isakit_instruction* instruction, size_t* cursor, isakit_wait* awaited) {
  for (const Span rows = behavior_of(instruction->architecture, instruction->form)->waits; *cursor < rows.count;) {
    const WaitRow* row = &instruction->architecture->waits.data[rows.first + (*cursor)++];
    if (!evaluate(instruction, row->when)) continue;
    awaited->counter = (isakit_counter)row->counter;
    awaited->count = evaluate(instruction, row->count);
    return true;
  }
  return false;
}

ISAKIT_PUBLIC bool isakit_next_property(const isakit_instruction* instruction, size_t* cursor, isakit_property* property) {
  for (const Span rows = behavior_of(instruction->architecture, instruction->form)->properties; *cursor < rows.count;) {
    const HeldPropertyRow* row = &instruction->architecture->properties.data[rows.first + (*cursor)++];
    if (!evaluate(instruction, row->when)) continue;
    *property = (isakit_property)row->property;
    return true;
  }
  return false;
}

ISAKIT_PUBLIC bool isakit_has_property(const isakit_instruction* instruction, isakit_property property) {
  isakit_property own = property;
  for (size_t cursor = 0; isakit_next_property(instruction, &cursor, &own);)
    if (own == property) return true;
  return false;
}

ISAKIT_PUBLIC isakit_flow isakit_flow_of(const Tables* tables, size_t opcode) {
  return opcode < tables->opcodes.count ? (isakit_flow)behavior_of(tables, tables->opcodes.data[opcode].forms.first)->flow : ISAKIT_FLOW_TRAP;
}

ISAKIT_PUBLIC isakit_class isakit_class_of(const Tables* tables, size_t opcode) {
  return opcode < tables->opcodes.count ? (isakit_class)behavior_of(tables, tables->opcodes.data[opcode].forms.first)->sort : ISAKIT_CLASS_UNKNOWN;
}

ISAKIT_PUBLIC bool isakit_has_effects(const Tables* tables) {
  for (size_t index = 0; index < tables->behaviors.count; ++index)
    if (tables->behaviors.data[index].sort == Class_Unknown) return false;
  return true;
}

ISAKIT_PUBLIC const char* isakit_register_name(const Tables* tables, const isakit_value* value, isakit_name* name) {
  Writer out = {name->text, sizeof name->text - 1, 0};
  const SourceRow* run = value->kind == ISAKIT_VALUE_SCALAR ? run_of(tables, (u32)value->number) : NULL;
  if (run && *run->name) {
    put(&out, run->name);
    if (run->meaning == Meaning_Scalar) put_decimal(&out, value->number - run->code + run->number);
  } else if (is_register(value)) {
    put(&out, value->kind == ISAKIT_VALUE_SCALAR ? "s" : value->kind == ISAKIT_VALUE_VECTOR ? "v" : "a");
    put_decimal(&out, value->number);
  } else if (value->kind == ISAKIT_VALUE_SPECIAL && value->name) {
    put(&out, value->name);
  }
  finish(&out);
  return name->text;
}
