// Values that were never written.

BUG(lds_half_filled) {
  SHARED u32 words[128];
  if (ITEM < 128 >> bug) words[ITEM] = in[ID];
  BARRIER();
  out[ID] = words[127 - ITEM]; // uninitialized | global_store | never-written LDS reaches global memory
}

BUG(lds_through_arithmetic) {
  SHARED volatile float reals[128];
  FIX(reals[ITEM] = 1);
  float scaled = reals[ITEM] * 3 + in[ID];
  ((float *)out)[ID] = scaled; // uninitialized | global_store | never-written LDS reaches global memory
}

BUG(lds_as_an_index) {
  SHARED volatile u32 indices[128];
  FIX(indices[ITEM] = ITEM);
  u32 index = indices[ITEM] % 256;
  out[ID] = in[index]; // uninitialized | global_load | never-written LDS reaches an address
}

BUG(lds_decides_a_branch) {
  SHARED volatile u32 flags[128];
  FIX(flags[ITEM] = 1);
  if (flags[ITEM] < 7) out[ID] = 1; // uninitialized | saveexec v_cmpx | never-written LDS reaches a branch
}

BUG(lds_one_byte_missing) {
  SHARED volatile u32 words[128];
  for (u32 byte = bug; byte < 4; byte++) ((LDS volatile u8 *)&words[ITEM])[byte] = 1;
  out[ID] = words[ITEM]; // uninitialized | global_store | never-written LDS reaches global memory
}

BUG(lds_sum_never_zeroed) {
  SHARED u32 sum;
  FIX(if (ITEM == 0) sum = 0);
  BARRIER();
  ADD(&sum, in[ID]);
  BARRIER();
  out[ID] = sum; // uninitialized | global_store | never-written LDS reaches global memory
}

BUG(lds_into_a_global_atomic) {
  SHARED volatile u32 counts[128];
  FIX(counts[ITEM] = 1);
  ADD(&out[ID], counts[ITEM]); // uninitialized | global_atomic | never-written LDS reaches global memory
}

BUG(scratch_partly_filled) {
  PRIVATE(own);
  for (u32 i = 0; i < 8 - bug; i++) own[i] = i;
  out[ID] = own[ITEM % 8]; // uninitialized | global_store | never-written scratch reaches global memory
}

BUG(scratch_as_an_index) {
  PRIVATE(own);
  FIX(own[ITEM % 8] = 3);
  u32 index = own[ITEM % 8] % 256;
  out[ID] = in[index]; // uninitialized | global_load | never-written scratch reaches an address
}

BUG(scratch_passed_through_lds) {
  SHARED u32 words[128];
  PRIVATE(own);
  FIX(own[ITEM % 8] = 3);
  words[ITEM] = own[ITEM % 8];
  BARRIER();
  out[ID] = words[127 - ITEM]; // uninitialized | global_store | never-written scratch reaches global memory
}

BUG(vector_register) {
  u32 value;
  FIX(__asm__ volatile("v_mov_b32 v20, 1" ::: "v20"));
  __asm__ volatile("v_not_b32 %0, v20" : "=v"(value)::"v20");
  out[ID] = value; // uninitialized | global_store | never-written register v20 reaches global memory
}

BUG(scalar_register_decides_a_branch) {
  FIX(__asm__ volatile("s_mov_b32 s40, 1" ::: "s40"));
  __asm__ volatile("s_cmp_eq_u32 s40, 5\n s_cbranch_scc1 1\n s_nop 0" ::: "s40", "scc"); // uninitialized | s_cbranch_scc1 | never-written register s40 reaches a branch
}

BUG(lane_that_was_inactive) {
  u32 value;
  if (ITEM % 32 < 32 >> bug) __asm__ volatile("v_mov_b32 v20, 1" ::: "v20");
  __asm__ volatile("s_nop 4\n v_readlane_b32 %0, v20, 31" : "=s"(value)::"v20");
  out[ID] = value; // uninitialized | global_store | never-written register v20 reaches global memory
}
