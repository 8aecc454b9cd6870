// Kernels for the tests of launching, scheduling and faults.

#include "common.h"

#define ID (GROUP * __builtin_amdgcn_workgroup_size_x() + ITEM)
#define TILE 16

KERNEL vector_add(const float *a, const float *b, float *sum, u32 count) {
  u32 i = ID;
  if (i < count) sum[i] = a[i] + b[i];
}

KERNEL matrix_multiply(const float *a, const float *b, float *product, u32 size) {
  u32 row = __builtin_amdgcn_workgroup_id_y() * __builtin_amdgcn_workgroup_size_y() + __builtin_amdgcn_workitem_id_y();
  u32 column = ID;
  if (row >= size || column >= size) return;
  float sum = 0;
  for (u32 k = 0; k < size; k++) sum += a[row * size + k] * b[k * size + column];
  product[row * size + column] = sum;
}

// `size` is a multiple of TILE, and a workgroup is one tile.
KERNEL tiled_multiply(const float *a, const float *b, float *product, u32 size) {
  SHARED float left[TILE][TILE], right[TILE][TILE];
  u32 x = ITEM, y = __builtin_amdgcn_workitem_id_y();
  u32 row = __builtin_amdgcn_workgroup_id_y() * TILE + y, column = GROUP * TILE + x;
  float sum = 0;
  for (u32 start = 0; start < size; start += TILE) {
    left[y][x] = a[row * size + start + x];
    right[y][x] = b[(start + y) * size + column];
    BARRIER();
    for (u32 k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
    BARRIER();
  }
  product[row * size + column] = sum;
}

// Each work-item writes its six ids, four bits each, at its position in the whole grid.
KERNEL ids(u32 *out) {
  u32 item[] = {ITEM, __builtin_amdgcn_workitem_id_y(), __builtin_amdgcn_workitem_id_z()};
  u32 group[] = {GROUP, __builtin_amdgcn_workgroup_id_y(), __builtin_amdgcn_workgroup_id_z()};
  u32 block[] = {__builtin_amdgcn_workgroup_size_x(), __builtin_amdgcn_workgroup_size_y(), __builtin_amdgcn_workgroup_size_z()};
  u32 grid[] = {__builtin_amdgcn_grid_size_x(), __builtin_amdgcn_grid_size_y(), __builtin_amdgcn_grid_size_z()};
  u32 position = 0, packed = 0;
  for (int axis = 2; axis >= 0; axis--) {
    position = position * grid[axis] + group[axis] * block[axis] + item[axis];
    packed = packed << 8 | group[axis] << 4 | item[axis];
  }
  out[position] = packed;
}

KERNEL by_value(u64 *out, u8 small, u64 large, u16 medium, double real) { *out = small + large + medium + (u64)real; }

EXPORTED u32 table[4] = {10, 20, 30, 40};
EXPORTED u32 *chosen = &table[2];
EXPORTED u32 total;

KERNEL globals(void) { ADD(&total, table[ITEM % 4] + *chosen); }

extern LDS u32 dynamic[];

KERNEL reverse(u32 *data) {
  SHARED u32 last;
  if (ITEM == 0) last = __builtin_amdgcn_workgroup_size_x() - 1;
  dynamic[ITEM] = data[ITEM];
  BARRIER();
  data[ITEM] = dynamic[last - ITEM];
}

CALLED u32 fibonacci(u32 n) {
  volatile u32 kept = n;
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(kept - 2);
}

KERNEL recursion(u32 *out, u32 depth) { out[ITEM] = fibonacci(depth + ITEM % 8); }

KERNEL histogram(const u32 *in, u32 *bins) { ADD(&bins[in[ID] % 16], 1); }

// Each workgroup waits for the one after it, which starts later.
KERNEL chain_of_groups(u32 *flags, u32 *values, u32 last) {
  if (ITEM != 0) return;
  u32 value = 0;
  if (GROUP != last) {
    while (!LOAD(&flags[GROUP + 1], __ATOMIC_ACQUIRE)) {}
    value = values[GROUP + 1];
  }
  values[GROUP] = value + 1;
  STORE(&flags[GROUP], 1, __ATOMIC_RELEASE);
}

// The first wave waits for the last, through LDS.
KERNEL chain_of_waves(u32 *out) {
  SHARED u32 flag, message;
  if (ITEM == 0) flag = 0;
  BARRIER();
  if (ITEM == 127) {
    message = 42;
    __scoped_atomic_store_n(&flag, 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_WRKGRP);
  }
  IN_ORDER();
  if (ITEM == 0) {
    while (!__scoped_atomic_load_n(&flag, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_WRKGRP)) {}
    *out = message;
  }
}

KERNEL locked_counter(u32 *lock, u32 *counter) {
  if (ITEM % 64 != 0) return;
  while (SWAP(lock, 1, __ATOMIC_ACQUIRE)) {}
  *counter += 1;
  STORE(lock, 0, __ATOMIC_RELEASE);
}

// Only the first 40 bytes are in the buffers' range.
KERNEL ranged_copy(const u32 *in, u32 *out, u32 *seen) {
  u32 value = __builtin_amdgcn_raw_buffer_load_b32(BUFFER(in, 40), 4 * ITEM, 0, 0);
  __builtin_amdgcn_raw_buffer_store_b32(value + 1, BUFFER(out, 40), 4 * ITEM, 0, 0);
  seen[ITEM] = value;
}

KERNEL trap(u32 item) {
  if (ID == item) __builtin_trap();
}

KERNEL illegal(void) { __asm__ volatile(".long 0xffffffff"); }

KERNEL wild_jump(void (*function)(void)) { function(); }

KERNEL forever(void) {
  for (;;) __asm__ volatile("s_nop 0");
}

#ifdef __GFX12__
// The second wave waits at the barrier without signaling it.
KERNEL deadlock(void) {
  if (__builtin_amdgcn_readfirstlane(ITEM) == 0) __builtin_amdgcn_s_barrier_signal(-1);
  __builtin_amdgcn_s_barrier_wait(-1);
}

KERNEL image(void) { __asm__ volatile("image_load v0, v0, s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_1D"); }
#endif
