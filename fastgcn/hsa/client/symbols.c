/* Looks symbols up in the tables that the session has put in the window. */
#include "client.h"

Status hsa_executable_get_symbol_by_name(const SymbolTable *executable, const char *name, const uint64_t *agent,
                                         const Symbol **result) {
  if (!executable) return HSA_STATUS_ERROR_INVALID_EXECUTABLE;
  if (!name || !result) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  const Symbol *symbol = POINTER(executable->symbols), *end = symbol + executable->count;
  for (const Symbol *last = end; symbol < last;) { /* to the first that is not before it */
    const Symbol *middle = symbol + (last - symbol) / 2;
    if (strcmp(POINTER(middle->name), name) < 0)
      symbol = middle + 1;
    else
      last = middle;
  }
  for (; symbol < end && !strcmp(POINTER(symbol->name), name); symbol++)
    if (!agent || !*agent || symbol->agent == *agent) {
      *result = symbol;
      return HSA_STATUS_SUCCESS;
    }
  return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
}

Status hsa_executable_get_symbol(const SymbolTable *executable, const char *module, const char *name,
                                 uint64_t agent, int32_t convention, const Symbol **result) {
  (void)convention;
  if (module && *module) return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME; /* only HSAIL has modules */
  return hsa_executable_get_symbol_by_name(executable, name, &agent, result);
}

Status hsa_executable_iterate_symbols(const SymbolTable *executable,
                                      Status (*visit)(const SymbolTable *, const Symbol *, void *), void *data) {
  if (!executable) return HSA_STATUS_ERROR_INVALID_EXECUTABLE;
  Status status = visit ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_ARGUMENT;
  const Symbol *symbols = POINTER(executable->symbols);
  for (uint64_t index = 0; !status && index < executable->count; index++)
    status = visit(executable, symbols + index, data);
  return status;
}

Status hsa_executable_iterate_agent_symbols(const SymbolTable *executable, uint64_t agent,
                                            Status (*visit)(const SymbolTable *, uint64_t, const Symbol *, void *),
                                            void *data) {
  if (!executable) return HSA_STATUS_ERROR_INVALID_EXECUTABLE;
  Status status = visit ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_ARGUMENT;
  const Symbol *symbols = POINTER(executable->symbols);
  for (uint64_t index = 0; !status && index < executable->count; index++)
    if (symbols[index].agent == agent) status = visit(executable, agent, symbols + index, data);
  return status;
}

/* Some attributes belong to only one kind of symbol. */
static bool has_attribute(const Symbol *symbol, uint32_t attribute) {
  if (attribute < HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ALLOCATION ||
      attribute > HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK)
    return true;
  return (symbol->type == HSA_SYMBOL_KIND_VARIABLE) == (attribute <= HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST);
}

Status hsa_executable_symbol_get_info(const Symbol *symbol, uint32_t attribute, void *result) {
  if (!symbol) return HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL;
  if (!result || !has_attribute(symbol, attribute)) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  if (attribute == HSA_EXECUTABLE_SYMBOL_INFO_NAME) memcpy(result, POINTER(symbol->name), symbol->name_length);
  if (attribute == HSA_EXECUTABLE_SYMBOL_INFO_NAME || attribute == HSA_EXECUTABLE_SYMBOL_INFO_MODULE_NAME)
    return HSA_STATUS_SUCCESS;
  switch (attribute) {
#define COPY_FIELD(number, field) \
  case number: memcpy(result, &symbol->field, sizeof symbol->field); return HSA_STATUS_SUCCESS;
    EACH_SYMBOL_INFO(COPY_FIELD)
  default: return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}
