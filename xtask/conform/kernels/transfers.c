// CDNA 5's transposed loads, asynchronous transfers and tensors.

#if defined(__gfx1250__) || defined(__gfx1251__)

typedef int i32x2 __attribute__((ext_vector_type(2)));
typedef int i32x3 __attribute__((ext_vector_type(3)));
typedef int i32x4 __attribute__((ext_vector_type(4)));
typedef int i32x8 __attribute__((ext_vector_type(8)));
typedef short i16x8 __attribute__((ext_vector_type(8)));

// The start of `in` is a matrix of 16 rows, column after column, with 32 bytes for each column. Each lane points to the
// part that the manual's figure gives it. The first rows of `out` come from memory, and the next from a copy in LDS.
#define TRANSPOSED(bits, suffix, type, words, column, byte)                                            \
  KERNEL(transposed_##bits) {                                                                          \
    SHARED __attribute__((aligned(16))) u32 copy[256];                                                 \
    for (u32 at = ITEM; at < 256; at += BLOCK) copy[at] = in[at];                                      \
    barrier();                                                                                         \
    u32 lane = LANE, at = (column) * 8 + (byte) / 4;                                                   \
    union { type loaded; u32 word[4]; } far, near;                                                     \
    far.loaded = __builtin_amdgcn_global_load_tr##bits##_##suffix((GLOBAL type *)(in + at));           \
    near.loaded = __builtin_amdgcn_ds_load_tr##bits##_##suffix((LDS type *)(copy + at));               \
    for (u32 word = 0; word < words; word++) OUT(word) = far.word[word], OUT(words + word) = near.word[word]; \
  }

TRANSPOSED(16, b128_v8i16, i16x8, 4, lane / 16 * 8 + lane % 8, lane / 8 % 2 * 16)
TRANSPOSED(8, b64_v2i32, i32x2, 2, lane / 8 * 4 + lane % 4, lane / 4 % 2 * 8)
TRANSPOSED(6, b96_v3i32, i32x3, 3, lane / 16 * 16 + lane / 4 % 2 * 8 + lane / 8 % 2 * 4 + lane % 4, 0)
TRANSPOSED(4, b64_v2i32, i32x2, 2, lane / 8 % 2 * 16 + lane / 16 * 8 + lane % 8, 0)

// Each row of LDS gets the workgroup's words in pieces of another size. The offset counts at both ends.
KERNEL(asynchronous_loads) {
  SHARED __attribute__((aligned(16))) int words[4][BLOCK];
  GLOBAL int *own = (GLOBAL int *)in + GROUP * BLOCK;
  for (u32 at = ITEM; at < 4 * BLOCK; at += BLOCK)
    __builtin_amdgcn_global_load_async_to_lds_b8((GLOBAL char *)own + at, (LDS char *)words[0] + at, 0, 0);
  __builtin_amdgcn_global_load_async_to_lds_b32(own + ITEM - 2, words[1] + ITEM - 2, 8, 0);
  if (ITEM < BLOCK / 2)
    __builtin_amdgcn_global_load_async_to_lds_b64((GLOBAL i32x2 *)own + ITEM, (LDS i32x2 *)words[2] + (ITEM ^ 1), 0, 0);
  if (ITEM < BLOCK / 4)
    __builtin_amdgcn_global_load_async_to_lds_b128((GLOBAL i32x4 *)own + ITEM, (LDS i32x4 *)words[3] + (ITEM ^ 1), 0, 0);
  __builtin_amdgcn_s_wait_asynccnt(0);
  barrier();
  for (u32 row = 0; row < 4; row++) OUT(row) = words[row][BLOCK - 1 - ITEM];
}

