// Eight threads share one client, and each compiles and runs. `make sanitize-threads` runs this under TSan.
#include <pthread.h>

#include "cxla/cxla.h"
#include "support/scratch.h"

enum { THREADS = 8, ROUNDS = 12, SIDE = 96, DEVICES = 3 };

typedef struct {
  cx_client *client;
  int number;
  cx_status failure;
} guest;

static cx_value add(cx_value a, cx_value b, void *context) {
  (void)context;
  return cx_add(a, b);
}

static cx_status expect(cx_buffer *buffer, double wanted) {
  cx_tensor *tensor;
  double found = 0;
  CX_TRY(cx_buffer_to_tensor(buffer, &tensor));
  cx_status status = cx_tensor_get(tensor, CX_DIMS(-1, -1), &found);
  cx_tensor_free(tensor);
  return status || found == wanted ? status : cx_fail(CX_INTERNAL_ERROR, "%g is not %g", found, wanted);
}

// Threads meet on the same programs, so they share the caches and the kernels too.
static cx_status multiply(cx_client *client, int factor, int replicas) {
  cx_graph *graph = cx_graph_create("product");
  cx_value x = cx_full(graph, CX_SHAPE(CX_F32, SIDE + factor, SIDE), factor);
  cx_value product = cx_all_reduce(cx_matmul(cx_abs(x), cx_transpose(x, CX_DIMS(1, 0))), NULL, add, NULL);
  cx_executable *executable;
  cx_status status =
      cx_compile(client, graph, CX_VALUES(product),
                 CX_OPTIONS(cx_compile_options, .no_folding = true, .assignment = {replicas}), &executable);
  cx_graph_free(graph);
  for (int run = 0; run < 3 && !status; run++) {
    cx_buffer *results[DEVICES] = {0};
    status = cx_execute(executable, NULL, 0, NULL, results, NULL);
    if (!status) status = expect(results[replicas - 1], factor * factor * SIDE * replicas);
    for (int i = 0; i < replicas; i++) cx_buffer_release(results[i]);
  }
  cx_executable_release(executable);
  return status;
}

static cx_status count_lazily(cx_client *client) {
  cx_trace *trace;
  double found = 0;
  CX_TRY(cx_trace_create(client, NULL, &trace));
  cx_value x = cx_full(cx_trace_graph(trace), CX_SHAPE(CX_F32, 100), 0);
  for (int i = 0; i < 50; i++) x = cx_add(x, cx_scalar_like(x, 1));
  cx_status status = cx_value_get(x, CX_DIMS(0), &found);
  cx_trace_free(trace);
  return status || found == 50 ? status : cx_fail(CX_INTERNAL_ERROR, "%g is not 50", found);
}

static void *visit(void *context) {
  guest *g = context;
  for (int round = 0; round < ROUNDS && !g->failure; round++) {
    g->failure = multiply(g->client, 1 + (g->number + round) % 5, 1 + round % DEVICES);
    if (!g->failure) g->failure = count_lazily(g->client);
  }
  return NULL;
}

static void eight_threads_compile_and_run(void **state) {
  (void)state;
  for (int pass = 0; pass < 2; pass++) {
    cx_client_options options = {sizeof options, .threads = 4, .jit = pass ? "always" : "auto", .cache_path = "cache",
                                 .cpu_devices = DEVICES};
#ifdef HELPER_PATH
    options.helper = HELPER_PATH;
#endif
    cx_client *client;
    pthread_t threads[THREADS];
    guest guests[THREADS];
    assert_ok(cx_client_create(&options, &client));
    for (int i = 0; i < THREADS; i++) {
      guests[i] = (guest){client, i};
      assert_false(pthread_create(&threads[i], NULL, visit, &guests[i]));
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) assert_ok(guests[i].failure);
    cx_client_release(client);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(eight_threads_compile_and_run)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
