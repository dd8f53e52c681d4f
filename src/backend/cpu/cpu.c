// The back end's settings, its memory, and the order of its compile.
#include "backend/cpu/cpu.h"

#include <stdio.h>

#include "backend/cpu/program.h"
#include "base/memory.h"
#include "base/os/machine.h"

enum { CACHE_BYTES = 256 << 10 }; // Half of a small level 2 cache.

// cx_jit_mode and cx_merging both follow this order.
static cx_status choose_mode(const char *given, const char *variable, int *out) {
  static const char *const names[] = {"auto", "off", "always"};
  const char *name = cx_setting(given, variable);
  for (*out = 0; *out < CX_COUNT(names); ++*out)
    if (!name || !strcmp(name, names[*out])) return CX_OK;
  return cx_fail(CX_INVALID_ARGUMENT, "%s: expected auto, off or always, found '%s'", variable, name);
}

static void free_devices(cx_cpu *cpu) {
  for (; cpu->device_count; cpu->device_count--) cx_blocks_free(cpu->devices[cpu->device_count - 1].handle);
  cx_free(cpu->devices);
}

// They stand in a line, host by host. Those of a host share all but their memory and their queues.
static cx_status list_devices(cx_cpu *cpu, const int *counts, int host_count) {
  int total = 0;
  for (int host = 0; host < host_count; host++) total += counts[host];
  free_devices(cpu);
  cpu->devices = cx_allocate_zeroed(total * (sizeof *cpu->devices + sizeof(int64_t)));
  if (!cpu->devices) return cx_out_of_memory();
  int64_t *coordinates = (int64_t *)(cpu->devices + total);
  for (int host = 0; host < host_count; host++) {
    for (int i = 0; i < counts[host]; i++) {
      int id = cpu->device_count;
      cx_blocks *blocks = NULL;
      if (host == cpu->host) CX_TRY(cx_blocks_create(NULL, &blocks));
      coordinates[id] = id;
      cx_device_info info = {.id = id, host, blocks != NULL, blocks ? i : -1, "cpu", {coordinates + id, 1}};
      cpu->devices[cpu->device_count++] = (cx_device_entry){info, blocks ? cpu->description : "remote", blocks};
    }
  }
  return CX_OK;
}

static cx_status spread(void *state, const cx_hosts *hosts) {
  cx_cpu *cpu = state;
  cpu->host = hosts->facts.own;
  return list_devices(cpu, hosts->device_counts, hosts->facts.count);
}

static cx_status create(const cx_client_options *options, cx_timeline *timeline, void **out) {
  cx_cpu *cpu = *out = cx_allocate_zeroed(sizeof *cpu);
  if (!cpu) return cx_out_of_memory();
  cpu->timeline = timeline;
  int mode, merging;
  CX_TRY(cx_status_prefix(cx_isa_choose(cx_setting(options->isa, "CXLA_ISA"), &cpu->isa), "CXLA_ISA: "));
  cpu->threads = options->threads ? options->threads : (int)cx_min(cx_usable_cpus(), CX_MAX_THREADS);
  CX_TRY(choose_mode(options->jit, "CXLA_JIT", &mode));
  CX_TRY(choose_mode(options->merge, "CXLA_MERGE", &merging));
  cpu->merging = merging;
  snprintf(cpu->description, sizeof cpu->description, "%s, %d thread%s", cx_isa_names[cpu->isa], cpu->threads,
           cpu->threads == 1 ? "" : "s");
  CX_TRY(cx_pool_create(cpu->threads, &cpu->pool));
  CX_TRY(list_devices(cpu, &(int){options->cpu_devices ? options->cpu_devices : 1}, 1));
  return cx_tiers_create(cpu->isa, mode, cx_setting(options->helper, "CXLA_HELPER"), &cpu->tiers);
}

static void destroy(void *state) {
  cx_cpu *cpu = state;
  if (cpu->tiers) cx_tiers_free(cpu->tiers);
  free_devices(cpu);
  cx_pool_free(cpu->pool);
  cx_free(cpu);
}

static cx_platform describe(void *state) {
  const cx_cpu *cpu = state;
  return (cx_platform){{.name = "cpu", .version = "cxla " CX_VERSION, cpu->host},
                       cpu->devices,
                       cpu->device_count,
                       cx_isa_names[cpu->isa]};
}

