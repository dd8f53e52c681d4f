// Data sets from tensors and .npy files, their parts, and the loader.
#include "cxla/nn/data.h"
#include "support/scratch.h"

enum { COUNT = 10 };

// Example i is the inputs (i, -i) with the label i % 3.
static cx_status create_counting(cx_dataset **out) {
  float inputs[COUNT][2];
  int64_t labels[COUNT];
  for (int i = 0; i < COUNT; i++) inputs[i][0] = (float)i, inputs[i][1] = (float)-i, labels[i] = i % 3;
  cx_tensor *x, *y = NULL;
  cx_status status = cx_tensor_from_data(CX_SHAPE(CX_F32, COUNT, 2), inputs, &x);
  if (!status) status = cx_tensor_from_data(CX_SHAPE(CX_I64, COUNT), labels, &y);
  if (!status) status = cx_dataset_from_tensors(x, y, out);
  if (status) cx_tensor_free(x), cx_tensor_free(y);
  return status;
}

// Checks that the examples are whole, and appends their numbers as digits.
static void append_digits(char *digits, const cx_tensor *inputs, const cx_tensor *labels) {
  const float *x = cx_tensor_data(inputs);
  digits += strlen(digits);
  for (int64_t i = 0; i < cx_tensor_shape(labels).dims[0]; i++) {
    assert_true(x[2 * i + 1] == -x[2 * i]);
    assert_int_equal(((const int32_t *)cx_tensor_data(labels))[i], (int)x[2 * i] % 3);
    *digits++ = (char)('0' + (int)x[2 * i]);
  }
  *digits = 0;
}

// Each batch's digits, and a space after it.
static cx_name load(const cx_loader_options *options, int batches) {
  cx_name digits = {""};
  cx_dataset *dataset;
  cx_loader *loader;
  assert_ok(create_counting(&dataset));
  assert_ok(cx_loader_create(dataset, options, &loader));
  for (int i = 0; i < batches; i++) {
    cx_tensor *inputs, *labels;
    assert_ok(cx_loader_next(loader, &inputs, &labels));
    append_digits(digits.string, inputs, labels);
    memcpy(strchr(digits.string, 0), " ", 2);
    cx_tensor_free(inputs), cx_tensor_free(labels);
  }
  cx_loader_free(loader), cx_dataset_free(dataset);
  return digits;
}

static void assert_has_each_digit(const char *digits, size_t length) {
  for (int i = 0; i < COUNT; i++) assert_non_null(memchr(digits, '0' + i, length));
}

static void keeps_the_last_batch(void **state) {
  (void)state;
  assert_string_equal(load(CX_OPTIONS(cx_loader_options, .batch_size = 4), 7).string,
                      "0123 4567 89 0123 4567 89 0123 ");
  assert_string_equal(load(CX_OPTIONS(cx_loader_options, .batch_size = 5), 3).string, "01234 56789 01234 ");
  assert_string_equal(load(NULL, 2).string, "0123456789 0123456789 ");
  assert_string_equal(load(NULL, 0).string, "");
}

static void shuffles_by_seed_and_resumes_at_any_batch(void **state) {
  (void)state;
  enum { EPOCH = COUNT + 3 }; // In characters.
  cx_loader_options options = {sizeof options, .batch_size = 4, .shuffles = true, .seed = 7};
  cx_name whole = load(&options, 9);
  for (int epoch = 0; epoch < 3; epoch++) assert_has_each_digit(whole.string + epoch * EPOCH, EPOCH);
  assert_memory_not_equal(whole.string, whole.string + EPOCH, EPOCH);
  for (const char *rest = whole.string; *rest; rest = strchr(rest, ' ') + 1, options.first_batch++)
    assert_string_equal(load(&options, 9 - (int)options.first_batch).string, rest);
  options.first_batch = 0, options.seed++;
  assert_string_not_equal(load(&options, 9).string, whole.string);
}

static void gives_one_part_of_each_batch(void **state) {
  (void)state;
  static const char *const thirds[] = {"012 7 ", "345 8 ", "601 9 "};
  for (int part = 0; part < 3; part++)
    assert_string_equal(load(CX_OPTIONS(cx_loader_options, .batch_size = 7, .part = part, .part_count = 3), 2).string,
                        thirds[part]);
  cx_loader_options options = {sizeof options, .batch_size = COUNT, .shuffles = true};
  cx_name whole = load(&options, 1);
  for (options.part_count = 2; options.part < 2; options.part++)
    assert_memory_equal(load(&options, 1).string, whole.string + options.part * COUNT / 2, COUNT / 2);
  cx_dataset *all;
  assert_ok(create_counting(&all));
  assert_fails(cx_loader_create(all, &options, &(cx_loader *){0}), CX_INVALID_ARGUMENT, "no part 2 among 2");
  cx_dataset_free(all);
}

// Over 1000 epochs an example comes at each place 100 times, give or take 9.5.
static void shuffles_evenly(void **state) {
  (void)state;
  int counts[COUNT][COUNT] = {0};
  for (int epoch = 0; epoch < 1000; epoch += 10) {
    cx_name digits = load(CX_OPTIONS(cx_loader_options, .shuffles = true, .first_batch = epoch), 10);
    for (int i = 0; i < 10 * COUNT; i++) counts[i % COUNT][digits.string[i + i / COUNT] - '0']++;
  }
  for (int i = 0; i < COUNT * COUNT; i++) assert_in_range(counts[i / COUNT][i % COUNT], 55, 145);
}

