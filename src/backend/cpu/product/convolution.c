// A convolution is a contraction in which two indices move through the same dimension of the input: the position in
// the result, which is part of the rows, and the position in the window, which is part of the depth. Groups are the
// batch. Each phase is a contraction of its own.
#include "backend/cpu/product/direct/direct.h"
#include "backend/cpu/product/phases.h"
#include "backend/cpu/product/run.h"

enum { FEW_FEATURES = 3, FEW_TAPS = 2, MANY_TWINS = 8 };

typedef struct {
  cx_dtype dtypes[CX_ROLE_COUNT];
  cx_axis_dim batch, groups, input_features, output_features; // Within one group.
  int rank;
  cx_spatial_dim *spatial;
  int depth_order[CX_MAX_RANK]; // The spatial dimensions as they stand in the kernel, innermost first.
  int features_place;           // How many of them stand inside the input features.
  bool is_gradient;             // Of a kernel: the input features are outermost, and are really the images.
  int64_t phases;
  int64_t cleared_bytes; // All of the result, if some of it is in no phase.
  cx_isa isa;
  int threads;
  bool has_steady_kernel;
  cx_result_view view;
} convolution;

// Adds a dimension outside the others, and gives its stride in the padded tensor.
static int64_t pad_dim(cx_padding *padding, cx_padded_dim dim) {
  int64_t stride = padding->size;
  if (dim.size > 1 || !dim.filled.count) padding->dims[padding->rank++] = dim;
  padding->size = cx_saturating_mul(stride, dim.size);
  if (padding->size > CX_MAX_BYTES) cx_raise(CX_OUT_OF_MEMORY, "convolution: the padded input is too large");
  return stride;
}

static void pad_whole_dim(cx_padding *padding, cx_axis_dim *dim) {
  dim->strides[CX_A] = pad_dim(padding, (cx_padded_dim){dim->size, {0, dim->size}, dim->strides[CX_A]});
}

// The order of the padded input's dimensions, with the innermost last.
typedef enum {
  NOT_PADDED,
  BY_PIXELS, // Images, positions, groups, features.
  BY_LINES,  // The last spatial dimension moves innermost.
  DIRECT,    // By lines, or a gradient by pixels. The groups move outermost, since a task takes only one.
} input_layout;

// Whether positions fill vectors better than the output features would, or than the groups of a depthwise convolution.
static bool suits_direct_path(const convolution *conv, const cx_phase_dim *last, int64_t columns) {
  int64_t lanes = cx_direct_lanes(conv->dtypes[CX_C], conv->isa);
  int64_t length = (last->result_step == 1 ? last->results : 1) * (conv->is_gradient ? conv->batch.size : 1);
  if (!lanes || length == 1) return false;
  // Features in the lanes would have to be transposed into such a result.
  bool writes_lines = !conv->is_gradient && last->result_period * conv->spatial[conv->rank - 1].strides[CX_C] == 1;
  int64_t filled = cx_min(columns, lanes) / (writes_lines && columns <= 2 * lanes ? 2 : 1);
  bool is_depthwise = (conv->is_gradient ? conv->batch : conv->input_features).size == 1;
  if (is_depthwise) filled = cx_max(filled, cx_min(conv->groups.size, lanes));
  return (double)filled / (double)lanes <= 0.8 * (double)length / (double)cx_round_up(length, lanes);
}

static input_layout choose_layout(const convolution *conv, const cx_phase_dim *phase, int64_t columns) {
  if (!conv->rank) return NOT_PADDED;
  const cx_phase_dim *last = &phase[conv->rank - 1];
  if (suits_direct_path(conv, last, columns)) return DIRECT;
  bool has_padding = false;
  for (int d = 0; d < conv->rank; d++)
    has_padding |= phase[d].start < 0 || phase[d].start + phase[d].span > conv->spatial[d].input_size;
  if (!has_padding) return NOT_PADDED;
  // The kernels broadcast the input, so they like neighbouring terms to share a line of the cache. With few taps in a
  // line, that does not pay for transposing.
  bool has_lines = last->taps > FEW_TAPS || conv->input_features.strides[CX_A] != 1;
  return conv->features_place && columns > FEW_FEATURES && has_lines ? BY_LINES : BY_PIXELS;
}

static void pad_spatial_dim(cx_padding *padding, const cx_spatial_dim *dim, const cx_phase_dim *phase,
                            int64_t *stride) {
  int64_t first = cx_max(phase->start, 0);
  int64_t count = cx_max(cx_min(phase->start + phase->span, dim->input_size) - first, 0);
  if (count) padding->origin += first * *stride;
  *stride = pad_dim(padding, (cx_padded_dim){phase->span, {first - phase->start, count}, *stride});
}

