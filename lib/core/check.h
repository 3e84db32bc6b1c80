/* Checks of the caller's tensors. Each names the argument in its message. */
#ifndef ATTN_CORE_CHECK_H
#define ATTN_CORE_CHECK_H

#include <attn/tensor.h>
#include <stdbool.h>

#include "core/status.h"

/* Sets of element types. */
enum {
    FLOATS = 1 << ATTN_FLOAT32,
    INTEGERS = 1 << ATTN_INT32 | 1 << ATTN_INT64,
    BOOLS = 1 << ATTN_BOOL,
    ANY_REALS = FLOATS | 1 << ATTN_FLOAT16 | 1 << ATTN_BFLOAT16 | 1 << ATTN_FLOAT64,
    ANY_TYPE = ANY_REALS | INTEGERS | BOOLS | 1 << ATTN_UINT8,
};

/* The view is present and sound: a type of the set, a rank in the range, axes below 2^31, a span
 * that fits in memory, and aligned data. */
attn_status check_tensor(const attn_tensor *tensor, const char *name, int types, int least_rank,
                         int most_rank);

/* check_tensor(), and exactly this shape. */
attn_status check_shape(const attn_tensor *tensor, const char *name, int types, int rank,
                        const int64_t *shape);
#define CHECK_SHAPE(tensor, name, types, ...)                                                      \
    check_shape(tensor, name, types, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t),           \
                (int64_t[]){__VA_ARGS__})
#define CHECK_OPTIONAL(tensor, ...) ((tensor) ? CHECK_SHAPE(tensor, __VA_ARGS__) : ATTN_OK)

/* A float32 array shaped as `like`, but for its last axis. */
attn_status check_like(const attn_tensor *tensor, const char *name, const attn_tensor *like,
                       int64_t width);

/* The last axis of a checked tensor is the layer's width. */
attn_status check_width(const attn_tensor *tensor, const char *name, int64_t width);

/* Absent, or `count` integers from `low` to `high`. */
attn_status check_integers(const attn_tensor *tensor, const char *name, int64_t count, int64_t low,
                           int64_t high);

/* Every id of a checked integer tensor is in the vocabulary. With `lengths` (checked, for the rows
 * of a matrix), the padding is ignored. */
attn_status check_tokens(const attn_tensor *tokens, const char *name, const attn_tensor *lengths,
                         int64_t vocabulary);

struct named_tensor {
    const char *name;
    const attn_tensor *tensor;   /* Checked, or NULL. */
    const attn_tensor *replaces; /* For an output: an input that it may be the very same view as. */
};

/* No output overlaps itself, another output or an input. The first `outputs` are the outputs. */
attn_status check_disjoint(int outputs, int count, const struct named_tensor *tensors);
#define CHECK_DISJOINT(outputs, ...)                                                               \
    check_disjoint(outputs,                                                                        \
                   sizeof((struct named_tensor[]){__VA_ARGS__}) / sizeof(struct named_tensor),     \
                   (struct named_tensor[]){__VA_ARGS__})
/* An entry for CHECK_DISJOINT, from a field of an args struct. */
#define FIELD(args, field)                                                                         \
    {                                                                                              \
        .name = #field, .tensor = (args)->field                                                    \
    }

/* A shape for a message, such as "[2, 3]". */
struct shape_text {
    char text[96];
};
struct shape_text shape_text(int rank, const int64_t *shape);
#define SHAPE_OF(tensor) (shape_text((tensor)->rank, (tensor)->shape).text)

const char *type_name(int32_t type);

#endif
