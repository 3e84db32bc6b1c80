#include "layers/recurrent/cell.h"

#include <stdio.h>

#include "core/pool.h"
#include "kernels/kernels.h"

enum {
    GATE_COST = 2 * ELEMENT_COST
};

struct cell cell_add(attn_parameters *table, const char *prefix, enum attn_cell_kind kind,
                     int64_t input_dim, int64_t width, bool biased, int layer, bool reverse,
                     bool sole)
{
    static const char *const parts[] = {"weight_ih", "weight_hh", "bias_ih", "bias_hh"};
    int64_t gates = kind == ATTN_CELL_LSTM ? 4 : kind >= ATTN_CELL_GRU ? 3 : 1;
    struct cell cell = {.kind = kind, .width = width, .gate_width = gates * width};
    struct parameter_spec specs[] = {
        weight_spec(cell.gate_width, input_dim), weight_spec(cell.gate_width, width),
        bias_spec(cell.gate_width, width), bias_spec(cell.gate_width, width)};
    specs[1].role = ROLE_RECURRENT;
    specs[1].split = kind == ATTN_CELL_GRU_RESET_BEFORE ? 2 * width : 0;
    const struct parameter **slots[] = {&cell.input.weight, &cell.recurrent.weight,
                                        &cell.input.bias, &cell.recurrent.bias};
    for (int i = 0; i < (biased ? 4 : 2); i++) {
        char name[MAX_NAME];
        (void)snprintf(name, sizeof name, "%s_l%d%s", parts[i], layer, reverse ? "_reverse" : "");
        specs[i].fan_in = width;
        specs[i].aliases[0] = (struct alias){.name = sole ? parts[i] : NULL, .parts = 1};
        *slots[i] = parameter_add(table, prefix, name, specs[i]);
    }
    return cell;
}

struct cell_trace cell_trace_create(struct worker *worker, const struct cell *cell, int64_t rows,
                                    struct arena *keep)
{
    struct cell_trace trace = {0};
    if (!keep)
        return trace;
    trace.gates = take_matrix(worker, keep, rows, cell->gate_width);
    trace.extra = take_matrix(worker, keep, rows, cell->width);
    trace.before.hidden = take_matrix(worker, keep, rows, cell->width);
    if (cell->kind == ATTN_CELL_LSTM)
        trace.before.cell = take_matrix(worker, keep, rows, cell->width);
    return trace;
}

static struct cell_trace trace_rows(const struct cell_trace *trace, int64_t first, int64_t count)
{
    return (struct cell_trace){slice_rows(trace->gates, first, count),
                               slice_rows(trace->extra, first, count),
                               state_rows(trace->before, first, count)};
}

static float *optional_row(struct matrix m, int64_t row)
{
    return m.data ? row_of(m, row) : NULL;
}

static void rnn(const struct gates *g, void (*activation)(float *, const float *, int64_t))
{
    kernels->add_scaled(g->recurrent, g->input, 1, g->width);
    activation(g->recurrent, g->recurrent, g->width);
    floats_copy(g->hidden, g->recurrent, g->width);
}

static void rnn_tanh(const struct gates *g)
{
    rnn(g, kernels->tanh);
}

static void rnn_relu(const struct gates *g)
{
    rnn(g, kernels->relu);
}

struct step_job {
    void (*kernel)(const struct gates *row);
    struct matrix input;
    struct cell_state state;
    struct cell_trace trace;
};

static void advance_rows(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct step_job *job = context;
    struct cell_state before = state_rows(job->trace.before, first, end - first);
    struct cell_state state = state_rows(job->state, first, end - first);
    (void)worker;
    matrix_copy(before.hidden, state.hidden);
    matrix_copy(before.cell, state.cell);
    for (int64_t i = first; i < end; i++) {
        job->kernel(&(struct gates){
            .width = job->state.hidden.columns,
            .input = row_of(job->input, i),
            .recurrent = row_of(job->trace.gates, i),
            .extra = row_of(job->trace.extra, i),
            .hidden = row_of(job->state.hidden, i),
            .cell = optional_row(job->state.cell, i),
        });
    }
}

