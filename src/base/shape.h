// Shapes, and the layouts that place them in memory.
#ifndef CX_BASE_SHAPE_H
#define CX_BASE_SHAPE_H

#include "base/arena.h"
#include "base/dtype.h"

// No tensor is larger, so sums of sizes and offsets cannot overflow.
#define CX_MAX_BYTES ((int64_t)1 << 48)

// Futures and buffers only hold tensors, and few ops open them, so they are tuples under other names.
typedef enum {
  CX_ELEMENTS,
  CX_FUTURE, // What an async_start gives, and an async_done opens.
  CX_BUFFER, // A memref: it has one element. The custom calls Pin and Unpin make and open it.
} cx_holder;

struct cx_shape_detail {
  cx_shapes elements;                         // Of a tuple.
  const struct cx_quantization *quantization; // Of a quantised tensor. The dtype is its storage type.
  cx_holder holder;
};

static inline cx_shape cx_shape_make(cx_dtype dtype, cx_ints dims) { return (cx_shape){dtype, dims.count, dims.items}; }
static inline cx_ints cx_shape_dims(cx_shape shape) { return (cx_ints){shape.dims, shape.rank}; }
static inline cx_shape cx_shape_as(cx_shape shape, cx_dtype dtype) { return (cx_shape){dtype, shape.rank, shape.dims}; }

static inline bool cx_shape_holds(cx_shape shape, cx_holder holder) {
  return shape.dtype == CX_TUPLE && shape.detail && shape.detail->holder == holder;
}

// A size that is not known yet is negative, and its other bits are its bound, so a bound goes wherever its size does.
// CX_DYNAMIC has the largest bound there is. A known size is its own bound.
static inline bool cx_size_is_known(int64_t size) { return size >= 0; }
static inline int64_t cx_size_bound(int64_t size) { return size & INT64_MAX; }
static inline int64_t cx_size_at_most(int64_t bound) { return bound > CX_MAX_BYTES ? CX_DYNAMIC : bound | INT64_MIN; }

// Things agree if they may turn out equal: the specification calls that compatible. Their meet is what both tell.
static inline bool cx_sizes_agree(int64_t a, int64_t b) { return a <= cx_size_bound(b) && b <= cx_size_bound(a); }
static inline int64_t cx_size_meet(int64_t a, int64_t b) { return a < 0 && b < 0 ? cx_min(a, b) : cx_max(a, b); }
bool cx_dims_agree(cx_ints a, cx_ints b);
bool cx_shapes_agree(cx_shape a, cx_shape b);
// It has the element type of `a`, and may borrow from it.
cx_shape cx_shape_meet(cx_arena *arena, cx_shape a, cx_shape b);

// For a static shape that passed cx_shape_check.
static inline int64_t cx_shape_bytes(cx_shape shape) { return cx_shape_count(shape) * cx_dtype_size(shape.dtype); }

bool cx_shape_is_static(cx_shape shape); // Through tuples too.
// Refuses a bad type, rank, size or quantisation, more than CX_MAX_BYTES, and a tuple too large to walk. Dynamic sizes
// pass.
CX_MUST_USE cx_status cx_shape_check(cx_shape shape);
// Puts a bound, or CX_DYNAMIC, on each size. Fails unless only those that are unknown have one.
CX_MUST_USE cx_status cx_shape_bound(cx_arena *arena, cx_shape *shape, cx_ints bounds);
// Copies the dims and the detail.
cx_shape cx_shape_copy(cx_arena *arena, cx_shape shape);
// Fills in the strides of the dense row-major layout, in elements.
void cx_shape_strides(cx_shape shape, int64_t *strides);

// For messages, like cx_shape_name.
cx_name cx_ints_name(cx_ints list);  // "[2,3]"
cx_name cx_bytes_name(double bytes); // "1.5 GiB"

// A tensor as seen through a pointer to its first element. Strides count elements, and may be zero or negative.
typedef struct {
  cx_shape shape;
  const int64_t *strides;
} cx_layout;

// The sizes and strides of the dimensions that `order` lists, such as a convolution's by their roles.
typedef struct {
  int64_t sizes[CX_MAX_RANK], strides[CX_MAX_RANK];
} cx_ordered_dims;

cx_ordered_dims cx_order_dims(cx_layout layout, cx_ints order);

#endif
