// Sorts the dimensions of a dot or a convolution into the four indices of a contraction.
#include "backend/opencl/source/contraction.h"

enum { LARGE_WORK = 1 << 22, SHORTEST_SIDE = 8, FEW_RESULTS = 1 << 15, LONG_DEPTH = 4096 };

typedef struct {
  cx_arena *arena;
  const cx_step *step;
  const int64_t *result_strides;
  cx_product_form form;
} describer;

static bool continues(cx_product_digit outer, cx_product_digit inner) {
  for (int i = 0; i < CX_TENSOR_COUNT; i++)
    if (outer.strides[i] != inner.strides[i] * inner.size) return false;
  return !outer.step && !inner.step;
}

// Inside those that the index has already.
static void add_digit(describer *d, cx_product_index index, cx_product_digit digit) {
  cx_digits *to = &d->form.indices[index];
  to->size *= digit.size;
  if (digit.size == 1) return;
  if (to->digits.count && continues(to->digits.items[to->digits.count - 1], digit))
    digit.size *= to->digits.items[--to->digits.count].size;
  CX_PUSH(d->arena, to->digits, digit);
}

// Dimension `dimension` of an operand joins a digit.
static cx_product_digit with_operand(const describer *d, cx_product_digit digit, int side, int64_t dimension) {
  const cx_binding *bindings = d->step->bindings.items;
  int factors = d->form.tensors[CX_FACTORS].binding;
  digit.size = bindings[side].layout.shape.dims[dimension];
  digit.strides[side] = bindings[side].layout.strides[dimension];
  if (factors >= 0 && d->form.tensors[side].dtype == CX_I8)
    digit.strides[CX_FACTORS] = bindings[factors].layout.strides[dimension];
  return digit;
}

static void describe_dot(describer *d) {
  const cx_node *node = d->step->node;
  const cx_ints batching[] = {cx_attr_ints(node, CX_ATTR_LHS_BATCHING), cx_attr_ints(node, CX_ATTR_RHS_BATCHING)};
  const cx_ints summed[] = {cx_attr_ints(node, CX_ATTR_LHS_CONTRACTING), cx_attr_ints(node, CX_ATTR_RHS_CONTRACTING)};
  const int64_t *next = d->result_strides;
  for (int i = 0; i < batching[0].count; i++) {
    cx_product_digit digit =
        with_operand(d, (cx_product_digit){.strides[CX_RESULT] = *next++}, 0, batching[0].items[i]);
    add_digit(d, CX_ENTRIES, with_operand(d, digit, 1, batching[1].items[i]));
  }
  for (int side = 0; side < 2; side++)
    for (int i = 0; i < cx_operand(node, side)->shape.rank; i++)
      if (!cx_ints_contain(batching[side], i) && !cx_ints_contain(summed[side], i))
        add_digit(d, CX_ROWS + side, with_operand(d, (cx_product_digit){.strides[CX_RESULT] = *next++}, side, i));
  for (int i = 0; i < summed[0].count; i++) {
    cx_product_digit digit = with_operand(d, (cx_product_digit){0}, 0, summed[0].items[i]);
    add_digit(d, CX_DEPTH, with_operand(d, digit, 1, summed[1].items[i]));
  }
}

// Returns the digit of the window.
static cx_product_digit add_spatial(describer *d, int dimension, const cx_ordered_dims *tensors) {
  int role = dimension + 2;
  cx_window window = cx_node_window(d->step->node, dimension);
  int64_t taps = tensors[CX_RIGHT].sizes[role], reach = (taps - 1) * window.window_dilation;
  bool is_reversed = cx_attr_at(d->step->node, CX_ATTR_REVERSE, dimension, 0);
  CX_PUSH(d->arena, d->form.spatial,
          (cx_spatial){(is_reversed ? reach : 0) - window.low,
                       (tensors[CX_LEFT].sizes[role] - 1) * window.base_dilation, window.base_dilation,
                       tensors[CX_LEFT].strides[role], window.low > 0 || window.high > 0});
  add_digit(d, CX_ROWS,
            (cx_product_digit){
                tensors[CX_RESULT].sizes[role], {0, 0, tensors[CX_RESULT].strides[role]}, window.stride, dimension});
  return (cx_product_digit){taps,
                            {0, tensors[CX_RIGHT].strides[role]},
                            is_reversed ? -window.window_dilation : window.window_dilation,
                            dimension};
}

