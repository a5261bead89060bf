/* Opens the process's session, and forwards calls to it. */
#include "client.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { WINDOW_FILE, MEMORY_FILE, ORDERS_SOCKET, SENT_FILES };

Control *control;
static size_t window_bytes;
static int calls = -1, orders = -1, window_file = -1;
static unsigned users;
static pthread_mutex_t calling = PTHREAD_MUTEX_INITIALIZER, opening = PTHREAD_MUTEX_INITIALIZER;

bool is_initialised(void) { return LOAD(users); }
bool has_session(void) { return calls >= 0; }

/* It spins for about as long as the session takes to wake up and answer. */
static Status answer_on(int socket) {
  Status status;
  ssize_t size;
  static Spinner spinner;
  uint64_t spin = 2 * spin_time(&spinner), spin_end = now() + spin;
  do size = recv(socket, &status, sizeof status, now() < spin_end ? MSG_DONTWAIT : 0);
  while (size < 0 && (errno == EINTR || errno == EAGAIN));
  if (spin) note_spin(&spinner, now() < spin_end);
  if (size != sizeof status) die("the emulator has ended");
  return status;
}

Status forward(const Call *call) {
  if (!is_initialised()) return HSA_STATUS_ERROR_NOT_INITIALIZED;
  pthread_mutex_lock(&calling);
  while (send(calls, call, sizeof *call, MSG_NOSIGNAL) < 0 && errno == EINTR) continue;
  Status status = answer_on(calls);
  pthread_mutex_unlock(&calling);
  return status;
}

/* Anybody can listen under a name that has come free, so the memory goes only to this user. */
static int connect_to_server(void) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  struct ucred server;
  const char *name = getenv(SOCKET_VARIABLE);
  if (!name || strlen(name) >= sizeof address.sun_path) die(SOCKET_VARIABLE " is lost from the environment");
  memcpy(address.sun_path + 1, name, strlen(name));
  socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
  int line = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  while (connect(line, (struct sockaddr *)&address, size))
    if (errno != EINTR) die("cannot reach the emulator; has `fastgcn exec` ended?");
  if (getsockopt(line, SOL_SOCKET, SO_PEERCRED, &server, &(socklen_t){sizeof server}) || server.uid != geteuid())
    die("the program must run as the same user as `fastgcn exec`");
  return line;
}

/* A limit on addresses, or a tool such as Valgrind, may allow only a smaller one. */
static void map_window(void) {
  window_file = memfd_create("fastgcn", MFD_CLOEXEC);
  for (window_bytes = WINDOW_BYTES; window_bytes > 2 * HEAP_OFFSET; window_bytes /= 2) {
    char *hint = control ? (char *)control + WINDOW_BYTES : POINTER(WINDOW_START); /* after a fork there is one */
    void *start = mmap(hint, window_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, window_file, 0);
    if (start != MAP_FAILED && !ftruncate(window_file, window_bytes)) {
      madvise(start, window_bytes, MADV_DONTDUMP);
      control = start;
      return;
    }
  }
  die("cannot map the devices' memory");
}

static void greet(int line, const int files[SENT_FILES]) {
  Greeting greeting = {(uintptr_t)control, window_bytes, (uintptr_t)getenv("ROCR_VISIBLE_DEVICES")};
  _Alignas(struct cmsghdr) char room[CMSG_SPACE(SENT_FILES * sizeof(int))] = {0};
  struct iovec data = {&greeting, sizeof greeting};
  struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = room, .msg_controllen = sizeof room};
  struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(SENT_FILES * sizeof(int));
  memcpy(CMSG_DATA(rights), files, SENT_FILES * sizeof(int));
  if (sendmsg(line, &message, MSG_NOSIGNAL) < 0) die("the emulator has ended");
}

/* As with ROCm, the child cannot use its parent's GPUs. It may open a session of its own. Its destructors
 * still touch the old window, so that becomes a private copy. */
static void after_fork(void) {
  calling = opening = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  if (!has_session()) return;
  int flags = MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE;
  if (mmap(control, window_bytes, PROT_READ | PROT_WRITE, flags, window_file, 0) == MAP_FAILED)
    munmap(control, window_bytes);
  madvise(control, window_bytes, MADV_DONTDUMP);
  close(calls);
  close(orders);
  close(window_file);
  calls = -1;
  users = 0;
  forget_signals();
  forget_watchers();
}

static void open_session(void) {
  int line = connect_to_server(), pair[2];
  if (!control) pthread_atfork(NULL, NULL, after_fork);
  map_window();
  int memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
  if (memory < 0) die("cannot open /proc/self/mem");
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)) die("cannot make a socket");
  greet(line, (int[]){[WINDOW_FILE] = window_file, [MEMORY_FILE] = memory, [ORDERS_SOCKET] = pair[1]});
  close(memory);
  close(pair[1]);
  answer_on(line);
  orders = pair[0];
  calls = line;
  pthread_detach(start_thread(obey_orders, POINTER(orders)));
}

Status hsa_init(void) {
  pthread_mutex_lock(&opening);
  if (!has_session()) open_session();
  STORE(users, users + 1);
  pthread_mutex_unlock(&opening);
  return HSA_STATUS_SUCCESS;
}

/* The session lasts until the process ends. Only callbacks stop, since their code may be about to go. */
Status hsa_shut_down(void) {
  pthread_mutex_lock(&opening);
  Status status = users ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_NOT_INITIALIZED;
  if (users == 1) stop_watchers();
  if (users) STORE(users, users - 1);
  pthread_mutex_unlock(&opening);
  return status;
}
