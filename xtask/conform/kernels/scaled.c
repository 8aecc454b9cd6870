// CDNA 5's matrix instructions, and its conversions with a shared scale. The numbers and formats are those of matrix.c.

#if defined(__gfx1250__) || defined(__gfx1251__)

// Fills a lane's part of 16 rows or columns from `first` on. The halves of the wave take turns with `run` elements.
CALLED void fill_in_turns(u32 *words, const u32 *in, enum matrix matrix, enum format format, u32 first, u32 depth,
                          u32 run, u32 lane) {
  for (u32 word = 0; word <= depth / 2 * BITS(format) / 32; word++) words[word] = 0;
  for (u32 item = 0; item < depth / 2; item++) {
    u32 k = (item / run * 2 + lane / 16) * run + item % run;
    put(words, item * BITS(format), format, element(in, matrix, (first + lane % 16) * depth + k));
  }
}

// Each half of the wave has the positions for one half of a sparse row.
CALLED u64 positions_by_halves(const u32 *in, u32 depth, u32 lane) {
  u64 index = 0;
  for (u32 four = 0; four < depth / 8; four++)
    index |= (u64)positions(in, lane % 16 * depth / 4 + lane / 16 * depth / 8 + four) << four * 4;
  return index;
}

// The scales of a row of A or a column of B, a byte each: 1, 2 or 4. `one` is the code of 1, and `step` doubles it.
CALLED u64 scales(const u32 *in, enum matrix matrix, u32 line, u32 one, u32 step) {
  u64 all = 0;
  for (u32 at = 0; at < 8; at++)
    all |= (u64)(one + step * ((element(in, POSITIONS, matrix * 256 + line * 8 + at) + 3) % 3)) << at * 8;
  return all;
}
#define E8M0(matrix, line) scales(in, matrix, line, 127, 1)
#define E5M3(matrix, line) scales(in, matrix, line, 15 << 3, 8)
#define E4M3(matrix, line) scales(in, matrix, line, 7 << 3, 8)

// Which element of C and D a lane's item is.
CALLED u32 sum_place(u32 item, u32 lane) { return (item / 8 * 16 + lane / 16 * 8 + item % 8) * 16 + lane % 16; }

// Clang 22 leaves out the `v_nop`s between a product and a dual issue that overwrites its registers.
#define AWAIT(d) ({ asm volatile(".rept 8\nv_nop\n.endr" : "+v"(d)); __builtin_amdgcn_sched_barrier(0); })

// The kernel's name gives its reference the shape, and how many elements share a scale. `call` gives D.
#define TILE(name, rows, depth, sparsity, shared, in_a, run_a, in_b, run_b, in_c, in_d, call)         \
  KERNEL(tile_##rows##_##depth##_##sparsity##_##shared##_##name) {                                    \
    if (ID >= WAVE) return;                                                                           \
    __attribute__((aligned(128))) u32 a[17] = {}, b[17] = {}, c_words[17] = {};                       \
    for (u32 row = 0; row < rows; row += 16) fill_in_turns(a + row / 2, in, A, in_a, row, depth / sparsity, run_a, ITEM); \
    fill_in_turns(b, in, B, in_b, 0, depth, run_b, ITEM);                                             \
    for (u32 item = 0; item < rows / 2; item++)                                                       \
      put(c_words, item * BITS(in_c), in_c, element(in, C, sum_place(item, ITEM)));                   \
    auto c = AS(rows / 2 * BITS(in_c), c_words);                                                      \
    auto d = call;                                                                                    \
    AWAIT(d);                                                                                         \
    *(typeof(d) *)c_words = d;                                                                        \
    for (u32 item = 0; item < rows / 2; item++) out[sum_place(item, ITEM)] = get(c_words, item * BITS(in_d), in_d); \
  }

