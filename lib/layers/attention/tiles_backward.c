/* The backward pass over tiles. With P the softmax and dP the gradient of the weights,
 *
 *   dS = P (dP - delta), where delta is each query's sum of P dP
 *   dV += P^T dO      dK += dS^T Q      dQ += dS K
 *
 * In the hard modes, dV takes the one-hot weights in place of P. */
#include <math.h>

#include "core/arithmetic.h"
#include "core/pool.h"
#include "kernels/kernels.h"
#include "layers/attention/tiles.h"

enum {
    QUERY_BLOCK = 192,
    KEY_BLOCK = 128,
    ENOUGH_TASKS = 16,
    LEAST_PART = 96
};

struct backward_job {
    const struct attend *a;
    const struct attend_gradients *d;
    float *deltas; /* For each query; NULL when delta is simply dO . O. */
    /* The queries' items that read each item of the keys, as linked lists that end in -1. */
    int32_t *first_reader, *next_reader;
    int64_t parts, round;
    /* The gradient of v, or of the distances: a row for each task, so that the sum has a fixed
     * order. */
    struct matrix d_shared;
};

/* A block of queries on its way back. */
struct returning {
    struct query_block block;
    struct matrix d_output;
    struct matrix p, d_p; /* Tiles. */
};

static struct returning load_returning(struct worker *worker, const struct backward_job *job,
                                       int64_t item, int64_t key_head, int64_t first, int64_t count)
{
    int64_t keys = lesser(key_block_size(job->a, KEY_BLOCK), job->a->values.length);
    struct returning r = {
        .block = load_queries(worker, job->a, item, key_head, first, count, false),
        .d_output = scratch_lined(worker, count, job->d->output.width),
        .p = scratch_lined(worker, count, keys),
        .d_p = scratch_lined(worker, count, keys),
    };
    for (int64_t i = 0; i < count; i++) {
        /* A query that saw nothing gives nothing back, whatever it holds. */
        if (job->a->rows[query_index(job->a, &r.block, i)].scale == 0) {
            floats_clear(row_of(r.block.vectors, i), r.block.vectors.columns);
            floats_clear(row_of(r.d_output, i), r.d_output.columns);
        } else {
            floats_copy(row_of(r.d_output, i), query_row(&job->d->output, &r.block, i),
                        r.d_output.columns);
        }
    }
    return r;
}

/* The entropy's gradient, P (log P + H), is that of a softmax whose dP is log P. */
static void add_entropy_term(float *d_p, const float *p, float bonus, int64_t count)
{
    for (int64_t j = 0; j < count; j++)
        d_p[j] += p[j] > 0 ? bonus * logf(p[j]) : 0;
}

/* Fills the tiles P and dP. */
static void recompute(struct worker *worker, const struct backward_job *job, struct returning *r,
                      int64_t first_key, int64_t count)
{
    const struct attend *a = job->a;
    const struct attend_gradients *d = job->d;
    struct key_block keys = load_keys(worker, a, &r->block, first_key, count);
    r->p.columns = r->d_p.columns = count;
    score_tile(worker, a, &r->block, 0, &keys, r->p);
    if (d->reinforce.advantages)
        matrix_clear(r->d_p);
    else
        gemm_tile(worker, r->d_p, plain(r->d_output),
                  block_operand(worker, &r->block,
                                transposed(slice_rows(r->block.values, first_key, count))),
                  NO_MATRIX);
    for (int64_t i = 0; i < r->block.count; i++) {
        struct softmax_row row = a->rows[query_index(a, &r->block, i)];
        float *p = row_of(r->p, i);
        kernels->exp_scaled(p, row.shift, row.scale, count);
        if (d->reinforce.advantages)
            add_entropy_term(row_of(r->d_p, i), p, d->reinforce.entropy_bonus, count);
        else if (d->weights.data && row.scale != 0)
            kernels->add_scaled(row_of(r->d_p, i), query_row(&d->weights, &r->block, i) + first_key,
                                1,
                                greater(0, lesser(count, r->block.queries[i].limit - first_key)));
    }
}

static void sum_deltas(struct worker *worker, void *context, int64_t index)
{
    const struct backward_job *job = context;
    const struct attend *a = job->a;
    int64_t queries = queries_per_key_head(a);
    int64_t blocks = divide_up(queries, QUERY_BLOCK);
    int64_t pair = index / blocks;
    int64_t first = index % blocks * QUERY_BLOCK;
    struct returning r = load_returning(worker, job, pair / a->values.heads, pair % a->values.heads,
                                        first, lesser(QUERY_BLOCK, queries - first));
    int64_t size = key_block_size(a, KEY_BLOCK);
    int64_t limit = limit_of(&r.block, 0, r.block.count);
    for (int64_t k = 0; k < limit; k += size) {
        size_t mark = scratch_mark(worker);
        recompute(worker, job, &r, k, lesser(size, limit - k));
        for (int64_t i = 0; i < r.block.count; i++)
            job->deltas[query_index(a, &r.block, i)] +=
                kernels->dot(row_of(r.p, i), row_of(r.d_p, i), r.p.columns);
        scratch_rewind(worker, mark);
    }
}

