/* Signals. They lie in the window, in ROCR's layout, since packets and kernels use them too. */
#include "client.h"

static Signal *first_free;
static uint64_t used;
static pthread_mutex_t allocating = PTHREAD_MUTEX_INITIALIZER;

static Signal *first_signal(void) { return (Signal *)((char *)control + SIGNALS_OFFSET); }

void forget_signals(void) {
  allocating = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  first_free = NULL;
  used = 0;
}

Status hsa_amd_signal_create(int64_t value, uint32_t count, const void *consumers, uint64_t attributes,
                             Signal **result) {
  (void)attributes; /* they allow other uses, and those calls fail by themselves */
  if (!is_initialised()) return HSA_STATUS_ERROR_NOT_INITIALIZED;
  if (!result || (count && !consumers)) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  pthread_mutex_lock(&allocating);
  Signal *signal = first_free;
  if (signal)
    first_free = POINTER(signal->reserved2);
  else if (used < SIGNAL_COUNT)
    signal = first_signal() + used++;
  pthread_mutex_unlock(&allocating);
  if (!signal) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  *signal = (Signal){
      .kind = AMD_SIGNAL_KIND_USER,
      .value = value,
      .event_mailbox_ptr = (uintptr_t)&signal->reserved2,
      .event_id = HOST_EVENT,
      .reserved1 = 1u << (signal - first_signal()) % SIGNAL_BITS,
  };
  *result = signal;
  return HSA_STATUS_SUCCESS;
}

Status hsa_signal_create(int64_t value, uint32_t count, const void *consumers, Signal **result) {
  return hsa_amd_signal_create(value, count, consumers, 0, result);
}

Status hsa_signal_destroy(Signal *signal) {
  if (!is_initialised()) return HSA_STATUS_ERROR_NOT_INITIALIZED;
  if (!signal) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  pthread_mutex_lock(&allocating);
  bool exists = signal >= first_signal() && signal < first_signal() + used && signal->kind;
  if (exists) {
    signal->kind = 0;
    signal->reserved2 = (uintptr_t)first_free;
    first_free = signal;
  }
  pthread_mutex_unlock(&allocating);
  return exists ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_SIGNAL;
}

Status hsa_amd_signal_value_pointer(Signal *signal, int64_t **result) {
  if (!signal) return HSA_STATUS_ERROR_INVALID_SIGNAL;
  if (!result) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  *result = &signal->value;
  return HSA_STATUS_SUCCESS;
}

int64_t hsa_signal_load_relaxed(Signal *signal) { return LOAD(signal->value); }
IN_EVERY_ORDER(hsa_signal_load);

void hsa_signal_silent_store_relaxed(Signal *signal, int64_t value) { STORE(signal->value, value); }
IN_EVERY_ORDER(hsa_signal_silent_store);

/* A doorbell keeps the highest index, since producers may ring out of order. */
void hsa_signal_store_relaxed(Signal *signal, int64_t value) {
  uint32_t bit = signal->reserved1;
  if (signal->kind == AMD_SIGNAL_KIND_DOORBELL)
    for (int64_t old = LOAD(signal->value); old < value; old = LOAD(signal->value))
      __sync_bool_compare_and_swap(&signal->value, old, value);
  else
    STORE(signal->value, value);
  wake(bit);
}
IN_EVERY_ORDER(hsa_signal_store);

#define UPDATE(name, operation)                                      \
  void hsa_signal_##name##_relaxed(Signal *signal, int64_t value) {  \
    uint32_t bit = signal->reserved1;                                \
    operation(&signal->value, value, __ATOMIC_SEQ_CST);              \
    wake(bit);                                                       \
  }                                                                  \
  IN_EVERY_ORDER(hsa_signal_##name)
UPDATE(add, __atomic_fetch_add);
UPDATE(subtract, __atomic_fetch_sub);
UPDATE(and, __atomic_fetch_and);
UPDATE(or, __atomic_fetch_or);
UPDATE(xor, __atomic_fetch_xor);

int64_t hsa_signal_exchange_relaxed(Signal *signal, int64_t value) {
  int64_t old = __atomic_exchange_n(&signal->value, value, __ATOMIC_SEQ_CST);
  wake(signal->reserved1);
  return old;
}
IN_EVERY_ORDER(hsa_signal_exchange);

int64_t hsa_signal_cas_relaxed(Signal *signal, int64_t expected, int64_t value) {
  int64_t old = __sync_val_compare_and_swap(&signal->value, expected, value);
  wake(signal->reserved1);
  return old;
}
IN_EVERY_ORDER(hsa_signal_cas);
