// The public runtime: ordering, errors, lifetimes, threads, fork, and failed allocations.
#include "support/test.h"

#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/shape.h"
#include "cxla/cxla.h"

static const char square[] = "func.func @main(%x: tensor<f32>) -> tensor<f32> {\n"
                             "  %0 = stablehlo.multiply %x, %x : tensor<f32>\n"
                             "  return %0 : tensor<f32>\n"
                             "}";

// Adds 1 until it reaches 100, which a NaN never does.
static const char count_up[] = "func.func @main(%x: tensor<f32>) -> tensor<f32> {\n"
                               "  %one = stablehlo.constant dense<1.0> : tensor<f32>\n"
                               "  %ten = stablehlo.constant dense<10.0> : tensor<f32>\n"
                               "  %end = stablehlo.multiply %ten, %ten : tensor<f32>\n"
                               "  %0 = stablehlo.while(%s = %x) : tensor<f32> cond {\n"
                               "    %c = stablehlo.compare NE, %s, %end : (tensor<f32>, tensor<f32>) -> tensor<i1>\n"
                               "    stablehlo.return %c : tensor<i1>\n"
                               "  } do {\n"
                               "    %n = stablehlo.add %s, %one : tensor<f32>\n"
                               "    stablehlo.return %n : tensor<f32>\n"
                               "  }\n"
                               "  return %0 : tensor<f32>\n"
                               "}";

// 512 * 512 * x, through a product, an epilogue and a reduction that are large enough for the pool.
static const char large[] = "func.func @main(%x: tensor<f32>) -> tensor<f32> {\n"
                            "  %zero = stablehlo.constant dense<0.0> : tensor<f32>\n"
                            "  %b = stablehlo.constant dense<0.25> : tensor<4x512xf32>\n"
                            "  %a = stablehlo.broadcast_in_dim %x, dims = [] : (tensor<f32>) -> tensor<512x4xf32>\n"
                            "  %p = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0]\n"
                            "      : (tensor<512x4xf32>, tensor<4x512xf32>) -> tensor<512x512xf32>\n"
                            "  %q = stablehlo.abs %p : tensor<512x512xf32>\n"
                            "  %0 = stablehlo.reduce(%q init: %zero) applies stablehlo.add across dimensions = [0, 1]\n"
                            "      : (tensor<512x512xf32>, tensor<f32>) -> tensor<f32>\n"
                            "  return %0 : tensor<f32>\n"
                            "}";

static cx_status create_client(cx_client **out) {
  return cx_client_create(&(cx_client_options){sizeof(cx_client_options), .threads = 3, .jit = "off"}, out);
}

static cx_status compile(cx_client *client, const char *text, cx_executable **out) {
  cx_graph *graph = NULL;
  CX_TRY(cx_graph_parse(text, strlen(text), "test", &graph));
  cx_status status = cx_compile(client, graph, CX_NO_VALUES, NULL, out);
  cx_graph_free(graph);
  return status;
}

static cx_status upload(cx_client *client, float value, cx_buffer **out) {
  cx_tensor *tensor = NULL;
  CX_TRY(cx_tensor_create((cx_shape){CX_F32}, &tensor));
  *(float *)cx_tensor_data(tensor) = value;
  cx_status status = cx_buffer_from_tensor(cx_client_device(client, 0), tensor, out);
  cx_tensor_free(tensor);
  return status;
}

// Consumes the buffer.
static cx_status download(cx_buffer *buffer, float *out) {
  cx_tensor *tensor = NULL;
  cx_status status = cx_buffer_to_tensor(buffer, &tensor);
  if (!status) *out = *(float *)cx_tensor_data(tensor);
  cx_tensor_free(tensor);
  cx_buffer_release(buffer);
  return status;
}

static cx_status call(cx_client *client, cx_executable *executable, float x, float *out) {
  cx_buffer *argument = NULL, *result = NULL;
  CX_TRY(upload(client, x, &argument));
  cx_status status = cx_execute(executable, &argument, 1, NULL, &result, NULL);
  cx_buffer_release(argument);
  return status ? status : download(result, out);
}

