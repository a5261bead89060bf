"""Vector ALU opcodes."""

from fastgcn.isa.instruction import Format
from fastgcn.isa.tables.table import Table

# fmt: off
VOP1 = Table(Format.VOP1, """
    operation                   gfx6  gfx7  gfx8  gfx9  vdst   sdst  src0
    v_nop                       00    00    00    00    -      -     -
    v_mov_b32                   01    01    01    01    b32    -     b32
    v_readfirstlane_b32         02    02    02    02    -      b32   b32   one_form
    v_cvt_i32_f64               03    03    03    03    i32    -     f64
    v_cvt_f64_i32               04    04    04    04    f64    -     i32
    v_cvt_f32_i32               05    05    05    05    f32    -     i32
    v_cvt_f32_u32               06    06    06    06    f32    -     u32
    v_cvt_u32_f32               07    07    07    07    u32    -     f32
    v_cvt_i32_f32               08    08    08    08    i32    -     f32
    v_cvt_f16_f32               0a    0a    0a    0a    f16    -     f32
    v_cvt_f32_f16               0b    0b    0b    0b    f32    -     f16
    v_cvt_rpi_i32_f32           0c    0c    0c    0c    i32    -     f32
    v_cvt_flr_i32_f32           0d    0d    0d    0d    i32    -     f32
    v_cvt_off_f32_i4            0e    0e    0e    0e    f32    -     i32
    v_cvt_f32_f64               0f    0f    0f    0f    f32    -     f64
    v_cvt_f64_f32               10    10    10    10    f64    -     f32
    v_cvt_f32_ubyte0            11    11    11    11    f32    -     u32
    v_cvt_f32_ubyte1            12    12    12    12    f32    -     u32
    v_cvt_f32_ubyte2            13    13    13    13    f32    -     u32
    v_cvt_f32_ubyte3            14    14    14    14    f32    -     u32
    v_cvt_u32_f64               15    15    15    15    u32    -     f64
    v_cvt_f64_u32               16    16    16    16    f64    -     u32
    v_trunc_f64                 -     17    17    17    f64    -     f64
    v_ceil_f64                  -     18    18    18    f64    -     f64
    v_rndne_f64                 -     19    19    19    f64    -     f64
    v_floor_f64                 -     1a    1a    1a    f64    -     f64
    v_fract_f32                 20    20    1b    1b    f32    -     f32
    v_trunc_f32                 21    21    1c    1c    f32    -     f32
    v_ceil_f32                  22    22    1d    1d    f32    -     f32
    v_rndne_f32                 23    23    1e    1e    f32    -     f32
    v_floor_f32                 24    24    1f    1f    f32    -     f32
    v_exp_f32                   25    25    20    20    f32    -     f32
    v_log_f32                   27    27    21    21    f32    -     f32
    v_rcp_f32                   2a    2a    22    22    f32    -     f32
    v_rcp_iflag_f32             2b    2b    23    23    f32    -     f32
    v_rsq_f32                   2e    2e    24    24    f32    -     f32
    v_rcp_f64                   2f    2f    25    25    f64    -     f64
    v_rsq_f64                   31    31    26    26    f64    -     f64
    v_sqrt_f32                  33    33    27    27    f32    -     f32
    v_sqrt_f64                  34    34    28    28    f64    -     f64
    v_sin_f32                   35    35    29    29    f32    -     f32
    v_cos_f32                   36    36    2a    2a    f32    -     f32
    v_not_b32                   37    37    2b    2b    b32    -     b32
    v_bfrev_b32                 38    38    2c    2c    b32    -     b32
    v_ffbh_u32                  39    39    2d    2d    u32    -     u32
    v_ffbl_b32                  3a    3a    2e    2e    b32    -     b32
    v_ffbh_i32                  3b    3b    2f    2f    i32    -     i32
    v_frexp_exp_i32_f64         3c    3c    30    30    i32    -     f64
    v_frexp_mant_f64            3d    3d    31    31    f64    -     f64
    v_fract_f64                 3e    3e    32    32    f64    -     f64
    v_frexp_exp_i32_f32         3f    3f    33    33    i32    -     f32
    v_frexp_mant_f32            40    40    34    34    f32    -     f32
    v_clrexcp                   41    41    35    35    -      -     -     unextended
    v_movreld_b32               42    42    36    -     b32    -     b32   unextended
    v_screen_partition_4se_b32  -     -     -     37    b32    -     b32
    v_movrels_b32               43    43    37    -     b32    -     b32   register_src0 unextended
    v_movrelsd_b32              44    44    38    -     b32    -     b32   register_src0 unextended
    v_mov_b64                   -     -     -     -     b64    -     b64   cdna3=38
    v_cvt_f16_u16               -     -     39    39    f16    -     u16
    v_cvt_f16_i16               -     -     3a    3a    f16    -     i16
    v_cvt_u16_f16               -     -     3b    3b    u16    -     f16
    v_cvt_i16_f16               -     -     3c    3c    i16    -     f16
    v_rcp_f16                   -     -     3d    3d    f16    -     f16
    v_sqrt_f16                  -     -     3e    3e    f16    -     f16
    v_rsq_f16                   -     -     3f    3f    f16    -     f16
    v_log_f16                   -     -     40    40    f16    -     f16
    v_exp_f16                   -     -     41    41    f16    -     f16
    v_frexp_mant_f16            -     -     42    42    f16    -     f16
    v_frexp_exp_i16_f16         -     -     43    43    i16    -     f16
    v_floor_f16                 -     -     44    44    f16    -     f16
    v_ceil_f16                  -     -     45    45    f16    -     f16
    v_trunc_f16                 -     -     46    46    f16    -     f16
    v_rndne_f16                 -     -     47    47    f16    -     f16
    v_fract_f16                 -     -     48    48    f16    -     f16
    v_sin_f16                   -     -     49    49    f16    -     f16
    v_cos_f16                   -     -     4a    4a    f16    -     f16
    v_exp_legacy_f32            -     46    4b    4b    f32    -     f32
    v_log_legacy_f32            -     45    4c    4c    f32    -     f32
    v_cvt_norm_i16_f16          -     -     -     4d    i16    -     f16
    v_cvt_norm_u16_f16          -     -     -     4e    u16    -     f16
    v_sat_pk_u8_i16             -     -     -     4f    b32    -     b32
    v_swap_b32                  -     -     -     51    b32    -     b32   one_form register_src0
    v_accvgpr_mov_b32           -     -     -     -     b32    -     b32 one_form agpr_vdst agpr_src0 cdna2=52
    v_cvt_f32_fp8               -     -     -     -     f32    -     b32   whole_vdst cdna3=54
    v_cvt_f32_bf8               -     -     -     -     f32    -     b32   whole_vdst cdna3=55
    v_cvt_pk_f32_fp8            -     -     -     -     f32x2  -     b32   whole_vdst cdna3=56
    v_cvt_pk_f32_bf8            -     -     -     -     f32x2  -     b32   whole_vdst cdna3=57
    v_prng_b32                  -     -     -     -     b32    -     b32   cdna4=58
    v_cvt_f32_bf16              -     -     -     -     f32    -     bf16  cdna4=5b
    v_log_clamp_f32             26    26    -     -     f32    -     f32
    v_rcp_clamp_f32             28    28    -     -     f32    -     f32
    v_rcp_legacy_f32            29    29    -     -     f32    -     f32
    v_rsq_clamp_f32             2c    2c    -     -     f32    -     f32
    v_rsq_legacy_f32            2d    2d    -     -     f32    -     f32
    v_rcp_clamp_f64             30    30    -     -     f64    -     f64
    v_rsq_clamp_f64             32    32    -     -     f64    -     f64
""")

