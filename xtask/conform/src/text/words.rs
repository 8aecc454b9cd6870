//! What mutations put into a line. Much of it is wrong almost everywhere, on purpose. The entries of a list
//! are separated by semicolons if it has any, and otherwise by blanks.

pub const NAMED_REGISTERS: &str = "vcc vcc_lo vcc_hi exec exec_lo exec_hi m0 null off flat_scratch \
    flat_scratch_lo flat_scratch_hi xnack_mask xnack_mask_lo xnack_mask_hi scc src_scc vccz src_vccz execz \
    src_execz lds_direct src_lds_direct shared_base src_shared_base src_shared_limit src_private_base \
    private_limit pops_exiting_wave_id src_pops_exiting_wave_id [vcc_lo,vcc_hi] [exec_lo,exec_hi] [m0] [vcc] \
    [vcc_hi,vcc_lo] vcc vcc_lo exec exec_lo m0 null";

pub const INTEGERS: &str = "0 1 2 3 4 7 8 15 16 31 32 33 63 64 65 127 128 255 256 -1 -2 -16 -17 0x7ff 0x800 0xfff \
    0x1000 -2048 -2049 -4096 -4097 0x7fff 0x8000 0xffff 0x10000 -32768 -32769 0xfff0 0xfffff 0x100000 -0x100000 \
    0x7fffff 0x800000 -0x800000 0xffffff 0x7fffffff 0x80000000 0xffffffff 0xfffffff0 0xffffffef -0x80000000 \
    -0x80000001 0x100000000 0xffffffffffffffff 0xffffffff80000000";

/// The bits of inline constants in each type, and their neighbours.
pub const PATTERNS: &str = "0x3800 0x3c00 0xbc00 0x4400 0x3118 0x3f80 0xbf80 0x3e22 0x4000 0x3c003c00 0x3c000000 \
    0x3f803f80 0x10001 0xffffbc00 -0x4400 0x3f800000 0xbf800000 0x3e22f983 0x40000000 0x3ff00000 0xc0100000 \
    0x3fc45f30 0x3ff0000000000000 0x3fc45f306dc9c882 0x3ff8000000000000 0x3ff0000000000001 0x12345678 0x1234";

pub const FRACTIONS: &str = "0.0 -0.0 0.5 -0.5 1.0 -1.0 2.0 -2.0 4.0 -4.0 0.15915494 -0.15915494 0.1592 \
    0.15915494309189532 0.159155 1.5 -3.25 0.1 1.0001 1.00390625 1.0000001 3.14159 65504.0 65520.0 1e5 1e10 \
    3.4e38 3.5e38 1e300 1e-5 5.9604644775390625e-8 1e-10 1e-40 1.401298464324817e-45 1e-50 1. .5 1e0 2E+0 \
    5e-1 0x1p0 0x1.8p1 -0x1p-1 1.0+1";

pub const EXPRESSIONS: &str = "1+1;2 * 3;(7);-(1);~0;!0;+5;--1;1<<4;1 << 20;256>>2;7/2;7%4;6&3;(1|2);5^1;1<2;\
    2==2;1&&2;010;0b101;0X1F;'a';1/0;(1;1+;10U;3ULL;0ffh;max(1,2);or(1,4);alignto(5,4);symbol;symbol+4;\
    -symbol;symbol@abs32@lo";

/// `#` stands for an operand.
pub const WRAPPERS: &str = "-# -# |#| |#| -|#| neg(#) abs(#) -abs(#) neg(abs(#)) neg(|#|) sext(#) sext(#) lit(#) \
    lit(#) abs(neg(#)) --# |-#| -neg(#) abs(|#|) -sext(#) sext(-#) neg(lit(#)) |lit(#)| (#)";

