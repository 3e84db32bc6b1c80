#include "layers/encoder.h"

#include "core/arithmetic.h"
#include "core/options.h"
#include "core/pool.h"
#include "layers/tape.h"

/* Inputs are projected about this many rows at a time: enough for a fast product, and few enough
 * that memory does not grow with the length. */
enum {
    PROJECTED_ROWS = 480
};

static void destroy(void *self)
{
    parameters_destroy(&((attn_encoder *)self)->table);
}

attn_status encoder_describe(const attn_encoder_options *options, attn_encoder **encoder)
{
    REQUIRE_FLAGS(options, flags, ATTN_ENCODER_NO_BIAS | ATTN_ENCODER_BIDIRECTIONAL);
    REQUIRE_RANGE(options, cell, ATTN_CELL_RNN, ATTN_CELL_LSTM);
    REQUIRE_RANGE(options, input_dim, 1, MAX_WIDTH);
    REQUIRE_RANGE(options, hidden_dim, 1, MAX_WIDTH);
    REQUIRE_RANGE(options, layers, 1, MAX_LAYERS);

    int directions = options->flags & ATTN_ENCODER_BIDIRECTIONAL ? 2 : 1;
    int count = options->layers * directions;
    attn_encoder *self = object_create(sizeof *self + (size_t)count * sizeof *self->cells, destroy);
    if (!self)
        return OUT_OF_MEMORY("the layer");
    self->table.owner = self;
    self->layers = options->layers;
    self->directions = directions;
    for (int i = 0; i < count; i++) {
        int64_t input_dim = i < directions ? options->input_dim : directions * options->hidden_dim;
        self->cells[i] = cell_add(&self->table, "", options->cell, input_dim, options->hidden_dim,
                                  !(options->flags & ATTN_ENCODER_NO_BIAS), i / directions,
                                  i % directions, count == 1);
    }
    *encoder = self;
    return ATTN_OK;
}

struct cell_state encoder_zero_state(struct worker *worker, struct arena *arena,
                                     const attn_encoder *encoder, int64_t batch)
{
    int64_t rows = batch * encoder->layers * encoder->directions;
    struct cell_state state = {.hidden = take_matrix(worker, arena, rows, encoder->cells->width)};
    if (encoder->cells->kind == ATTN_CELL_LSTM)
        state.cell = take_matrix(worker, arena, rows, encoder->cells->width);
    matrix_clear(state.hidden);
    matrix_clear(state.cell);
    return state;
}

/* One layer of a pass, forward or backward. */
struct layer_job {
    const attn_encoder *encoder;
    const struct encoder_pass *pass;
    int layer;
    struct cell_state d_state;
    struct matrix d_output;
    struct cell_backward backward[2];
    attn_gradients *gradients;
};

/* Two directions on two threads never wait for each other, and each keeps its weights in its own
 * cache. With more threads and large steps, it is better to share out each step. */
static void each_direction(struct worker *worker, struct layer_job *job, task_function *run)
{
    const struct layout *layout = &job->pass->layout;
    const struct cell *cell = job->encoder->cells;
    int64_t row_cost = cell->width * cell->gate_width;
    if (job->encoder->directions == 2 &&
        threads_for(worker, times(layout->batch, row_cost / 4)) <= 2) {
        parallel(worker, 2, times(greater(layout->rows, 4 * layout->steps), 2 * row_cost), run,
                 job);
        return;
    }
    for (int direction = 0; direction < job->encoder->directions; direction++)
        run(worker, job, direction);
}

