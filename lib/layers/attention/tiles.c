#include "layers/attention/tiles.h"

#include <math.h>

#include "core/arithmetic.h"
#include "core/pool.h"
#include "kernels/rounding.h"

enum {
    QUERIES_TO_PACK = 10,
    FEW_KEYS =
        256, /* Up to here, scaling the scores costs less than a scaled copy of the queries. */
    KEY_BLOCK_FLOATS = 64 << 10, /* Of keys and values together: a quarter of a megabyte. */
    TANH_COST = 8,
};

int64_t attend_cost(const struct attend *a)
{
    /* With few queries, the time goes into reading the keys and values. */
    int64_t queries = queries_per_key_head(a);
    int64_t reading = times(greater(queries, 4), a->keys.width + a->values.width + ELEMENT_COST);
    int64_t scoring = a->v ? times(queries, a->keys.width * TANH_COST) : 0;
    return times(times(a->queries.batch * a->values.heads, a->values.length),
                 greater(reading, scoring));
}

int64_t key_block_size(const struct attend *a, int64_t most)
{
    int64_t fitting = KEY_BLOCK_FLOATS / (a->keys.width + a->values.width + 1);
    return lesser(most, greater(fitting / kernels->panel, 1) * kernels->panel);
}

static int64_t key_limit(const struct attend *a, int64_t length, int64_t position)
{
    if (a->selection.causal == ATTN_CAUSAL_TOP_LEFT)
        return lesser(length, position + 1);
    if (a->selection.causal == ATTN_CAUSAL_BOTTOM_RIGHT)
        return greater(0, length - (a->queries.length - 1 - position));
    return length;
}

struct matrix block_rows(const struct heads *x, const struct query_block *block)
{
    if (block->count == 0 || block->queries[0].head != block->queries[block->count - 1].head)
        return NO_MATRIX;
    return (struct matrix){query_row(x, block, 0), block->count, x->width, x->stride};
}

struct query_block load_queries(struct worker *worker, const struct attend *a, int64_t item,
                                int64_t key_head, int64_t first, int64_t count, bool may_borrow)
{
    int64_t source = a->selection.items ? a->selection.items[item] : item;
    int64_t length = a->key_lengths ? a->key_lengths[source] : a->values.length;
    int64_t width = a->queries.width;
    struct query_block block = {
        .item = item,
        .source = source,
        .key_head = key_head,
        .count = count,
        .queries = scratch(worker, count, sizeof(struct query)),

        .vectors_exp = a->keys_exp.data ? scratch_lined(worker, count, width) : NO_MATRIX,
        .keys = a->is_narrow ? NO_MATRIX
                             : head_of(&a->keys, a->keys_per_query ? item : source, key_head),
        .keys_exp = head_of(&a->keys_exp, source, key_head),
        .values = a->is_narrow ? NO_MATRIX : head_of(&a->values, source, key_head),
        /* The two ways to a dot product sum in different orders. */
        .packs = count >= QUERIES_TO_PACK || is_deterministic(worker),
    };
    int64_t head = key_head * (a->queries.heads / a->values.heads) + first / a->queries.length;
    int64_t position = first % a->queries.length;
    for (int64_t i = 0; i < count; i++) {
        block.queries[i] = (struct query){(int32_t)head, (int32_t)position,
                                          (int32_t)key_limit(a, length, position)};
        if (++position == a->queries.length) {
            position = 0;
            head++;
        }
    }
    if (may_borrow &&
        (a->v || (a->values.length <= FEW_KEYS && !a->rounds && !is_deterministic(worker))))
        block.vectors = block_rows(&a->queries, &block);
    if (block.vectors.data) {
        block.scales = scratch(worker, count, sizeof(float));
        for (int64_t i = 0; i < count; i++)
            block.scales[i] = a->scale;
    } else {
        block.vectors = scratch_lined(worker, count, width);
        for (int64_t i = 0; i < count; i++)
            kernels->scale(row_of(block.vectors, i), query_row(&a->queries, &block, i),
                           a->v ? 1 : a->scale, width);
    }
    for (int64_t i = 0; block.vectors_exp.data && i < count; i++)
        kernels->exponentiate(row_of(block.vectors_exp, i), row_of(block.vectors, i), width);
    return block;
}

