// cxla as a PJRT plugin. Each PJRT handle is a thin cover over one of the runtime's, and each call is a function that
// returns a status.
//
// A host asks for the optimised program after every compile, and spends longer converting it than we spend compiling.
// So Executable_OptimizedProgram is refused, and the text comes on demand through our own extension, as do the
// counters: see extension.h.
#ifndef CX_PLUGIN_PLUGIN_H
#define CX_PLUGIN_PLUGIN_H

#include <pthread.h>
#include <stdatomic.h>

#include "backend/pjrt/api.h"
#include "backend/pjrt/elements.h"
#include "base/memory.h"
#include "base/shape.h"
#include "base/text.h"
#include "cxla/saved.h"

#define CX_DECLARE_CALL(call) PJRT_Error *cx_pjrt_##call(PJRT_##call##_Args *args);
#define CX_IGNORE_CALL(call)
PJRT_CALLS(CX_DECLARE_CALL, CX_IGNORE_CALL)
PJRT_LAYOUTS_CALLS(CX_DECLARE_CALL, CX_IGNORE_CALL)
PJRT_SHARDINGS_CALLS(CX_DECLARE_CALL)
void cx_pjrt_Error_Destroy(PJRT_Error_Destroy_Args *args);
void cx_pjrt_Error_Message(PJRT_Error_Message_Args *args);

