// Several devices of the CPU: who meets whom, in what order they sum, and how a run ends when one of them cannot.
#include <pthread.h>

#include "support/graph.h"

enum { DEVICES = 6, SIZE = 5000 }; // More devices than threads, and enough elements for a fold that is shared out.
#define GROUPS(...) CX_OPTIONS(cx_collective_options, __VA_ARGS__)

static cx_client *client;

static int set_up(void **state) {
  (void)state;
  assert_ok(cx_client_create(
      CX_OPTIONS(cx_client_options, .device = "cpu", .threads = 2, .jit = "off", .cpu_devices = DEVICES), &client));
  return 0;
}

static int tear_down(void **state) {
  (void)state;
  cx_client_release(client);
  return 0;
}

static cx_status compile(const cx_graph *graph, cx_values results, cx_assignment assignment, cx_executable **out) {
  return cx_compile(client, graph, results, CX_OPTIONS(cx_compile_options, .assignment = assignment), out);
}

static void upload(cx_executable *executable, const float *numbers, cx_buffer **buffers) {
  cx_shape one = cx_executable_parameter(executable, 0);
  for (int i = 0; i < cx_executable_device_count(executable); i++)
    assert_ok(cx_buffer_borrow(cx_executable_device(executable, i), one, numbers + i, NULL, NULL, &buffers[i]));
}

static cx_status download(cx_buffer **buffers, int count, float *numbers) {
  cx_status first = CX_OK;
  for (int i = 0; i < count; i++) {
    cx_tensor *tensor;
    cx_status status = cx_buffer_to_tensor(buffers[i], &tensor);
    if (i) assert_int_equal(cx_status_code(status), cx_status_code(first));
    if (!status) numbers[i] = *(float *)cx_tensor_data(tensor);
    cx_status_free(first);
    first = status;
    cx_tensor_free(tensor), cx_buffer_release(buffers[i]);
  }
  return first;
}

// A program from one f32 to another. `numbers` has one for each process, and is overwritten.
static cx_status run(const cx_graph *graph, cx_values results, cx_assignment assignment, float *numbers) {
  cx_executable *executable;
  cx_status status = compile(graph, results, assignment, &executable);
  if (status) return status;
  int count = cx_executable_device_count(executable);
  float given[DEVICES];
  cx_buffer *arguments[DEVICES], *outputs[DEVICES];
  upload(executable, memcpy(given, numbers, count * sizeof *given), arguments);
  assert_ok(cx_execute(executable, arguments, count, NULL, outputs, NULL));
  status = download(outputs, count, numbers);
  for (int i = 0; i < count; i++) cx_buffer_release(arguments[i]);
  cx_executable_release(executable);
  return status;
}

static const cx_assignment grid = {3, 2, (const int[]){4, 1, 0, 5, 3, 2}};

static void assert_gives(const cx_graph *graph, cx_values results, const float *expected) {
  float numbers[] = {1, 2, 3, 4, 5, 6};
  assert_ok(run(graph, results, grid, numbers));
  for (int i = 0; i < DEVICES; i++) assert_float_equal(numbers[i], expected[i], 0);
}
#define assert_each(value, ...) assert_gives(*state, CX_VALUES(value), (const float[]){__VA_ARGS__})

// A fold that writes down what it takes, digit by digit.
static cx_value append(cx_value a, cx_value b, void *context) {
  (void)context;
  return cx_add(cx_mul(a, cx_scalar_like(a, 10)), b);
}

static cx_value add(cx_value a, cx_value b, void *context) {
  (void)context;
  return cx_add(a, b);
}

