// An arena hands out zeroed memory that is freed all at once. It raises when memory runs out (see base/status.h).
#ifndef CX_BASE_ARENA_H
#define CX_BASE_ARENA_H

#include "base/status.h"

// All zeros is an empty arena.
typedef struct {
  struct cx_arena_chunk *chunks;
  char *next, *end;
  size_t total;
  struct cx_arena_duty *duties;
} cx_arena;

enum { CX_ARENA_ALIGNMENT = 16 };

// The rare case of cx_arena_take: the items are very many, or do not fit in the present chunk.
void *cx_arena_take_anew(cx_arena *arena, size_t count, size_t item_size) __attribute__((returns_nonnull));

// Memory with any contents. These are inline because most sizes are small constants.
static inline void *cx_arena_take(cx_arena *arena, size_t count, size_t item_size) {
  size_t size = count && item_size ? (count * item_size + CX_ARENA_ALIGNMENT - 1) & -(size_t)CX_ARENA_ALIGNMENT
                                   : CX_ARENA_ALIGNMENT;
  if ((count | item_size) > INT32_MAX || size > (uintptr_t)arena->end - (uintptr_t)arena->next)
    return cx_arena_take_anew(arena, count, item_size);
  arena->next += size;
  return arena->next - size;
}

// For the elements of a tensor. Vectors that straddle cache lines take a third longer in a product.
static inline void *cx_arena_take_aligned(cx_arena *arena, size_t bytes) {
  char *memory = cx_arena_take(arena, bytes + CX_ALIGNMENT, 1);
  return memory + -(uintptr_t)memory % CX_ALIGNMENT;
}

static inline void *cx_arena_allocate(cx_arena *arena, size_t count, size_t item_size) {
  return memset(cx_arena_take(arena, count, item_size), 0, count * item_size);
}

static inline void *cx_arena_copy(cx_arena *arena, const void *items, size_t count, size_t item_size) {
  void *copy = cx_arena_take(arena, count, item_size);
  return count && item_size ? memcpy(copy, items, count * item_size) : copy;
}

char *cx_arena_string(cx_arena *arena, const char *start, size_t length); // Adds the final NUL.
// Has `release` called just before what is allocated now is freed.
void cx_arena_on_free(cx_arena *arena, void (*release)(void *context), void *context);
// Frees everything, and leaves the arena empty.
void cx_arena_free(cx_arena *arena);
// Frees what was allocated since `earlier` was copied from the arena.
void cx_arena_rewind(cx_arena *arena, cx_arena earlier);

#define CX_NEW(arena, type) ((type *)cx_arena_allocate(arena, 1, sizeof(type)))
#define CX_NEW_ARRAY(arena, type, count) ((type *)cx_arena_allocate(arena, count, sizeof(type)))
#define CX_CLONE(arena, items, count) cx_arena_copy(arena, items, count, sizeof *(items))

static inline cx_ints cx_ints_copy(cx_arena *arena, cx_ints list) {
  return (cx_ints){CX_CLONE(arena, list.items, list.count), list.count};
}

// A span that grows in an arena. All zeros is empty. A push may move the items.
#define CX_VECTOR(type)                                                                                                \
  struct {                                                                                                             \
    type *items;                                                                                                       \
    int count, capacity;                                                                                               \
  }

#define CX_PUSH(arena, vector, ...)                                                                                    \
  do {                                                                                                                 \
    __typeof__(*(vector).items) cx_pushed = __VA_ARGS__;                                                               \
    if ((vector).count == (vector).capacity)                                                                           \
      (vector).items = cx_vector_grow(arena, (vector).items, &(vector).capacity, sizeof cx_pushed);                    \
    (vector).items[(vector).count++] = cx_pushed;                                                                      \
  } while (0)

void *cx_vector_grow(cx_arena *arena, const void *items, int *capacity, size_t item_size)
    __attribute__((returns_nonnull));

#endif
