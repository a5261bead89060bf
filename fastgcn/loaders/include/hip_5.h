// The headers of HIP 5 call __atomic_work_item_fence, which newer device libraries no longer have.
// It is defined in a namespace of its own, since those headers declare it again with enum parameters.
namespace __fastgcn {
__attribute__((device, weak, always_inline)) void fence(unsigned, unsigned, unsigned) __asm__(
    "__atomic_work_item_fence");

__attribute__((device)) void fence(unsigned, unsigned, unsigned scope) {
    if (scope == __OPENCL_MEMORY_SCOPE_WORK_GROUP) {
        __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
    } else {
        __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
    }
}
}

// They also need these, which clang 22 no longer defines.
#ifndef __AMDGCN_WAVEFRONT_SIZE
#define __AMDGCN_WAVEFRONT_SIZE 64
#define __AMDGCN_WAVEFRONT_SIZE__ 64
#endif
