// A table's cells become tensors. One decimal mark holds for the whole file, and some number must show which.
#include "data/csv/csv.h"
#include "cxla/system.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  const char *name;
  double number; // 0 unless all the classes are numbers.
  int64_t row;
} target;

typedef struct {
  cx_csv_options options;
  char *text;
  cx_csv_sheet sheet;
  cx_csv_table table;
  bool has_numeric_target;
  target *sorted;
  const char **class_names;
  int class_count;
  cx_tensor *inputs, *targets;
} reader;

typedef struct {
  const char *text;
  long line;
  int column;
} cell;

// The target is the last of the table's columns.
static cell cell_at(const reader *r, int64_t row, int index) {
  int column = r->table.columns[index];
  return (cell){r->table.rows[row].cells[column], r->table.rows[row].line, column + 1};
}

static cx_status refuse(cell c, const char *fault) {
  return cx_fail(CX_INVALID_ARGUMENT, "line %ld, column %d: \"%.60s\" %s", c.line, c.column, c.text, fault);
}

static bool reads_with(cell c, char decimal_mark, double *out) {
  return cx_csv_read_number(c.text, strlen(c.text), decimal_mark, out);
}

static bool are_targets_numbers(const reader *r) {
  for (int64_t row = 0; row < r->table.row_count; row++) {
    const char *text = cell_at(r, row, r->table.input_count).text;
    if (!cx_csv_is_number(text, strlen(text))) return false;
  }
  return true;
}

// Where commas or spaces part the columns, a point is a decimal point unless some number shows otherwise.
static cx_status choose_decimal_mark(reader *r) {
  bool favours_point = r->sheet.separator == ',' || r->sheet.separator == ' ';
  cell doubtful = {0};
  for (int64_t row = 0; row < r->table.row_count; row++) {
    for (int i = 0; i < r->table.input_count + r->has_numeric_target; i++) {
      cell c = cell_at(r, row, i);
      if (!strpbrk(c.text, ".,")) continue;
      bool with_point = reads_with(c, '.', NULL), with_comma = reads_with(c, ',', NULL);
      if (with_point != with_comma) {
        r->options.decimal_mark = with_point ? '.' : ',';
        return CX_OK;
      }
      if (with_point && !doubtful.text && (!favours_point || strchr(c.text, ','))) doubtful = c;
    }
  }
  r->options.decimal_mark = '.';
  if (!doubtful.text) return CX_OK;
  return refuse(doubtful, "could have decimals or thousands, and no other number shows which: set the option "
                          "`decimal_mark`");
}

static cx_status read_number(const reader *r, cell c, double *out) {
  char mark = r->options.decimal_mark;
  if (reads_with(c, mark, out)) return isfinite((float)*out) ? CX_OK : refuse(c, "is too large for an f32");
  if (!cx_csv_is_number(c.text, strlen(c.text)))
    return refuse(c, c.line == r->table.rows->line ? "is not a number, as all columns but the `target` must be"
                                                   : "is not a number");
  return refuse(c, mark == '.' ? "has a decimal comma, but the file has decimal points"
                               : "has a decimal point, but the file has decimal commas");
}

static cx_status read_floats(const reader *r, int first, int count, cx_tensor **out) {
  CX_TRY(cx_tensor_create(CX_SHAPE(CX_F32, r->table.row_count, count), out));
  float *to = cx_tensor_data(*out);
  for (int64_t row = 0; row < r->table.row_count; row++) {
    for (int i = first; i < first + count; i++) {
      double number;
      CX_TRY(read_number(r, cell_at(r, row, i), &number));
      *to++ = (float)number;
    }
  }
  return CX_OK;
}

static int compare_names(const void *a, const void *b) {
  return strcmp(((const target *)a)->name, ((const target *)b)->name);
}

static int compare_numbers(const void *a, const void *b) {
  double x = ((const target *)a)->number, y = ((const target *)b)->number;
  return (x > y) - (x < y);
}

static int folded(const char *at) {
  return *at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at == '.' && !at[1] ? 0 : (unsigned char)*at;
}

// Blind to ASCII's case, and to a last full stop.
static int compare_loosely(const void *a, const void *b) {
  const char *x = ((const target *)a)->name, *y = ((const target *)b)->name;
  while (folded(x) && folded(x) == folded(y)) x++, y++;
  return folded(x) - folded(y);
}

