// Shapes are checked once, where they come in; after that, arithmetic on their sizes is safe.
#include "base/shape.h"

#include <stdio.h>

#include "base/quantization.h"

int64_t cx_shape_count(cx_shape shape) {
  int64_t count = 1;
  for (int i = 0; i < shape.rank; i++) count *= shape.dims[i];
  return count;
}

static bool details_equal(const struct cx_shape_detail *a, const struct cx_shape_detail *b) {
  if (!a || !b) return a == b;
  if (a->quantization || b->quantization) return cx_quantizations_equal(a->quantization, b->quantization);
  if (a->holder != b->holder || a->elements.count != b->elements.count) return false;
  for (int i = 0; i < a->elements.count; i++)
    if (!cx_shape_equal(a->elements.items[i], b->elements.items[i])) return false;
  return true;
}

bool cx_shape_equal(cx_shape a, cx_shape b) {
  return a.dtype == b.dtype && cx_ints_equal(cx_shape_dims(a), cx_shape_dims(b)) && details_equal(a.detail, b.detail);
}

static cx_shapes elements_of(cx_shape shape) {
  return shape.dtype == CX_TUPLE && shape.detail ? shape.detail->elements : (cx_shapes){0};
}

bool cx_shape_is_static(cx_shape shape) {
  for (int i = 0; i < shape.rank; i++)
    if (!cx_size_is_known(shape.dims[i])) return false;
  cx_shapes elements = elements_of(shape);
  CX_EACH (element, elements)
    if (!cx_shape_is_static(*element)) return false;
  return true;
}

bool cx_dims_agree(cx_ints a, cx_ints b) {
  bool agree = a.count == b.count;
  for (int i = 0; agree && i < a.count; i++) agree = cx_sizes_agree(a.items[i], b.items[i]);
  return agree;
}

bool cx_shapes_agree(cx_shape a, cx_shape b) {
  if (a.dtype != b.dtype) return false;
  if (a.dtype != CX_TUPLE)
    return cx_dims_agree(cx_shape_dims(a), cx_shape_dims(b)) && details_equal(a.detail, b.detail);
  cx_shapes ours = elements_of(a), theirs = elements_of(b);
  bool agree = ours.count == theirs.count && (!a.detail || cx_shape_holds(b, a.detail->holder));
  for (int i = 0; agree && i < ours.count; i++) agree = cx_shapes_agree(ours.items[i], theirs.items[i]);
  return agree;
}

cx_shape cx_shape_meet(cx_arena *arena, cx_shape a, cx_shape b) {
  if (cx_shape_is_static(a)) return a;
  a = cx_shape_copy(arena, a);
  for (int i = 0; i < a.rank; i++) ((int64_t *)a.dims)[i] = cx_size_meet(a.dims[i], b.dims[i]);
  cx_shapes elements = elements_of(a);
  for (int i = 0; i < elements.count; i++)
    ((cx_shape *)elements.items)[i] = cx_shape_meet(arena, elements.items[i], b.detail->elements.items[i]);
  return a;
}

static bool is_bounded(int64_t size) { return size < 0 && cx_size_bound(size) <= CX_MAX_BYTES; }

static cx_status check_tensor(cx_shape shape) {
  if ((unsigned)shape.dtype >= CX_DTYPE_COUNT)
    return cx_fail(CX_INVALID_ARGUMENT, "%d is not an element type", (int)shape.dtype);
  if (shape.rank < 0 || shape.rank > CX_MAX_RANK)
    return cx_fail(CX_INVALID_ARGUMENT, "rank %d is not between 0 and %d", shape.rank, CX_MAX_RANK);
  if (shape.rank && !shape.dims)
    return cx_fail(CX_INVALID_ARGUMENT, "the sizes of a shape of rank %d are NULL", shape.rank);
  // Sizes of zero are left out, so that an empty tensor's strides are safe too.
  double bytes = cx_dtype_size(shape.dtype);
  for (int i = 0; i < shape.rank; i++) {
    if (shape.dims[i] < CX_DYNAMIC && !is_bounded(shape.dims[i]))
      return cx_fail(CX_INVALID_ARGUMENT, "%s has a negative size", cx_shape_name(shape).string);
    bytes *= (double)cx_max(shape.dims[i], 1);
  }
  if (bytes <= (double)CX_MAX_BYTES) return cx_quantization_of(shape) ? cx_quantization_check(shape) : CX_OK;
  return cx_fail(CX_OUT_OF_MEMORY, "%s is too large to allocate: it needs %s", cx_shape_name(shape).string,
                 cx_bytes_name(bytes).string);
}

cx_status cx_shape_bound(cx_arena *arena, cx_shape *shape, cx_ints bounds) {
  if (bounds.count != shape->rank)
    return cx_fail(CX_INVALID_ARGUMENT, "%s needs %d bounds, not %d", cx_shape_name(*shape).string, shape->rank,
                   bounds.count);
  int64_t *dims = CX_CLONE(arena, shape->dims, shape->rank);
  for (int i = 0; i < shape->rank; i++) {
    if (bounds.items[i] < 0) continue;
    if (cx_size_is_known(dims[i]))
      return cx_fail(CX_INVALID_ARGUMENT, "dimension %d of %s has a known size, so it takes no bound", i,
                     cx_shape_name(*shape).string);
    dims[i] = cx_size_at_most(bounds.items[i]);
  }
  shape->dims = dims;
  return CX_OK;
}

