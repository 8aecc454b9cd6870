namespace detail {

using namespace rows;

inline u32 get(const Architecture& tables, u16 field, const Words& words) {
  u32 value = tables.fields[field].flipped;
  for (const Piece& piece : run(tables.pieces, tables.fields[field].pieces))
    value ^= (words[piece.dword] >> piece.shift & piece.mask) << piece.position;
  return value;
}

/// Stores what fits of `value`, and tells whether all did.
inline bool set(const Architecture& tables, u16 field, Words& words, u32 value) {
  for (const Piece& piece : run(tables.pieces, tables.fields[field].pieces)) {
    const u32 stored = (value ^ tables.fields[field].flipped) >> piece.position & piece.mask;
    words[piece.dword] = (words[piece.dword] & ~(piece.mask << piece.shift)) | stored << piece.shift;
  }
  return get(tables, field, words) == value;
}

inline u16 find_field(const Architecture& tables, const Encoding& encoding, std::string_view name) {
  for (Span span : {encoding.fields, encoding.views})
    for (u16 field : run(tables.links, span))
      if (name == tables.fields[field].name) return field;
  return kNone;
}

inline bool passes(const Architecture& tables, const Test& test, u32 value) {
  for (const Number& listed : run(tables.values, test.values))
    if (listed.value == value) return test.is_one_of;
  return !test.is_one_of;
}

inline u32 evaluate(const Architecture& tables, u16 index, const Words& words, WaveSize wave_size) {
  const Formula& formula = tables.formulas[index];
  const auto argument = [&](u64 position) -> u32 {
    if (position >= formula.arguments.count) return 0;
    return evaluate(tables, run(tables.links, formula.arguments)[static_cast<u16>(position)], words, wave_size);
  };
  const u32 a = argument(0), b = argument(1);
  switch (formula.applies) {
    case Operator::Number: return formula.number;
    case Operator::Field: return get(tables, static_cast<u16>(formula.number), words);
    case Operator::WaveSize: return static_cast<u32>(wave_size);
    case Operator::Add: return a + b;
    case Operator::Subtract: return a > b ? a - b : 0;
    case Operator::Multiply: return a * b;
    case Operator::Divide: return b ? a / b : 0;
    case Operator::And: return a & b;
    case Operator::Or: return a | b;
    case Operator::Equal: return a == b;
    case Operator::NotEqual: return a != b;
    case Operator::Less: return a < b;
    case Operator::If: return a ? b : argument(2);
    case Operator::Popcount: return static_cast<u32>(std::bitset<32>(a).count());
    case Operator::Pick: return argument(u64{a} + 1);
  }
  return 0;
}

/// A form, the other half of a dual issue, and the length in dwords.
struct Found {
  u16 form = kNone, partner = kNone;
  u8 dwords = 0;
};

inline u8 literal_dwords(const Architecture& tables, u16 form, const Words& words) {
  if (form == kNone) return 0;
  const Shape& shape = tables.shapes[tables.forms[form].shape];
  u8 dwords = shape.literal_dwords;
  for (const Selector& selector : run(tables.selectors, shape.selectors))
    if (get(tables, selector.field, words) == selector.value) dwords = std::max<u8>(dwords, selector.dwords);
  return dwords;
}

inline Found measure(const Architecture& tables, u16 form, u16 partner, const Words& words) {
  const u8 literal = std::max<u8>(literal_dwords(tables, form, words), literal_dwords(tables, partner, words));
  return {form, partner, static_cast<u8>(tables.encodings[tables.forms[form].encoding].dwords + literal)};
}

inline bool is_of_form(const Architecture& tables, const Form& form, const Words& words) {
  const Encoding& encoding = tables.encodings[form.encoding];
  for (Span span : {encoding.condition, encoding.identifier})
    for (const Test& test : run(tables.tests, span))
      if (!passes(tables, test, get(tables, test.field, words))) return false;
  const auto fields = run(tables.links, encoding.opcode_fields);
  return !fields.size() || get(tables, fields[tables.shapes[form.shape].slot], words) == form.number;
}

/// The first form to try.
inline u16 slot(const Architecture& tables, u16 key, const Words& words) {
  const Key& row = tables.keys[key];
  return tables.slots[row.first_slot + (words[0] >> row.shift & row.mask)];
}

inline u16 search(const Architecture& tables, u16 form, const Words& words) {
  while (form != kNone && !is_of_form(tables, tables.forms[form], words)) {
    const u16 step = tables.shapes[tables.forms[form].shape].step;
    form = step ? static_cast<u16>(form + step) : kNone;
  }
  return form;
}

/// The top nine bits pick a key, and the key picks the first of a chain of forms that begin alike.
inline Found find(const Architecture& tables, const Words& words) {
  const u16 first = slot(tables, tables.roots[words[0] >> 23], words);
  const u8 index = first == kNone ? kNoShortcut : tables.shapes[tables.forms[first].shape].shortcut;
  if (index != kNoShortcut) {
    const Shortcut& shortcut = tables.shortcuts[index];
    const u64 head = words[0] | u64{words[1]} << 32, differing = head ^ shortcut.selecting;
    // Subtracting 1 sets the top bit of a source field, where that was clear, only if it equals the selector.
    const bool has_literal = (differing - shortcut.lows) & ~differing & shortcut.tops;
    if ((head & shortcut.near_mask) != shortcut.near_value) return {first, kNone, static_cast<u8>(shortcut.dwords + has_literal)};
  }
  const u16 form = search(tables, first, words);
  if (form == kNone) return {};
  const u16 key = tables.partner_keys[tables.forms[form].encoding];
  const u16 partner = key == kNone ? kNone : search(tables, slot(tables, key, words), words);
  return key != kNone && partner == kNone ? Found{} : measure(tables, form, partner, words);
}

}  // namespace detail
