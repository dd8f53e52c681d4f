// Image files, through stb. It checks no checksum, and reads zeros after the end of a file, so both are watched here.
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>

#include "cxla/nn/data.h"
#include "data/files.h"

enum { MOST_CHANNELS = 4, LARGEST_IMAGE = 1 << 28 }; // stb counts bytes in an int.

typedef struct {
  const char *bytes;
  int size, at;
  const char *buffer; // stb's own, which it fills first. Any other read needs all that it asks for.
  bool has_run_out;
} source;

static void skip_bytes(void *context, int count) {
  source *s = context;
  s->at = count < -s->at ? 0 : count > s->size - s->at ? s->size : s->at + count;
}

static int read_bytes(void *context, char *bytes, int count) {
  source *s = context;
  int from = s->at;
  if (!s->buffer) s->buffer = bytes;
  skip_bytes(s, count);
  s->has_run_out |= s->at - from < (bytes == s->buffer ? 1 : count);
  memcpy(bytes, s->bytes + from, s->at - from);
  return s->at - from;
}

static int is_at_end(void *context) { return ((source *)context)->at == ((source *)context)->size; }

// A chunk of a PNG is its length, its name, its data, and the checksum of those two.
static cx_status check_png_chunks(const uint8_t *bytes, size_t size) {
  enum { SIGNATURE = 8, WORD = 4, FRAME = 3 * WORD };
  if (size < SIGNATURE || memcmp(bytes, "\x89PNG", WORD)) return CX_OK;
  for (size_t at = SIGNATURE, length;; at += FRAME + length) {
    if (size - at < FRAME || (length = cx_big_endian_32(bytes + at)) > size - at - FRAME)
      return cx_fail(CX_INVALID_ARGUMENT, "the image is truncated");
    const uint8_t *name = bytes + at + WORD;
    bool is_essential = name[0] <= 'Z';
    if (is_essential && crc32_z(0, name, WORD + length) != cx_big_endian_32(name + WORD + length))
      return cx_fail(CX_INVALID_ARGUMENT, "the image is damaged: the chunk at byte %zu fails its checksum", at);
    if (!memcmp(name, "IEND", WORD)) return CX_OK;
  }
}

static cx_status resize(const uint8_t *pixels, int height, int width, cx_image_options to, cx_tensor **out) {
  cx_shape shape = CX_SHAPE(CX_U8, to.height, to.width, to.channels);
  if (height == to.height && width == to.width) return cx_tensor_from_data(shape, pixels, out);
  CX_TRY(cx_tensor_create(shape, out));
  if (stbir_resize_uint8_generic(pixels, width, height, 0, cx_tensor_data(*out), to.width, to.height, 0, to.channels,
                                 STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE,
                                 STBIR_COLORSPACE_LINEAR, NULL))
    return CX_OK;
  cx_tensor_free(*out);
  *out = NULL;
  return cx_out_of_memory();
}

static cx_status decode(const char *bytes, size_t size, cx_image_options to, cx_tensor **out) {
  static const stbi_io_callbacks callbacks = {read_bytes, skip_bytes, is_at_end};
  if (size > INT_MAX) return cx_fail(CX_UNSUPPORTED, "the image is too large");
  CX_TRY(check_png_chunks((const uint8_t *)bytes, size));
  source s = {bytes, (int)size};
  int height, width, channels;
  uint8_t *pixels = stbi_load_from_callbacks(&callbacks, &s, &width, &height, &channels, to.channels);
  if (!pixels) return cx_fail(CX_INVALID_ARGUMENT, "it is not a readable image: %s", stbi_failure_reason());
  if (!to.height) to.height = height;
  if (!to.width) to.width = width;
  if (!to.channels) to.channels = channels;
  cx_status status = s.has_run_out       ? cx_fail(CX_INVALID_ARGUMENT, "the image is truncated")
                     : !height || !width ? cx_fail(CX_INVALID_ARGUMENT, "the image has no pixels")
                                         : resize(pixels, height, width, to, out);
  stbi_image_free(pixels);
  return status;
}

cx_status cx_image_load(const char *path, const cx_image_options *given, cx_tensor **out) {
  CX_USE_IEEE_MODE();
  CX_CLEAR_OUT(out);
  CX_GIVEN(path, "the path");
  cx_image_options to;
  CX_TRY(cx_accept_options(&to, sizeof to, given));
  if (to.height < 0 || to.width < 0 || (int64_t)to.height * to.width > LARGEST_IMAGE || to.channels < 0 ||
      to.channels > MOST_CHANNELS)
    return cx_fail(CX_INVALID_ARGUMENT, "an image cannot have %d by %d pixels of %d channels", to.height, to.width,
                   to.channels);
  char *bytes;
  size_t size;
  CX_TRY(cx_file_read(path, &bytes, &size));
  cx_status status = decode(bytes, size, to, out);
  cx_free(bytes);
  return cx_status_prefix(status, "%s: ", path);
}

typedef struct {
  void *bytes;
  size_t size;
} png;

// It is called once, with the whole file.
static void keep_png(void *context, void *bytes, int size) {
  png *file = context;
  if (!(file->bytes = cx_allocate(size))) return;
  memcpy(file->bytes, bytes, size);
  file->size = size;
}

cx_status cx_image_to_png(const cx_tensor *image, void **out_bytes, size_t *out_size) {
  CX_CLEAR_OUT(out_bytes);
  CX_CLEAR_OUT(out_size);
  *out_size = 0;
  cx_shape shape = cx_tensor_shape(image);
  if (shape.dtype != CX_U8 || shape.rank != 3 || shape.dims[2] > MOST_CHANNELS || !cx_shape_count(shape) ||
      cx_shape_count(shape) > LARGEST_IMAGE)
    return cx_fail(CX_INVALID_ARGUMENT, "%s is not an image: expected u8[height, width, 1 to 4 channels]",
                   cx_shape_name(shape).string);
  png file = {0};
  stbi_write_png_to_func(keep_png, &file, (int)shape.dims[1], (int)shape.dims[0], (int)shape.dims[2],
                         cx_tensor_data(image), 0);
  *out_bytes = file.bytes;
  *out_size = file.size;
  return file.bytes ? CX_OK : cx_out_of_memory();
}
