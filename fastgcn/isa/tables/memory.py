"""Memory opcodes. The type of loaded or stored data is its type in memory."""

from fastgcn.isa.instruction import Format
from fastgcn.isa.tables.table import Table

# fmt: off
SMEM = Table(Format.SMEM, """
    operation                   gfx6     gfx7     gfx8  gfx9  sdata  sbase
    s_load_dword                smrd.00  smrd.00  00    00    b32    u64
    s_load_dwordx2              smrd.01  smrd.01  01    01    b64    u64
    s_load_dwordx4              smrd.02  smrd.02  02    02    b128   u64
    s_load_dwordx8              smrd.03  smrd.03  03    03    b256   u64
    s_load_dwordx16             smrd.04  smrd.04  04    04    b512   u64
    s_scratch_load_dword        -        -        -     05    b32    u64
    s_scratch_load_dwordx2      -        -        -     06    b64    u64
    s_scratch_load_dwordx4      -        -        -     07    b128   u64
    s_buffer_load_dword         smrd.08  smrd.08  08    08    b32    b128
    s_buffer_load_dwordx2       smrd.09  smrd.09  09    09    b64    b128
    s_buffer_load_dwordx4       smrd.0a  smrd.0a  0a    0a    b128   b128
    s_buffer_load_dwordx8       smrd.0b  smrd.0b  0b    0b    b256   b128
    s_buffer_load_dwordx16      smrd.0c  smrd.0c  0c    0c    b512   b128
    s_store_dword               -        -        10    10    b32    u64
    s_store_dwordx2             -        -        11    11    b64    u64
    s_store_dwordx4             -        -        12    12    b128   u64
    s_scratch_store_dword       -        -        -     15    b32    u64
    s_scratch_store_dwordx2     -        -        -     16    b64    u64
    s_scratch_store_dwordx4     -        -        -     17    b128   u64
    s_buffer_store_dword        -        -        18    18    b32    b128
    s_buffer_store_dwordx2      -        -        19    19    b64    b128
    s_buffer_store_dwordx4      -        -        1a    1a    b128   b128
    s_dcache_inv                smrd.1f  smrd.1f  20    20    -      -
    s_dcache_wb                 -        -        21    21    -      -
    s_dcache_inv_vol            -        smrd.1d  22    22    -      -
    s_dcache_wb_vol             -        -        23    23    -      -
    s_memtime                   smrd.1e  smrd.1e  24    24    u64    -
    s_memrealtime               -        -        25    25    u64    -
    s_atc_probe                 -        -        26    26    -      u64    number
    s_atc_probe_buffer          -        -        27    27    -      b128   number
    s_dcache_discard            -        -        -     28    -      u64
    s_dcache_discard_x2         -        -        -     29    -      u64
""")

_SCALAR_ATOMICS = """
    operation              gfx9  sdata  sbase
    {0}_atomic_swap        00    b32    {base}
    {0}_atomic_cmpswap     01    b32x2  {base}
    {0}_atomic_add         02    u32    {base}
    {0}_atomic_sub         03    u32    {base}
    {0}_atomic_smin        04    i32    {base}
    {0}_atomic_umin        05    u32    {base}
    {0}_atomic_smax        06    i32    {base}
    {0}_atomic_umax        07    u32    {base}
    {0}_atomic_and         08    b32    {base}
    {0}_atomic_or          09    b32    {base}
    {0}_atomic_xor         0a    b32    {base}
    {0}_atomic_inc         0b    u32    {base}
    {0}_atomic_dec         0c    u32    {base}
    {0}_atomic_swap_x2     20    b64    {base}
    {0}_atomic_cmpswap_x2  21    b64x2  {base}
    {0}_atomic_add_x2      22    u64    {base}
    {0}_atomic_sub_x2      23    u64    {base}
    {0}_atomic_smin_x2     24    i64    {base}
    {0}_atomic_umin_x2     25    u64    {base}
    {0}_atomic_smax_x2     26    i64    {base}
    {0}_atomic_umax_x2     27    u64    {base}
    {0}_atomic_and_x2      28    b64    {base}
    {0}_atomic_or_x2       29    b64    {base}
    {0}_atomic_xor_x2      2a    b64    {base}
    {0}_atomic_inc_x2      2b    u64    {base}
    {0}_atomic_dec_x2      2c    u64    {base}
"""

