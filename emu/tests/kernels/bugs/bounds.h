// Accesses out of bounds.

BUG(read_past_the_end) {
  out[ID] = in[ID + bug]; // out of bounds | global_load | offset 1024 of argument 0 (in), which has 1024 bytes, ends 4 bytes past
}

BUG(write_past_the_end) {
  out[ID + bug] = 1; // out of bounds | global_store | offset 1024 of argument 1 (out), which has 1024 bytes, ends 4 bytes past
}

BUG(read_before_the_start) {
  out[ID] = in[(int)(ID - bug)]; // out of bounds | global_load | offset -4 of argument 0 (in), which has 1024 bytes, starts 4 bytes before
}

BUG(one_byte_too_far) {
  ((u8 *)out)[4 * ID + 3 + bug] = 1; // out of bounds | global_store | 1-byte write at offset 1024 of argument 1 (out), which has 1024 bytes, ends 1 byte past
}

BUG(wide_load_overhangs) {
  u32x4 four = *(const u32x4 *)(in + ID / 4 * 4 + bug); // out of bounds | global_load | 16-byte read at offset 1012 of argument 0 (in), which has 1024 bytes, ends 4 bytes past
  out[ID] = four.x + four.y + four.z + four.w;
}

BUG(uniform_load_past_the_end) {
  out[ID] = in[254 + GROUP + bug]; // out of bounds | s_load | offset 1024 of argument 0 (in)
}

BUG(atomic_past_the_end) {
  ADD(&out[ID + bug], 1); // out of bounds | global_atomic | 4-byte atomic at offset 1024 of argument 1 (out)
}

BUG(null_pointer) {
  const u32 *from = (const u32 *)((u64)in * (1 - bug));
  out[ID] = from[ID]; // out of bounds | _load | read at 0x0, which is in no buffer
}

CALLED void put(u32 *to, u32 value) {
  *to = value; // out of bounds | flat_store | ends 8 bytes past
}

BUG(write_in_a_callee) { put(out + ID + (ID == 255) * 2 * bug, in[ID]); }

BUG(descriptor_larger_than_its_buffer) {
  out[ID] = __builtin_amdgcn_raw_buffer_load_b32(BUFFER(in, 1024 << bug), 4 * ID + 4, 0, 0); // out of bounds | buffer_load | offset 1024 of argument 0 (in)
}

BUG(lds_write_past_the_end) {
  SHARED volatile u32 words[128];
  words[ITEM + bug] = 1; // out of bounds | ds_write ds_store | offset 512 of LDS, which has 512 bytes, ends 4 bytes past
}

BUG(lds_read_past_the_end) {
  SHARED u16 halves[128];
  halves[ITEM] = in[ID];
  BARRIER();
  out[ID] = halves[ITEM + bug]; // out of bounds | ds_read ds_load | 2-byte read at offset 256 of LDS, which has 256 bytes, ends 2 bytes past
}

BUG(scratch_write_past_the_end) {
  PRIVATE(own);
  own[ITEM % 8 + 16 * bug] = 1; // out of bounds | scratch_store buffer_store | offset 64 of scratch
}

BUG(scratch_read_past_the_end) {
  PRIVATE(own);
  own[ITEM % 8] = 1;
  out[ID] = own[ITEM % 8 + 16 * bug]; // out of bounds | scratch_load buffer_load | offset 64 of scratch
}
