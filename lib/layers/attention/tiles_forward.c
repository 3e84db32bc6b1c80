/* The forward pass over tiles. */
#include <math.h>

#include "core/arithmetic.h"
#include "core/pool.h"
#include "core/random.h"
#include "kernels/rounding.h"
#include "layers/attention/tiles.h"

enum {
    QUERY_BLOCK = 432, /* The queries that share one packing of the keys. */
    LEAST_QUERY_BLOCK = 48,
    STRIP = 36, /* The queries of one tile, which stays near the first-level cache. */
    KEY_BLOCK = 256,
};

/* The softmax of a block's queries over the keys seen so far. */
struct running {
    float *maxima, *sums;
    int32_t *picks;
    struct matrix contexts; /* Weighted by e^(score - maximum), and not yet divided by the sum. */
    struct matrix
        output; /* If present, a query's last product divides and writes straight to it. */
};

struct forward_job {
    const struct attend *a;
    int64_t query_parts, part_size, key_parts;
    struct running *partials; /* For each task, if the keys are split. */
};

static struct running running_create(struct worker *worker, int64_t count, int64_t width)
{
    struct running r = {.maxima = scratch(worker, count, sizeof(float)),
                        .sums = scratch(worker, count, sizeof(float)),
                        .picks = scratch(worker, count, sizeof(int32_t)),
                        .contexts = scratch_lined(worker, count, width)};
    for (int64_t i = 0; i < count; i++) {
        r.maxima[i] = -INFINITY;
        r.sums[i] = 0;
        r.picks[i] = -1;
    }
    return r;
}

static float reciprocal(float sum)
{
    return sum == 0 ? 0 : 1 / sum;
}

static void pick_best(const float *scores, int64_t count, int64_t first_key, float best_before,
                      int32_t *pick)
{
    float best = kernels->max(scores, count);
    for (int64_t j = 0; best > best_before && j < count; j++) {
        if (scores[j] == best) {
            *pick = (int32_t)(first_key + j);
            return;
        }
    }
}

/* Each tile takes the pick over with the probability of its share of the sum so far. */
static void pick_at_random(const struct attend *a, const struct query_block *block, int64_t i,
                           const float *weights, int64_t count, int64_t first_key, float sum,
                           int32_t *pick)
{
    const struct selection *s = &a->selection;
    uint64_t key =
        random_mix(s->seed, (uint64_t)(s->streams ? s->streams[block->item] : block->item));
    key = random_mix(random_mix(key, (uint64_t)block->queries[i].head),
                     (uint64_t)block->queries[i].position);
    float threshold = random_uniform(key, (uint64_t)first_key) * sum;
    int32_t last = *pick;
    for (int64_t j = 0; j < count; j++) {
        last = weights[j] > 0 ? (int32_t)(first_key + j) : last;
        threshold -= weights[j];
        if (threshold < 0) {
            *pick = last;
            return;
        }
    }
    *pick = *pick < 0 ? last : *pick; /* Rounding must not leave the first tile without a pick. */
}

/* Takes one tile into the running softmax of the block's queries from `first`. */
static void absorb(struct worker *worker, const struct attend *a, const struct query_block *block,
                   int64_t first, const struct key_block *keys, struct operand values,
                   struct matrix tile, const struct running *r, bool is_first, bool is_last)
{
    enum attn_mode mode = a->selection.mode;
    float shrinks[STRIP];
    score_tile(worker, a, block, first, keys, tile);
    for (int64_t i = 0; mode == ATTN_MODE_HARD && i < tile.rows; i++)
        pick_best(row_of(tile, i), tile.columns, keys->first, r->maxima[first + i],
                  &r->picks[first + i]);
    for (int64_t i = 0; mode == ATTN_MODE_SOFT && a->weights.data && i < tile.rows; i++)
        floats_copy(query_row(&a->weights, block, first + i) + keys->first, row_of(tile, i),
                    tile.columns);

    kernels->softmax_block(tile, r->maxima + first, r->sums + first, shrinks);

    for (int64_t i = 0; mode == ATTN_MODE_SAMPLE && i < tile.rows; i++)
        pick_at_random(a, block, first + i, row_of(tile, i), tile.columns, keys->first,
                       r->sums[first + i], &r->picks[first + i]);
    if (mode != ATTN_MODE_SOFT)
        return;
    struct matrix contexts = slice_rows(r->contexts, first, tile.rows);
    for (int64_t i = 0; !is_first && i < tile.rows; i++) {
        if (shrinks[i] != 1)
            kernels->scale(row_of(contexts, i), row_of(contexts, i), shrinks[i], contexts.columns);
    }
    bool finishes = is_last && r->output.data;
    float factors[STRIP];
    for (int64_t i = 0; finishes && i < tile.rows; i++)
        factors[i] = reciprocal(r->sums[first + i]);
    gemm_tile_scaled(worker, finishes ? slice_rows(r->output, first, tile.rows) : contexts,
                     plain(tile), operand_slice_rows(values, 0, tile.columns),
                     is_first ? NO_MATRIX : contexts, finishes ? factors : NULL);
}

