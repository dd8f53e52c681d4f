// Which processes a collective joins. StableHLO names them in four ways, and here they all become process numbers.
#ifndef CX_PASSES_COMPOSED_GROUPS_H
#define CX_PASSES_COMPOSED_GROUPS_H

#include "ir/list.h"
#include "passes/rewriter.h"

// Rows of processes, in the form of CX_ATTR_GROUPS: the length of a row, then the rows. A short one ends in -1.
typedef CX_VECTOR(int64_t) cx_groups;

static inline int64_t cx_group_width(cx_groups groups) { return groups.items[0]; }

// The groups or the pairs of a node, on the grid that the program is compiled for. Raises if they do not fit it.
cx_groups cx_groups_of(cx_builder *b, const cx_node *node);

// This process's number, as a u32 scalar.
cx_def *cx_build_process(cx_builder *b);
// i32 scalars: where this process stands in its group, or -1; and how many are in that group.
cx_def *cx_build_place_in_group(cx_builder *b, cx_groups groups);
cx_def *cx_build_size_of_group(cx_builder *b, cx_groups groups);

#endif
