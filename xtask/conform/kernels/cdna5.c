// What CDNA 5 adds, apart from matrices and transfers.

#if defined(__gfx1250__) || defined(__gfx1251__)

typedef __bf16 bf16x2 __attribute__((ext_vector_type(2)));
typedef float f32x2 __attribute__((ext_vector_type(2)));

KERNEL(large_lds) {
  SHARED u32 words[BLOCK * 400];
  words[ITEM * 400 + 399] = in[ID];
  barrier();
  OUT(0) = words[(BLOCK - 1 - ITEM) * 400 + 399];
}

KERNEL(group_permutes) {
  u32 x = in[ID];
  OUT(0) = __builtin_amdgcn_permlane_bcast(x, 11, 8);
  OUT(1) = __builtin_amdgcn_permlane_up(x, 3, 16);
  OUT(2) = __builtin_amdgcn_permlane_down(x, in[0] % 8, 4);
  OUT(3) = __builtin_amdgcn_permlane_xor(x, 5, 32);
  OUT(4) = __builtin_amdgcn_ds_bpermute(__builtin_amdgcn_permlane_idx_gen(x, 8), x);
  OUT(5) = __builtin_amdgcn_permlane16_swap(~x, x, 0, 0)[0];
}

KERNEL(long_integers) {
  u64 x = (u64)in[ID] << 32 | in[ID ^ 1], y = x * 0x9e3779b97f4a7c15;
  OUT(0) = y >> 32;
  OUT(1) = (x + 0x123456789abcdef) >> 32;
  OUT(2) = (x - y) >> 32;
  OUT(3) = x < y ? x : y;
  OUT(4) = (long)x > (long)y ? x : y;
}

// Small whole numbers, so that every result is exact.
KERNEL(packed_floats) {
  u32 x = in[ID];
  f32x2 a = {x & 7, x >> 3 & 7}, b = {x >> 6 & 7, x >> 9 & 7};
  bf16x2 c = __builtin_convertvector(a, bf16x2), d = __builtin_convertvector(b, bf16x2);
  f32x2 wide = __builtin_elementwise_fma(a, b.yx, -a) * (float)(in[0] & 7);
  bf16x2 narrow = __builtin_elementwise_fma(c, d.yx, -c), larger = __builtin_elementwise_max(c, d);
  OUT(0) = (int)wide.x;
  OUT(1) = (int)wide.y;
  OUT(2) = (int)narrow.x;
  OUT(3) = (int)narrow.y;
  OUT(4) = (int)larger.y;
  OUT(5) = (int)(__builtin_amdgcn_tanhf((float)(x % 4096) / 512 - 4) * 65536);
}

KERNEL(table_lookups) {
  u64 table = (u64)in[1] << 32 | in[0];
  u32x2 choices = {in[ID], ~in[ID]};
  OUT(0) = __builtin_amdgcn_perm_pk16_b4_u4(in[2], in[0], choices)[1];
  OUT(1) = __builtin_amdgcn_perm_pk16_b6_u4(in[2], table, choices)[2];
  OUT(2) = __builtin_amdgcn_perm_pk16_b8_u4((u64)in[3] << 32 | in[2], table, choices)[3];
}

KERNEL(signed_offsets) {
  const GLOBAL u32 *last = (const GLOBAL u32 *)in + GRID * BLOCK - 1;
  int back = -(int)(in[ID] % (GRID * BLOCK));
  __builtin_amdgcn_global_prefetch(last + back, 0);
  OUT(0) = last[back];
  OUT(1) = __builtin_amdgcn_global_load_monitor_b32((GLOBAL int *)last + back, 0);
}

