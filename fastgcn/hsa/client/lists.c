/* The calls that hand the program a list that the session keeps. */
#include "client.h"

typedef Status (*Visitor)(uint64_t handle, void *data);

static Status visit_all(Status status, const Handles *list, Visitor visit, void *data) {
  if (!status && !visit) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  for (uint64_t index = 0; !status && index < list->count; index++) status = visit(list->handles[index], data);
  return status;
}

Status hsa_iterate_agents(Visitor visit, void *data) {
  Handles list = {0};
  return visit_all(fastgcn_list_agents(&list), &list, visit, data);
}

#define ITERATOR(name, lister)                                   \
  Status name(uint64_t owner, Visitor visit, void *data) {       \
    Handles list = {0};                                          \
    return visit_all(lister(owner, &list), &list, visit, data);  \
  }
ITERATOR(hsa_agent_iterate_isas, fastgcn_list_isas)
ITERATOR(hsa_agent_iterate_caches, fastgcn_list_caches)
ITERATOR(hsa_agent_iterate_regions, fastgcn_list_regions)
ITERATOR(hsa_amd_agent_iterate_memory_pools, fastgcn_list_pools)
ITERATOR(hsa_isa_iterate_wavefronts, fastgcn_list_wavefronts)

Status hsa_status_string(Status status, const char **result) {
  if (!result) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  switch (status) {
#define NAME_OF(known) \
  case known: *result = #known; return HSA_STATUS_SUCCESS;
    EACH_STATUS(NAME_OF)
  default: return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}
