// A schedule is worked out on the host, so a step's rate is only an argument.
#include <math.h>

#include "cxla/nn/optimizer.h"
#include "cxla/system.h"

cx_phase cx_constant_rate(double rate, int64_t steps) { return (cx_phase){CX_RATE_CONSTANT, steps, 0, rate, rate}; }
cx_phase cx_linear_rate(double from, double to, int64_t steps) {
  return (cx_phase){CX_RATE_LINEAR, steps, 0, from, to};
}
cx_phase cx_cosine_rate(double from, double to, int64_t steps) {
  return (cx_phase){CX_RATE_COSINE, steps, 0, from, to};
}

cx_phase cx_step_rate(double rate, double factor, int64_t period, int64_t steps) {
  return (cx_phase){CX_RATE_STEP, steps, period, rate, factor};
}

static double phase_rate(const cx_phase *phase, int64_t step) {
  if (phase->kind == CX_RATE_STEP) {
    int64_t periods = phase->period > 0 ? step / phase->period : 0;
    return phase->from * pow(phase->to, (double)periods);
  }
  double done = step < phase->steps ? (double)step / (double)phase->steps : 1;
  if (phase->kind == CX_RATE_COSINE) done = (1 - cos(M_PI * done)) / 2;
  return phase->from + (phase->to - phase->from) * done;
}

double cx_schedule_rate(cx_schedule schedule, int64_t step) {
  CX_USE_IEEE_MODE();
  if (schedule.count <= 0 || !schedule.items || step < 0) return NAN;
  const cx_phase *phase = schedule.items;
  for (; phase < schedule.items + schedule.count - 1 && step >= phase->steps; phase++) step -= phase->steps;
  return phase_rate(phase, step);
}
