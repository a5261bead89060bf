/* A thread that does what the session asks of the process, and ends the process if the session is gone. */
#include "client.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static uint64_t carry_out(const Order *order) {
  const uint64_t *words = order->words;
  switch (order->command) {
  case COMMAND_CALL_BACK:
    return ((Status (*)(uint64_t, uint64_t, uint64_t))(uintptr_t)words[0])(words[1], words[2], words[3]);
  case COMMAND_COMPARE_SWAP:
    if (words[1] == sizeof(uint32_t))
      return __sync_bool_compare_and_swap((uint32_t *)POINTER(words[0]), words[2], words[3]);
    return __sync_bool_compare_and_swap((uint64_t *)POINTER(words[0]), words[2], words[3]);
  case COMMAND_COPY:
    copy_bytes(POINTER(words[0]), POINTER(words[1]), words[2]);
    return true;
  case COMMAND_PRINT:
    return write(STDERR_FILENO, POINTER(words[0]), words[1]) > 0;
  default:
    abort();
  }
}

void *obey_orders(void *socket) {
  int line = (intptr_t)socket;
  for (;;) {
    Order order;
    ssize_t size = recv(line, &order, sizeof order, 0);
    if (size < 0 && errno == EINTR) continue;
    if (size != sizeof order) die("the emulator has ended");
    uint64_t answer = carry_out(&order);
    send(line, &answer, sizeof answer, MSG_NOSIGNAL);
  }
}