/* What to fetch as a task ends: the next one's inputs, and its own output. All may be absent. */
struct upcoming {
    struct matrix queries, keys, values, output;
};

/* Keys that are not packed are read once and in order, which the hardware foresees by itself. */
static void want_keys(struct worker *worker, const struct query_block *block, struct matrix keys,
                      struct matrix values, int64_t first, int64_t count)
{
    count = lesser(count, keys.rows - first);
    if (values.data != keys.data)
        want_soon(worker, slice_rows(values, first, count));
    if (block->packs || values.data == keys.data)
        want_soon(worker, slice_rows(keys, first, count));
}

/* While a block of keys is at work, the next is fetched; during the last, the next task's first. */
static void absorb_keys(struct worker *worker, const struct attend *a,
                        const struct query_block *block, int64_t first_key, int64_t end_key,
                        const struct running *r, const struct upcoming *next)
{
    int64_t size = key_block_size(a, KEY_BLOCK);
    end_key = lesser(end_key, limit_of(block, 0, block->count));
    struct matrix tile = scratch_lined(worker, lesser(STRIP, block->count), lesser(size, end_key));
    for (int64_t k = first_key; k < end_key; k += size) {
        size_t mark = scratch_mark(worker);
        struct key_block keys = load_keys(worker, a, block, k, lesser(size, end_key - k));
        struct operand values = plain(key_rows(worker, a, block, true, k, keys.count));
        if (is_rounded(worker, a, block))
            values = pack_rounded(worker, values);
        else if (a->selection.mode == ATTN_MODE_SOFT && block->count > LEAST_QUERY_BLOCK)
            values = block_operand(worker, block, values);
        worker->wanted.count = 0;
        if (k + size < end_key) {
            want_keys(worker, block, block->keys, block->values, k + size, size);
        } else if (next->queries.data) {
            want_keys(worker, block, next->keys, next->values, 0, size);
            want_soon(worker, next->queries);
            want_soon(worker, next->output);
        }
        for (int64_t first = 0; first < block->count; first += STRIP) {
            int64_t rows = lesser(STRIP, block->count - first);
            int64_t left = limit_of(block, first, rows) - k;
            int64_t columns = lesser(keys.count, left);
            if (columns > 0)
                absorb(worker, a, block, first, &keys, values,
                       (struct matrix){tile.data, rows, columns, tile.stride}, r, k == first_key,
                       columns == left);
        }
        scratch_rewind(worker, mark);
    }
}

/* Soft weights hold the scores up to the query's limit by now. */
static void finish_weights(const struct attend *a, float *weights, int64_t limit,
                           struct softmax_row row)
{
    int64_t soft = a->selection.mode == ATTN_MODE_SOFT ? limit : 0;
    (void)kernels->exp_sum(weights, weights, row.shift, soft);
    kernels->scale(weights, weights, row.scale, soft);
    floats_clear(weights + soft, a->weights.width - soft);
    if (row.pick >= 0)
        weights[row.pick] = 1;
}

static void finish(struct worker *worker, const struct attend *a, const struct query_block *block,
                   const struct running *r)
{
    int64_t width = a->output.width;
    for (int64_t i = 0; i < block->count; i++) {
        struct softmax_row row = {.shift = r->maxima[i] == -INFINITY ? 0 : r->maxima[i],
                                  .scale = reciprocal(r->sums[i]),
                                  .pick = r->picks[i]};
        float *output = query_row(&a->output, block, i);
        if (row.pick >= 0)
            floats_copy(output, key_rows(worker, a, block, true, row.pick, 1).data, width);
        else if (a->selection.mode != ATTN_MODE_SOFT || r->sums[i] == 0)
            floats_clear(output, width);
        else if (!r->output.data)
            kernels->scale(output, row_of(r->contexts, i), row.scale, width);
        if (a->weights.data)
            finish_weights(a, query_row(&a->weights, block, i), block->queries[i].limit, row);
        if (a->rows)
            a->rows[query_index(a, block, i)] = row;
    }
}

/* A task's queries. */
struct part {
    int64_t item, key_head, first, count;
};

static struct part part_of(const struct forward_job *job, int64_t index)
{
    const struct attend *a = job->a;
    int64_t queries = queries_per_key_head(a);
    int64_t pair = index / job->query_parts;
    /* Last queries first: under a causal mask they cost the most, and the cheap ones even out. */
    int64_t first =
        lesser((job->query_parts - 1 - index % job->query_parts) * job->part_size, queries);
    return (struct part){pair / a->values.heads, pair % a->values.heads, first,
                         lesser(job->part_size, queries - first)};
}

static struct query_block load_part(struct worker *worker, const struct forward_job *job,
                                    int64_t index)
{
    struct part part = part_of(job, index);
    return load_queries(worker, job->a, part.item, part.key_head, part.first, part.count, true);
}