// A tuple of one value twice, nested, doubles at each level.
enum { DEEPEST_TUPLE = 200, MOST_TUPLE_PARTS = 1 << 20 };

static cx_status check_tree(cx_shape shape, int depth, int *parts) {
  if (shape.dtype != CX_TUPLE) return check_tensor(shape);
  cx_shapes elements = cx_shape_elements(shape);
  if (!shape.detail || shape.rank || elements.count < 0 || (elements.count && !elements.items))
    return cx_fail(CX_INVALID_ARGUMENT, "the shape of a tuple must come from cx_shape_tuple");
  if (depth == DEEPEST_TUPLE || elements.count > MOST_TUPLE_PARTS - *parts)
    return cx_fail(CX_UNSUPPORTED, "a tuple nests more than %d deep, or has more than %d parts", DEEPEST_TUPLE,
                   MOST_TUPLE_PARTS);
  *parts += elements.count;
  CX_EACH (element, elements) CX_TRY(check_tree(*element, depth + 1, parts));
  return CX_OK;
}

cx_status cx_shape_check(cx_shape shape) { return check_tree(shape, 0, &(int){0}); }

cx_shape cx_shape_tuple(cx_shapes elements, cx_shape_storage *storage) {
  struct cx_shape_detail detail = {elements};
  _Static_assert(sizeof detail <= sizeof *storage, "the storage is part of the ABI");
  return (cx_shape){CX_TUPLE, .detail = storage ? memcpy(storage, &detail, sizeof detail) : NULL};
}

cx_shapes cx_shape_elements(cx_shape shape) {
  return shape.dtype == CX_TUPLE && shape.detail ? shape.detail->elements : (cx_shapes){0};
}

cx_shape cx_shape_copy(cx_arena *arena, cx_shape shape) {
  shape.dims = shape.rank ? CX_CLONE(arena, shape.dims, shape.rank) : NULL;
  if (!shape.detail) return shape;
  struct cx_shape_detail *detail = CX_CLONE(arena, shape.detail, 1);
  cx_shape *elements = CX_NEW_ARRAY(arena, cx_shape, detail->elements.count);
  for (int i = 0; i < detail->elements.count; i++) elements[i] = cx_shape_copy(arena, detail->elements.items[i]);
  detail->elements.items = elements;
  if (detail->quantization) {
    cx_quantization *quantization = CX_CLONE(arena, detail->quantization, 1);
    quantization->items = CX_CLONE(arena, quantization->items, quantization->count);
    detail->quantization = quantization;
  }
  shape.detail = detail;
  return shape;
}

void cx_shape_strides(cx_shape shape, int64_t *strides) {
  int64_t stride = 1;
  for (int i = shape.rank - 1; i >= 0; i--) {
    strides[i] = stride;
    stride *= shape.dims[i];
  }
}

static void append(cx_name *name, const char *string) {
  size_t length = strlen(name->string);
  snprintf(name->string + length, sizeof name->string - length, "%.*s", (int)(sizeof name->string - length - 1),
           string);
}

static void append_list(cx_name *name, cx_ints list, bool are_sizes) {
  append(name, "[");
  for (int i = 0; i < list.count; i++) {
    char number[24];
    bool has_bound = are_sizes && is_bounded(list.items[i]);
    snprintf(number, sizeof number, "%s%" PRId64, has_bound ? "<=" : "",
             has_bound ? cx_size_bound(list.items[i]) : list.items[i]);
    append(name, i ? "," : "");
    append(name, are_sizes && list.items[i] == CX_DYNAMIC ? "?" : number);
  }
  append(name, "]");
}

cx_name cx_ints_name(cx_ints list) {
  cx_name name = {""};
  append_list(&name, list, false);
  return name;
}

cx_name cx_shape_name(cx_shape shape) {
  cx_name name = {""};
  if (shape.dtype == CX_TUPLE && shape.detail) {
    static const char *const openings[] = {[CX_ELEMENTS] = "(", [CX_FUTURE] = "future(", [CX_BUFFER] = "buffer("};
    append(&name, openings[shape.detail->holder]);
    for (int i = 0; i < shape.detail->elements.count; i++) {
      append(&name, i ? ", " : "");
      append(&name, cx_shape_name(shape.detail->elements.items[i]).string);
    }
    append(&name, ")");
    return name;
  }
  if ((unsigned)shape.dtype >= CX_DTYPE_COUNT || (shape.rank && !shape.dims)) return (cx_name){"an invalid shape"};
  if (cx_quantization_of(shape))
    snprintf(name.string, sizeof name.string, "quantized<%.120s>", cx_quantization_name(shape).string);
  else
    append(&name, cx_dtypes[shape.dtype].name);
  if (shape.dtype != CX_TOKEN) append_list(&name, cx_shape_dims(shape), true);
  return name;
}

cx_name cx_bytes_name(double bytes) {
  static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  int unit = 0;
  for (; bytes >= 1024 && unit + 1 < CX_COUNT(units); unit++) bytes /= 1024;
  cx_name name;
  snprintf(name.string, sizeof name.string, "%.4g %s", bytes, units[unit]);
  return name;
}

cx_ordered_dims cx_order_dims(cx_layout layout, cx_ints order) {
  cx_ordered_dims dims = {0};
  for (int i = 0; i < order.count; i++) {
    dims.sizes[i] = layout.shape.dims[order.items[i]];
    dims.strides[i] = layout.strides[order.items[i]];
  }
  return dims;
}
