// Sums over replicas keep their order, so every replica has the same weights, wherever it runs.
#include "train/replicas.h"

#include <stdlib.h>

#include "cxla/cxla.h"
#include "cxla/system.h"

static cx_device_info info_of(const cx_device *device) {
  cx_device_info info = {sizeof info};
  cx_device_describe(device, &info);
  return info;
}

static int compare_ids(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

cx_status cx_replicas_open(cx_client *client, bool takes_all, cx_replicas *out) {
  int count = takes_all ? cx_client_global_device_count(client) : 1;
  *out = (cx_replicas){client, count, .ids = cx_allocate(count * sizeof *out->ids),
                       .locals = cx_allocate(count * sizeof *out->locals)};
  if (!out->ids || !out->locals) return cx_out_of_memory();
  for (int i = 0; i < count; i++) out->ids[i] = info_of(cx_client_device(client, i)).id;
  qsort(out->ids, count, sizeof *out->ids, compare_ids);
  for (int number = 0; number < count; number++) {
    cx_device *device;
    CX_TRY(cx_client_find_device(client, out->ids[number], &device));
    if (device == cx_client_device(client, 0)) out->home = out->local_count;
    if (info_of(device).is_addressable) out->locals[out->local_count++] = (struct cx_replica){device, number};
  }
  return CX_OK;
}

void cx_replicas_close(cx_replicas *replicas) {
  cx_free(replicas->ids);
  cx_free(replicas->locals);
}

cx_status cx_replicas_compile(const cx_replicas *replicas, cx_value results, cx_executable **out) {
  return cx_compile(
      replicas->client, cx_value_graph(results), CX_VALUES(results),
      CX_OPTIONS(cx_compile_options, .assignment = {replicas->count, 1, replicas->ids}, .no_saving = true), out);
}

static cx_value add(cx_value a, cx_value b, void *context) {
  (void)context;
  return cx_add(a, b);
}

static cx_value mean_of(cx_value x, void *context) {
  const cx_replicas *replicas = context;
  if (cx_dtype_kind(cx_value_shape(x).dtype) & CX_KIND_LOGICAL) return x;
  return cx_div(cx_all_reduce(x, NULL, add, NULL), cx_scalar_like(x, replicas->count));
}

cx_value cx_replicas_mean(const cx_replicas *replicas, cx_value tensors) {
  return replicas->count > 1 ? cx_tree_map(tensors, mean_of, (void *)replicas) : tensors;
}

static cx_value join_rows(cx_value x, void *context) { return cx_all_gather(x, 0, context); }

cx_value cx_replicas_join(const cx_replicas *replicas, cx_value tensors) {
  int64_t *numbers = cx_allocate(replicas->count * sizeof *numbers);
  if (!numbers) return cx_value_fail(tensors, "out of memory");
  for (int i = 0; i < replicas->count; i++) numbers[i] = i;
  cx_collective_options all = {sizeof all, {numbers, replicas->count}};
  cx_value joined = cx_tree_map(tensors, join_rows, &all);
  cx_free(numbers);
  return joined;
}

static cx_status broadcast(const cx_replicas *replicas, cx_buffer **buffers, cx_buffer **results) {
  cx_graph *graph = cx_graph_create("broadcast");
  cx_executable *program;
  cx_value x = cx_collective_broadcast(cx_parameter(graph, cx_buffer_shape(buffers[0])), NULL);
  cx_status status = cx_replicas_compile(replicas, x, &program);
  cx_graph_free(graph);
  CX_TRY(status);
  status = cx_execute(program, buffers, replicas->local_count, NULL, results, NULL);
  cx_executable_release(program);
  return status;
}

// A column has a buffer for each local, `step` apart. Some vendors have no broadcast, and one host needs none.
static cx_status unify_column(const cx_replicas *replicas, cx_buffer **column, ptrdiff_t step) {
  int count = replicas->local_count;
  cx_buffer **copies = cx_allocate_zeroed(2 * sizeof(cx_buffer *) * count), **results = copies;
  if (!copies) return cx_out_of_memory();
  cx_status status = CX_OK;
  for (int i = 0; i < count && !status; i++)
    status = cx_buffer_copy(column[replicas->home * step], replicas->locals[i].device, &copies[i]);
  if (!status && count < replicas->count) status = broadcast(replicas, copies, results += count);
  for (int i = 0; i < count && !status; i++) {
    cx_buffer_release(column[i * step]);
    column[i * step] = cx_buffer_retain(results[i]);
  }
  for (int i = 0; i < 2 * count; i++) cx_buffer_release(copies[i]);
  cx_free(copies);
  return status;
}

cx_status cx_replicas_unify(const cx_replicas *replicas, cx_buffer **rows, int row_size, int count) {
  for (int i = 0; i < count; i++) CX_TRY(unify_column(replicas, rows + i, row_size));
  return CX_OK;
}

cx_status cx_replicas_unify_numbers(const cx_replicas *replicas, int64_t *numbers, int count) {
  cx_buffer **column = cx_allocate_zeroed(replicas->local_count * sizeof(cx_buffer *));
  if (!column) return cx_out_of_memory();
  cx_tensor *own, *first = NULL;
  cx_status status = cx_tensor_from_data(CX_SHAPE(CX_I64, count), numbers, &own);
  if (!status) status = cx_buffer_from_tensor(replicas->locals[replicas->home].device, own, &column[replicas->home]);
  if (!status) status = unify_column(replicas, column, 1);
  if (!status) status = cx_buffer_to_tensor(column[0], &first);
  if (!status) memcpy(numbers, cx_tensor_data(first), count * sizeof *numbers);
  for (int i = 0; i < replicas->local_count; i++) cx_buffer_release(column[i]);
  cx_tensor_free(own), cx_tensor_free(first), cx_free(column);
  return status;
}