pub const MODIFIERS: &str = "glc slc dlc scc sc0 sc1 nt nv lds tfe lwe gds idxen offen addr64 unorm da r128 a16 d16 \
    done compr vm row_en high clamp clamp mul:1 mul:2 mul:4 div:1 div:2 offset:0 offset:16 offset:-8 inst_offset:4 \
    offset0:1 offset1:2 dmask:0x1 dmask:0xf dim:2D dim:SQ_RSRC_IMG_1D format:22 op_sel:[0,0] op_sel:[1,0] \
    op_sel:[0,1] op_sel:[0,0,0] op_sel:[0,0,1] op_sel:[1,1,1] op_sel:[0,0,0,0] op_sel:[0,0,0,1] op_sel_hi:[0,0] \
    op_sel_hi:[1,1] op_sel_hi:[1,1,1] op_sel_hi:[0,1,0] neg_lo:[1,0] neg_lo:[1,0,0] neg_lo:[0,1,0] neg_lo:[0,0,1] \
    neg_hi:[0,1] neg_hi:[1,0,0] neg_hi:[0,0,1] neg:[1,0,1] cbsz:1 abid:1 blgp:1 byte_sel:1 index_key:1 bitop3:0x96 \
    wait_exp:3 wait_vdst:2 wait_va_vdst:2 wait_vm_vsrc:1 dst_sel:WORD_1 dst_sel:DWORD dst_sel:2 dst_unused:UNUSED_PAD \
    dst_unused:1 src0_sel:BYTE_1 src0_sel:4 src1_sel:WORD_0 row_mask:0x3 bank_mask:1 bound_ctrl:0 bound_ctrl:1 fi:0 \
    fi:1 th:TH_DEFAULT th:TH_LOAD_RT th:TH_STORE_RT th:TH_ATOMIC_RT th:TH_ATOMIC_RT_RETURN th:TH_LOAD_BYPASS \
    th:TH_STORE_BYPASS th:TH_LOAD_LU th:TH_STORE_WB scope:SCOPE_CU scope:SCOPE_SYS scope:2 scale_offset";

pub const LANE_CONTROLS: &str = "quad_perm:[0,1,2,3] row_shl:1 row_shr:15 row_ror:7 row_mirror row_half_mirror \
    row_bcast:15 row_bcast:31 wave_shl:1 wave_shr:1 wave_rol:1 wave_ror:1 row_newbcast:1 row_share:0 row_xmask:15 \
    dpp8:[7,6,5,4,3,2,1,0]";

pub const SUFFIXES: [&str; 6] = ["_e64_dpp", "_dpp", "_sdwa", "_e32", "_e64", ""];

/// Parts of mnemonics that other generations or other tools spell otherwise.
pub const RESPELLINGS: &str = "_nc_>_ _co_ci_>_co_ _co_>_ _co_>c_ add_>add_nc_ sub_>sub_nc_ _num_>_ _b32> _b32>_dword \
    _b64>_dwordx2 _dword>_b32 _load>_read _store>_write _read>_load _write>_store _u32>_i32 _i32>_u32 _u16>_i16 \
    _b16>_u16 _fp8_>fp8 _bf8_>bf8 _legacy_>_ _dx9_zero_>_legacy_ _mad_>_fma_ _fma_>_mad_ _ne_>_lg_ _tru_>_t_ _t_>_tru_ \
    export>exp _b128>_b64 _1k> _rsub_>_subrev_ add3_>add3_nc_ _xad_>_xor_add_ _flt>_num_flt image_bvh>bvh";

