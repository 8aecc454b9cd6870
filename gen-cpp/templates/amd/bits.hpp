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

/// Walks a chain of probes. Each compares fixed bits, and takes opcode bits as the key to its slots.
inline Found find(const Architecture& tables, u16 first_probe, const Words& words) {
  const u64 head = words[0] | u64{words[1]} << 32, tail = words[2] | u64{words[3]} << 32;
  for (std::size_t next = first_probe; next != kNone; next = tables.probes[next].has_next ? next + 1 : kNone) {
    const Probe& probe = tables.probes[next];
    const u32 offset = (words[probe.key_dword] >> probe.key_shift & probe.key_mask) - probe.first_key;
    const bool is_fixed = (head & probe.mask) == probe.value && (tail & probe.tail_mask) == probe.tail_value;
    const u16 form = is_fixed && offset < probe.slots.count ? run(tables.slots, probe.slots)[offset] : kNone;
    if (form == kNone) continue;
    // Adding carries into the top bit of each watched run whose other bits differ.
    const u64 differing = head ^ probe.watched, carried = (differing & probe.watched_rest) + probe.watched_rest;
    if (probe.plain_dwords && !(probe.watched_tops & ~(carried | differing))) return {form, kNone, probe.plain_dwords};
    const auto tests = run(tables.tests, tables.encodings[tables.forms[form].encoding].condition);
    const auto holds = [&](const Test& test) { return passes(tables, test, get(tables, test.field, words)); };
    if (!std::all_of(tests.begin(), tests.end(), holds)) continue;
    const u16 partner = find(tables, probe.partners, words).form;
    if (probe.partners == kNone || partner != kNone) return measure(tables, form, partner, words);
  }
  return {};
}

inline Found find(const Architecture& tables, const Words& words) {
  return find(tables, tables.roots[words[0] >> 23], words);
}

}  // namespace detail