LANE_SWAPS = Table(Format.VOP1, """
    operation              vdst  src0
    v_permlane16_swap_b32  b32   b32   cdna4=59
    v_permlane32_swap_b32  b32   b32   cdna4=5a
""", traits="swaps_lanes register_src0 unextended")

VOP2 = Table(Format.VOP2, """
    operation         gfx6  gfx7  gfx8  gfx9  vdst   sdst  src0   src1   src2
    v_cndmask_b32     00    00    00    00    b32    -     b32    b32    mask
    v_add_f32         03    03    01    01    f32    -     f32    f32    -
    v_sub_f32         04    04    02    02    f32    -     f32    f32    -
    v_subrev_f32      05    05    03    03    f32    -     f32    f32    -
    v_mul_legacy_f32  07    07    04    04    f32    -     f32    f32    -      cdna2=vop3.2a1
    v_fmac_f64        -     -     -     -     f64    -     f64    f64    f64    accumulates cdna2=04
    v_mul_f32         08    08    05    05    f32    -     f32    f32    -
    v_mul_i32_i24     09    09    06    06    i32    -     i32    i32    -
    v_mul_hi_i32_i24  0a    0a    07    07    i32    -     i32    i32    -
    v_mul_u32_u24     0b    0b    08    08    u32    -     u32    u32    -
    v_mul_hi_u32_u24  0c    0c    09    09    u32    -     u32    u32    -
    v_min_f32         0f    0f    0a    0a    f32    -     f32    f32    -
    v_max_f32         10    10    0b    0b    f32    -     f32    f32    -
    v_min_i32         11    11    0c    0c    i32    -     i32    i32    -
    v_max_i32         12    12    0d    0d    i32    -     i32    i32    -
    v_min_u32         13    13    0e    0e    u32    -     u32    u32    -
    v_max_u32         14    14    0f    0f    u32    -     u32    u32    -
    v_lshrrev_b32     16    16    10    10    b32    -     u32    b32    -
    v_ashrrev_i32     18    18    11    11    i32    -     u32    i32    -
    v_lshlrev_b32     1a    1a    12    12    b32    -     u32    b32    -
    v_and_b32         1b    1b    13    13    b32    -     b32    b32    -
    v_or_b32          1c    1c    14    14    b32    -     b32    b32    -
    v_xor_b32         1d    1d    15    15    b32    -     b32    b32    -
    v_mac_f32         1f    1f    16    16    f32    -     f32    f32    f32    accumulates cdna3=-
    v_dot2c_f32_bf16  -     -     -     -     f32    -     bf16x2 bf16x2 f32    accumulates neg_hi cdna4=16
    v_madmk_f32       20    20    17    17    f32    -     f32    f32    f32    one_form literal_src1 cdna3=-
    v_fmamk_f32       -     -     -     -     f32    -     f32    f32    f32    one_form literal_src1 cdna3=17
    v_madak_f32       21    21    18    18    f32    -     f32    f32    f32    one_form literal_src2 cdna3=-
    v_fmaak_f32       -     -     -     -     f32    -     f32    f32    f32    one_form literal_src2 cdna3=18
    v_add_co_u32      25:v_add_i32 25:v_add_i32 19:v_add_u32 19 u32 mask u32 u32 -
    v_sub_co_u32      26:v_sub_i32 26:v_sub_i32 1a:v_sub_u32 1a u32 mask u32 u32 -
    v_subrev_co_u32   27:v_subrev_i32 27:v_subrev_i32 1b:v_subrev_u32 1b u32 mask u32 u32 -
    v_addc_co_u32     28:v_addc_u32 28:v_addc_u32 1c:v_addc_u32 1c u32 mask u32 u32 mask
    v_subb_co_u32     29:v_subb_u32 29:v_subb_u32 1d:v_subb_u32 1d u32 mask u32 u32 mask
    v_subbrev_co_u32  2a:v_subbrev_u32 2a:v_subbrev_u32 1e:v_subbrev_u32 1e u32 mask u32 u32 mask
    v_add_f16         -     -     1f    1f    f16    -     f16    f16    -
    v_sub_f16         -     -     20    20    f16    -     f16    f16    -
    v_subrev_f16      -     -     21    21    f16    -     f16    f16    -
    v_mul_f16         -     -     22    22    f16    -     f16    f16    -
    v_mac_f16         -     -     23    23    f16    -     f16    f16    f16    accumulates
    v_madmk_f16       -     -     24    24    f16    -     f16    f16    f16    one_form literal_src1
    v_madak_f16       -     -     25    25    f16    -     f16    f16    f16    one_form literal_src2
    v_add_u16         -     -     26    26    u16    -     u16    u16    -
    v_sub_u16         -     -     27    27    u16    -     u16    u16    -
    v_subrev_u16      -     -     28    28    u16    -     u16    u16    -
    v_mul_lo_u16      -     -     29    29    u16    -     u16    u16    -
    v_lshlrev_b16     -     -     2a    2a    b16    -     u16    b16    -
    v_lshrrev_b16     -     -     2b    2b    b16    -     u16    b16    -
    v_ashrrev_i16     -     -     2c    2c    i16    -     u16    i16    -
    v_max_f16         -     -     2d    2d    f16    -     f16    f16    -
    v_min_f16         -     -     2e    2e    f16    -     f16    f16    -
    v_max_u16         -     -     2f    2f    u16    -     u16    u16    -
    v_max_i16         -     -     30    30    i16    -     i16    i16    -
    v_min_u16         -     -     31    31    u16    -     u16    u16    -
    v_min_i16         -     -     32    32    i16    -     i16    i16    -
    v_ldexp_f16       -     -     33    33    f16    -     f16    i16    -
    v_add_u32         -     -     -     34    u32    -     u32    u32    -
    v_sub_u32         -     -     -     35    u32    -     u32    u32    -
    v_subrev_u32      -     -     -     36    u32    -     u32    u32    -
    v_dot2c_f32_f16   -     -     -     -     f32    -     f16x2  f16x2  f32    accumulates cdna1=37
    v_dot2c_i32_i16   -     -     -     -     i32    -     i16x2  i16x2  i32    accumulates cdna1=38
    v_dot4c_i32_i8    -     -     -     -     i32    -     i8x4   i8x4   i32    accumulates cdna1=39
    v_dot8c_i32_i4    -     -     -     -     i32    -     i4x8   i4x8   i32    accumulates cdna1=3a
    v_fmac_f32        -     -     -     -     f32    -     f32    f32    f32    accumulates dl=3b
    v_pk_fmac_f16     -     -     -     -    f16x2 - f16x2 f16x2 f16x2 accumulates no_vop3 unextended cdna1=3c
    v_xnor_b32        -     -     -     -     b32    -     b32    b32    -      dl=3d
    v_mac_legacy_f32  06    06    -     -     f32    -     f32    f32    f32    accumulates
    v_min_legacy_f32  0d    0d    -     -     f32    -     f32    f32    -
    v_max_legacy_f32  0e    0e    -     -     f32    -     f32    f32    -
    v_lshr_b32        15    15    -     -     b32    -     b32    u32    -
    v_ashr_i32        17    17    -     -     i32    -     i32    u32    -
    v_lshl_b32        19    19    -     -     b32    -     b32    u32    -
""")

