/* Sequences of different lengths, laid out with no padding.
 *
 * They are sorted from longest to shortest and stored step by step. The sequences still running at
 * a step are then the first rows of the state, and that step's rows are adjacent. */
#ifndef ATTN_LAYERS_LAYOUT_H
#define ATTN_LAYERS_LAYOUT_H

#include <attn/tensor.h>

#include "core/call.h"

struct layout {
    int64_t batch, steps, rows;
    int64_t padded_steps; /* The length of the caller's axis. */
    int32_t *order;       /* [batch]: the caller's index of each sorted sequence. */
    int32_t *lengths;     /* [batch], in the caller's order. */
    int64_t *starts;      /* [steps + 1]: each step's first row. */
};

/* `lengths` is checked, or NULL for sequences that fill the axis. */
struct layout layout_create(struct worker *worker, struct arena *arena, const attn_tensor *lengths,
                            int64_t batch, int64_t padded_steps);

static inline int64_t running_at(const struct layout *layout, int64_t step)
{
    return layout->starts[step + 1] - layout->starts[step];
}

static inline struct matrix step_rows(const struct layout *layout, struct matrix m, int64_t step)
{
    return slice_rows(m, layout->starts[step], running_at(layout, step));
}

/* Copy between the layout and a tensor [batch, padded_steps, width], whose padding is ignored, or
 * set to zero. A NULL tensor reads as zeros, and is not written. */
void layout_gather(struct worker *worker, const struct layout *layout, struct matrix to,
                   const attn_tensor *from);
void layout_scatter(struct worker *worker, const struct layout *layout, const attn_tensor *to,
                    struct matrix from);

/* The same for integers [batch, padded_steps]. */
int32_t *layout_gather_tokens(struct worker *worker, struct arena *arena,
                              const struct layout *layout, const attn_tensor *tokens);

/* Copy between sorted rows and a tensor's rows from `first`, with NULL treated alike. */
void layout_sort(const struct layout *layout, struct matrix to, const attn_tensor *from,
                 int64_t first);
void layout_unsort(const struct layout *layout, const attn_tensor *to, int64_t first,
                   struct matrix from);

/* A matrix's rows as a tensor [rows, columns]. */
attn_tensor tensor_of_rows(struct matrix m);

#endif