DS = Table(Format.DS, """
    operation                gfx6  gfx7  gfx8  gfx9  vdst    addr  data0   data1
    ds_nop                   -     14    14    14    -       -     -       -
    ds_add_f32               -     -     15    15    -       u32   f32     -
    ds_pk_add_f16            -     -     -     -     -       u32   f16x2   -      cdna3=17
    ds_pk_add_bf16           -     -     -     -     -       u32   bf16x2  -      cdna3=18
    ds_write_addtid_b32      -     -     -     1d    -       -     b32     -
    ds_write_b8              1e    1e    1e    1e    -       u32   b8      -
    ds_write_b16             1f    1f    1f    1f    -       u32   b16     -
    ds_wrap_rtn_b32          -     34    34    34    b32     u32   b32     b32
    ds_add_rtn_f32           -     -     35    35    f32     u32   f32     -
    ds_read_i8               39    39    39    39    i8      u32   -       -
    ds_read_u8               3a    3a    3a    3a    u8      u32   -       -
    ds_read_i16              3b    3b    3b    3b    i16     u32   -       -
    ds_read_u16              3c    3c    3c    3c    u16     u32   -       -
    ds_swizzle_b32           35    35    3d    3d    b32     b32   -       -      swizzle
    ds_permute_b32           -     -     3e    3e    b32     u32   b32     -
    ds_bpermute_b32          -     -     3f    3f    b32     u32   b32     -
    ds_write_b8_d16_hi       -     -     -     54    -       u32   b8      -
    ds_write_b16_d16_hi      -     -     -     55    -       u32   b16     -
    ds_read_u8_d16           -     -     -     56    u8      u32   -       -
    ds_read_u8_d16_hi        -     -     -     57    u8      u32   -       -
    ds_read_i8_d16           -     -     -     58    i8      u32   -       -
    ds_read_i8_d16_hi        -     -     -     59    i8      u32   -       -
    ds_read_u16_d16          -     -     -     5a    u16     u32   -       -
    ds_read_u16_d16_hi       -     -     -     5b    u16     u32   -       -
    ds_add_f64               -     -     -     -     -       u32   f64     -      cdna2=5c
    ds_add_rtn_f64           -     -     -     -     f64     u32   f64     -      cdna2=7c
    ds_condxchg32_rtn_b64    -     7e    7e    7e    b64     u32   b64     -
    ds_add_src2_f32          -     -     95    95    -       u32   -       -      cdna2=-
    ds_gws_sema_release_all  -     18    98    98    -       -     -       -      gws
    ds_gws_init              19    19    99    99    -       -     u32     -      gws
    ds_gws_sema_v            1a    1a    9a    9a    -       -     -       -      gws
    ds_gws_sema_br           1b    1b    9b    9b    -       -     u32     -      gws
    ds_gws_sema_p            1c    1c    9c    9c    -       -     -       -      gws
    ds_gws_barrier           1d    1d    9d    9d    -       -     u32     -      gws
    ds_read_addtid_b32       -     -     -     b6    b32     -     -       -
    ds_pk_add_rtn_f16        -     -     -     -     f16x2   u32   f16x2   -      cdna3=b7
    ds_pk_add_rtn_bf16       -     -     -     -     bf16x2  u32   bf16x2  -      cdna3=b8
    ds_consume               3d    3d    bd    bd    b32     -     -       -
    ds_append                3e    3e    be    be    b32     -     -       -
    ds_ordered_count         3f    3f    bf    bf    u32     u32   -       -      cdna2=-
    ds_write_b96             -     de    de    de    -       u32   b96     -
    ds_write_b128            -     df    df    df    -       u32   b128    -
    ds_read_b64_tr_b4        -     -     -     -     b64     u32   -       -       cdna4=e0
    ds_read_b96_tr_b6        -     -     -     -     b96     u32   -       -       cdna4=e1
    ds_read_b64_tr_b8        -     -     -     -     b64     u32   -       -       cdna4=e2
    ds_read_b64_tr_b16       -     -     -     -     b64     u32   -       -       cdna4=e3
    ds_read_b96              -     fe    fe    fe    b96     u32   -       -
    ds_read_b128             -     ff    ff    ff    b128    u32   -       -
""")

