// Kernels that call functions of another code object, as those of rocFFT do.
#include "checked.h"

#include <hip/hiprtc.h>

using Callback = int (*)(int *);
static const char *SOURCE = R"(
  using Callback = int (*)(int *);
  __attribute__((device)) int negated(int *p) { return -*p; }
  extern "C" __attribute__((global)) void call(Callback callback, int *p, int *result, Callback *own) {
    *result = callback(p) + 1;
    *own = negated;
  })";

__device__ int table[] = {10, 20, 30};
__device__ __noinline__ int looked_up(int index) { return table[index]; }
__device__ int doubled(int *p) {
  int index = *p;  // the load
  return 2 * looked_up(index % 3u);
}
__global__ void get_callback(Callback *callback) { *callback = doubled; }
__global__ void call(Callback *callback, int *p) { *p = (*callback)(p); }

static bool call_from_module(int *argument) {
  static hipFunction_t function;
  Callback *callbacks = (Callback *)(pinned + 16), *theirs = callbacks + 1;
  get_callback<<<1, 1>>>(callbacks);
  CHECK(hipDeviceSynchronize());
  if (!function) {
    const char *target = "--offload-arch=gfx900";
    hiprtcProgram program;
    size_t size;
    hiprtcCreateProgram(&program, SOURCE, "call.hip", 0, nullptr, nullptr);
    if (hiprtcCompileProgram(program, 1, &target) || hiprtcGetCodeSize(program, &size)) return false;
    char *code = new char[size];
    hiprtcGetCode(program, code);
    hipModule_t module;
    CHECK(hipModuleLoadData(&module, code));
    CHECK(hipModuleGetFunction(&function, module, "call"));
  }
  void *arguments[] = {callbacks, &argument, &pinned, &theirs};
  CHECK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  call<<<1, 1>>>(theirs, pinned);
  CHECK(hipDeviceSynchronize());
  return true;
}

FEATURE(both_ways) {
  pinned[1] = 2;
  return call_from_module(pinned + 1) && *pinned == -61;
}

FEATURE(overrun) {
  int *small;
  CHECK(hipMalloc(&small, 16));
  return call_from_module(small + 4);
}

FEATURE(fault) { return call_from_module(nullptr); }
