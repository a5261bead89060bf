/* Asking about a pointer. */
#include "client.h"

static bool may_be_known(uint64_t address) {
  if (address - (uintptr_t)control < WINDOW_BYTES || address >= ALIASES_START) return true;
  for (size_t index = 0; index < LISTED_LOCKS; index++)
    if (control->locks[index].start <= address && address < control->locks[index].end) return true;
  return control->unlisted_locks;
}

/* Versions of the structure differ in size, which the caller gives in its first field. */
static Status describe(uint64_t address, PointerInfo *info) {
  if (!is_initialised()) return HSA_STATUS_ERROR_NOT_INITIALIZED;
  if (!address || !info || !info->size) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  PointerInfo whole = {0};
  Status status = may_be_known(address) ? fastgcn_pointer_info(address, &whole) : HSA_STATUS_SUCCESS;
  whole.size = info->size < sizeof whole ? info->size : sizeof whole;
  memcpy(info, &whole, whole.size);
  return status;
}

/* Every agent can reach all memory that the runtime knows. */
Status hsa_amd_pointer_info(const void *pointer, PointerInfo *info, void *(*allocate)(size_t), uint32_t *count,
                            uint64_t **agents) {
  Handles list = {0};
  Status status = describe((uintptr_t)pointer, info);
  if (status || !allocate || !count || !agents) return status;
  if (info->type != HSA_EXT_POINTER_TYPE_UNKNOWN && (status = fastgcn_list_agents(&list))) return status;
  *count = list.count;
  if (!(*agents = allocate(sizeof list.handles))) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  memcpy(*agents, list.handles, sizeof list.handles);
  return HSA_STATUS_SUCCESS;
}