# Those that come in both 32 and 64 bits.
_DS_BY_WIDTH = """
    operation                gfx6  gfx7  gfx8  gfx9  vdst    addr  data0  data1
    ds_add_u{n}              00    00    00    00    -       u32   u{n}   -
    ds_sub_u{n}              01    01    01    01    -       u32   u{n}   -
    ds_rsub_u{n}             02    02    02    02    -       u32   u{n}   -
    ds_inc_u{n}              03    03    03    03    -       u32   u{n}   -
    ds_dec_u{n}              04    04    04    04    -       u32   u{n}   -
    ds_min_i{n}              05    05    05    05    -       u32   i{n}   -
    ds_max_i{n}              06    06    06    06    -       u32   i{n}   -
    ds_min_u{n}              07    07    07    07    -       u32   u{n}   -
    ds_max_u{n}              08    08    08    08    -       u32   u{n}   -
    ds_and_b{n}              09    09    09    09    -       u32   b{n}   -
    ds_or_b{n}               0a    0a    0a    0a    -       u32   b{n}   -
    ds_xor_b{n}              0b    0b    0b    0b    -       u32   b{n}   -
    ds_mskor_b{n}            0c    0c    0c    0c    -       u32   b{n}   b{n}
    ds_write_b{n}            0d    0d    0d    0d    -       u32   b{n}   -
    ds_write2_b{n}           0e    0e    0e    0e    -       u32   b{n}   b{n}   paired
    ds_write2st64_b{n}       0f    0f    0f    0f    -       u32   b{n}   b{n}   paired
    ds_cmpst_b{n}            10    10    10    10    -       u32   b{n}   b{n}
    ds_cmpst_f{n}            11    11    11    11    -       u32   f{n}   f{n}
    ds_min_f{n}              12    12    12    12    -       u32   f{n}   -
    ds_max_f{n}              13    13    13    13    -       u32   f{n}   -
    ds_add_rtn_u{n}          20    20    20    20    u{n}    u32   u{n}   -
    ds_sub_rtn_u{n}          21    21    21    21    u{n}    u32   u{n}   -
    ds_rsub_rtn_u{n}         22    22    22    22    u{n}    u32   u{n}   -
    ds_inc_rtn_u{n}          23    23    23    23    u{n}    u32   u{n}   -
    ds_dec_rtn_u{n}          24    24    24    24    u{n}    u32   u{n}   -
    ds_min_rtn_i{n}          25    25    25    25    i{n}    u32   i{n}   -
    ds_max_rtn_i{n}          26    26    26    26    i{n}    u32   i{n}   -
    ds_min_rtn_u{n}          27    27    27    27    u{n}    u32   u{n}   -
    ds_max_rtn_u{n}          28    28    28    28    u{n}    u32   u{n}   -
    ds_and_rtn_b{n}          29    29    29    29    b{n}    u32   b{n}   -
    ds_or_rtn_b{n}           2a    2a    2a    2a    b{n}    u32   b{n}   -
    ds_xor_rtn_b{n}          2b    2b    2b    2b    b{n}    u32   b{n}   -
    ds_mskor_rtn_b{n}        2c    2c    2c    2c    b{n}    u32   b{n}   b{n}
    ds_wrxchg_rtn_b{n}       2d    2d    2d    2d    b{n}    u32   b{n}   -
    ds_wrxchg2_rtn_b{n}      2e    2e    2e    2e    b{n}x2  u32   b{n}   b{n}   paired
    ds_wrxchg2st64_rtn_b{n}  2f    2f    2f    2f    b{n}x2  u32   b{n}   b{n}   paired
    ds_cmpst_rtn_b{n}        30    30    30    30    b{n}    u32   b{n}   b{n}
    ds_cmpst_rtn_f{n}        31    31    31    31    f{n}    u32   f{n}   f{n}
    ds_min_rtn_f{n}          32    32    32    32    f{n}    u32   f{n}   -
    ds_max_rtn_f{n}          33    33    33    33    f{n}    u32   f{n}   -
    ds_read_b{n}             36    36    36    36    b{n}    u32   -      -
    ds_read2_b{n}            37    37    37    37    b{n}x2  u32   -      -      paired
    ds_read2st64_b{n}        38    38    38    38    b{n}x2  u32   -      -      paired
    ds_add_src2_u{n}         80    80    80    80    -       u32   -      -      cdna2=-
    ds_sub_src2_u{n}         81    81    81    81    -       u32   -      -      cdna2=-
    ds_rsub_src2_u{n}        82    82    82    82    -       u32   -      -      cdna2=-
    ds_inc_src2_u{n}         83    83    83    83    -       u32   -      -      cdna2=-
    ds_dec_src2_u{n}         84    84    84    84    -       u32   -      -      cdna2=-
    ds_min_src2_i{n}         85    85    85    85    -       u32   -      -      cdna2=-
    ds_max_src2_i{n}         86    86    86    86    -       u32   -      -      cdna2=-
    ds_min_src2_u{n}         87    87    87    87    -       u32   -      -      cdna2=-
    ds_max_src2_u{n}         88    88    88    88    -       u32   -      -      cdna2=-
    ds_and_src2_b{n}         89    89    89    89    -       u32   -      -      cdna2=-
    ds_or_src2_b{n}          8a    8a    8a    8a    -       u32   -      -      cdna2=-
    ds_xor_src2_b{n}         8b    8b    8b    8b    -       u32   -      -      cdna2=-
    ds_write_src2_b{n}       8d    8d    8d    8d    -       u32   -      -      cdna2=-
    ds_min_src2_f{n}         92    92    92    92    -       u32   -      -      cdna2=-
    ds_max_src2_f{n}         93    93    93    93    -       u32   -      -      cdna2=-
"""