typedef struct {
  cx_client *client;
  cx_executable *square, *count_up, *large;
} fixture;

static int set_up(void **state) {
  static fixture f;
  assert_ok(create_client(&f.client));
  assert_ok(compile(f.client, square, &f.square));
  assert_ok(compile(f.client, count_up, &f.count_up));
  assert_ok(compile(f.client, large, &f.large));
  *state = &f;
  return 0;
}

static int tear_down(void **state) {
  fixture *f = *state;
  cx_client_release(f->client);
  cx_executable_release(f->square);
  cx_executable_release(f->count_up);
  cx_executable_release(f->large);
  return 0;
}

// Consumes the argument.
static cx_buffer *start(cx_executable *executable, cx_buffer *argument, cx_event **out_done) {
  cx_buffer *result = NULL;
  assert_ok(cx_execute(executable, &argument, 1, NULL, &result, out_done));
  cx_buffer_release(argument);
  return result;
}

static cx_buffer *scalar(const fixture *f, float value) {
  cx_buffer *buffer = NULL;
  assert_ok(upload(f->client, value, &buffer));
  return buffer;
}

static void assert_holds(cx_buffer *buffer, float expected) {
  float found = 0;
  assert_ok(download(buffer, &found));
  assert_memory_equal(&found, &expected, sizeof found);
}

static void a_brief_run_is_done_when_the_call_returns(void **state) {
  fixture *f = *state;
  cx_event *done = NULL;
  cx_buffer *result = start(f->square, scalar(f, 3), &done);
  assert_true(cx_event_is_done(done));
  cx_event_release(done);
  assert_holds(result, 9);
}

static void pending_results_can_be_passed_on(void **state) {
  fixture *f = *state;
  assert_holds(start(f->large, start(f->square, start(f->count_up, scalar(f, 1), NULL), NULL), NULL), 1e4F * 512 * 512);
}

static void a_cancelled_run_fails_with_those_that_depend_on_it(void **state) {
  fixture *f = *state;
  cx_event *endless = NULL;
  cx_buffer *dependent = start(f->square, start(f->count_up, scalar(f, __builtin_nanf("")), &endless), NULL);
  assert_false(cx_event_is_done(endless));
  cx_event_cancel(endless);
  assert_fails(cx_event_wait(endless), CX_CANCELLED, "cancelled");
  assert_fails(download(dependent, &(float){0}), CX_CANCELLED, "cancelled");
  cx_event_release(endless);
  assert_holds(start(f->count_up, scalar(f, 0), NULL), 100);
}

static void a_device_cancels_its_whole_queue(void **state) {
  fixture *f = *state;
  cx_buffer *endless[2];
  for (int i = 0; i < 2; i++) endless[i] = start(f->count_up, scalar(f, __builtin_nanf("")), NULL);
  cx_device_cancel(cx_client_device(f->client, 0));
  for (int i = 0; i < 2; i++) assert_fails(download(endless[i], &(float){0}), CX_CANCELLED, "cancelled");
  assert_holds(start(f->count_up, scalar(f, 0), NULL), 100);
}

// Whatever the timing, a start returns only once the run that is `lead` places before it has finished.
static void assert_lead_is_bounded(const fixture *f, cx_executable *executable, int lead) {
  cx_event *done[80];
  for (int i = 0; i < lead + 8; i++) {
    cx_buffer_release(start(executable, scalar(f, -2000), &done[i]));
    assert_true(i < lead || cx_event_is_done(done[i - lead]));
  }
  for (int i = 0; i < lead + 8; i++) {
    assert_ok(cx_event_wait(done[i]));
    cx_event_release(done[i]);
  }
}