/* Going backward, a sequence joins in at its own last step, as its row comes into the running. */
static void run_direction(struct worker *worker, void *context, int64_t direction)
{
    const struct layer_job *job = context;
    const struct layout *layout = &job->pass->layout;
    int64_t index = (int64_t)job->layer * job->encoder->directions + direction;
    const struct cell *cell = &job->encoder->cells[index];
    struct matrix input = job->pass->sequences[job->layer];
    struct matrix output =
        slice_columns(job->pass->sequences[job->layer + 1], direction * cell->width, cell->width);
    int64_t span = divide_up(PROJECTED_ROWS, greater(layout->batch, 1));

    for (int64_t done = 0; done < layout->steps; done += span) {
        size_t mark = scratch_mark(worker);
        int64_t count = lesser(span, layout->steps - done);
        int64_t low = direction ? layout->steps - done - count : done;
        int64_t base = layout->starts[low];
        struct matrix projected =
            scratch_lined(worker, layout->starts[low + count] - base, cell->gate_width);
        (void)linear_forward(worker, &cell->input, slice_rows(input, base, projected.rows),
                             projected, NULL);
        for (int64_t i = 0; i < count; i++) {
            int64_t step = direction ? low + count - 1 - i : low + i;
            int64_t rows = running_at(layout, step);
            struct cell_state state = state_rows(job->pass->state, index * layout->batch, rows);
            cell_step(worker, cell, slice_rows(projected, layout->starts[step] - base, rows), state,
                      &job->pass->traces[index], layout->starts[step]);
            matrix_copy(step_rows(layout, output, step), state.hidden);
        }
        scratch_rewind(worker, mark);
    }
}

struct matrix encoder_run(struct worker *worker, const attn_encoder *encoder,
                          struct encoder_pass *pass, struct matrix input, struct arena *keep)
{
    struct arena *arena = lasting(worker, keep);
    int count = encoder->layers * encoder->directions;
    pass->sequences = take(worker, arena, encoder->layers + 1, sizeof *pass->sequences);
    pass->traces = take(worker, arena, count, sizeof *pass->traces);
    pass->sequences[0] = input;
    for (int i = 0; i < count; i++)
        pass->traces[i] = cell_trace_create(worker, &encoder->cells[i], input.rows, keep);
    for (int layer = 0; layer < encoder->layers; layer++) {
        pass->sequences[layer + 1] =
            take_matrix(worker, arena, input.rows, encoder->directions * encoder->cells->width);
        each_direction(worker,
                       &(struct layer_job){.encoder = encoder, .pass = pass, .layer = layer},
                       run_direction);
    }
    return pass->sequences[encoder->layers];
}

static void run_direction_backward(struct worker *worker, void *context, int64_t direction)
{
    const struct layer_job *job = context;
    const struct layout *layout = &job->pass->layout;
    const struct cell_backward *backward = &job->backward[direction];
    int64_t index = (int64_t)job->layer * job->encoder->directions + direction;
    struct matrix d_output =
        slice_columns(job->d_output, direction * backward->cell->width, backward->cell->width);
    for (int64_t i = 0; i < layout->steps; i++) {
        int64_t step = direction ? i : layout->steps - 1 - i;
        struct cell_state d_state =
            state_rows(job->d_state, index * layout->batch, running_at(layout, step));
        matrix_add(d_state.hidden, step_rows(layout, d_output, step));
        (void)cell_step_backward(worker, backward, d_state, layout->starts[step]);
    }
    cell_backward_finish(worker, backward, job->gradients);
}

struct matrix encoder_run_backward(struct worker *worker, const attn_encoder *encoder,
                                   const struct encoder_pass *pass, struct matrix d_output,
                                   struct cell_state d_state, attn_gradients *gradients)
{
    struct layer_job job = {.encoder = encoder,
                            .pass = pass,
                            .d_state = d_state,
                            .d_output = d_output,
                            .gradients = gradients};
    for (job.layer = encoder->layers - 1; job.layer >= 0; job.layer--) {
        struct matrix input = pass->sequences[job.layer];
        struct matrix d_input = scratch_matrix(worker, input.rows, input.columns);
        size_t mark = scratch_mark(worker);
        int first = job.layer * encoder->directions;
        for (int i = 0; i < encoder->directions; i++)
            job.backward[i] =
                cell_backward_start(worker, &encoder->cells[first + i], &pass->traces[first + i]);
        each_direction(worker, &job, run_direction_backward);
        for (int i = 0; i < encoder->directions; i++)
            linear_backward(worker, &encoder->cells[first + i].input, input, NO_MATRIX,
                            job.backward[i].d_sums.input, d_input, i ? d_input : NO_MATRIX,
                            gradients);
        scratch_rewind(worker, mark);
        job.d_output = d_input;
    }
    return job.d_output;
}
