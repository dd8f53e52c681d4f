// The random transforms: each draws its numbers for the whole batch from the key, and applies them with plain ops.
#include <math.h>

#include "cxla/random.h"
#include "cxla/system.h"
#include "data/transform.h"

enum { WIDEST_MARGIN = 1 << 20 };

cx_value cx_random_flip(cx_value key, cx_value images) {
  images = cx_accept_images("random_flip", images, false);
  cx_value flips = cx_random_bernoulli(key, cx_scalar(cx_value_graph(images), CX_F32, 0.5),
                                       CX_DIMS(cx_value_size(images, CX_BATCH_AXIS), 1, 1, 1));
  return cx_where(flips, cx_reverse(images, CX_DIMS(CX_COLUMN_AXIS)), images);
}

static cx_value times(cx_value x, double number) { return cx_mul(x, cx_scalar_like(x, number)); }

// The pixel of an axis that lies at this place of the axis with its margins.
static cx_value unwrap(cx_value place, int64_t margin, int64_t size) {
  place = cx_add(place, cx_scalar_like(place, (double)(size - margin % size)));
  return cx_rem(place, cx_scalar_like(place, (double)size));
}

// Each row of the result is one run of memory in a row that is written twice, so the gather copies and does not pick.
cx_value cx_random_wrap_crop(cx_value key, cx_value images, int64_t margin) {
  images = cx_accept_images("random_wrap_crop", images, false);
  if (margin < 0 || margin > WIDEST_MARGIN)
    return cx_value_fail(images, "random_wrap_crop: the margin %lld is outside 0 to %d", (long long)margin,
                         WIDEST_MARGIN);
  int64_t batch = cx_value_size(images, CX_BATCH_AXIS), height = cx_value_size(images, CX_ROW_AXIS);
  int64_t width = cx_value_size(images, CX_COLUMN_AXIS), channels = cx_value_size(images, CX_CHANNEL_AXIS);
  if (!batch) return images; // They have failed.
  cx_value corners = cx_random_integers(key, CX_SHAPE(CX_I32, 2, batch, 1), 0, 2 * margin + 1);
  cx_value rows = cx_add(cx_index(corners, 0, 0), cx_arange(cx_value_graph(images), CX_I32, height));
  cx_value left = times(unwrap(cx_index(corners, 0, 1), margin, width), (double)channels);
  cx_value starts =
      cx_stack(CX_VALUES(unwrap(rows, margin, height), cx_broadcast_to(left, CX_DIMS(batch, height))), -1);
  cx_value flat = cx_reshape(images, CX_DIMS(batch, height, -1));
  cx_value crops = cx_gather(cx_concatenate(CX_VALUES(flat, flat), -1), starts, CX_DIMS(1, 1, width * channels),
                             CX_OPTIONS(cx_index_options, .window_dims = CX_DIMS(2), .collapsed_dims = CX_DIMS(1),
                                        .indexed_dims = CX_DIMS(1, 2), .operand_batching_dims = CX_DIMS(0),
                                        .index_batching_dims = CX_DIMS(0), .index_vector_dim = 2));
  return cx_reshape(crops, CX_DIMS(batch, height, width, channels));
}

// The row of a matrix that gives one axis of the position: `linear` applied about the centre, and then the shift.
static cx_value matrix_row(const cx_value linear[2], const double centre[2], int axis, cx_value shift) {
  cx_value moved_centre = cx_add(times(linear[0], centre[0]), times(linear[1], centre[1]));
  cx_value offset = cx_add(cx_sub(cx_scalar_like(shift, centre[axis]), moved_centre), shift);
  return cx_stack(CX_VALUES(linear[0], linear[1], offset), -1);
}

cx_value cx_random_affine(cx_value key, cx_value images, const cx_affine_options *given) {
  CX_USE_IEEE_MODE();
  enum { ANGLE, SCALE, SHEAR, SHIFT, DRAWS = SHIFT + 2 };
  cx_affine_options most;
  images = cx_value_from_status(images, cx_accept_options(&most, sizeof most, given));
  images = cx_accept_images("random_affine", images, true);
  if (!(fabs(most.scale) < 1) || !isfinite(most.degrees + most.shift + most.shear))
    return cx_value_fail(images, "random_affine: the limits must be finite, and that of the scale below 1");
  cx_value draws = cx_random_uniform(key, CX_SHAPE(CX_F32, DRAWS, cx_value_size(images, CX_BATCH_AXIS)), -1, 1);
  cx_value angle = times(cx_index(draws, 0, ANGLE), most.degrees * M_PI / 180);
  cx_value scale = cx_add(cx_scalar_like(draws, 1), times(cx_index(draws, 0, SCALE), most.scale));
  cx_value shear = times(cx_index(draws, 0, SHEAR), most.shear);
  cx_value cosine = cx_div(cx_cos(angle), scale), sine = cx_div(cx_sin(angle), scale);
  // A rotation, times a shear that slides each row sideways.
  cx_value linear[2][2] = {{cx_sub(cosine, cx_mul(sine, shear)), cx_neg(sine)},
                           {cx_add(sine, cx_mul(cosine, shear)), cosine}};
  double centre[2] = {(double)(cx_value_size(images, CX_ROW_AXIS) - 1) / 2,
                      (double)(cx_value_size(images, CX_COLUMN_AXIS) - 1) / 2};
  cx_value rows[2];
  for (int i = 0; i < 2; i++)
    rows[i] = matrix_row(linear[i], centre, i, times(cx_index(draws, 0, SHIFT + i), most.shift));
  return cx_affine_transform(images, cx_stack((cx_values){rows, 2}, 1));
}

cx_value cx_random_elastic(cx_value key, cx_value images, double alpha, double sigma) {
  CX_USE_IEEE_MODE();
  images = cx_accept_images("random_elastic", images, true);
  if (!isfinite(alpha)) return cx_value_fail(images, "random_elastic: alpha is %g", alpha);
  cx_shape field = CX_SHAPE(CX_F32, cx_value_size(images, CX_BATCH_AXIS), cx_value_size(images, CX_ROW_AXIS),
                            cx_value_size(images, CX_COLUMN_AXIS), 2);
  return cx_displace(images, times(cx_gaussian_blur(cx_random_uniform(key, field, -1, 1), sigma), alpha));
}
