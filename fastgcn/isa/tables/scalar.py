"""Scalar ALU and control opcodes."""

from fastgcn.isa.instruction import Format
from fastgcn.isa.tables.table import Table

# fmt: off
SOP2 = Table(Format.SOP2, """
    operation          gfx6  gfx7  gfx8  gfx9  sdst  src0  src1
    s_add_u32          00    00    00    00    u32   u32   u32
    s_sub_u32          01    01    01    01    u32   u32   u32
    s_add_i32          02    02    02    02    i32   i32   i32
    s_sub_i32          03    03    03    03    i32   i32   i32
    s_addc_u32         04    04    04    04    u32   u32   u32
    s_subb_u32         05    05    05    05    u32   u32   u32
    s_min_i32          06    06    06    06    i32   i32   i32
    s_min_u32          07    07    07    07    u32   u32   u32
    s_max_i32          08    08    08    08    i32   i32   i32
    s_max_u32          09    09    09    09    u32   u32   u32
    s_cselect_b32      0a    0a    0a    0a    b32   b32   b32
    s_cselect_b64      0b    0b    0b    0b    b64   b64   b64
    s_and_b32          0e    0e    0c    0c    b32   b32   b32
    s_and_b64          0f    0f    0d    0d    b64   b64   b64
    s_or_b32           10    10    0e    0e    b32   b32   b32
    s_or_b64           11    11    0f    0f    b64   b64   b64
    s_xor_b32          12    12    10    10    b32   b32   b32
    s_xor_b64          13    13    11    11    b64   b64   b64
    s_andn2_b32        14    14    12    12    b32   b32   b32
    s_andn2_b64        15    15    13    13    b64   b64   b64
    s_orn2_b32         16    16    14    14    b32   b32   b32
    s_orn2_b64         17    17    15    15    b64   b64   b64
    s_nand_b32         18    18    16    16    b32   b32   b32
    s_nand_b64         19    19    17    17    b64   b64   b64
    s_nor_b32          1a    1a    18    18    b32   b32   b32
    s_nor_b64          1b    1b    19    19    b64   b64   b64
    s_xnor_b32         1c    1c    1a    1a    b32   b32   b32
    s_xnor_b64         1d    1d    1b    1b    b64   b64   b64
    s_lshl_b32         1e    1e    1c    1c    b32   b32   u32
    s_lshl_b64         1f    1f    1d    1d    b64   b64   u32
    s_lshr_b32         20    20    1e    1e    b32   b32   u32
    s_lshr_b64         21    21    1f    1f    b64   b64   u32
    s_ashr_i32         22    22    20    20    i32   i32   u32
    s_ashr_i64         23    23    21    21    i64   i64   u32
    s_bfm_b32          24    24    22    22    b32   u32   u32
    s_bfm_b64          25    25    23    23    b64   u32   u32
    s_mul_i32          26    26    24    24    i32   i32   i32
    s_bfe_u32          27    27    25    25    u32   u32   u32
    s_bfe_i32          28    28    26    26    i32   i32   u32
    s_bfe_u64          29    29    27    27    u64   u64   u32
    s_bfe_i64          2a    2a    28    28    i64   i64   u32
    s_cbranch_g_fork   2b    2b    29    29    -     b64   b64   branch
    s_absdiff_i32      2c    2c    2a    2a    i32   i32   i32
    s_rfe_restore_b64  -     -     2b    2b    -     b64   b32   computed_jump
    s_mul_hi_u32       -     -     -     2c    u32   u32   u32
    s_mul_hi_i32       -     -     -     2d    i32   i32   i32
    s_lshl1_add_u32    -     -     -     2e    u32   u32   u32
    s_lshl2_add_u32    -     -     -     2f    u32   u32   u32
    s_lshl3_add_u32    -     -     -     30    u32   u32   u32
    s_lshl4_add_u32    -     -     -     31    u32   u32   u32
    s_pack_ll_b32_b16  -     -     -     32    b32   b32   b32
    s_pack_lh_b32_b16  -     -     -     33    b32   b32   b32
    s_pack_hh_b32_b16  -     -     -     34    b32   b32   b32
""")