MUBUF = Table(Format.MUBUF, """
    operation                     gfx6  gfx7  gfx8  gfx9  vdata
    buffer_load_ubyte             08    08    10    10    u8     lds
    buffer_load_sbyte             09    09    11    11    i8     lds
    buffer_load_ushort            0a    0a    12    12    u16    lds
    buffer_load_sshort            0b    0b    13    13    i16    lds
    buffer_load_dword             0c    0c    14    14    b32    lds
    buffer_load_dwordx2           0d    0d    15    15    b64
    buffer_load_dwordx3           -     0f    16    16    b96    wide_lds
    buffer_load_dwordx4           0e    0e    17    17    b128   wide_lds
    buffer_store_byte             18    18    18    18    b8
    buffer_store_byte_d16_hi      -     -     -     19    b8
    buffer_store_short            1a    1a    1a    1a    b16
    buffer_store_short_d16_hi     -     -     -     1b    b16
    buffer_store_dword            1c    1c    1c    1c    b32
    buffer_store_dwordx2          1d    1d    1d    1d    b64
    buffer_store_dwordx3          -     1f    1e    1e    b96
    buffer_store_dwordx4          1e    1e    1f    1f    b128
    buffer_load_ubyte_d16         -     -     -     20    u8
    buffer_load_ubyte_d16_hi      -     -     -     21    u8
    buffer_load_sbyte_d16         -     -     -     22    i8
    buffer_load_sbyte_d16_hi      -     -     -     23    i8
    buffer_load_short_d16         -     -     -     24    b16
    buffer_load_short_d16_hi      -     -     -     25    b16
    buffer_load_format_d16_hi_x   -     -     -     26    b16
    buffer_store_format_d16_hi_x  -     -     -     27    b16
    buffer_wbl2                   -     -     -     -     -      cdna2=28
    buffer_invl2                  -     -     -     -     -      cdna2=29 cdna3=-
    buffer_inv                    -     -     -     -     -      cdna3=29
    buffer_store_lds_dword        -     -     3d    3d    -      lds cdna4=-
    buffer_wbinvl1                71    71    3e    3e    -      cdna4=-
    buffer_wbinvl1_vol            -     70    3f    3f    -      cdna4=-
    buffer_atomic_add_f32         -     -     -     -     f32    cdna1=4d
    buffer_atomic_pk_add_f16      -     -     -     -     f16x2  cdna1=4e
    buffer_atomic_pk_add_bf16     -     -     -     -     bf16x2 cdna4=52
    buffer_wbinvl1_sc             70    -     -     -     -
""")