/// The start of a mnemonic, and spellings of its last operand that LLVM never prints.
pub const IMMEDIATES: [(&str, &str); 9] = [
    (
        "s_waitcnt",
        "vmcnt(0) & lgkmcnt(1);vmcnt(1), expcnt(2);lgkmcnt(3)vmcnt(2);vmcnt_sat(100);lgkmcnt_sat(3) expcnt_sat(9);\
         vmcnt_sat(-1);vmcnt(1) vmcnt(2);vmcnt(0) &;vmcnt(0) | expcnt(0);vmcnt (1);vmcnt();vmcnt(1),",
    ),
    (
        "s_wait_alu s_waitcnt_depctr",
        "depctr_va_vdst(1) & depctr_sa_sdst(0);depctr_hold_cnt(0), depctr_vm_vsrc(2);depctr_va_vcc(0) depctr_va_vcc(0);\
         depctr_va_sdst(7);depctr_va_vcc(0) | depctr_va_ssrc(0)",
    ),
    (
        "s_delay_alu",
        "instskip(SAME);instid1(NO_DEP)|instid0(VALU_DEP_1);instid0(VALU_DEP_1) instskip(NEXT);instid0(1);\
         instid0(VALU_DEP_1), instskip(NEXT);instid0(VALU_DEP_1) & instskip(NEXT)",
    ),
    (
        "s_getreg s_setreg",
        "hwreg(1);hwreg(HW_REG_MODE, 0, 32);hwreg(63, 31, 1);hwreg(1, 2);{id: 1};{id: 5, offset: 2, size: 3};\
         {size: 8, id: 1};{offset: 4};{};{id: 1 size: 2};{id: 1, id: 2};{id: HW_REG_MODE};{id: 1,}",
    ),
    (
        "s_sendmsg",
        "sendmsg(1);sendmsg(2, 1);sendmsg(2, 3, 1);sendmsg(15, 7, 3);sendmsg(MSG_GS, 1);sendmsg(MSG_GS, 0);\
         sendmsg(MSG_GS, 2, 1);sendmsg(2, GS_OP_CUT);sendmsg(3, GS_OP_NOP, 1);sendmsg(MSG_GS_DONE, 0);\
         sendmsg(MSG_GS_DONE, GS_OP_NOP, 0);sendmsg(MSG_GS);sendmsg(MSG_INTERRUPT, 0);sendmsg(MSG_SYSMSG, 2);\
         sendmsg(15, SYSMSG_OP_REG_RD);sendmsg(MSG_SYSMSG, SYSMSG_OP_HOST_TRAP_ACK);sendmsg(MSG_SYSMSG, 4, 0);\
         sendmsg(130);sendmsg(130, 0);sendmsg(MSG_SYSMSG)",
    ),
    (
        "s_set_gpr_idx",
        "gpr_idx();gpr_idx(DST,SRC0);gpr_idx(SRC0 SRC1);gpr_idx(SRC1,SRC1);gpr_idx(SRC2,);gpr_idx(,DST)",
    ),
    (
        "s_version",
        "UC_VERSION_GFX10;UC_VERSION_GFX11 | UC_VERSION_W32_BIT;UC_VERSION_W64_BIT|UC_VERSION_GFX12;\
         UC_VERSION_GFX10 + 1;UC_VERSION_MDP_BIT;(4|UC_VERSION_W32_BIT)",
    ),
    (
        "tbuffer",
        "s2 format:[BUF_DATA_FORMAT_32];s2 format:[BUF_NUM_FORMAT_SINT];s2 format:[BUF_DATA_FORMAT_8_8, BUF_NUM_FORMAT_UINT];\
         s2 format:[BUF_NUM_FORMAT_FLOAT, BUF_DATA_FORMAT_32_32];s2 format:[BUF_DATA_FORMAT_8,BUF_DATA_FORMAT_16];\
         dfmt:3, nfmt:4, s2;nfmt:1, dfmt:15, s2;dfmt:2 nfmt:7 s2;nfmt:5, s2;dfmt:4, s2;format:20, s2;format:3 s2;\
         s2, format:77;s2 format:[BUF_FMT_32_FLOAT];dfmt:1, s2 format:1",
    ),
    (
        "ds_swizzle",
        "v1 offset:swizzle(SWAP, 16);v1 offset:swizzle(REVERSE, 2);v1 offset:swizzle(BROADCAST, 8, 7);\
         v1 offset:swizzle(FFT, 3);v1 offset:swizzle(ROTATE, 1, 9);v1 offset:swizzle(QUAD_PERM, 0, 1, 2, 3);\
         v1 offset:swizzle(BITMASK_PERM, \"01pip\");v1 offset:swizzle(BITMASK_PERM, \"01pi\")",
    ),
];

/// The entries of a list.
pub fn entries(list: &str) -> Vec<&str> {
    list.split(if list.contains(';') { ';' } else { ' ' }).collect()
}
