// The transforms that draw nothing. Narrow floats are worked on as f32, which can count the pixels.
#include "data/transform.h"

#include <math.h>

#include "cxla/system.h"

enum { BLUR_REACH = 4, WIDEST_BLUR = 10000 }; // In deviations, as in SciPy; and in pixels.

static cx_dtype dtype_of(cx_value x) { return cx_value_shape(x).dtype; }
static cx_dtype working_dtype(cx_value x) { return dtype_of(x) == CX_F64 ? CX_F64 : CX_F32; }
static cx_value plus(cx_value x, double number) { return cx_add(x, cx_scalar_like(x, number)); }

cx_value cx_accept_images(const char *op, cx_value images, bool needs_floats) {
  cx_shape shape = cx_value_shape(images);
  bool is_batch = shape.rank == 4;
  for (int i = 0; i < shape.rank; i++) is_batch &= shape.dims[i] > 0;
  if (!is_batch)
    return cx_value_fail(images, "%s: expected images of [batch, height, width, channels], not %s", op,
                         cx_shape_name(shape).string);
  if (needs_floats && cx_dtype_kind(shape.dtype) != CX_KIND_FLOAT)
    return cx_value_fail(images, "%s: expected floats, such as cx_normalize gives, not %s", op,
                         cx_shape_name(shape).string);
  return images;
}

cx_value cx_normalize(cx_value images, const double *mean, const double *deviation, int count) {
  CX_USE_IEEE_MODE();
  if (!mean || !deviation || count < 1 || (count != 1 && count != cx_value_size(images, -1)))
    return cx_value_fail(images,
                         "normalize: expected a mean and a deviation for all channels of %s or for each, not %d",
                         cx_shape_name(cx_value_shape(images)).string, mean && deviation ? count : 0);
  for (int i = 0; i < count; i++)
    if (!(deviation[i] > 0)) return cx_value_fail(images, "normalize: the deviation %g is not positive", deviation[i]);
  cx_graph *graph = cx_value_graph(images);
  cx_value x = cx_convert(images, CX_F32);
  if (dtype_of(images) == CX_U8) x = cx_div(x, cx_scalar_like(x, UINT8_MAX));
  x = cx_sub(x, cx_convert(cx_constant(graph, CX_SHAPE(CX_F64, count), mean), CX_F32));
  return cx_div(x, cx_convert(cx_constant(graph, CX_SHAPE(CX_F64, count), deviation), CX_F32));
}

// A place along one axis of an image that has a border of zeros: one pixel before it, and two after.
typedef struct {
  cx_value index, fraction;
} place;

static place locate(cx_value position, int64_t size) {
  position = cx_clamp(cx_scalar_like(position, -1), position, cx_scalar_like(position, (double)size));
  cx_value whole = cx_floor(position);
  return (place){plus(cx_convert(whole, CX_I32), 1), cx_expand_dims(cx_sub(position, whole), -1)};
}

static cx_value mix(cx_value from, cx_value to, cx_value fraction) {
  return cx_add(from, cx_mul(cx_sub(to, from), fraction));
}

// From [batch, pixels, channels], by an index of [batch, height, width].
static cx_value read_pixels(cx_value pixels, cx_value index) {
  return cx_gather(pixels, index, CX_DIMS(1, 1, cx_value_size(pixels, -1)),
                   CX_OPTIONS(cx_index_options, .window_dims = CX_DIMS(3), .collapsed_dims = CX_DIMS(1),
                              .indexed_dims = CX_DIMS(1), .operand_batching_dims = CX_DIMS(0),
                              .index_batching_dims = CX_DIMS(0), .index_vector_dim = 3));
}

// Reads the images at positions of [batch, height, width].
static cx_value interpolate(cx_value images, cx_value rows, cx_value columns) {
  cx_value x = cx_convert(images, working_dtype(images));
  place row = locate(rows, cx_value_size(x, CX_ROW_AXIS)), column = locate(columns, cx_value_size(x, CX_COLUMN_AXIS));
  x = cx_pad(x, cx_scalar_like(x, 0), CX_DIMS(0, 1, 1, 0), CX_DIMS(0, 2, 2, 0), CX_DIMS());
  double width = (double)cx_value_size(x, CX_COLUMN_AXIS);
  cx_value pixels = cx_reshape(x, CX_DIMS(cx_value_size(x, CX_BATCH_AXIS), -1, cx_value_size(x, CX_CHANNEL_AXIS)));
  cx_value index = cx_add(cx_mul(row.index, cx_scalar_like(row.index, width)), column.index), lines[2];
  for (int i = 0; i < 2; i++)
    lines[i] = mix(read_pixels(pixels, plus(index, i * width)), read_pixels(pixels, plus(index, i * width + 1)),
                   column.fraction);
  return cx_convert(mix(lines[0], lines[1], row.fraction), dtype_of(images));
}

