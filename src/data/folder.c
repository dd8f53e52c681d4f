// A folder of images for each class. Names are sorted by their bytes, so the order is the same everywhere.
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "data/dataset.h"
#include "data/files.h"

typedef struct {
  char **names;
  int count, capacity;
} listing;

static void free_listing(listing *list) {
  for (int i = 0; i < list->count; i++) cx_free(list->names[i]);
  cx_free(list->names);
}

static cx_status add_name(listing *list, const char *name) {
  if (!list->names || list->count == list->capacity) {
    list->capacity = 2 * list->capacity + 16;
    char **larger = cx_allocate(list->capacity * sizeof *larger);
    if (!larger) return cx_out_of_memory();
    if (list->names) memcpy(larger, list->names, list->count * sizeof *larger);
    cx_free(list->names);
    list->names = larger;
  }
  if (!(list->names[list->count] = cx_duplicate_string(name))) return cx_out_of_memory();
  list->count++;
  return CX_OK;
}

static int compare_names(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

static bool is_image(const char *path) {
  static const char *const suffixes[] = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".pgm", ".ppm"};
  const char *dot = strrchr(path, '.');
  for (size_t i = 0; dot && i < sizeof suffixes / sizeof *suffixes; i++)
    if (!strcasecmp(dot, suffixes[i])) return !cx_is_folder(path);
  return false;
}

static cx_status list_folder(const char *path, bool (*is_wanted)(const char *path), const char *what, listing *list) {
  DIR *folder = opendir(path);
  if (!folder) return cx_fail(CX_SYSTEM_ERROR, "cannot read %s: %s", path, strerror(errno));
  cx_status status = CX_OK;
  for (const struct dirent *entry; !status && (entry = readdir(folder));)
    if (entry->d_name[0] != '.' && is_wanted(cx_data_path_of("%s/%s", path, entry->d_name).string))
      status = add_name(list, entry->d_name);
  closedir(folder);
  if (status) return status;
  if (!list->count) return cx_fail(CX_INVALID_ARGUMENT, "%s holds no %s", path, what);
  qsort(list->names, list->count, sizeof *list->names, compare_names);
  return CX_OK;
}

typedef struct {
  const char *path;
  cx_image_options options;
  listing classes, *files; // The files of each class.
  int64_t count;
  cx_tensor *images, *labels;
} reader;

static cx_status list_classes(reader *r) {
  CX_TRY(list_folder(r->path, cx_is_folder, "folders: expected one of images for each class", &r->classes));
  if (!(r->files = cx_allocate_zeroed(r->classes.count * sizeof *r->files))) return cx_out_of_memory();
  for (int i = 0; i < r->classes.count; i++) {
    CX_TRY(list_folder(cx_data_path_of("%s/%s", r->path, r->classes.names[i]).string, is_image,
                       "PNG, JPEG, BMP, GIF or PNM images", &r->files[i]));
    r->count += r->files[i].count;
  }
  return CX_OK;
}

// The first image settles the sizes that the options leave open.
static cx_status create_tensors(reader *r, const int64_t *dims) {
  r->options = *CX_OPTIONS(cx_image_options, .height = (int)dims[0], .width = (int)dims[1], .channels = (int)dims[2]);
  CX_TRY(cx_status_prefix(cx_tensor_create(CX_SHAPE(CX_U8, r->count, dims[0], dims[1], dims[2]), &r->images),
                          "%s: ", r->path));
  return cx_tensor_create(CX_SHAPE(CX_I32, r->count), &r->labels);
}

static cx_status read_image(reader *r, int label, const char *name, int64_t row) {
  cx_tensor *image;
  CX_TRY(
      cx_image_load(cx_data_path_of("%s/%s/%s", r->path, r->classes.names[label], name).string, &r->options, &image));
  cx_status status = row ? CX_OK : create_tensors(r, cx_tensor_shape(image).dims);
  if (!status) {
    size_t size = cx_tensor_bytes(image);
    memcpy((char *)cx_tensor_data(r->images) + row * size, cx_tensor_data(image), size);
    ((int32_t *)cx_tensor_data(r->labels))[row] = label;
  }
  cx_tensor_free(image);
  return status;
}

static cx_status read_images(reader *r) {
  CX_TRY(list_classes(r));
  int64_t row = 0;
  for (int label = 0; label < r->classes.count; label++)
    for (int i = 0; i < r->files[label].count; i++) CX_TRY(read_image(r, label, r->files[label].names[i], row++));
  return CX_OK;
}

cx_status cx_dataset_from_folder(const char *path, const cx_image_options *options, cx_dataset **out) {
  CX_USE_IEEE_MODE();
  CX_CLEAR_OUT(out);
  CX_GIVEN(path, "the path");
  reader r = {path};
  CX_TRY(cx_accept_options(&r.options, sizeof r.options, options));
  cx_status status = read_images(&r);
  status = cx_dataset_assemble(status, r.images, r.labels,
                               (cx_classes){(const char *const *)r.classes.names, r.classes.count}, out);
  for (int i = 0; r.files && i < r.classes.count; i++) free_listing(&r.files[i]);
  cx_free(r.files);
  free_listing(&r.classes);
  return status;
}