static void describe_convolution(describer *d) {
  const cx_node *node = d->step->node;
  cx_ints kernel_places = cx_attr_ints(node, CX_ATTR_KERNEL_DIMS);
  const cx_ordered_dims tensors[] = {
      cx_order_dims(d->step->bindings.items[0].layout, cx_attr_ints(node, CX_ATTR_INPUT_DIMS)),
      cx_order_dims(d->step->bindings.items[1].layout, kernel_places),
      cx_order_dims((cx_layout){cx_result(node, 0)->shape, d->result_strides}, cx_attr_ints(node, CX_ATTR_OUTPUT_DIMS)),
  };
  const cx_ordered_dims *in = &tensors[CX_LEFT], *kernel = &tensors[CX_RIGHT], *out = &tensors[CX_RESULT];
  int64_t batch_groups = cx_attr_at(node, CX_ATTR_BATCH_GROUPS, 0, 1);
  int64_t groups = batch_groups * cx_attr_at(node, CX_ATTR_FEATURE_GROUPS, 0, 1), features = kernel->sizes[0] / groups;
  int64_t group_stride = batch_groups > 1 ? out->sizes[0] * in->strides[0] : kernel->sizes[1] * in->strides[1];
  add_digit(d, CX_ENTRIES,
            (cx_product_digit){groups, {group_stride, features * kernel->strides[0], features * out->strides[1]}});
  add_digit(d, CX_ROWS, (cx_product_digit){out->sizes[0], {in->strides[0], 0, out->strides[0]}});
  add_digit(d, CX_COLUMNS, (cx_product_digit){features, {0, kernel->strides[0], out->strides[1]}});
  cx_product_digit terms[CX_MAX_RANK] = {[1] = {kernel->sizes[1], {in->strides[1], kernel->strides[1]}}};
  for (int role = 2; role < kernel_places.count; role++) terms[role] = add_spatial(d, role - 2, tensors);
  for (int place = 0; place < kernel_places.count; place++)
    if (place != kernel_places.items[0]) add_digit(d, CX_DEPTH, terms[cx_ints_find(kernel_places, place)]);
}

cx_product_form cx_product_form_of(cx_arena *arena, const cx_step *step) {
  cx_shape result = cx_result(step->node, 0)->shape;
  int64_t strides[CX_MAX_RANK];
  cx_shape_strides(result, strides);
  describer d = {arena, step, strides};
  const int bindings[] = {0, 1, step->bindings.count - 1, cx_has_scales(step->node, step->bindings) ? 2 : -1};
  for (int i = 0; i < CX_TENSOR_COUNT; i++) {
    if ((d.form.tensors[i].binding = bindings[i]) < 0) continue;
    const cx_binding *binding = &step->bindings.items[bindings[i]];
    d.form.tensors[i].dtype = i == CX_RESULT ? result.dtype : binding->layout.shape.dtype;
    d.form.tensors[i].origin = binding->offset / cx_dtype_size(d.form.tensors[i].dtype);
  }
  for (int i = 0; i < CX_INDEX_COUNT; i++) d.form.indices[i].size = 1;
  (step->node->op == CX_OP_DOT ? describe_dot : describe_convolution)(&d);
  return d.form;
}

static int64_t result_count(const cx_product_form *form) {
  return form->indices[CX_ENTRIES].size * form->indices[CX_ROWS].size * form->indices[CX_COLUMNS].size;
}

bool cx_product_is_large(const cx_product_form *form) {
  for (int i = CX_ROWS; i <= CX_DEPTH; i++)
    if (form->indices[i].size < SHORTEST_SIDE) return false;
  return cx_saturating_mul(result_count(form), form->indices[CX_DEPTH].size) >= LARGE_WORK;
}

bool cx_product_is_deep(const cx_product_form *form) {
  return result_count(form) <= FEW_RESULTS && form->indices[CX_DEPTH].size >= LONG_DEPTH;
}
