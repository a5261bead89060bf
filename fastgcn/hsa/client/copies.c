/* The copy engines. Device memory is mapped in this process, so a copy is a memmove. */
#include "client.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

typedef struct {
  char *start;
  size_t pitch, slice;
} Side;

typedef struct {
  Side to, from;
  size_t width, rows, slices;
  Signal *completion;
  uint32_t waiting; /* how many dependencies have not yet been seen at zero */
  Signal *dependencies[];
} Copy;

/* NULL for an alias that no lock has. */
static char *on_host(const void *pointer) {
  uint64_t address = (uintptr_t)pointer, host = 0;
  if (address < ALIASES_START || address >= ALIASES_END) return POINTER(address);
  fastgcn_host_address(address, &host);
  return POINTER(host);
}

/* A long copy bypasses the caches. The C library's can take three times as long, by its version and by how the
 * two addresses lie within their pages. */
void copy_bytes(char *to, const char *from, size_t size) {
#ifdef __x86_64__
  enum { LINE = 64, BATCH = 8 };
  uintptr_t distance = (uintptr_t)to - (uintptr_t)from;
  if (size >= LONG_COPY_BYTES && distance >= size && -distance >= size) {
    size_t done = -(uintptr_t)to % LINE;
    memcpy(to, from, done);
    for (__m128i batch[BATCH]; done + sizeof batch <= size; done += sizeof batch) {
      memcpy(batch, from + done, sizeof batch);
#pragma GCC unroll 8
      for (int index = 0; index < BATCH; index++) _mm_stream_si128((__m128i *)(to + done) + index, batch[index]);
    }
    _mm_sfence();
    to += done, from += done, size -= done;
  }
#endif
  memmove(to, from, size);
}

/* Runs the copy if it can, or else has the engine come back when its next dependency is done. */
static bool advance(int64_t value, void *context) {
  (void)value;
  Copy *copy = context;
  while (copy->waiting) {
    Test test = {copy->dependencies[--copy->waiting], HSA_SIGNAL_CONDITION_EQ, 0, 0};
    if (!obstacle_of(&test)) continue;
    if (watch(&copy_engine, test, advance, copy)) die("cannot queue a copy");
    return false;
  }
  copy->completion->start_ts = now();
  for (size_t z = 0; z < copy->slices; z++)
    for (size_t y = 0; y < copy->rows; y++)
      copy_bytes(copy->to.start + y * copy->to.pitch + z * copy->to.slice,
                 copy->from.start + y * copy->from.pitch + z * copy->from.slice, copy->width);
  copy->completion->end_ts = now();
  hsa_signal_subtract_relaxed(copy->completion, 1);
  free(copy);
  return false;
}

static Status start_copy(const Copy *shape, uint32_t count, Signal *const *dependencies) {
  if (!is_initialised()) return HSA_STATUS_ERROR_NOT_INITIALIZED;
  if (!shape->to.start || !shape->from.start || (count && !dependencies)) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  if (!shape->completion) return HSA_STATUS_ERROR_INVALID_SIGNAL;
  Copy *copy = malloc(sizeof *copy + count * sizeof *dependencies);
  if (!copy) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  *copy = *shape;
  for (copy->waiting = 0; copy->waiting < count; copy->waiting++)
    copy->dependencies[copy->waiting] = dependencies[copy->waiting];
  advance(0, copy);
  return HSA_STATUS_SUCCESS;
}

Status hsa_amd_memory_async_copy(void *to, uint64_t to_agent, const void *from, uint64_t from_agent, size_t size,
                                 uint32_t count, Signal *const *dependencies, Signal *completion) {
  (void)to_agent, (void)from_agent;
  Copy shape = {{on_host(to), 0, 0}, {on_host(from), 0, 0}, size, 1, 1, completion, 0};
  return start_copy(&shape, count, dependencies);
}
/* It has two more parameters, which choose among engines that are all alike. */
ALIAS(hsa_amd_memory_async_copy_on_engine, hsa_amd_memory_async_copy);

static Side side_of(const PitchedPointer *whole, const Dim3 *corner) {
  char *base = on_host(POINTER(whole->base));
  size_t offset = corner->x + corner->y * whole->pitch + corner->z * whole->slice;
  return (Side){base ? base + offset : NULL, whole->pitch, whole->slice};
}

Status hsa_amd_memory_async_copy_rect(const PitchedPointer *to, const Dim3 *to_corner, const PitchedPointer *from,
                                      const Dim3 *from_corner, const Dim3 *size, uint64_t agent, uint32_t direction,
                                      uint32_t count, Signal *const *dependencies, Signal *completion) {
  (void)agent, (void)direction;
  if (!to || !to_corner || !from || !from_corner || !size) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  Copy shape = {side_of(to, to_corner), side_of(from, from_corner), size->x, size->y, size->z, completion, 0};
  return start_copy(&shape, count, dependencies);
}

/* Every engine is always free. */
Status hsa_amd_memory_copy_engine_status(uint64_t to_agent, uint64_t from_agent, uint32_t *engines) {
  (void)to_agent, (void)from_agent;
  if (!engines) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  *engines = (1u << COPY_ENGINES) - 1;
  return HSA_STATUS_SUCCESS;
}
ALIAS(hsa_amd_memory_get_preferred_copy_engine, hsa_amd_memory_copy_engine_status);

Status hsa_memory_copy(void *to, const void *from, size_t size) {
  if (!(to = on_host(to)) || !(from = on_host(from))) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  copy_bytes(to, from, size);
  return HSA_STATUS_SUCCESS;
}

Status hsa_amd_memory_fill(void *to, uint32_t value, size_t count) {
  uint32_t *words = (uint32_t *)on_host(to);
  if (!words || (uintptr_t)words % sizeof *words) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  for (size_t index = 0; index < count; index++) words[index] = value;
  return HSA_STATUS_SUCCESS;
}
