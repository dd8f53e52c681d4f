// A data set is one block: the two tensors' handles, then the names of the classes.
#include "data/dataset.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_CLASSES = 1 << 20, NUMBER_NAME_SIZE = 12 };

struct cx_dataset {
  cx_tensor *inputs, *targets;
  int class_count;
  const char *class_names[];
};

int64_t cx_dataset_count(const cx_dataset *dataset) { return dataset ? cx_tensor_shape(dataset->inputs).dims[0] : 0; }
const cx_tensor *cx_dataset_inputs(const cx_dataset *dataset) { return dataset ? dataset->inputs : NULL; }
const cx_tensor *cx_dataset_targets(const cx_dataset *dataset) { return dataset ? dataset->targets : NULL; }
int cx_dataset_class_count(const cx_dataset *dataset) { return dataset ? dataset->class_count : 0; }

const char *cx_dataset_class_name(const cx_dataset *dataset, int label) {
  return label >= 0 && label < cx_dataset_class_count(dataset) ? dataset->class_names[label] : NULL;
}

void cx_dataset_free(cx_dataset *dataset) {
  if (!dataset) return;
  cx_tensor_free(dataset->inputs);
  cx_tensor_free(dataset->targets);
  cx_free(dataset);
}

static cx_status check_shapes(const cx_tensor *inputs, const cx_tensor *targets) {
  if (!inputs || !targets) return cx_fail(CX_INVALID_ARGUMENT, "a data set needs both inputs and targets");
  cx_shape x = cx_tensor_shape(inputs), y = cx_tensor_shape(targets);
  const char *fault = !x.rank || !y.rank                         ? "must each have a row for each example"
                      : x.dims[0] != y.dims[0]                   ? "differ in their count of examples"
                      : !cx_shape_count(x) || !cx_shape_count(y) ? "hold no examples"
                                                                 : NULL;
  if (!fault) return CX_OK;
  return cx_fail(CX_INVALID_ARGUMENT, "the inputs %s and the targets %s %s", cx_shape_name(x).string,
                 cx_shape_name(y).string, fault);
}

// Checks each label before it is narrowed, and raises the count of classes to fit them unless it is given.
static cx_status count_classes(const cx_tensor *labels, int *class_count) {
  cx_tensor *wide;
  CX_TRY(cx_tensor_convert(labels, CX_I64, &wide));
  const int64_t *items = cx_tensor_data(wide);
  cx_shape shape = cx_tensor_shape(labels);
  int64_t count = cx_shape_count(shape), limit = *class_count ? *class_count : MOST_CLASSES;
  cx_status status = CX_OK;
  for (int64_t i = 0; i < count && !status; i++) {
    if (items[i] < 0 || items[i] >= limit)
      status = cx_fail(CX_INVALID_ARGUMENT, "example %" PRId64 " has the label %" PRId64 ", outside 0 to %" PRId64,
                       i / (count / shape.dims[0]), items[i], limit - 1);
    else if (items[i] >= *class_count)
      *class_count = (int)items[i] + 1;
  }
  cx_tensor_free(wide);
  return status;
}

static size_t name_size(cx_classes classes, int label) {
  return classes.names ? strlen(classes.names[label]) + 1 : NUMBER_NAME_SIZE;
}

static cx_dataset *allocate_with_names(cx_classes classes) {
  size_t size = sizeof(cx_dataset);
  for (int i = 0; i < classes.count; i++) size += sizeof(char *) + name_size(classes, i);
  cx_dataset *dataset = cx_allocate_zeroed(size);
  if (!dataset) return NULL;
  dataset->class_count = classes.count;
  char *text = (char *)(dataset->class_names + classes.count);
  for (int i = 0; i < classes.count; text += name_size(classes, i++)) {
    dataset->class_names[i] = text;
    if (classes.names)
      memcpy(text, classes.names[i], name_size(classes, i));
    else
      snprintf(text, NUMBER_NAME_SIZE, "%d", i);
  }
  return dataset;
}

static cx_status create(cx_tensor *inputs, cx_tensor *targets, cx_classes classes, cx_dataset **out) {
  *out = NULL;
  CX_TRY(check_shapes(inputs, targets));
  cx_dtype dtype = cx_tensor_shape(targets).dtype;
  bool are_labels = cx_dtype_kind(dtype) & CX_KIND_LOGICAL;
  cx_tensor *narrowed = NULL;
  if (are_labels) CX_TRY(count_classes(targets, &classes.count));
  if (are_labels && dtype != CX_I32) CX_TRY(cx_tensor_convert(targets, CX_I32, &narrowed));
  if (!(*out = allocate_with_names(classes))) {
    cx_tensor_free(narrowed);
    return cx_out_of_memory();
  }
  (*out)->inputs = inputs;
  (*out)->targets = narrowed ? narrowed : targets;
  if (narrowed) cx_tensor_free(targets);
  return CX_OK;
}

