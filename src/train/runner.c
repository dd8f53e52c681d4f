// The arguments of a replica's step are the model's tensors, the optimiser's state, the inputs, the targets, the step's
// number and the rate. Its results are the loss and any predicted labels, after the next tensors and state if it
// trains. With several replicas, the labels are those of all, and the targets of all follow them.
#include "train/runner.h"

#include <math.h>

#include "cxla/cxla.h"

enum { INPUTS, TARGETS, STEP, RATE, BATCH_ARGUMENTS };

static int variable_count(const cx_batch_runner *r) { return cx_model_tensor_count(r->model) + r->state_count; }
static int row_size(const cx_batch_runner *r) { return variable_count(r) + BATCH_ARGUMENTS; }
static cx_buffer **row_of(const cx_batch_runner *r, int replica) {
  return r->arguments + (ptrdiff_t)replica * row_size(r);
}

static cx_status start_optimizer(cx_batch_runner *r, cx_executable **out) {
  r->start = cx_graph_create("optimizer");
  cx_value weights = cx_at(cx_full(r->start, cx_model_variables(r->model), 0), 0);
  cx_value state = cx_optimizer_start(r->optimizer, weights);
  r->state_shape = cx_value_shape(state);
  CX_TRY(cx_compile(cx_model_client(r->model), r->start, CX_VALUES(state),
                    CX_OPTIONS(cx_compile_options, .no_saving = true), out));
  r->state_count = cx_executable_result_count(*out);
  return CX_OK;
}

static cx_status allocate_lists(cx_batch_runner *r) {
  size_t room = (size_t)r->replicas.local_count * row_size(r);
  r->arguments = cx_allocate_zeroed(2 * room * sizeof(cx_buffer *));
  if (!r->arguments) return cx_out_of_memory();
  r->results = r->arguments + room;
  r->state = row_of(r, r->replicas.home) + cx_model_tensor_count(r->model);
  return CX_OK;
}

cx_status cx_batch_runner_open(cx_batch_runner *r) {
  if (!r->model || !r->dataset) return cx_fail(CX_INVALID_ARGUMENT, "the %s is NULL", r->model ? "data set" : "model");
  if (!r->loss) r->loss = cx_dataset_class_count(r->dataset) ? cx_cross_entropy : cx_mean_squared_error;
  CX_TRY(cx_replicas_open(cx_model_client(r->model), r->is_parallel, &r->replicas));
  cx_executable *start = NULL;
  cx_status status = r->optimizer ? start_optimizer(r, &start) : CX_OK;
  if (!status) status = allocate_lists(r);
  if (!status && start) status = cx_execute(start, NULL, 0, NULL, r->state, NULL);
  cx_executable_release(start);
  return status;
}

void cx_batch_runner_close(cx_batch_runner *r) {
  for (cx_buffer **held = r->arguments; held != r->results; held++) cx_buffer_release(*held);
  cx_free(r->arguments);
  cx_replicas_close(&r->replicas);
  cx_graph_free(r->start);
  cx_executable_release(r->programs[0].executable);
  cx_executable_release(r->programs[1].executable);
}

// The model's tensors may have been replaced since the last step.
static void fetch_tensors(cx_batch_runner *r) {
  cx_buffer **row = row_of(r, r->replicas.home);
  for (int i = 0; i < cx_model_tensor_count(r->model); i++) {
    cx_buffer_release(row[i]);
    row[i] = cx_buffer_retain(cx_model_buffer(r->model, i));
  }
}

static cx_status return_tensors(cx_batch_runner *r) {
  for (int i = 0; i < cx_model_tensor_count(r->model); i++)
    CX_TRY(cx_model_replace(r->model, i, row_of(r, r->replicas.home)[i]));
  return CX_OK;
}

cx_status cx_batch_runner_unify(cx_batch_runner *r, int64_t *numbers, int count) {
  fetch_tensors(r);
  CX_TRY(cx_replicas_unify(&r->replicas, r->arguments, row_size(r), variable_count(r)));
  CX_TRY(cx_replicas_unify_numbers(&r->replicas, numbers, count));
  return return_tensors(r);
}

