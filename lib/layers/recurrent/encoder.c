#include "layers/recurrent/encoder.h"

#include <stdatomic.h>

#include "core/arithmetic.h"
#include "core/options.h"
#include "core/pool.h"
#include "layers/tape.h"

enum {
    /* Inputs are projected about this many rows at a time: enough for a fast product, and few
     * enough that memory does not grow with the length. */
    PROJECTED_ROWS = 480,
    /* A step that costs this much gains from a second thread whose cache is cold. */
    SHARED_STEP_COST = 8 * PARALLEL_COST,
};

enum direction {
    FORWARD,
    REVERSE
};

static void destroy(void *self)
{
    parameters_destroy(&((attn_encoder *)self)->table);
}

attn_status encoder_build(const attn_encoder_options *options, attn_encoder **encoder)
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
                                  i % directions == REVERSE, count == 1);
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

/* One layer of a pass, forward or backward. Arrays have an entry for each direction. */
struct layer_job {
    const attn_encoder *encoder;
    const struct encoder_pass *pass;
    int layer;
    /* Takes a direction's step after `done` others. */
    void (*step)(struct worker *, const struct layer_job *, int64_t direction, int64_t done);
    int64_t done[2];
    bool may_pause;
    atomic_bool one_finished;

    int64_t span; /* The steps whose inputs `projected` holds. */
    struct matrix projected[2];

    struct cell_state d_state;
    struct matrix d_output;
    struct cell_backward backward[2];
};

static void run_direction(struct worker *worker, void *context, int64_t direction)
{
    struct layer_job *job = context;
    int64_t done = job->done[direction];
    while (done < job->pass->layout.steps && !(job->may_pause && atomic_load(&job->one_finished)))
        job->step(worker, job, direction, done++);
    job->done[direction] = done;
    atomic_store(&job->one_finished, true);
}

/* Two directions on two threads never wait for each other, and each keeps its weights in its own
 * cache. Cores are seldom equally fast, so when one is done, both share out the other's last steps.
 * With more threads and large steps, it is better to share out all of them. */
static void each_direction(struct worker *worker, struct layer_job *job)
{
    const struct layout *layout = &job->pass->layout;
    const struct cell *cell = job->encoder->cells;
    int64_t row_cost = cell->width * cell->gate_width;
    int64_t step_cost = times(layout->batch, row_cost);
    if (job->encoder->directions == 2 && threads_for(worker, step_cost / 4) <= 2) {
        job->may_pause = step_cost >= SHARED_STEP_COST;
        parallel(worker, 2, times(greater(layout->rows, 4 * layout->steps), 2 * row_cost),
                 run_direction, job);
        job->may_pause = false;
    }
    for (int direction = 0; direction < job->encoder->directions; direction++)
        run_direction(worker, job, direction);
}

/* In reverse, a sequence joins in at its own last step, as its row comes into the running. */
static void advance(struct worker *worker, const struct layer_job *job, int64_t direction,
                    int64_t done)
{
    const struct layout *layout = &job->pass->layout;
    int64_t index = (int64_t)job->layer * job->encoder->directions + direction;
    const struct cell *cell = &job->encoder->cells[index];

    int64_t before = done - done % job->span;
    int64_t count = lesser(job->span, layout->steps - before);
    int64_t low = direction == REVERSE ? layout->steps - before - count : before;
    int64_t base = layout->starts[low];
    struct matrix projected =
        slice_rows(job->projected[direction], 0, layout->starts[low + count] - base);
    if (done == before)
        (void)linear_forward(worker, &cell->input,
                             slice_rows(job->pass->sequences[job->layer], base, projected.rows),
                             projected, NULL);

    int64_t step = direction == REVERSE ? layout->steps - 1 - done : done;
    int64_t rows = running_at(layout, step);
    struct cell_state state = state_rows(job->pass->state, index * layout->batch, rows);
    struct matrix output =
        slice_columns(job->pass->sequences[job->layer + 1], direction * cell->width, cell->width);
    cell_step(worker, cell, slice_rows(projected, layout->starts[step] - base, rows), state,
              &job->pass->traces[index], layout->starts[step]);
    matrix_copy(step_rows(layout, output, step), state.hidden);
}

static void run_layer(struct worker *worker, const attn_encoder *encoder,
                      const struct encoder_pass *pass, int layer)
{
    size_t mark = scratch_mark(worker);
    const struct layout *layout = &pass->layout;
    struct layer_job job = {.encoder = encoder,
                            .pass = pass,
                            .layer = layer,
                            .step = advance,
                            .span = divide_up(PROJECTED_ROWS, greater(layout->batch, 1))};
    for (int i = 0; i < encoder->directions; i++)
        job.projected[i] = scratch_lined(worker, layout->starts[lesser(job.span, layout->steps)],
                                         encoder->cells->gate_width);
    each_direction(worker, &job);
    scratch_rewind(worker, mark);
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
        run_layer(worker, encoder, pass, layer);
    }
    return pass->sequences[encoder->layers];
}

static void retreat(struct worker *worker, const struct layer_job *job, int64_t direction,
                    int64_t done)
{
    const struct layout *layout = &job->pass->layout;
    const struct cell_backward *backward = &job->backward[direction];
    int64_t index = (int64_t)job->layer * job->encoder->directions + direction;
    int64_t step = direction == REVERSE ? done : layout->steps - 1 - done;
    struct matrix d_output =
        slice_columns(job->d_output, direction * backward->cell->width, backward->cell->width);
    struct cell_state d_state =
        state_rows(job->d_state, index * layout->batch, running_at(layout, step));
    matrix_add(d_state.hidden, step_rows(layout, d_output, step));
    (void)cell_step_backward(worker, backward, d_state, layout->starts[step]);
}

struct matrix encoder_run_backward(struct worker *worker, const attn_encoder *encoder,
                                   const struct encoder_pass *pass, struct matrix d_output,
                                   struct cell_state d_state, attn_gradients *gradients)
{
    for (int layer = encoder->layers - 1; layer >= 0; layer--) {
        struct layer_job job = {.encoder = encoder,
                                .pass = pass,
                                .layer = layer,
                                .step = retreat,
                                .d_state = d_state,
                                .d_output = d_output};
        struct matrix input = pass->sequences[layer];
        struct matrix d_input = scratch_matrix(worker, input.rows, input.columns);
        size_t mark = scratch_mark(worker);
        int first = layer * encoder->directions;
        for (int i = 0; i < encoder->directions; i++)
            job.backward[i] =
                cell_backward_start(worker, &encoder->cells[first + i], &pass->traces[first + i]);
        each_direction(worker, &job);
        for (int i = 0; i < encoder->directions; i++) {
            cell_backward_finish(worker, &job.backward[i], gradients);
            linear_backward(worker, &encoder->cells[first + i].input, input, NO_MATRIX,
                            job.backward[i].d_sums.input, d_input, i ? d_input : NO_MATRIX,
                            gradients);
        }
        scratch_rewind(worker, mark);
        d_output = d_input;
    }
    return d_output;
}
