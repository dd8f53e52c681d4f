// A module is loaded, and not started. What is only absent is no fault.
#include "survey.h"

#include <sched.h>
#include <stdio.h>

#include "backend/pjrt/sites.h"
#include "base/isa.h"
#include "base/os/library.h"
#include "base/os/process.h"
#include "base/shape.h"
#include "base/text.h"
#include "runtime/network.h"

void survey_machine(void) {
  printf("%-12s", "loops");
  for (cx_isa isa = 0; isa < CX_ISA_COUNT; isa++)
    if (cx_isa_is_available(isa)) printf(" %s", cx_isa_names[isa]);
  cpu_set_t mask;
  int usable = cx_usable_cpus(), allowed = sched_getaffinity(0, sizeof mask, &mask) ? usable : CPU_COUNT(&mask);
  printf("\n%-12s %d in the affinity mask, ", "CPUs", allowed);
  if (usable < allowed)
    printf("and a cgroup quota of %d\n", usable);
  else
    printf("and no lower quota\n");
  printf("%-12s %s, with swap\n", "memory", cx_bytes_name((double)cx_machine_memory()).string);
}

typedef struct {
  const char *part, *file;
  bool is_ours, is_library;
  const char *fix;
} module;

static const module modules[] = {
    {"MPI", CX_NETWORK_MODULE, true, true, "install libopenmpi-dev, and build cxla with CXLA_MPI on"},
    {"plot", "cxla-plot", true, false, "build cxla with CXLA_PLOT on"},
    {"OpenCL", "libOpenCL.so.1", false, true, "install ocl-icd-libopencl1 and a driver"},
    {"CLBlast", "libclblast.so.1", false, true, "install libclblast1, for quicker products on OpenCL"},
};

static void survey_module(const module *m) {
  char *own = m->is_ours ? cx_find_own_program(m->file) : NULL;
  const char *path = m->is_ours ? own : m->file, *reason = "it is not beside the command or in libexec/cxla";
  if (path && (!m->is_library || cx_library_open(path, &reason)))
    printf("%-12s found\n", m->part);
  else
    printf("%-12s absent (%s): %s\n", m->part, reason, m->fix);
  cx_free(own);
}

// NULL if the folder has no such package.
static const char *version_in(cx_arena *arena, const char *site, const char *package) {
  cx_text pattern = {arena};
  cx_text_printf(&pattern, "%s-[0-9]*.dist-info", package);
  cx_paths found = cx_paths_matching(arena, site, cx_text_string(&pattern));
  const char *version = found.count ? strrchr(found.items[0], '/') + strlen(package) + 2 : NULL;
  return version ? cx_arena_string(arena, version, strlen(version) - strlen(".dist-info")) : NULL;
}

static bool survey_jax(cx_arena *arena) {
  static const char oldest[] = "0.10.2";
  cx_paths sites = cx_python_sites(arena);
  CX_EACH (site, sites) {
    const char *version = version_in(arena, *site, "jax");
    if (!version) continue;
    bool is_too_old = strverscmp(version, oldest) < 0;
    if (is_too_old)
      printf("%-12s FAILED: %s in %s is too old: pip install 'jax>=%s'\n", "JAX", version, *site, oldest);
    else
      printf("%-12s %s in %s%s\n", "JAX", version, *site,
             version_in(arena, *site, "cxla") ? "" : ", without cxla's package: pip install it there");
    return !is_too_old;
  }
  printf("%-12s absent: activate the environment that has it, or pip install jax\n", "JAX");
  return true;
}

bool survey_software(cx_arena *arena) {
  for (int i = 0; i < CX_COUNT(modules); i++) survey_module(&modules[i]);
  return survey_jax(arena);
}