// Each pixel's own row or column, as [batch, height, width].
static cx_value grid(cx_value images, int axis) {
  cx_shape shape = CX_SHAPE(working_dtype(images), cx_value_size(images, CX_BATCH_AXIS),
                            cx_value_size(images, CX_ROW_AXIS), cx_value_size(images, CX_COLUMN_AXIS));
  return cx_iota(cx_value_graph(images), shape, axis);
}

// The operand in the images' working type, or a failure unless it has these sizes.
static cx_value accept_operand(const char *op, cx_value images, cx_value operand, cx_dims dims) {
  cx_shape shape = cx_value_shape(operand), expected = {shape.dtype, dims.count, dims.items};
  if (cx_shape_equal(shape, expected)) return cx_convert(operand, working_dtype(images));
  if (!cx_value_shape(images).rank) return images;
  return cx_value_fail(operand, "%s: images of %s need %s, not %s", op, cx_shape_name(cx_value_shape(images)).string,
                       cx_shape_name(expected).string, cx_shape_name(shape).string);
}

cx_value cx_affine_transform(cx_value images, cx_value matrices) {
  images = cx_accept_images("affine_transform", images, true);
  matrices = accept_operand("affine_transform", images, matrices, CX_DIMS(cx_value_size(images, CX_BATCH_AXIS), 2, 3));
  cx_value positions[2];
  for (int i = 0; i < 2; i++) {
    cx_value factors = cx_split(cx_slice_axis(matrices, 1, i, i + 1), 3, 2);
    positions[i] = cx_add(cx_add(cx_mul(cx_at(factors, 0), grid(images, CX_ROW_AXIS)),
                                 cx_mul(cx_at(factors, 1), grid(images, CX_COLUMN_AXIS))),
                          cx_at(factors, 2));
  }
  return interpolate(images, positions[0], positions[1]);
}

cx_value cx_displace(cx_value images, cx_value displacements) {
  images = cx_accept_images("displace", images, true);
  displacements = accept_operand("displace", images, displacements,
                                 CX_DIMS(cx_value_size(images, CX_BATCH_AXIS), cx_value_size(images, CX_ROW_AXIS),
                                         cx_value_size(images, CX_COLUMN_AXIS), 2));
  return interpolate(images, cx_add(grid(images, CX_ROW_AXIS), cx_index(displacements, -1, 0)),
                     cx_add(grid(images, CX_COLUMN_AXIS), cx_index(displacements, -1, 1)));
}

static double bell(int64_t offset, double sigma) { return exp(-0.5 * pow((double)offset / sigma, 2)); }

// What each pixel along an axis takes from each other one. As a matrix, a blur costs the same however wide it is, and
// the mirrored edges cost nothing.
static cx_value blur_matrix(cx_value x, int axis, double sigma) {
  int64_t size = cx_value_size(x, axis), radius = (int64_t)(BLUR_REACH * sigma + 0.5);
  double *weights = size <= WIDEST_BLUR ? cx_allocate_zeroed(size * size * sizeof *weights) : NULL, total = 0;
  if (!weights) return cx_value_fail(x, "gaussian_blur: no room for an axis of %lld pixels", (long long)size);
  for (int64_t offset = -radius; offset <= radius; offset++) total += bell(offset, sigma);
  for (int64_t offset = -radius; offset <= radius; offset++) {
    double weight = bell(offset, sigma) / total;
    for (int64_t to = 0; to < size; to++) {
      int64_t from = ((to + offset) % (2 * size) + 2 * size) % (2 * size);
      weights[to * size + (from < size ? from : 2 * size - 1 - from)] += weight;
    }
  }
  cx_value matrix = cx_constant(cx_value_graph(x), CX_SHAPE(CX_F64, size, size), weights);
  cx_free(weights);
  return cx_convert(matrix, dtype_of(x));
}

cx_value cx_gaussian_blur(cx_value images, double sigma) {
  CX_USE_IEEE_MODE();
  images = cx_accept_images("gaussian_blur", images, true);
  if (!(sigma >= 0 && sigma <= WIDEST_BLUR))
    return cx_value_fail(images, "gaussian_blur: the deviation %g is outside 0 to %d", sigma, WIDEST_BLUR);
  if (sigma == 0) return images;
  cx_value x = cx_convert(images, working_dtype(images));
  cx_value rows = blur_matrix(x, CX_ROW_AXIS, sigma), columns = blur_matrix(x, CX_COLUMN_AXIS, sigma);
  x = cx_einsum("bhwc,ih->bciw", CX_VALUES(x, rows));
  return cx_convert(cx_einsum("bciw,jw->bijc", CX_VALUES(x, columns)), dtype_of(images));
}
