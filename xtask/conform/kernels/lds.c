// LDS and barriers.

KERNEL(lds_widths) {
  SHARED u8 bytes[BLOCK];
  SHARED short halves[BLOCK];
  SHARED u32 words[BLOCK];
  SHARED u64 longs[BLOCK];
  SHARED u32x3 triples[BLOCK];
  SHARED u32x4 quads[BLOCK];
  u32 x = in[ID], other = BLOCK - 1 - ITEM;
  bytes[ITEM] = x >> 16;
  halves[ITEM] = x >> 16;
  words[ITEM] = x;
  longs[ITEM] = (u64)x * x;
  triples[ITEM] = (u32x3){x, x >> 1, x >> 2};
  quads[ITEM] = (u32x4){x, x << 1, x << 2, x << 3};
  barrier();
  u32x3 triple = triples[other];
  u32x4 quad = quads[other];
  OUT(0) = bytes[other] + (signed char)bytes[ITEM];
  OUT(1) = halves[other] + (u16)halves[ITEM];
  OUT(2) = words[ITEM % 64] - words[ITEM % 64 + 64] + words[ITEM / 2] * words[ITEM / 2 + 3];
  OUT(3) = longs[other] >> 20;
  OUT(4) = (triple.x - triple.y) ^ triple.z;
  OUT(5) = (quad.x - quad.y) ^ (quad.z + quad.w);
}

KERNEL(lds_scan) {
  SHARED u32 sums[BLOCK];
  sums[ITEM] = in[ID];
  for (u32 step = 1; step < BLOCK; step *= 2) {
    barrier();
    u32 left = ITEM >= step ? sums[ITEM - step] : 0;
    barrier();
    sums[ITEM] += left;
  }
  OUT(0) = sums[ITEM];
}

KERNEL(lds_sort) {
  SHARED u32 keys[BLOCK];
  keys[ITEM] = in[ID];
  for (u32 round = 0; round < BLOCK; round++) {
    barrier();
    if (ITEM % 2 == round % 2 && ITEM + 1 < BLOCK && keys[ITEM] > keys[ITEM + 1]) {
      u32 larger = keys[ITEM];
      keys[ITEM] = keys[ITEM + 1];
      keys[ITEM + 1] = larger;
    }
  }
  barrier();
  OUT(0) = keys[ITEM];
}

// The launch gives it a word for each work-item, after the static LDS.
extern LDS u32 dynamic[];

KERNEL(lds_dynamic) {
  SHARED u32 fixed[BLOCK];
  fixed[ITEM] = in[ID];
  dynamic[ITEM] = in[ID] >> 3;
  barrier();
  OUT(0) = fixed[(ITEM + 1) % BLOCK] + dynamic[(ITEM + 70) % BLOCK];
}

CALLED void add_through(u32 *pointer, u32 value) { *pointer += value; }

// One flat instruction reaches LDS, scratch and global memory, lane by lane.
KERNEL(flat_apertures) {
  SHARED u32 local[BLOCK];
  u32 own = 2, x = in[ID];
  local[ITEM] = 1;
  OUT(2) = 3;
  add_through(x % 3 == 0 ? (u32 *)&local[ITEM] : x % 3 == 1 ? &own : &OUT(2), x);
  OUT(0) = local[ITEM];
  OUT(1) = own;
}

// A barrier does not wait for waves that have ended.
KERNEL(barrier_after_exit) {
  SHARED u32 words[128];
  if (ITEM >= 128) return;
  words[ITEM] = in[ID];
  barrier();
  OUT(0) = words[127 - ITEM];
}

KERNEL(barrier_orders_global_memory) {
  OUT(0) = in[ID] + 1;
  barrier();
  OUT(1) = out[GROUP * BLOCK + BLOCK - 1 - ITEM];
}

#ifdef __GFX12__

// The first 64 work-items are one team and the rest another. Each team passes its words round from wave to wave, at its
// own barrier. The second team does so twice as often.
KERNEL(named_barriers) {
  SHARED __amdgpu_named_workgroup_barrier_t first, second;
  SHARED u32 words[4][BLOCK];
  u32 team = __builtin_amdgcn_readfirstlane(ITEM >= 64), start = team * 64, size = team ? BLOCK - 64 : 64, x = in[ID];
  void *own = team ? (void *)&second : (void *)&first;
  if (ITEM - start < WAVE) __builtin_amdgcn_s_barrier_init(own, size / WAVE);
  __builtin_amdgcn_s_barrier_join(own);
  barrier();
  for (u32 round = 0; round < 2 + 2 * team; round++) {
    words[round][ITEM] = x;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier_signal_var(own, size / WAVE);
    __builtin_amdgcn_s_barrier_wait(1);
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    x = words[round][start + (ITEM - start + 45) % size] + 1;
  }
  OUT(0) = x;
}

#endif