#define DENSE(name, depth, run, in_a, in_b, in_c, in_d, ...) \
  TILE(wmma_##name, 16, depth, 1, 0, in_a, run, in_b, run, in_c, in_d, __builtin_amdgcn_wmma_##name(__VA_ARGS__, false, false))
#define DENSE_16(name, in_ab, in_c, in_d) DENSE(name, 32, 8, in_ab, in_ab, in_c, in_d, false, AS(256, a), false, AS(256, b), 0, c)
#define DENSE_8(name, depth, in_a, in_b, in_c) DENSE(name, depth, 8, in_a, in_b, in_c, in_c, AS(depth * 4, a), AS(depth * 4, b), 0, c)

DENSE(f32_16x16x4_f32, 4, 2, F32, F32, F32, F32, false, AS(64, a), false, AS(64, b), 0, c)
DENSE(i32_16x16x64_iu8, 64, 8, I8, I8, I32, I32, true, AS(256, a), true, AS(256, b), c)
DENSE_16(f32_16x16x32_f16, F16, F32, F32)
DENSE_16(f32_16x16x32_bf16, BF16, F32, F32)
DENSE_16(f16_16x16x32_f16, F16, F16, F16)
DENSE_16(bf16_16x16x32_bf16, BF16, BF16, BF16)
DENSE_16(bf16f32_16x16x32_bf16, BF16, F32, BF16)
DENSE_8(f32_16x16x64_fp8_bf8, 64, FP8, BF8, F32)
DENSE_8(f16_16x16x64_bf8_bf8, 64, BF8, BF8, F16)
DENSE_8(f32_16x16x128_bf8_fp8, 128, BF8, FP8, F32)
DENSE_8(f16_16x16x128_fp8_fp8, 128, FP8, FP8, F16)

#define SPARSE_16(name, in_ab, in_c)                                                                  \
  TILE(swmmac_##name, 16, 64, 2, 0, in_ab, 8, in_ab, 16, in_c, in_c,                                  \
       __builtin_amdgcn_swmmac_##name(false, AS(256, a), false, AS(512, b), c, positions_by_halves(in, 64, ITEM), false, false))

SPARSE_16(f32_16x16x64_f16, F16, F32)
SPARSE_16(f32_16x16x64_bf16, BF16, F32)
SPARSE_16(f16_16x16x64_f16, F16, F16)
SPARSE_16(bf16_16x16x64_bf16, BF16, BF16)

// Clang 22's builtins for these take only 32 of the 64 bits of positions. The layout is rocjitsu's; see docs/cdna5.md.
#define SPARSE_8(name, in_a, in_b, in_c, modifiers)                                                   \
  TILE(swmmac_##name, 16, 128, 2, 0, in_a, 16, in_b, 32, in_c, in_c, ({                               \
         asm("v_swmmac_" #name " %0, %1, %2, %3 " modifiers "\n.rept 8\nv_nop\n.endr"                 \
             : "+v"(c) : "v"(AS(256, a)), "v"(AS(512, b)), "v"(positions_by_halves(in, 128, ITEM)));  \
         c;                                                                                           \
       }))

SPARSE_8(f32_16x16x128_fp8_bf8, FP8, BF8, F32, "")
SPARSE_8(f16_16x16x128_bf8_fp8, BF8, FP8, F16, "")
SPARSE_8(i32_16x16x128_iu8, I8, I8, I32, "neg_lo:[1,1,0]")