static void each_device_has_a_place_and_memory_of_its_own(void **state) {
  (void)state;
  assert_int_equal(cx_client_device_count(client), DEVICES);
  cx_device_info info = {sizeof info};
  cx_device_describe(cx_client_device(client, 4), &info);
  assert_true(info.id == 4 && info.coordinates.count == 1 && info.coordinates.items[0] == 4);
  cx_buffer *first, *copy;
  assert_ok(cx_buffer_borrow(cx_client_device(client, 1), CX_SHAPE(CX_F32), &(float){7}, NULL, NULL, &first));
  assert_ok(cx_buffer_copy(first, cx_client_device(client, 4), &copy));
  for (int i = 0; i < DEVICES; i++) {
    cx_memory_usage usage = {sizeof usage};
    cx_device_memory_usage(cx_client_device(client, i), &usage);
    assert_int_equal(usage.in_use > 0, i == 4);
  }
  float number = 0;
  assert_ok(download(&copy, 1, &number));
  assert_float_equal(number, 7, 0);
  cx_buffer_release(first);
  cx_client *none;
  assert_fails(cx_client_create(CX_OPTIONS(cx_client_options, .device = "cpu", .cpu_devices = 257), &none),
               CX_INVALID_ARGUMENT, "cpu_devices: expected 1 to 256");
}

static void groups_fold_in_the_order_that_they_are_named(void **state) {
  cx_value x = cx_parameter(*state, CX_SHAPE(CX_F32));
  assert_each(cx_convert(cx_replica_id(*state), CX_F32), 0, 0, 1, 1, 2, 2);
  assert_each(cx_convert(cx_partition_id(*state), CX_F32), 0, 1, 0, 1, 0, 1);
  assert_each(cx_all_reduce(x, NULL, append, NULL), 135, 246, 135, 246, 135, 246);
  assert_each(cx_all_reduce(x, GROUPS(.groups = CX_DIMS(2, 0, 1, -1), .group_size = 2), append, NULL), 51, 62, 3, 4, 51,
              62);
  assert_each(cx_all_reduce(x, GROUPS(.groups = CX_DIMS(2, 0, 1, -1), .group_size = 2, .channel = 1), append, NULL),
              5162, 5162, 34, 34, 5162, 5162);
  const cx_collective_options *by_id =
      GROUPS(.groups = CX_DIMS(5, 0, 3, 1, 2, 4), .group_size = 3, .channel = 1, .has_global_ids = true);
  assert_each(cx_all_reduce(x, by_id, append, NULL), 614, 235, 235, 614, 235, 614);
  cx_value many = cx_all_reduce(cx_broadcast_to(x, CX_DIMS(SIZE)), by_id, append, NULL);
  assert_each(cx_amin(many, CX_ALL_AXES), 614, 235, 235, 614, 235, 614);
  assert_each(cx_collective_permute(x, CX_DIMS(0, 2, 2, 1), 0), 0, 0, 5, 6, 1, 2);
  assert_each(cx_collective_permute(x, CX_DIMS(1, 0), 1), 2, 0, 4, 0, 6, 0);
  assert_each(cx_collective_broadcast(x, GROUPS(.groups = CX_DIMS(2, 0))), 5, 6, 0, 0, 5, 6);
  assert_each(cx_collective_reduce(x, GROUPS(.groups = CX_DIMS(2, 0)), append, NULL), 0, 0, 0, 0, 51, 62);
}

static void a_gradient_comes_from_every_member(void **state) {
  cx_value x = cx_parameter(*state, CX_SHAPE(CX_F32)), weight = cx_stop_gradient(x);
  assert_each(cx_grad(cx_mul(cx_all_reduce(x, NULL, add, NULL), weight), x), 9, 12, 9, 12, 9, 12);
  assert_each(cx_grad(cx_mul(cx_collective_permute(x, CX_DIMS(0, 2), 0), weight), x), 5, 6, 0, 0, 0, 0);
}

static cx_graph *parse(const char *text) {
  cx_graph *graph;
  assert_ok(cx_graph_parse(text, strlen(text), "test", &graph));
  return graph;
}