FLOAT_COMPARES = Table(Format.VOPC, """
    operation      gfx6  gfx7  gfx8  gfx9  sdst  src0  src1
    v_cmp_*_f16    -     -     20    20    mask  f16   f16
    v_cmpx_*_f16   -     -     30    30    mask  f16   f16
    v_cmp_*_f32    00    00    40    40    mask  f32   f32
    v_cmpx_*_f32   10    10    50    50    mask  f32   f32
    v_cmp_*_f64    20    20    60    60    mask  f64   f64
    v_cmpx_*_f64   30    30    70    70    mask  f64   f64
    v_cmps_*_f32   40    40    -     -     mask  f32   f32
    v_cmpsx_*_f32  50    50    -     -     mask  f32   f32
    v_cmps_*_f64   60    60    -     -     mask  f64   f64
    v_cmpsx_*_f64  70    70    -     -     mask  f64   f64
""", series="f lt eq le gt lg ge o u nge nlg ngt nle neq nlt tru")

INTEGER_COMPARES = Table(Format.VOPC, """
    operation     gfx6  gfx7  gfx8  gfx9  sdst  src0  src1
    v_cmp_*_i16   -     -     a0    a0    mask  i16   i16
    v_cmpx_*_i16  -     -     b0    b0    mask  i16   i16
    v_cmp_*_u16   -     -     a8    a8    mask  u16   u16
    v_cmpx_*_u16  -     -     b8    b8    mask  u16   u16
    v_cmp_*_i32   80    80    c0    c0    mask  i32   i32
    v_cmpx_*_i32  90    90    d0    d0    mask  i32   i32
    v_cmp_*_u32   c0    c0    c8    c8    mask  u32   u32
    v_cmpx_*_u32  d0    d0    d8    d8    mask  u32   u32
    v_cmp_*_i64   a0    a0    e0    e0    mask  i64   i64
    v_cmpx_*_i64  b0    b0    f0    f0    mask  i64   i64
    v_cmp_*_u64   e0    e0    e8    e8    mask  u64   u64
    v_cmpx_*_u64  f0    f0    f8    f8    mask  u64   u64
""", series="f lt eq le gt ne ge t")

CLASS_TESTS = Table(Format.VOPC, """
    operation         gfx6  gfx7  gfx8  gfx9  sdst  src0  src1
    v_cmp_class_f16   -     -     14    14    mask  f16   u32
    v_cmpx_class_f16  -     -     15    15    mask  f16   u32
    v_cmp_class_f32   88    88    10    10    mask  f32   u32
    v_cmpx_class_f32  98    98    11    11    mask  f32   u32
    v_cmp_class_f64   a8    a8    12    12    mask  f64   u32
    v_cmpx_class_f64  b8    b8    13    13    mask  f64   u32
""")

