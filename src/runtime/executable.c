// Compiling, and what an executable tells of itself.
#include "base/memory.h"
#include "base/os/machine.h"
#include "ir/detach.h"
#include "ir/digest.h"
#include "ops/export.h"
#include "passes/passes.h"
#include "runtime/handles.h"

static cx_status keep_graph(cx_compilation *source, const cx_compilation *compilation) {
  cx_graph *graph;
  cx_status status = cx_graph_keep(compilation->graph, &graph);
  source->graph = graph;
  if (!status) source->entry = cx_graph_find_function(graph, compilation->entry->name);
  return status;
}

static cx_status create_empty(cx_client *client, const cx_compilation *compilation, bool is_family,
                              cx_executable **out) {
  cx_compile_options options = compilation->options;
  int count = options.assignment.replicas * options.assignment.partitions;
  cx_executable *executable = *out = cx_allocate(sizeof **out + count * (2 * sizeof(cx_device *) + sizeof(int)));
  if (!executable) return cx_out_of_memory();
  options.assignment.device_ids =
      memcpy(executable->devices + 2L * count, options.assignment.device_ids, count * sizeof(int));
  options.entry = options.dump_path = NULL; // They are the caller's strings.
  *executable = (cx_executable){1,
                                cx_client_hold(client),
                                .source = {.options = options, .digest = compilation->digest},
                                .fingerprint = cx_fingerprint(client, compilation),
                                .place_count = count,
                                .places = executable->devices + count};
  for (int i = 0; i < count; i++) {
    cx_device *device = executable->places[i] = cx_device_with_id(client, options.assignment.device_ids[i]);
    if (device->entry.info.is_addressable) executable->devices[executable->device_count++] = device;
  }
  return options.no_saving && !is_family ? CX_OK : keep_graph(&executable->source, compilation);
}

cx_status cx_executable_create(cx_client *client, const cx_compilation *compilation, bool is_family, cx_fill_fn *fill,
                               cx_executable **out) {
  cx_executable *executable;
  cx_status status = create_empty(client, compilation, is_family, &executable);
  if (!status) status = fill(executable, compilation);
  if (status)
    cx_executable_release(executable);
  else
    *out = executable;
  return status;
}

cx_status cx_compile_static(cx_client *client, const cx_compilation *compilation, cx_executable **out) {
  cx_fill_fn *fill = compilation->options.assignment.partitions > 1 ? cx_obtain_partitioned_program : cx_obtain_program;
  return cx_executable_create(client, compilation, false, fill, out);
}

typedef struct {
  cx_compilation compilation;
  cx_values results;
  const cx_client *client;
  cx_graph exported;
  cx_arena scratch;
} preparation;

static void prepare(void *context) {
  preparation *p = context;
  cx_compilation *compilation = &p->compilation;
  compilation->graph = cx_export(compilation->graph, p->results, &p->exported);
  compilation->options.dump_path = cx_setting(compilation->options.dump_path, "CXLA_DUMP");
  cx_settle_assignment(p->client, &p->exported.arena, &compilation->options.assignment);
  cx_number_dump(compilation);
  cx_show_graph(compilation, "input", compilation->graph, &p->scratch);
  compilation->entry = cx_graph_entry(compilation->graph, compilation->options.entry);
  if (cx_digests_equal(compilation->digest, (cx_digest){0})) // A saved executable may have brought one.
    compilation->digest = cx_digest_graph(compilation->graph, compilation->entry, &p->scratch);
}

// A family stays out of the cache, where it could grow. Saved code is not passed over for what may have none.
static cx_status find_or_compile(cx_client *client, const cx_compilation *compilation, cx_executable **out) {
  bool is_cached = !compilation->options.no_saving && !cx_wants_stages(compilation);
  if (is_cached && !compilation->codes.size)
    *out = cx_recent_find(&client->recent, cx_fingerprint(client, compilation));
  client->memory_hits += *out != NULL;
  if (*out) return CX_OK;
  CX_TRY((cx_needs_refinement(compilation->graph) ? cx_compile_dynamic : cx_compile_static)(client, compilation, out));
  if (is_cached && !(*out)->family && !(*out)->program->has_state) cx_recent_add(&client->recent, *out);
  return CX_OK;
}

cx_status cx_perform_compilation(cx_client *client, const cx_compilation *compilation, cx_values results,
                                 cx_executable **out) {
  preparation p = {*compilation, results, client};
  cx_status status = cx_guard(prepare, &p);
  cx_arena_free(&p.scratch);
  if (!status) status = find_or_compile(client, &p.compilation, out);
  cx_arena_free(&p.exported.arena);
  return status;
}

cx_status cx_compile(cx_client *client, const cx_graph *graph, cx_values results, const cx_compile_options *options,
                     cx_executable **out) {
  CX_CLEAR_OUT(out);
  CX_GIVEN(client, "the client");
  cx_compilation compilation = {graph};
  CX_TRY(cx_accept_options(&compilation.options, sizeof compilation.options, options));
  return cx_perform_compilation(client, &compilation, results, out);
}

void cx_executable_release(cx_executable *executable) {
  if (!executable || --executable->references) return;
  cx_client *client = executable->client;
  if (executable->family)
    cx_family_free(executable->family);
  else if (executable->program)
    client->backend->free_program(client->state, executable->program);
  cx_graph_free((cx_graph *)executable->source.graph);
  cx_arena_free(&executable->arena);
  cx_free(executable);
  cx_client_drop(client);
}

cx_status cx_check_argument_count(int expected, int found) {
  if (found == expected) return CX_OK;
  return cx_fail(CX_INVALID_ARGUMENT, "expected %d argument%s, found %d", expected, expected == 1 ? "" : "s", found);
}

cx_status cx_refuse_argument(int index, cx_shape expected, cx_shape found) {
  return cx_fail(CX_INVALID_ARGUMENT, "argument %d: expected %s, found %s", index, cx_shape_name(expected).string,
                 cx_shape_name(found).string);
}

static cx_shape shape_at(cx_shapes shapes, int index) {
  return index >= 0 && index < shapes.count ? shapes.items[index] : (cx_shape){CX_TOKEN};
}

static const cx_program *program_of(const cx_executable *executable) {
  static const cx_program nothing;
  return executable ? executable->program : &nothing;
}

int cx_executable_parameter_count(const cx_executable *executable) { return program_of(executable)->parameters.count; }
int cx_executable_result_count(const cx_executable *executable) { return program_of(executable)->results.count; }

cx_shape cx_executable_parameter(const cx_executable *executable, int index) {
  return shape_at(program_of(executable)->parameters, index);
}

cx_shape cx_executable_result(const cx_executable *executable, int index) {
  return shape_at(program_of(executable)->results, index);
}

cx_assignment cx_executable_assignment(const cx_executable *executable) {
  return executable ? executable->source.options.assignment : (cx_assignment){0};
}

int cx_executable_device_count(const cx_executable *executable) { return executable ? executable->device_count : 0; }

cx_device *cx_executable_device(const cx_executable *executable, int index) {
  return index >= 0 && index < cx_executable_device_count(executable) ? executable->devices[index] : NULL;
}

bool cx_executable_donates(const cx_executable *executable, int index) {
  return index >= 0 && index < program_of(executable)->parameters.count && executable->program->donations[index] >= 0;
}

void cx_executable_costs(const cx_executable *executable, cx_costs *out) {
  if (out) cx_copy_report(out, &program_of(executable)->costs, sizeof(cx_costs));
}