// The loss, and the predicted labels if the output has a last axis of classes that the targets lack.
static cx_value judge(cx_batch_runner *r, cx_value output, cx_value targets) {
  int labels = cx_dataset_class_count(r->dataset);
  int64_t classes = cx_value_size(output, -1);
  if (r->loss == cx_cross_entropy && classes && classes < labels)
    return cx_value_fail(output, "the model tells %d classes apart, but the data has %d", (int)classes, labels);
  cx_value loss = r->loss(output, targets);
  cx_shape shape = cx_value_shape(loss), given = cx_value_shape(output);
  if (shape.rank || shape.dtype == CX_TUPLE)
    return cx_value_fail(loss, "the loss must be a scalar, not %s", cx_shape_name(shape).string);
  bool classifies = labels && classes >= labels &&
                    cx_shape_equal((cx_shape){CX_I32, given.rank - 1, given.dims}, cx_value_shape(targets));
  r->class_count = classifies ? (int)classes : 0;
  return cx_pair(loss, classifies ? cx_argmax(output, -1) : cx_tuple(cx_value_graph(loss), CX_NO_VALUES));
}

static cx_value pool_verdicts(const cx_batch_runner *r, cx_value verdict, cx_value targets) {
  if (r->replicas.count == 1) return verdict;
  cx_value labels = r->class_count ? cx_pair(cx_at(verdict, 1), targets) : cx_at(verdict, 1);
  return cx_pair(cx_replicas_mean(&r->replicas, cx_at(verdict, 0)), cx_replicas_join(&r->replicas, labels));
}

static cx_value build_step(cx_batch_runner *r, cx_graph *graph, cx_buffer *const *batch) {
  cx_value variables = cx_parameter(graph, cx_model_variables(r->model));
  cx_value state = cx_parameter(graph, r->optimizer ? r->state_shape : CX_TUPLE_SHAPE()), given[BATCH_ARGUMENTS];
  for (int i = 0; i < BATCH_ARGUMENTS; i++) given[i] = cx_parameter(graph, cx_buffer_shape(batch[i]));
  if (!r->optimizer) return judge(r, cx_at(cx_model_test_pass(r->model, variables, given[INPUTS]), 0), given[TARGETS]);

  cx_value key = cx_random_fold_in(cx_random_key(graph, r->seed), given[STEP]);
  if (r->replicas.count > 1) key = cx_random_fold_in(key, cx_replica_id(graph));
  cx_value pass = cx_model_train_pass(r->model, cx_donate(variables), given[INPUTS], key);
  cx_value verdict = judge(r, cx_at(pass, 0), given[TARGETS]), weights = cx_at(variables, 0);
  cx_value gradients = cx_replicas_mean(&r->replicas, cx_grad(cx_at(verdict, 0), weights));
  cx_value next = cx_optimizer_step(r->optimizer, weights, gradients, cx_donate(state), given[RATE]);
  return cx_tuple(graph, CX_VALUES(cx_at(next, 0), cx_replicas_mean(&r->replicas, cx_at(pass, 1)), cx_at(next, 1),
                                   pool_verdicts(r, verdict, given[TARGETS])));
}

static cx_status find_program(cx_batch_runner *r, cx_buffer *const *batch, cx_executable **out) {
  int64_t batch_size = cx_buffer_shape(batch[INPUTS]).dims[0];
  int which = r->programs[0].executable && r->programs[0].batch_size != batch_size;
  cx_status status = CX_OK;
  if (!r->programs[which].executable) {
    cx_graph *graph = cx_graph_create(r->optimizer ? "training" : "scoring");
    r->programs[which].batch_size = batch_size;
    status = cx_replicas_compile(&r->replicas, build_step(r, graph, batch), &r->programs[which].executable);
    cx_graph_free(graph);
  }
  *out = r->programs[which].executable;
  return status;
}