VOP3 = Table(Format.VOP3, """
    operation               gfx6  gfx7  gfx8  gfx9  vdst   sdst  src0  src1  src2
    v_mad_legacy_f32        140   140   1c0   1c0   f32    -     f32   f32   f32   cdna3=-
    v_mad_f32               141   141   1c1   1c1   f32    -     f32   f32   f32   cdna3=-
    v_mad_i32_i24           142   142   1c2   1c2   i32    -     i32   i32   i32
    v_mad_u32_u24           143   143   1c3   1c3   u32    -     u32   u32   u32
    v_cubeid_f32            144   144   1c4   1c4   f32    -     f32   f32   f32
    v_cubesc_f32            145   145   1c5   1c5   f32    -     f32   f32   f32
    v_cubetc_f32            146   146   1c6   1c6   f32    -     f32   f32   f32
    v_cubema_f32            147   147   1c7   1c7   f32    -     f32   f32   f32
    v_bfe_u32               148   148   1c8   1c8   u32    -     u32   u32   u32
    v_bfe_i32               149   149   1c9   1c9   i32    -     i32   u32   u32
    v_bfi_b32               14a   14a   1ca   1ca   b32    -     b32   b32   b32
    v_fma_f32               14b   14b   1cb   1cb   f32    -     f32   f32   f32
    v_fma_f64               14c   14c   1cc   1cc   f64    -     f64   f64   f64
    v_lerp_u8               14d   14d   1cd   1cd   u32    -     u32   u32   u32
    v_alignbit_b32          14e   14e   1ce   1ce   b32    -     b32   b32   b32
    v_alignbyte_b32         14f   14f   1cf   1cf   b32    -     b32   b32   b32
    v_min3_f32              151   151   1d0   1d0   f32    -     f32   f32   f32
    v_min3_i32              152   152   1d1   1d1   i32    -     i32   i32   i32
    v_min3_u32              153   153   1d2   1d2   u32    -     u32   u32   u32
    v_max3_f32              154   154   1d3   1d3   f32    -     f32   f32   f32
    v_max3_i32              155   155   1d4   1d4   i32    -     i32   i32   i32
    v_max3_u32              156   156   1d5   1d5   u32    -     u32   u32   u32
    v_med3_f32              157   157   1d6   1d6   f32    -     f32   f32   f32
    v_med3_i32              158   158   1d7   1d7   i32    -     i32   i32   i32
    v_med3_u32              159   159   1d8   1d8   u32    -     u32   u32   u32
    v_sad_u8                15a   15a   1d9   1d9   u32    -     u32   u32   u32
    v_sad_hi_u8             15b   15b   1da   1da   u32    -     u32   u32   u32
    v_sad_u16               15c   15c   1db   1db   u32    -     u32   u32   u32
    v_sad_u32               15d   15d   1dc   1dc   u32    -     u32   u32   u32
    v_cvt_pk_u8_f32         15e   15e   1dd   1dd   b32    -     f32   u32   b32
    v_div_fixup_f32         15f   15f   1de   1de   f32    -     f32   f32   f32
    v_div_fixup_f64         160   160   1df   1df   f64    -     f64   f64   f64
    v_div_scale_f32         16d   16d   1e0   1e0   f32    mask  f32   f32   f32
    v_div_scale_f64         16e   16e   1e1   1e1   f64    mask  f64   f64   f64
    v_div_fmas_f32          16f   16f   1e2   1e2   f32    -     f32   f32   f32
    v_div_fmas_f64          170   170   1e3   1e3   f64    -     f64   f64   f64
    v_msad_u8               171   171   1e4   1e4   u32    -     u32   u32   u32
    v_qsad_pk_u16_u8        -     172   1e5   1e5   b64    -     b64   b32   b64
    v_mqsad_pk_u16_u8       173   173   1e6   1e6   b64    -     b64   b32   b64
    v_mqsad_u32_u8          -     175   1e7   1e7   b128   -     b64   b32   b128
    v_mad_u64_u32           -     176   1e8   1e8   u64    mask  u32   u32   u64
    v_mad_i64_i32           -     177   1e9   1e9   i64    mask  i32   i32   i64
    v_mad_legacy_f16        -     -     1ea:v_mad_f16 1ea f16 -  f16   f16   f16
    v_mad_legacy_u16        -     -     1eb:v_mad_u16 1eb u16 -  u16   u16   u16
    v_mad_legacy_i16        -     -     1ec:v_mad_i16 1ec i16 -  i16   i16   i16
    v_perm_b32              -     -     1ed   1ed   b32    -     b32   b32   b32
    v_fma_legacy_f16        -     -     1ee:v_fma_f16 1ee f16 -  f16   f16   f16
    v_div_fixup_legacy_f16  -     -     1ef:v_div_fixup_f16 1ef f16 - f16 f16 f16
    v_cvt_pkaccum_u8_f32    vop2.2c vop2.2c 1f0 1f0 b32    -     f32   u32   b32   accumulates
    v_mad_u32_u16           -     -     -     1f1   u32    -     u16   u16   u32
    v_mad_i32_i16           -     -     -     1f2   i32    -     i16   i16   i32
    v_xad_u32               -     -     -     1f3   u32    -     u32   u32   u32
    v_min3_f16              -     -     -     1f4   f16    -     f16   f16   f16
    v_min3_i16              -     -     -     1f5   i16    -     i16   i16   i16
    v_min3_u16              -     -     -     1f6   u16    -     u16   u16   u16
    v_max3_f16              -     -     -     1f7   f16    -     f16   f16   f16
    v_max3_i16              -     -     -     1f8   i16    -     i16   i16   i16
    v_max3_u16              -     -     -     1f9   u16    -     u16   u16   u16
    v_med3_f16              -     -     -     1fa   f16    -     f16   f16   f16
    v_med3_i16              -     -     -     1fb   i16    -     i16   i16   i16
    v_med3_u16              -     -     -     1fc   u16    -     u16   u16   u16
    v_lshl_add_u32          -     -     -     1fd   u32    -     u32   u32   u32
    v_add_lshl_u32          -     -     -     1fe   u32    -     u32   u32   u32
    v_add3_u32              -     -     -     1ff   u32    -     u32   u32   u32
    v_lshl_or_b32           -     -     -     200   b32    -     b32   b32   b32
    v_and_or_b32            -     -     -     201   b32    -     b32   b32   b32
    v_or3_b32               -     -     -     202   b32    -     b32   b32   b32
    v_mad_f16               -     -     -     203   f16    -     f16   f16   f16
    v_mad_u16               -     -     -     204   u16    -     u16   u16   u16
    v_mad_i16               -     -     -     205   i16    -     i16   i16   i16
    v_fma_f16               -     -     -     206   f16    -     f16   f16   f16
    v_div_fixup_f16         -     -     -     207   f16    -     f16   f16   f16
    v_lshl_add_u64          -     -     -     -     u64    -     u64   u32   u64   cdna3=208
    v_add_f64               164   164   280   280   f64    -     f64   f64   -
    v_mul_f64               165   165   281   281   f64    -     f64   f64   -
    v_min_f64               166   166   282   282   f64    -     f64   f64   -
    v_max_f64               167   167   283   283   f64    -     f64   f64   -
    v_ldexp_f64             168   168   284   284   f64    -     f64   i32   -
    v_mul_lo_u32            169   169   285   285   u32    -     u32   u32   -
    v_mul_hi_u32            16a   16a   286   286   u32    -     u32   u32   -
    v_mul_hi_i32            16c   16c   287   287   i32    -     i32   i32   -
    v_ldexp_f32             vop2.2b vop2.2b 288 288 f32    -     f32   i32   -
    v_readlane_b32          vop2.01 vop2.01 289 289 -      b32   b32   u32   -     one_form scalar_src1
    v_writelane_b32         vop2.02 vop2.02 28a 28a b32    -     b32   u32   -     one_form scalar_src1
    v_bcnt_u32_b32          vop2.22 vop2.22 28b 28b u32    -     b32   b32   -
    v_mbcnt_lo_u32_b32      vop2.23 vop2.23 28c 28c u32    -     b32   b32   -
    v_mbcnt_hi_u32_b32      vop2.24 vop2.24 28d 28d u32    -     b32   b32   -
    v_lshlrev_b64           -     -     28f   28f   b64    -     u32   b64   -
    v_lshrrev_b64           -     -     290   290   b64    -     u32   b64   -
    v_ashrrev_i64           -     -     291   291   i64    -     u32   i64   -
    v_trig_preop_f64        174   174   292   292   f64    -     f64   u32   -
    v_bfm_b32               vop2.1e vop2.1e 293 293 b32    -     u32   u32   -
    v_cvt_pknorm_i16_f32    vop2.2d vop2.2d 294 294 i16x2  -     f32   f32   -
    v_cvt_pknorm_u16_f32    vop2.2e vop2.2e 295 295 u16x2  -     f32   f32   -
    v_cvt_pkrtz_f16_f32     vop2.2f vop2.2f 296 296 f16x2  -     f32   f32   -
    v_cvt_pk_u16_u32        vop2.30 vop2.30 297 297 u16x2  -     u32   u32   -
    v_cvt_pk_i16_i32        vop2.31 vop2.31 298 298 i16x2  -     i32   i32   -
    v_cvt_pknorm_i16_f16    -     -     -     299   i16x2  -     f16   f16   -
    v_cvt_pknorm_u16_f16    -     -     -     29a   u16x2  -     f16   f16   -
    v_add_i32               -     -     -     29c   i32    -     i32   i32   -
    v_sub_i32               -     -     -     29d   i32    -     i32   i32   -
    v_add_i16               -     -     -     29e   i16    -     i16   i16   -
    v_sub_i16               -     -     -     29f   i16    -     i16   i16   -
    v_pack_b32_f16          -     -     -     2a0   b32    -     f16   f16   -
    v_cvt_pk_fp8_f32        -     -     -     -     b32    -     f32   f32   -     cdna3=2a2
    v_cvt_pk_bf8_f32        -     -     -     -     b32    -     f32   f32   -     cdna3=2a3
    v_cvt_sr_fp8_f32        -     -     -     -     b32    -     f32   u32   -     byte_select cdna3=2a4
    v_cvt_sr_bf8_f32        -     -     -     -     b32    -     f32   u32   -     byte_select cdna3=2a5
    v_mullit_f32            150   150   -     -     f32    -     f32   f32   f32
    v_lshl_b64              161   161   -     -     b64    -     b64   u32   -
    v_lshr_b64              162   162   -     -     b64    -     b64   u32   -
    v_ashr_i64              163   163   -     -     i64    -     i64   u32   -
    v_mul_lo_i32            16b   16b   -     -     i32    -     i32   i32   -
""")

