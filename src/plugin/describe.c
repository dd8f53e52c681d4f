// PJRT's answers about an executable are lists that live as long as it does, so they are all made with it.
#include "format/compile_options.h"
#include "plugin/plugin.h"
#include "runtime/handles.h"

// A program asks for a result in another memory by returning it through an annotation that names the kind.
static PJRT_Memory *memory_of(PJRT_Device *device, const cx_def *value) {
  const cx_node *call = value ? cx_producer(value, CX_OP_CUSTOM_CALL) : NULL;
  if (call && call->operands.count && !strcmp(cx_attr_string(call, CX_ATTR_CALLEE), "Sharding"))
    call = cx_producer(cx_operand(call, 0), CX_OP_CUSTOM_CALL);
  bool is_placed = call && !strcmp(cx_attr_string(call, CX_ATTR_CALLEE), "annotate_device_placement");
  const char *attributes = is_placed ? cx_attr_string(call, CX_ATTR_ARGUMENTS) : NULL;
  for (int i = CX_PJRT_MEMORY_COUNT - 1; attributes && i > 0; i--) // The last kind's name contains the one before.
    if (strstr(attributes, cx_pjrt_memory_kind(&device->memories[i]))) return &device->memories[i];
  return device->memories;
}

// Where the program has tuples, `values` are not one for each shape.
static cx_pjrt_signature describe_side(PJRT_Executable *e, cx_defs values, int count,
                                       cx_shape (*shape_at)(const cx_executable *executable, int index)) {
  cx_arena *arena = &e->arena;
  cx_pjrt_signature side = {count,
                            .types = CX_NEW_ARRAY(arena, PJRT_Buffer_Type, count),
                            .ranks = CX_NEW_ARRAY(arena, size_t, count),
                            .memories = CX_NEW_ARRAY(arena, PJRT_Memory *, count),
                            .memory_kinds = CX_NEW_ARRAY(arena, const char *, count),
                            .memory_kind_sizes = CX_NEW_ARRAY(arena, size_t, count),
                            .layouts = CX_NEW_ARRAY(arena, PJRT_Layouts_MemoryLayout *, count)};
  CX_VECTOR(int64_t) dims = {0};
  for (int i = 0; i < count; i++) {
    cx_shape shape = shape_at(e->executable, i);
    side.types[i] = cx_pjrt_type(shape.dtype);
    side.ranks[i] = shape.rank;
    side.memories[i] = memory_of(e->devices[0], values.count == count ? values.items[i] : NULL);
    side.memory_kinds[i] = cx_pjrt_memory_kind(side.memories[i]);
    side.memory_kind_sizes[i] = strlen(side.memory_kinds[i]);
    side.layouts[i] = cx_pjrt_row_major(shape.rank);
    for (int axis = 0; axis < shape.rank; axis++) CX_PUSH(arena, dims, shape.dims[axis]);
  }
  side.dims = dims.items;
  return side;
}

static PJRT_NamedValue cost(const char *name, double value) {
  return cx_pjrt_named(name, (PJRT_NamedValue){.type = PJRT_NamedValue_kFloat, .float_value = (float)value, 1});
}

static void list_devices(PJRT_Executable *e, cx_assignment assignment) {
  int count = cx_executable_device_count(e->executable);
  e->devices = CX_NEW_ARRAY(&e->arena, PJRT_Device *, count);
  e->places = CX_NEW_ARRAY(&e->arena, PJRT_LogicalDeviceIds, count);
  for (int i = 0; e->device_count < count; i++) {
    PJRT_Device *device = cx_pjrt_find_device(e->client, assignment.device_ids[i]);
    if (device->device != cx_executable_device(e->executable, e->device_count)) continue;
    e->places[e->device_count] = (PJRT_LogicalDeviceIds){i / assignment.partitions, i % assignment.partitions};
    e->devices[e->device_count++] = device;
  }
}

static void describe(void *context) {
  PJRT_Executable *e = context;
  const cx_function *entry = e->executable->source.entry;
  cx_assignment assignment = cx_executable_assignment(e->executable);
  list_devices(e, assignment);
  e->assignment = cx_write_assignment(&e->arena, assignment);
  e->options = cx_write_compile_options(&e->arena, assignment);
  e->name = entry->name;
  e->fingerprint = cx_executable_fingerprint(e->executable);
  e->parameters =
      describe_side(e, entry->body->parameters, cx_executable_parameter_count(e->executable), cx_executable_parameter);
  e->results = describe_side(e, entry->body->results, cx_executable_result_count(e->executable), cx_executable_result);
  cx_pjrt_describe_shardings(e);
  e->costs.size = sizeof e->costs;
  cx_executable_costs(e->executable, &e->costs);
  e->cost_properties[0] = cost("flops", e->costs.flops);
  e->cost_properties[1] = cost("transcendentals", e->costs.transcendentals);
  e->cost_properties[2] = cost("bytes accessed", e->costs.bytes_accessed);
}

cx_status cx_pjrt_describe(PJRT_Executable *executable) { return cx_guard(describe, executable); }
