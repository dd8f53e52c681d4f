// For libraries that build on cxla, and have threads of their own.
#ifndef CXLA_THREAD_H
#define CXLA_THREAD_H

#include <pthread.h>
#include <stdbool.h>

#include "cxla/status.h"

// The new thread blocks every signal, which leaves them to the program's own threads, and has IEEE 754's
// floating-point mode. False if it cannot start.
CX_API bool cx_thread_start(pthread_t *thread, void *(*body)(void *context), void *context);

#endif
