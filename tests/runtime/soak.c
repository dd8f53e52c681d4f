// A long life: many different programs, each with native code of its own, and many runs of each. Memory at the end must
// be what it was once the caches had filled.
#include "../../examples/must.h"

enum { PROGRAMS = 20000, RUNS_OF_EACH = 50, REPORTS = 10, SETTLED_REPORT = 2, SLACK_KIB = 1024, SLACK_MAPS = 64 };

typedef struct {
  long resident_kib, maps;
} footprint;

static footprint measure(void) {
  footprint now = {0};
  char line[512];
  FILE *status = fopen("/proc/self/status", "r"), *maps = fopen("/proc/self/maps", "r");
  while (status && fgets(line, sizeof line, status))
    if (!strncmp(line, "VmRSS:", 6)) now.resident_kib = strtol(line + 6, NULL, 10);
  while (maps && fgets(line, sizeof line, maps)) now.maps++;
  if (status) fclose(status);
  if (maps) fclose(maps);
  return now;
}

// The number's digits in base 4 choose the ops, so no two programs share a kernel.
static cx_value formula(cx_value x, cx_value y, int number, float *expected) {
  static cx_value (*const ops[])(cx_value, cx_value) = {cx_add, cx_sub, cx_mul, cx_div};
  for (int rest = number + PROGRAMS; rest; rest /= 4) {
    x = ops[rest % 4](x, y);
    *expected = (float[]){*expected + 3, *expected - 3, *expected * 3, *expected / 3}[rest % 4];
  }
  return x;
}

static void compile_and_run(cx_client *client, int number) {
  cx_shape shape = CX_SHAPE(CX_F32, 1 + number % 97 * (number % 5 ? 1 : 1000));
  cx_graph *graph = cx_graph_create("soak");
  cx_value x = cx_parameter(graph, shape), y = cx_parameter(graph, shape);
  cx_executable *executable;
  cx_tensor *threes, *result;
  float expected = 3;
  must(cx_compile(client, graph, CX_VALUES(formula(x, y, number, &expected)), NULL, &executable));
  must(cx_tensor_create(shape, &threes));
  for (int64_t i = 0; i < shape.dims[0]; i++) ((float *)cx_tensor_data(threes))[i] = 3;
  for (int run = 0; run < RUNS_OF_EACH; run++) {
    must(cx_execute_tensors(executable, (cx_tensor *[]){threes, threes}, 2, NULL, &result));
    if (((float *)cx_tensor_data(result))[shape.dims[0] - 1] != expected)
      must(cx_fail(CX_INTERNAL_ERROR, "program %d is wrong", number));
    cx_tensor_free(result);
  }
  cx_tensor_free(threes), cx_executable_release(executable), cx_graph_free(graph);
}

int main(void) {
  cx_client *client;
  cx_counters counters = {sizeof counters};
  footprint settled = {0}, now = {0};
  must(cx_client_create(CX_OPTIONS(cx_client_options, .device = "cpu", .jit = "always"), &client));
  puts("| Programs | Runs | Native kernels | Resident KiB | Mappings |\n|--:|--:|--:|--:|--:|");
  for (int report = 1, number = 0; report <= REPORTS; report++) {
    while (number < PROGRAMS / REPORTS * report) compile_and_run(client, number++);
    cx_client_counters(client, &counters);
    now = measure();
    if (report == SETTLED_REPORT) settled = now;
    printf("| %d | %llu | %llu | %ld | %ld |\n", number, (unsigned long long)counters.runs,
           (unsigned long long)counters.native_kernels, now.resident_kib, now.maps);
    fflush(stdout);
  }
  cx_client_release(client);
  bool is_flat = now.resident_kib <= settled.resident_kib + SLACK_KIB && now.maps <= settled.maps + SLACK_MAPS;
  if (counters.native_kernels < PROGRAMS) must(cx_fail(CX_SYSTEM_ERROR, "some programs got no native code"));
  puts(is_flat ? "memory is flat" : "MEMORY GROWS");
  return !is_flat;
}
