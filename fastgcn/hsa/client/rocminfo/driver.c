/* Shows rocminfo the kernel driver, which it looks for before it calls the runtime. This library replaces
 * functions of the C library, so no other program gets it: see ../restart.c. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define ORIGINAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return openat(AT_FDCWD, strcmp(path, "/dev/kfd") ? path : "/dev/null", flags, mode);
}

/* C++'s file streams call this or its twin, and need a real descriptor. */
FILE *fopen(const char *path, const char *mode) {
  if (strcmp(path, "/sys/module/amdgpu/initstate")) return ORIGINAL(fopen)(path, mode);
  FILE *state = tmpfile();
  if (state) {
    fputs("live\n", state);
    rewind(state);
  }
  return state;
}
FILE *fopen64(const char *path, const char *mode) { return fopen(path, mode); }

FILE *popen(const char *command, const char *mode) {
  return ORIGINAL(popen)(strcmp(command, "lsmod | grep amdgpu") ? command : "echo amdgpu", mode);
}
