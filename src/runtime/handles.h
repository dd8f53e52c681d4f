// What is behind the runtime's public handles. Each is counted, and holds a reference to its client.
#ifndef CX_RUNTIME_HANDLES_H
#define CX_RUNTIME_HANDLES_H

#include "base/os/thread.h"
#include "passes/partition/partition.h"
#include "runtime/backend.h"
#include "runtime/recent.h"

// A device's queue holds its events until they are done. It does their work one at a time, in the order in which they
// were started, and passes over those that are away.
struct cx_device {
  cx_client *client;
  cx_device_entry entry;
  char name[32];
  pthread_mutex_t mutex;
  pthread_cond_t has_work, has_finished;
  cx_event *first, **end;
  atomic_int queued;
  int runs;             // That have a place in the queue, or are about to take it.
  int64_t queued_bytes; // Of the results that those runs allocate.
  bool is_running, has_thread, is_closed;
  pthread_t thread;
  cx_fork_watch fork_watch;
};

struct cx_client {
  atomic_int references;
  const cx_backend *backend;
  void *state;
  cx_timeline *timeline;
  cx_store *store; // May be NULL.
  cx_hosts *hosts; // NULL unless the runtime itself joins the devices of several.
  cx_recent recent;
  cx_platform_info platform; // The client owns `device` and `passed_over`.
  cx_device *devices;        // The addressable ones first.
  int device_count, addressable_count;
  int max_in_flight; // Zero unless the user set a limit.
  _Atomic uint64_t compiles, runs, uploads, downloads, memory_hits;
  atomic_int other_users; // Besides the first. All of them together hold one reference.
};

enum { CX_DONATED = 1, CX_READER = 2 };

struct cx_buffer {
  atomic_int references;
  cx_device *device;
  cx_shape shape;
  void *memory;
  cx_event *ready;   // What fills it, or NULL if it was filled when it was made.
  atomic_int claims; // CX_DONATED, and CX_READER for each mapping, and each run or transfer that is just starting.
  bool owns_memory;
  void (*on_release)(void *context);
  void *release_context;
  int64_t dims[];
};

typedef struct cx_family cx_family;

struct cx_executable {
  atomic_int references;
  cx_client *client;
  cx_program *program;
  cx_family *family; // Set if a parameter has unknown sizes. The program is then only a signature.
  // It owns the graph, which is NULL where `no_saving` allows that. Only a family has codes, or shows its stages.
  cx_compilation source;
  cx_digest fingerprint;
  cx_arena arena;
  const cx_sharding *shardings; // With several partitions: of the parameters, then of the results.
  int place_count, device_count;
  cx_device **places;   // The device of each process.
  cx_device *devices[]; // This host's part of the assignment.
};

// An event is a run or a transfer. Until it is done, it holds the executable and the buffers.
struct cx_event {
  atomic_int references;
  cx_device *device;
  atomic_bool is_done, is_cancelled;
  cx_status (*work)(cx_event *event); // What the queue does for it. NULL if the back end's own queue does that.
  bool is_away;                       // There. It changes under the device's mutex.
  cx_status status;
  cx_event *next;
  struct cx_listener *listeners; // They change under the device's mutex, until it is done.
  cx_executable *executable;     // NULL for a transfer.
  cx_run_options options;
  cx_seat seat;     // It holds the meeting.
  int64_t begin_ns; // Of a run, for the timeline.
  int buffer_count; // The arguments, then the results.
  cx_buffer **buffers;
  bool *is_kept; // For each buffer that is an argument: its memory is not the run's to take.
  void *memories[];
};

// The parts of a run on several devices share one.
static inline atomic_bool *cx_event_stop_flag(cx_event *event) {
  return event->seat.meeting ? cx_meeting_stop_flag(event->seat.meeting) : &event->is_cancelled;
}

static inline bool cx_has_host_memory(const cx_client *client) {
  return client->backend->blocking && !client->backend->blocking->copy;
}

// A reference other than a user's, which does not keep the device's thread going.
cx_client *cx_client_hold(cx_client *client);
void cx_client_drop(cx_client *client);

// settings.c
enum { CX_MOST_VISIBLE = 256 };
// Fills in from the environment and checks the numbers, and the names that are not for the CPU alone. A list of visible
// devices that is read goes in `room`.
CX_MUST_USE cx_status cx_settle_options(cx_client_options *options, int64_t room[CX_MOST_VISIBLE]);

// assignment.c
// Completes an assignment, with its ids in the arena, and checks it. Raises.
void cx_settle_assignment(const cx_client *client, cx_arena *arena, cx_assignment *assignment);
// NULL if there is none.
cx_device *cx_device_with_id(const cx_client *client, int id);

