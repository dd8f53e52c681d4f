// Data sets in memory, and batches of them. A failure names the file and the cause.
#ifndef CXLA_NN_DATA_H
#define CXLA_NN_DATA_H

#include "cxla/tensor.h"

// Two tensors, the inputs and the targets, with one example in each row. Images are u8[count, height, width, channels],
// and labels i32[count]. It never changes, so threads may share it.
typedef struct cx_dataset cx_dataset;

// It owns the tensors from then on, unless this call fails. Integer targets are labels, and become i32.
CX_API CX_MUST_USE cx_status cx_dataset_from_tensors(cx_tensor *inputs, cx_tensor *targets, cx_dataset **out);
// f64 becomes f32, and grey images, a single input and a single float target each get a last axis of size 1.
CX_API CX_MUST_USE cx_status cx_dataset_from_npy(const char *inputs_path, const char *targets_path, cx_dataset **out);

typedef enum { CX_HEADER_GUESSED, CX_HEADER_PRESENT, CX_HEADER_ABSENT } cx_csv_header;

typedef struct {
  size_t size;
  const char *target;   // The name of the column to predict. By default it is the last.
  bool is_regression;   // The target is f32[count, 1]. By default each distinct text in it is a class.
  bool keeps_spellings; // Classes may differ only in case, or in a last full stop. By default that is a failure.
  // By default the file shows these. Where it cannot, the failure says which to set.
  cx_csv_header header;
  char separator, decimal_mark;
  const char *encoding; // As iconv names it, such as "WINDOWS-1252". By default UTF-8, or UTF-16 with its mark.
} cx_csv_options;

// The other columns must be numbers, and become f32[count, columns].
CX_API CX_MUST_USE cx_status cx_dataset_from_csv(const char *path, const cx_csv_options *options, cx_dataset **out);

typedef struct {
  size_t size;
  int height, width, channels; // Each image is brought to these. By default they are those of the first.
} cx_image_options;

// A folder with a folder of PNG, JPEG, BMP, GIF or PNM files for each class. Other files, and hidden ones, are skipped.
CX_API CX_MUST_USE cx_status cx_dataset_from_folder(const char *path, const cx_image_options *options,
                                                    cx_dataset **out);

typedef struct {
  size_t size;
  const char *folder; // Where the files are. By default Debian's folder, else the user's cache, after a download.
  const char *mirror; // CXLA_DATA_MIRROR: files come from MIRROR/NAME/FILE, and never from their publisher.
  FILE *progress;     // Shows a download. May be NULL.
  int stall_seconds;  // A download fails when nothing has come for this long: 30.
} cx_named_options;

// "mnist", "fashion" or "cifar10".
CX_API CX_MUST_USE cx_status cx_dataset_open(const char *name, const cx_named_options *options, cx_dataset **out_train,
                                             cx_dataset **out_test);

// Shuffles a copy by the seed, and holds this fraction of it back.
CX_API CX_MUST_USE cx_status cx_dataset_split(const cx_dataset *dataset, double held_back, uint64_t seed,
                                              cx_dataset **out_train, cx_dataset **out_test);
// A copy of some consecutive examples.
CX_API CX_MUST_USE cx_status cx_dataset_slice(const cx_dataset *dataset, int64_t first, int64_t count,
                                              cx_dataset **out);
CX_API void cx_dataset_free(cx_dataset *dataset);

CX_API int64_t cx_dataset_count(const cx_dataset *dataset);
CX_API const cx_tensor *cx_dataset_inputs(const cx_dataset *dataset);
CX_API const cx_tensor *cx_dataset_targets(const cx_dataset *dataset);
CX_API int cx_dataset_class_count(const cx_dataset *dataset);                   // 0 unless the targets are labels.
CX_API const char *cx_dataset_class_name(const cx_dataset *dataset, int label); // NULL if there is no such class.

// Gathers batches on a thread of its own, a few ahead. It goes on from epoch to epoch, and the last batch of each is
// as short as it has to be. A batch depends only on the options and its number.
typedef struct cx_loader cx_loader;

typedef struct {
  size_t size;
  int64_t batch_size; // 128.
  bool shuffles;      // Anew for each epoch.
  uint64_t seed;
  int64_t first_batch; // Counted through all epochs, for resuming.
  // Gives only this one, from 0, of so many equal parts of each batch. Where they do not divide a batch, its first
  // examples fill up the last ones.
  int part, part_count;
} cx_loader_options;

// The data set must outlive the loader, which a forked child cannot use.
CX_API CX_MUST_USE cx_status cx_loader_create(const cx_dataset *dataset, const cx_loader_options *options,
                                              cx_loader **out);
CX_API void cx_loader_free(cx_loader *loader);
CX_API int64_t cx_loader_batches_per_epoch(const cx_loader *loader);
// The caller frees both. After a failure, every later call fails too.
CX_API CX_MUST_USE cx_status cx_loader_next(cx_loader *loader, cx_tensor **out_inputs, cx_tensor **out_targets);

// One image, u8[height, width, channels], from a file, and as the bytes of a PNG, which the caller frees with cx_free.
CX_API CX_MUST_USE cx_status cx_image_load(const char *path, const cx_image_options *options, cx_tensor **out);
CX_API CX_MUST_USE cx_status cx_image_to_png(const cx_tensor *image, void **out_bytes, size_t *out_size);

#endif
