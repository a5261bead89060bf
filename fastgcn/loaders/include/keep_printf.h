// clang links the device libraries before it turns printf into calls of __printf_alloc, and so drops
// that function unless something else refers to it.
__global char *__printf_alloc(unsigned int bytes);

__attribute__((used)) static __global char *__fastgcn_keep_printf(unsigned int bytes) {
    return __printf_alloc(bytes);
}