// buffer.c
// A buffer that does not own its memory. NULL on failure.
cx_buffer *cx_buffer_over(cx_device *device, cx_shape shape, void *memory);
CX_MUST_USE cx_status cx_check_buffer_request(const cx_device *device, cx_shape shape);
// Keeps a run from taking the buffer's memory, and keeps the buffer, until cx_buffer_unmap.
CX_MUST_USE cx_status cx_buffer_claim(cx_buffer *buffer);
// Waits for what fills a buffer, and returns a copy of its status. It is for an event's work.
CX_MUST_USE cx_status cx_buffer_outcome(const cx_buffer *buffer);

// transfer.c. For a back end whose calls block.
CX_MUST_USE cx_status cx_copy_now(const cx_client *client, cx_way_of_copy way, void *to, const void *from,
                                  int64_t bytes);

// executable.c
// For a compilation that has been prepared. `fill` sets the program, and the family if there is to be one.
typedef cx_status cx_fill_fn(cx_executable *executable, const cx_compilation *compilation);
CX_MUST_USE cx_status cx_executable_create(cx_client *client, const cx_compilation *compilation, bool is_family,
                                           cx_fill_fn *fill, cx_executable **out);
// cx_compile, from a graph and options that have been accepted. A saved executable may bring its digest and codes too.
CX_MUST_USE cx_status cx_perform_compilation(cx_client *client, const cx_compilation *compilation, cx_values results,
                                             cx_executable **out);
CX_MUST_USE cx_status cx_compile_static(cx_client *client, const cx_compilation *compilation, cx_executable **out);
void cx_number_dump(cx_compilation *compilation);
CX_MUST_USE cx_status cx_check_argument_count(int expected, int found);
cx_status cx_refuse_argument(int index, cx_shape expected, cx_shape found) __attribute__((returns_nonnull));

// code.c
cx_digest cx_fingerprint(const cx_client *client, const cx_compilation *compilation);
// Sets the program of a new executable: from saved code, from the cache on disk, or else by compiling.
CX_MUST_USE cx_status cx_obtain_program(cx_executable *executable, const cx_compilation *compilation);
// The code of an executable that is no family. It is NULL where the platform gives none. Free it with cx_free.
CX_MUST_USE cx_status cx_serialize_program(const cx_executable *executable, void **out_code, size_t *out_size);

// partitions.c. The same for a program that has yet to be cut into partitions.
CX_MUST_USE cx_status cx_obtain_partitioned_program(cx_executable *executable, const cx_compilation *compilation);

// saved.c. Empty if the codes have none with this fingerprint.
cx_bytes cx_find_code(cx_bytes codes, cx_digest fingerprint);

// specialize.c
enum { CX_MOST_MEMBERS = 64 };
// Retains each member, and returns how many there are.
int cx_family_members(cx_family *family, cx_executable *out[CX_MOST_MEMBERS]);
// For a graph that needs refinement: refines it now if the entry's parameters are static, and else makes a family.
CX_MUST_USE cx_status cx_compile_dynamic(cx_client *client, const cx_compilation *compilation, cx_executable **out);
// cx_execute, on the member that takes these arguments.
CX_MUST_USE cx_status cx_family_execute(cx_executable *executable, cx_buffer *const *arguments, int count,
                                        const cx_run_options *options, cx_buffer **out_results, cx_event **out_done);
void cx_family_free(cx_family *family);

// event.c
// NULL on failure. The caller adds the buffers with cx_event_hold. Without `work`, the event starts out away.
cx_event *cx_event_create(cx_device *device, int buffer_count, cx_status (*work)(cx_event *event));
void cx_event_hold(cx_event *event, cx_buffer *buffer);
void cx_event_let_go(cx_event *event);
// Does the work on this thread, and lets go of what it holds. The caller then marks it done, and notifies.
void cx_event_perform(cx_event *event);
void cx_event_notify(cx_event *event);
// Whether this thread is in a callback of some run.
bool cx_is_within_run(void);

// device.c
void cx_device_init(cx_device *device, cx_client *client, const cx_device_entry *entry);
// A run waits for a place before it is queued. It gives the place back if it never is.
void cx_device_take_place(cx_device *device, const cx_program *program);
void cx_device_give_place_back(cx_device *device, const cx_program *program);
void cx_device_enqueue(cx_event *event);
// Puts each event in the queue of its device, all at one instant, so that every queue has such runs in the same order.
// The devices must be in falling order of address.
CX_MUST_USE cx_status cx_device_enqueue_together(cx_event *const *events, int count);
void cx_device_wait(cx_event *event);
// Finishes the queue and ends the thread. Later events are waited for by the threads that start them.
void cx_device_close(cx_device *device);
void cx_device_destroy(cx_device *device);

#endif
