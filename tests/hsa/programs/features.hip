// What HIP programs do. It needs two GPUs.
#include "checked.h"

#include <dlfcn.h>
#include <hip/hiprtc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <numeric>
#include <string>
#include <thread>

__global__ void saxpy(float *y, const float *x, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
__global__ void add(int *sum, int value) { atomicAdd(sum, value); }
__global__ void put(int *place, int value) { *place = value; }
// Says that it runs, waits for the answer, and says that it got it.
__global__ void await_answer(volatile int *words) {
  words[0] = 1;
  while (!words[1]) continue;
  words[2] = words[1] + 1;
}

static bool answer(volatile int *words) {
  while (!words[0]) continue;
  words[1] = 41;
  CHECK(hipDeviceSynchronize());
  return words[2] == 42;
}

FEATURE(pageable_copies) {
  const int n = 1 << 20;  // so many that HIP locks the vectors' pages
  std::vector<float> x(n), y(n, 1);
  std::iota(x.begin(), x.end(), 0.f);
  float *device_x, *device_y;
  CHECK(hipMalloc(&device_x, 4 * n));
  CHECK(hipMalloc(&device_y, 4 * n));
  CHECK(hipMemcpy(device_x, x.data(), 4 * n, hipMemcpyHostToDevice));
  CHECK(hipMemcpy(device_y, y.data(), 4 * n, hipMemcpyHostToDevice));
  saxpy<<<n / 256, 256>>>(device_y, device_x, 2, n);
  CHECK(hipMemcpy(y.data(), device_y, 4 * n, hipMemcpyDeviceToHost));
  CHECK(hipFree(device_x));
  CHECK(hipFree(device_y));
  for (float &each : x) each = 2 * each + 1;
  return x == y;
}

FEATURE(fills_and_device_copies) {
  const int n = 200003;
  std::vector<unsigned char> expected(2 * n), seen(2 * n);
  unsigned char *bytes;
  const uint32_t word = 0x04030201;
  CHECK(hipMalloc(&bytes, 2 * n));
  CHECK(hipMemset(bytes, 0, 2 * n));
  CHECK(hipMemset(bytes + 3, 7, 1001));
  memset(&expected[3], 7, 1001);
  CHECK(hipMemsetD32(bytes + 2004, word, 40001));
  for (int i = 0; i < 40001; i++) memcpy(&expected[2004 + 4 * i], &word, 4);
  CHECK(hipMemcpy(bytes + n + 2, bytes + 1, n - 10, hipMemcpyDeviceToDevice));
  memcpy(&expected[n + 2], &expected[1], n - 10);
  CHECK(hipMemcpy(seen.data(), bytes, 2 * n, hipMemcpyDeviceToHost));
  CHECK(hipMemcpy2D(pinned, 16, bytes + 2004, 32, 16, 8, hipMemcpyDeviceToHost));
  return seen == expected && std::count(pinned, pinned + 33, word) == 32;
}

FEATURE(long_copies) {
  const size_t size = (17 << 20) + 5;
  std::vector<unsigned char> sent(size), received(size + 2);
  for (size_t i = 0; i < size; i++) sent[i] = i % 251;
  unsigned char *first, *second;
  CHECK(hipMalloc(&first, size));
  CHECK(hipMalloc(&second, size + 3));
  CHECK(hipMemcpy(first, sent.data(), size, hipMemcpyHostToDevice));
  CHECK(hipMemcpy(second + 3, first, size, hipMemcpyDeviceToDevice));
  CHECK(hipMemcpy(&received[1], second + 3, size, hipMemcpyDeviceToHost));
  return !memcmp(&received[1], sent.data(), size) && !received.front() && !received.back();
}

FEATURE(repeated_launches) {  // they go round the queue, and differ only in their arguments
  CHECK(hipMemset(device, 0, 8));
  for (int i = 1; i <= 20000; i++) add<<<1, 1>>>(device + i % 2, i);
  CHECK(hipMemcpy(pinned, device, 8, hipMemcpyDeviceToHost));
  return pinned[0] == 10000 * 10001 && pinned[1] == 10000 * 10000;
}

__global__ void count_up(int *place, int steps) {
  for (int i = 0; i < steps; i++) atomicAdd(place + blockIdx.x, 1);
}
FEATURE(launches_that_grow_long) {
  for (int steps : {1, 1, 100000, 1}) count_up<<<4, 1>>>(pinned, steps);
  CHECK(hipDeviceSynchronize());
  return std::count(pinned, pinned + 5, 100003) == 4;
}

__device__ int counter = 5;
__constant__ int step;
__global__ void bump() { atomicAdd(&counter, step); }
FEATURE(symbols) {
  int value = 3;
  CHECK(hipMemcpyToSymbol(HIP_SYMBOL(step), &value, 4));
  bump<<<2, 64>>>();
  CHECK(hipMemcpyFromSymbol(&value, HIP_SYMBOL(counter), 4));
  return value == 5 + 3 * 128;
}

__global__ void reverse(int *values) {
  extern __shared__ int lds[];
  lds[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = lds[blockDim.x - 1 - threadIdx.x];
}
FEATURE(dynamic_lds) {
  std::iota(pinned, pinned + 200, 0);
  reverse<<<1, 200, 800>>>(pinned);
  CHECK(hipDeviceSynchronize());
  return pinned[0] == 199 && pinned[199] == 0;
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__global__ void recurse(int *n) { *n = fibonacci(*n); }
FEATURE(recursion) {
  *pinned = 10;
  recurse<<<1, 1>>>(pinned);
  CHECK(hipDeviceSynchronize());
  return *pinned == 55;
}

FEATURE(streams_and_events) {
  hipStream_t first, second;
  hipEvent_t start, end;
  float milliseconds;
  static int seen;
  CHECK(hipStreamCreate(&first));
  CHECK(hipStreamCreate(&second));
  CHECK(hipEventCreate(&start));
  CHECK(hipEventCreate(&end));
  CHECK(hipMemsetAsync(device, 0, 4, first));
  CHECK(hipEventRecord(start, first));
  add<<<100, 64, 0, first>>>(device, 1);
  CHECK(hipEventRecord(end, first));
  CHECK(hipStreamWaitEvent(second, end, 0));
  add<<<1, 1, 0, second>>>(device, 1);
  CHECK(hipMemcpyAsync(pinned, device, 4, hipMemcpyDeviceToHost, second));
  CHECK(hipStreamAddCallback(second, [](hipStream_t, hipError_t, void *) { seen = *pinned; }, nullptr, 0));
  CHECK(hipStreamSynchronize(second));
  CHECK(hipEventElapsedTime(&milliseconds, start, end));
  CHECK(hipStreamDestroy(first));
  CHECK(hipStreamDestroy(second));
  return seen == 6401 && milliseconds > 0;
}

FEATURE(kernel_waits_for_host) {
  await_answer<<<1, 1>>>(pinned);
  int *meanwhile;
  CHECK(hipMalloc(&meanwhile, 4));
  return hipStreamQuery(0) == hipErrorNotReady && answer(pinned);
}

FEATURE(kernel_waits_for_another_queue) {
  hipStream_t waiting, answering;
  CHECK(hipStreamCreateWithFlags(&waiting, hipStreamNonBlocking));
  CHECK(hipStreamCreateWithFlags(&answering, hipStreamNonBlocking));
  await_answer<<<1, 1, 0, waiting>>>(pinned);
  put<<<1, 1, 0, answering>>>(pinned + 1, 6);
  CHECK(hipStreamSynchronize(waiting));
  return pinned[2] == 7;
}

FEATURE(graphs) {
  hipStream_t stream;
  hipGraph_t graph;
  hipGraphExec_t ready;
  CHECK(hipStreamCreate(&stream));
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  add<<<1, 1, 0, stream>>>(pinned, 1);
  add<<<1, 1, 0, stream>>>(pinned, 2);
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
  for (int i = 0; i < 3; i++) CHECK(hipGraphLaunch(ready, stream));
  CHECK(hipStreamSynchronize(stream));
  return *pinned == 9;
}

__managed__ int shared_total = 2;
__global__ void double_total() { shared_total *= 2; }
FEATURE(managed_memory) {
  int *words;
  CHECK(hipMallocManaged(&words, 12));
  memset(words, 0, 12);
  double_total<<<1, 1>>>();
  await_answer<<<1, 1>>>(words);
  return answer(words) && shared_total == 4;
}

// HIP 7 locks a variable's pages to the CPU's last pool, which is coarse-grained, and keeps their address.
FEATURE(managed_variable_as_hip_7_has_it) {
  auto hsa = [](const char *name) { return (int (*)(...))dlsym(RTLD_DEFAULT, name); };
  auto first = +[](uint64_t handle, uint64_t *kept) { return *kept = handle, 1; };
  auto last = +[](uint64_t handle, uint64_t *kept) { return *kept = handle, 0; };
  uint64_t cpu, pool;
  hsa("hsa_iterate_agents")(first, &cpu);
  hsa("hsa_amd_agent_iterate_memory_pools")(cpu, last, &pool);
  int *variable = (int *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *alias;
  if (hsa("hsa_amd_memory_lock_to_pool")(variable, sizeof shared_total, nullptr, 0, pool, 0, &alias)) return false;
  put<<<1, 1>>>(variable, 9);
  CHECK(hipDeviceSynchronize());
  return *variable == 9;
}

FEATURE(registered_stack_is_coherent) {
  int words[3] = {0, 0, 0}, *alias;
  CHECK(hipHostRegister(words, sizeof words, 0));
  CHECK(hipHostGetDevicePointer((void **)&alias, words, 0));
  await_answer<<<1, 1>>>(alias);
  bool works = answer(words);
  put<<<1, 1>>>(words, 9);  // by the host's own pointer
  CHECK(hipDeviceSynchronize());
  CHECK(hipHostUnregister(words));
  return works && words[0] == 9;
}

template <class T> __global__ void gather(T *to, const T *from, int stride, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i % 7) to[i] = from[i * stride % n];
}
template <class T> static bool gathers_in_registered_memory(int stride) {
  const int n = 512, size = sizeof(T);
  std::vector<unsigned char> bytes(2 * n * size);
  for (size_t i = 0; i < bytes.size(); i++) bytes[i] = i * 37 % 251;
  std::vector<unsigned char> expected = bytes;
  for (int i = 0; i < n; i++)
    if (i % 7) memcpy(&expected[i * size], &bytes[(n + i * stride % n) * size], size);
  T *alias;
  CHECK(hipHostRegister(bytes.data(), bytes.size(), 0));
  CHECK(hipHostGetDevicePointer((void **)&alias, bytes.data(), 0));
  gather<<<n / 64, 64>>>(alias, alias + n, stride, n);
  CHECK(hipDeviceSynchronize());
  CHECK(hipHostUnregister(bytes.data()));
  return bytes == expected;
}
FEATURE(registered_memory_of_every_width) {
  return gathers_in_registered_memory<unsigned char>(3) && gathers_in_registered_memory<short>(1) &&
         gathers_in_registered_memory<int>(129) && gathers_in_registered_memory<long>(0) &&
         gathers_in_registered_memory<int3>(5) && gathers_in_registered_memory<int4>(511);
}

__global__ void draw_tickets(unsigned long long *next, unsigned long long *sum) {
  atomicAdd(sum, atomicAdd_system(next, 1ull));
}
FEATURE(registered_atomics_meet_the_hosts) {
  static std::atomic<unsigned long long> next;
  unsigned long long *alias, drawn = 64 * 100, sum = 0;
  CHECK(hipHostRegister(&next, 8, 0));
  CHECK(hipHostGetDevicePointer((void **)&alias, &next, 0));
  draw_tickets<<<100, 64>>>(alias, (unsigned long long *)pinned);
  for (; hipStreamQuery(0) == hipErrorNotReady; drawn++, usleep(20)) sum += next++;
  CHECK(hipHostUnregister(&next));
  return next == drawn && sum + *(unsigned long long *)pinned == drawn * (drawn - 1) / 2;
}

__global__ void mark(char *bytes, size_t first, size_t stride) { bytes[first + threadIdx.x * stride] = threadIdx.x + 1; }
FEATURE(allocation_over_4_gib) {
  const size_t size = (4ull << 30) + (1 << 20), apart = (size - 1) / 63, across = (4ull << 30) - 32;
  char *bytes, seen[64];
  CHECK(hipMalloc(&bytes, size));
  mark<<<1, 64>>>(bytes, 0, apart);
  mark<<<1, 64>>>(bytes, across, 1);
  CHECK(hipMemcpy(seen, bytes + across, 64, hipMemcpyDeviceToHost));
  bool works = true;
  for (int i = 0; i < 64; i++) works &= seen[i] == i + 1;
  CHECK(hipMemcpy(seen, bytes + 63 * apart, 1, hipMemcpyDeviceToHost));
  CHECK(hipFree(bytes));
  return works && seen[0] == 64;
}

FEATURE(running_out_of_memory) {
  void *memory;
  return hipMalloc(&memory, 1ull << 50) == hipErrorOutOfMemory && hipGetLastError() == hipErrorOutOfMemory;
}

FEATURE(pinned_memory_starts_as_zeros) {
  for (int i = 0; i < 40; i++) {
    int *words;
    CHECK(hipHostMalloc(&words, 5000));
    if (words[1200]) return false;
    words[1200] = 1;
    CHECK(hipHostFree(words));
  }
  return true;
}

__global__ void greet() { printf("lane %d says %s %.1f\n", (int)threadIdx.x, "hello", 1.5); }
FEATURE(printing) {
  for (int i = 0; i < 2; i++) greet<<<1, 2>>>();
  CHECK(hipDeviceSynchronize());
  return true;
}

__global__ void use_heap(int *result) {
  int *volatile block = (int *)malloc(64);
  *block = 9;
  *result = *(volatile int *)block;
  free(block);
}
FEATURE(device_malloc) {
  use_heap<<<1, 1>>>(pinned);
  CHECK(hipDeviceSynchronize());
  return *pinned == 9;
}

FEATURE(two_devices) {
  int count, can_access, *theirs;
  CHECK(hipGetDeviceCount(&count));
  CHECK(hipDeviceCanAccessPeer(&can_access, 1, 0));
  put<<<1, 1>>>(device, 20);
  CHECK(hipDeviceSynchronize());
  CHECK(hipSetDevice(1));
  CHECK(hipDeviceEnablePeerAccess(0, 0));
  CHECK(hipMalloc(&theirs, 4));
  CHECK(hipMemcpyPeer(theirs, 1, device, 0, 4));
  add<<<1, 1>>>(theirs, 1);
  add<<<1, 1>>>(device, 2);
  CHECK(hipMemcpy(pinned, theirs, 4, hipMemcpyDeviceToHost));
  CHECK(hipSetDevice(0));
  CHECK(hipMemcpy(pinned + 1, device, 4, hipMemcpyDeviceToHost));
  return count == 2 && can_access && pinned[0] == 21 && pinned[1] == 22;
}

static bool add_in_own_stream(int *sum) {
  hipStream_t stream;
  CHECK(hipStreamCreate(&stream));
  for (int i = 0; i < 50; i++) {
    void *scratch;
    CHECK(hipMalloc(&scratch, 100));
    add<<<2, 64, 0, stream>>>(sum, 1);
    CHECK(hipStreamSynchronize(stream));
    CHECK(hipFree(scratch));
  }
  return true;
}
FEATURE(threads) {
  std::vector<std::thread> running;
  for (int i = 0; i < 6; i++) running.emplace_back(add_in_own_stream, pinned);
  for (std::thread &each : running) each.join();
  return *pinned == 6 * 50 * 128;
}

FEATURE(forking) {
  int status;
  *pinned = 1;
  if (!fork()) _exit(*pinned += 2);
  wait(&status);
  add<<<1, 1>>>(pinned, 10);
  CHECK(hipDeviceSynchronize());
  return WEXITSTATUS(status) == 3 && *pinned == 11;
}

FEATURE(run_time_compiling) {
  const char *source =
      "__attribute__((device)) int calls = 5;"  // which each load starts again from
      "extern \"C\" __attribute__((global)) void square(int *p) { *p = *p * *p + calls++; }";
  hipDeviceProp_t properties;
  CHECK(hipGetDeviceProperties(&properties, 0));
  std::string target = std::string("--offload-arch=") + properties.gcnArchName;
  const char *options[] = {target.c_str()};
  hiprtcProgram program;
  size_t size;
  if (hiprtcCreateProgram(&program, source, "square.hip", 0, nullptr, nullptr)) return false;
  if (hiprtcCompileProgram(program, 1, options) || hiprtcGetCodeSize(program, &size)) {
    hiprtcGetProgramLogSize(program, &size);
    std::vector<char> log(size + 1);
    hiprtcGetProgramLog(program, log.data());
    return puts(log.data()), false;
  }
  std::vector<char> code(size);
  hiprtcGetCode(program, code.data());
  hipModule_t module;
  hipFunction_t square;
  void *arguments[] = {&pinned};
  *pinned = 3;
  for (int i = 0; i < 2; i++) {
    CHECK(hipModuleLoadData(&module, code.data()));
    CHECK(hipModuleGetFunction(&square, module, "square"));
    CHECK(hipModuleLaunchKernel(square, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    CHECK(hipDeviceSynchronize());
    CHECK(hipModuleUnload(module));
  }
  return *pinned == (3 * 3 + 5) * (3 * 3 + 5) + 5;
}

__global__ void fetch(float *out, hipTextureObject_t line, hipTextureObject_t plane, hipTextureObject_t pitched,
                      hipSurfaceObject_t surface) {
  out[0] = tex1Dfetch<float>(line, 5);
  out[1] = tex2D<float>(plane, 1.25f, 0.5f);
  out[2] = tex2D<float>(pitched, 2.5f, 1.5f);
  surf2Dwrite(9.0f, surface, 3 * sizeof(float), 1);
}

FEATURE(textures) {
  float numbers[128], *out = (float *)pinned;
  std::iota(numbers, numbers + 128, 0.0f);
  CHECK(hipMemcpy(device, numbers, sizeof numbers, hipMemcpyHostToDevice));
  hipChannelFormatDesc format = hipCreateChannelDesc<float>();
  hipArray_t array;
  CHECK(hipMallocArray(&array, &format, 4, 2));
  CHECK(hipMemcpy2DToArray(array, 0, 0, numbers, 16, 16, 2, hipMemcpyHostToDevice));

  hipResourceDesc resources[3] = {{hipResourceTypeLinear}, {hipResourceTypeArray}, {hipResourceTypePitch2D}};
  resources[0].res.linear = {device, format, sizeof numbers};
  resources[1].res.array.array = array;
  resources[2].res.pitch2D = {device, format, 10, 2, 256};
  hipTextureDesc sampling[3] = {};
  sampling[1].normalizedCoords = 1, sampling[1].filterMode = hipFilterModeLinear;
  hipTextureObject_t textures[3];
  hipSurfaceObject_t surface;
  for (int i = 0; i < 3; i++) CHECK(hipCreateTextureObject(&textures[i], &resources[i], &sampling[i], nullptr));
  CHECK(hipCreateSurfaceObject(&surface, &resources[1]));
  fetch<<<1, 1>>>(out, textures[0], textures[1], textures[2], surface);
  CHECK(hipMemcpy2DFromArray(numbers, 16, array, 0, 0, 16, 2, hipMemcpyDeviceToHost));
  for (hipTextureObject_t texture : textures) CHECK(hipDestroyTextureObject(texture));
  CHECK(hipDestroySurfaceObject(surface));
  CHECK(hipFreeArray(array));
  return out[0] == 5 && out[1] == (0 + 1 + 4 + 5) / 4.0f && out[2] == 64 + 2 && numbers[6] == 6 && numbers[7] == 9;
}
