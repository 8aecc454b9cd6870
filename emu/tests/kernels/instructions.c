// Memory, control and cross-lane instructions that compilers seldom emit. Each kernel is one wave.
//
// A case starts with the lane's number in v20, 100 more in v21, 7 in v22 and four times the number in v23.
// s[40:41] points to `in`, whose byte k is k modulo 256, and s[44:47] describes it as a raw buffer.
// Word k of LDS is 1000 + k. What the case leaves in v22 goes to `out`.

#include "common.h"

#ifdef __GFX12__
#define WAIT "\n s_wait_loadcnt_dscnt 0\n s_wait_kmcnt 0\n"
#define NO_OFFSET "null"
#else
#define WAIT "\n s_waitcnt 0\n"
#define NO_OFFSET "0"
#endif

#ifdef __GFX9__
#define RAW "0x00020000"
#define ALL_LANES "s_mov_b64 exec, -1\n"
#define ADD32 "v_add_u32"
#else
#define RAW "0x31014000"
#define ALL_LANES "s_mov_b32 exec_lo, -1\n"
#define ADD32 "v_add_nc_u32"
#endif

#define CASE(name, text)                                                                               \
  KERNEL name(const u32 *in, u32 *out) {                                                               \
    SHARED u32 words[256];                                                                             \
    for (u32 k = ITEM; k < 256; k += __builtin_amdgcn_wavefrontsize()) words[k] = 1000 + k;            \
    u32 result;                                                                                        \
    __asm__ volatile(WAIT "v_mov_b32 v20, %1\n v_mov_b32 v21, %2\n v_mov_b32 v22, 7\n"                 \
                     "v_lshlrev_b32 v23, 2, v20\n s_mov_b64 s[40:41], %3\n s_mov_b64 s[44:45], %3\n"   \
                     "s_mov_b32 s46, 1024\n s_mov_b32 s47, " RAW "\n" text WAIT ALL_LANES              \
                     "v_mov_b32 %0, v22"                                                               \
                     : "=v"(result)                                                                    \
                     : "v"(ITEM), "v"(ITEM + 100), "s"(in), "s"(words)                                 \
                     : "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "s40", "s41", "s42",    \
                       "s43", "s44", "s45", "s46", "s47", "vcc", "scc", "memory");                     \
    out[ITEM] = result;                                                                                \
  }

#define SHOW_S42 WAIT "v_mov_b32 v22, s42"

// Loads and stores

CASE(signed_byte, "global_load_sbyte v22, v20, s[40:41] offset:120")
CASE(negative_offset, ADD32 " v23, 8, v23\n global_load_dword v22, v23, s[40:41] offset:-7")
CASE(lds_pair_over_its_address, "v_mov_b32 v22, v23\n ds_read2st64_b32 v[22:23], v22 offset0:1 offset1:2" WAIT ADD32 " v22, v22, v23")
CASE(lds_high_half, "v_lshlrev_b32 v21, 16, v21\n ds_write_b16_d16_hi v23, v21 offset:2\n ds_read_b32 v22, v23")
CASE(lds_by_lane_number, "s_mov_b32 m0, 8\n s_nop 0\n ds_read_addtid_b32 v22 offset:4")
CASE(lds_out_of_range, "ds_read_b32 v22, v23 offset:1000")
CASE(scalar_buffer, "s_mov_b32 s46, 12\n s_buffer_load_dwordx2 s[42:43], s[44:47], 8" WAIT "s_add_u32 s42, s42, s43" SHOW_S42)
CASE(scalar_offset_register, "s_mov_b32 s42, 16\n s_load_dword s42, s[40:41], s42" SHOW_S42)
CASE(buffer_range_by_dword, "s_mov_b32 s46, 40\n buffer_load_dwordx2 v[24:25], v23, s[44:47], " NO_OFFSET " offen" WAIT ADD32 " v22, v24, v25")
CASE(buffer_records, "s_or_b32 s45, s45, 12 << 16\n s_mov_b32 s46, 5\n s_and_b32 s47, s47, 0xcfffffff\n"
                     "buffer_load_dword v22, v20, s[44:47], " NO_OFFSET " idxen offset:4")

#ifdef __GFX9__
#define FORMAT(data, number, unified) "format:[BUF_DATA_FORMAT_" #data ",BUF_NUM_FORMAT_" #number "]"
#else
#define FORMAT(data, number, unified) "format:[BUF_FMT_" #unified "]"
#endif

CASE(format_unorm, "tbuffer_load_format_xy v[24:25], v23, s[44:47], " NO_OFFSET " " FORMAT(8_8, UNORM, 8_8_UNORM) " offen" WAIT
                   "v_mov_b32 v22, v25")
CASE(format_saturates, "v_lshlrev_b32 v21, 1, v21\n"
                       "tbuffer_store_format_x v21, v23, s[44:47], " NO_OFFSET " " FORMAT(8, UINT, 8_UINT) " offen" WAIT
                       "global_load_ubyte v22, v23, s[40:41]")

#if defined(__GFX9__)
CASE(load_to_lds, "s_mov_b32 m0, 16\n s_nop 0\n global_load_lds_dword v23, s[40:41] offset:4" WAIT "ds_read_b32 v22, v23 offset:20")
#elif defined(__GFX10__)
CASE(load_to_lds, "s_mov_b32 m0, 16\n buffer_load_dword v23, s[44:47], 0 offen offset:4 lds" WAIT "ds_read_b32 v22, v23 offset:20")
#endif

#ifndef __GFX9__
CASE(half_load_keeps_the_other, "global_load_ubyte_d16_hi v22, v20, s[40:41]")
#endif

#ifdef __GFX12__
CASE(block_load, "s_mov_b32 m0, 5\n v_mov_b32 v25, 1\n global_load_block v[24:55], v23, s[40:41]" WAIT "v_add3_u32 v22, v24, v25, v26")
#endif

// Atomics

CASE(increment_wraps, "v_mov_b32 v24, 0\n v_mov_b32 v25, 4\n ds_inc_rtn_u32 v22, v24, v25")
CASE(mask_and_or, "v_mov_b32 v24, 0xff\n ds_mskor_b32 v23, v24, v20\n ds_read_b32 v22, v23")
CASE(append, "s_mov_b32 m0, 0\n s_mov_b32 exec_lo, 0x1f\n s_mov_b32 exec_hi, 0\n ds_append v24 offset:8" WAIT ALL_LANES
             "v_mov_b32 v25, 8\n ds_read_b32 v22, v25")

// Lanes

CASE(push_lanes, "v_xor_b32 v23, 12, v23\n ds_permute_b32 v22, v23, v21")
CASE(swizzle_reverses, "ds_swizzle_b32 v22, v21 offset:swizzle(REVERSE, 8)")
CASE(shift_keeps_the_first, "s_nop 1\n v_mov_b32_dpp v22, v21 row_shr:1 row_mask:0xf bank_mask:0xf")
CASE(shift_with_banks, "s_nop 1\n v_mov_b32_dpp v22, v21 row_shl:3 row_mask:0xf bank_mask:0x9 bound_ctrl:1")
CASE(write_an_inactive_lane, "s_mov_b32 exec_lo, 1\n v_readlane_b32 s42, v21, 9\n s_nop 3\n v_writelane_b32 v22, s42, 5")

#ifndef __GFX9__
CASE(eight_lanes, "v_mov_b32_dpp v22, v21 dpp8:[1,2,3,4,5,6,7,0]")
#endif

#if defined(__GFX9__) || defined(__GFX10__)
CASE(byte_into_a_byte, "v_mov_b32_sdwa v22, v21 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_0")
#endif

// Registers that M0 picks

#ifdef __GFX9__
CASE(indexed_source, "s_mov_b32 s42, 1\n s_set_gpr_idx_on s42, gpr_idx(SRC0)\n v_mov_b32 v22, v20\n s_set_gpr_idx_off")
CASE(indexed_destination, "s_mov_b32 s42, 2\n s_set_gpr_idx_on s42, gpr_idx(DST)\n v_mov_b32 v20, v23\n s_set_gpr_idx_off")
#else
CASE(indexed_source, "s_mov_b32 m0, 1\n v_movrels_b32 v22, v20")
CASE(indexed_destination, "s_mov_b32 m0, 2\n v_movreld_b32 v20, v23")
#endif
CASE(indexed_scalar, "s_mov_b32 m0, 6\n s_nop 0\n s_movrels_b32 s42, s40" SHOW_S42)

// Control and modes

CASE(call_and_return, "s_call_b64 s[42:43], 2\n v_mov_b32 v22, v20\n s_branch 2\n v_mov_b32 v20, 9\n s_setpc_b64 s[42:43]")
CASE(rounding_upward, "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1\n v_mov_b32 v22, 1.0\n v_add_f32 v22, 0x30000000, v22")
CASE(reads_the_mode, "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 2, 2), 2\n s_getreg_b32 s42, hwreg(HW_REG_MODE, 0, 8)" SHOW_S42)

#if defined(__GFX9__) || defined(__GFX10__)
#define CLOCK(pair, low) "s_memtime " pair WAIT
#else
#define CLOCK(pair, low) "s_sendmsg_rtn_b32 " low ", sendmsg(MSG_RTN_GET_REALTIME)" WAIT
#endif
CASE(time_passes, CLOCK("s[42:43]", "s42") CLOCK("s[44:45]", "s44") "s_cmp_gt_u32 s44, s42\n s_cselect_b32 s42, 1, 0" SHOW_S42)

#ifdef __GFX9__
// Lanes 0 to 3 take the branch.
CASE(fork_and_join, "s_mov_b64 s[40:41], s[0:1]\n s_mov_b64 s[46:47], s[2:3]\n s_mov_b64 s[42:43], 15\n s_mov_b32 s44, 0\n"
                    "s_cbranch_i_fork s[42:43], 2\n v_mov_b32 v22, 1\n s_branch 1\n v_mov_b32 v22, 2\n s_cbranch_join s44\n"
                    "s_mov_b64 s[0:1], s[40:41]\n s_mov_b64 s[2:3], s[46:47]")
#endif
