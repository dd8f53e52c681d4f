// The trainer through its API: what it computes, what it refuses, and what a failure leaves on disk.
#include <math.h>

#include "cxla/nn.h"
#include "support/scratch.h"
#include "support/test.h"

typedef struct {
  cx_client *client;
  cx_model *model;
  cx_dataset *data;
  int devices;
} setting;

// A weight for each feature, which starts at 1.
static cx_value scale(cx_net *net, cx_value x, void *context) {
  (void)context;
  cx_shape shape = CX_SHAPE(CX_F32, cx_value_size(x, -1));
  return cx_mul(x, cx_weight(net, "w", shape, (cx_initializer){CX_INIT_CONSTANT, 1}));
}

static cx_status open_setting(cx_shape inputs, const float *xs, cx_shape targets, const void *ys, setting *out) {
  cx_tensor *x = NULL, *y = NULL;
  cx_status status = cx_tensor_from_data(inputs, xs, &x);
  if (!status) status = cx_tensor_from_data(targets, ys, &y);
  if (!status) status = cx_dataset_from_tensors(x, y, &out->data);
  if (status) cx_tensor_free(x), cx_tensor_free(y);
  CX_TRY(status);
  CX_TRY(cx_client_create(CX_OPTIONS(cx_client_options, .threads = 1, .jit = "off", .cpu_devices = out->devices),
                          &out->client));
  return cx_model_create(out->client, scale, NULL, inputs, 0, &out->model);
}

// y = 3 for x = 1, five times.
static cx_status open_line(setting *out) {
  return open_setting(CX_SHAPE(CX_F32, 5, 1), (float[]){1, 1, 1, 1, 1}, CX_SHAPE(CX_F32, 5, 1),
                      (float[]){3, 3, 3, 3, 3}, out);
}

// The model says 0, 0, 1, 1 for these.
static cx_status open_labels(const int32_t *labels, setting *out) {
  return open_setting(CX_SHAPE(CX_F32, 4, 2), (float[]){1, 0, 1, 0, 0, 1, 0, 1}, CX_SHAPE(CX_I32, 4), labels, out);
}

static void close_setting(setting *s) {
  cx_model_free(s->model), cx_dataset_free(s->data), cx_client_release(s->client);
}

static double weight_of(const setting *s) {
  cx_tensor *tensor;
  double weight;
  assert_ok(cx_buffer_to_tensor(cx_model_buffer(s->model, 0), &tensor));
  assert_ok(cx_tensor_get(tensor, CX_DIMS(0), &weight));
  cx_tensor_free(tensor);
  return weight;
}

#define SGD(...) CX_OPTIONS(cx_train_options, .optimizer = CX_OPTIONS(cx_optimizer, .kind = CX_SGD), __VA_ARGS__)

// A step at rate r multiplies w - 3 by 1 - 2r.
static void test_every_batch_runs_at_its_rate_with_no_recompile(void **state) {
  (void)state;
  setting s = {0};
  assert_ok(open_line(&s));
  cx_counters before = {sizeof before}, after = {sizeof after};
  cx_client_counters(s.client, &before);
  assert_ok(cx_train(s.model, s.data, NULL,
                     SGD(.epochs = 2, .batch_size = 2, .schedule = CX_SCHEDULE(cx_step_rate(0.25, 0.5, 2, 0)))));
  cx_client_counters(s.client, &after);
  assert_true(weight_of(&s) == 3 - 2 * pow(0.5 * 0.75 * 0.875, 2));
  assert_int_equal(after.compiles - before.compiles, 3); // The optimiser's start, a whole batch and a last one.
  assert_int_equal(after.runs - before.runs, 1 + 6);
  close_setting(&s);
}

static void test_scores(void **state) {
  (void)state;
  setting s = {0};
  cx_score *score;
  assert_ok(open_labels((int32_t[]){0, 1, 1, 1}, &s));
  assert_ok(cx_model_score(s.model, s.data, NULL, &score));
  assert_true(fabs(cx_score_loss(score) - (log(1 + exp(-1)) + 0.25)) < 1e-6 && cx_score_accuracy(score) == 0.75);
  assert_true(cx_score_confusion(score, 0, 0) == 1 && cx_score_confusion(score, 1, 0) == 1);
  assert_true(cx_score_confusion(score, 0, 1) == 0 && cx_score_confusion(score, 1, 1) == 2 &&
              cx_score_confusion(score, 2, 0) == -1);
  cx_score_free(score);
  close_setting(&s);

  assert_ok(open_line(&s));
  assert_ok(cx_model_score(s.model, s.data, NULL, &score));
  assert_true(cx_score_loss(score) == 4 && isnan(cx_score_accuracy(score)));
  cx_score_free(score);
  close_setting(&s);
}

static cx_value not_a_scalar(cx_value output, cx_value target) { return cx_sub(output, target); }