#define MAIN(body) "func.func @main(%x: tensor<f32>) -> tensor<f32> {\n" body "\nreturn %y : tensor<f32>\n}"
#define ROUTE(pair)                                                                                                    \
  "{channel_handle = #stablehlo.channel_handle<handle = 3, type = 1>, source_target_pairs = dense<" pair               \
  "> : tensor<2x2xi64>}"
#define SEND                                                                                                           \
  "%t = stablehlo.after_all : !stablehlo.token\n%s = \"stablehlo.send\"(%x, %t) " ROUTE(                               \
      "[[0, 1], [1, 0]]") " : (tensor<f32>, !stablehlo.token) -> !stablehlo.token\n"
#define RECEIVE(pairs)                                                                                                 \
  "%y, %u = \"stablehlo.recv\"(%s) " ROUTE(pairs) " : (!stablehlo.token) -> (tensor<f32>, !stablehlo.token)"

static void a_send_does_not_wait_for_its_receiver(void **state) {
  (void)state;
  cx_graph *swap = parse(MAIN(SEND RECEIVE("[[0, 1], [1, 0]]"))), *lost = parse(MAIN(SEND RECEIVE("[[0, 0], [1, 1]]")));
  assert_gives(swap, CX_NO_VALUES, (const float[]){2, 1, 4, 3, 6, 5});
  assert_fails(run(lost, CX_NO_VALUES, grid, (float[DEVICES]){0}), CX_INVALID_ARGUMENT, "do not match");
  cx_graph_free(swap), cx_graph_free(lost);
}

static void groups_may_be_axes_of_a_mesh(void **state) {
  (void)state;
  cx_graph *graph = parse("sdy.mesh @m = <[\"a\"=3, \"b\"=2], device_ids=[5, 4, 3, 2, 1, 0]>\n" MAIN(
      "%y = \"stablehlo.all_reduce\"(%x) ({ ^bb0(%a: tensor<f32>, %b: tensor<f32>): stablehlo.return %a : tensor<f32> "
      "})\n"
      "{replica_groups = #stablehlo.replica_group_mesh_axes<mesh = @m, axes = [#stablehlo.axis_ref<name = \"a\">]>,\n"
      "channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, use_global_device_ids} : (tensor<f32>) -> "
      "tensor<f32>"));
  assert_gives(graph, CX_NO_VALUES, (const float[]){5, 6, 5, 6, 5, 6});
  cx_graph_free(graph);
}

static void a_mesh_may_name_the_partitions_in_any_order(void **state) {
  (void)state;
  cx_graph *graph = parse("sdy.mesh @m = <[\"a\"=6], device_ids=[1, 2, 3, 4, 5, 0]>\n"
                          "func.func @main(%x: tensor<6xf32> {sdy.sharding = #sdy.sharding<@m, [{\"a\"}]>})\n"
                          "    -> (tensor<6xf32> {sdy.sharding = #sdy.sharding<@m, [{\"a\"}]>}) {\n"
                          "  %place = stablehlo.iota dim = 0 : tensor<6xf32>\n"
                          "  %y = stablehlo.add %x, %place : tensor<6xf32>\n"
                          "  return %y : tensor<6xf32>\n"
                          "}");
  float numbers[] = {10, 20, 30, 40, 50, 60};
  assert_ok(run(graph, CX_NO_VALUES, (cx_assignment){1, DEVICES}, numbers));
  assert_memory_equal(numbers, ((float[]){15, 20, 31, 42, 53, 64}), sizeof numbers);
  cx_graph_free(graph);
}

static void the_terms_of_an_unreduced_result_add_up_to_it(void **state) {
  (void)state;
  cx_graph *graph = parse("sdy.mesh @m = <[\"a\"=2]>\n"
                          "func.func @main(%x: tensor<f32>)\n"
                          "    -> (tensor<f32> {sdy.sharding = #sdy.sharding<@m, [], unreduced={\"a\"}>}) {\n"
                          "  return %x : tensor<f32>\n"
                          "}");
  float numbers[] = {7, 7};
  assert_ok(run(graph, CX_NO_VALUES, (cx_assignment){1, 2}, numbers));
  assert_float_equal(numbers[0] + numbers[1], 7, 0);
  cx_graph_free(graph);
}

