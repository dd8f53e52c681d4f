// What a person sees of a run. A terminal has a bar that is drawn over itself, and a file gets one now and then.
#ifndef CX_TRAIN_PROGRESS_H
#define CX_TRAIN_PROGRESS_H

#include "train/metrics.h"

typedef struct {
  FILE *file;        // With NULL, nothing is shown.
  cx_position first; // Where this process took up the run.
  double shown_seconds;
  bool has_bar;
} cx_progress;

// `score` may be NULL.
void cx_progress_show_step(cx_progress *progress, cx_position at, cx_tally epoch);
void cx_progress_show_epoch(cx_progress *progress, cx_position at, cx_tally epoch, const cx_score *score);
// Takes the bar off the line.
void cx_progress_clear(cx_progress *progress);

#endif
