// A checksum would stop nearly every input at the door, so the targets of sealed and zipped files add a right one.
#include "targets.h"

#include <stdlib.h>

#include "base/os/machine.h"
#include "base/shape.h"
#include "cxla/cxla.h"
#include "cxla/nn.h"
#include "format/compile_options.h"
#include "format/seal.h"

enum { DEVICES = 4, MOST_TENSORS = 256, MOST_BYTES = 4 << 20, MOST_FLOPS = 1 << 22, PATIENCE_NS = 50000000 };

static cx_client *client(void) {
  static cx_client *shared;
  const cx_client_options options = {sizeof options, "cpu", 1, .jit = "off", .no_cache = true, .cpu_devices = DEVICES};
  if (!shared && cx_client_create(&options, &shared)) abort();
  return shared;
}

static void put_file(const char *path, const char *bytes, size_t size) {
  FILE *file = fopen(path, "wb");
  if (!file || (size && !fwrite(bytes, size, 1, file)) || fclose(file)) abort();
}

// Programs

static bool is_quick(const cx_executable *executable) {
  cx_costs costs = {sizeof costs};
  cx_executable_costs(executable, &costs);
  int tensors = cx_executable_parameter_count(executable) + cx_executable_result_count(executable);
  return tensors * cx_executable_device_count(executable) <= MOST_TENSORS &&
         costs.flops + costs.transcendentals + costs.bytes_accessed <= MOST_FLOPS &&
         (double)costs.argument_bytes + (double)costs.result_bytes + (double)costs.temporary_bytes <= MOST_BYTES;
}

// Unknown sizes become 2, and the elements are small numbers, which every type can hold.
static cx_status make_argument(cx_device *device, cx_shape shape, cx_buffer **out) {
  int64_t dims[CX_MAX_RANK];
  for (int i = 0; i < shape.rank; i++) dims[i] = shape.dims[i] == CX_DYNAMIC ? 2 : shape.dims[i];
  shape.dims = dims;
  CX_TRY(cx_shape_check(shape));
  if (cx_shape_bytes(shape) > MOST_BYTES) return cx_out_of_memory();
  CX_TRY(cx_buffer_create(device, shape, out));
  char *bytes;
  CX_TRY(cx_buffer_map(*out, (void **)&bytes));
  for (int64_t i = 0; i < cx_shape_bytes(shape); i++) bytes[i] = (char)(i % 24 == 0);
  cx_buffer_unmap(*out);
  return CX_OK;
}

// A loop may have no end.
static cx_status run_briefly(cx_executable *executable, cx_buffer **arguments, int count) {
  cx_buffer *results[MOST_TENSORS];
  cx_event *done;
  CX_TRY(cx_execute(executable, arguments, count, NULL, results, &done));
  for (int64_t end = cx_now_ns() + PATIENCE_NS; !cx_event_is_done(done) && cx_now_ns() < end;) cx_sleep(20000);
  cx_event_cancel(done);
  cx_status status = cx_event_wait(done);
  for (int i = 0; i < cx_executable_result_count(executable) * cx_executable_device_count(executable); i++)
    cx_buffer_release(results[i]);
  cx_event_release(done);
  return status;
}

// Takes the executable.
static cx_status run(cx_executable *executable) {
  cx_buffer *arguments[MOST_TENSORS] = {0};
  cx_shape shapes[MOST_TENSORS];
  cx_executable *sized = NULL;
  int each = cx_executable_parameter_count(executable), count = each * cx_executable_device_count(executable);
  cx_status status = is_quick(executable) ? CX_OK : cx_out_of_memory();
  for (int i = 0; i < count && !status; i++) {
    status = make_argument(cx_executable_device(executable, i / each), cx_executable_parameter(executable, i % each),
                           &arguments[i]);
    shapes[i] = cx_buffer_shape(arguments[i]);
  }
  if (!status) status = cx_executable_specialize(executable, shapes, each, &sized);
  if (!status && is_quick(sized)) status = run_briefly(sized, arguments, count);
  for (int i = 0; i < MOST_TENSORS; i++) cx_buffer_release(arguments[i]);
  cx_executable_release(sized);
  cx_executable_release(executable);
  return status;
}

static cx_status compile_and_run(const cx_graph *graph, cx_values results, cx_assignment assignment) {
  cx_executable *executable;
  CX_TRY(cx_compile(client(), graph, results, CX_OPTIONS(cx_compile_options, .assignment = assignment), &executable));
  return run(executable);
}

static cx_status run_program(const char *bytes, size_t size, cx_assignment assignment) {
  cx_graph *graph;
  char *text = NULL;
  CX_TRY(cx_graph_parse(bytes, size, "input", &graph));
  cx_status status = cx_graph_print(graph, CX_NO_VALUES, &text);
  if (!status) status = compile_and_run(graph, CX_NO_VALUES, assignment);
  cx_text_free(text);
  cx_graph_free(graph);
  return status;
}

static cx_status try_program(const char *bytes, size_t size) {
  bool has_replicas = memmem(bytes, size, "replica", 7), has_mesh = memmem(bytes, size, "sdy", 3);
  return run_program(bytes, size, (cx_assignment){has_replicas && !has_mesh ? 2 : 1, has_mesh ? DEVICES : 1});
}

static cx_status accept_override(cx_protobuf name) {
  return name.size && !name.bytes[name.size - 1] ? cx_out_of_memory() : CX_OK;
}

