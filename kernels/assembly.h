// What the assembly examples share. With it, one source assembles for gfx6 to gfx9.

// Afterwards s[8:23] hold the arguments, s2 the workgroup's id and v0 the work-item's.
.macro begin kernel
    .text
    .globl \kernel
    .protected \kernel
    .type \kernel, @function
    .p2align 8
\kernel:
    s_load_dwordx16 s[8:23], s[0:1], 0
    s_waitcnt lgkmcnt(0)
.endm

#define BUFFER(OFFSET, NAME, TYPE) \
    {.name: NAME, .type_name: TYPE*, .offset: OFFSET, .size: 8, .value_kind: global_buffer, .address_space: global}
#define UINT(OFFSET, NAME) {.name: !str NAME, .type_name: uint, .offset: OFFSET, .size: 4, .value_kind: by_value}

// The descriptor and metadata. So few registers leave room for ten wavefronts on a SIMD.
.macro describe kernel, group_size, lds_bytes, parameters:vararg
    .size \kernel, . - \kernel
    .rodata
    .p2align 6
    .amdhsa_kernel \kernel
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_kernarg_size 64
        .amdhsa_group_segment_fixed_size \lds_bytes
        .amdhsa_next_free_vgpr 12
        .amdhsa_next_free_sgpr 40
    .end_amdhsa_kernel
    .amdgpu_metadata
    amdhsa.version: [1, 1]
    amdhsa.kernels:
      - .name: \kernel
        .symbol: \kernel\().kd
        .args: [\parameters]
        .kernarg_segment_size: 64
        .kernarg_segment_align: 8
        .group_segment_fixed_size: \lds_bytes
        .private_segment_fixed_size: 0
        .wavefront_size: 64
        .vgpr_count: 12
        .sgpr_count: 46
        .max_flat_workgroup_size: \group_size
        .reqd_workgroup_size: [\group_size, 1, 1]
    .end_amdgpu_metadata
.endm

// A descriptor in four SGPRs from `first`. Beyond `count << shift` bytes, loads give 0 and stores vanish.
.macro buffer first, pointer, count, shift=2
    s_mov_b64 s[\first:\first + 1], \pointer
    s_lshl_b32 s[\first + 2], \count, \shift
    s_mov_b32 s[\first + 3], 0x27fac
.endm

// Each generation has its own name for this. It overwrites VCC.
.macro v_add sum, a, b
    .if .amdgcn.gfx_generation_number < 8
        v_add_i32 \sum, vcc, \a, \b
    .elseif .amdgcn.gfx_generation_number == 8
        v_add_u32 \sum, vcc, \a, \b
    .else
        v_add_co_u32 \sum, vcc, \a, \b
    .endif
.endm

// GDS instructions and LDS-direct operands must not directly follow a write to M0.
.macro set_m0 value
    s_mov_b32 m0, \value
    s_nop 0
.endm

// Hardware needs the wait straight after a GWS operation.
.macro gws operation, resource, value
    ds_gws_\operation \value offset:\resource gds
    s_waitcnt 0
.endm

// Nothing in GWS orders an init before other workgroups' first use, so a flag in memory does.
.macro raise_flag descriptor, temporary
    v_mov_b32 \temporary, 1
    buffer_atomic_or \temporary, off, \descriptor, 0
    s_waitcnt 0
.endm

.macro await_flag descriptor, temporary
.Lpoll\@:
    s_sleep 1
    buffer_load_dword \temporary, off, \descriptor, 0 glc
    s_waitcnt vmcnt(0)
    v_cmp_eq_u32 vcc, 0, \temporary
    s_cbranch_vccnz .Lpoll\@
.endm