static void a_caller_cannot_run_far_ahead(void **state) {
  fixture *f = *state;
  cx_executable *fill = NULL;
  assert_ok(compile(f->client,
                    "func.func @main(%x: tensor<f32>) -> tensor<3000000xf32> {\n"
                    "  %0 = stablehlo.broadcast_in_dim %x, dims = [] : (tensor<f32>) -> tensor<3000000xf32>\n"
                    "  return %0 : tensor<3000000xf32>\n"
                    "}",
                    &fill));
  assert_lead_is_bounded(f, fill, 2);
  assert_lead_is_bounded(f, f->count_up, 64);
  cx_executable_release(fill);
}

static void the_limit_in_flight_holds(void **state) {
  (void)state;
  for (int limit = 1; limit <= 3; limit += 2) {
    fixture f;
    assert_ok(cx_client_create(CX_OPTIONS(cx_client_options, .jit = "off", .max_in_flight = limit), &f.client));
    assert_ok(compile(f.client, count_up, &f.count_up));
    assert_ok(compile(f.client, square, &f.square));
    assert_lead_is_bounded(&f, f.count_up, limit);
    cx_buffer *pending[3];
    for (int i = 0; i < limit; i++) pending[i] = start(f.count_up, scalar(&f, -20000), NULL);
    cx_buffer *brief = start(f.square, scalar(&f, 3), NULL);
    assert_true(cx_event_is_done(cx_buffer_event(pending[0])));
    assert_holds(brief, 9);
    for (int i = 0; i < limit; i++) cx_buffer_release(pending[i]);
    cx_executable_release(f.count_up), cx_executable_release(f.square), cx_client_release(f.client);
  }
}

static void transfers_follow_a_pending_run(void **state) {
  fixture *f = *state;
  cx_device *device = cx_client_device(f->client, 0);
  cx_buffer *endless = start(f->count_up, scalar(f, __builtin_nanf("")), NULL);
  cx_buffer *counted = start(f->count_up, scalar(f, 0), NULL), *copy, *spoiled;
  cx_event *read;
  float found = 0;
  assert_ok(cx_buffer_copy(endless, device, &spoiled));
  assert_ok(cx_buffer_copy(counted, device, &copy));
  assert_ok(cx_buffer_read(copy, &found, &read));
  assert_false(cx_event_is_done(read));
  cx_event_cancel(cx_buffer_event(endless));
  assert_ok(cx_event_wait(read));
  assert_true(found == 100);
  assert_fails(download(spoiled, &found), CX_CANCELLED, "cancelled");
  cx_event_release(read), cx_buffer_release(copy), cx_buffer_release(counted), cx_buffer_release(endless);
}

static void wrong_arguments_are_named(void **state) {
  fixture *f = *state;
  cx_client *other = NULL;
  cx_tensor *tensor = NULL;
  cx_buffer *arguments[3] = {NULL}, *result = NULL;
  assert_ok(create_client(&other));
  assert_ok(upload(other, 1, &arguments[1]));
  assert_ok(cx_tensor_create(cx_shape_make(CX_I8, CX_INTS(2, 3)), &tensor));
  assert_ok(cx_buffer_from_tensor(cx_client_device(f->client, 0), tensor, &arguments[2]));
  assert_fails(cx_execute(f->square, arguments, 2, NULL, &result, NULL), CX_INVALID_ARGUMENT,
               "expected 1 argument, found 2");
  const char *const messages[] = {"is NULL", "another client", "expected f32[], found i8[2,3]"};
  for (int i = 0; i < 3; i++) {
    assert_fails(cx_execute(f->square, &arguments[i], 1, NULL, &result, NULL), CX_INVALID_ARGUMENT, messages[i]);
    assert_null(result);
    cx_buffer_release(arguments[i]);
  }
  cx_tensor_free(tensor);
  cx_client_release(other);
}

static void handles_outlive_their_client(void **state) {
  (void)state;
  fixture f = {0};
  assert_ok(create_client(&f.client));
  assert_ok(compile(f.client, count_up, &f.count_up));
  cx_buffer *first = start(f.count_up, scalar(&f, 7), NULL);
  cx_client_release(f.client);
  cx_buffer *second = start(f.count_up, first, NULL);
  cx_executable_release(f.count_up);
  assert_holds(second, 100);
}

