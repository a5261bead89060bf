// What launches, copies and allocations cost a HIP program. Each line is a name and a median in microseconds.
// With an argument, it ends after its first launch.
#include <hip/hip_runtime.h>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <vector>

extern "C" __global__ void put(int *place, int value) { *place = value; }
extern "C" __global__ void iterate(float *values, int steps) {
  int i = blockIdx.x * 256 + threadIdx.x;
  float x = values[i];
  for (int step = 0; step < steps; step++) x = x * (1 - x) * 3.5f + 0.01f;
  values[i] = x;
}

static double now() {
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <class Step> static void measure(const char *name, int times, Step step) {
  std::vector<double> taken;
  for (int i = 0; i < times; i++) {
    double start = now();
    step();
    hipDeviceSynchronize();
    taken.push_back(now() - start);
  }
  std::sort(taken.begin(), taken.end());
  printf("%s %.3f\n", name, taken[times / 2]);
}

int main(int argc, char **) {
  const size_t size = 64 << 20;
  int *first, *second, *other;
  hipMalloc(&first, size);
  auto launch = [&] { put<<<1, 64>>>(first, 1); };
  auto launches = [&] { for (int i = 0; i < 1000; i++) launch(); };
  measure("first", 1, launch);
  if (argc > 1) return 0;
  measure("warm_up", 100, launches);
  measure("launch", 5000, launch);
  measure("queued", 50, launches);
  measure("allocation", 500, [&] { hipMalloc(&other, 4096), hipFree(other); });

  std::vector<char> host(size, 1), more(size, 2);
  hipMalloc(&second, size);
  measure("memcpy", 9, [&] { memcpy(more.data(), host.data(), size); });
  measure("to_device", 9, [&] { hipMemcpy(first, host.data(), size, hipMemcpyHostToDevice); });
  measure("to_host", 9, [&] { hipMemcpy(more.data(), first, size, hipMemcpyDeviceToHost); });
  measure("on_device", 9, [&] { hipMemcpy(second, first, size, hipMemcpyDeviceToDevice); });
  measure("memset", 9, [&] { hipMemset(first, 0, size); });
  measure("long_kernel", 15, [&] { iterate<<<1024, 256>>>((float *)first, 10000); });

  hipHostRegister(host.data(), size, 0);
  measure("launch_registered", 5000, launch);
  measure("queued_registered", 50, launches);
  hipHostGetDevicePointer((void **)&other, host.data(), 0);
  measure("kernel_on_registered", 3, [&] { iterate<<<size / 1024, 256>>>((float *)other, 1); });
  hipHostUnregister(host.data());

  for (int i = 0; i < 10000; i++) hipMalloc(&other, 256);
  measure("launch_allocations", 5000, launch);
  measure("queued_allocations", 50, launches);
}