int64_t limit_of(const struct query_block *block, int64_t first, int64_t count)
{
    int64_t limit = 0;
    for (int64_t i = first; i < first + count; i++)
        limit = greater(limit, block->queries[i].limit);
    return limit;
}

struct matrix key_rows(struct worker *worker, const struct attend *a,
                       const struct query_block *block, bool of_values, int64_t first,
                       int64_t count)
{
    if (!a->is_narrow)
        return slice_rows(of_values ? block->values : block->keys, first, count);
    const struct heads *x = of_values ? &a->values : &a->keys;
    struct matrix rows = scratch_lined(worker, count, x->width);
    for (int64_t i = 0; i < count; i++)
        BFLOAT16_FORMAT->decode(
            row_of(rows, i),
            element_row(x, sizeof(uint16_t), block->source, block->key_head, first + i), x->width,
            1);
    return rows;
}

struct operand block_operand(struct worker *worker, const struct query_block *block,
                             struct operand b)
{
    if (!block->packs)
        return b;
    return pack_into(
        worker, scratch(worker, packed_size(operand_rows(b), operand_columns(b)), sizeof(float)),
        b);
}

struct key_block load_keys(struct worker *worker, const struct attend *a,
                           const struct query_block *block, int64_t first, int64_t count)
{
    heed_cancel(worker);
    struct key_block keys = {.first = first, .count = count};
    if (a->v)
        return keys;
    struct operand rows = transposed(key_rows(worker, a, block, false, first, count));
    keys.keys_transposed = is_rounded(worker, a, block) ? pack_rounded(worker, rows)
                                                        : block_operand(worker, block, rows);
    return keys;
}

struct additive additive_of(const struct attend *a, const struct query_block *block, int64_t query,
                            int64_t first_key, int64_t keys)
{
    return (struct additive){
        .v = a->v + block->queries[query].head * a->v_stride,
        .query = row_of(block->vectors, query),
        .query_exp = slice_rows(block->vectors_exp, query, 1).data,
        .keys = slice_rows(block->keys, first_key, keys),
        .keys_exp = slice_rows(block->keys_exp, first_key, keys),
    };
}

/* A hidden key's score is replaced, so that not even a NaN there gets through. */
static void apply_mask(const struct mask *mask, int64_t item, struct query query, int64_t first_key,
                       float *scores, int64_t count)
{
    int64_t step = mask->strides[3];
    int64_t start = item * mask->strides[0] + query.head * mask->strides[1] +
                    query.position * mask->strides[2] + first_key * step;
    if (mask->is_bool)
        kernels->mask_bools(scores, (const uint8_t *)mask->data + start, step, count);
    else
        kernels->mask_floats(scores, (const float *)mask->data + start, step, count);
}

void score_tile(struct worker *worker, const struct attend *a, const struct query_block *block,
                int64_t first, const struct key_block *keys, struct matrix scores)
{
    /* Packed keys are padded, and so are the scores' rows: whole vectors are faster. */
    struct matrix wide = scores;
    if (keys->keys_transposed.panels)
        wide.columns = round_up(scores.columns, kernels->lanes);
    if (!a->v)
        gemm_tile_scaled(worker, wide, plain(slice_rows(block->vectors, first, scores.rows)),
                         operand_slice_columns(keys->keys_transposed, 0, wide.columns), NO_MATRIX,
                         block->scales);
    for (int64_t i = 0; i < scores.rows; i++) {
        struct query query = block->queries[first + i];
        float *row = row_of(scores, i);
        int64_t seen = greater(0, lesser(scores.columns, query.limit - keys->first));
        if (a->v) {
            struct additive additive = additive_of(a, block, first + i, keys->first, seen);
            kernels->additive_scores(row, &additive);
            if (a->scale != 1)
                kernels->scale(row, row, a->scale, seen);
        }
        if (a->selection.mask.data)
            apply_mask(&a->selection.mask, block->item, query, keys->first, row, seen);
        for (int64_t j = seen; j < scores.columns; j++)
            row[j] = -INFINITY;
    }
}
