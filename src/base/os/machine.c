// Linux knows more than POSIX asks for; each question has a POSIX answer as well.
#include "base/os/machine.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/sysinfo.h>
#endif

void cx_sleep(int64_t duration_ns) {
  struct timespec left = {duration_ns / 1000000000, duration_ns % 1000000000};
  while (nanosleep(&left, &left) && errno == EINTR) continue;
}

int64_t cx_now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * (int64_t)1000000000 + now.tv_nsec;
}

const char *cx_setting(const char *given, const char *variable) {
  const char *value = given ? given : getenv(variable);
  return value && *value ? value : NULL;
}

#ifdef __linux__
// The numbers that a file starts with. One that is missing, or is a word such as "max", is 0.
static void read_numbers(const char *folder, const char *name, int64_t numbers[2]) {
  char path[1024], line[64] = "", *rest;
  snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  if (file && !fgets(line, sizeof line, file)) line[0] = 0;
  if (file) fclose(file);
  numbers[0] = strtoll(line, &rest, 10);
  numbers[1] = strtoll(rest, NULL, 10);
}

static int64_t cpus_within(int64_t cpus, int64_t quota, int64_t period) {
  return quota > 0 && period > 0 ? cx_min(cpus, cx_ceil_div(quota, period)) : cpus;
}

static int64_t apply_cgroup_quota(int64_t cpus) {
  int64_t quota[2], period[2];
  read_numbers("/cpu", "cpu.cfs_quota_us", quota);
  read_numbers("/cpu", "cpu.cfs_period_us", period);
  cpus = cpus_within(cpus, quota[0], period[0]);

  // In version 2, any group from ours up to the root may hold the limit.
  char line[512] = "";
  FILE *file = fopen("/proc/self/cgroup", "re");
  while (file && fgets(line, sizeof line, file) && strncmp(line, "0::", 3) != 0) continue;
  if (file) fclose(file);
  if (strncmp(line, "0::", 3) != 0) return cpus;
  for (char *folder = line + 3, *end = folder + strcspn(folder, "\n"); end; end = strrchr(folder, '/')) {
    *end = 0;
    read_numbers(folder, "cpu.max", quota);
    cpus = cpus_within(cpus, quota[0], quota[1]);
  }
  return cpus;
}
#endif

int cx_usable_cpus(void) {
#ifdef __linux__
  cpu_set_t mask;
  if (!sched_getaffinity(0, sizeof mask, &mask)) return (int)cx_max(apply_cgroup_quota(CPU_COUNT(&mask)), 1);
#endif
  return (int)cx_max(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

static int64_t ask_for_memory(void) {
#ifdef __linux__
  struct sysinfo info;
  if (!sysinfo(&info)) return (int64_t)(info.totalram + info.totalswap) * info.mem_unit;
#endif
  return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

// Every host tensor asks, and the system call would cost more than a small run.
int64_t cx_machine_memory(void) {
  static _Atomic int64_t bytes;
  if (!bytes) bytes = ask_for_memory();
  return bytes;
}

#if defined(__x86_64__)
// The vector unit's register, and above it the x87's, by which the C library rounds what it reads and prints.
static const uint64_t IEEE_MODE = 0x037F00001F80, EXCEPTION_FLAGS = 0x3F;
static uint64_t get_mode(void) {
  uint16_t x87;
  __asm__ volatile("fnstcw %0" : "=m"(x87));
  return (uint64_t)x87 << 32 | (__builtin_ia32_stmxcsr() & ~EXCEPTION_FLAGS);
}
static void set_mode(uint64_t mode) {
  uint16_t x87 = mode >> 32;
  __asm__ volatile("fnclex; fldcw %0" : : "m"(x87)); // A pending exception would trap once it is unmasked.
  __builtin_ia32_ldmxcsr((unsigned)mode);
}
#elif defined(__aarch64__)
enum { IEEE_MODE = 0 };
static uint64_t get_mode(void) {
  uint64_t mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static void set_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#include <fenv.h>
enum { IEEE_MODE = FE_TONEAREST };
static uint64_t get_mode(void) { return fegetround(); }
static void set_mode(uint64_t mode) { fesetround((int)mode); }
#endif

uint64_t cx_float_mode_reset(void) {
  uint64_t mode = get_mode();
  if (mode != IEEE_MODE) set_mode(IEEE_MODE);
  return mode;
}

void cx_float_mode_restore(const uint64_t *mode) {
  if (*mode != IEEE_MODE) set_mode(*mode);
}
