// One pass through a model's function. It serves each name from the variables or, while the model is being made, takes
// note of it. Every answer is a new handle, so it may be asked for within a body and again after that has ended.
#include "cxla/autodiff.h"
#include "cxla/random.h"
#include "cxla/system.h"
#include "nn/layer.h"
#include "nn/model.h"

enum { PATH_SIZE = 256 };

struct cx_net {
  cx_model *model;
  cx_graph *graph;
  cx_value x, variables, key;
  bool is_training, is_discovering;
  int key_count;
  // The open blocks, each with a slash after it, and then the name that was given last.
  char path[PATH_SIZE];
  int starts[PATH_SIZE / 2 + 1], depth; // Where a name goes in `path`, at each depth.
  // The first mistake, after which blocks do nothing. It is no value, as that would not outlive a body.
  cx_status failure;
};

// Fails the pass, even if the function drops the value.
static cx_value fail(cx_net *net, cx_value failed) {
  if (!net->failure) net->failure = cx_value_status(failed);
  return failed;
}

#define MISTAKE(net, ...) fail(net, cx_value_fail((net)->x, __VA_ARGS__))

static cx_value first_failure(const cx_net *net) {
  return net ? cx_value_from_status(net->x, cx_status_copy(net->failure)) : (cx_value){0};
}

static bool succeeds(cx_net *net, cx_status status) {
  if (status) fail(net, cx_value_from_status(net->x, status));
  return !status;
}

// Puts a name at the end of the path, and tells whether the pass goes on.
static bool spell(cx_net *net, const char *name) {
  if (!net || net->failure) return false;
  int start = net->starts[net->depth];
  if (!name || !*name)
    MISTAKE(net, "the name of a layer or a tensor is %s", name ? "empty" : "NULL");
  else if (start + strlen(name) + 1 >= PATH_SIZE)
    MISTAKE(net, "with its blocks, the name %s is longer than %d bytes", name, PATH_SIZE - 2);
  else
    memcpy(net->path + start, name, strlen(name) + 1);
  return !net->failure;
}

// The entry at the path, which discovery makes from `draft` if there is none.
static cx_model_entry *find_or_add(cx_net *net, cx_model_entry draft) {
  cx_model_entry *entry = cx_model_entry_named(net->model, net->path, draft.kind == CX_ENTRY_BLOCK);
  draft.name = net->path;
  if (!entry && net->is_discovering) succeeds(net, cx_model_add_entry(net->model, draft, &entry));
  return entry;
}

void cx_block_begin(cx_net *net, const char *name) {
  if (!spell(net, name)) return;
  if (net->is_discovering) find_or_add(net, (cx_model_entry){CX_ENTRY_BLOCK, .shape = {CX_TOKEN}});
  int end = (int)strlen(net->path);
  net->path[end] = '/';
  net->starts[++net->depth] = end + 1;
  cx_name_begin(net->graph, name);
}

// Leaves the block's name as the path.
static void close_block(cx_net *net) {
  net->path[net->starts[net->depth--] - 1] = '\0';
  cx_name_end(net->graph);
}

void cx_block_end(cx_net *net) {
  if (!net || net->failure) return;
  if (net->depth)
    close_block(net);
  else
    MISTAKE(net, "a block ends, but none has begun");
}

cx_value cx_block_return(cx_net *net, cx_value output) {
  CX_REQUIRE(net, output, "the net is NULL");
  cx_block_end(net);
  if (net->failure || !net->is_discovering) return output;
  cx_model_entry *block = cx_model_entry_named(net->model, net->path, true);
  if (block->shape.dtype == CX_TOKEN)
    succeeds(net, cx_model_keep_shape(net->model, cx_value_shape(output), &block->shape));
  return output;
}

static cx_value last_update(cx_net *net, const cx_model_entry *state) {
  if (cx_value_graph(state->update)) return state->update;
  return MISTAKE(net, "the state %s was updated within a body, such as a scan's, which the new value cannot leave",
                 state->name);
}

static bool is_tensor_shape(cx_shape shape) {
  for (int i = 0; i < shape.rank; i++)
    if (shape.dims[i] < 0) return false;
  return cx_dtype_kind(shape.dtype) & CX_KIND_ANY;
}