KERNEL(asynchronous_stores) {
  SHARED __attribute__((aligned(16))) int words[BLOCK];
  words[BLOCK - 1 - ITEM] = in[ID];
  barrier();
  GLOBAL int *own = (GLOBAL int *)out + GROUP * BLOCK;
  enum { ROW = GRID * BLOCK };
  __builtin_amdgcn_global_store_async_from_lds_b8((GLOBAL char *)(own + ITEM), (LDS char *)(words + ITEM), 1, 0);
  __builtin_amdgcn_global_store_async_from_lds_b32(own + ROW + ITEM, words + ITEM, 0, 0);
  if (ITEM < BLOCK / 2)
    __builtin_amdgcn_global_store_async_from_lds_b64((GLOBAL i32x2 *)(own + 2 * ROW) + ITEM, (LDS i32x2 *)words + (ITEM ^ 1), 0, 0);
  if (ITEM < BLOCK / 4)
    __builtin_amdgcn_global_store_async_from_lds_b128((GLOBAL i32x4 *)(own + 3 * ROW) + ITEM, (LDS i32x4 *)words + (ITEM ^ 1), 0, 0);
  __builtin_amdgcn_s_wait_asynccnt(0);
}

// The first group of a tensor's descriptor.
INLINE i32x4 tensor_ends(const void *global, LDS void *lds, u32 flags) {
  return (i32x4){1 | flags, (u32)(u64)lds, (u64)global, (u64)global >> 32 | 2u << 30};
}

// The second group. The sizes are in elements, and each fits 16 bits.
struct tensor { u32 flags, width, height, tile[3], strides[2]; };
INLINE i32x8 tensor_shape(struct tensor it) {
  return (i32x8){it.flags, it.width << 16, it.height << 16, it.tile[0] << 16, it.tile[1] | it.tile[2] << 16,
                 it.strides[0], it.strides[1] << 16, 0};
}

#define ELEMENTS_OF(bytes) (__builtin_ctz(bytes) << 16)
#define PADDED(interval, words) (1 << 20 | (__builtin_ctz(interval) - 1) << 22 | ((words) - 1) << 25)
#define GATHERS (1u << 31)
#define IS_FIRST_WAVE (__builtin_amdgcn_readfirstlane(ITEM) == 0)

// A tile of 16 by 8 words overhangs a matrix of 13 by 6 with a stride of 20. In LDS, 3 words follow each row untouched.
KERNEL(tensor_load) {
  SHARED u32 words[BLOCK];
  words[ITEM] = 7;
  barrier();
  if (IS_FIRST_WAVE) {
    struct tensor matrix = {ELEMENTS_OF(4) | PADDED(16, 3), 13, 6, {16, 8, 0}, {20, 0}};
    __builtin_amdgcn_tensor_load_to_lds_d2(tensor_ends(in + GROUP * BLOCK, words, 0), tensor_shape(matrix), 0);
    __builtin_amdgcn_s_wait_tensorcnt(0);
  }
  barrier();
  OUT(0) = words[ITEM];
}

// Six listed rows of 32 words, of which the last lies outside the matrix.
KERNEL(tensor_gather) {
  SHARED u32 words[BLOCK];
  if (IS_FIRST_WAVE) {
    struct tensor matrix = {ELEMENTS_OF(4), 32, 14, {32, 6, 0}, {40, 0}};
    i32x4 rows = {GROUP | 3 << 16, 3 | 8 << 16, 13 | 14 << 16, 0};
    __builtin_amdgcn_tensor_load_to_lds(tensor_ends(in, words, GATHERS), tensor_shape(matrix), rows, (i32x4){}, 0);
    __builtin_amdgcn_s_wait_tensorcnt(0);
  }
  barrier();
  OUT(0) = words[ITEM];
}

// A tile of 16 by 6 by 4 halves goes to a tensor of 14 by 6 by 3, whose planes are the rows of `out`.
KERNEL(tensor_store) {
  SHARED u32 words[BLOCK];
  words[ITEM] = in[ID];
  barrier();
  if (IS_FIRST_WAVE) {
    struct tensor box = {ELEMENTS_OF(2), 14, 6, {16, 6, 4}, {64, 2 * GRID * BLOCK}};
    i32x4 planes = {3};
    __builtin_amdgcn_tensor_store_from_lds(tensor_ends(out + GROUP * BLOCK, words, 0), tensor_shape(box), planes, (i32x4){}, 0);
    __builtin_amdgcn_s_wait_tensorcnt(0);
  }
}

#endif