SOPK = Table(Format.SOPK, """
    operation           gfx6  gfx7  gfx8  gfx9  sdst  src0  src1
    s_movk_i32          00    00    00    00    i32   i16   -
    s_cmovk_i32         02    02    01    01    i32   i16   -
    s_cmpk_eq_i32       03    03    02    02    -     i32   i16
    s_cmpk_lg_i32       04    04    03    03    -     i32   i16
    s_cmpk_gt_i32       05    05    04    04    -     i32   i16
    s_cmpk_ge_i32       06    06    05    05    -     i32   i16
    s_cmpk_lt_i32       07    07    06    06    -     i32   i16
    s_cmpk_le_i32       08    08    07    07    -     i32   i16
    s_cmpk_eq_u32       09    09    08    08    -     u32   u16
    s_cmpk_lg_u32       0a    0a    09    09    -     u32   u16
    s_cmpk_gt_u32       0b    0b    0a    0a    -     u32   u16
    s_cmpk_ge_u32       0c    0c    0b    0b    -     u32   u16
    s_cmpk_lt_u32       0d    0d    0c    0c    -     u32   u16
    s_cmpk_le_u32       0e    0e    0d    0d    -     u32   u16
    s_addk_i32          0f    0f    0e    0e    i32   i32   i16
    s_mulk_i32          10    10    0f    0f    i32   i32   i16
    s_cbranch_i_fork    11    11    10    10    -     b64   -     branch relative
    s_getreg_b32        12    12    11    11    b32   -     -     hwreg
    s_setreg_b32        13    13    12    12    -     b32   -     hwreg
    s_setreg_imm32_b32  15    15    14    14    -     b32   -     hwreg literal_src0
    s_call_b64          -     -     -     15    b64   -     -     call relative
""")

SOP1 = Table(Format.SOP1, """
    operation               gfx6  gfx7  gfx8  gfx9  sdst  src0
    s_mov_b32               03    03    00    00    b32   b32
    s_mov_b64               04    04    01    01    b64   b64
    s_cmov_b32              05    05    02    02    b32   b32
    s_cmov_b64              06    06    03    03    b64   b64
    s_not_b32               07    07    04    04    b32   b32
    s_not_b64               08    08    05    05    b64   b64
    s_wqm_b32               09    09    06    06    b32   b32
    s_wqm_b64               0a    0a    07    07    b64   b64
    s_brev_b32              0b    0b    08    08    b32   b32
    s_brev_b64              0c    0c    09    09    b64   b64
    s_bcnt0_i32_b32         0d    0d    0a    0a    i32   b32
    s_bcnt0_i32_b64         0e    0e    0b    0b    i32   b64
    s_bcnt1_i32_b32         0f    0f    0c    0c    i32   b32
    s_bcnt1_i32_b64         10    10    0d    0d    i32   b64
    s_ff0_i32_b32           11    11    0e    0e    i32   b32
    s_ff0_i32_b64           12    12    0f    0f    i32   b64
    s_ff1_i32_b32           13    13    10    10    i32   b32
    s_ff1_i32_b64           14    14    11    11    i32   b64
    s_flbit_i32_b32         15    15    12    12    i32   b32
    s_flbit_i32_b64         16    16    13    13    i32   b64
    s_flbit_i32             17    17    14    14    i32   i32
    s_flbit_i32_i64         18    18    15    15    i32   i64
    s_sext_i32_i8           19    19    16    16    i32   b32
    s_sext_i32_i16          1a    1a    17    17    i32   b32
    s_bitset0_b32           1b    1b    18    18    b32   u32
    s_bitset0_b64           1c    1c    19    19    b64   u32
    s_bitset1_b32           1d    1d    1a    1a    b32   u32
    s_bitset1_b64           1e    1e    1b    1b    b64   u32
    s_getpc_b64             1f    1f    1c    1c    b64   -
    s_setpc_b64             20    20    1d    1d    -     b64   computed_jump
    s_swappc_b64            21    21    1e    1e    b64   b64   call
    s_rfe_b64               22    22    1f    1f    -     b64   computed_jump
    s_and_saveexec_b64      24    24    20    20    b64   b64
    s_or_saveexec_b64       25    25    21    21    b64   b64
    s_xor_saveexec_b64      26    26    22    22    b64   b64
    s_andn2_saveexec_b64    27    27    23    23    b64   b64
    s_orn2_saveexec_b64     28    28    24    24    b64   b64
    s_nand_saveexec_b64     29    29    25    25    b64   b64
    s_nor_saveexec_b64      2a    2a    26    26    b64   b64
    s_xnor_saveexec_b64     2b    2b    27    27    b64   b64
    s_quadmask_b32          2c    2c    28    28    b32   b32
    s_quadmask_b64          2d    2d    29    29    b64   b64
    s_movrels_b32           2e    2e    2a    2a    b32   b32   register_src0
    s_movrels_b64           2f    2f    2b    2b    b64   b64   register_src0
    s_movreld_b32           30    30    2c    2c    b32   b32
    s_movreld_b64           31    31    2d    2d    b64   b64
    s_cbranch_join          32    32    2e    2e    -     b32   branch
    s_abs_i32               34    34    30    30    i32   i32
    s_set_gpr_idx_idx       -     -     32    32    -     b32
    s_andn1_saveexec_b64    -     -     -     33    b64   b64
    s_orn1_saveexec_b64     -     -     -     34    b64   b64
    s_andn1_wrexec_b64      -     -     -     35    b64   b64
    s_andn2_wrexec_b64      -     -     -     36    b64   b64
    s_bitreplicate_b64_b32  -     -     -     37    b64   b32
""")

