// The headers of HIP 5 call __atomic_work_item_fence, which newer device libraries no longer have.
// The widest fence is right for every order and scope.
extern "C" __attribute__((device, weak)) void __atomic_work_item_fence(unsigned, unsigned, unsigned);
