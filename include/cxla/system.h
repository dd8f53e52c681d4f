// For libraries that build on cxla, such as cxla_nn: the same heap, files and machine that the core uses. Every message
// about a file names its path and the cause.
#ifndef CXLA_SYSTEM_H
#define CXLA_SYSTEM_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "cxla/status.h"

// NULL on failure. cx_free takes what any of them gave, or NULL.
CX_API void *cx_allocate(size_t size);
CX_API void *cx_allocate_zeroed(size_t size);
CX_API char *cx_duplicate_string(const char *string);
CX_API void cx_free(void *block);

// Reads a file or a pipe to its end, and adds a NUL that `out_size` does not count. Free the bytes with cx_free.
CX_API CX_MUST_USE cx_status cx_file_read(const char *path, char **out_bytes, size_t *out_size);
// Writes the whole file, or leaves `path` as it was. A process that is killed may leave a .cxla-*.tmp beside it.
CX_API CX_MUST_USE cx_status cx_file_write(const char *path, const void *bytes, size_t size);
// The same for a file that is too large to hold twice. `produce` appends the bytes, piece by piece. If it fails, or an
// append has, so does the whole.
typedef struct cx_file_sink cx_file_sink;
typedef cx_status cx_produce_fn(cx_file_sink *sink, const void *context);
CX_API CX_MUST_USE cx_status cx_file_produce(const char *path, cx_produce_fn *produce, const void *context);
CX_API void cx_file_append(cx_file_sink *sink, const void *bytes, size_t size);
// Makes a folder and its parents. It may exist already.
CX_API CX_MUST_USE cx_status cx_folder_create(const char *path);

// Returns a failure from the enclosing function unless the pointer is there: CX_GIVEN(client, "the client").
#define CX_GIVEN(pointer, what)                                                                                        \
  do {                                                                                                                 \
    if (!(pointer)) return cx_fail(CX_INVALID_ARGUMENT, what " is NULL");                                              \
  } while (0)

// How a call with a result opens, so that the result is NULL on any failure.
#define CX_CLEAR_OUT(out)                                                                                              \
  do {                                                                                                                 \
    CX_GIVEN(out, "`" #out "`");                                                                                       \
    *(out) = 0;                                                                                                        \
  } while (0)

// Copies a struct of options that may be NULL, or from an older or a newer release. Fields that it lacks are zero. One
// whose size was forgotten is refused, since all that it says would be ignored.
CX_MUST_USE static inline cx_status cx_accept_options(void *to, size_t size, const void *from) {
  size_t given = from ? *(const size_t *)from : size;
  memset(to, 0, size);
  if (from) memcpy(to, from, size < given ? size : given);
  *(size_t *)to = size;
  if (given >= sizeof(size_t)) return CX_OK;
  return cx_fail(CX_INVALID_ARGUMENT, "the options have no size: use CX_OPTIONS, or set `size` to that of the struct");
}

// Floating point as IEEE 754 says, whatever the thread had chosen: some libraries make it flush subnormals, or trap.
CX_API uint64_t cx_float_mode_reset(void);
CX_API void cx_float_mode_restore(const uint64_t *mode);
// The two, from this statement to the end of its block.
#define CX_USE_IEEE_MODE()                                                                                             \
  __attribute__((cleanup(cx_float_mode_restore), unused)) const uint64_t cx_callers_mode = cx_float_mode_reset()

// On a clock that never steps back.
CX_API int64_t cx_now_ns(void);
// What the affinity mask and the cgroup quota allow. At least 1.
CX_API int cx_usable_cpus(void);
// Memory and swap together, in bytes.
CX_API int64_t cx_machine_memory(void);

#endif
