// An optimiser's step is a chain of maps over trees, which the compiler fuses into one kernel for each weight.
#include "cxla/nn/optimizer.h"

#include <math.h>

#include "cxla/system.h"
#include "nn/layer.h"

static cx_status check_ranges(const cx_optimizer *o) {
  const struct {
    const char *name;
    double number, limit;
    bool applies;
  } settings[] = {
      {"momentum", o->momentum, 1, o->kind == CX_SGD},   {"beta1", o->beta1, 1, o->kind != CX_SGD},
      {"beta2", o->beta2, 1, o->kind != CX_SGD},         {"epsilon", o->epsilon, INFINITY, o->kind != CX_SGD},
      {"weight_decay", o->weight_decay, INFINITY, true}, {"clip_norm", o->clip_norm, INFINITY, true},
      {"clip_value", o->clip_value, INFINITY, true},
  };
  for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
    if (!(settings[i].number >= 0 && settings[i].number < settings[i].limit))
      return cx_fail(CX_INVALID_ARGUMENT, "optimizer: %s must be in [0, %g), not %g", settings[i].name,
                     settings[i].limit, settings[i].number);
    if (settings[i].number && !settings[i].applies)
      return cx_fail(CX_INVALID_ARGUMENT, "optimizer: %s has no %s", o->kind == CX_SGD ? "SGD" : "Adam",
                     settings[i].name);
  }
  return CX_OK;
}

static cx_status accept_settings(const cx_optimizer *given, cx_optimizer *out) {
  CX_TRY(cx_status_prefix(cx_accept_options(out, sizeof *out, given), "optimizer: "));
  if ((unsigned)out->kind > CX_ADAMW) return cx_fail(CX_INVALID_ARGUMENT, "optimizer: %d is not a kind", out->kind);
  CX_TRY(check_ranges(out));
  if (out->is_nesterov && !out->momentum)
    return cx_fail(CX_INVALID_ARGUMENT, "optimizer: is_nesterov needs SGD with a momentum");
  if (!out->beta1) out->beta1 = 0.9;
  if (!out->beta2) out->beta2 = 0.999;
  if (!out->epsilon) out->epsilon = 1e-8;
  return CX_OK;
}

// How many trees follow the count in the state.
static int average_count(const cx_optimizer *o) { return o->kind != CX_SGD ? 2 : o->momentum != 0; }

static cx_value zeros_for(cx_value weight, void *context) {
  (void)context;
  CX_REQUIRE(cx_holds_floats(weight), weight, "optimizer: a weight must be floats, not %s", CX_SHAPE_TEXT(weight));
  return cx_full_like(cx_as_wide_float(weight), 0);
}

cx_value cx_optimizer_start(const cx_optimizer *optimizer, cx_value weights) {
  cx_optimizer o;
  cx_status status = accept_settings(optimizer, &o);
  if (status) return cx_value_from_status(weights, status);
  cx_value zeros = cx_tree_map(weights, zeros_for, NULL);
  if (cx_has_failed(zeros)) return zeros;
  cx_graph *graph = cx_value_graph(zeros);
  return cx_tuple(graph, (cx_values){(cx_value[]){cx_scalar(graph, CX_I32, 0), zeros, zeros}, 1 + average_count(&o)});
}

// The functions of one leaf. A value in a context is a scalar of any float type.

static cx_value times_scalar(cx_value x, void *scalar) {
  return cx_has_failed(x) ? x : cx_mul(x, cx_convert(*(const cx_value *)scalar, cx_dtype_of(x)));
}

static cx_value accept_gradient(cx_value weight, cx_value gradient, void *widest) {
  if (cx_dtype_of(weight) == CX_F64) *(cx_dtype *)widest = CX_F64;
  CX_REQUIRE(cx_holds_floats(weight) && cx_shape_equal(cx_value_shape(weight), cx_value_shape(gradient)), weight,
             "optimizer: the weight %s and its gradient %s must be floats of one shape", CX_SHAPE_TEXT(weight),
             CX_SHAPE_TEXT(gradient));
  return cx_as_wide_float(gradient);
}

static cx_value accept_average(cx_value average, cx_value gradient, void *context) {
  (void)context;
  CX_REQUIRE(cx_shape_equal(cx_value_shape(average), cx_value_shape(gradient)), average,
             "optimizer: the state has %s where it needs %s", CX_SHAPE_TEXT(average), CX_SHAPE_TEXT(gradient));
  return average;
}

static cx_value add_squares(cx_value gradient, void *context) {
  cx_value *total = context;
  *total = cx_add(*total, cx_convert(cx_sum(cx_square(gradient), CX_ALL_AXES), cx_dtype_of(*total)));
  return gradient;
}

static cx_value clip(cx_value gradient, void *limit) {
  cx_value high = cx_scalar_like(gradient, *(const double *)limit);
  return cx_clamp(cx_neg(high), gradient, high);
}