static void slices_and_splits(void **state) {
  (void)state;
  cx_dataset *all, *parts[3];
  assert_ok(create_counting(&all));
  assert_fails(cx_dataset_slice(all, 8, 3, parts), CX_INVALID_ARGUMENT, "3 examples from number 8 on, of 10");
  assert_fails(cx_dataset_split(all, 0.01, 0, parts, parts + 1), CX_INVALID_ARGUMENT, "leaves one part empty");
  assert_fails(cx_loader_create(all, CX_OPTIONS(cx_loader_options, .batch_size = -1), &(cx_loader *){0}),
               CX_INVALID_ARGUMENT, "negative");
  assert_ok(cx_dataset_split(all, 0.3, 1, parts, parts + 1));
  assert_ok(cx_dataset_slice(all, 3, 2, parts + 2));
  cx_dataset_free(all);
  assert_int_equal(cx_dataset_count(parts[1]), 3);
  char digits[16] = "";
  for (int i = 0; i < 3; i++) {
    append_digits(digits, cx_dataset_inputs(parts[i]), cx_dataset_targets(parts[i]));
    assert_string_equal(cx_dataset_class_name(parts[i], 2), "2");
    assert_null(cx_dataset_class_name(parts[i], 3));
    cx_dataset_free(parts[i]);
  }
  assert_has_each_digit(digits, COUNT);
  assert_memory_not_equal(digits, "0123456789", COUNT);
  assert_string_equal(digits + COUNT, "34");
}

static void save(const char *path, cx_shape shape, double first) {
  cx_tensor *tensor;
  assert_ok(cx_tensor_create(shape, &tensor));
  if (first != 0) assert_ok(cx_tensor_set(tensor, (cx_dims){(int64_t[4]){0}, shape.rank}, first));
  assert_ok(cx_tensor_save(tensor, path));
  cx_tensor_free(tensor);
}

static void assert_npy_gives(const char *inputs, const char *targets, int classes) {
  cx_dataset *dataset;
  assert_ok(cx_dataset_from_npy("x.npy", "y.npy", &dataset));
  assert_string_equal(cx_shape_name(cx_tensor_shape(cx_dataset_inputs(dataset))).string, inputs);
  assert_string_equal(cx_shape_name(cx_tensor_shape(cx_dataset_targets(dataset))).string, targets);
  assert_int_equal(cx_dataset_class_count(dataset), classes);
  cx_dataset_free(dataset);
}

static void reads_what_numpy_saves(void **state) {
  (void)state;
  save("x.npy", CX_SHAPE(CX_F64, 5, 3), 0), save("y.npy", CX_SHAPE(CX_I64, 5), 6);
  assert_npy_gives("f32[5,3]", "i32[5]", 7);
  save("x.npy", CX_SHAPE(CX_U8, 5, 4, 4), 0), save("y.npy", CX_SHAPE(CX_BOOL, 5, 1), 1);
  assert_npy_gives("u8[5,4,4,1]", "i32[5]", 2);
  save("x.npy", CX_SHAPE(CX_F64, 5), 0), save("y.npy", CX_SHAPE(CX_F64, 5), 0);
  assert_npy_gives("f32[5,1]", "f32[5,1]", 0);
}

static void refuses_arrays_that_do_not_fit(void **state) {
  (void)state;
  const struct {
    cx_shape targets;
    double first;
    const char *words;
  } cases[] = {
      {CX_SHAPE(CX_I64, 4), 0, "x.npy and y.npy: the inputs f32[5,3] and the targets i64[4] differ in their count"},
      {CX_SHAPE(CX_I64), 0, "a row for each example"},
      {CX_SHAPE(CX_F32, 5, 0), 0, "no examples"},
      {CX_SHAPE(CX_I64, 5), -1, "example 0 has the label -1"},
      {CX_SHAPE(CX_I64, 5), 0x1p32, "the label 4294967296"},
  };
  cx_dataset *dataset;
  save("x.npy", CX_SHAPE(CX_F64, 5, 3), 0);
  assert_fails(cx_dataset_from_npy("x.npy", "y.npy", &dataset), CX_SYSTEM_ERROR, "y.npy");
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    save("y.npy", cases[i].targets, cases[i].first);
    assert_fails(cx_dataset_from_npy("x.npy", "y.npy", &dataset), CX_INVALID_ARGUMENT, cases[i].words);
    assert_null(dataset);
  }
}

static cx_status read_split_and_load(void *context) {
  (void)context;
  cx_dataset *all, *train = NULL, *test = NULL;
  cx_loader *loader = NULL;
  cx_status status = cx_dataset_from_npy("x.npy", "y.npy", &all);
  if (!status) status = cx_dataset_split(all, 0.2, 0, &train, &test);
  if (!status)
    status = cx_loader_create(train, CX_OPTIONS(cx_loader_options, .batch_size = 3, .shuffles = true), &loader);
  for (int i = 0; i < 3 && !status; i++) {
    cx_tensor *inputs, *labels;
    status = cx_loader_next(loader, &inputs, &labels);
    cx_tensor_free(inputs), cx_tensor_free(labels);
  }
  cx_loader_free(loader), cx_dataset_free(test), cx_dataset_free(train), cx_dataset_free(all);
  return status;
}

static void survives_failed_allocations(void **state) {
  (void)state;
  save("x.npy", CX_SHAPE(CX_F64, 5), 0), save("y.npy", CX_SHAPE(CX_I64, 5, 1), 2);
  fail_each_allocation(read_split_and_load, NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(keeps_the_last_batch),
      cmocka_unit_test(shuffles_by_seed_and_resumes_at_any_batch),
      cmocka_unit_test(gives_one_part_of_each_batch),
      cmocka_unit_test(shuffles_evenly),
      cmocka_unit_test(slices_and_splits),
      scratch_test(reads_what_numpy_saves),
      scratch_test(refuses_arrays_that_do_not_fit),
      scratch_test(survives_failed_allocations),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
