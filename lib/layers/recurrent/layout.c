#include "layers/recurrent/layout.h"

#include "core/arithmetic.h"
#include "core/pool.h"
#include "core/tensor.h"

struct layout layout_create(struct worker *worker, struct arena *arena, const attn_tensor *lengths,
                            int64_t batch, int64_t padded_steps)
{
    struct layout layout = {.batch = batch, .padded_steps = padded_steps};
    layout.order = take(worker, arena, batch, sizeof *layout.order);
    layout.lengths = take(worker, arena, batch, sizeof *layout.lengths);
    for (int64_t i = 0; i < batch; i++) {
        layout.lengths[i] = (int32_t)(lengths ? integer_at(lengths, i) : padded_steps);
        layout.steps = greater(layout.steps, layout.lengths[i]);
    }

    /* A counting sort. longer[n] counts the sequences longer than n: those running at step n. */
    layout.starts = take(worker, arena, layout.steps + 1, sizeof *layout.starts);
    int64_t *longer = scratch(worker, layout.steps + 1, sizeof *longer);
    memset(longer, 0, (size_t)(layout.steps + 1) * sizeof *longer);
    for (int64_t i = 0; i < batch; i++) {
        if (layout.lengths[i] > 0)
            longer[layout.lengths[i] - 1]++;
    }
    for (int64_t n = layout.steps - 1; n >= 0; n--)
        longer[n] += longer[n + 1];
    for (int64_t step = 0; step <= layout.steps; step++) {
        layout.starts[step] = layout.rows;
        layout.rows += longer[step];
    }
    for (int64_t i = 0; i < batch; i++)
        layout.order[longer[layout.lengths[i]]++] = (int32_t)i;
    return layout;
}

struct copy_job {
    const struct layout *layout;
    struct matrix rows;
    const attn_tensor *tensor;
};

static void gather(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct copy_job *job = context;
    const struct layout *layout = job->layout;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        int64_t item = layout->order[i];
        for (int64_t step = 0; step < layout->lengths[item]; step++)
            row_read(row_of(job->rows, layout->starts[step] + i), job->tensor,
                     item * layout->padded_steps + step);
    }
}

static void scatter(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct copy_job *job = context;
    const struct layout *layout = job->layout;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        int64_t item = layout->order[i];
        for (int64_t step = 0; step < layout->padded_steps; step++)
            row_write(job->tensor, item * layout->padded_steps + step,
                      step < layout->lengths[item] ? row_of(job->rows, layout->starts[step] + i)
                                                   : NULL);
    }
}

static void copy_sequences(struct worker *worker, struct copy_job job, rows_function *copy)
{
    parallel_rows(worker, job.layout->batch,
                  times(job.layout->padded_steps, job.rows.columns * ELEMENT_COST), copy, &job);
}

void layout_gather(struct worker *worker, const struct layout *layout, struct matrix to,
                   const attn_tensor *from)
{
    if (from)
        copy_sequences(worker, (struct copy_job){layout, to, from}, gather);
    else
        matrix_clear(to);
}

void layout_scatter(struct worker *worker, const struct layout *layout, const attn_tensor *to,
                    struct matrix from)
{
    if (to)
        copy_sequences(worker, (struct copy_job){layout, from, to}, scatter);
}

int32_t *layout_gather_tokens(struct worker *worker, struct arena *arena,
                              const struct layout *layout, const attn_tensor *tokens)
{
    int32_t *ids = take(worker, arena, layout->rows, sizeof *ids);
    for (int64_t step = 0; step < layout->steps; step++) {
        for (int64_t i = 0; i < running_at(layout, step); i++)
            ids[layout->starts[step] + i] = (int32_t)integer_in_row(tokens, layout->order[i], step);
    }
    return ids;
}

void layout_sort(const struct layout *layout, struct matrix to, const attn_tensor *from,
                 int64_t first)
{
    if (!from)
        matrix_clear(to);
    for (int64_t i = 0; from && i < to.rows; i++)
        row_read(row_of(to, i), from, first + layout->order[i]);
}

void layout_unsort(const struct layout *layout, const attn_tensor *to, int64_t first,
                   struct matrix from)
{
    for (int64_t i = 0; to && i < from.rows; i++)
        row_write(to, first + layout->order[i], row_of(from, i));
}

attn_tensor tensor_of_rows(struct matrix m)
{
    return (attn_tensor){ATTN_FLOAT32, 2, {m.rows, m.columns}, {m.stride, 1}, m.data};
}