static cx_value add_multiple(cx_value x, cx_value y, void *factor) {
  return cx_add(x, cx_times(cx_as_wide_float(y), *(const double *)factor));
}

static cx_value average(cx_value old, cx_value gradient, void *kept) {
  return cx_blend(old, gradient, *(const double *)kept);
}

static cx_value average_square(cx_value old, cx_value gradient, void *kept) {
  return average(old, cx_square(gradient), kept);
}

static cx_value divide_by_root(cx_value mean, cx_value square, void *epsilon) {
  return cx_div(mean, cx_plus(cx_sqrt(square), *(const double *)epsilon));
}

static cx_value descend(cx_value weight, cx_value direction, void *rate) {
  return cx_convert(cx_sub(cx_as_wide_float(weight), times_scalar(direction, rate)), cx_dtype_of(weight));
}

// The functions of whole trees.

static cx_value clip_by_norm(cx_value gradients, cx_value high) {
  cx_value total = cx_scalar_like(high, 0);
  gradients = cx_tree_map(gradients, add_squares, &total);
  cx_value factor = cx_div(high, cx_maximum(cx_sqrt(total), high));
  return cx_tree_map(gradients, times_scalar, &factor);
}

// An average that began at zero lacks the share kept^count. Subtracting that from 1 would lose digits.
static cx_value without_bias(cx_value averages, double kept, cx_value count) {
  cx_value power = cx_times(count, log(kept));
  cx_value factor = cx_div(cx_scalar_like(power, -1), cx_expm1(power));
  return cx_tree_map(averages, times_scalar, &factor);
}

// These two give the direction to descend in, and update the averages.

static cx_value sgd(cx_optimizer o, cx_value gradients, cx_value *averages) {
  if (!o.momentum) return gradients;
  averages[0] = cx_tree_zip(gradients, averages[0], add_multiple, &o.momentum);
  return o.is_nesterov ? cx_tree_zip(gradients, averages[0], add_multiple, &o.momentum) : averages[0];
}

static cx_value adam(cx_optimizer o, cx_value gradients, cx_value *averages, cx_value count) {
  averages[0] = cx_tree_zip(averages[0], gradients, average, &o.beta1);
  averages[1] = cx_tree_zip(averages[1], gradients, average_square, &o.beta2);
  cx_value means = without_bias(averages[0], o.beta1, count), squares = without_bias(averages[1], o.beta2, count);
  return cx_tree_zip(means, squares, divide_by_root, &o.epsilon);
}

cx_value cx_optimizer_step(const cx_optimizer *optimizer, cx_value weights, cx_value gradients, cx_value state,
                           cx_value rate) {
  CX_USE_IEEE_MODE();
  cx_optimizer o;
  cx_status status = accept_settings(optimizer, &o);
  if (status) return cx_value_from_status(weights, status);
  cx_shapes parts = cx_shape_elements(cx_value_shape(state));
  CX_REQUIRE(parts.count == 1 + average_count(&o) && cx_shape_equal(parts.items[0], CX_SHAPE(CX_I32)), state,
             "optimizer: %s is not the state that cx_optimizer_start gives for these settings", CX_SHAPE_TEXT(state));
  CX_REQUIRE(cx_holds_floats(rate) && !cx_rank_of(rate), rate, "optimizer: the rate must be a float scalar, not %s",
             CX_SHAPE_TEXT(rate));
  cx_graph *graph = cx_value_graph(state);
  cx_dtype widest = CX_F32; // For what all the weights share. Not every device has f64.
  gradients = cx_tree_zip(weights, gradients, accept_gradient, &widest);
  cx_value count = cx_at(state, 0), next[3] = {cx_plus(cx_minimum(count, cx_scalar_like(count, INT32_MAX - 1)), 1)};
  for (int i = 1; i < parts.count; i++) next[i] = cx_tree_zip(cx_at(state, i), gradients, accept_average, NULL);

  if (o.clip_norm) gradients = clip_by_norm(gradients, cx_scalar(graph, widest, o.clip_norm));
  if (o.clip_value) gradients = cx_tree_map(gradients, clip, &o.clip_value);
  if (o.weight_decay && o.kind != CX_ADAMW) gradients = cx_tree_zip(gradients, weights, add_multiple, &o.weight_decay);
  cx_value direction =
      o.kind == CX_SGD ? sgd(o, gradients, next + 1) : adam(o, gradients, next + 1, cx_convert(next[0], widest));
  if (o.weight_decay && o.kind == CX_ADAMW) direction = cx_tree_zip(direction, weights, add_multiple, &o.weight_decay);
  weights = cx_tree_zip(weights, direction, descend, &rate);
  return cx_pair(weights, cx_tuple(graph, (cx_values){next, parts.count}));
}
