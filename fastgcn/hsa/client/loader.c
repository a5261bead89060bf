/* Code objects in files, and the tables of extensions. */
#include "client.h"

#include <sys/stat.h>
#include <unistd.h>

Status hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(int file, size_t offset,
                                                                               size_t size, uint64_t *reader) {
  void *data = malloc(size);
  Status status = data ? HSA_STATUS_ERROR_INVALID_FILE : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  if (data && pread(file, data, size, offset) == (ssize_t)size)
    status = hsa_code_object_reader_create_from_memory((uintptr_t)data, size, reader);
  free(data);
  return status;
}

Status hsa_code_object_reader_create_from_file(int file, uint64_t *reader) {
  struct stat details;
  if (fstat(file, &details)) return HSA_STATUS_ERROR_INVALID_FILE;
  return hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(file, 0, details.st_size, reader);
}

typedef void (*Function)(void);
/* Each minor version has added to it. */
static const Function loader_table[] = {
    (Function)hsa_ven_amd_loader_query_host_address,
    (Function)hsa_ven_amd_loader_query_segment_descriptors,
    (Function)hsa_ven_amd_loader_query_executable,
    (Function)hsa_ven_amd_loader_executable_iterate_loaded_code_objects,
    (Function)hsa_ven_amd_loader_loaded_code_object_get_info,
    (Function)hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size,
    (Function)hsa_ven_amd_loader_iterate_executables,
};
static const size_t functions_by_minor_version[] = {3, 5, 6, 7};

static const Function image_table[] = {
    (Function)hsa_ext_image_get_capability,
    (Function)hsa_ext_image_data_get_info,
    (Function)hsa_ext_image_create,
    (Function)hsa_ext_image_destroy,
    (Function)hsa_ext_image_copy,
    (Function)hsa_ext_image_import,
    (Function)hsa_ext_image_export,
    (Function)hsa_ext_image_clear,
    (Function)hsa_ext_sampler_create,
    (Function)hsa_ext_sampler_destroy,
    (Function)hsa_ext_image_get_capability_with_layout,
    (Function)hsa_ext_image_data_get_info_with_layout,
    (Function)hsa_ext_image_create_with_layout,
};
enum { IMAGE_FUNCTIONS_IN_1_00 = 10 };

Status hsa_system_get_major_extension_table(uint16_t extension, uint16_t major, size_t size, void *table) {
  if (!table || !size) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  bool is_images = extension == HSA_EXTENSION_IMAGES;
  if ((!is_images && extension != HSA_EXTENSION_AMD_LOADER) || major != 1) return HSA_STATUS_ERROR;
  size_t whole = is_images ? sizeof image_table : sizeof loader_table;
  memcpy(table, is_images ? image_table : loader_table, size < whole ? size : whole);
  return HSA_STATUS_SUCCESS;
}

Status hsa_system_get_extension_table(uint16_t extension, uint16_t major, uint16_t minor, void *table) {
  if (minor >= sizeof functions_by_minor_version / sizeof *functions_by_minor_version) return HSA_STATUS_ERROR;
  size_t count = extension == HSA_EXTENSION_IMAGES ? IMAGE_FUNCTIONS_IN_1_00 : functions_by_minor_version[minor];
  return hsa_system_get_major_extension_table(extension, major, count * sizeof(Function), table);
}
