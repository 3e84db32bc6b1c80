/* One recurrent layer's step, forward and backward.
 *
 * A step takes its input already projected, W x + b, and its backward pass stops at the gates. So
 * a caller with many steps makes each of the other products once, over all of them. */
#ifndef ATTN_LAYERS_CELL_H
#define ATTN_LAYERS_CELL_H

#include <attn/cell.h>

#include "layers/linear.h"

struct cell {
    enum attn_cell_kind kind;
    int64_t width, gate_width;
    struct linear input, recurrent;
};

/* [rows, width] each; `cell` is an LSTM's only. Gradients of a state have this type too. */
struct cell_state {
    struct matrix hidden, cell;
};

/* What steps keep for the backward pass: a row for each row of each step. All absent without one.
 */
struct cell_trace {
    struct matrix gates, extra;
    struct cell_state before;
};

/* The gradients of W x and of U h, with rows as in the trace. Most kinds have them in common. */
struct gate_sums {
    struct matrix input, recurrent;
};

/* Adds a layer's parameters under PyTorch's names. A `sole` layer answers to a cell's names too. */
struct cell cell_add(attn_parameters *table, const char *prefix, enum attn_cell_kind kind,
                     int64_t input_dim, int64_t width, bool biased, int layer, bool reverse,
                     bool sole);

static inline struct cell_state state_rows(struct cell_state state, int64_t first, int64_t count)
{
    return (struct cell_state){slice_rows(state.hidden, first, count),
                               slice_rows(state.cell, first, count)};
}

struct cell_trace cell_trace_create(struct worker *worker, const struct cell *cell, int64_t rows,
                                    struct arena *keep);

/* Advances `state` in place, and fills the trace from row `first`. */
void cell_step(struct worker *worker, const struct cell *cell, struct matrix projected_input,
               struct cell_state state, const struct cell_trace *trace, int64_t first);

/* A backward pass over a trace, in scratch memory. */
struct cell_backward {
    const struct cell *cell;
    const struct cell_trace *trace;
    struct gate_sums d_sums;
    struct operand recurrent_weight;
};

struct cell_backward cell_backward_start(struct worker *worker, const struct cell *cell,
                                         const struct cell_trace *trace);

/* Turns the gradient of the state after the step at row `first` into that of the state before, and
 * returns the step's rows of d_sums.input. */
struct matrix cell_step_backward(struct worker *worker, const struct cell_backward *pass,
                                 struct cell_state d_state, int64_t first);

/* After the last step: adds the gradients of U and its bias. The rest is the backward pass of the
 * input's projection, from d_sums.input. */
void cell_backward_finish(struct worker *worker, const struct cell_backward *pass,
                          attn_gradients *gradients);

#endif