VOP3P = Table(Format.VOP3P, """
    operation            gfx6  gfx7  gfx8  gfx9  vdst   src0   src1   src2
    v_pk_mad_i16         -     -     -     00    i16x2  i16x2  i16x2  i16x2
    v_pk_mul_lo_u16      -     -     -     01    u16x2  u16x2  u16x2  -
    v_pk_add_i16         -     -     -     02    i16x2  i16x2  i16x2  -
    v_pk_sub_i16         -     -     -     03    i16x2  i16x2  i16x2  -
    v_pk_lshlrev_b16     -     -     -     04    b16x2  u16x2  b16x2  -
    v_pk_lshrrev_b16     -     -     -     05    b16x2  u16x2  b16x2  -
    v_pk_ashrrev_i16     -     -     -     06    i16x2  u16x2  i16x2  -
    v_pk_max_i16         -     -     -     07    i16x2  i16x2  i16x2  -
    v_pk_min_i16         -     -     -     08    i16x2  i16x2  i16x2  -
    v_pk_mad_u16         -     -     -     09    u16x2  u16x2  u16x2  u16x2
    v_pk_add_u16         -     -     -     0a    u16x2  u16x2  u16x2  -
    v_pk_sub_u16         -     -     -     0b    u16x2  u16x2  u16x2  -
    v_pk_max_u16         -     -     -     0c    u16x2  u16x2  u16x2  -
    v_pk_min_u16         -     -     -     0d    u16x2  u16x2  u16x2  -
    v_pk_fma_f16         -     -     -     0e    f16x2  f16x2  f16x2  f16x2
    v_pk_add_f16         -     -     -     0f    f16x2  f16x2  f16x2  -
    v_pk_mul_f16         -     -     -     10    f16x2  f16x2  f16x2  -
    v_pk_min_f16         -     -     -     11    f16x2  f16x2  f16x2  -
    v_pk_max_f16         -     -     -     12    f16x2  f16x2  f16x2  -
    v_mad_mix_f32        -     -     -     -     f32    f16    f16    f16    mix mad_mix=20
    v_fma_mix_f32        -     -     -     -     f32    f16    f16    f16    mix fma_mix=20
    v_mad_mixlo_f16      -     -     -     -     f16    f16    f16    f16    mix mad_mix=21
    v_fma_mixlo_f16      -     -     -     -     f16    f16    f16    f16    mix fma_mix=21
    v_mad_mixhi_f16      -     -     -     -     f16    f16    f16    f16    mix mad_mix=22
    v_fma_mixhi_f16      -     -     -     -     f16    f16    f16    f16    mix fma_mix=22
    v_dot2_f32_f16       -     -     -     -     f32    f16x2  f16x2  f32    dl=23
    v_dot2_f32_bf16      -     -     -     -     f32    bf16x2 bf16x2 f32    cdna4=1a
    v_pk_minimum3_f16    -     -     -     -     f16x2  f16x2  f16x2  f16x2  cdna4=1b
    v_pk_maximum3_f16    -     -     -     -     f16x2  f16x2  f16x2  f16x2  cdna4=1c
    v_dot2_i32_i16       -     -     -     -     i32    i16x2  i16x2  i32    dl=26
    v_dot2_u32_u16       -     -     -     -     u32    u16x2  u16x2  u32    dl=27
    v_dot4_i32_i8        -     -     -     -     i32    i8x4   i8x4   i32    dl=28
    v_dot4_u32_u8        -     -     -     -     u32    u8x4   u8x4   u32    dl=29
    v_dot8_i32_i4        -     -     -     -     i32    i4x8   i4x8   i32    dl=2a
    v_dot8_u32_u4        -     -     -     -     u32    u4x8   u4x8   u32    dl=2b
    v_pk_fma_f32         -     -     -     -     f32x2  f32x2  f32x2  f32x2  cdna2=30
    v_pk_mul_f32         -     -     -     -     f32x2  f32x2  f32x2  -      cdna2=31
    v_pk_add_f32         -     -     -     -     f32x2  f32x2  f32x2  -      cdna2=32
    v_pk_mov_b32         -     -     -     -     b32x2  b32x2  b32x2  -      cdna2=33
    v_accvgpr_read_b32   -     -     -     -     b32    b32    -      -      agpr_src0 cdna1=58
    v_accvgpr_write_b32  -     -     -     -     b32    b32    -      -      agpr_vdst cdna1=59
    v_mfma_ld_scale_b32  -     -     -     -     -      b32    b32    -      loads_scales cdna4=2c
""")