_FORMATTED_ACCESSES = """
    operation                  gfx6  gfx7  gfx8  gfx9  vdata
    {0}_load_format_x          00    00    00    00    b32    {lds}
    {0}_load_format_xy         01    01    01    01    b32x2
    {0}_load_format_xyz        02    02    02    02    b32x3
    {0}_load_format_xyzw       03    03    03    03    b32x4
    {0}_store_format_x         04    04    04    04    b32
    {0}_store_format_xy        05    05    05    05    b32x2
    {0}_store_format_xyz       06    06    06    06    b32x3
    {0}_store_format_xyzw      07    07    07    07    b32x4
    {0}_load_format_d16_x      -     -     08    08    b16
    {0}_load_format_d16_xy     -     -     09    09    b16x2
    {0}_load_format_d16_xyz    -     -     0a    0a    b16x3
    {0}_load_format_d16_xyzw   -     -     0b    0b    b16x4
    {0}_store_format_d16_x     -     -     0c    0c    b16
    {0}_store_format_d16_xy    -     -     0d    0d    b16x2
    {0}_store_format_d16_xyz   -     -     0e    0e    b16x3
    {0}_store_format_d16_xyzw  -     -     0f    0f    b16x4
"""

# FLAT, GLOBAL and SCRATCH share their numbers.
_ACCESSES = """
    operation               gfx7  gfx8  gfx9  vdst  vdata
    {0}_load_ubyte          08    10    10    u8    -      lds
    {0}_load_sbyte          09    11    11    i8    -      lds
    {0}_load_ushort         0a    12    12    u16   -      lds
    {0}_load_sshort         0b    13    13    i16   -      lds
    {0}_load_dword          0c    14    14    b32   -      lds
    {0}_load_dwordx2        0d    15    15    b64   -
    {0}_load_dwordx3        0f    16    16    b96   -
    {0}_load_dwordx4        0e    17    17    b128  -
    {0}_store_byte          18    18    18    -     b8
    {0}_store_byte_d16_hi   -     -     19    -     b8
    {0}_store_short         1a    1a    1a    -     b16
    {0}_store_short_d16_hi  -     -     1b    -     b16
    {0}_store_dword         1c    1c    1c    -     b32
    {0}_store_dwordx2       1d    1d    1d    -     b64
    {0}_store_dwordx3       1f    1e    1e    -     b96
    {0}_store_dwordx4       1e    1f    1f    -     b128
    {0}_load_ubyte_d16      -     -     20    u8    -
    {0}_load_ubyte_d16_hi   -     -     21    u8    -
    {0}_load_sbyte_d16      -     -     22    i8    -
    {0}_load_sbyte_d16_hi   -     -     23    i8    -
    {0}_load_short_d16      -     -     24    b16   -
    {0}_load_short_d16_hi   -     -     25    b16   -
"""

