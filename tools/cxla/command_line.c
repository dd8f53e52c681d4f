// A new command or option is a row here. Options may stand anywhere, as `--name value` or `--name=value`.
#include "command_line.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "cxla/status.h"

static bool is_seconds(const char *value) {
  char *end;
  double seconds = strtod(value, &end);
  return !*end && seconds >= 0 && seconds <= 1e6;
}

static bool is_port(const char *value) {
  char *end;
  long port = strtol(value, &end, 10);
  return !*end && port >= 0 && port <= UINT16_MAX;
}

static bool is_stage(const char *value) {
  static const char *const stages[] = {"input", "legal", "optimized", "plan", "source", "all"};
  for (int i = 0; i < CX_COUNT(stages); i++)
    if (!strcmp(value, stages[i])) return true;
  return false;
}

typedef struct {
  const char *name, *short_name;
  const char *value; // What the help calls it. NULL for a flag.
  const char *help;
  bool (*is_valid)(const char *value); // May be NULL.
} option;

static const option options[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {"--output", "-o", "PATH", "the folder for the results of run, or the file that compile writes"},
    [OPTION_JSON] = {"--json", NULL, NULL, "print the figures as one JSON object"},
    [OPTION_WARM_UP] = {"--warm-up", NULL, "SECONDS", "how long to run before measuring (default 1.5)", is_seconds},
    [OPTION_STAGE] = {"--stage", NULL, "STAGE", "input, legal, optimized (default), plan, source or all", is_stage},
    [OPTION_ENTRY] = {"--entry", NULL, "NAME", "the function to compile (default: main, or the only public one)"},
    [OPTION_COUNTERS] = {"--counters", NULL, NULL, "print to stderr how many calls each tier served"},
    [OPTION_NO_FOLDING] = {"--no-folding", NULL, NULL, "compute with constants at run time"},
    [OPTION_NO_PASSES] = {"--no-passes", NULL, NULL, "skip the rewrites that are only there for speed"},
    [OPTION_NO_FUSION] = {"--no-fusion", NULL, NULL, "give each op a kernel of its own"},
    [OPTION_HOST] = {"--host", NULL, "ADDRESS", "where to listen (default 127.0.0.1, for this machine alone)"},
    [OPTION_PORT] = {"--port", NULL, "N", "the port (default 8642; 0 takes any that is free)", is_port},
    [OPTION_DEVICE] = {"--device", NULL, "NAME",
                       "cpu, opencl, cuda, rocm, xpu, tpu, pjrt:PATH or auto (default: $CXLA_DEVICE, or cpu)"},
    [OPTION_TOPOLOGY] = {"--topology", NULL, "NAME", "devices that need not be here, such as v5e:2x2 for tpu"},
    [OPTION_HELP] = {"--help", "-h", NULL, "show this help"},
    [OPTION_VERSION] = {"--version", NULL, NULL, "show the version"},
};

#define TAKES(name) (1U << OPTION_##name)
#define GENERAL (TAKES(DEVICE) | TAKES(HELP) | TAKES(VERSION))
#define COMPILING (GENERAL | TAKES(NO_FOLDING) | TAKES(NO_PASSES) | TAKES(NO_FUSION))

typedef struct {
  const char *name, *files;
  int least_files, most_files;
  unsigned options;
  exit_code (*perform)(struct job *job);
  const char *summary, *details;
  unsigned required_options;
} command;

static const command commands[] = {
    {"run", "PROGRAM [IN.npy...]", 1, INT_MAX, COMPILING | TAKES(ENTRY) | TAKES(OUTPUT) | TAKES(COUNTERS), command_run,
     "run a StableHLO program",
     "Runs a StableHLO program or a saved executable, with one .npy file for each of its arguments. With -o DIR,\n"
     "it writes DIR/0.npy, DIR/1.npy... instead of printing the results: every one, or none."},
    {"bench", "PROGRAM [IN.npy...]", 1, INT_MAX, COMPILING | TAKES(ENTRY) | TAKES(JSON) | TAKES(WARM_UP), command_bench,
     "time a program's first result and its steady runs",
     "Times a program. \"first\" is starting the client, parsing, compiling and the first run. \"steady\" is the\n"
     "median run after the warm-up. Without input files, the arguments are seeded random numbers."},
    {"compile", "PROGRAM [IN.npy...] -o FILE", 1, INT_MAX,
     COMPILING | TAKES(ENTRY) | TAKES(OUTPUT) | TAKES(COUNTERS) | TAKES(TOPOLOGY), command_compile,
     "save an executable, with its native code",
     "Saves an executable that run and bench take as PROGRAM, and that needs no LLVM to run at full speed. The file\n"
     "is code: trust it as you would a library. A program with unknown sizes takes them from the files.",
     TAKES(OUTPUT)},
    {"check", "FILE...", 1, INT_MAX, COMPILING | TAKES(COUNTERS), command_check, "run self-checking programs",
     "Runs programs that hold check.* ops, as StableHLO's own tests do. Nothing is folded, so real kernels run.\n"
     "Prints \"FAIL path: reason\" for each file that fails, then \"N passed, N failed\"."},
    {"inspect", "PROGRAM [IN.npy...]", 1, INT_MAX, COMPILING | TAKES(ENTRY) | TAKES(STAGE), command_inspect,
     "show a program at a stage of compiling",
     "Prints a program as it was read (input), in the ops that the device runs (legal), after the passes\n"
     "(optimized), or as kernels and buffers (plan). A program with unknown sizes takes them from the files."},
    {"devices", "", 0, 0, GENERAL | TAKES(TOPOLOGY), command_devices, "list the devices",
     "Lists the devices, and what each will use."},
    {"doctor", "", 0, 0, GENERAL, command_doctor, "explain a broken set-up",
     "Runs a small program on the CPU, as native code, through LAPACK, on each vendor's hardware that is here, and on\n"
     "the chosen device. Lists the CPUs, the optional modules and JAX. Gives the fix for each fault."},
    {"ops", "", 0, 0, GENERAL, command_ops, "list the ops",
     "Lists the ops that are read, with their element types and how each runs."},
    {"plot", "DIR", 1, 1, TAKES(HELP) | TAKES(VERSION) | TAKES(HOST) | TAKES(PORT), command_plot,
     "serve live plots of training runs",
     "Serves a page with the loss, the accuracy, the confusion matrix and some test images of each\n"
     "training run in DIR, until Ctrl-C."},
};

