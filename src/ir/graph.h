// The one IR: SSA with regions, in an arena. A graph holds functions, a function is a region, and a region is a list
// of nodes in which every value is defined before it is used. A region may use values of the regions around it.
// Nodes have no lists of their users: a pass reads one graph and builds another.
#ifndef CX_IR_GRAPH_H
#define CX_IR_GRAPH_H

#include "base/table.h"
#include "cxla/graph.h"
#include "ir/attribute.h"
#include "ir/op.h"

// Regions and calls nest no deeper, so a pass may recurse into them.
enum { CX_MAX_NESTING = 200 };
// Calls can multiply a small file into more nodes than memory holds.
enum { CX_MAX_OPS = 1 << 24 };

typedef struct cx_node cx_node;
typedef struct cx_region cx_region;

// The definition of a value: a result of a node, or a parameter of a region.
typedef struct {
  cx_shape shape;
  cx_node *node;        // NULL for a parameter.
  int index;            // Among the node's results, or the region's parameters.
  int id;               // Below the graph's def_count: passes index their tables by it.
  const char *sharding; // As the program spelled it, or NULL.
} cx_def;

typedef struct {
  cx_def **items;
  int count;
} cx_defs;

typedef struct {
  cx_region **items;
  int count;
} cx_regions;

// Lists that live to the end of the enclosing block.
#define CX_DEFS(...) ((cx_defs){(cx_def *[]){__VA_ARGS__}, CX_COUNT(((cx_def *[]){__VA_ARGS__}))})
#define CX_REGIONS(...) ((cx_regions){(cx_region *[]){__VA_ARGS__}, CX_COUNT(((cx_region *[]){__VA_ARGS__}))})

// Where an op stands in the text that it was read from, and where that text says it came from.
typedef struct {
  const char *file; // NULL when unknown.
  int line, column;
  const struct cx_origin *origin; // From a loc(...), or NULL.
} cx_location;

typedef struct cx_origin {
  const char *name; // Such as "jit(f)/add", or NULL.
  const char *file; // The innermost frame of the user's source, or NULL.
  int line, column;
} cx_origin;

struct cx_node {
  cx_op op;
  cx_defs operands, results;
  cx_attrs attrs;
  cx_regions regions;
  cx_location location;
  cx_node *previous, *next;
  int id; // That of the first result that it was made with, or else one that no value has.
};

struct cx_region {
  cx_defs parameters;
  cx_node *first, *last;
  cx_defs results; // What its return gives.
};

typedef struct {
  const char *name;
  bool is_public;
  cx_region *body;
  // For each parameter: the result that may take its memory, CX_ANY_RESULT or CX_NOT_DONATED. NULL if none may.
  const int *donations;
} cx_function;

enum { CX_NOT_DONATED = -1, CX_ANY_RESULT = -2 };

struct cx_graph {
  cx_arena arena;
  CX_VECTOR(cx_function *) functions;
  cx_table functions_by_name;
  int def_count;
  _Atomic int owners; // Zero unless it is finished, borrows nothing and is on the heap, as one that was read is.
  struct cx_recorder *recorder; // Only a graph that the public ops build has one: see ops/record.h.
};

#define CX_EACH_NODE(node, region) for (cx_node *node = (region)->first; node; node = node->next)

// NULL when there is no memory. Every other function here raises instead.
cx_graph *cx_graph_allocate(void);
cx_function *cx_graph_add_function(cx_graph *graph, const char *name, bool is_public, cx_region *body);
cx_function *cx_graph_find_function(const cx_graph *graph, const char *name);
// Whether it is only declared. Its body is then one op, which stands for the missing definition.
bool cx_is_external(const cx_function *function);
// The function of that name; with NULL, "main" or the only public one.
const cx_function *cx_graph_entry(const cx_graph *graph, const char *name);

cx_region *cx_region_create(cx_graph *graph, cx_shapes parameters);
void cx_region_set_results(cx_graph *graph, cx_region *region, cx_defs results);

// Verifies a draft (its op, operands, attributes, regions and location), infers its results, and adds a copy of it to
// the end of a region. `declared` is what the program says the results are. It may be empty, unless the op takes
// something from it that its operands do not tell: the shape of a reshape, or the element type of a convert.
cx_node *cx_region_add(cx_graph *graph, cx_region *region, const cx_node *draft, cx_shapes declared);
// The same for a reader: the results are as declared, even where inference knows more of their sizes.
cx_node *cx_region_add_declared(cx_graph *graph, cx_region *region, const cx_node *draft, cx_shapes declared);
// The same without inference, for a node whose results are known to be right.
cx_node *cx_region_add_verified(cx_graph *graph, cx_region *region, const cx_node *draft, cx_shapes results);
// For a node that is in no region.
void cx_region_append(cx_region *region, cx_node *node);
void cx_region_remove(cx_region *region, cx_node *node);

// Raises a message that starts with the node's place and name: "f.mlir:3:8: add: ...".
_Noreturn void cx_node_raise(const cx_node *node, cx_code code, const char *format, ...) CX_PRINTF(3, 4);

static inline cx_def *cx_operand(const cx_node *node, int index) { return node->operands.items[index]; }
static inline cx_def *cx_result(const cx_node *node, int index) { return node->results.items[index]; }
static inline cx_defs cx_defs_slice(cx_defs defs, int first, int count) { return (cx_defs){defs.items + first, count}; }
cx_shapes cx_defs_shapes(cx_arena *arena, cx_defs defs);

// The node that defines a value, if it is this op.
static inline cx_node *cx_producer(const cx_def *def, cx_op op) {
  return def->node && def->node->op == op ? def->node : NULL;
}

// A missing attribute is an empty list, NULL, or `otherwise`.
cx_ints cx_attr_ints(const cx_node *node, cx_attr_key key);
int64_t cx_attr_at(const cx_node *node, cx_attr_key key, int index, int64_t otherwise);
const char *cx_attr_string(const cx_node *node, cx_attr_key key);
const cx_literal *cx_attr_literal(const cx_node *node);

static inline int64_t cx_attr_int(const cx_node *node, cx_attr_key key) { return cx_attr_at(node, key, 0, 0); }

// One dimension of a window, with the defaults filled in. A convolution's `size` is in its kernel's shape, not here.
typedef struct {
  int64_t size, stride, low, high, base_dilation, window_dilation;
} cx_window;

cx_window cx_node_window(const cx_node *node, int dimension);

#endif