static void apply_gates(struct worker *worker, struct step_job *job,
                        void (*kernel)(const struct gates *row))
{
    job->kernel = kernel;
    parallel_rows(worker, job->input.rows, job->input.columns * GATE_COST, advance_rows, job);
}

static bool is_zero(struct matrix x)
{
    for (int64_t i = 0; i < x.rows; i++) {
        for (int64_t j = 0; j < x.columns; j++) {
            if (row_of(x, i)[j] != 0)
                return false;
        }
    }
    return true;
}

/* The gates from `first` get U x + b. Most sequences start from zero, which needs no product. */
static void recur(struct worker *worker, const struct cell *cell, struct matrix gates,
                  int64_t first, int64_t count, struct matrix x)
{
    struct operand weight = parameter_operand(cell->recurrent.weight, first, count);
    weight.descending = worker->descending;
    int64_t depth = is_zero(x) ? 0 : x.columns;
    gemm(worker, slice_columns(gates, first, count), plain(slice_columns(x, 0, depth)),
         operand_slice_rows(weight, 0, depth), bias_from(&cell->recurrent, first),
         rounding_of(worker));
}

void cell_step(struct worker *worker, const struct cell *cell, struct matrix projected_input,
               struct cell_state state, const struct cell_trace *trace, int64_t first)
{
    size_t mark = scratch_mark(worker);
    int64_t rows = projected_input.rows;
    int64_t width = cell->width;
    struct step_job job = {
        .input = projected_input, .state = state, .trace = trace_rows(trace, first, rows)};
    worker->descending = !worker->descending;
    if (!trace->gates.data) {
        job.trace.gates = scratch_lined(worker, rows, cell->gate_width);
        job.trace.extra = scratch_matrix(worker, rows, width);
    }
    if (cell->kind == ATTN_CELL_GRU_RESET_BEFORE) {
        recur(worker, cell, job.trace.gates, 0, 2 * width, state.hidden);
        apply_gates(worker, &job, kernels->gru_reset);
        recur(worker, cell, job.trace.gates, 2 * width, width, job.trace.extra);
        job.trace.before = (struct cell_state){0};
        apply_gates(worker, &job, kernels->gru_update);
    } else {
        recur(worker, cell, job.trace.gates, 0, cell->gate_width, state.hidden);
        void (*const by_kind[])(const struct gates *) = {[ATTN_CELL_RNN] = rnn_tanh,
                                                         [ATTN_CELL_RNN_RELU] = rnn_relu,
                                                         [ATTN_CELL_GRU] = kernels->gru,
                                                         [ATTN_CELL_LSTM] = kernels->lstm};
        apply_gates(worker, &job, by_kind[cell->kind]);
    }
    scratch_rewind(worker, mark);
}

struct cell_backward cell_backward_start(struct worker *worker, const struct cell *cell,
                                         const struct cell_trace *trace)
{
    int64_t rows = trace->gates.rows;
    struct cell_backward pass = {.cell = cell, .trace = trace};
    pass.d_sums.input = scratch_matrix(worker, rows, cell->gate_width);
    pass.d_sums.recurrent = cell->kind == ATTN_CELL_GRU
                                ? scratch_matrix(worker, rows, cell->gate_width)
                                : pass.d_sums.input;
    pass.recurrent_weight =
        pack_operand(worker, backward_weight(worker, cell->recurrent.weight), rounding_of(worker));
    return pass;
}

struct backward_job {
    enum attn_cell_kind kind;
    struct cell_trace trace;
    struct gate_sums d_sums;
    struct cell_state d_state;
    struct matrix d_reset_hidden; /* Present for the reset-before GRU's second half. */
};