static void count(void *state, cx_counters *counters) {
  cx_cpu *cpu = state;
  counters->interpreted_calls = cpu->interpreted_calls;
  counters->native_calls = cpu->native_calls;
  cx_tiers_count(cpu->tiers, counters);
}

static cx_status allocate(void *state, void *device, int64_t bytes, void **out) {
  (void)state;
  *out = cx_blocks_take(device, bytes);
  return *out ? CX_OK : cx_out_of_memory();
}

static void deallocate(void *state, void *device, void *memory, int64_t bytes) {
  (void)state;
  cx_blocks_return(device, memory, bytes);
}

static void measure(void *state, void *device, cx_memory_usage *usage) {
  (void)state;
  *usage = cx_blocks_usage(device);
}

// One compile, or the evaluation of one constant during it.
typedef struct {
  cx_cpu *cpu;
  const cx_compilation *compilation; // NULL for an evaluation.
  const cx_graph *graph;
  cx_passed_graphs graphs;
  cx_arena scratch;
  int tuned_threads;
  cx_cpu_program *program;
} job;

static void plan_and_assemble(void *context) {
  job *j = context;
  cx_compile_options given = j->compilation ? j->compilation->options : (cx_compile_options){0};
  cx_plan_options options = {!given.no_fusion, !given.no_folding, j->cpu->merging,
                             j->tuned_threads, CACHE_BYTES,       j->compilation ? j->cpu->threads : 1};
  cx_plan *plan = cx_plan_create(&j->scratch, j->graph, &options);
  if (j->compilation) cx_show_plan(j->compilation, plan, &j->scratch);
  j->program = cx_allocate_zeroed(sizeof *j->program);
  if (!j->program) cx_raise_status(cx_out_of_memory());
  j->program->tuned_threads = j->tuned_threads;
  cx_cpu_assemble(j->cpu, cx_main(j->graph), plan, !j->compilation, &j->scratch, j->program);
}

static cx_status finish(job *j, cx_status status) {
  cx_passed_graphs_free(&j->graphs);
  cx_arena_free(&j->scratch);
  if (status) cx_cpu_program_free(j->program);
  return status;
}

static cx_status evaluate(void *state, const cx_graph *graph, void *const *results) {
  static const atomic_bool never;
  job j = {state, NULL, graph, .tuned_threads = 1};
  CX_TRY(finish(&j, cx_guard(plan_and_assemble, &j)));
  cx_status status = cx_cpu_run(state, &(cx_run){&j.program->base, (void **)results, &(cx_run_options){0}, &never});
  cx_cpu_program_free(j.program);
  return status;
}

static void run_passes(void *context) {
  job *j = context;
  j->graph = cx_run_passes(j->compilation, (cx_evaluator){evaluate, j->cpu}, &j->graphs, &j->scratch);
  plan_and_assemble(j);
}

cx_status cx_cpu_compile(cx_cpu *cpu, const cx_compilation *compilation, int tuned_threads, cx_cpu_program **out) {
  job j = {cpu, compilation, .tuned_threads = tuned_threads};
  cx_status status = finish(&j, cx_guard(run_passes, &j));
  *out = status ? NULL : j.program;
  return status;
}

static cx_status compile(void *state, const cx_compilation *compilation, cx_program **out) {
  cx_cpu_program *program;
  CX_TRY(cx_cpu_compile(state, compilation, ((cx_cpu *)state)->threads, &program));
  *out = &program->base;
  return CX_OK;
}

static void use_store(void *state, cx_store *store) { cx_tiers_use_store(((cx_cpu *)state)->tiers, store); }

static void free_program(void *state, cx_program *program) {
  (void)state;
  cx_cpu_program_free((cx_cpu_program *)program);
}

static cx_status run(void *state, const cx_run *request) {
  CX_USE_IEEE_MODE();
  return cx_cpu_run(state, request);
}

const cx_backend cx_cpu_backend = {
    .create = create,
    .destroy = destroy,
    .describe = describe,
    .spread = spread,
    .count = count,
    .blocking = &(const cx_blocking_calls){allocate, run},
    .deallocate = deallocate,
    .measure = measure,
    .compile = compile,
    .evaluate = evaluate,
    .free_program = free_program,
    .serialize = cx_cpu_serialize,
    .deserialize = cx_cpu_deserialize,
    .use_store = use_store,
};
