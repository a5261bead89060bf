// Each feature is a function that gives whether it worked. The arguments name those to run; by default, all.
#include <hip/hip_runtime.h>
#include <cstdio>
#include <cstring>
#include <vector>

#define CHECK(call)                                          \
  do {                                                       \
    if (hipError_t error = (call)) {                         \
      printf("%s gave %s\n", #call, hipGetErrorName(error)); \
      return false;                                          \
    }                                                        \
  } while (0)

struct Feature {
  const char *name;
  bool (*run)();
};
static std::vector<Feature> features;
static int *device, *pinned;  // a page of each

#define FEATURE(name)                                           \
  static bool name();                                           \
  static bool has_##name = (features.push_back({#name, name}), true); \
  static bool name()

int main(int argc, char **argv) {
  setvbuf(stdout, nullptr, _IONBF, 0);
  if (hipMalloc(&device, 4096) || hipHostMalloc(&pinned, 4096)) return puts("no device"), 99;
  int failures = 0;
  for (Feature &feature : features) {
    bool is_wanted = argc == 1;
    for (int i = 1; i < argc; i++) is_wanted |= !strcmp(argv[i], feature.name);
    if (!is_wanted) continue;
    memset(pinned, 0, 4096);
    bool works = feature.run();
    failures += !works;
    printf("%s %s\n", works ? "ok" : "FAILED", feature.name);
  }
  return failures;
}
