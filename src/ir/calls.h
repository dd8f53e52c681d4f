// The part of verification that needs the whole graph, since a call may come before its callee.
#ifndef CX_IR_CALLS_H
#define CX_IR_CALLS_H

#include "ir/graph.h"

// Raises unless each call names a function and matches its signature, no function reaches itself or has more than
// CX_MAX_OPS with its calls inlined, and regions and calls together nest at most CX_MAX_NESTING deep. Before it raises,
// it sets *fault to the place of the node.
void cx_verify_calls(const cx_graph *graph, cx_arena *scratch, cx_location *fault);

#endif
