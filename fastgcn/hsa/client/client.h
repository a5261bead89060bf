/* The part of fastgcn's HSA runtime that must be in the program's process: signals, waiting, copies, symbols
 * and callbacks. All other calls go to its session. generated.h comes from abi.py and protocol.py. */
#pragma once
#define _GNU_SOURCE
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "generated.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)
#define POINTER(address) ((void *)(uintptr_t)(address))
/* One definition under another name. */
#define ALIAS(name, original) extern __typeof__(original) name __attribute__((alias(#original)))
/* Every operation is sequentially consistent, so one serves for all the orders that the API names. */
#define IN_EVERY_ORDER(name)                \
  ALIAS(name##_scacquire, name##_relaxed);  \
  ALIAS(name##_screlease, name##_relaxed);  \
  ALIAS(name##_scacq_screl, name##_relaxed); \
  ALIAS(name##_acquire, name##_relaxed);    \
  ALIAS(name##_release, name##_relaxed);    \
  ALIAS(name##_acq_rel, name##_relaxed)

/* session.c */
extern Control *control; /* the start of the window */
bool is_initialised(void);
bool has_session(void);
Status forward(const Call *call);

/* threads.c */
_Noreturn void die(const char *reason);
pthread_t start_thread(void *(*run)(void *), void *argument);

/* copies.c */
void copy_bytes(char *to, const char *from, size_t size);

/* orders.c */
void *obey_orders(void *socket);

/* waiting.c */
typedef uint32_t (*Obstacle)(void *context); /* gives the wake bits of what it still waits for, or 0 */
typedef struct {
  unsigned pause, left; /* in waits that go without spinning */
} Spinner;
uint64_t spin_time(Spinner *spinner);
void note_spin(Spinner *spinner, bool was_enough);
uint64_t now(void);
void wake(uint32_t bits);
bool await(Obstacle obstacle, void *context, uint64_t timeout);

/* signals.c */
typedef struct {
  Signal *signal;
  uint32_t condition;
  int64_t operand, seen;
} Test;
uint32_t obstacle_of(void *test);
void forget_signals(void);
void hsa_signal_subtract_relaxed(Signal *signal, int64_t value);

/* watchers.c */
typedef struct Watcher Watcher;
typedef bool (*Handler)(int64_t value, void *data); /* gives whether to go on watching */
extern Watcher handlers, copy_engine;
Status watch(Watcher *watcher, Test test, Handler handler, void *data);
void stop_watchers(void);
void forget_watchers(void);
