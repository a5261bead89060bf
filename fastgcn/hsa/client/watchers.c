/* Threads that call a handler once its signal has a value. The program's handlers may block, so the copy
 * engine has a thread of its own. */
#include "client.h"

typedef struct Watch {
  struct Watch *next;
  Test test; /* without a signal it holds at once */
  Handler handler;
  void *data;
} Watch;

struct Watcher {
  uint32_t bit; /* that wakes it when its list has changed */
  pthread_mutex_t lock;
  Watch *first, **end, *due;
  pthread_t thread;
  bool is_running, is_stopping;
};

#define IDLE_WATCHER(name, number) {.bit = 1u << (number), .lock = PTHREAD_MUTEX_INITIALIZER, .end = &name.first}
Watcher handlers = IDLE_WATCHER(handlers, HANDLERS_BIT), copy_engine = IDLE_WATCHER(copy_engine, COPIES_BIT);

void forget_watchers(void) {
  handlers = (Watcher)IDLE_WATCHER(handlers, HANDLERS_BIT);
  copy_engine = (Watcher)IDLE_WATCHER(copy_engine, COPIES_BIT);
}

/* Takes the oldest watch that is due out of the list. */
static uint32_t take_due(void *context) {
  Watcher *watcher = context;
  uint32_t bits = watcher->bit;
  pthread_mutex_lock(&watcher->lock);
  for (Watch **link = &watcher->first; *link && !watcher->due; link = watcher->due ? link : &(*link)->next) {
    uint32_t bit = (*link)->test.signal ? obstacle_of(&(*link)->test) : 0;
    bits |= bit;
    if (bit) continue;
    watcher->due = *link;
    if (!(*link = watcher->due->next)) watcher->end = link;
  }
  pthread_mutex_unlock(&watcher->lock);
  return watcher->due || LOAD(watcher->is_stopping) ? 0 : bits;
}

static void *run_watcher(void *context) {
  Watcher *watcher = context;
  while (await(take_due, watcher, UINT64_MAX) && watcher->due) {
    Watch due = *watcher->due;
    free(watcher->due);
    watcher->due = NULL;
    if (due.handler(due.test.seen, due.data) && !LOAD(watcher->is_stopping))
      watch(watcher, due.test, due.handler, due.data);
  }
  return NULL;
}

Status watch(Watcher *watcher, Test test, Handler handler, void *data) {
  if (!is_initialised()) return HSA_STATUS_ERROR_NOT_INITIALIZED;
  Watch *added = malloc(sizeof *added);
  if (!added) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  *added = (Watch){NULL, test, handler, data};
  pthread_mutex_lock(&watcher->lock);
  *watcher->end = added;
  watcher->end = &added->next;
  if (!watcher->is_running) watcher->thread = start_thread(run_watcher, watcher);
  watcher->is_running = true;
  pthread_mutex_unlock(&watcher->lock);
  wake(watcher->bit);
  return HSA_STATUS_SUCCESS;
}

/* Handlers that are due still run. The others never will. */
static void stop(Watcher *watcher) {
  if (!watcher->is_running || pthread_equal(watcher->thread, pthread_self())) return;
  STORE(watcher->is_stopping, true);
  wake(watcher->bit);
  pthread_join(watcher->thread, NULL);
  for (Watch *next; watcher->first; watcher->first = next) {
    next = watcher->first->next;
    free(watcher->first);
  }
  watcher->end = &watcher->first;
  watcher->is_running = watcher->is_stopping = false;
}

void stop_watchers(void) {
  stop(&copy_engine);
  stop(&handlers);
}

Status hsa_amd_signal_async_handler(Signal *signal, uint32_t condition, int64_t operand, Handler handler,
                                    void *data) {
  if (!signal) return HSA_STATUS_ERROR_INVALID_SIGNAL;
  if (!handler) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  return watch(&handlers, (Test){signal, condition, operand, 0}, handler, data);
}

typedef struct {
  void (*function)(void *);
  void *data;
} Task;

static bool run_task(int64_t value, void *context) {
  (void)value;
  Task task = *(Task *)context;
  free(context);
  task.function(task.data);
  return false;
}

Status hsa_amd_async_function(void (*function)(void *), void *data) {
  if (!function) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  Task *task = malloc(sizeof *task);
  if (!task) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  *task = (Task){function, data};
  return watch(&handlers, (Test){0}, run_task, task);
}
