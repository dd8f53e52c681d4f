// Scoring runs a data set in its own order, in batches of one fixed size, so a score depends on nothing else.
#include "train/score.h"

#include <math.h>

#include "cxla/system.h"

enum { BATCH_SIZE = 256, MOST_CLASSES = 2048 };

void cx_tally_add(cx_tally *tally, const cx_verdict *verdict) {
  double examples = (double)cx_verdict_examples(verdict);
  tally->examples += examples;
  tally->loss += examples * verdict->loss;
  tally->accuracy += examples * cx_verdict_accuracy(verdict);
}

static cx_status add_batch(cx_score *score, int class_count, const cx_verdict *verdict) {
  cx_tally_add(&score->tally, verdict);
  if (!class_count) return CX_OK;
  if (!score->confusion && class_count <= MOST_CLASSES) {
    score->class_count = class_count;
    score->confusion = cx_allocate_zeroed(sizeof(int64_t) * class_count * class_count);
    if (!score->confusion) return cx_out_of_memory();
  }
  const int32_t *labels = cx_tensor_data(verdict->targets), *predicted = cx_tensor_data(verdict->predicted);
  for (int64_t i = 0, count = cx_shape_count(cx_tensor_shape(verdict->targets)); i < count; i++) {
    if (score->confusion) score->confusion[labels[i] * class_count + predicted[i]]++;
    if (score->sample_count < CX_MOST_SAMPLES) score->samples[score->sample_count++] = predicted[i];
  }
  return CX_OK;
}

cx_status cx_score_with(cx_batch_runner *runner, const volatile sig_atomic_t *interrupt, cx_score **out) {
  cx_loader *loader;
  CX_TRY(cx_loader_create(runner->dataset, CX_OPTIONS(cx_loader_options, .batch_size = BATCH_SIZE), &loader));
  cx_score *score = cx_allocate_zeroed(sizeof *score);
  cx_status status = score ? CX_OK : cx_out_of_memory();
  int64_t left = cx_loader_batches_per_epoch(loader);
  for (; !status && left && !(interrupt && *interrupt); left--) {
    cx_verdict verdict;
    status = cx_batch_runner_next(runner, &loader, 0, 0, &verdict);
    if (!status) status = add_batch(score, runner->class_count, &verdict);
    cx_verdict_free(&verdict);
  }
  cx_loader_free(loader);
  if (status || left)
    cx_score_free(score);
  else
    *out = score;
  return status;
}

cx_status cx_model_score(cx_model *model, const cx_dataset *dataset, cx_loss_fn *loss, cx_score **out) {
  CX_USE_IEEE_MODE();
  CX_CLEAR_OUT(out);
  cx_batch_runner runner = {model, dataset, loss};
  cx_status status = cx_batch_runner_open(&runner);
  if (!status) status = cx_score_with(&runner, NULL, out);
  cx_batch_runner_close(&runner);
  return status;
}

void cx_score_free(cx_score *score) {
  if (score) cx_free(score->confusion);
  cx_free(score);
}

double cx_score_loss(const cx_score *score) { return score ? score->tally.loss / score->tally.examples : NAN; }
double cx_score_accuracy(const cx_score *score) { return score ? score->tally.accuracy / score->tally.examples : NAN; }

int64_t cx_score_confusion(const cx_score *score, int label, int predicted) {
  int count = score ? score->class_count : 0;
  return label >= 0 && label < count && predicted >= 0 && predicted < count
             ? score->confusion[label * count + predicted]
             : -1;
}