SOPC = Table(Format.SOPC, """
    operation         gfx6  gfx7  gfx8  gfx9  src0  src1
    s_cmp_eq_i32      00    00    00    00    i32   i32
    s_cmp_lg_i32      01    01    01    01    i32   i32
    s_cmp_gt_i32      02    02    02    02    i32   i32
    s_cmp_ge_i32      03    03    03    03    i32   i32
    s_cmp_lt_i32      04    04    04    04    i32   i32
    s_cmp_le_i32      05    05    05    05    i32   i32
    s_cmp_eq_u32      06    06    06    06    u32   u32
    s_cmp_lg_u32      07    07    07    07    u32   u32
    s_cmp_gt_u32      08    08    08    08    u32   u32
    s_cmp_ge_u32      09    09    09    09    u32   u32
    s_cmp_lt_u32      0a    0a    0a    0a    u32   u32
    s_cmp_le_u32      0b    0b    0b    0b    u32   u32
    s_bitcmp0_b32     0c    0c    0c    0c    b32   u32
    s_bitcmp1_b32     0d    0d    0d    0d    b32   u32
    s_bitcmp0_b64     0e    0e    0e    0e    b64   u32
    s_bitcmp1_b64     0f    0f    0f    0f    b64   u32
    s_setvskip        10    10    10    10    b32   u32
    s_set_gpr_idx_on  -     -     11    11    b32   -     gpr_idx
    s_cmp_eq_u64      -     -     12    12    u64   u64
    s_cmp_lg_u64      -     -     13    13    u64   u64
""")

SOPP = Table(Format.SOPP, """
    operation                   gfx6  gfx7  gfx8  gfx9
    s_nop                       00    00    00    00    number
    s_endpgm                    01    01    01    01    end
    s_branch                    02    02    02    02    jump relative
    s_wakeup                    -     -     03    03
    s_cbranch_scc0              04    04    04    04    branch relative
    s_cbranch_scc1              05    05    05    05    branch relative
    s_cbranch_vccz              06    06    06    06    branch relative
    s_cbranch_vccnz             07    07    07    07    branch relative
    s_cbranch_execz             08    08    08    08    branch relative
    s_cbranch_execnz            09    09    09    09    branch relative
    s_barrier                   0a    0a    0a    0a
    s_setkill                   0b    0b    0b    0b    number
    s_waitcnt                   0c    0c    0c    0c    waitcnt
    s_sethalt                   0d    0d    0d    0d    number
    s_sleep                     0e    0e    0e    0e    number
    s_setprio                   0f    0f    0f    0f    number
    s_sendmsg                   10    10    10    10    sendmsg
    s_sendmsghalt               11    11    11    11    sendmsg
    s_trap                      12    12    12    12    number
    s_icache_inv                13    13    13    13
    s_incperflevel              14    14    14    14    number
    s_decperflevel              15    15    15    15    number
    s_ttracedata                16    16    16    16
    s_cbranch_cdbgsys           17    17    17    17    branch relative
    s_cbranch_cdbguser          18    18    18    18    branch relative
    s_cbranch_cdbgsys_or_user   19    19    19    19    branch relative
    s_cbranch_cdbgsys_and_user  1a    1a    1a    1a    branch relative
    s_endpgm_saved              -     -     1b    1b    end
    s_set_gpr_idx_off           -     -     1c    1c
    s_set_gpr_idx_mode          -     -     1d    1d    gpr_idx
    s_endpgm_ordered_ps_done    -     -     -     1e    end
""")

TABLES = (SOP2, SOPK, SOP1, SOPC, SOPP)
