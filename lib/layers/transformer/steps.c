#include "layers/transformer/steps.h"

#include <math.h>

#include "core/arithmetic.h"
#include "core/pool.h"

struct step {
    struct attender attender;
    const struct stack *stack;
    const struct source_step *sources;
    int64_t count;
    int64_t *starts;                /* [count + 1]: each source's first token. */
    int32_t *positions;             /* [tokens] */
    float ***lists;                 /* [tokens]; see kv_cache_list(). */
    const struct kv_cache **caches; /* [tokens] */
    int64_t longest;                /* Of the hypotheses, with this step's tokens. */

    /* The sublayer at hand. */
    const struct sublayer *sublayer;
    struct matrix projected, contexts;
    struct matrix bias;          /* By key - query, up to 0. */
    struct matrix *head_weights; /* [count]: [heads * tokens, source length], or absent. */
};

/* Leaves e^(score - maximum) in `scores`, and returns the factors that make each row sum to 1. */
static const float *softmax_rows(struct matrix scores, struct matrix room)
{
    float *sums = row_of(room, 0);
    float *maxima = row_of(room, 1);
    for (int64_t i = 0; i < scores.rows; i++) {
        maxima[i] = -INFINITY;
        sums[i] = 0;
    }
    kernels->softmax_block(scores, maxima, sums, row_of(room, 2));
    for (int64_t i = 0; i < scores.rows; i++)
        sums[i] = sums[i] == 0 ? 0 : 1 / sums[i];
    return sums;
}

static int64_t layer_offset(const struct step *step, int64_t token)
{
    return step->sublayer->layer * step->caches[token]->layer_floats;
}

/* Each token attends to its own hypothesis, with a row of scores for each head. */
static void attend_to_past(struct worker *worker, void *job, int64_t first, int64_t end)
{
    const struct step *step = job;
    const struct stack *stack = step->stack;
    struct matrix room = scratch_lined(worker, stack->heads, step->longest);
    struct matrix sums = scratch_matrix(worker, 3, stack->heads);
    for (int64_t i = first; i < end; i++) {
        struct scattered keys = {(const float *const *)step->lists[i],
                                 step->positions[i] + 1L,
                                 layer_offset(step, i),
                                 stack->heads,
                                 stack->head_width,
                                 step->caches[i]->is_paired};
        struct matrix scores = slice_columns(room, 0, keys.count);
        kernels->scattered_scores(scores, row_of(step->projected, i), stack->score_scale, &keys);
        if (step->bias.data)
            matrix_add(scores, slice_columns(step->bias, step->longest - keys.count, keys.count));
        const float *factors = softmax_rows(scores, sums);
        kernels->scattered_sum(row_of(step->contexts, i), scores, factors, &keys);
    }
}

/* All the keys are stored first, since the tokens of a span see each other. */
static void self_attend(struct worker *worker, struct step *step)
{
    int64_t width = attention_width(step->stack);
    int64_t keys = 0;
    for (int64_t i = 0; i < step->projected.rows; i++) {
        float *kept = step->lists[i][step->positions[i]] + layer_offset(step, i);
        const float *own = row_of(step->projected, i) + width;
        if (step->caches[i]->is_paired)
            kernels->pair_up(kept, own, own + width, width);
        else
            floats_copy(kept, own, 2 * width);
        keys += step->positions[i] + 1L;
    }
    step->bias =
        distance_bias(worker, &step->sublayer->positions, 1 - step->longest, step->longest);
    parallel_rows(worker, step->projected.rows,
                  divide_up(keys, step->projected.rows) * width * (ELEMENT_COST / 2),
                  attend_to_past, step);
}

static struct matrix rows_of_source(const struct step *step, struct matrix m, int64_t source)
{
    return slice_rows(m, step->starts[source], step->starts[source + 1] - step->starts[source]);
}

/* Where a head's weights go, if they are wanted. */
static struct matrix weights_of_head(const struct step *step, int64_t index, int64_t head)
{
    const struct source_step *source = &step->sources[index];
    int64_t keys = source->cache->source_length;
    for (int64_t i = 0; source->heads && i * keys < source->weights.columns; i++) {
        if (source->heads[i] == step->sublayer->layer * step->stack->heads + head)
            return slice_columns(source->weights, i * keys, keys);
    }
    return slice_rows(step->head_weights[index], head * source->weights.rows, source->weights.rows);
}

