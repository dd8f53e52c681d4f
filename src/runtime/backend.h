// What a back end fills in. The runtime owns the handles, the ordering of runs and the checks on what users pass; a
// back end only compiles, runs, and holds memory. Any of its functions may be called from several threads at once.
#ifndef CX_RUNTIME_BACKEND_H
#define CX_RUNTIME_BACKEND_H

#include <stdatomic.h>

#include "base/text.h"
#include "cxla/runtime.h"
#include "ir/graph.h"
#include "passes/passes.h"
#include "runtime/hosts.h"
#include "runtime/store.h"
#include "runtime/timeline.h"

// A compile in progress.
typedef struct {
  const cx_graph *graph;
  const cx_function *entry;
  cx_compile_options options; // With the environment's values and the whole assignment filled in.
  int number;                 // Among the process's dumps.
  cx_digest digest;           // Of the program. For a member of a family, of that and of the arguments' shapes.
  cx_bytes codes;             // Of a saved executable: see cx_find_code.
} cx_compilation;

// Whether anyone wants to see the stages; and showing one, which raises on failure.
bool cx_wants_stages(const cx_compilation *compilation);
void cx_show_stage(const cx_compilation *compilation, const char *stage, const char *text);
void cx_show_graph(const cx_compilation *compilation, const char *stage, const cx_graph *graph, cx_arena *scratch);

// A back end's compiled program starts with this.
typedef struct {
  cx_shapes parameters, results;
  // For each parameter: the result in whose memory a run must find the argument, or CX_NOT_DONATED.
  const int *donations;
  cx_costs costs;
  bool is_brief;  // It is sure to finish sooner than another thread could wake.
  bool has_state; // Of its own, which another compile of the same graph must not share.
} cx_program;

// For a back end that runs plans. These raise too. Start the graphs with zeros.
typedef struct {
  cx_graph legal, optimized;
} cx_passed_graphs;
struct cx_plan;

// Gives the graph to plan, which is one of the two.
const cx_graph *cx_run_passes(const cx_compilation *compilation, cx_evaluator evaluator, cx_passed_graphs *graphs,
                              cx_arena *scratch);
void cx_passed_graphs_free(cx_passed_graphs *graphs);
void cx_show_plan(const cx_compilation *compilation, const struct cx_plan *plan, cx_arena *scratch);
cx_program cx_program_of_plan(cx_arena *arena, const struct cx_plan *plan, const cx_region *function);

typedef struct {
  const cx_program *program;
  void **memories; // The arguments of each device in turn, then the results of each.
  const cx_run_options *options;
  const atomic_bool *is_cancelled;
  // Where calls block, each device of a run gets a call of its own, with only its own memories.
  void *device;
  cx_seat seat;
} cx_run;

typedef enum { CX_UPLOAD, CX_DOWNLOAD, CX_BETWEEN_DEVICES } cx_way_of_copy;

// For a back end whose calls return when their work is done. The runtime gives each device a queue and a thread, orders
// the work, allocates the results, and puts donated arguments in their places.
typedef struct {
  cx_status (*allocate)(void *state, void *device, int64_t bytes, void **out);
  cx_status (*run)(void *state, const cx_run *run);
  // NULL if a memory is an address of the host's. Otherwise it is any handle but NULL.
  cx_status (*copy)(cx_way_of_copy way, void *to, const void *from, int64_t bytes);
} cx_blocking_calls;

// For a back end whose devices order their own work. Each call starts some work and returns. The back
// end orders it after whatever fills its inputs, and fails it if that failed. Unless the call itself fails, the back
// end then calls cx_event_finish once. A memory is any handle but NULL, and the arguments live until `done` is
// finished.
typedef struct {
  // Without `done`, it has read the host's bytes when it returns.
  cx_status (*upload)(void *state, void *device, cx_shape shape, const void *host, cx_event *done, void **out);
  cx_status (*download)(void *state, void *memory, cx_shape shape, void *host, cx_event *done);
  cx_status (*copy)(void *state, void *memory, void *device, cx_event *done, void **out);
  // Fills in the results' memories. It may take that of a donated argument, unless `is_kept` is set for it in the run's
  // options, where it is never NULL. The runtime still deallocates the argument's handle.
  cx_status (*launch)(void *state, const cx_run *run, cx_event *done);
} cx_queue_calls;

// Takes the status. Any thread may call it, even before the call that was given the event returns. It calls nothing of
// the back end's or the user's, so it is safe within a driver's callback.
void cx_event_finish(cx_event *event, cx_status status);

typedef struct {
  cx_device_info info;
  const char *description;
  void *handle; // What the back end's calls take as `device`.
} cx_device_entry;

typedef struct {
  cx_platform_info info;          // The runtime fills in `device` and `passed_over`.
  const cx_device_entry *devices; // Of all hosts, in any order. The runtime hides those that are not to be visible.
  int device_count;
  const char *target; // What its code depends on besides its name, its version and its kinds of device, or NULL.
} cx_platform;

typedef struct {
  // `options` has the environment's values for its numbers, and the names that are not for the CPU alone. It sets *out
  // even when it fails, if there is something to destroy. `timeline` may be NULL.
  cx_status (*create)(const cx_client_options *options, cx_timeline *timeline, void **out);
  void (*destroy)(void *state);
  cx_platform (*describe)(void *state); // What it points to lives as long as the state.
  // Lists the devices of the other hosts too, with ids that rise by host. NULL if its collectives cannot use a meeting.
  cx_status (*spread)(void *state, const cx_hosts *hosts);
  // The platform's own choice of devices. It may be NULL, or fail with CX_UNSUPPORTED: they are then taken in order.
  cx_status (*assign)(void *state, int replicas, int partitions, int *device_ids);
  void (*count)(void *state, cx_counters *counters); // May be NULL.

  const cx_blocking_calls *blocking; // Exactly one of these two is set.
  const cx_queue_calls *queue;
  void (*deallocate)(void *state, void *device, void *memory, int64_t bytes);
  void (*measure)(void *state, void *device, cx_memory_usage *usage);

  cx_status (*compile)(void *state, const cx_compilation *compilation, cx_program **out);
  // Runs a small legal function without parameters, into the host's memory. Refinement computes sizes with it.
  cx_status (*evaluate)(void *state, const cx_graph *graph, void *const *results);
  void (*free_program)(void *state, cx_program *program);

  // A program's code is whatever makes its compile quick the next time. The runtime frees the bytes with cx_free, and
  // gives them back only for a compilation with the same fingerprint. Both calls may be NULL. If `serialize` fails with
  // CX_UNSUPPORTED, the program is saved without code. If `deserialize` fails, the program is compiled.
  cx_status (*serialize)(void *state, const cx_program *program, void **out_code, size_t *out_size);
  cx_status (*deserialize)(void *state, const cx_compilation *compilation, cx_bytes code, cx_program **out);
  // For a back end that keeps smaller things in the cache on disk. Without it the runtime keeps each program's code.
  void (*use_store)(void *state, cx_store *store);
} cx_backend;

// backend/platforms.c knows the names of devices.
CX_MUST_USE cx_status cx_find_backend(const char *device, const cx_backend **out);
// The names that "auto" tries, best first, and NULL after the last.
const char *cx_promising_device(int index);

#endif
