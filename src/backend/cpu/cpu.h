// The CPU back end: passes, a plan, then a program whose steps call kernels and routines on a pool of threads.
#ifndef CX_BACKEND_CPU_CPU_H
#define CX_BACKEND_CPU_CPU_H

#include "backend/cpu/tiers/tiers.h"
#include "base/blocks.h"
#include "base/pool.h"
#include "runtime/backend.h"

typedef struct {
  cx_isa isa;
  int threads;
  int merging; // A cx_merging.
  cx_pool *pool;
  cx_tiers *tiers;
  cx_timeline *timeline;
  _Atomic uint64_t interpreted_calls, native_calls;
  char description[96];
  int host, device_count;
  cx_device_entry *devices; // Of all hosts. The handle of each of this host's is its cx_blocks.
} cx_cpu;

extern const cx_backend cx_cpu_backend;

#endif