static void what_does_not_fit_the_grid_is_refused(void **state) {
  cx_value x = cx_parameter(*state, CX_SHAPE(CX_F32));
  cx_executable *none;
  assert_fails(compile(*state, CX_VALUES(cx_all_reduce(x, GROUPS(.groups = CX_DIMS(0, 1)), add, NULL)), grid, &none),
               CX_INVALID_ARGUMENT, "needs 2 replicas, but the program is compiled for 3");
  assert_fails(compile(*state, CX_VALUES(cx_collective_permute(x, CX_DIMS(0, 2), 1)), grid, &none), CX_INVALID_ARGUMENT,
               "needs 3 partitions, but the program is compiled for 2");
  assert_fails(compile(*state, CX_VALUES(x), (cx_assignment){2, 1, (const int[]){3, 3}}, &none), CX_INVALID_ARGUMENT,
               "assigned twice");
  assert_fails(compile(*state, CX_VALUES(x), (cx_assignment){4, 2}, &none), CX_INVALID_ARGUMENT, "has 6 devices");
}

static void bad_shardings_are_refused(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"mesh<[\"a\"=4]>, [{\"a\"}]", "a mesh has 4 devices, but the program is compiled for 2 partitions"},
      {"mesh<[\"a\"=2]>, [{\"b\"}]", "an axis is not in the mesh"},
      {"mesh<[\"a\"=2]>, [{\"a\", \"a\"}]", "an axis is used twice"},
      {"mesh<[\"a\"=2]>, [{}, {}]", "more dimensions"},
      {"mesh<[\"a\"=2]>, []", "fewer dimensions"},
      {"mesh<[\"a\"=2]>, [{\"a\":(1)3}]", "does not divide it"},
      {"mesh<[\"a\"=2], device_ids=[1, 1]>, [{}]", "not a permutation"},
      {"mesh<[\"a\"=2]>, [{\"a\"}]", "cannot be sharded in 2 equal pieces"},
      {"@nowhere, [{}]", "the mesh is not defined"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    char text[200];
    snprintf(text, sizeof text, "func.func @main(%%x: tensor<3xf32> {sdy.sharding = #sdy.sharding<%s>}) { return }",
             cases[i][0]);
    cx_graph *graph = parse(text);
    assert_fails(run(graph, CX_NO_VALUES, grid, (float[DEVICES]){0}), CX_INVALID_ARGUMENT, cases[i][1]);
    cx_graph_free(graph);
  }
}

static cx_status fail_on_one(const cx_host_arguments *arguments, void *context) {
  (void)context;
  *(float *)cx_tensor_data(arguments->outputs[0]) = 0;
  return cx_callback_device() == cx_client_device(client, 5) ? cx_status_create(CX_UNSUPPORTED, "not here") : CX_OK;
}

static void one_failure_is_that_of_all(void **state) {
  cx_value x = cx_parameter(*state, CX_SHAPE(CX_F32));
  cx_value sum = cx_all_reduce(cx_host_call("f", x, CX_SHAPE(CX_F32), fail_on_one, NULL), NULL, add, NULL);
  assert_fails(run(*state, CX_VALUES(sum), grid, (float[DEVICES]){0}), CX_UNSUPPORTED, "process 3: f: not here");
  assert_null(cx_callback_device());
}

static cx_value is_positive(cx_value x, void *context) {
  (void)context;
  return cx_greater(x, cx_scalar_like(x, 0));
}

static cx_value count_down_together(cx_value x, void *step) {
  return cx_sub(x, cx_all_reduce(cx_scalar_like(x, *(double *)step), NULL, add, NULL));
}