// Changes the input's strides to those of the padded tensor. The images are outermost, so a task needs a short range.
static void pad_input(convolution *conv, const cx_phase_dim *phase, input_layout layout, int64_t *spatial_strides,
                      cx_padding *padding) {
  padding->size = 1;
  padding->origin = 0;
  int d = conv->rank - 1;
  if (layout == BY_LINES || (layout == DIRECT && !conv->is_gradient)) {
    pad_spatial_dim(padding, &conv->spatial[d], &phase[d], &spatial_strides[d]);
    d--;
  }
  pad_whole_dim(padding, conv->is_gradient ? &conv->batch : &conv->input_features);
  if (layout != DIRECT) pad_whole_dim(padding, &conv->groups);
  for (; d >= 0; d--) pad_spatial_dim(padding, &conv->spatial[d], &phase[d], &spatial_strides[d]);
  pad_whole_dim(padding, conv->is_gradient ? &conv->input_features : &conv->batch);
  if (layout == DIRECT) pad_whole_dim(padding, &conv->groups);
  cx_padding_finish(padding);
}

// Rows and columns follow the result's memory, so that a tile is a box of it.
static void add_in_result_order(cx_axis *axis, cx_axis_dim *dims, int count) {
  for (; count > 0; count--) {
    int inner = 0;
    for (int i = 1; i < count; i++)
      if (dims[i].strides[CX_C] < dims[inner].strides[CX_C]) inner = i;
    cx_axis_wrap(axis, dims[inner]);
    dims[inner] = dims[count - 1];
  }
}

static input_layout describe_phase(convolution conv, int64_t index, cx_contraction *form) {
  assert(conv.rank >= 0);
  cx_phase_dim phase[CX_MAX_RANK];
  int64_t input_strides[CX_MAX_RANK];
  cx_axis_dim columns[CX_MAX_RANK];
  columns[conv.rank] = conv.output_features;
  for (int d = conv.rank - 1; d >= 0; d--) {
    int64_t count = conv.spatial[d].phases.count;
    phase[d] = conv.spatial[d].phases.items[index % count];
    index /= count;
    input_strides[d] = conv.spatial[d].strides[CX_A];
    columns[d] = conv.spatial[d].twins;
  }
  cx_contraction_start(form, conv.dtypes[CX_A], conv.dtypes[CX_B], conv.dtypes[CX_C]);
  // Copies run along the innermost columns, so a few twins do not go there.
  bool features_lead = conv.rank && columns[conv.rank - 1].size < cx_min(conv.output_features.size, MANY_TWINS);
  if (features_lead) cx_axis_wrap(&form->columns, conv.output_features);
  add_in_result_order(&form->columns, columns, conv.rank + !features_lead);
  input_layout layout = choose_layout(&conv, phase, form->columns.size);
  if (layout != NOT_PADDED) pad_input(&conv, phase, layout, input_strides, &form->padding);

  cx_axis_wrap(&form->batch, conv.groups);
  cx_axis_dim rows[CX_MAX_RANK], taps[CX_MAX_RANK];
  rows[0] = conv.batch;
  for (int d = conv.rank - 1; d >= 0; d--) {
    const cx_spatial_dim *dim = &conv.spatial[d];
    const cx_phase_dim *p = &phase[d];
    int64_t a = input_strides[d], b = dim->strides[CX_B], c = dim->strides[CX_C];
    // The depth runs up the kernel, so it runs down a reversed window.
    int64_t skipped = dim->is_reversed ? p->taps - 1 : 0, tap = p->first_tap + skipped * p->tap_period;
    rows[d + 1] = (cx_axis_dim){p->results, {p->result_step * a, 0, p->result_period * c}};
    taps[d] = (cx_axis_dim){p->taps, {p->tap_step * (dim->is_reversed ? -a : a), p->tap_period * b}};
    form->origins[CX_A] += ((form->padding.rank ? 0 : p->start) + skipped * p->tap_step) * a;
    form->origins[CX_B] += (dim->is_reversed ? dim->window.size - 1 - tap : tap) * b;
    form->origins[CX_C] += p->first_result * c;
  }
  if (layout == DIRECT) { // These follow the padded input.
    if (conv.is_gradient) cx_axis_wrap(&form->rows, conv.batch), rows[0].size = 1;
    for (int d = conv.rank; d >= 0; d--) cx_axis_wrap(&form->rows, rows[d]);
  } else {
    add_in_result_order(&form->rows, rows, conv.rank + 1);
  }
  for (int i = 0; i <= conv.rank; i++) {
    if (i == conv.features_place) cx_axis_wrap(&form->depth, conv.input_features);
    if (i < conv.rank) cx_axis_wrap(&form->depth, taps[conv.depth_order[i]]);
  }
  return layout;
}

// There may be as many phases as taps, so their plans are made again on each call, and not kept.
static void plan_phase(const convolution *conv, int64_t phase, cx_product_plan *plan) {
  bool is_direct = describe_phase(*conv, phase, &plan->form) == DIRECT;
  plan->form.is_steady[CX_B] = conv->has_steady_kernel && conv->phases == 1;
  (is_direct ? cx_direct_plan_make : cx_product_plan_make)(plan, conv->isa, conv->threads);
}

static void pack_kernel(const void *context, const void *operand, void *packed, cx_pool *pool) {
  cx_product_plan plan;
  plan_phase(context, 0, &plan);
  cx_product_pack(&plan, operand, packed, pool);
}