MATRIX = Table(Format.VOP3P, """
    operation                      vdst    src0    src1    src2
    v_mfma_f32_16x16x8_xf32        f32x4   f32x2   f32x2   f32x4   cdna3=3e cdna4=-
    v_mfma_f32_32x32x4_xf32        f32x16  f32x2   f32x2   f32x16  cdna3=3f cdna4=-
    v_mfma_f32_32x32x1_2b_f32      f32x32  f32     f32     f32x32  cdna1=40:v_mfma_f32_32x32x1f32 cdna3=40
    v_mfma_f32_16x16x1_4b_f32      f32x16  f32     f32     f32x16  cdna1=41:v_mfma_f32_16x16x1f32 cdna3=41
    v_mfma_f32_4x4x1_16b_f32       f32x4   f32     f32     f32x4   cdna1=42:v_mfma_f32_4x4x1f32 cdna3=42
    v_mfma_f32_32x32x2_f32         f32x16  f32     f32     f32x16  cdna1=44:v_mfma_f32_32x32x2f32 cdna3=44
    v_mfma_f32_16x16x4_f32         f32x4   f32     f32     f32x4   cdna1=45:v_mfma_f32_16x16x4f32 cdna3=45
    v_mfma_f32_32x32x4_2b_f16      f32x32  f16x4   f16x4   f32x32  cdna1=48:v_mfma_f32_32x32x4f16 cdna3=48
    v_mfma_f32_16x16x4_4b_f16      f32x16  f16x4   f16x4   f32x16  cdna1=49:v_mfma_f32_16x16x4f16 cdna3=49
    v_mfma_f32_4x4x4_16b_f16       f32x4   f16x4   f16x4   f32x4   cdna1=4a:v_mfma_f32_4x4x4f16 cdna3=4a
    v_mfma_f32_32x32x8_f16         f32x16  f16x4   f16x4   f32x16  cdna1=4c:v_mfma_f32_32x32x8f16 cdna3=4c
    v_mfma_f32_16x16x16_f16        f32x4   f16x4   f16x4   f32x4   cdna1=4d:v_mfma_f32_16x16x16f16 cdna3=4d
    v_mfma_i32_32x32x4_2b_i8       i32x32  i8x4    i8x4    i32x32  cdna1=50:v_mfma_i32_32x32x4i8 cdna3=50
    v_mfma_i32_16x16x4_4b_i8       i32x16  i8x4    i8x4    i32x16  cdna1=51:v_mfma_i32_16x16x4i8 cdna3=51
    v_mfma_i32_4x4x4_16b_i8        i32x4   i8x4    i8x4    i32x4   cdna1=52:v_mfma_i32_4x4x4i8 cdna3=52
    v_mfma_i32_32x32x8i8           i32x16  i8x4    i8x4    i32x16  cdna1=54 cdna3=-
    v_mfma_i32_16x16x16i8          i32x4   i8x4    i8x4    i32x4   cdna1=55 cdna3=-
    v_mfma_i32_32x32x16_i8         i32x16  i8x8    i8x8    i32x16  cdna3=56
    v_mfma_i32_16x16x32_i8         i32x4   i8x8    i8x8    i32x4   cdna3=57
    v_smfmac_f32_16x16x32_f16      f32x4   f16x4   f16x8   b32     sparse cdna3=62
    v_mfma_f32_32x32x4_2b_bf16     f32x32  bf16x4  bf16x4  f32x32  cdna2=63:v_mfma_f32_32x32x4bf16_1k cdna3=5d
    v_mfma_f32_16x16x4_4b_bf16     f32x16  bf16x4  bf16x4  f32x16  cdna2=64:v_mfma_f32_16x16x4bf16_1k cdna3=5e
    v_smfmac_f32_32x32x16_f16      f32x16  f16x4   f16x8   b32     sparse cdna3=64
    v_mfma_f32_4x4x4_16b_bf16      f32x4   bf16x4  bf16x4  f32x4   cdna2=65:v_mfma_f32_4x4x4bf16_1k cdna3=5f
    v_mfma_f32_32x32x8_bf16        f32x16  bf16x4  bf16x4  f32x16  cdna2=66:v_mfma_f32_32x32x8bf16_1k cdna3=60
    v_smfmac_f32_16x16x32_bf16     f32x4   bf16x4  bf16x8  b32     sparse cdna3=66
    v_mfma_f32_16x16x16_bf16       f32x4   bf16x4  bf16x4  f32x4  cdna2=67:v_mfma_f32_16x16x16bf16_1k cdna3=61
    v_mfma_f32_32x32x2bf16         f32x32  bf16x2  bf16x2  f32x32  cdna1=68 cdna3=-
    v_smfmac_f32_32x32x16_bf16     f32x16  bf16x4  bf16x8  b32     sparse cdna3=68
    v_mfma_f32_16x16x2bf16         f32x16  bf16x2  bf16x2  f32x16  cdna1=69 cdna3=-
    v_smfmac_i32_16x16x64_i8       i32x4   i8x8    i8x16   b32     sparse cdna3=6a
    v_mfma_f32_4x4x2bf16           f32x4   bf16x2  bf16x2  f32x4   cdna1=6b cdna3=-
    v_mfma_f32_32x32x4bf16         f32x16  bf16x2  bf16x2  f32x16  cdna1=6c cdna3=-
    v_smfmac_i32_32x32x32_i8       i32x16  i8x8    i8x16   b32     sparse cdna3=6c
    v_mfma_f32_16x16x8bf16         f32x4   bf16x2  bf16x2  f32x4   cdna1=6d cdna3=-
    v_mfma_f64_16x16x4_f64         f64x4   f64     f64     f64x4   cdna2=6e:v_mfma_f64_16x16x4f64 cdna3=6e
    v_mfma_f64_4x4x4_4b_f64        f64     f64     f64     f64     cdna2=6f:v_mfma_f64_4x4x4f64 cdna3=6f
    v_mfma_f32_16x16x32_bf8_bf8    f32x4   b8x8    b8x8    f32x4   cdna3=70
    v_mfma_f32_16x16x32_bf8_fp8    f32x4   b8x8    b8x8    f32x4   cdna3=71
    v_mfma_f32_16x16x32_fp8_bf8    f32x4   b8x8    b8x8    f32x4   cdna3=72
    v_mfma_f32_16x16x32_fp8_fp8    f32x4   b8x8    b8x8    f32x4   cdna3=73
    v_mfma_f32_32x32x16_bf8_bf8    f32x16  b8x8    b8x8    f32x16  cdna3=74
    v_mfma_f32_32x32x16_bf8_fp8    f32x16  b8x8    b8x8    f32x16  cdna3=75
    v_mfma_f32_32x32x16_fp8_bf8    f32x16  b8x8    b8x8    f32x16  cdna3=76
    v_mfma_f32_32x32x16_fp8_fp8    f32x16  b8x8    b8x8    f32x16  cdna3=77
    v_smfmac_f32_16x16x64_bf8_bf8  f32x4   b8x8    b8x16   b32     sparse cdna3=78
    v_smfmac_f32_16x16x64_bf8_fp8  f32x4   b8x8    b8x16   b32     sparse cdna3=79
    v_smfmac_f32_16x16x64_fp8_bf8  f32x4   b8x8    b8x16   b32     sparse cdna3=7a
    v_smfmac_f32_16x16x64_fp8_fp8  f32x4   b8x8    b8x16   b32     sparse cdna3=7b
    v_smfmac_f32_32x32x32_bf8_bf8  f32x16  b8x8    b8x16   b32     sparse cdna3=7c
    v_smfmac_f32_32x32x32_bf8_fp8  f32x16  b8x8    b8x16   b32     sparse cdna3=7d
    v_smfmac_f32_32x32x32_fp8_bf8  f32x16  b8x8    b8x16   b32     sparse cdna3=7e
    v_smfmac_f32_32x32x32_fp8_fp8  f32x16  b8x8    b8x16   b32     sparse cdna3=7f
""", traits="matrix")