// Keeps the targets of the replica at home.
static cx_status upload_batch(cx_batch_runner *r, int replica, cx_loader *loader, int64_t step, double rate,
                              cx_verdict *verdict) {
  cx_tensor *tensors[BATCH_ARGUMENTS] = {0};
  cx_buffer **batch = row_of(r, replica) + variable_count(r);
  cx_status status = cx_loader_next(loader, &tensors[INPUTS], &tensors[TARGETS]);
  if (!status) status = cx_tensor_from_data(CX_SHAPE(CX_U32), &(uint32_t){step}, &tensors[STEP]);
  if (!status) status = cx_tensor_from_data(CX_SHAPE(CX_F64), &rate, &tensors[RATE]);
  for (int i = 0; i < BATCH_ARGUMENTS; i++) {
    cx_buffer_release(batch[i]);
    batch[i] = NULL;
    if (!status) status = cx_buffer_from_tensor(r->replicas.locals[replica].device, tensors[i], &batch[i]);
    if (i == TARGETS && replica == r->replicas.home)
      verdict->targets = tensors[i];
    else
      cx_tensor_free(tensors[i]);
  }
  return status;
}

// The results take the places of the buffers that the step has consumed.
static cx_status adopt_results(cx_batch_runner *r, int result_count) {
  for (int replica = 0; replica < r->replicas.local_count; replica++) {
    cx_buffer **row = row_of(r, replica);
    for (int i = 0; i < variable_count(r); i++) {
      cx_buffer_release(row[i]);
      row[i] = cx_buffer_retain(r->results[replica * result_count + i]);
    }
  }
  return return_tensors(r);
}

static cx_status read_verdict(const cx_batch_runner *r, cx_buffer *const *results, cx_verdict *out) {
  cx_tensor *loss;
  CX_TRY(cx_buffer_to_tensor(results[0], &loss));
  cx_status status = cx_tensor_get(loss, CX_DIMS(), &out->loss);
  cx_tensor_free(loss);
  if (status || !r->class_count) return status;
  CX_TRY(cx_buffer_to_tensor(results[1], &out->predicted));
  if (r->replicas.count == 1) return CX_OK;
  cx_tensor_free(out->targets);
  return cx_buffer_to_tensor(results[2], &out->targets);
}

cx_status cx_batch_runner_next(cx_batch_runner *r, cx_loader *const *loaders, int64_t step, double rate,
                               cx_verdict *out) {
  int replicas = r->replicas.local_count, count = variable_count(r);
  cx_executable *program;
  *out = (cx_verdict){NAN};
  for (int i = 0; i < replicas; i++) CX_TRY(upload_batch(r, i, loaders[i], step, rate, out));
  CX_TRY(find_program(r, r->arguments + count, &program));
  fetch_tensors(r);
  CX_TRY(cx_execute(program, r->arguments, replicas * row_size(r), NULL, r->results, NULL));
  int result_count = cx_executable_result_count(program);
  cx_status status = r->optimizer ? adopt_results(r, result_count) : CX_OK;
  if (!status) status = read_verdict(r, &r->results[r->replicas.home * result_count + (r->optimizer ? count : 0)], out);
  for (int i = 0; i < replicas * result_count; i++) cx_buffer_release(r->results[i]);
  return status;
}

int64_t cx_verdict_examples(const cx_verdict *verdict) { return cx_tensor_shape(verdict->targets).dims[0]; }

double cx_verdict_accuracy(const cx_verdict *verdict) {
  if (!verdict->predicted) return NAN;
  const int32_t *labels = cx_tensor_data(verdict->targets), *predicted = cx_tensor_data(verdict->predicted);
  int64_t count = cx_shape_count(cx_tensor_shape(verdict->targets)), right = 0;
  for (int64_t i = 0; i < count; i++) right += labels[i] == predicted[i];
  return (double)right / (double)count;
}

void cx_verdict_free(cx_verdict *verdict) {
  cx_tensor_free(verdict->targets);
  cx_tensor_free(verdict->predicted);
}