/* All of a source's tokens attend together, so its keys and values are read once. */
static void attend_with_head(struct worker *worker, const struct step *step, int64_t source,
                             int64_t head)
{
    const struct kv_cache *cache = step->sources[source].cache;
    int layer = step->sublayer->layer;
    int64_t width = step->stack->head_width;
    struct matrix queries =
        slice_columns(rows_of_source(step, step->projected, source), head * width, width);
    struct matrix scores = scratch_lined(worker, queries.rows, cache->source_length);
    if (step->stack->score_scale != 1)
        matrix_scale(queries, step->stack->score_scale);
    gemm_tile(worker, scores, plain(queries), source_keys(cache, layer, head), NO_MATRIX);
    const float *factors = softmax_rows(scores, scratch_matrix(worker, 3, queries.rows));
    gemm_tile_scaled(
        worker, slice_columns(rows_of_source(step, step->contexts, source), head * width, width),
        plain(scores), source_values(cache, layer, head), NO_MATRIX, factors);

    struct matrix weights = weights_of_head(step, source, head);
    for (int64_t i = 0; weights.data && i < weights.rows; i++)
        kernels->scale(row_of(weights, i), row_of(scores, i), factors[i], weights.columns);
}

static void attend_to_sources(struct worker *worker, void *job, int64_t first, int64_t end)
{
    const struct step *step = job;
    size_t mark = scratch_mark(worker);
    for (int64_t pair = first; pair < end; pair++) {
        attend_with_head(worker, step, pair / step->stack->heads, pair % step->stack->heads);
        scratch_rewind(worker, mark);
    }
}

static void average_heads(struct matrix mean, struct matrix heads)
{
    matrix_clear(mean);
    for (int64_t row = 0; row < heads.rows; row += mean.rows)
        matrix_add(mean, slice_rows(heads, row, mean.rows));
    matrix_scale(mean, (float)mean.rows / (float)heads.rows);
}

static void cross_attend(struct worker *worker, struct step *step)
{
    enum {
        READING = 4 /* A key that is read costs about as much as so many queries. */
    };
    const struct stack *stack = step->stack;
    int64_t cost = 0;
    step->head_weights = scratch(worker, step->count, sizeof *step->head_weights);
    for (int64_t i = 0; i < step->count; i++) {
        const struct source_step *source = &step->sources[i];
        int64_t tokens = step->starts[i + 1] - step->starts[i];
        cost += (tokens + READING) * source->cache->source_length * 2 * stack->head_width;
        step->head_weights[i] =
            source->weights.data && !source->heads && is_aligning(stack, step->sublayer)
                ? scratch_matrix(worker, stack->heads * tokens, source->cache->source_length)
                : NO_MATRIX;
    }
    parallel_rows(worker, step->count * stack->heads, cost / step->count, attend_to_sources, step);
    for (int64_t i = 0; i < step->count; i++) {
        if (step->head_weights[i].data)
            average_heads(step->sources[i].weights, step->head_weights[i]);
    }
}

static void attend_step(struct worker *worker, struct attender *attender,
                        const struct sublayer *sublayer, struct matrix projected,
                        struct matrix contexts)
{
    struct step *step = (struct step *)attender;
    step->sublayer = sublayer;
    step->projected = projected;
    step->contexts = contexts;
    (sublayer->kind == CROSS_ATTENTION ? cross_attend : self_attend)(worker, step);
}

int64_t *first_tokens(struct worker *worker, const struct source_step *sources, int64_t count)
{
    int64_t *starts = scratch(worker, count + 1, sizeof *starts);
    starts[0] = 0;
    for (int64_t i = 0; i < count; i++)
        starts[i + 1] = starts[i] + (int64_t)sources[i].input.rows * sources[i].input.span;
    return starts;
}

void run_step(struct worker *worker, const struct stack *decoder, const struct source_step *sources,
              int64_t count, struct matrix x)
{
    struct step step = {.attender = {.attend = attend_step},
                        .stack = decoder,
                        .sources = sources,
                        .count = count,
                        .starts = first_tokens(worker, sources, count)};
    step.positions = scratch(worker, x.rows, sizeof *step.positions);
    step.lists = scratch(worker, x.rows, sizeof *step.lists);
    step.caches = scratch(worker, x.rows, sizeof(struct kv_cache *));
    for (int64_t i = 0; i < count; i++) {
        const struct source_step *source = &sources[i];
        kv_cache_list(worker, source->cache, &source->input, step.lists + step.starts[i]);
        embed_tokens(decoder, source->input.tokens, rows_of_source(&step, x, i));
        for (int64_t row = step.starts[i]; row < step.starts[i + 1]; row++) {
            step.caches[row] = source->cache;
            step.positions[row] =
                source->cache->length + (int32_t)((row - step.starts[i]) % source->input.span);
        }
        step.longest = greater(step.longest, (int64_t)source->cache->length + source->input.span);
    }
    struct stack_pass pass = {.positions = step.positions, .attender = &step.attender};
    stack_run(worker, decoder, &pass, x, NULL);
}