enum { CODE_FP8, CODE_BF8, CODE_FP6, CODE_BF6, CODE_FP4 };
enum { CODE_E8M0, CODE_E5M3, CODE_E4M3 };
#define RUN(format) (BITS(format) == 8 ? 16 : 32)
#define MIXED(name, shared, in_a, in_b, ...)                                                          \
  TILE(wmma_##name##_##in_a##_##in_b, 16, 128, 1, shared, in_a, RUN(in_a), in_b, RUN(in_b), F32, F32, \
       __builtin_amdgcn_wmma_##name(CODE_##in_a, AS(512, a), CODE_##in_b, AS(512, b), 0, c __VA_OPT__(,) __VA_ARGS__))
// The scales of A are in the lower half of the wave, and those of B in the upper. The other lanes have wrong ones.
#define SCALES(for_a, for_b) 0, CODE_##for_a, for_a(A, ITEM), 1, CODE_##for_b, for_b(B, ITEM ^ 16), false, false

MIXED(f32_16x16x128_f8f6f4, 0, FP8, BF6)
MIXED(f32_16x16x128_f8f6f4, 0, FP4, FP6)
MIXED(scale_f32_16x16x128_f8f6f4, 32, BF8, FP4, SCALES(E8M0, E4M3))
MIXED(scale_f32_16x16x128_f8f6f4, 32, FP6, FP8, SCALES(E8M0, E8M0))
MIXED(scale16_f32_16x16x128_f8f6f4, 16, FP4, BF8, SCALES(E5M3, E8M0))
MIXED(scale16_f32_16x16x128_f8f6f4, 16, BF6, FP6, SCALES(E8M0, E8M0))

#define TALL(name, shared, ...)                                                                       \
  TILE(wmma_##name, 32, 128, 1, shared, FP4, 32, FP4, 32, F32, F32,                                   \
       __builtin_amdgcn_wmma_##name(AS(512, a), AS(256, b), 0, c __VA_OPT__(,) __VA_ARGS__))

TALL(f32_32x16x128_f4, 0)
TALL(scale_f32_32x16x128_f4, 32, SCALES(E8M0, E8M0))
TALL(scale16_f32_32x16x128_f4, 16, SCALES(E4M3, E4M3))

// A row of `out` gets a hash of the widened values, as `f32`.
#define WIDEN(row, name, count, packed, choice)                                                       \
  {                                                                                                   \
    auto wide = __builtin_amdgcn_cvt_scale_pk##count##_##name(packed, scale, choice);                 \
    u32 hash = 0;                                                                                     \
    for (u32 at = 0; at < count; at++) hash = hash * 31 + __builtin_rotateleft32(__builtin_bit_cast(u32, (float)wide[at]), 16); \
    OUT(row) = hash;                                                                                  \
  }

// The scales go from 1/8 to 16. Bytes lose their exponent's top bit, so that none is infinite or a NaN.
KERNEL(scaled_widening) {
  u32 x = in[ID], scale = (x >> 1 & 0x07070707) + 0x7c7c7c7c;
  u32x3 codes = {x, x * 3, x * 5};
  u32x2 bytes = codes.xy & 0xbfbfbfbf;
  WIDEN(0, f32_fp8, 8, bytes, 0)
  WIDEN(1, f16_bf8, 8, bytes, 1)
  WIDEN(2, bf16_fp8, 8, bytes, 4)
  WIDEN(3, f32_fp4, 8, x, 0)
  WIDEN(4, f16_fp4, 8, x, 1)
  WIDEN(5, bf16_fp6, 16, codes, 0)
  WIDEN(6, f32_bf6, 16, codes, 1)
}

#define VECTOR(type, count) type __attribute__((ext_vector_type(count)))
#define NARROW(name, type, count) \
  __builtin_amdgcn_cvt_scalef32_pk##count##_##name(__builtin_convertvector(*(VECTOR(float, count) *)&values, VECTOR(type, count)), scale)

// Multiples of 1/16 from -8 to 8, which every wide type holds, are divided by 2, 4, 8 or 16 and rounded.
KERNEL(scaled_narrowing) {
  u32 x = in[ID];
  VECTOR(float, 16) values;
  for (u32 at = 0; at < 16; at++) values[at] = (signed char)(x >> at) / 16.0f;
  float scale = 2 << (x >> 30);
  u32x2 fp8 = NARROW(fp8_f32, float, 8), bf8 = NARROW(bf8_f16, _Float16, 8);
  u32x3 fp6 = NARROW(fp6_bf16, __bf16, 16), bf6 = NARROW(bf6_f32, float, 16);
  u32 all[] = {fp8.x, fp8.y, bf8.x, bf8.y, NARROW(fp4_bf16, __bf16, 8), fp6.x + fp6.y + fp6.z, bf6.x + bf6.y + bf6.z};
  for (u32 row = 0; row < 7; row++) OUT(row) = all[row];
}

#endif