static void retreat_rows(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct backward_job *job = context;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        struct gate_gradients d = {
            .width = job->d_state.hidden.columns,
            .gates = row_of(job->trace.gates, i),
            .extra = row_of(job->trace.extra, i),
            .previous_hidden = row_of(job->trace.before.hidden, i),
            .previous_cell = optional_row(job->trace.before.cell, i),
            .input = row_of(job->d_sums.input, i),
            .recurrent = row_of(job->d_sums.recurrent, i),
            .hidden = row_of(job->d_state.hidden, i),
            .cell = optional_row(job->d_state.cell, i),
        };
        if (job->kind == ATTN_CELL_LSTM) {
            kernels->lstm_backward(&d);
        } else if (job->kind == ATTN_CELL_GRU) {
            kernels->gru_backward(&d);
        } else if (job->d_reset_hidden.data) {
            kernels->gru_reset_backward(&d, row_of(job->d_reset_hidden, i));
        } else if (job->kind == ATTN_CELL_GRU_RESET_BEFORE) {
            kernels->gru_update_backward(&d);
        } else {
            floats_copy(d.input, d.hidden, d.width);
            (job->kind == ATTN_CELL_RNN ? kernels->tanh_backward
                                        : kernels->relu_backward)(d.input, d.gates, d.width);
            floats_clear(d.hidden, d.width);
        }
    }
}

/* The gates that U h feeds; the reset-before GRU's candidate reads r * h. */
static int64_t direct_width(const struct cell *cell)
{
    return cell->kind == ATTN_CELL_GRU_RESET_BEFORE ? 2 * cell->width : cell->gate_width;
}

struct matrix cell_step_backward(struct worker *worker, const struct cell_backward *pass,
                                 struct cell_state d_state, int64_t first)
{
    size_t mark = scratch_mark(worker);
    const struct cell *cell = pass->cell;
    int64_t rows = d_state.hidden.rows;
    int64_t direct = direct_width(cell);
    struct backward_job job = {
        .kind = cell->kind,
        .trace = trace_rows(pass->trace, first, rows),
        .d_sums = {slice_rows(pass->d_sums.input, first, rows),
                   slice_rows(pass->d_sums.recurrent, first, rows)},
        .d_state = d_state,
    };
    parallel_rows(worker, rows, cell->gate_width * GATE_COST, retreat_rows, &job);
    if (direct < cell->gate_width) {
        job.d_reset_hidden = scratch_matrix(worker, rows, cell->width);
        gemm(worker, job.d_reset_hidden,
             plain(slice_columns(job.d_sums.recurrent, direct, cell->width)),
             operand_slice_rows(pass->recurrent_weight, direct, cell->width), NO_MATRIX,
             rounding_of(worker));
        parallel_rows(worker, rows, cell->width * GATE_COST, retreat_rows, &job);
    }
    gemm(worker, d_state.hidden, plain(slice_columns(job.d_sums.recurrent, 0, direct)),
         operand_slice_rows(pass->recurrent_weight, 0, direct), d_state.hidden,
         rounding_of(worker));
    scratch_rewind(worker, mark);
    return job.d_sums.input;
}

void cell_backward_finish(struct worker *worker, const struct cell_backward *pass,
                          attn_gradients *gradients)
{
    const struct cell *cell = pass->cell;
    struct matrix d_sums = pass->d_sums.recurrent;
    struct matrix d_weight = gradient_of(gradients, cell->recurrent.weight);
    int64_t direct = direct_width(cell);
    int64_t rest = cell->gate_width - direct;
    add_weight_gradient(worker, slice_rows(d_weight, 0, direct), slice_columns(d_sums, 0, direct),
                        pass->trace->before.hidden);
    add_weight_gradient(worker, slice_rows(d_weight, direct, rest),
                        slice_columns(d_sums, direct, rest), pass->trace->extra);
    add_bias_gradient(worker, gradient_of(gradients, cell->recurrent.bias), d_sums);
}
