/* Dividing a step's sources among the threads. A row's result is the same in any group. */
#include "core/pool.h"
#include "layers/transformer/steps.h"

struct groups {
    const struct stack *decoder;
    const struct source_step *sources;
    const int64_t *starts;
    int64_t sources_count, count;
    struct matrix x;
};

/* A group has the sources whose middle tokens fall in its equal share of all the tokens. */
static int64_t first_of(const struct groups *groups, int64_t group)
{
    int64_t i = 0;
    while (i < groups->sources_count &&
           (groups->starts[i] + groups->starts[i + 1]) * groups->count < 2 * group * groups->x.rows)
        i++;
    return i;
}

static int64_t rows_of(const struct groups *groups, int64_t group)
{
    return groups->starts[first_of(groups, group + 1)] - groups->starts[first_of(groups, group)];
}

static bool go_apart(const struct groups *groups)
{
    for (int64_t group = 0; group < groups->count; group++) {
        int64_t rows = rows_of(groups, group);
        bool is_uneven = 5 * rows * groups->count > 6 * groups->x.rows;
        if (is_uneven || !is_faster_apart(groups->count, groups->decoder->width, rows))
            return false;
    }
    return true;
}

static void step_group(struct worker *worker, void *job, int64_t group)
{
    const struct groups *groups = job;
    int64_t first = first_of(groups, group);
    run_step(worker, groups->decoder, groups->sources + first, first_of(groups, group + 1) - first,
             slice_rows(groups->x, groups->starts[first], rows_of(groups, group)));
}

struct matrix run_step_in_groups(struct worker *worker, const struct stack *decoder,
                                 const struct source_step *sources, int64_t count)
{
    const int64_t *starts = first_tokens(worker, sources, count);
    struct groups groups = {decoder,         sources,
                            starts,          count,
                            worker->threads, scratch_lined(worker, starts[count], decoder->width)};
    if (go_apart(&groups))
        parallel(worker, groups.count, INT64_MAX, step_group, &groups);
    else
        run_step(worker, decoder, sources, count, groups.x);
    return groups.x;
}
