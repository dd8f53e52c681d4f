// Sums over batches: for a test set, and for the training steps between two reports.
#ifndef CX_TRAIN_SCORE_H
#define CX_TRAIN_SCORE_H

#include "train/runner.h"

// All zeros is empty. The loss and the accuracy are each weighted by the examples.
typedef struct {
  double examples, loss, accuracy;
} cx_tally;

void cx_tally_add(cx_tally *tally, const cx_verdict *verdict);

enum { CX_MOST_SAMPLES = 32 };

struct cx_score {
  cx_tally tally;
  int class_count;    // 0 if there is no confusion matrix.
  int64_t *confusion; // By the label, then the predicted one.
  int sample_count;
  int32_t samples[CX_MOST_SAMPLES]; // The first predicted labels.
};

// Takes a runner that is open, so that each epoch's score reuses its executables. Once `interrupt` is set, if it is
// given, it ends with no score.
CX_MUST_USE cx_status cx_score_with(cx_batch_runner *runner, const volatile sig_atomic_t *interrupt, cx_score **out);

#endif