static void print_options(unsigned wanted) {
  printf("\nOptions:\n");
  for (int i = 0; i < OPTION_COUNT; i++) {
    if (!(wanted >> i & 1)) continue;
    const option *o = &options[i];
    int width = printf("  %2s%c %s %s", o->short_name ? o->short_name : "", o->short_name ? ',' : ' ', o->name,
                       o->value ? o->value : "");
    printf("%*s%s\n", 26 - width, "", o->help);
  }
}

static void print_overview(void) {
  printf("Usage: cxla COMMAND [OPTION...] [FILE...]\n\nCompiles and runs StableHLO tensor programs.\n\nCommands:\n");
  for (int i = 0; i < CX_COUNT(commands); i++) printf("  %-10s%s\n", commands[i].name, commands[i].summary);
  print_options(GENERAL);
  printf("\nEnvironment:\n"
         "  CXLA_JIT=auto|off|always  native code for hot kernels, never, or before the first run\n"
         "  CXLA_THREADS=N            the size of the thread pool\n"
         "  CXLA_ISA=NAME             portable, avx2, avx512 or neon\n"
         "  CXLA_CACHE=DIR            keep compiled code there, for later processes\n"
         "  CXLA_DUMP=DIR             write each stage of compiling as text\n"
         "  CXLA_TRACE=FILE           write a timeline for Perfetto\n"
         "\nExit codes: 0 success, 1 a bad input or a failed check, 2 a wrong command line.\n"
         "See `cxla COMMAND --help` for a command's own options.\n");
}

static void print_help(const command *c) {
  printf("Usage: cxla %s [OPTION...] %s\n\n%s\n", c->name, c->files, c->details);
  print_options(c->options);
}

CX_PRINTF(2, 3) static exit_code complain(const command *c, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("cxla: ", stderr);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fprintf(stderr, "\nTry `cxla %s%s--help`.\n", c ? c->name : "", c ? " " : "");
  return EXIT_BAD_COMMAND_LINE;
}

static const option *find_option(const char *word) {
  size_t length = strcspn(word, "=");
  for (const option *o = options; o < options + OPTION_COUNT; o++) {
    if (strlen(o->name) == length && !strncmp(word, o->name, length)) return o;
    if (o->short_name && !strcmp(word, o->short_name)) return o;
  }
  return NULL;
}

// Gathers the words that are not options at the front of the list, which ends in NULL.
static exit_code take_options(char **words, command_line *line) {
  line->files = words;
  for (bool has_options = true; *words; words++) {
    char *word = *words;
    if (!has_options || word[0] != '-' || !word[1]) {
      line->files[line->file_count++] = word;
    } else if (!strcmp(word, "--")) {
      has_options = false;
    } else {
      const option *o = find_option(word);
      const char *equals = strchr(word, '=');
      if (!o) return complain(NULL, "unknown option %s", word);
      if (!o->value && equals) return complain(NULL, "%s takes no value", o->name);
      const char *value = !o->value ? word : equals ? equals + 1 : *++words;
      if (!value || !*value) return complain(NULL, "%s needs a value: %s", o->name, o->value);
      if (o->is_valid && !o->is_valid(value)) return complain(NULL, "%s cannot be '%s': %s", o->name, value, o->help);
      line->options[o - options] = value;
    }
  }
  return EXIT_OK;
}

static const char *take_word(command_line *line) {
  if (!line->file_count) return NULL;
  line->file_count--;
  return *line->files++;
}

static const command *find_command(const char *name) {
  for (int i = 0; i < CX_COUNT(commands); i++)
    if (!strcmp(name, commands[i].name)) return &commands[i];
  return NULL;
}

static exit_code accept(const command *c, command_line *line) {
  for (int i = 0; i < OPTION_COUNT; i++) {
    if (line->options[i] && !(c->options >> i & 1)) return complain(c, "%s does not take %s", c->name, options[i].name);
    if (!line->options[i] && c->required_options >> i & 1) return complain(c, "%s needs %s", c->name, c->files);
  }
  if (line->file_count < c->least_files) return complain(c, "%s needs %s", c->name, c->files);
  if (line->file_count > c->most_files) return complain(c, "unexpected argument '%s'", line->files[c->most_files]);
  line->perform = c->perform;
  return EXIT_OK;
}

exit_code command_line_parse(char **words, command_line *out) {
  *out = (command_line){0};
  if (take_options(words, out)) return EXIT_BAD_COMMAND_LINE;
  const char *name = take_word(out);
  if (name && !strcmp(name, "help")) {
    out->options[OPTION_HELP] = name;
    name = take_word(out);
  }
  const command *c = name ? find_command(name) : NULL;
  if (name && !c) return complain(NULL, "unknown command '%s'", name);
  if (out->options[OPTION_VERSION])
    printf("cxla %s\n", cx_version());
  else if (!out->options[OPTION_HELP])
    return c ? accept(c, out) : complain(NULL, "no command given");
  else if (c)
    print_help(c);
  else
    print_overview();
  return EXIT_OK;
}
