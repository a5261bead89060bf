/* Timestamps. The system and every GPU count the host's nanoseconds, and all packets and copies are timed. */
#include "client.h"

Status hsa_system_get_info(uint32_t attribute, void *result) {
  if (attribute != HSA_SYSTEM_INFO_TIMESTAMP || !result) return fastgcn_system_info(attribute, result);
  *(uint64_t *)result = now();
  return HSA_STATUS_SUCCESS;
}

Status hsa_amd_profiling_async_copy_enable(bool is_enabled) {
  (void)is_enabled;
  return is_initialised() ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_NOT_INITIALIZED;
}

Status hsa_amd_profiling_get_async_copy_time(const Signal *signal, Interval *result) {
  if (!signal) return HSA_STATUS_ERROR_INVALID_SIGNAL;
  if (!result) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  *result = (Interval){signal->start_ts, signal->end_ts};
  return HSA_STATUS_SUCCESS;
}

Status hsa_amd_profiling_get_dispatch_time(uint64_t agent, const Signal *signal, Interval *result) {
  (void)agent;
  return hsa_amd_profiling_get_async_copy_time(signal, result);
}

Status hsa_amd_profiling_convert_tick_to_system_domain(uint64_t agent, uint64_t tick, uint64_t *result) {
  (void)agent;
  if (!result) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  *result = tick;
  return HSA_STATUS_SUCCESS;
}
