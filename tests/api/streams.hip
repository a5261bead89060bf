#include <hip/hip_runtime.h>

struct Stream {
    const float *samples;
    int count;
    double gain;
};

// Each block adds up one stream of the table, and then the one that came by value.
extern "C" __global__ void total(float *out, const Stream *table, Stream common) {
    extern __shared__ float sums[];
    const Stream own = table[blockIdx.x];
    float sum = 0;
    for (int i = threadIdx.x; i < own.count; i += blockDim.x) sum += own.samples[i] * own.gain;
    for (int i = threadIdx.x; i < common.count; i += blockDim.x) sum += common.samples[i] * common.gain;
    sums[threadIdx.x] = sum;
    __syncthreads();
    atomicAdd(&out[blockIdx.x], sums[blockDim.x - 1 - threadIdx.x]);
}

extern "C" __global__ void report(int *lengths, int every, int limit) {
    const int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id % every == 0) {
        const char *name = id % 2 ? "odd" : "even, which takes more than one piece of fifty-six bytes to say";
        lengths[id] = printf("%d %*.2f %s %lld %#zx %hhd %c%%\n", -id, 7, id / 4.0f, name, -(1ll << 40), size_t(1) << 33, 255, 'A');
    }
    assert(id < limit);
}

extern "C" __global__ void allocate(void **blocks) { blocks[threadIdx.x] = malloc(64); }
