// A client is a platform that has been started, and its devices. docs/devices.md lists the platforms.
#ifndef CXLA_CLIENT_H
#define CXLA_CLIENT_H

#include "cxla/tensor.h"

typedef struct cx_client cx_client;
typedef struct cx_device cx_device; // Lives as long as its client, and so does all that is said of it.

// A field left at zero takes its value from the environment variable beside it.
typedef struct {
  size_t size;            // sizeof(cx_client_options)
  const char *device;     // CXLA_DEVICE: "cpu" (default), "opencl", "cuda", "rocm", "xpu", "tpu", "pjrt:PATH", "auto"
  int threads;            // CXLA_THREADS: by default, what the affinity mask and the cgroup quota allow
  const char *isa;        // CXLA_ISA: "portable", "avx2", "avx512" or "neon"; by default the best of this CPU
  const char *jit;        // CXLA_JIT: native code when a kernel is hot ("auto"), never ("off") or at once ("always")
  const char *helper;     // CXLA_HELPER: the path of cxla-codegen; by default it is found beside the library
  const char *trace_path; // CXLA_TRACE: a timeline for Perfetto, complete once the client is released
  const char *cache_path; // CXLA_CACHE: a folder where processes share what they compile; by default there is none
  int64_t cache_limit;    // CXLA_CACHE_LIMIT: the most bytes that it holds; by default 1 GiB
  bool no_cache;          // Use neither that cache nor the one in memory.

  int max_in_flight;       // CXLA_MAX_IN_FLIGHT: how many runs a device may have that are started and not done
  cx_dims visible_devices; // CXLA_VISIBLE_DEVICES: which of this host's devices to use, by hardware id: "0,2"

  // For accelerators.
  double memory_fraction;     // CXLA_MEMORY_FRACTION: the share of a GPU's memory that may be used, up to 1
  bool preallocate;           // CXLA_PREALLOCATE: take that share at the start ("1"), not as it is needed ("0")
  double start_timeout;       // CXLA_START_TIMEOUT: for how many seconds to retry a start that is "unavailable"
  const char *plugin_options; // CXLA_PLUGIN_OPTIONS: the plugin's own, as "name=value,name=value"
  const char *merge;          // CXLA_MERGE: tile groups and strands where they pay ("auto"), "off" or "always"
  // CXLA_TOPOLOGY: devices that this machine need not have, such as "v5e:2x2" for "tpu". The client then stands for the
  // first of their hosts, and only compiles and saves.
  const char *topology;

  int cpu_devices; // CXLA_CPU_DEVICES: how many devices "cpu" has, from 1 (default) to 256. They share the threads.
  // CXLA_MPI: whether "cpu" joins the other processes of an MPI job, which must all make their clients in the same
  // order: under mpirun ("auto"), "off" or "always".
  const char *mpi;
  double
      peer_timeout; // CXLA_PEER_TIMEOUT: for how many seconds a run waits for a word from other hosts; by default 600
} cx_client_options;

// `options` may be NULL.
CX_API CX_MUST_USE cx_status cx_client_create(const cx_client_options *options, cx_client **out);
CX_API cx_client *cx_client_retain(cx_client *client);
CX_API void cx_client_release(cx_client *client);

typedef struct {
  size_t size;             // sizeof(cx_platform_info), set by the caller
  const char *device;      // The name that the client was made from. For "auto", the one that it took.
  const char *passed_over; // Why "auto" did not take a better one whose hardware is here, or "".
  const char *name, *version;
  int process_index;
  const char *plugin_path; // NULL without a plugin, and then the versions are zero.
  int pjrt_version[2], stablehlo_version[3];
} cx_platform_info;

CX_API void cx_client_platform(const cx_client *client, cx_platform_info *out);

// The devices that this process can use come first, and cx_client_device_count counts those. Other hosts' follow.
CX_API int cx_client_device_count(const cx_client *client);
CX_API int cx_client_global_device_count(const cx_client *client);
CX_API cx_device *cx_client_device(const cx_client *client, int index);
CX_API CX_MUST_USE cx_status cx_client_find_device(const cx_client *client, int id, cx_device **out);

typedef struct {
  size_t size; // sizeof(cx_device_info), set by the caller
  int id;      // Unique among all hosts' devices.
  int process_index;
  bool is_addressable; // Whether this process can use it.
  int hardware_id;     // Its number on its host, or -1.
  const char *kind;    // Such as "cpu" or "TPU v4".
  cx_dims coordinates; // Of its chip. Empty where the platform has none.
  int core;            // On that chip.
} cx_device_info;

CX_API void cx_device_describe(const cx_device *device, cx_device_info *out);
// Such as "cpu:0", and "avx512, 8 threads".
CX_API const char *cx_device_name(const cx_device *device);
CX_API const char *cx_device_description(const cx_device *device);

// Where a program runs: partition p of replica r is on the device with the id `device_ids[r * partitions + p]`.
typedef struct {
  int replicas, partitions;
  const int *device_ids;
} cx_assignment;

// Fills in `replicas * partitions` ids. They are of this host's devices, if it has enough.
CX_API CX_MUST_USE cx_status cx_client_default_assignment(const cx_client *client, int replicas, int partitions,
                                                          int *out_device_ids);

// What a client has done so far.
typedef struct {
  size_t size; // sizeof(cx_counters), set by the caller
  uint64_t compiles;
  uint64_t runs;
  uint64_t interpreted_calls; // Calls of a kernel on a box, by the tier that served them.
  uint64_t native_calls;
  uint64_t native_kernels;  // Kernels that the helper compiled.
  uint64_t helper_starts;   // The helper exits when idle, and starts again on need.
  uint64_t helper_failures; // It was missing, died or refused a kernel, and the interpreter carried on.
  uint64_t loaded_kernels;  // Native without the helper: from a saved executable, or from the cache on disk.
  uint64_t memory_hits;     // Compiles that the cache in memory spared.
  uint64_t disk_hits, disk_writes;
  uint64_t disk_failures;      // Entries that were damaged, or could not be written.
  uint64_t uploads, downloads; // Buffers that were copied from the host, and to it.
} cx_counters;

CX_API void cx_client_counters(const cx_client *client, cx_counters *out);

// A device's memory for buffers and for the temporary values of runs, in bytes. What a plugin does not tell is zero.
typedef struct {
  size_t size; // sizeof(cx_memory_usage), set by the caller
  int64_t in_use, peak, largest_allocation;
  int64_t allocations; // How many there have been.
  int64_t spare;       // Free, and kept for reuse.
  int64_t limit;
} cx_memory_usage;

CX_API void cx_device_memory_usage(const cx_device *device, cx_memory_usage *out);

#endif
