/* Uses ROCR's API as its headers describe it. Its argument is kernels/saxpy/gfx900.hsaco. */
#include <fcntl.h>
#include <hsa.h>
#include <hsa_ext_amd.h>
#include <hsa_ext_image.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) REQUIRE((call) == HSA_STATUS_SUCCESS)

static hsa_agent_t gpu;
static hsa_region_t region;
static hsa_queue_t *queue;
static hsa_signal_t queue_error;
static int gpus;

static hsa_status_t count_gpu(hsa_agent_t agent, void *data) {
  hsa_device_type_t type;
  OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  if (type == HSA_DEVICE_TYPE_GPU && !gpus++) gpu = agent;
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t find_kernarg_region(hsa_region_t each, void *data) {
  uint32_t flags;
  OK(hsa_region_get_info(region = each, HSA_REGION_INFO_GLOBAL_FLAGS, &flags));
  return flags & HSA_REGION_GLOBAL_FLAG_KERNARG ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

static void on_queue_error(hsa_status_t status, hsa_queue_t *source, void *data) {
  REQUIRE(source == queue && data == &gpus);
  hsa_signal_store_screlease(queue_error, status);
}

static hsa_signal_t new_signal(hsa_signal_value_t value) {
  hsa_signal_t signal;
  OK(hsa_signal_create(value, 0, NULL, &signal));
  return signal;
}

static int reaches(hsa_signal_t signal, hsa_signal_value_t value, uint64_t nanoseconds) {
  return hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, value, nanoseconds, HSA_WAIT_STATE_BLOCKED) == value;
}
#define ENDS(signal) REQUIRE(reaches(signal, 0, 60e9))
#define STAYS(signal) REQUIRE(!reaches(signal, 0, 5e6))

static void submit(const void *packet) {
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  memcpy((char *)queue->base_address + 64 * (index % queue->size), packet, 64);
  hsa_signal_store_screlease(queue->doorbell_signal, index);
}

static void test_signals(void) {
  hsa_signal_t signals[] = {new_signal(6), new_signal(0)}, signal = signals[0];
  hsa_signal_and_relaxed(signal, 3);
  hsa_signal_or_scacquire(signal, 8);
  hsa_signal_xor_screlease(signal, 1);
  REQUIRE(hsa_signal_cas_scacq_screl(signal, 0, 5) == 11 && hsa_signal_exchange_relaxed(signal, -4) == 11);
  hsa_signal_condition_t conditions[] = {HSA_SIGNAL_CONDITION_GTE, HSA_SIGNAL_CONDITION_LT};
  hsa_signal_value_t operands[] = {0, 0}, seen;
  REQUIRE(hsa_amd_signal_wait_any(2, signals, conditions, operands, 1000, 0, &seen) == UINT32_MAX);
  hsa_signal_subtract_relaxed(signals[1], 2);
  REQUIRE(hsa_amd_signal_wait_any(2, signals, conditions, operands, 1000, 0, &seen) == 1 && seen == -2);
  OK(hsa_signal_destroy(signal));
  REQUIRE(hsa_signal_destroy(signal) == HSA_STATUS_ERROR_INVALID_SIGNAL);
}

static void test_barriers(void) {
  hsa_signal_t a = new_signal(1), b = new_signal(1), any = new_signal(1), all = new_signal(1), masked = new_signal(1);
  submit(&(hsa_barrier_or_packet_t){HSA_PACKET_TYPE_BARRIER_OR, .dep_signal = {a, {0}, b}, .completion_signal = any});
  submit(&(hsa_barrier_and_packet_t){HSA_PACKET_TYPE_BARRIER_AND, .dep_signal = {a, b}, .completion_signal = all});
  submit((uint64_t[8]){2 << 16, a.handle, 0x10, 0xF0, HSA_SIGNAL_CONDITION_EQ, 0, 0, masked.handle});
  STAYS(any);
  hsa_signal_store_screlease(b, 0);
  ENDS(any);
  STAYS(all);
  hsa_signal_store_screlease(a, 0);
  ENDS(all);
  STAYS(masked);
  volatile hsa_signal_value_t *value;
  OK(hsa_amd_signal_value_pointer(a, &value));
  *value = 0x317; /* which wakes nobody */
  ENDS(masked);
}

static void test_copy_after_dependencies(void) {
  char from[] = "copied", to[7] = "", *alias;
  hsa_signal_t dependencies[] = {new_signal(1), new_signal(1)}, done = new_signal(1);
  hsa_amd_pointer_info_t info = {sizeof info};
  OK(hsa_amd_memory_lock(to, sizeof to, NULL, 0, (void **)&alias));
  OK(hsa_amd_pointer_info(to + 2, &info, NULL, NULL, NULL));
  REQUIRE(info.type == HSA_EXT_POINTER_TYPE_LOCKED && info.agentBaseAddress == alias && info.hostBaseAddress == to);
  OK(hsa_amd_memory_async_copy(alias, gpu, from, gpu, sizeof from, 2, dependencies, done));
  hsa_signal_store_screlease(dependencies[1], 0);
  STAYS(done);
  hsa_signal_store_screlease(dependencies[0], 0);
  ENDS(done);
  REQUIRE(!strcmp(to, from));
  OK(hsa_amd_memory_unlock(to));
  OK(hsa_amd_pointer_info(to, &info, NULL, NULL, NULL));
  REQUIRE(info.type == HSA_EXT_POINTER_TYPE_UNKNOWN);
}

static void test_many_locks(void) {
  static char bytes[200];
  void *alias;
  hsa_amd_pointer_info_t info = {sizeof info};
  for (int i = 0; i < 200; i += 2) OK(hsa_amd_memory_lock(bytes + i, 1, NULL, 0, &alias));
  for (int i = 0; i < 200; i++) {
    OK(hsa_amd_pointer_info(bytes + i, &info, NULL, NULL, NULL));
    REQUIRE(info.type == (i % 2 ? HSA_EXT_POINTER_TYPE_UNKNOWN : HSA_EXT_POINTER_TYPE_LOCKED));
    if (i % 2) OK(hsa_amd_memory_unlock(bytes + i - 1));
  }
}

static void test_dispatch(const char *path) {
  hsa_code_object_reader_t reader;
  hsa_executable_t executable;
  hsa_executable_symbol_t symbol;
  hsa_kernel_dispatch_packet_t packet = {HSA_PACKET_TYPE_KERNEL_DISPATCH, 1, 64, 1, 1, 0, 64, 1, 1};
  OK(hsa_code_object_reader_create_from_file(open(path, O_RDONLY), &reader));
  OK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &executable));
  OK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
  OK(hsa_executable_freeze(executable, NULL));
  REQUIRE(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL) == HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
  REQUIRE(hsa_executable_get_symbol_by_name(executable, "saxp", &gpu, &symbol) == HSA_STATUS_ERROR_INVALID_SYMBOL_NAME);
  OK(hsa_executable_get_symbol_by_name(executable, "saxpy.kd", &gpu, &symbol));
  OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &packet.kernel_object));
  struct { float *y, *x, a; int n; uint32_t groups[3]; uint16_t group_size[3]; } *arguments;
  OK(hsa_memory_allocate(region, 4096, (void **)&arguments));
  float *values = (float *)arguments + 512;
  values[63] = 3;
  *arguments = (__typeof__(*arguments)){values, values, 2, 64, {1, 1, 1}, {64, 1, 1}};
  packet.kernarg_address = arguments;
  packet.completion_signal = new_signal(2);
  submit(&packet);
  submit(&packet);
  ENDS(packet.completion_signal);
  REQUIRE(values[63] == 27 && hsa_queue_load_read_index_relaxed(queue) == hsa_queue_load_write_index_relaxed(queue));
  OK(hsa_memory_free(arguments));
  REQUIRE(hsa_memory_free(arguments) != HSA_STATUS_SUCCESS);
  OK(hsa_executable_destroy(executable));
}

