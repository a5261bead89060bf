/* Sleeping until a signal changes, in this process or in its session.
 *
 * All sleep on one futex, the epoch. A sleeper reads it, adds the bits of what it waits for to `sleepers`,
 * and looks once more. Whoever changes a signal makes a system call only if it finds that signal's bit there. */
#include "client.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SECOND = 1000000000 };

uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

void wake(uint32_t bits) {
  if (!(LOAD(control->sleepers) & bits)) return;
  __atomic_fetch_and(&control->sleepers, ~bits, __ATOMIC_SEQ_CST);
  __atomic_fetch_add(&control->epoch, 1, __ATOMIC_SEQ_CST);
  syscall(SYS_futex, &control->epoch, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, bits);
}

static void relax(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

uint64_t spin_time(Spinner *spinner) {
  if (!spinner->left) return control->spin_ns;
  spinner->left--;
  return 0;
}

void note_spin(Spinner *spinner, bool was_enough) {
  spinner->left = spinner->pause = was_enough ? 0 : (2 * spinner->pause + 1) & MOST_WAITS_WITHOUT_SPIN;
}

/* It spins only briefly, whatever the caller would like, since the cores are the GPU. */
bool await(Obstacle obstacle, void *context, uint64_t timeout) {
  uint32_t bits = obstacle(context);
  if (!bits) return true;
  if (!has_session()) die("a process that was forked waits for its parent's GPU");
  static _Thread_local Spinner spinner;
  uint64_t start = now(), waited = 0, nap = FIRST_NAP_NS, spin = spin_time(&spinner);
  while (bits && (waited = now() - start) < timeout) {
    if (waited < spin) {
      relax();
      bits = obstacle(context);
      continue;
    }
    uint32_t epoch = LOAD(control->epoch), announced = bits;
    __atomic_fetch_or(&control->sleepers, announced, __ATOMIC_SEQ_CST);
    if ((bits = obstacle(context)) != announced) continue;
    uint64_t until = start + waited + (timeout - waited < nap ? timeout - waited : nap);
    struct timespec deadline = {until / SECOND, until % SECOND};
    syscall(SYS_futex, &control->epoch, FUTEX_WAIT_BITSET, epoch, &deadline, NULL, bits);
    nap = 2 * nap < LONGEST_NAP_NS ? 2 * nap : LONGEST_NAP_NS;
    bits = obstacle(context);
  }
  if (spin) note_spin(&spinner, waited < spin);
  return !bits;
}
