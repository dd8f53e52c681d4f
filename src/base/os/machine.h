// The environment. The clock, the floating-point mode and the size of the machine are in cxla/system.h.
#ifndef CX_BASE_OS_MACHINE_H
#define CX_BASE_OS_MACHINE_H

#include "base/common.h"

// `given` if there is one, else the variable's value, else NULL. An empty value counts as none.
const char *cx_setting(const char *given, const char *variable);

// For at least so many nanoseconds.
void cx_sleep(int64_t duration_ns);

#endif
