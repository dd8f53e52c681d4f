// A status is one block that holds its code and message. Guards form a stack for each thread.
#define CX_DEFINING_STATUS
#include "base/status.h"

#include <setjmp.h>
#include <stdio.h>

#include "base/memory.h"

struct cx_error {
  cx_code code;
  const char *message;
};

static struct cx_error out_of_memory = {CX_OUT_OF_MEMORY, "out of memory"};

const char *cx_version(void) { return CX_VERSION; }
cx_code cx_status_code(cx_status status) { return status ? status->code : CX_SUCCESS; }
const char *cx_status_message(cx_status status) { return status ? status->message : "success"; }
cx_status cx_out_of_memory(void) { return &out_of_memory; }

void cx_status_free(cx_status status) {
  if (status != &out_of_memory) cx_free(status);
}

cx_status cx_fail_v(cx_code code, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t size = (size_t)cx_max(vsnprintf(NULL, 0, format, again), 0) + 1;
  va_end(again);
  struct cx_error *error = cx_allocate(sizeof *error + size);
  if (!error) return &out_of_memory;
  char *message = (char *)(error + 1);
  vsnprintf(message, size, format, arguments);
  *error = (struct cx_error){code, message};
  return error;
}

cx_status cx_fail(cx_code code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  cx_status status = cx_fail_v(code, format, arguments);
  va_end(arguments);
  return status;
}

cx_status cx_status_create(cx_code code, const char *message) {
  return code ? cx_fail(code, "%s", message ? message : "failure") : CX_OK;
}

cx_status cx_status_copy(cx_status status) { return status ? cx_fail(status->code, "%s", status->message) : CX_OK; }

cx_status cx_status_prefix(cx_status status, const char *format, ...) {
  if (!status) return CX_OK;
  va_list arguments;
  va_start(arguments, format);
  cx_status prefix = cx_fail_v(status->code, format, arguments);
  va_end(arguments);
  if (prefix == &out_of_memory) return status;
  cx_status joined = cx_fail(status->code, "%s%s", prefix->message, status->message);
  cx_status_free(prefix);
  cx_status_free(status);
  return joined;
}

typedef struct guard {
  jmp_buf landing;
  cx_status volatile raised;
  struct guard *outer;
  uint64_t float_mode; // The caller's, in the outermost guard.
} guard;

static _Thread_local guard *innermost;

cx_status cx_guard(void (*body)(void *context), void *context) {
  guard here;
  here.raised = CX_OK;
  here.outer = innermost;
  innermost = &here;
  if (!here.outer) here.float_mode = cx_float_mode_reset();
  if (!_setjmp(here.landing)) body(context);
  innermost = here.outer;
  if (!here.outer) cx_float_mode_restore(&here.float_mode);
  return here.raised;
}

void cx_raise_status(cx_status status) {
  assert(innermost && "every public call that can raise sets a guard");
  innermost->raised = status;
  _longjmp(innermost->landing, 1);
}

void cx_raise(cx_code code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  cx_status status = cx_fail_v(code, format, arguments);
  va_end(arguments);
  cx_raise_status(status);
}