static cx_status try_compile_options(const char *bytes, size_t size) {
  static const char program[] = "func.func @main() -> tensor<ui32> {\n"
                                "  %0 = stablehlo.replica_id : tensor<ui32>\n"
                                "  return %0 : tensor<ui32>\n"
                                "}";
  cx_protobuf options = {(const uint8_t *)bytes, size};
  cx_assignment assignment = {0};
  int ids[DEVICES];
  CX_TRY(cx_each_override(options, accept_override));
  CX_TRY(cx_read_assignment(options, ids, DEVICES, &assignment));
  return run_program(program, strlen(program), assignment);
}

// Its native code is trusted, and with the JIT off it is not loaded.
static cx_status try_executable(const char *bytes, size_t size) {
  cx_seal *file = cx_allocate(sizeof *file + size);
  if (!file) return cx_out_of_memory();
  *file = cx_seal_over((cx_bytes){memcpy(file + 1, bytes, size), size}, 0);
  cx_executable *executable;
  bool is_whole = cx_looks_sealed((cx_bytes){(const void *)bytes, size});
  cx_status status = cx_executable_deserialize(client(), is_whole ? (const void *)bytes : file,
                                               size + (is_whole ? 0 : sizeof *file), NULL, &executable);
  cx_free(file);
  return status ? status : run(executable);
}

// Tensors

static cx_status use_tensor(const cx_tensor *tensor) {
  char *text;
  CX_TRY(cx_tensor_format(tensor, &text));
  cx_text_free(text);
  cx_graph *graph = cx_graph_create("use");
  cx_value x = cx_constant_of(graph, tensor);
  cx_status status =
      compile_and_run(graph, CX_VALUES(cx_add(x, cx_parameter(graph, cx_value_shape(x)))), (cx_assignment){0});
  cx_graph_free(graph);
  return status;
}

static cx_status try_npy(const char *bytes, size_t size) {
  cx_tensor *tensor;
  CX_TRY(cx_tensor_from_npy(bytes, size, "input", &tensor));
  cx_status status = use_tensor(tensor);
  cx_tensor_free(tensor);
  return status;
}

static cx_status load_bundle(const char *bytes, size_t size, cx_bundle **out) {
  put_file("bundle", bytes, size);
  return cx_bundle_load("bundle", out);
}

static cx_status try_safetensors(const char *bytes, size_t size) {
  cx_bundle *bundle;
  CX_TRY(load_bundle(bytes, size, &bundle));
  cx_status status = CX_OK;
  for (int i = 0; i < cx_bundle_count(bundle) && !status; i++)
    status = use_tensor(cx_bundle_find(bundle, cx_bundle_name(bundle, i)));
  cx_bundle_free(bundle);
  return status;
}

// Training

static cx_value line(cx_net *net, cx_value x, void *context) {
  (void)context;
  return cx_linear(net, "line", cx_convert(cx_flatten(x), CX_F32), 10, NULL);
}

// Takes the data set.
static cx_status train_on(cx_dataset *data, const char *folder) {
  cx_model *model = NULL;
  cx_status status = cx_model_create(client(), line, NULL, cx_tensor_shape(cx_dataset_inputs(data)), 0, &model);
  if (!status)
    status =
        cx_train(model, data, NULL, CX_OPTIONS(cx_train_options, .epochs = 2, .folder = folder, .resumes = folder));
  cx_model_free(model);
  cx_dataset_free(data);
  return status;
}

static cx_status read_table(const char *bytes, size_t size, cx_dataset **out) {
  put_file("table.csv", bytes, size);
  return cx_dataset_from_csv("table.csv", NULL, out);
}

static cx_status try_csv(const char *bytes, size_t size) {
  cx_dataset *data;
  CX_TRY(read_table(bytes, size, &data));
  return train_on(data, NULL);
}

// The first byte says how many of the last ones are the labels' file.
static cx_status try_idx(const char *bytes, size_t size) {
  size_t labels = size ? (size_t)cx_min((uint8_t)*bytes++, (int64_t)--size) : 0;
  put_file("train-images-idx3-ubyte", bytes, size - labels);
  put_file("t10k-images-idx3-ubyte", bytes, size - labels);
  put_file("train-labels-idx1-ubyte", bytes + size - labels, labels);
  put_file("t10k-labels-idx1-ubyte", bytes + size - labels, labels);
  cx_dataset *train, *test;
  CX_TRY(cx_dataset_open("mnist", CX_OPTIONS(cx_named_options, .folder = "."), &train, &test));
  cx_dataset_free(test);
  return train_on(train, NULL);
}

// Tensors in any format are zipped anew.
static cx_status try_checkpoint(const char *bytes, size_t size) {
  static const char table[] = "x,y\n1,a\n2,b\n";
  cx_bundle *bundle;
  cx_dataset *data;
  CX_TRY(load_bundle(bytes, size, &bundle));
  cx_status status = cx_bundle_save_npz(bundle, "checkpoint.npz");
  cx_bundle_free(bundle);
  CX_TRY(status);
  CX_TRY(read_table(table, strlen(table), &data));
  return train_on(data, ".");
}

parser_target *find_parser_target(const char *name) {
  static const struct {
    const char *name;
    parser_target *target;
  } targets[] = {{"text", try_program},
                 {"bytecode", try_program},
                 {"protobuf", try_compile_options},
                 {"npy", try_npy},
                 {"safetensors", try_safetensors},
                 {"executable", try_executable},
                 {"checkpoint", try_checkpoint},
                 {"idx", try_idx},
                 {"csv", try_csv}};
  for (int i = 0; i < CX_COUNT(targets); i++)
    if (!strcmp(name, targets[i].name)) return targets[i].target;
  return NULL;
}

void try_parser(parser_target *target, const char *bytes, size_t size) {
  cx_status status = target(bytes, size);
  if (cx_status_code(status) == CX_INTERNAL_ERROR) {
    fprintf(stderr, "internal error: %s\n", cx_status_message(status));
    abort();
  }
  cx_status_free(status);
}