cx_status cx_dataset_from_tensors(cx_tensor *inputs, cx_tensor *targets, cx_dataset **out) {
  CX_CLEAR_OUT(out);
  return create(inputs, targets, (cx_classes){0}, out);
}

cx_status cx_dataset_assemble(cx_status so_far, cx_tensor *inputs, cx_tensor *targets, cx_classes classes,
                              cx_dataset **out) {
  *out = NULL;
  cx_status status = so_far ? so_far : create(inputs, targets, classes, out);
  if (!status) return CX_OK;
  cx_tensor_free(inputs);
  cx_tensor_free(targets);
  return status;
}

static cx_status gather_rows(const cx_tensor *tensor, const int64_t *order, int64_t first, int64_t count,
                             cx_tensor **out) {
  cx_shape shape = cx_tensor_shape(tensor);
  size_t row_size = cx_tensor_bytes(tensor) / shape.dims[0];
  int64_t dims[CX_MAX_RANK] = {count};
  memcpy(dims + 1, shape.dims + 1, (shape.rank - 1) * sizeof *dims);
  shape.dims = dims;
  CX_TRY(cx_tensor_create(shape, out));
  const char *from = cx_tensor_data(tensor);
  char *to = cx_tensor_data(*out);
  for (int64_t i = first; i < first + count; i++, to += row_size)
    memcpy(to, from + (order ? order[i] : i) * row_size, row_size);
  return CX_OK;
}

cx_status cx_dataset_gather(const cx_dataset *dataset, const int64_t *order, int64_t first, int64_t count,
                            cx_tensor **out_inputs, cx_tensor **out_targets) {
  *out_targets = NULL;
  CX_TRY(gather_rows(dataset->inputs, order, first, count, out_inputs));
  cx_status status = gather_rows(dataset->targets, order, first, count, out_targets);
  if (status) {
    cx_tensor_free(*out_inputs);
    *out_inputs = NULL;
  }
  return status;
}

static cx_status subset(const cx_dataset *dataset, const int64_t *order, int64_t first, int64_t count,
                        cx_dataset **out) {
  cx_tensor *inputs, *targets;
  cx_status status = cx_dataset_gather(dataset, order, first, count, &inputs, &targets);
  return cx_dataset_assemble(status, inputs, targets, (cx_classes){dataset->class_names, dataset->class_count}, out);
}

cx_status cx_dataset_slice(const cx_dataset *dataset, int64_t first, int64_t count, cx_dataset **out) {
  CX_CLEAR_OUT(out);
  CX_GIVEN(dataset, "the data set");
  int64_t total = cx_dataset_count(dataset);
  if (first >= 0 && count > 0 && count <= total - first) return subset(dataset, NULL, first, count, out);
  return cx_fail(CX_INVALID_ARGUMENT, "cannot take %" PRId64 " examples from number %" PRId64 " on, of %" PRId64, count,
                 first, total);
}

cx_status cx_dataset_split(const cx_dataset *dataset, double held_back, uint64_t seed, cx_dataset **out_train,
                           cx_dataset **out_test) {
  CX_USE_IEEE_MODE();
  CX_CLEAR_OUT(out_train);
  CX_CLEAR_OUT(out_test);
  CX_GIVEN(dataset, "the data set");
  int64_t total = cx_dataset_count(dataset);
  double test_count = round(held_back * (double)total);
  if (!(test_count > 0 && test_count < (double)total))
    return cx_fail(CX_INVALID_ARGUMENT, "holding back %g of %" PRId64 " examples leaves one part empty", held_back,
                   total);
  int64_t train_count = total - (int64_t)test_count, *order = cx_allocate(total * sizeof *order);
  if (!order) return cx_out_of_memory();
  cx_shuffle_order(order, total, seed, UINT64_MAX); // A round that no epoch reaches.
  cx_status status = subset(dataset, order, 0, train_count, out_train);
  if (!status) status = subset(dataset, order, train_count, total - train_count, out_test);
  cx_free(order);
  if (status) {
    cx_dataset_free(*out_train);
    *out_train = NULL;
  }
  return status;
}
