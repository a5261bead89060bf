// What goes wrong in HIP programs. Tests find the lines by their comments.
#include "checked.h"

#include <cassert>

__global__ void store(int *values, int index) {
  values[index + threadIdx.x] = 1;  // the store
}
static bool stores(int *values, int index) {
  store<<<1, 1>>>(device, 0);  // so that the next launch is a repeated one
  store<<<1, 1>>>(values, index);
  CHECK(hipDeviceSynchronize());
  return true;
}

FEATURE(past_the_page) {
  int *values;
  CHECK(hipMalloc(&values, 4000));
  return stores(values, 1024);
}

FEATURE(within_the_page) {
  int *values;
  CHECK(hipMalloc(&values, 4000));
  return stores(values, 1000) && stores(values, 1001);
}

FEATURE(after_free) {
  int *values, *others;
  CHECK(hipMalloc(&values, 4000));
  CHECK(hipFree(values));
  CHECK(hipMalloc(&others, 4000));
  return stores(values, 2);
}

FEATURE(host_pointer) {
  std::vector<int> values(1 << 20);  // so many that HIP locks them for the copy
  int *copy;
  CHECK(hipMalloc(&copy, 4 << 20));
  CHECK(hipMemcpy(copy, values.data(), 4 << 20, hipMemcpyHostToDevice));
  return stores(values.data(), 0);
}

__global__ void insist(int value) { assert(value == 1); }
FEATURE(assertion) {
  insist<<<1, 1>>>(2);
  CHECK(hipDeviceSynchronize());
  return true;
}

__global__ void spin(volatile int *words) {
  words[0] = 1;
  while (!words[1]) continue;  // the spin
}
FEATURE(endless) {
  spin<<<1, 1>>>(pinned);
  while (!*(volatile int *)pinned) continue;
  puts("spinning");
  CHECK(hipDeviceSynchronize());
  return true;
}

__global__ void rotate(int *values) {
  __shared__ int lds[128];
  lds[threadIdx.x] = values[threadIdx.x];
  values[threadIdx.x] = lds[(threadIdx.x + 64) % 128];  // the race
}
FEATURE(race) {
  CHECK(hipMemset2D(device, 64, 0, 32, 8));
  for (int i = 0; i < 2; i++) rotate<<<1, 128>>>(device);
  CHECK(hipDeviceSynchronize());
  return true;
}

__global__ void arrive(int *order) { order[1 + atomicAdd(order, 1)] = blockIdx.x; }
FEATURE(luck) {
  arrive<<<16, 1>>>(pinned);
  CHECK(hipDeviceSynchronize());
  for (int i = 1; i <= 16; i++) printf("%d ", pinned[i]);
  return true;
}