static void test_mistakes(void **state) {
  (void)state;
  setting s = {0};
  assert_ok(open_line(&s));
  assert_fails(cx_train(NULL, s.data, NULL, NULL), CX_INVALID_ARGUMENT, "the model is NULL");
  assert_fails(cx_train(s.model, NULL, NULL, NULL), CX_INVALID_ARGUMENT, "the data set is NULL");
  assert_fails(cx_train(s.model, s.data, NULL, &(cx_train_options){.epochs = 2}), CX_INVALID_ARGUMENT, "no size");
  assert_fails(cx_model_score(s.model, s.data, NULL, NULL), CX_INVALID_ARGUMENT, "`out` is NULL");
  assert_fails(cx_train(s.model, s.data, NULL, SGD(.epochs = -1)), CX_INVALID_ARGUMENT, "negative");
  assert_fails(cx_train(s.model, s.data, NULL, SGD(.resumes = true)), CX_INVALID_ARGUMENT, "needs the folder");
  assert_fails(cx_train(s.model, s.data, NULL, SGD(.loss = not_a_scalar)), CX_INVALID_ARGUMENT,
               "a scalar, not f32[5,1]");
  assert_fails(cx_train(s.model, s.data, NULL, SGD(.folder = "/dev/null/run")), CX_SYSTEM_ERROR, "/dev/null");
  assert_true(weight_of(&s) == 1);
  close_setting(&s);
  assert_ok(open_labels((int32_t[]){0, 1, 2, 1}, &s));
  assert_fails(cx_train(s.model, s.data, NULL, NULL), CX_INVALID_ARGUMENT, "tells 2 classes apart, but the data has 3");
  close_setting(&s);
}

static void assert_checkpoint_has(setting *s, double weight) {
  assert_ok(cx_model_load(s->model, "checkpoint.npz"));
  assert_true(weight_of(s) == weight);
}

static cx_value root_of_difference(cx_value output, cx_value target) {
  return cx_sqrt(cx_sum(cx_sub(output, target), CX_ALL_AXES));
}

static void test_diverging_leaves_the_last_good_checkpoint(void **state) {
  (void)state;
  setting s = {0};
  assert_ok(open_line(&s));
  cx_schedule too_fast = CX_SCHEDULE(cx_constant_rate(0.25, 1), cx_constant_rate(3e38, 0));
  assert_fails(cx_train(s.model, s.data, NULL, SGD(.epochs = 2, .schedule = too_fast, .folder = ".")),
               CX_INVALID_ARGUMENT, "w is not finite");
  assert_checkpoint_has(&s, 2);
  assert_fails(
      cx_train(s.model, s.data, NULL, SGD(.epochs = 2, .loss = root_of_difference, .folder = ".", .resumes = true)),
      CX_INVALID_ARGUMENT, "the loss is NaN at step 2");
  assert_checkpoint_has(&s, 2);
  close_setting(&s);
}

// The gradient of the mean of (w - y)^2 is 2 (w - mean y), so at this rate a step sets w to the mean of its batch.
static void test_replicas_share_each_batch(void **state) {
  (void)state;
  for (int devices = 1; devices <= 4; devices *= 2) {
    setting s = {.devices = devices};
    assert_ok(open_setting(CX_SHAPE(CX_F32, 4, 1), (float[]){1, 1, 1, 1}, CX_SHAPE(CX_F32, 4, 1),
                           (float[]){1, 10, 100, 1000}, &s));
    assert_ok(cx_train(s.model, s.data, s.data,
                       SGD(.epochs = 2, .data_parallel = true, .schedule = CX_SCHEDULE(cx_step_rate(0.5, 1, 1, 0)))));
    assert_true(weight_of(&s) == 1111 / 4.0);
    close_setting(&s);
  }
}

// They are of one step at the rate 0.25, which left w = 2.
static void test_the_files_of_the_first_release_still_resume(void **state) {
  (void)state;
  char *bytes;
  size_t size;
  for (int i = 0; i < 2; i++) {
    assert_ok(cx_file_read(i ? VERSION_1_PATH "/checkpoint.npz" : VERSION_1_PATH "/metrics.jsonl", &bytes, &size));
    assert_ok(cx_file_write(i ? "checkpoint.npz" : "metrics.jsonl", bytes, size));
    cx_free(bytes);
  }
  setting s = {0};
  assert_ok(open_line(&s));
  assert_ok(
      cx_train(s.model, s.data, NULL,
               SGD(.epochs = 2, .folder = ".", .resumes = true, .schedule = CX_SCHEDULE(cx_constant_rate(0.125, 0)))));
  assert_true(weight_of(&s) == 2.25);
  assert_ok(cx_file_read("metrics.jsonl", &bytes, &size));
  assert_true(memmem(bytes, size, "\"loss\":4.0", 10) && memmem(bytes, size, "\"loss\":1.0", 10));
  cx_free(bytes);
  close_setting(&s);
}

static cx_status train_and_resume(void *folder) {
  setting s = {0};
  cx_status status = open_labels((int32_t[]){0, 1, 1, 1}, &s);
  for (int epochs = 1; epochs <= 2 && !status; epochs++)
    status = cx_train(s.model, s.data, s.data, SGD(.epochs = epochs, .folder = folder, .resumes = epochs > 1));
  close_setting(&s);
  return status;
}

static void test_no_memory(void **state) {
  (void)state;
  fail_each_allocation(train_and_resume, ".");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_every_batch_runs_at_its_rate_with_no_recompile),
      cmocka_unit_test(test_replicas_share_each_batch),
      cmocka_unit_test(test_scores),
      cmocka_unit_test(test_mistakes),
      scratch_test(test_diverging_leaves_the_last_good_checkpoint),
      scratch_test(test_the_files_of_the_first_release_still_resume),
      scratch_test(test_no_memory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