WIDE_MATRIX = Table(Format.VOP3P, """
    operation                       vdst    src0    src1     src2
    v_mfma_f32_16x16x128_f8f6f4     f32x4   b8x32   b8x32    f32x4   scalable cdna4=2d
    v_mfma_f32_32x32x64_f8f6f4      f32x16  b8x32   b8x32    f32x16  scalable cdna4=2e
    v_mfma_f32_16x16x32_bf16        f32x4   bf16x8  bf16x8   f32x4   cdna4=35
    v_mfma_i32_16x16x64_i8          i32x4   i8x16   i8x16    i32x4   cdna4=36
    v_mfma_f32_32x32x16_bf16        f32x16  bf16x8  bf16x8   f32x16  cdna4=37
    v_mfma_i32_32x32x32_i8          i32x16  i8x16   i8x16    i32x16  cdna4=38
    v_mfma_f32_16x16x32_f16         f32x4   f16x8   f16x8    f32x4   cdna4=54
    v_mfma_f32_32x32x16_f16         f32x16  f16x8   f16x8    f32x16  cdna4=55
    v_smfmac_f32_16x16x64_bf16      f32x4   bf16x8  bf16x16  b32     sparse cdna4=39
    v_smfmac_i32_16x16x128_i8       i32x4   i8x16   i8x32    b32     sparse cdna4=3a
    v_smfmac_f32_16x16x128_bf8_bf8  f32x4   b8x16   b8x32    b32     sparse cdna4=3b
    v_smfmac_f32_16x16x128_bf8_fp8  f32x4   b8x16   b8x32    b32     sparse cdna4=3c
    v_smfmac_f32_16x16x128_fp8_bf8  f32x4   b8x16   b8x32    b32     sparse cdna4=3d
    v_smfmac_f32_16x16x128_fp8_fp8  f32x4   b8x16   b8x32    b32     sparse cdna4=43
    v_smfmac_f32_32x32x32_bf16      f32x16  bf16x8  bf16x16  b32     sparse cdna4=46
    v_smfmac_i32_32x32x64_i8        i32x16  i8x16   i8x32    b32     sparse cdna4=47
    v_smfmac_f32_32x32x64_bf8_bf8   f32x16  b8x16   b8x32    b32     sparse cdna4=4b
    v_smfmac_f32_32x32x64_bf8_fp8   f32x16  b8x16   b8x32    b32     sparse cdna4=4e
    v_smfmac_f32_32x32x64_fp8_bf8   f32x16  b8x16   b8x32    b32     sparse cdna4=4f
    v_smfmac_f32_32x32x64_fp8_fp8   f32x16  b8x16   b8x32    b32     sparse cdna4=53
    v_smfmac_f32_16x16x64_f16       f32x4   f16x8   f16x16   b32     sparse cdna4=5a
    v_smfmac_f32_32x32x32_f16       f32x16  f16x8   f16x16   b32     sparse cdna4=5b
""", traits="matrix")

CDNA4_VOP3 = Table(Format.VOP3, """
    operation          vdst    src0  src1  src2
    v_bitop3_b16       b16     b16   b16   b16   truth_table cdna4=233
    v_bitop3_b32       b32     b32   b32   b32   truth_table cdna4=234
    v_ashr_pk_i8_i32   b16     i32   i32   u32   cdna4=265
    v_ashr_pk_u8_i32   b16     i32   i32   u32   cdna4=266
    v_cvt_pk_f16_f32   f16x2   f32   f32   -     cdna4=267
    v_cvt_pk_bf16_f32  bf16x2  f32   f32   -     cdna4=268
    v_cvt_sr_f16_f32   b16     f32   u32   -     cdna4=2a6
    v_cvt_sr_bf16_f32  b16     f32   u32   -     cdna4=2a7
    v_minimum3_f32     f32     f32   f32   f32   cdna4=2a8
    v_maximum3_f32     f32     f32   f32   f32   cdna4=2a9
""")