# MUBUF has the same numbers, but returns the old value in `vdata`.
_ATOMICS = """
    operation               gfx6  gfx7  gfx8  gfx9  {result}  vdata
    {0}_atomic_swap         30    30    40    40    b32       b32
    {0}_atomic_cmpswap      31    31    41    41    b32       b32x2
    {0}_atomic_add          32    32    42    42    u32       u32
    {0}_atomic_sub          33    33    43    43    u32       u32
    {0}_atomic_smin         35    35    44    44    i32       i32
    {0}_atomic_umin         36    36    45    45    u32       u32
    {0}_atomic_smax         37    37    46    46    i32       i32
    {0}_atomic_umax         38    38    47    47    u32       u32
    {0}_atomic_and          39    39    48    48    b32       b32
    {0}_atomic_or           3a    3a    49    49    b32       b32
    {0}_atomic_xor          3b    3b    4a    4a    b32       b32
    {0}_atomic_inc          3c    3c    4b    4b    u32       u32
    {0}_atomic_dec          3d    3d    4c    4c    u32       u32
    {0}_atomic_add_f64      -     -     -     -     f64       f64    cdna2=4f
    {0}_atomic_min_f64      -     -     -     -     f64       f64    cdna2=50
    {0}_atomic_max_f64      -     -     -     -     f64       f64    cdna2=51
    {0}_atomic_swap_x2      50    50    60    60    b64       b64
    {0}_atomic_cmpswap_x2   51    51    61    61    b64       b64x2
    {0}_atomic_add_x2       52    52    62    62    u64       u64
    {0}_atomic_sub_x2       53    53    63    63    u64       u64
    {0}_atomic_smin_x2      55    55    64    64    i64       i64
    {0}_atomic_umin_x2      56    56    65    65    u64       u64
    {0}_atomic_smax_x2      57    57    66    66    i64       i64
    {0}_atomic_umax_x2      58    58    67    67    u64       u64
    {0}_atomic_and_x2       59    59    68    68    b64       b64
    {0}_atomic_or_x2        5a    5a    69    69    b64       b64
    {0}_atomic_xor_x2       5b    5b    6a    6a    b64       b64
    {0}_atomic_inc_x2       5c    5c    6b    6b    u64       u64
    {0}_atomic_dec_x2       5d    5d    6c    6c    u64       u64
    {0}_atomic_fcmpswap     3e    3e    -     -     f32       f32x2
    {0}_atomic_fmin         3f    3f    -     -     f32       f32
    {0}_atomic_fmax         40    40    -     -     f32       f32
    {0}_atomic_fcmpswap_x2  5e    5e    -     -     f64       f64x2
    {0}_atomic_fmin_x2      5f    5f    -     -     f64       f64
    {0}_atomic_fmax_x2      60    60    -     -     f64       f64
"""

_LOADS_TO_LDS = """
    operation
    {0}_load_lds_ubyte   cdna3=26
    {0}_load_lds_sbyte   cdna3=27
    {0}_load_lds_ushort  cdna3=28
    {0}_load_lds_sshort  cdna3=29
    {0}_load_lds_dword   cdna3=2a
"""

_WIDE_LOADS_TO_LDS = """
    operation
    global_load_lds_dwordx4  cdna4=7d
    global_load_lds_dwordx3  cdna4=7e
"""

_NARROW_FLOAT_ATOMICS = """
    operation                  vdst    vdata
    flat_atomic_add_f32        f32     f32     cdna3=4d
    flat_atomic_pk_add_f16     f16x2   f16x2   cdna3=4e
    global_atomic_add_f32      f32     f32     cdna1=global.4d
    global_atomic_pk_add_f16   f16x2   f16x2   cdna1=global.4e
    flat_atomic_pk_add_bf16    bf16x2  bf16x2  cdna3=52
    global_atomic_pk_add_bf16  bf16x2  bf16x2  cdna3=global.52
"""

TABLES = (
    SMEM,
    Table(Format.SMEM, _SCALAR_ATOMICS.format("s_buffer", base="b128"), first=0x40),
    Table(Format.SMEM, _SCALAR_ATOMICS.format("s", base="u64"), first=0x80),
    DS,
    Table(Format.DS, _DS_BY_WIDTH.format(n=32)),
    Table(Format.DS, _DS_BY_WIDTH.format(n=64), first=0x40),
    MUBUF,
    Table(Format.MUBUF, _FORMATTED_ACCESSES.format("buffer", lds="lds")),
    Table(Format.MUBUF, _ATOMICS.format("buffer", result="-")),
    Table(Format.MTBUF, _FORMATTED_ACCESSES.format("tbuffer", lds="")),
    Table(Format.FLAT, _ACCESSES.format("flat")),
    Table(Format.FLAT, _ATOMICS.format("flat", result="vdst")),
    Table(Format.FLAT, _NARROW_FLOAT_ATOMICS),
    Table(Format.GLOBAL, _ACCESSES.format("global")),
    Table(Format.GLOBAL, _ATOMICS.format("global", result="vdst")),
    Table(Format.GLOBAL, _LOADS_TO_LDS.format("global")),
    Table(Format.GLOBAL, _WIDE_LOADS_TO_LDS),
    Table(Format.SCRATCH, _ACCESSES.format("scratch")),
    Table(Format.SCRATCH, _LOADS_TO_LDS.format("scratch")),
)
