/* Starts rocminfo again, with rocminfo/driver.c preloaded too. */
#include "client.h"

#include <argz.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* The kernel's, since the program's own lack the loader if it was started through one. */
static char **original_arguments(void) {
  char *text = NULL;
  size_t size = 0;
  FILE *file = fopen("/proc/self/cmdline", "re"), *copy = open_memstream(&text, &size);
  if (!file || !copy) die("cannot read /proc/self/cmdline");
  for (int byte; (byte = getc(file)) != EOF;) putc(byte, copy);
  fclose(copy);
  char **arguments = calloc(argz_count(text, size) + 1, sizeof *arguments);
  argz_extract(text, size, arguments);
  return arguments;
}

__attribute__((constructor)) static void restart_rocminfo(void) {
  if (strcmp(program_invocation_short_name, "rocminfo")) return;
  const char *preloaded = getenv("LD_PRELOAD");
  Dl_info self;
  if (!preloaded || strstr(preloaded, DRIVER_LIBRARY) || !dladdr(&control, &self)) return;
  int folder_length = strrchr(self.dli_fname, '/') - self.dli_fname;
  char *both;
  if (asprintf(&both, "%s:%.*s/" DRIVER_LIBRARY, preloaded, folder_length, self.dli_fname) > 0 &&
      !setenv("LD_PRELOAD", both, true))
    execv("/proc/self/exe", original_arguments());
  die("cannot start rocminfo again");
}
