/* A queue's indices. Its session processes the packets. */
#include "client.h"

uint64_t hsa_queue_load_read_index_relaxed(Queue *queue) { return LOAD(queue->read_dispatch_id); }
IN_EVERY_ORDER(hsa_queue_load_read_index);

void hsa_queue_store_read_index_relaxed(Queue *queue, uint64_t index) { STORE(queue->read_dispatch_id, index); }
IN_EVERY_ORDER(hsa_queue_store_read_index);

uint64_t hsa_queue_load_write_index_relaxed(Queue *queue) { return LOAD(queue->write_dispatch_id); }
IN_EVERY_ORDER(hsa_queue_load_write_index);

void hsa_queue_store_write_index_relaxed(Queue *queue, uint64_t index) { STORE(queue->write_dispatch_id, index); }
IN_EVERY_ORDER(hsa_queue_store_write_index);

uint64_t hsa_queue_add_write_index_relaxed(Queue *queue, uint64_t count) {
  return __atomic_fetch_add(&queue->write_dispatch_id, count, __ATOMIC_SEQ_CST);
}
IN_EVERY_ORDER(hsa_queue_add_write_index);

uint64_t hsa_queue_cas_write_index_relaxed(Queue *queue, uint64_t expected, uint64_t index) {
  return __sync_val_compare_and_swap(&queue->write_dispatch_id, expected, index);
}
IN_EVERY_ORDER(hsa_queue_cas_write_index);