/* Turns dP into dS. In a hard mode, also gives each picked value its gradient. */
static void through_softmax(const struct backward_job *job, const struct returning *r,
                            const float *deltas, int64_t first_key, struct matrix d_values)
{
    const float *advantages = job->d->reinforce.advantages;
    int64_t count = r->p.columns;
    for (int64_t i = 0; i < r->block.count; i++) {
        float *d_scores = row_of(r->d_p, i);
        int64_t pick = job->a->rows[query_index(job->a, &r->block, i)].pick - first_key;
        kernels->softmax_backward(d_scores, row_of(r->p, i), deltas[i], count);
        if (advantages)
            kernels->add_scaled(d_scores, row_of(r->p, i), advantages[r->block.item], count);
        if (pick < 0 || pick >= count)
            continue;
        kernels->add_scaled(row_of(d_values, pick), row_of(r->d_output, i), 1, d_values.columns);
        if (advantages)
            d_scores[pick] -= advantages[r->block.item];
    }
}

static void through_additive(const struct attend *a, const struct returning *r, int64_t first_key,
                             float *d_v, struct matrix d_queries, struct matrix d_keys)
{
    for (int64_t i = 0; i < r->block.count; i++) {
        struct additive additive = additive_of(a, &r->block, i, first_key, d_keys.rows);
        float *d_scores = row_of(r->d_p, i);
        kernels->scale(d_scores, d_scores, a->scale, d_keys.rows);
        kernels->additive_backward(&additive, d_scores, d_v, row_of(d_queries, i), d_keys);
    }
}

static void add_by_distance(const struct attend *a, const struct returning *r, int64_t first_key,
                            float *d_distances)
{
    for (int64_t i = 0; i < r->block.count; i++)
        kernels->add_scaled(d_distances + first_key - r->block.queries[i].position +
                                a->queries.length - 1,
                            row_of(r->d_p, i), 1, r->d_p.columns);
}

/* The tiles of one block of queries against a range of keys. */
static void return_block(struct worker *worker, const struct backward_job *job, struct returning r,
                         int64_t first_key, int64_t end_key, float *d_shared)
{
    const struct attend *a = job->a;
    const struct query_block *block = &r.block;
    end_key = lesser(end_key, limit_of(block, 0, block->count));
    if (end_key <= first_key)
        return;
    float *deltas = scratch(worker, block->count, sizeof *deltas);
    for (int64_t i = 0; i < block->count; i++)
        deltas[i] = job->deltas ? job->deltas[query_index(a, block, i)]
                                : kernels->dot(row_of(r.d_output, i),
                                               query_row(&a->output, block, i), r.d_output.columns);
    struct matrix d_queries = scratch_lined(worker, block->count, a->queries.width);
    struct matrix all_d_keys =
        head_of(&job->d->keys, a->keys_per_query ? block->item : block->source, block->key_head);
    struct matrix all_d_values = head_of(&job->d->values, block->source, block->key_head);
    struct operand d_output = block_operand(worker, block, plain(r.d_output));
    struct operand queries = block_operand(worker, block, plain(block->vectors));
    matrix_clear(d_queries);

    int64_t size = key_block_size(a, KEY_BLOCK);
    for (int64_t k = first_key; k < end_key; k += size) {
        size_t mark = scratch_mark(worker);
        int64_t count = lesser(size, end_key - k);
        struct matrix d_keys = slice_rows(all_d_keys, k, count);
        struct matrix d_values = slice_rows(all_d_values, k, count);
        recompute(worker, job, &r, k, count);
        through_softmax(job, &r, deltas, k, d_values);
        if (job->d->distances.data)
            add_by_distance(a, &r, k, d_shared);
        if (a->selection.mode == ATTN_MODE_SOFT)
            gemm_tile(worker, d_values, transposed(r.p), d_output, d_values);
        if (a->v) {
            through_additive(a, &r, k, d_shared, d_queries, d_keys);
        } else {
            gemm_tile(worker, d_keys, transposed(r.d_p), queries, d_keys);
            gemm_tile(worker, d_queries, plain(r.d_p),
                      block_operand(worker, block, plain(slice_rows(block->keys, k, count))),
                      d_queries);
        }
        scratch_rewind(worker, mark);
    }
    for (int64_t i = 0; i < block->count; i++)
        kernels->add_scaled(query_row(&job->d->queries, block, i), row_of(d_queries, i),
                            a->v ? 1 : a->scale, d_queries.columns);
}

