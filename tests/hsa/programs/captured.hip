// Launches to capture, and features that need cooperative queues or pitched memory.
#include "checked.h"
#include <hip/hip_cooperative_groups.h>

struct Node {
  Node *next;
  int value;
};
struct List {
  Node *first;
  int scale;
};
__constant__ int table[4];
__device__ int total = 1000;

__global__ void walk(List list, int *out) {
  extern __shared__ int shared[];
  int sum = 0;
  for (Node *node = list.first; node; node = node->next) sum += node->value;
  shared[threadIdx.x] = sum * list.scale + table[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = shared[3 - threadIdx.x];
  if (!threadIdx.x) total += sum;
}

FEATURE(list_in_three_kinds_of_memory) {
  Node registered[2] = {{}, {nullptr, 4}}, *mapped, *second = (Node *)pinned + 3, first = {second, 1};
  CHECK(hipHostRegister(registered, sizeof registered, 0));
  CHECK(hipHostGetDevicePointer((void **)&mapped, registered, 0));
  *second = {mapped + 1, 2};
  int values[4] = {10, 20, 30, 40}, *out;
  CHECK(hipMalloc(&out, sizeof values));
  CHECK(hipMemcpy(device, &first, sizeof first, hipMemcpyHostToDevice));
  CHECK(hipMemcpyToSymbol(HIP_SYMBOL(table), values, sizeof values));
  walk<<<1, 4, sizeof values>>>({(Node *)device, 100}, out);
  CHECK(hipMemcpy(values, out, sizeof values, hipMemcpyDeviceToHost));
  CHECK(hipHostUnregister(registered));
  return values[0] == 740;
}

__global__ void rotate(int *values) {
  auto grid = cooperative_groups::this_grid();
  int next = values[(grid.thread_rank() + 100) % grid.size()];
  grid.sync();
  values[grid.thread_rank()] = next;
}

FEATURE(cooperative_launches) {
  void *arguments[] = {&pinned};
  for (int i = 0; i < 1024; i++) pinned[i] = i;
  for (int blocks : {16, 4}) CHECK(hipLaunchCooperativeKernel((void *)rotate, blocks, 1024 / blocks, arguments, 0, 0));
  CHECK(hipDeviceSynchronize());
  for (int i = 0; i < 1024; i++)
    if (pinned[i] != (i + 200) % 1024) return false;
  return true;
}

FEATURE(pitched_memory) {
  void *rows;
  size_t pitch;
  CHECK(hipMallocPitch(&rows, &pitch, 12, 2));
  CHECK(hipMemset2D(rows, pitch, 1, 12, 2));
  CHECK(hipMemcpy2D(pinned, 16, rows, pitch, 12, 2, hipMemcpyDeviceToHost));
  return pinned[3] == 0 && pinned[6] == 0x01010101;
}

FEATURE(grid_sync_in_an_ordinary_launch) {
  rotate<<<4, 256>>>(pinned);
  CHECK(hipDeviceSynchronize());
  return false;
}