static void a_process_that_leaves_early_hangs_no_other(void **state) {
  cx_value x = cx_while(cx_parameter(*state, CX_SHAPE(CX_F32)), is_positive, count_down_together, &(double){1});
  assert_fails(run(*state, CX_VALUES(x), grid, (float[]){9, 9, 9, 9, 3, 9}), CX_INVALID_ARGUMENT, "do not match");
}

static void cancelling_ends_every_part(void **state) {
  cx_value x = cx_while(cx_parameter(*state, CX_SHAPE(CX_F32)), is_positive, count_down_together, &(double){0});
  cx_executable *executable;
  cx_buffer *arguments[DEVICES], *results[DEVICES];
  cx_event *done;
  assert_ok(compile(*state, CX_VALUES(x), grid, &executable));
  const float numbers[] = {1, 1, 1, 1, 1, 1};
  upload(executable, numbers, arguments);
  assert_ok(cx_execute(executable, arguments, DEVICES, NULL, results, &done));
  cx_event_cancel(done);
  assert_fails(download(results, DEVICES, (float[DEVICES]){0}), CX_CANCELLED, "cancelled");
  for (int i = 0; i < DEVICES; i++) cx_buffer_release(arguments[i]);
  cx_event_release(done), cx_executable_release(executable);
}

enum { STEPS = 20 };

typedef struct {
  cx_executable *executable;
  cx_buffer *buffers[2];
  cx_status status;
} chain;

static void *run_chain(void *context) {
  chain *c = context;
  for (int step = 0; step < STEPS && !c->status; step++) {
    cx_buffer *last[] = {c->buffers[0], c->buffers[1]};
    c->status = cx_execute(c->executable, last, 2, NULL, c->buffers, NULL);
    cx_buffer_release(last[0]), cx_buffer_release(last[1]);
  }
  return NULL;
}

static void threads_may_name_the_devices_in_any_order(void **state) {
  static const int ids[][2] = {{0, 1}, {1, 2}, {2, 0}, {1, 0}};
  static const float ones[] = {1, 1};
  cx_value x = cx_parameter(*state, CX_SHAPE(CX_F32));
  cx_donate(x);
  cx_value sum = cx_all_reduce(x, NULL, add, NULL);
  chain chains[4] = {0};
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) {
    assert_ok(compile(*state, CX_VALUES(sum), (cx_assignment){2, 1, ids[i]}, &chains[i].executable));
    upload(chains[i].executable, ones, chains[i].buffers);
  }
  for (int i = 0; i < 4; i++) assert_false(pthread_create(&threads[i], NULL, run_chain, &chains[i]));
  for (int i = 0; i < 4; i++) {
    float numbers[2] = {0};
    pthread_join(threads[i], NULL);
    assert_ok(chains[i].status);
    assert_ok(download(chains[i].buffers, 2, numbers));
    assert_true(numbers[0] == 1 << STEPS && numbers[1] == 1 << STEPS);
    cx_executable_release(chains[i].executable);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_device_has_a_place_and_memory_of_its_own),
      graph_test(groups_fold_in_the_order_that_they_are_named),
      graph_test(a_gradient_comes_from_every_member),
      cmocka_unit_test(a_send_does_not_wait_for_its_receiver),
      cmocka_unit_test(groups_may_be_axes_of_a_mesh),
      cmocka_unit_test(a_mesh_may_name_the_partitions_in_any_order),
      cmocka_unit_test(the_terms_of_an_unreduced_result_add_up_to_it),
      graph_test(what_does_not_fit_the_grid_is_refused),
      cmocka_unit_test(bad_shardings_are_refused),
      graph_test(one_failure_is_that_of_all),
      graph_test(a_process_that_leaves_early_hangs_no_other),
      graph_test(cancelling_ends_every_part),
      graph_test(threads_may_name_the_devices_in_any_order),
  };
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
