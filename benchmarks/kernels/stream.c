// Moves a given mix of bytes as fast as the machine can, with no real arithmetic.
//
// Each thread owns one slice of three buffers: one it reads, one it writes and one it updates.
// It walks the three together, each as `ways` interleaved sequential streams.

#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
typedef __m512i Vector;
#define STORE_NONTEMPORAL _mm512_stream_si512
#elif defined(__AVX2__)
typedef __m256i Vector;
#define STORE_NONTEMPORAL _mm256_stream_si256
#elif defined(__SSE2__)
typedef __m128i Vector;
#define STORE_NONTEMPORAL _mm_stream_si128
#else
typedef long long Vector __attribute__((vector_size(16)));
#define STORE_NONTEMPORAL(address, value) (*(address) = (value))
#endif

enum { LINE_BYTES = 64, BLOCK_BYTES = 256, BLOCK_VECTORS = BLOCK_BYTES / sizeof(Vector) };
enum { READ, WRITTEN, UPDATED, KINDS };
enum { PLAIN_STORES, NONTEMPORAL_STORES, MEMCPY };

// Mirrored by `_Plan` in floor.py.
typedef struct {
  char *buffers[KINDS];
  int64_t bytes[KINDS];
  int64_t threads;
  int64_t ways;
  int64_t stores;
  int64_t prefetch_bytes;
} Plan;

typedef struct {
  const Plan *plan;
  int64_t passes;
  double *seconds;
  cpu_set_t cpus;
  atomic_long arrivals;
} Run;

typedef struct {
  Run *run;
  int64_t index;
  Vector checksum;
} Thread;

static inline void prefetch_block(const Vector *block, int64_t distance) {
  for (int offset = 0; distance && offset < BLOCK_BYTES; offset += LINE_BYTES)
    __builtin_prefetch((const char *)block + distance + offset);
}

static inline Vector move_block(int kind, Vector *block, Vector sum, const Plan *plan) {
  if (kind == WRITTEN && plan->stores == NONTEMPORAL_STORES) {
    for (int i = 0; i < BLOCK_VECTORS; ++i)
      STORE_NONTEMPORAL(block + i, sum);
    return sum;
  }
  prefetch_block(block, plan->prefetch_bytes);
  for (int i = 0; i < BLOCK_VECTORS; ++i) {
    if (kind == READ)
      sum ^= block[i];
    if (kind == WRITTEN)
      block[i] = sum;
    if (kind == UPDATED)
      block[i] = ~block[i];
  }
  return sum;
}

// Pairs up read and written bytes for memcpy, which may avoid reading its destination, and
// leaves the rest in `plan`.
static void copy_slice(Plan *plan, int64_t thread) {
  int64_t *bytes = plan->bytes;
  int64_t paired = bytes[READ] < bytes[WRITTEN] ? bytes[READ] : bytes[WRITTEN];
  int64_t share = paired / BLOCK_BYTES / plan->threads * BLOCK_BYTES;
  memcpy(plan->buffers[WRITTEN] + thread * share, plan->buffers[READ] + thread * share, share);
  for (int kind = READ; kind <= WRITTEN; ++kind) {
    plan->buffers[kind] += share * plan->threads;
    bytes[kind] -= share * plan->threads;
  }
}

static Vector move_slice(Plan plan, int64_t thread, Vector sum) {
  if (plan.stores == MEMCPY)
    copy_slice(&plan, thread);
  Vector *cursor[KINDS];
  int64_t blocks[KINDS], credit[KINDS] = {0}, steps = 0;
  for (int kind = 0; kind < KINDS; ++kind) {
    blocks[kind] = plan.bytes[kind] / BLOCK_BYTES / (plan.threads * plan.ways);
    cursor[kind] = (Vector *)plan.buffers[kind] + thread * plan.ways * blocks[kind] * BLOCK_VECTORS;
    if (blocks[kind] > steps)
      steps = blocks[kind];
  }
  for (int64_t step = 0; step < steps; ++step) {
#pragma GCC unroll 3
    for (int kind = 0; kind < KINDS; ++kind) {
      // A shorter buffer sits out some steps, so that all three finish together.
      if ((credit[kind] += blocks[kind]) < steps)
        continue;
      credit[kind] -= steps;
      for (int64_t way = 0; way < plan.ways; ++way)
        sum = move_block(kind, cursor[kind] + way * blocks[kind] * BLOCK_VECTORS, sum, &plan);
      cursor[kind] += BLOCK_VECTORS;
    }
  }
  atomic_thread_fence(memory_order_seq_cst);
  return sum;
}

static void pin(const cpu_set_t *allowed, int64_t index) {
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, allowed) || index-- != 0)
      continue;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
  }
}

static double wait_for_all(Run *run, int64_t round) {
  atomic_fetch_add(&run->arrivals, 1);
  while (atomic_load(&run->arrivals) < round * run->plan->threads) {
  }
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void *thread_main(void *argument) {
  Thread *self = argument;
  Run *run = self->run;
  pin(&run->cpus, self->index);
  double start = wait_for_all(run, 1);
  for (int64_t pass = 0; pass < run->passes; ++pass) {
    self->checksum = move_slice(*run->plan, self->index, self->checksum);
    double end = wait_for_all(run, pass + 2);
    if (self->index == 0)
      run->seconds[pass] = end - start;
    start = end;
  }
  return NULL;
}

// Stores the duration of each of `passes` passes in `seconds`.
void stream_time(const Plan *plan, int64_t passes, double *seconds) {
  Run run = {.plan = plan, .passes = passes, .seconds = seconds};
  sched_getaffinity(0, sizeof run.cpus, &run.cpus);
  pthread_t handles[plan->threads];
  Thread threads[plan->threads];
  for (int64_t i = 0; i < plan->threads; ++i) {
    threads[i] = (Thread){.run = &run, .index = i};
    if (pthread_create(&handles[i], NULL, thread_main, &threads[i]) != 0)
      __builtin_trap();
  }
  for (int64_t i = 0; i < plan->threads; ++i)
    pthread_join(handles[i], NULL);
}