// "Setosa" beside "setosa" is more likely a slip than a class of its own, but "A" beside "a" is not.
static cx_status check_spellings(reader *r) {
  qsort(r->sorted, r->table.row_count, sizeof *r->sorted, compare_loosely);
  for (const target *t = r->sorted + 1; t < r->sorted + r->table.row_count; t++) {
    if (!t->name[1] || compare_loosely(t - 1, t) || !compare_names(t - 1, t)) continue;
    char fault[200];
    snprintf(fault, sizeof fault,
             "is almost \"%.60s\" of line %ld: spell them alike, or set the option `keeps_spellings`", t[-1].name,
             r->table.rows[t[-1].row].line);
    return refuse(cell_at(r, t->row, r->table.input_count), fault);
  }
  return CX_OK;
}

// Classes are sorted, so files with the same classes give them the same labels.
static cx_status read_labels(reader *r) {
  int64_t count = r->table.row_count, fractional = -1;
  r->sorted = cx_allocate(count * sizeof *r->sorted);
  r->class_names = cx_allocate(count * sizeof *r->class_names);
  if (!r->sorted || !r->class_names) return cx_out_of_memory();
  for (int64_t row = 0; row < count; row++) {
    cell c = cell_at(r, row, r->table.input_count);
    double number = 0;
    if (r->has_numeric_target) CX_TRY(read_number(r, c, &number));
    if (fractional < 0 && number != floor(number)) fractional = row;
    r->sorted[row] = (target){c.text, number, row};
  }
  int (*compare)(const void *, const void *) = r->has_numeric_target ? compare_numbers : compare_names;
  qsort(r->sorted, count, sizeof *r->sorted, compare);
  CX_TRY(cx_tensor_create(CX_SHAPE(CX_I32, count), &r->targets));
  int32_t *labels = cx_tensor_data(r->targets);
  for (const target *t = r->sorted; t < r->sorted + count; t++) {
    if (t == r->sorted || compare(t - 1, t)) r->class_names[r->class_count++] = t->name;
    labels[t->row] = r->class_count - 1;
  }
  if (!r->has_numeric_target && !r->options.keeps_spellings) return check_spellings(r);
  if (fractional < 0 || r->class_count <= count / 2) return CX_OK;
  return refuse(cell_at(r, fractional, r->table.input_count),
                "looks like a quantity, not a class: set the option `is_regression`, or name another `target`");
}

static cx_status read_table(reader *r, const char *bytes, size_t size) {
  char mark = r->options.decimal_mark;
  if (mark && mark != '.' && mark != ',') return cx_fail(CX_INVALID_ARGUMENT, "the decimal mark must be '.' or ','");
  CX_TRY(cx_csv_decode(bytes, size, r->options.encoding, &r->text));
  CX_TRY(cx_csv_split(r->text, r->options.separator, &r->sheet));
  CX_TRY(cx_csv_find_table(&r->sheet, &r->options, &r->table));
  r->has_numeric_target = r->options.is_regression || are_targets_numbers(r);
  if (!mark) CX_TRY(choose_decimal_mark(r));
  CX_TRY(read_floats(r, 0, r->table.input_count, &r->inputs));
  return r->options.is_regression ? read_floats(r, r->table.input_count, 1, &r->targets) : read_labels(r);
}

cx_status cx_dataset_from_csv(const char *path, const cx_csv_options *options, cx_dataset **out) {
  CX_USE_IEEE_MODE();
  CX_CLEAR_OUT(out);
  CX_GIVEN(path, "the path");
  reader r = {0};
  CX_TRY(cx_accept_options(&r.options, sizeof r.options, options));
  char *bytes;
  size_t size;
  CX_TRY(cx_file_read(path, &bytes, &size));
  cx_status status = read_table(&r, bytes, size);
  status = cx_dataset_assemble(status, r.inputs, r.targets, (cx_classes){r.class_names, r.class_count}, out);
  void *blocks[] = {bytes, r.text, r.sheet.cells, r.sheet.rows, r.table.columns, r.sorted, r.class_names};
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) cx_free(blocks[i]);
  return cx_status_prefix(status, "%s: ", path);
}
