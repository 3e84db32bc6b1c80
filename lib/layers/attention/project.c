#include "layers/attention/project.h"

#include "core/pool.h"

/* Where each item starts once the padding is left out: [batch + 1]. NULL if there is no padding. */
static const int64_t *unpadded_starts(struct worker *worker, const struct heads *x,
                                      const int32_t *lengths)
{
    if (!lengths)
        return NULL;
    int64_t *starts = scratch(worker, x->batch + 1, sizeof *starts);
    starts[0] = 0;
    for (int64_t item = 0; item < x->batch; item++)
        starts[item + 1] = starts[item] + x->heads * lengths[item];
    return starts[x->batch] < heads_rows(x) ? starts : NULL;
}

struct move_job {
    const struct heads *padded;
    struct matrix unpadded;
    const int64_t *starts;
    bool gathers;
};

static void move_items(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct move_job *job = context;
    (void)worker;
    for (int64_t item = first; item < end; item++) {
        for (int64_t head = 0; head < job->padded->heads; head++) {
            int64_t length = (job->starts[item + 1] - job->starts[item]) / job->padded->heads;
            struct matrix padded = slice_rows(head_of(job->padded, item, head), 0, length);
            struct matrix unpadded =
                slice_rows(job->unpadded, job->starts[item] + head * length, length);
            matrix_copy(job->gathers ? unpadded : padded, job->gathers ? padded : unpadded);
        }
    }
}

static void move(struct worker *worker, struct move_job job)
{
    const struct heads *x = job.padded;
    parallel_rows(worker, x->batch, x->heads * x->length * x->width * ELEMENT_COST, move_items,
                  &job);
}

/* With NULL starts, this is `x` in place if its rows are evenly spaced. */
static struct matrix gather(struct worker *worker, const struct heads *x, const int64_t *starts)
{
    if (!starts)
        return heads_matrix(worker, x);
    struct matrix rows = scratch_matrix(worker, starts[x->batch], x->width);
    move(worker, (struct move_job){x, rows, starts, true});
    return rows;
}

/* Puts back what was gathered from evenly spaced rows, and leaves their padding as it is. */
static void scatter(struct worker *worker, const struct heads *x, struct matrix rows,
                    const int64_t *starts)
{
    if (starts)
        move(worker, (struct move_job){x, rows, starts, false});
}

struct heads project(struct worker *worker, struct arena *arena, const struct linear *linear,
                     const struct heads *x, const int32_t *lengths)
{
    if (!linear->weight)
        return *x;
    struct heads y = take_heads(worker, arena, x, linear_output_dim(linear));
    size_t mark = scratch_mark(worker);
    const int64_t *starts = unpadded_starts(worker, x, lengths);
    struct matrix rows =
        starts ? scratch_matrix(worker, starts[x->batch], y.width) : heads_matrix(worker, &y);
    (void)linear_forward(worker, linear, gather(worker, x, starts), rows, NULL);
    if (starts)
        heads_clear(worker, &y);
    scatter(worker, &y, rows, starts);
    scratch_rewind(worker, mark);
    return y;
}

struct heads projected_gradient(struct worker *worker, const struct linear *linear,
                                const struct heads *dx)
{
    return linear->weight ? zero_heads(worker, dx, linear_output_dim(linear)) : *dx;
}

void project_backward(struct worker *worker, const struct linear *linear, const struct heads *x,
                      const int32_t *lengths, const struct heads *dy, const struct heads *dx,
                      attn_gradients *gradients)
{
    if (!linear->weight)
        return;
    size_t mark = scratch_mark(worker);
    const int64_t *starts = unpadded_starts(worker, x, lengths);
    struct matrix sum = gather(worker, dx, starts);
    linear_backward(worker, linear, gather(worker, x, starts), NO_MATRIX,
                    gather(worker, dy, starts), sum, sum, gradients);
    scatter(worker, dx, sum, starts);
    scratch_rewind(worker, mark);
}
