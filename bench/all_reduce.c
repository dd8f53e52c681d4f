// A sum of f32 across the processes of mpirun, beside MPI_Allreduce on the same numbers. They take turns.
#include <cxla/system.h>
#include <mpi.h>

#include "../examples/must.h"

enum { TURNS = 31, WARM_UP_TURNS = 10 };

typedef struct {
  cx_executable *executable;
  cx_buffer *argument;
  float *values, *sums;
  int count;
} job;

static cx_value add(cx_value a, cx_value b, void *context) {
  (void)context;
  return cx_add(a, b);
}

static void run_ours(const job *j) {
  cx_buffer *result;
  must(cx_execute(j->executable, &j->argument, 1, NULL, &result, NULL));
  must(cx_event_wait(cx_buffer_event(result)));
  cx_buffer_release(result);
}

static void run_theirs(const job *j) {
  MPI_Allreduce(j->values, j->sums, j->count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

// That of the slowest process.
static double milliseconds(void (*run)(const job *j), const job *j) {
  MPI_Barrier(MPI_COMM_WORLD);
  int64_t start = cx_now_ns();
  run(j);
  double taken = (double)(cx_now_ns() - start) / 1e6;
  MPI_Allreduce(MPI_IN_PLACE, &taken, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return taken;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void check_sums(const job *j) {
  cx_buffer *result;
  cx_tensor *sums;
  must(cx_execute(j->executable, &j->argument, 1, NULL, &result, NULL));
  must(cx_buffer_to_tensor(result, &sums));
  if (memcmp(cx_tensor_data(sums), (const void *)j->sums, cx_tensor_bytes(sums)))
    must(cx_fail(CX_INTERNAL_ERROR, "the sums differ"));
  cx_tensor_free(sums), cx_buffer_release(result);
}

static void measure(cx_client *client, int rank, int count) {
  job j = {.count = count};
  cx_tensor *values, *sums;
  must(cx_tensor_create(CX_SHAPE(CX_F32, count), &values));
  must(cx_tensor_create(CX_SHAPE(CX_F32, count), &sums));
  j.values = cx_tensor_data(values), j.sums = cx_tensor_data(sums);
  for (int i = 0; i < count; i++) j.values[i] = (float)(i % 1000 + rank); // Any order gives the same sums.
  must(cx_buffer_from_tensor(cx_client_device(client, 0), values, &j.argument));
  cx_graph *graph = cx_graph_create("sum");
  cx_value sum = cx_all_reduce(cx_parameter(graph, CX_SHAPE(CX_F32, count)), NULL, add, NULL);
  must(cx_compile(client, graph, CX_VALUES(sum),
                  CX_OPTIONS(cx_compile_options, .assignment = {cx_client_global_device_count(client)}),
                  &j.executable));

  double ours[TURNS], theirs[TURNS];
  for (int turn = -WARM_UP_TURNS; turn < TURNS; turn++) {
    ours[turn < 0 ? 0 : turn] = milliseconds(run_ours, &j);
    theirs[turn < 0 ? 0 : turn] = milliseconds(run_theirs, &j);
  }
  check_sums(&j);
  qsort(ours, TURNS, sizeof *ours, compare);
  qsort(theirs, TURNS, sizeof *theirs, compare);
  if (!rank)
    printf("| %9d | %9.3f | %9.3f | %5.2f |\n", count / 256, ours[TURNS / 2], theirs[TURNS / 2],
           ours[TURNS / 2] / theirs[TURNS / 2]);
  cx_executable_release(j.executable), cx_graph_free(graph), cx_buffer_release(j.argument);
  cx_tensor_free(values), cx_tensor_free(sums);
}

int main(int argc, char **argv) {
  int rank;
  cx_client *client;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &(int){0});
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  must(cx_client_create(CX_OPTIONS(cx_client_options, .device = "cpu", .cpu_devices = 1, .mpi = "always"), &client));
  if (!rank) puts("|       KiB | cxla (ms) |  MPI (ms) | Ratio |\n|--:|--:|--:|--:|");
  for (int count = 256; count <= 16 << 20; count *= 16) measure(client, rank, count);
  cx_client_release(client);
  return MPI_Finalize();
}