# The last source is the scale, and with `sr` the one before it is the noise.
SCALED_CONVERSIONS = Table(Format.VOP3, """
    operation                        vdst     src0     src1    src2
    v_cvt_scalef32_pk_fp8_f32        b32      f32      f32     f32   cdna4=235
    v_cvt_scalef32_pk_bf8_f32        b32      f32      f32     f32   cdna4=236
    v_cvt_scalef32_sr_fp8_f32        b32      f32      u32     f32   byte_select cdna4=237
    v_cvt_scalef32_sr_bf8_f32        b32      f32      u32     f32   byte_select cdna4=238
    v_cvt_scalef32_pk_f32_fp8        f32x2    b32      f32     -     cdna4=239
    v_cvt_scalef32_pk_f32_bf8        f32x2    b32      f32     -     cdna4=23a
    v_cvt_scalef32_f32_fp8           f32      b32      f32     -     cdna4=23b
    v_cvt_scalef32_f32_bf8           f32      b32      f32     -     cdna4=23c
    v_cvt_scalef32_pk_fp4_f32        b32      f32      f32     f32   byte_select cdna4=23d
    v_cvt_scalef32_sr_pk_fp4_f32     b32      f32x2    u32     f32   byte_select register_src0 cdna4=23e
    v_cvt_scalef32_pk_f32_fp4        f32x2    b32      f32     -     cdna4=23f
    v_cvt_scalef32_pk_fp8_f16        b32      f16x2    f32     -     cdna4=240
    v_cvt_scalef32_pk_bf8_f16        b32      f16x2    f32     -     cdna4=241
    v_cvt_scalef32_sr_fp8_f16        b32      f16      u32     f32   byte_select cdna4=242
    v_cvt_scalef32_sr_bf8_f16        b32      f16      u32     f32   byte_select cdna4=243
    v_cvt_scalef32_pk_fp8_bf16       b32      bf16x2   f32     -     cdna4=244
    v_cvt_scalef32_pk_bf8_bf16       b32      bf16x2   f32     -     cdna4=245
    v_cvt_scalef32_sr_fp8_bf16       b32      bf16     u32     f32   byte_select cdna4=246
    v_cvt_scalef32_sr_bf8_bf16       b32      bf16     u32     f32   byte_select cdna4=247
    v_cvt_scalef32_pk_f16_fp8        f16x2    b32      f32     -     cdna4=248
    v_cvt_scalef32_pk_f16_bf8        f16x2    b32      f32     -     cdna4=249
    v_cvt_scalef32_f16_fp8           f16      b32      f32     -     cdna4=24a
    v_cvt_scalef32_f16_bf8           f16      b32      f32     -     cdna4=24b
    v_cvt_scalef32_pk_fp4_f16        b32      f16x2    f32     -     byte_select cdna4=24c
    v_cvt_scalef32_pk_fp4_bf16       b32      bf16x2   f32     -     byte_select cdna4=24d
    v_cvt_scalef32_sr_pk_fp4_f16     b32      f16x2    u32     f32   byte_select cdna4=24e
    v_cvt_scalef32_sr_pk_fp4_bf16    b32      bf16x2   u32     f32   byte_select cdna4=24f
    v_cvt_scalef32_pk_f16_fp4        f16x2    b32      f32     -     cdna4=250
    v_cvt_scalef32_pk_bf16_fp4       bf16x2   b32      f32     -     cdna4=251
    v_cvt_scalef32_2xpk16_fp6_f32    b192     f32x16   f32x16  f32   register_src0 cdna4=252
    v_cvt_scalef32_2xpk16_bf6_f32    b192     f32x16   f32x16  f32   register_src0 cdna4=253
    v_cvt_scalef32_sr_pk32_fp6_f32   b192     f32x32   u32     f32   register_src0 cdna4=254
    v_cvt_scalef32_sr_pk32_bf6_f32   b192     f32x32   u32     f32   register_src0 cdna4=255
    v_cvt_scalef32_pk32_f32_fp6      f32x32   b192     f32     -     register_src0 cdna4=256
    v_cvt_scalef32_pk32_f32_bf6      f32x32   b192     f32     -     register_src0 cdna4=257
    v_cvt_scalef32_pk32_fp6_f16      b192     f16x32   f32     -     register_src0 cdna4=258
    v_cvt_scalef32_pk32_fp6_bf16     b192     bf16x32  f32     -     register_src0 cdna4=259
    v_cvt_scalef32_pk32_bf6_f16      b192     f16x32   f32     -     register_src0 cdna4=25a
    v_cvt_scalef32_pk32_bf6_bf16     b192     bf16x32  f32     -     register_src0 cdna4=25b
    v_cvt_scalef32_sr_pk32_fp6_f16   b192     f16x32   u32     f32   register_src0 cdna4=25c
    v_cvt_scalef32_sr_pk32_fp6_bf16  b192     bf16x32  u32     f32   register_src0 cdna4=25d
    v_cvt_scalef32_sr_pk32_bf6_f16   b192     f16x32   u32     f32   register_src0 cdna4=25e
    v_cvt_scalef32_sr_pk32_bf6_bf16  b192     bf16x32  u32     f32   register_src0 cdna4=25f
    v_cvt_scalef32_pk32_f16_fp6      f16x32   b192     f32     -     register_src0 cdna4=260
    v_cvt_scalef32_pk32_bf16_fp6     bf16x32  b192     f32     -     register_src0 cdna4=261
    v_cvt_scalef32_pk32_f16_bf6      f16x32   b192     f32     -     register_src0 cdna4=262
    v_cvt_scalef32_pk32_bf16_bf6     bf16x32  b192     f32     -     register_src0 cdna4=263
    v_cvt_scalef32_pk_bf16_fp8       bf16x2   b32      f32     -     cdna4=269
    v_cvt_scalef32_pk_bf16_bf8       bf16x2   b32      f32     -     cdna4=26a
""")

TABLES = (
    VOP1, LANE_SWAPS, VOP2, FLOAT_COMPARES, INTEGER_COMPARES, CLASS_TESTS, VOP3, CDNA4_VOP3,
    SCALED_CONVERSIONS, VOP3P, MATRIX, WIDE_MATRIX,
)
