"""Image opcodes, and those for interpolation and export, which are decoded but never run."""

from fastgcn.isa.instruction import Format
from fastgcn.isa.tables.table import Table

# fmt: off
VINTRP = Table(Format.VINTRP, """
    operation               gfx6  gfx7  gfx8      gfx9      vdst  src0  src2
    v_interp_p1_f32         00    00    00        00        f32   f32   -
    v_interp_p2_f32         01    01    01        01        f32   f32   -
    v_interp_mov_f32        02    02    02        02        f32   -     -
    v_interp_p1ll_f16       -     -     vop3.274  vop3.274  f32   f32   -     cdna2=-
    v_interp_p1lv_f16       -     -     vop3.275  vop3.275  f32   f32   f16   cdna2=-
    v_interp_p2_legacy_f16  -     -     vop3.276:v_interp_p2_f16 vop3.276 f16 f32 f32 cdna2=-
    v_interp_p2_f16         -     -     -         vop3.277  f16   f32   f32   cdna2=-
""", traits="interpolates")

# The encoding leaves the size of `addr` open, so this is the least that the operation takes.
MIMG = Table(Format.MIMG, """
    operation               gfx6  gfx7  gfx8  gfx9  addr   ssamp
    image_load              00    00    00    00    b32    -
    image_load_mip          01    01    01    01    b32    -
    image_load_pck          02    02    02    02    b32    -
    image_load_pck_sgn      03    03    03    03    b32    -
    image_load_mip_pck      04    04    04    04    b32    -
    image_load_mip_pck_sgn  05    05    05    05    b32    -
    image_store             08    08    08    08    b32    -
    image_store_mip         09    09    09    09    b32    -
    image_store_pck         0a    0a    0a    0a    b32    -
    image_store_mip_pck     0b    0b    0b    0b    b32    -
    image_get_resinfo       0e    0e    0e    0e    b32    -
    image_atomic_swap       0f    0f    10    10    b32    -
    image_atomic_cmpswap    10    10    11    11    b32    -
    image_atomic_add        11    11    12    12    b32    -
    image_atomic_sub        12    12    13    13    b32    -
    image_atomic_smin       14    14    14    14    b32    -
    image_atomic_umin       15    15    15    15    b32    -
    image_atomic_smax       16    16    16    16    b32    -
    image_atomic_umax       17    17    17    17    b32    -
    image_atomic_and        18    18    18    18    b32    -
    image_atomic_or         19    19    19    19    b32    -
    image_atomic_xor        1a    1a    1a    1a    b32    -
    image_atomic_inc        1b    1b    1b    1b    b32    -
    image_atomic_dec        1c    1c    1c    1c    b32    -
    image_sample            20    20    20    20    b32    b128
    image_sample_cl         21    21    21    21    b32    b128   cdna2=-
    image_sample_d          22    22    22    22    b32x2  b128   cdna2=-
    image_sample_d_cl       23    23    23    23    b32x2  b128   cdna2=-
    image_sample_l          24    24    24    24    b32    b128   cdna2=-
    image_sample_b          25    25    25    25    b32x2  b128   cdna2=-
    image_sample_b_cl       26    26    26    26    b32x2  b128   cdna2=-
    image_sample_lz         27    27    27    27    b32    b128   cdna2=-
    image_sample_c          28    28    28    28    b32x2  b128   cdna2=-
    image_sample_c_cl       29    29    29    29    b32x2  b128   cdna2=-
    image_sample_c_d        2a    2a    2a    2a    b32x3  b128   cdna2=-
    image_sample_c_d_cl     2b    2b    2b    2b    b32x3  b128   cdna2=-
    image_sample_c_l        2c    2c    2c    2c    b32x2  b128   cdna2=-
    image_sample_c_b        2d    2d    2d    2d    b32x3  b128   cdna2=-
    image_sample_c_b_cl     2e    2e    2e    2e    b32x3  b128   cdna2=-
    image_sample_c_lz       2f    2f    2f    2f    b32x2  b128   cdna2=-
    image_sample_o          30    30    30    30    b32x2  b128   cdna2=-
    image_sample_cl_o       31    31    31    31    b32x2  b128   cdna2=-
    image_sample_d_o        32    32    32    32    b32x3  b128   cdna2=-
    image_sample_d_cl_o     33    33    33    33    b32x3  b128   cdna2=-
    image_sample_l_o        34    34    34    34    b32x2  b128   cdna2=-
    image_sample_b_o        35    35    35    35    b32x3  b128   cdna2=-
    image_sample_b_cl_o     36    36    36    36    b32x3  b128   cdna2=-
    image_sample_lz_o       37    37    37    37    b32x2  b128   cdna2=-
    image_sample_c_o        38    38    38    38    b32x3  b128   cdna2=-
    image_sample_c_cl_o     39    39    39    39    b32x3  b128   cdna2=-
    image_sample_c_d_o      3a    3a    3a    3a    b32x4  b128   cdna2=-
    image_sample_c_d_cl_o   3b    3b    3b    3b    b32x4  b128   cdna2=-
    image_sample_c_l_o      3c    3c    3c    3c    b32x3  b128   cdna2=-
    image_sample_c_b_o      3d    3d    3d    3d    b32x4  b128   cdna2=-
    image_sample_c_b_cl_o   3e    3e    3e    3e    b32x4  b128   cdna2=-
    image_sample_c_lz_o     3f    3f    3f    3f    b32x3  b128   cdna2=-
    image_gather4           40    40    40    40    b32    b128   gather cdna2=-
    image_gather4_cl        41    41    41    41    b32    b128   gather cdna2=-
    image_gather4h          -     -     -     42    b32    b128   gather cdna2=-
    image_gather4_l         44    44    44    44    b32    b128   gather cdna2=-
    image_gather4_b         45    45    45    45    b32x2  b128   gather cdna2=-
    image_gather4_b_cl      46    46    46    46    b32x2  b128   gather cdna2=-
    image_gather4_lz        47    47    47    47    b32    b128   gather cdna2=-
    image_gather4_c         48    48    48    48    b32x2  b128   gather cdna2=-
    image_gather4_c_cl      49    49    49    49    b32x2  b128   gather cdna2=-
    image_gather4_c_l       4c    4c    4c    4c    b32x2  b128   gather cdna2=-
    image_gather4_c_b       4d    4d    4d    4d    b32x3  b128   gather cdna2=-
    image_gather4_c_b_cl    4e    4e    4e    4e    b32x3  b128   gather cdna2=-
    image_gather4_c_lz      4f    4f    4f    4f    b32x2  b128   gather cdna2=-
    image_gather4_o         50    50    50    50    b32x2  b128   gather cdna2=-
    image_gather4_cl_o      51    51    51    51    b32x2  b128   gather cdna2=-
    image_gather4_l_o       54    54    54    54    b32x2  b128   gather cdna2=-
    image_gather4_b_o       55    55    55    55    b32x3  b128   gather cdna2=-
    image_gather4_b_cl_o    56    56    56    56    b32x3  b128   gather cdna2=-
    image_gather4_lz_o      57    57    57    57    b32x2  b128   gather cdna2=-
    image_gather4_c_o       58    58    58    58    b32x3  b128   gather cdna2=-
    image_gather4_c_cl_o    59    59    59    59    b32x3  b128   gather cdna2=-
    image_gather4_c_l_o     5c    5c    5c    5c    b32x3  b128   gather cdna2=-
    image_gather4_c_b_o     5d    5d    5d    5d    b32x4  b128   gather cdna2=-
    image_gather4_c_b_cl_o  5e    5e    5e    5e    b32x4  b128   gather cdna2=-
    image_gather4_c_lz_o    5f    5f    5f    5f    b32x3  b128   gather cdna2=-
    image_get_lod           60    60    60    60    b32    b128   cdna2=-
    image_sample_cd         68    68    68    68    b32x2  b128   cdna2=-
    image_sample_cd_cl      69    69    69    69    b32x2  b128   cdna2=-
    image_sample_c_cd       6a    6a    6a    6a    b32x3  b128   cdna2=-
    image_sample_c_cd_cl    6b    6b    6b    6b    b32x3  b128   cdna2=-
    image_sample_cd_o       6c    6c    6c    6c    b32x3  b128   cdna2=-
    image_sample_cd_cl_o    6d    6d    6d    6d    b32x3  b128   cdna2=-
    image_sample_c_cd_o     6e    6e    6e    6e    b32x4  b128   cdna2=-
    image_sample_c_cd_cl_o  6f    6f    6f    6f    b32x4  b128   cdna2=-
    image_atomic_rsub       13    13    -     -     b32    -
    image_atomic_fcmpswap   1d    1d    -     -     b32    -
    image_atomic_fmin       1e    1e    -     -     b32    -
    image_atomic_fmax       1f    1f    -     -     b32    -
""")

EXP = Table(Format.EXP, """
    operation  gfx6  gfx7  gfx8  gfx9
    exp        00    00    00    00
""")

TABLES = (VINTRP, MIMG, EXP)