// Starts the definition of a call. The body sees `args`, which has all the required fields, and returns a status.
#define CX_SERVE(call)                                                                                                 \
  static cx_status serve_##call(PJRT_##call##_Args *args);                                                             \
  PJRT_Error *cx_pjrt_##call(PJRT_##call##_Args *args) {                                                               \
    if (args->struct_size < PJRT_REQUIRED_SIZE(call)) return cx_pjrt_too_small(#call, args, PJRT_REQUIRED_SIZE(call)); \
    return cx_pjrt_error(serve_##call(args));                                                                          \
  }                                                                                                                    \
  static cx_status serve_##call(PJRT_##call##_Args *args __attribute__((unused)))

// Defines a call that cannot fail, by the assignments that answer it.
#define CX_ANSWER(call, ...)                                                                                           \
  CX_SERVE(call) {                                                                                                     \
    (void)(__VA_ARGS__);                                                                                               \
    return CX_OK;                                                                                                      \
  }
// The same for an answer that is a string, which lives as long as the handle.
#define CX_ANSWER_STRING(call, field, ...)                                                                             \
  CX_ANSWER(call, args->field = (__VA_ARGS__), args->field##_size = strlen(args->field))

// Fills in the whole struct, or as much of it as the caller has. The fields that are not named become zero.
#define CX_ANSWER_ALL(args, ...)                                                                                       \
  memcpy(args, &(__typeof__(*(args))){(args)->struct_size, (args)->extension_start, __VA_ARGS__},                      \
         cx_min((int64_t)(args)->struct_size, sizeof *(args)))

// error.c. The first two consume what they are given, and turn NULL into NULL.
PJRT_Error *cx_pjrt_error(cx_status status);
cx_status cx_pjrt_status(PJRT_Error *error);
PJRT_Error *cx_pjrt_callback_error(PJRT_Error_Code code, const char *message, size_t message_size);
PJRT_Error *cx_pjrt_too_small(const char *call, const void *args, size_t required);

// lifetime.c. Guards what changes rarely: the lists of clients and executables, promises, and notes on memories.
extern pthread_mutex_t cx_pjrt_mutex;
extern pthread_cond_t cx_pjrt_promise_kept;

enum { CX_PJRT_MEMORY_COUNT = 3 };

struct PJRT_Memory {
  const PJRT_Memory_FunctionTable *functions;
  PJRT_Device *device;
  int id;
  struct cx_pjrt_note *notes; // What the host has attached.
};

struct PJRT_DeviceDescription {
  PJRT_NamedValue attribute;
  int id, process_index;
  const char *kind;
  cx_name debug_string, to_string;
};

struct PJRT_Device {
  PJRT_Client *client;
  cx_device *device;
  cx_buffer *token; // Stands in where the host passes an empty array for a token.
  PJRT_DeviceDescription description;
  PJRT_Memory memories[CX_PJRT_MEMORY_COUNT]; // The first is the default.
  PJRT_Memory *memory_list[CX_PJRT_MEMORY_COUNT];
  PJRT_Device *self; // As a list of one.
};

struct PJRT_Client {
  cx_client *client;
  cx_arena arena;
  int device_count, addressable_count;
  PJRT_Device **devices;       // This host's first.
  PJRT_Device **devices_by_id; // In the order that all hosts agree on.
  PJRT_Memory **memories;      // Of each device in turn.
  atomic_int runs_with_host;   // Runs in flight that may call the host back.
  bool is_open;                // False once `client` has been released, though the tokens keep it in memory.
  PJRT_Client *next;
};

struct PJRT_Buffer {
  PJRT_Memory *memory;
  pthread_mutex_t mutex; // For the next four.
  cx_buffer *contents;   // NULL once deleted.
  cx_buffer *mapped;     // The contents again, while there are external references.
  void *address;
  int external_references;
  cx_shape shape;
  int64_t dims[];
};

// The parameters or the results of an executable, as the lists that PJRT asks for.
typedef struct {
  int count;
  PJRT_Buffer_Type *types;
  int64_t *dims; // Of all of them, end to end.
  size_t *ranks;
  PJRT_Memory **memories; // On the first device.
  const char **memory_kinds;
  size_t *memory_kind_sizes;
  PJRT_Layouts_MemoryLayout **layouts;
  const char **shardings; // NULL for one partition.
  size_t *sharding_sizes;
} cx_pjrt_signature;

struct PJRT_Executable {
  int references; // Under cx_pjrt_mutex.
  PJRT_Executable *next, **link;
  PJRT_Client *client;
  PJRT_Device **devices;
  PJRT_LogicalDeviceIds *places; // Of each device.
  int device_count;
  cx_executable *executable;
  cx_arena arena;
  cx_text assignment, options; // As XLA's protos.
  const char *name;
  cx_name fingerprint;
  cx_pjrt_signature parameters, results;
  cx_costs costs;
  PJRT_NamedValue cost_properties[3];
};

struct PJRT_LoadedExecutable {
  PJRT_Executable *executable;
  atomic_bool is_deleted;
};

static inline PJRT_NamedValue cx_pjrt_named(const char *name, PJRT_NamedValue value) {
  value.struct_size = sizeof value;
  value.name = name;
  value.name_size = strlen(name);
  return value;
}

// The deleter for an answer that lives as long as its handle.
static inline void cx_pjrt_keep(void *owner) { (void)owner; }

// lifetime.c. A client that the host leaves open is closed when the process exits.
void cx_pjrt_client_open(PJRT_Client *client);
void cx_pjrt_client_close(PJRT_Client *client);
// The newest open client's, or zeros.
void cx_pjrt_counters(cx_counters *out);

// device.c
CX_MUST_USE cx_status cx_pjrt_device_init(PJRT_Device *device, PJRT_Client *client, int index);
// NULL if there is none.
PJRT_Device *cx_pjrt_find_device(const PJRT_Client *client, int64_t id);
void cx_pjrt_device_destroy(PJRT_Device *device);
const char *cx_pjrt_memory_kind(const PJRT_Memory *memory);

// event.c. An event that is over. Consumes the status.
CX_MUST_USE cx_status cx_pjrt_event_of_status(cx_status status, PJRT_Event **out);
// An event that follows a run. With NULL, it has succeeded.
CX_MUST_USE cx_status cx_pjrt_event_of_run(cx_event *run, PJRT_Event **out);
// An event with two owners: the host destroys it, and we keep the promise, which consumes the status.
CX_MUST_USE cx_status cx_pjrt_promise(PJRT_Event **out);
void cx_pjrt_promise_keep(PJRT_Event *promise, cx_status status);
CX_MUST_USE cx_status cx_pjrt_event_wait(PJRT_Event *event);
void cx_pjrt_event_release(PJRT_Event *event);

// shape.c
CX_MUST_USE cx_status cx_pjrt_shape(PJRT_Buffer_Type type, const int64_t *dims, size_t rank, cx_shape *out);
// The strides in bytes of a layout. NULL is row-major.
CX_MUST_USE cx_status cx_pjrt_strides(cx_shape shape, const PJRT_Buffer_MemoryLayout *layout, int64_t *strides);
bool cx_pjrt_is_row_major(cx_shape shape, const int64_t *strides);
PJRT_Layouts_MemoryLayout *cx_pjrt_row_major(int rank);

// buffer.c. A handle with no contents yet, or NULL when there is no memory.
PJRT_Buffer *cx_pjrt_buffer_create(PJRT_Memory *memory, cx_shape shape);
void cx_pjrt_buffer_destroy(PJRT_Buffer *buffer);
void cx_pjrt_buffer_delete(PJRT_Buffer *buffer);
// A new reference to the contents. Fails if they have been deleted or donated.
CX_MUST_USE cx_status cx_pjrt_buffer_contents(PJRT_Buffer *buffer, cx_buffer **out);

// compile.c
PJRT_Executable *cx_pjrt_executable_retain(PJRT_Executable *executable);
void cx_pjrt_executable_release(PJRT_Executable *executable);
char *cx_pjrt_stage_text(const char *fingerprint, const char *stage); // See extension.h.

// describe.c. Works out the answers to a host's questions.
CX_MUST_USE cx_status cx_pjrt_describe(PJRT_Executable *executable);

// shardings.c. A part of that, which raises.
void cx_pjrt_describe_shardings(PJRT_Executable *executable);

// callbacks.c. Sets the options so that a run's `send` and `recv` reach the host's callbacks, if it gave any.
CX_MUST_USE cx_status cx_pjrt_callbacks_begin(const PJRT_Executable *executable, const PJRT_ExecuteOptions *given,
                                              cx_run_options *options);
// Frees them once the run is done, or at once if there is no run.
void cx_pjrt_callbacks_end(const cx_run_options *options, cx_event *run);

#endif
