// The first values of a model's tensors, which one program makes on the device.
#include <math.h>

#include "cxla/random.h"
#include "cxla/system.h"
#include "nn/layer.h"
#include "nn/model.h"

// FNV-1a, so that a tensor's numbers depend on the seed and its name, and on no other tensor.
static uint64_t seed_of(uint64_t seed, const char *name) {
  const uint64_t prime = 0x100000001B3;
  uint64_t hash = 0xCBF29CE484222325;
  for (int shift = 0; shift < 64; shift += 8) hash = (hash ^ (seed >> shift & 0xFF)) * prime;
  for (; *name; name++) hash = (hash ^ (uint8_t)*name) * prime;
  return hash;
}

// Each of these has a deviation of 1.

static cx_value uniform(cx_value key, cx_shape shape) { return cx_random_uniform(key, shape, -sqrt(3), sqrt(3)); }

// A normal that is cut at twice its own deviation, and then stretched.
static cx_value truncated_normal(cx_value key, cx_shape shape) {
  double mass = erf(M_SQRT2), variance = 1 - 4 * exp(-2) / (sqrt(2 * M_PI) * mass);
  return cx_times(cx_erf_inv(cx_random_uniform(key, shape, -mass, mass)), sqrt(2 / variance));
}

typedef enum { BY_BOUND, BY_NUMBER, BY_BOTH_FANS, BY_FAN_IN } scaling;

static const struct {
  cx_value (*draw)(cx_value key, cx_shape shape);
  scaling scaling;
} distributions[] = {
    [CX_INIT_UNIFORM] = {uniform, BY_BOUND},
    [CX_INIT_NORMAL] = {cx_random_normal, BY_NUMBER},
    [CX_INIT_GLOROT_UNIFORM] = {uniform, BY_BOTH_FANS},
    [CX_INIT_GLOROT_NORMAL] = {truncated_normal, BY_BOTH_FANS},
    [CX_INIT_HE_UNIFORM] = {uniform, BY_FAN_IN},
    [CX_INIT_HE_NORMAL] = {truncated_normal, BY_FAN_IN},
};

static double deviation_of(scaling by, double number, cx_shape shape) {
  if (by <= BY_NUMBER) return by == BY_BOUND ? number / sqrt(3) : number;
  double count = (double)cx_shape_count(shape);
  double fan_in = count / (double)shape.dims[shape.rank - 1], fan_out = count / (double)shape.dims[shape.rank - 2];
  return sqrt(2 / (by == BY_FAN_IN ? fan_in : fan_in + fan_out));
}

static cx_value first_value(cx_graph *graph, const cx_model_entry *tensor, uint64_t seed) {
  cx_initializer given = tensor->initializer;
  cx_shape shape = tensor->shape, wide = {cx_wide_float(shape.dtype), shape.rank, shape.dims};
  if (given.kind == CX_INIT_DEFAULT)
    given = tensor->kind == CX_ENTRY_WEIGHT && shape.rank >= 2 ? (cx_initializer){CX_INIT_GLOROT_UNIFORM} : CX_ZEROS;
  cx_value full = cx_full(graph, shape, given.number);
  if (given.kind == CX_INIT_CONSTANT || !cx_shape_count(shape)) return full;
  CX_REQUIRE((unsigned)given.kind <= CX_INIT_HE_NORMAL, full, "%d is not a kind of initialiser", given.kind);
  CX_REQUIRE(cx_holds_floats(full), full, "a random initialiser gives floats, not %s", CX_SHAPE_TEXT(full));
  scaling by = distributions[given.kind].scaling;
  CX_REQUIRE(by <= BY_NUMBER || shape.rank >= 2, full,
             "Glorot's and He's initialisers need an axis of inputs and one of outputs, which %s lacks",
             CX_SHAPE_TEXT(full));
  double deviation = deviation_of(by, given.number, shape);
  CX_REQUIRE(deviation >= 0 && isfinite(deviation), full, "an initialiser's spread cannot be %g", given.number);
  cx_value drawn = distributions[given.kind].draw(cx_random_key(graph, seed_of(seed, tensor->name)), wide);
  return cx_convert(cx_times(drawn, deviation), shape.dtype);
}

static cx_status compile(const cx_model *model, cx_executable **out) {
  int count = cx_model_tensor_count(model);
  cx_value *values = cx_allocate(count * sizeof *values);
  if (!values) return cx_out_of_memory();
  cx_graph *graph = cx_graph_create("model");
  for (int i = 0; i < count; i++) {
    cx_name_begin(graph, model->tensors[i]->name);
    values[i] = first_value(graph, model->tensors[i], model->seed);
    cx_name_end(graph);
  }
  cx_status status = cx_graph_status(graph);
  // Folding would only do the same work on the host, and keep a second copy.
  cx_compile_options options = {sizeof options, .no_folding = true, .no_saving = true};
  if (!status) status = cx_compile(model->client, graph, (cx_values){values, count}, &options, out);
  cx_graph_free(graph);
  cx_free(values);
  return status;
}

static cx_status run(cx_model *model, cx_executable *executable) {
  int count = cx_model_tensor_count(model);
  cx_buffer **buffers = cx_allocate(count * sizeof(cx_buffer *));
  if (!buffers) return cx_out_of_memory();
  cx_event *done = NULL;
  cx_status status = cx_execute(executable, NULL, 0, NULL, buffers, &done);
  for (int i = 0; !status && i < count; i++) model->tensors[i]->buffer = buffers[i];
  if (!status) status = cx_event_wait(done);
  cx_event_release(done);
  cx_free(buffers);
  return status;
}

cx_status cx_model_initialize(cx_model *model) {
  CX_USE_IEEE_MODE();
  if (!cx_model_tensor_count(model)) return CX_OK;
  cx_executable *executable = NULL;
  CX_TRY(compile(model, &executable));
  cx_status status = run(model, executable);
  cx_executable_release(executable);
  return status;
}