static void run_convolution(const void *context, const cx_routine_call *call) {
  const convolution *conv = context;
  memset(call->results[0], 0, conv->cleared_bytes);
  cx_product_plan plan;
  for (int64_t phase = 0; phase < conv->phases; phase++) {
    plan_phase(conv, phase, &plan);
    cx_product_run(&plan, conv->view, call);
  }
  if (!conv->view.follows_tiles) cx_result_view_sweep(conv->view, call);
}

// The terms of a sum follow the kernel's dimensions as the program numbers them, wherever its elements lie.
static void order_depth(convolution *conv, cx_ints kernel_dims) {
  for (int place = kernel_dims.count - 1, count = 0; place >= 0; place--) {
    int role = cx_ints_find(kernel_dims, place);
    if (role == 1) conv->features_place = count;
    if (role > 1) conv->depth_order[count++] = role - 2;
  }
}

static void describe_convolution(const cx_routine_request *request, convolution *conv) {
  const cx_node *node = request->node;
  cx_shape shape = cx_result(node, 0)->shape;
  int64_t dense[CX_MAX_RANK];
  cx_shape_strides(shape, dense);
  cx_ordered_dims input = cx_order_dims(request->operands[0], cx_attr_ints(node, CX_ATTR_INPUT_DIMS));
  cx_ordered_dims kernel = cx_order_dims(request->operands[1], cx_attr_ints(node, CX_ATTR_KERNEL_DIMS));
  cx_ordered_dims result = cx_order_dims((cx_layout){shape, dense}, cx_attr_ints(node, CX_ATTR_OUTPUT_DIMS));
  int64_t batch_groups = cx_attr_at(node, CX_ATTR_BATCH_GROUPS, 0, 1);
  int64_t groups = batch_groups * cx_attr_at(node, CX_ATTR_FEATURE_GROUPS, 0, 1), features = kernel.sizes[0] / groups;
  int64_t group_stride = batch_groups > 1 ? result.sizes[0] * input.strides[0] : kernel.sizes[1] * input.strides[1];

  *conv = (convolution){
      .dtypes = {request->operands[0].shape.dtype, request->operands[1].shape.dtype, shape.dtype},
      .batch = {result.sizes[0], {input.strides[0], 0, result.strides[0]}},
      .groups = {groups, {group_stride, features * kernel.strides[0], features * result.strides[1]}},
      .input_features = {kernel.sizes[1], {input.strides[1], kernel.strides[1], 0}},
      .output_features = {features, {0, kernel.strides[0], result.strides[1]}},
      .rank = shape.rank - 2,
      .spatial = CX_NEW_ARRAY(request->arena, cx_spatial_dim, shape.rank - 2),
      .phases = 1,
      .isa = request->isa,
      .threads = request->threads,
      .has_steady_kernel = request->is_steady[1],
  };
  int64_t taps = 1, positions = 1;
  for (int d = 0; d < conv->rank; d++) {
    cx_spatial_dim *dim = &conv->spatial[d];
    *dim = (cx_spatial_dim){cx_node_window(node, d),
                            cx_attr_at(node, CX_ATTR_REVERSE, d, 0),
                            input.sizes[d + 2],
                            result.sizes[d + 2],
                            {input.strides[d + 2], kernel.strides[d + 2], result.strides[d + 2]}};
    dim->window.size = kernel.sizes[d + 2];
    if (cx_find_phases(request->arena, dim) < dim->result_size) conv->cleared_bytes = cx_shape_bytes(shape);
    conv->phases *= dim->phases.count;
    taps *= dim->window.size;
    positions *= dim->result_size;
  }
  order_depth(conv, cx_attr_ints(node, CX_ATTR_KERNEL_DIMS));
  bool features_are_outer =
      input.strides[1] == input.strides[0] ? taps > positions : input.strides[1] > input.strides[0];
  conv->is_gradient = features_are_outer && conv->features_place == conv->rank;
}

static bool has_twins(const convolution *conv) {
  for (int d = 0; d < conv->rank; d++)
    if (conv->spatial[d].twins.size > 1) return true;
  return false;
}

cx_routine cx_prepare_convolution(const cx_routine_request *request) {
  convolution *conv = CX_NEW(request->arena, convolution);
  describe_convolution(request, conv);
  cx_routine routine = {run_convolution, conv, .cost = conv->cleared_bytes / cx_dtype_size(conv->dtypes[CX_C])};
  cx_product_plan plan;
  for (int64_t phase = 0; phase < conv->phases; phase++) {
    plan_phase(conv, phase, &plan);
    routine.scratch_bytes = cx_max(routine.scratch_bytes, plan.scratch_bytes);
    routine.cost = cx_saturating_add(routine.cost, cx_contraction_cost(&plan.form));
    routine.packing = cx_product_packing(request->arena, &plan, pack_kernel);
  }
  bool is_one_product = conv->phases == 1 && !conv->cleared_bytes && !plan.filter && !has_twins(conv);
  conv->view = cx_result_view_make(cx_result(request->node, 0)->shape, is_one_product ? &plan : NULL);
  routine.columns = conv->view.columns;
  return routine;
}
