// The time left is what the steps so far have taken, scoring and checkpoints included, for each step to come.
#include "train/progress.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, SECONDS_BETWEEN_LINES = 10 };

static bool is_terminal(const cx_progress *progress) { return progress->file && isatty(fileno(progress->file)); }

void cx_progress_clear(cx_progress *progress) {
  if (progress->has_bar) fputs("\r\033[K", progress->file);
  progress->has_bar = false;
}

static void begin_line(cx_progress *progress, cx_position at) {
  cx_progress_clear(progress);
  fprintf(progress->file, "epoch %" PRId64 "/%" PRId64, (at.step - 1) / at.steps_per_epoch + 1,
          at.steps / at.steps_per_epoch);
}

static void show_tally(FILE *file, const char *kind, cx_tally tally) {
  fprintf(file, "  %sloss %.4g", kind, tally.loss / tally.examples);
  if (!isnan(tally.accuracy)) fprintf(file, "  %saccuracy %.4f", kind, tally.accuracy / tally.examples);
}

static void show_time(FILE *file, double seconds, const char *after) {
  long whole = lround(seconds);
  fprintf(file, "  %ld:%02ld%s", whole / 60, whole % 60, after);
  fflush(file);
}

void cx_progress_show_step(cx_progress *progress, cx_position at, cx_tally epoch) {
  if (!progress->file) return;
  if (!is_terminal(progress) && at.seconds - progress->shown_seconds < SECONDS_BETWEEN_LINES) return;
  progress->shown_seconds = at.seconds;
  begin_line(progress, at);
  int filled = (int)(((at.step - 1) % at.steps_per_epoch + 1) * BAR_WIDTH / at.steps_per_epoch);
  fprintf(progress->file, " [%-*.*s]", BAR_WIDTH, filled, "####################");
  show_tally(progress->file, "", epoch);
  double pace = (at.seconds - progress->first.seconds) / (double)(at.step - progress->first.step);
  progress->has_bar = is_terminal(progress);
  show_time(progress->file, pace * (double)(at.steps - at.step), progress->has_bar ? " left" : " left\n");
}

void cx_progress_show_epoch(cx_progress *progress, cx_position at, cx_tally epoch, const cx_score *score) {
  if (!progress->file) return;
  progress->shown_seconds = at.seconds;
  begin_line(progress, at);
  show_tally(progress->file, "", epoch);
  if (score) show_tally(progress->file, "test_", score->tally);
  show_time(progress->file, at.seconds, "\n");
}
