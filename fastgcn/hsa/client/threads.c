/* The library's own threads, and its last words. */
#include "client.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* No handler runs, since it might wait for a GPU that is gone. */
_Noreturn void die(const char *reason) {
  dprintf(STDERR_FILENO, "fastgcn: %s\n", reason);
  kill(getpid(), SIGKILL);
  _exit(EXIT_FAILURE);
}

/* The program's signals must not land on it. */
pthread_t start_thread(void *(*run)(void *), void *argument) {
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_create(&thread, NULL, run, argument)) die("cannot start a thread");
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return thread;
}
