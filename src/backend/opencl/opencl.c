// The back end's table, the life of its state, and the order of its compile.
#include "backend/opencl/opencl.h"

#include "backend/cpu/cpu.h"
#include "backend/opencl/program.h"
#include "base/memory.h"

typedef struct {
  cx_opencl *opencl;
  const cx_client_options *options;
} start;

static void open_devices(void *context) { cx_cl_open_devices(((start *)context)->opencl, ((start *)context)->options); }

static cx_status create(const cx_client_options *options, cx_timeline *timeline, void **out) {
  cx_opencl *opencl = *out = cx_allocate_zeroed(sizeof *opencl);
  if (!opencl) return cx_out_of_memory();
  const char *colon = strchr(options->device, ':');
  opencl->timeline = timeline;
  CX_TRY(cx_cl_open(colon ? colon + 1 : NULL, &opencl->api));
  CX_TRY(cx_cpu_backend.create(options, NULL, &opencl->cpu));
  return cx_guard(open_devices, &(start){opencl, options});
}

static void destroy(void *state) {
  cx_opencl *opencl = state;
  cx_cl_forget_gemms();
  CX_EACH (device, opencl->devices) cx_cl_close_device(*device);
  if (opencl->cpu) cx_cpu_backend.destroy(opencl->cpu);
  cx_arena_free(&opencl->arena);
  cx_free(opencl);
}

static cx_platform describe(void *state) { return ((cx_opencl *)state)->platform; }

static cx_status allocate(void *state, void *device, int64_t bytes, void **out) {
  (void)state;
  cx_cl_memory *memory;
  cx_status status = cx_cl_allocate(device, bytes, &memory);
  *out = memory;
  return status;
}

static void deallocate(void *state, void *device, void *memory, int64_t bytes) {
  (void)state, (void)device;
  cx_cl_deallocate(memory, bytes);
}

static void measure(void *state, void *device, cx_memory_usage *usage) {
  (void)state;
  *usage = cx_blocks_usage(((cx_cl_device *)device)->blocks);
}

static cx_status evaluate(void *state, const cx_graph *graph, void *const *results) {
  return cx_cpu_backend.evaluate(((cx_opencl *)state)->cpu, graph, results);
}

static void free_program(void *state, cx_program *base) {
  const cx_cl_api *api = &((cx_opencl *)state)->api;
  cx_cl_program *program = (cx_cl_program *)base;
  for (int i = 0; program->kernels && i < program->kernel_count; i++)
    if (program->kernels[i]) api->ReleaseKernel(program->kernels[i]);
  if (program->code) api->ReleaseProgram(program->code);
  CX_EACH (segment, program->segments) cx_cl_deallocate(segment->constants, segment->bytes);
  cx_arena_free(&program->arena);
  cx_free(program->kernels);
  cx_free(program);
}

typedef struct {
  const cx_compilation *compilation;
  cx_cl_program *program;
  cx_passed_graphs graphs;
  cx_arena scratch;
  cx_text source;
} job;

static int most_buffers(const cx_block *block) {
  int64_t most = 0;
  CX_EACH (step, block->steps) {
    CX_EACH (stage, (*step)->stages) most = cx_max(most, stage->bindings.count);
    CX_EACH (inner, (*step)->blocks) most = cx_max(most, most_buffers(inner));
  }
  return (int)most;
}

// Few programs have a kernel with more buffers than a device takes. They are planned again, with smaller ones.
static cx_plan *plan_for_device(job *j, const cx_graph *graph) {
  enum { BUFFERS_PER_NODE = 4 };
  const cx_cl_limits *limits = &j->program->device->limits;
  const cx_compile_options *given = &j->compilation->options;
  cx_plan_options options = {!given->no_fusion, !given->no_folding, CX_MERGE_OFF,
                             .threads = 1,      .workers = 1,       limits->alignment};
  cx_plan *plan = cx_plan_create(&j->scratch, graph, &options);
  if (most_buffers(&plan->body) <= limits->buffers) return plan;
  options.largest_nest = (int)(limits->buffers / BUFFERS_PER_NODE);
  return cx_plan_create(&j->scratch, graph, &options);
}

static void write_source(void *context) {
  job *j = context;
  const cx_graph *graph =
      cx_run_passes(j->compilation, (cx_evaluator){evaluate, j->program->opencl}, &j->graphs, &j->scratch);
  cx_plan *plan = plan_for_device(j, graph);
  j->program->base = cx_program_of_plan(&j->program->arena, plan, cx_main(graph));
  j->source = cx_cl_assemble(j->program, plan, &j->scratch);
  cx_show_plan(j->compilation, plan, &j->scratch);
  cx_show_stage(j->compilation, "source", j->source.bytes);
}

// Saved code spares only the driver's work, which is nearly all.
static cx_status compile_with(void *state, const cx_compilation *compilation, cx_bytes code, cx_program **out) {
  cx_opencl *opencl = state;
  cx_assignment assignment = compilation->options.assignment;
  if (assignment.replicas * assignment.partitions > 1)
    return cx_fail(CX_UNSUPPORTED, "opencl: a program runs on one device, not on %d",
                   assignment.replicas * assignment.partitions);
  job j = {compilation, cx_allocate_zeroed(sizeof *j.program)};
  if (!j.program) return cx_out_of_memory();
  j.program->opencl = opencl;
  j.program->device = opencl->devices.items[assignment.device_ids[0]];
  cx_status status = cx_guard(write_source, &j);
  if (!status) status = cx_cl_build(j.program, &j.source, code);
  cx_passed_graphs_free(&j.graphs);
  cx_arena_free(&j.scratch);
  if (status) free_program(state, &j.program->base);
  *out = status ? NULL : &j.program->base;
  return status;
}

static cx_status compile(void *state, const cx_compilation *compilation, cx_program **out) {
  return compile_with(state, compilation, (cx_bytes){0}, out);
}

const cx_backend cx_opencl_backend = {
    .create = create,
    .destroy = destroy,
    .describe = describe,
    .blocking = &(const cx_blocking_calls){allocate, cx_cl_run, cx_cl_copy},
    .deallocate = deallocate,
    .measure = measure,
    .compile = compile,
    .evaluate = evaluate,
    .free_program = free_program,
    .serialize = cx_cl_serialize,
    .deserialize = compile_with,
};