// Constants whose low words are not zero take 64-bit literals.
KERNEL(long_literals) {
  u64 moved, sum, scalar;
  double product = in[ID];
  asm("v_mov_b64 %0, 0xfedcba9876543210" : "=v"(moved));
  asm("v_add_nc_u64 %0, 0x1fffffffd, %1" : "=v"(sum) : "v"((u64)in[ID]));
  asm("v_mul_f64 %0, 0x3fd5555555555555, %0" : "+v"(product));
  asm("s_mul_u64 %0, %1, 0x123456789abcdef1" : "=s"(scalar) : "s"((u64)(u32)__builtin_amdgcn_readfirstlane(in[0])));
  u64 all[] = {moved, sum, __builtin_bit_cast(u64, product), scalar};
  for (u32 at = 0; at < 4; at++) OUT(2 * at) = all[at], OUT(2 * at + 1) = all[at] >> 32;
}

// VOPD3. The registers are named, because the sources of the two halves must lie in different banks.
KERNEL(long_dual_issue) {
  u32 x = in[ID], y = in[ID ^ 1], chosen, mixed, shifted;
  float a = x & 255, b = x >> 8 & 255, c = x >> 16 & 255, first, second;
  double wide = x;
  asm("v_dual_fma_f32 v20, -v10, v11, v12 :: v_dual_fma_f32 v22, v11, v12, -v10"
      : "=&{v20}"(first), "=&{v22}"(second) : "{v10}"(a), "{v11}"(b), "{v12}"(c));
  asm("v_dual_cndmask_b32 v20, v10, v11, %2 :: v_dual_bitop2_b32 v21, v11, v10 bitop3:0x10"
      : "=&{v20}"(chosen), "=&{v21}"(mixed) : "s"(0x0ff0c3a5), "{v10}"(x), "{v11}"(y));
  // The second half overwrites a source of the first.
  asm("v_dual_add_f64 v[12:13], v[12:13], -v[16:17] :: v_dual_ashrrev_i32 v16, v10, v11"
      : "+{v[12:13]}"(wide), "={v16}"(shifted) : "{v[16:17]}"((double)y), "{v10}"(x), "{v11}"(y));
  OUT(0) = (int)first;
  OUT(1) = (int)second;
  OUT(2) = chosen;
  OUT(3) = mixed;
  OUT(4) = (long)wide;
  OUT(5) = shifted;
}

// All 800 words are loaded before the first is used, so at -O2 they reach past v768. Only a workgroup of one wave may
// have so many registers.
__attribute__((amdgpu_flat_work_group_size(WAVE, WAVE))) KERNEL(high_registers) {
  enum { COUNT = 200 };
  u32 id = GROUP * WAVE + ITEM, x = in[id];
  u32x4 held[COUNT];
#pragma unroll
  for (u32 at = 0; at < COUNT; at++) held[at] = ((volatile GLOBAL u32x4 *)in)[ITEM + at % 101];
#pragma unroll
  for (int at = COUNT - 1; at >= 0; at--) x = (x * held[at].x + held[at].y) ^ (held[at].z & held[at].w);
  out[id] = x;
}

// The whole grid is one cluster. Each workgroup reads what the next one wrote, and all load the same words together.
KERNEL(clusters) {
  SHARED int shared[BLOCK];
  enum { EVERY_GROUP = (1 << GRID) - 1 };
  OUT(0) = ~in[ID];
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "cluster");
  __builtin_amdgcn_s_cluster_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "cluster");
  OUT(1) = out[(ID + BLOCK) % (GRID * BLOCK)];
  OUT(2) = __builtin_amdgcn_cluster_id_x() << 12 | __builtin_amdgcn_cluster_workgroup_id_x() << 8 |
           __builtin_amdgcn_cluster_workgroup_max_id_x() << 4 | __builtin_amdgcn_cluster_workgroup_flat_id();
  OUT(3) = __builtin_amdgcn_cluster_load_b32((GLOBAL int *)in + ITEM, 0, EVERY_GROUP);
  __builtin_amdgcn_cluster_load_async_to_lds_b32((GLOBAL int *)in + BLOCK + ITEM, shared + ITEM, 0, 0, EVERY_GROUP);
  __builtin_amdgcn_s_wait_asynccnt(0);
  OUT(4) = shared[ITEM];
}

#endif
