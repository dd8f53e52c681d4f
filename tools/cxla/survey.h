// The part of cxla doctor that runs no program.
#ifndef CX_TOOLS_SURVEY_H
#define CX_TOOLS_SURVEY_H

#include "base/arena.h"

void survey_machine(void);
// The optional modules, and JAX. False if it finds a fault. Raises.
bool survey_software(cx_arena *arena);

#endif
