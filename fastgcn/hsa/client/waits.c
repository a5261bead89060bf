/* The calls that wait for signals. */
#include "client.h"

static bool holds(uint32_t condition, int64_t value, int64_t operand) {
  switch (condition) {
  case HSA_SIGNAL_CONDITION_EQ: return value == operand;
  case HSA_SIGNAL_CONDITION_NE: return value != operand;
  case HSA_SIGNAL_CONDITION_LT: return value < operand;
  default: return value >= operand;
  }
}

uint32_t obstacle_of(void *context) {
  Test *test = context;
  test->seen = LOAD(test->signal->value);
  return holds(test->condition, test->seen, test->operand) ? 0 : test->signal->reserved1;
}

int64_t hsa_signal_wait_relaxed(Signal *signal, uint32_t condition, int64_t operand, uint64_t timeout,
                                uint32_t hint) {
  (void)hint;
  Test test = {signal, condition, operand, 0};
  await(obstacle_of, &test, timeout);
  return test.seen;
}
IN_EVERY_ORDER(hsa_signal_wait);

typedef struct {
  uint32_t count;
  Signal **signals;
  const uint32_t *conditions;
  const int64_t *operands;
  uint32_t found;
  int64_t seen;
} Choice;

static uint32_t obstacle_of_any(void *context) {
  Choice *choice = context;
  uint32_t bits = 0;
  for (uint32_t index = 0; index < choice->count; index++) {
    Test test = {choice->signals[index], choice->conditions[index], choice->operands[index], 0};
    if (!test.signal) continue;
    uint32_t bit = obstacle_of(&test);
    if (!bit) {
      choice->found = index;
      choice->seen = test.seen;
      return 0;
    }
    bits |= bit;
  }
  return bits;
}

/* Gives the index of the signal, or the highest number if time ran out. */
uint32_t hsa_amd_signal_wait_any(uint32_t count, Signal **signals, const uint32_t *conditions,
                                 const int64_t *operands, uint64_t timeout, uint32_t hint, int64_t *value) {
  (void)hint;
  Choice choice = {count, signals, conditions, operands, UINT32_MAX, 0};
  if (await(obstacle_of_any, &choice, timeout) && value) *value = choice.seen;
  return choice.found;
}

/* Gives 0, or the highest number if time ran out. */
uint32_t hsa_amd_signal_wait_all(uint32_t count, Signal **signals, const uint32_t *conditions,
                                 const int64_t *operands, uint64_t timeout, uint32_t hint, int64_t *values) {
  (void)hint;
  uint64_t start = now();
  for (uint32_t index = 0; index < count; index++) {
    Test test = {signals[index], conditions[index], operands[index], 0};
    uint64_t waited = now() - start;
    if (test.signal && !await(obstacle_of, &test, waited < timeout ? timeout - waited : 0)) return UINT32_MAX;
    if (values) values[index] = test.seen;
  }
  return 0;
}