/* Those of a part's rows that lie in its first head. */
static struct matrix leading_rows(const struct attend *a, const struct heads *x, struct part part)
{
    int64_t head = part.key_head * (x->heads / a->values.heads) + part.first / x->length;
    int64_t position = part.first % x->length;
    return part.count ? slice_rows(head_of(x, part.item, head), position,
                                   lesser(part.count, x->length - position))
                      : NO_MATRIX;
}

/* A thread most often goes on to the next index. */
static struct upcoming upcoming_after(const struct forward_job *job, int64_t index)
{
    const struct attend *a = job->a;
    struct part next = part_of(job, index + 1);
    if (next.item == a->queries.batch || a->is_narrow)
        return (struct upcoming){0};
    int64_t source = a->selection.items ? a->selection.items[next.item] : next.item;
    return (struct upcoming){leading_rows(a, &a->queries, next),
                             head_of(&a->keys, source, next.key_head),
                             head_of(&a->values, source, next.key_head),
                             leading_rows(a, &a->output, part_of(job, index))};
}

static void run_queries(struct worker *worker, void *context, int64_t index)
{
    const struct forward_job *job = context;
    struct query_block block = load_part(worker, job, index);
    struct running r = running_create(worker, block.count, job->a->output.width);
    r.output = block_rows(&job->a->output, &block);
    struct upcoming next = upcoming_after(job, index);
    absorb_keys(worker, job->a, &block, 0, INT64_MAX, &r, &next);
    finish(worker, job->a, &block, &r);
}

static void run_keys(struct worker *worker, void *context, int64_t index)
{
    const struct forward_job *job = context;
    struct query_block block = load_part(worker, job, index / job->key_parts);
    int64_t length = limit_of(&block, 0, block.count);
    int64_t part = index % job->key_parts;
    absorb_keys(worker, job->a, &block, length * part / job->key_parts,
                length * (part + 1) / job->key_parts, &job->partials[index], &(struct upcoming){0});
}

static void merge(const struct running *into, const struct running *part)
{
    int64_t width = into->contexts.columns;
    for (int64_t i = 0; i < into->contexts.rows; i++) {
        float *context = row_of(into->contexts, i);
        if (part->sums[i] == 0)
            continue;
        if (into->sums[i] == 0)
            floats_clear(context, width);
        float maximum = fmaxf(into->maxima[i], part->maxima[i]);
        float own = expf(into->maxima[i] - maximum);
        float other = expf(part->maxima[i] - maximum);
        kernels->scale(context, context, own, width);
        kernels->add_scaled(context, row_of(part->contexts, i), other, width);
        into->sums[i] = into->sums[i] * own + part->sums[i] * other;
        into->maxima[i] = maximum;
    }
}

/* With too few queries to go round, the threads share the keys and their results are merged. */
static void attend_by_keys(struct worker *worker, struct forward_job *job, int64_t pairs,
                           int64_t cost)
{
    int64_t tasks = pairs * job->key_parts;
    job->partials = scratch(worker, tasks, sizeof *job->partials);
    for (int64_t i = 0; i < tasks; i++)
        job->partials[i] =
            running_create(worker, queries_per_key_head(job->a), job->a->output.width);
    parallel(worker, tasks, cost, run_keys, job);
    for (int64_t pair = 0; pair < pairs; pair++) {
        const struct running *parts = &job->partials[pair * job->key_parts];
        for (int64_t i = 1; i < job->key_parts; i++)
            merge(&parts[0], &parts[i]);
        struct query_block block = load_part(worker, job, pair);
        finish(worker, job->a, &block, &parts[0]);
    }
}

void attend(struct worker *worker, const struct attend *a)
{
    if (heads_rows(&a->queries) == 0)
        return;
    size_t mark = scratch_mark(worker);
    int64_t queries = queries_per_key_head(a);
    int64_t pairs = a->queries.batch * a->values.heads;
    int64_t cost = attend_cost(a);
    int64_t threads = threads_for(worker, cost);
    struct forward_job job = {
        .a = a, .query_parts = divide_up(queries, QUERY_BLOCK), .key_parts = 1};
    bool uneven = pairs * job.query_parts < 4 * threads && pairs * job.query_parts % threads != 0;
    if (uneven && queries >= 2L * LEAST_QUERY_BLOCK)
        job.query_parts = lesser(round_up(job.query_parts, threads), queries / LEAST_QUERY_BLOCK);
    else if (uneven && a->selection.mode == ATTN_MODE_SOFT && !is_deterministic(worker))
        job.key_parts = lesser(threads, divide_up(a->values.length, KEY_BLOCK));

    job.part_size = round_up(divide_up(queries, job.query_parts), STRIP);
    if (job.key_parts > 1)
        attend_by_keys(worker, &job, pairs, cost);
    else
        parallel(worker, pairs * job.query_parts, cost, run_queries, &job);
    scratch_rewind(worker, mark);
}