static void *call_many_times(void *context) {
  fixture *f = context;
  for (int i = 0; i < 50; i++) {
    float small = 0, big = 0;
    cx_status_free(call(f->client, f->square, (float)i, &small));
    cx_status_free(call(f->client, f->large, (float)i, &big));
    if (small != (float)(i * i) || big != (float)(i * 512 * 512)) return NULL;
  }
  return context;
}

static void many_threads_may_call(void **state) {
  pthread_t threads[4];
  for (int i = 0; i < CX_COUNT(threads); i++) assert_false(pthread_create(&threads[i], NULL, call_many_times, *state));
  for (int i = 0; i < CX_COUNT(threads); i++) {
    void *outcome = NULL;
    pthread_join(threads[i], &outcome);
    assert_non_null(outcome);
  }
}

static void a_forked_child_fails_pending_runs_and_carries_on(void **state) {
  if (getenv("QEMU_CPU")) skip(); // qemu 7.2 aborts when a thread starts after a fork.
  fixture *f = *state;
  assert_holds(start(f->large, scalar(f, 1), NULL), 512 * 512);
  cx_event *endless = NULL;
  cx_buffer_release(start(f->count_up, scalar(f, __builtin_nanf("")), &endless));
  pid_t child = fork();
  if (!child) {
    float found = 0;
    bool failed = cx_status_code(cx_event_wait(endless)) == CX_CANCELLED;
    _exit(!(failed && !call(f->client, f->large, 2, &found) && found == 2 * 512 * 512));
  }
  int outcome = -1;
  waitpid(child, &outcome, 0);
  cx_event_cancel(endless);
  assert_fails(cx_event_wait(endless), CX_CANCELLED, "was cancelled");
  cx_event_release(endless);
  assert_int_equal(outcome, 0);
}

static void the_callers_rounding_mode_changes_nothing(void **state) {
  fixture *f = *state;
  cx_buffer *argument = scalar(f, 1 + 0x1p-23F);
  fesetround(FE_UPWARD);
  cx_buffer *result = start(f->square, argument, NULL);
  assert_int_equal(fegetround(), FE_UPWARD);
  fesetround(FE_TONEAREST);
  assert_holds(result, 1 + 0x1p-22F);
}

static cx_status compile_and_run(void *text) {
  cx_client *client = NULL;
  cx_executable *executable = NULL;
  float found = 0;
  cx_status status = create_client(&client);
  if (!status) status = compile(client, text, &executable);
  if (!status) status = call(client, executable, 1, &found);
  cx_executable_release(executable);
  cx_client_release(client);
  if (!status) assert_true(found == (text == large ? 512 * 512 : 100));
  return status;
}

static void every_allocation_may_fail(void **state) {
  (void)state;
  fail_each_allocation(compile_and_run, (void *)count_up);
  fail_each_allocation(compile_and_run, (void *)large);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_brief_run_is_done_when_the_call_returns),
      cmocka_unit_test(pending_results_can_be_passed_on),
      cmocka_unit_test(a_cancelled_run_fails_with_those_that_depend_on_it),
      cmocka_unit_test(a_device_cancels_its_whole_queue),
      cmocka_unit_test(a_caller_cannot_run_far_ahead),
      cmocka_unit_test(the_limit_in_flight_holds),
      cmocka_unit_test(transfers_follow_a_pending_run),
      cmocka_unit_test(wrong_arguments_are_named),
      cmocka_unit_test(handles_outlive_their_client),
      cmocka_unit_test(many_threads_may_call),
      cmocka_unit_test(a_forked_child_fails_pending_runs_and_carries_on),
      cmocka_unit_test(the_callers_rounding_mode_changes_nothing),
  };
  // The heap is watched for the whole process, so no other client may be at work.
  const struct CMUnitTest alone[] = {cmocka_unit_test(every_allocation_may_fail)};
  return cmocka_run_group_tests(tests, set_up, tear_down) + cmocka_run_group_tests(alone, NULL, NULL);
}
