// The process's one LAPACK, opened when the first program needs it.
#ifndef CX_BACKEND_CPU_LAPACK_LIBRARY_H
#define CX_BACKEND_CPU_LAPACK_LIBRARY_H

#include "base/os/library.h"
#include "ir/graph.h"

// The routine of this name for a type: "getrf" and f64 give dgetrf_. A failure is raised as the node's.
cx_symbol *cx_lapack_find(cx_arena *arena, const cx_node *node, cx_dtype dtype, const char *name);

// How many threads may share a batch. Known once a routine has been found.
int cx_lapack_most_threads(void);

// Calls a Fortran routine. Each argument is a pointer, and each string has one letter. A NULL is left out.
#define CX_LAPACK_CALL(routine, ...)                                                                                   \
  cx_lapack_call(routine, (const void *[]){__VA_ARGS__}, CX_COUNT(((const void *[]){__VA_ARGS__})))
void cx_lapack_call(cx_symbol *routine, const void *const *arguments, int count);

#endif