static void test_images(void) {
  hsa_ext_images_1_pfn_t calls;
  OK(hsa_system_get_major_extension_table(HSA_EXTENSION_IMAGES, 1, sizeof calls, &calls));
  hsa_ext_image_descriptor_t shape = {
      HSA_EXT_IMAGE_GEOMETRY_3D, 3, 2, 2, 0, {HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8, HSA_EXT_IMAGE_CHANNEL_ORDER_R}};
  hsa_ext_image_data_info_t needs;
  hsa_ext_image_t image;
  char *texels, column[5] = "";
  OK(calls.hsa_ext_image_data_get_info_with_layout(gpu, &shape, HSA_ACCESS_PERMISSION_RW, 1, 256, 0, &needs));
  OK(hsa_memory_allocate(region, needs.size, (void **)&texels));
  OK(calls.hsa_ext_image_create_with_layout(gpu, &shape, texels, HSA_ACCESS_PERMISSION_RW, 1, 256, 0, &image));
  OK(calls.hsa_ext_image_import(gpu, "abc-def-ghi-jkl", 4, 0, image, &(hsa_ext_image_region_t){{0}, {3, 2, 2}}));
  OK(calls.hsa_ext_image_export(gpu, image, column, 0, 0, &(hsa_ext_image_region_t){{1}, {1, 2, 2}}));
  REQUIRE(needs.size == 1024 && !memcmp(texels + 768, "jkl", 3) && !strcmp(column, "behk"));
  REQUIRE(calls.hsa_ext_image_export(gpu, image, column, 0, 0, &(hsa_ext_image_region_t){{3}, {1, 1, 1}}));
  OK(calls.hsa_ext_image_destroy(gpu, image));
  REQUIRE(calls.hsa_ext_image_destroy(gpu, image) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
  shape.format.channel_order = HSA_EXT_IMAGE_CHANNEL_ORDER_RGB;
  REQUIRE(calls.hsa_ext_image_create(gpu, &shape, texels, HSA_ACCESS_PERMISSION_RW, &image) ==
          HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED);
}

static void test_refusals(void) {
  hsa_amd_ipc_memory_t handle;
  uint64_t word;
  for (int i = 0; i < 2; i++) REQUIRE(hsa_amd_ipc_memory_create(queue, 4096, &handle) == HSA_STATUS_ERROR);
  REQUIRE(hsa_agent_get_info(gpu, 0x7777, &word) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
  REQUIRE(hsa_agent_get_info(gpu, HSA_AGENT_INFO_NAME, NULL) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
  REQUIRE(hsa_agent_get_info((hsa_agent_t){1}, HSA_AGENT_INFO_NODE, &word) == HSA_STATUS_ERROR_INVALID_AGENT);
  submit(&(hsa_agent_dispatch_packet_t){HSA_PACKET_TYPE_AGENT_DISPATCH});
  REQUIRE(reaches(queue_error, HSA_STATUS_ERROR_INVALID_PACKET_FORMAT, 60e9));
}

int main(int argc, char **argv) {
  REQUIRE(hsa_iterate_agents(count_gpu, NULL) == HSA_STATUS_ERROR_NOT_INITIALIZED);
  OK(hsa_init());
  OK(hsa_iterate_agents(count_gpu, NULL));
  printf("%d GPUs\n", gpus);
  REQUIRE(hsa_agent_iterate_regions(gpu, find_kernarg_region, NULL) == HSA_STATUS_INFO_BREAK);
  queue_error = new_signal(0);
  OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, on_queue_error, &gpus, 0, 0, &queue));
  test_signals();
  test_barriers();
  test_copy_after_dependencies();
  test_many_locks();
  test_dispatch(argv[1]);
  test_images();
  test_refusals();
  OK(hsa_queue_destroy(queue));
  OK(hsa_shut_down());
  REQUIRE(hsa_shut_down() == HSA_STATUS_ERROR_NOT_INITIALIZED);
  return 0;
}