static cx_value serve(cx_net *net, const char *name, cx_model_entry wanted) {
  if (!spell(net, name)) return first_failure(net);
  cx_value stand_in = net->is_discovering ? cx_parameter(net->graph, wanted.shape) : net->x;
  if (cx_has_failed(stand_in)) return fail(net, stand_in);
  const char *kind = cx_entry_kind_name(wanted.kind);
  if (!is_tensor_shape(wanted.shape))
    return MISTAKE(net, "the %s %s must be a tensor of known sizes, not %s", kind, net->path,
                   cx_shape_name(wanted.shape).string);
  const cx_model_entry *tensor = find_or_add(net, wanted);
  if (net->failure) return first_failure(net);
  if (!tensor)
    return MISTAKE(net, "the model has no %s %s: it was not asked for when the model was made", kind, net->path);
  if (tensor->kind != wanted.kind || !cx_shape_equal(tensor->shape, wanted.shape))
    return MISTAKE(net, "the %s %s is %s, but is now asked for as a %s of %s", cx_entry_kind_name(tensor->kind),
                   tensor->name, cx_shape_name(tensor->shape).string, kind, cx_shape_name(wanted.shape).string);
  if (tensor->is_updated) return last_update(net, tensor);
  return net->is_discovering ? stand_in : cx_variable_of(net->variables, tensor);
}

cx_value cx_weight(cx_net *net, const char *name, cx_shape shape, cx_initializer initializer) {
  return serve(net, name, (cx_model_entry){CX_ENTRY_WEIGHT, .shape = shape, .initializer = initializer});
}

cx_value cx_state(cx_net *net, const char *name, cx_shape shape, cx_initializer initializer) {
  return serve(net, name, (cx_model_entry){CX_ENTRY_STATE, .shape = shape, .initializer = initializer});
}

void cx_state_update(cx_net *net, const char *name, cx_value value) {
  if (!spell(net, name) || !succeeds(net, cx_value_status(value))) return;
  cx_model_entry *state = cx_model_entry_named(net->model, net->path, false);
  if (!state || state->kind != CX_ENTRY_STATE) {
    MISTAKE(net, "there is no state %s to update: ask for it with cx_state first", net->path);
  } else if (!cx_shape_equal(cx_value_shape(value), state->shape)) {
    MISTAKE(net, "the state %s is %s, and cannot become %s", state->name, cx_shape_name(state->shape).string,
            CX_SHAPE_TEXT(value));
  } else {
    if (state->is_updated) last_update(net, state); // An update that was lost must not be hidden by this one.
    state->update = cx_stop_gradient(value);        // Being new, this handle goes stale if a body is open.
    state->is_updated = true;
  }
}

bool cx_is_training(const cx_net *net) { return net && net->is_training; }

cx_value cx_next_key(cx_net *net) {
  if (!net) return (cx_value){0};
  cx_value key = net->is_training ? net->key : cx_random_key(net->graph, net->model->seed);
  return cx_random_fold_in(key, cx_scalar(net->graph, CX_U32, net->key_count++));
}

// Calls the function, and checks what it has left behind.
static cx_value call_forward(cx_net *net) {
  CX_USE_IEEE_MODE();
  cx_model *model = net->model;
  for (int i = 0; i < model->entry_count; i++) model->entries[i].is_updated = false;
  cx_value output = model->forward(net, net->x, model->context);
  succeeds(net, cx_value_status(output));
  if (net->depth && !net->failure) MISTAKE(net, "the block %.*s has no end", net->starts[net->depth] - 1, net->path);
  while (net->depth) close_block(net);
  for (int i = 0; i < model->entry_count; i++)
    if (model->entries[i].is_updated) last_update(net, &model->entries[i]);
  return net->failure ? cx_value_from_status(net->x, net->failure) : output;
}

cx_status cx_model_discover(cx_model *model, bool is_training) {
  cx_graph *graph = cx_graph_create("model");
  cx_net net = {model,
                graph,
                cx_parameter(graph, model->input),
                .key = cx_random_key(graph, 0),
                .is_training = is_training,
                .is_discovering = true};
  cx_value output = cx_has_failed(net.x) ? net.x : call_forward(&net);
  cx_status status = cx_graph_status(graph);
  if (!status) status = cx_model_keep_shape(model, cx_value_shape(output), &model->output);
  cx_graph_free(graph);
  return status;
}

static cx_value next_state(cx_value old, void *context) {
  cx_model_entry *const **remaining = context;
  const cx_model_entry *state = *(*remaining)++;
  return state->is_updated ? state->update : old;
}

static cx_value pass(cx_net net) {
  cx_model *model = net.model;
  cx_value both = cx_pair(cx_check_variables(model, net.variables), net.x);
  if (cx_has_failed(both)) return both;
  net.graph = cx_value_graph(both);
  cx_value output = call_forward(&net);
  cx_model_entry *const *states = model->tensors + model->weight_count;
  return cx_pair(output, cx_tree_map(cx_at(net.variables, 1), next_state, &states));
}

cx_value cx_model_train_pass(cx_model *model, cx_value variables, cx_value x, cx_value key) {
  return pass((cx_net){model, .x = x, .variables = variables, .key = key, .is_training = true});
}

cx_value cx_model_test_pass(cx_model *model, cx_value variables, cx_value x) {
  return pass((cx_net){model, .x = x, .variables = variables});
}