/* One part of the queries that read a key head, against one part of its keys. */
static void return_part(struct worker *worker, const struct backward_job *job, int64_t pair,
                        int64_t query_part, int64_t key_part, float *d_shared)
{
    const struct attend *a = job->a;
    int64_t queries = queries_per_key_head(a);
    int64_t end = queries * (query_part + 1) / job->parts;
    for (int32_t item = job->first_reader[pair / a->values.heads]; item >= 0;
         item = job->next_reader[item]) {
        int64_t first = queries * query_part / job->parts;
        int64_t size = divide_up(end - first, divide_up(end - first, QUERY_BLOCK));
        for (; first < end; first += size) {
            size_t mark = scratch_mark(worker);
            return_block(worker, job,
                         load_returning(worker, job, item, pair % a->values.heads, first,
                                        lesser(size, end - first)),
                         a->values.length * key_part / job->parts,
                         a->values.length * (key_part + 1) / job->parts, d_shared);
            scratch_rewind(worker, mark);
        }
    }
}

/* A long head is cut into parts, which meet in pairs as the players of a round-robin tournament do;
 * in a last round each meets itself. A task is then alone on its two parts of every gradient, even
 * if those are one array, so there are no locks and no copies. */
static void play_round(struct worker *worker, void *context, int64_t index)
{
    const struct backward_job *job = context;
    int64_t tables = divide_up(job->parts, 2);
    int64_t pair = index / tables;
    int64_t table = index % tables;
    int64_t circle = job->parts - 1;
    float *d_shared = slice_rows(job->d_shared, index, 1).data;
    if (job->round == circle) {
        for (int64_t part = table; part < job->parts; part += tables)
            return_part(worker, job, pair, part, part, d_shared);
        return;
    }
    int64_t one = (job->round + table) % circle;
    int64_t other = table == 0 ? circle : (job->round + circle - table) % circle;
    return_part(worker, job, pair, one, other, d_shared);
    return_part(worker, job, pair, other, one, d_shared);
}

static void list_readers(struct worker *worker, struct backward_job *job)
{
    const struct attend *a = job->a;
    job->first_reader = scratch(worker, a->values.batch, sizeof(int32_t));
    job->next_reader = scratch(worker, a->queries.batch, sizeof(int32_t));
    for (int64_t source = 0; source < a->values.batch; source++)
        job->first_reader[source] = -1;
    for (int32_t item = (int32_t)a->queries.batch - 1; item >= 0; item--) {
        int32_t source = a->selection.items ? a->selection.items[item] : item;
        job->next_reader[item] = job->first_reader[source];
        job->first_reader[source] = item;
    }
}

void attend_backward(struct worker *worker, const struct attend *a,
                     const struct attend_gradients *d)
{
    if (heads_rows(&a->queries) == 0)
        return;
    size_t mark = scratch_mark(worker);
    int64_t queries = queries_per_key_head(a);
    int64_t pairs = a->values.batch * a->values.heads;
    int64_t cost = attend_cost(a);
    struct backward_job job = {.a = a, .d = d};
    list_readers(worker, &job);
    if (a->selection.mode != ATTN_MODE_SOFT || d->weights.data) {
        job.deltas = scratch_zeros(worker, 1, heads_rows(&a->queries)).data;
        parallel(worker, a->queries.batch * a->values.heads * divide_up(queries, QUERY_BLOCK), cost,
                 sum_deltas, &job);
    }

    /* The cut follows from the shapes alone, so the order of the sums ignores the thread count. */
    int64_t tables = 1;
    while (pairs * tables * 2 <= ENOUGH_TASKS &&
           lesser(queries, a->values.length) >= 4 * tables * LEAST_PART)
        tables *= 2;
    job.parts = tables > 1 ? 2 * tables : 1;
    struct matrix sums =
        a->v ? (struct matrix){d->v, a->values.heads, a->queries.width, a->v_stride} : d->distances;
    job.d_shared =
        a->v || sums.data ? scratch_zeros(worker, pairs * tables, sums.columns) : NO_MATRIX;
    for (job.round = 0; job.round < job.parts; job.round++)
        parallel(worker, pairs * tables, times(cost / job.parts, 3), play_round, &job);
    for (int64_t i = 0; sums.data && i < job.d_shared.rows; i++)
        kernels->add_scaled(row_of(sums, i / tables % sums.rows), row_of(job.d_shared, i), 1,
                            sums.columns);
    scratch_rewind(worker, mark);
}
