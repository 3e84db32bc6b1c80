#include "layers/attention/attention.h"

#include <math.h>

#include "core/pool.h"
#include "kernels/kernels.h"
#include "layers/attention/project.h"
#include "layers/tape.h"

int64_t attention_output_dim(const attn_attention *layer, int64_t value_dim)
{
    if (layer->output.weight)
        return linear_output_dim(&layer->output);
    if (layer->value.weight)
        value_dim = linear_output_dim(&layer->value);
    return value_dim / layer->options.key_heads * layer->options.heads;
}

struct exponent_job {
    struct heads keys, keys_exp;
};

static void exponentiate(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct exponent_job *job = context;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        struct matrix from = head_of(&job->keys, i / job->keys.heads, i % job->keys.heads);
        struct matrix to = head_of(&job->keys_exp, i / job->keys.heads, i % job->keys.heads);
        for (int64_t j = 0; j < from.rows; j++)
            kernels->exponentiate(row_of(to, j), row_of(from, j), from.columns);
    }
}

struct keyset keyset_create(struct worker *worker, struct arena *arena, const attn_attention *layer,
                            struct heads keys, struct heads values, const int32_t *lengths)
{
    struct keyset keyset = {.given_keys = keys, .given_values = values, .lengths = lengths};
    keyset.keys = project(worker, arena, &layer->key, &keys, lengths);
    keyset.values = project(worker, arena, &layer->value, &values, lengths);
    if (layer->options.score == ATTN_SCORE_ADDITIVE) {
        keyset.keys_exp = take_heads(worker, arena, &keys, keyset.keys.width);
        struct exponent_job job = {split_heads(keyset.keys, layer->options.heads),
                                   split_heads(keyset.keys_exp, layer->options.heads)};
        parallel_rows(worker, job.keys.batch * job.keys.heads,
                      job.keys.length * job.keys.width * ELEMENT_COST, exponentiate, &job);
    }
    return keyset;
}

struct keyset_gradients keyset_backward_start(struct worker *worker, const attn_attention *layer,
                                              struct heads d_keys, struct heads d_values)
{
    struct keyset_gradients d = {.given_keys = d_keys, .given_values = d_values};
    d.keys = projected_gradient(worker, &layer->key, &d.given_keys);
    d.values = projected_gradient(worker, &layer->value, &d.given_values);
    return d;
}

void keyset_backward_finish(struct worker *worker, const attn_attention *layer,
                            const struct keyset *keyset, const struct keyset_gradients *d,
                            attn_gradients *gradients)
{
    project_backward(worker, &layer->key, &keyset->given_keys, keyset->lengths, &d->keys,
                     &d->given_keys, gradients);
    project_backward(worker, &layer->value, &keyset->given_values, keyset->lengths, &d->values,
                     &d->given_values, gradients);
}

static struct attend tiles_of(const attn_attention *layer, const struct attention_call *call,
                              const struct attention_trace *trace, const struct located *located)
{
    const attn_attention_options *options = &layer->options;
    struct attend a = {
        .selection = call->selection,
        .queries = split_heads(layer->query.weight ? trace->projected_queries : call->queries,
                               options->heads),
        .keys = split_heads(located->keys.data ? located->keys : call->keyset->keys,
                            options->key_heads),
        .keys_per_query = located->keys.data != NULL,
        .keys_exp = split_heads(call->keyset->keys_exp, options->key_heads),
        .values = split_heads(call->keyset->values, options->key_heads),
        .key_lengths = call->keyset->lengths,
        .is_narrow = call->keyset->is_narrow,
        .rounds = options->precision == ATTN_PRECISION_BFLOAT16,
        .scale = options->scale,
        .v = layer->v ? layer->v->words : NULL,
        .output = split_heads(trace->contexts, options->heads),
        .rows = trace->rows,
    };
    a.v_stride = options->heads > 1 ? a.queries.width : 0;
    if (isnan(a.scale))
        a.scale = options->score == ATTN_SCORE_SCALED && a.queries.width > 0
                      ? (float)(1 / sqrt((double)a.queries.width))
                      : 1;
    return a;
}

static void attend_call(struct worker *worker, const attn_attention *layer,
                        const struct attention_call *call, const struct attention_trace *trace,
                        struct heads weights)
{
    struct located located = locate(worker, layer, call);
    struct attend a = tiles_of(layer, call, trace, &located);
    a.weights = weights;
    attend(worker, &a);
}

struct own_job {
    const attn_attention *layer;
    const struct attention_call *call;
    const struct attention_trace *trace;
    struct heads weights;
};

static struct heads item_of(struct heads x, int64_t item)
{
    x.data = x.data ? x.data + item * x.batch_stride : NULL;
    x.batch = 1;
    return x;
}

static void attend_own(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct own_job *job = context;
    const struct attention_call *all = job->call;
    size_t mark = scratch_mark(worker);
    for (int64_t item = first; item < end; item++) {
        struct attention_call call = {.selection = {.streams = all->selection.streams + item,
                                                    .seed = all->own[item].seed,
                                                    .mode = all->selection.mode},
                                      .queries = item_of(all->queries, item),
                                      .keyset = all->own[item].keyset,
                                      .history = slice_rows(all->history, item, 1)};
        struct attention_trace trace = {item_of(job->trace->projected_queries, item),
                                        item_of(job->trace->contexts, item), NULL};
        attend_call(worker, job->layer, &call, &trace, item_of(job->weights, item));
        scratch_rewind(worker, mark);
    }
}

/* Roughly, for each item. */
static int64_t own_cost(const struct attention_call *call)
{
    int64_t floats = 0;
    for (const struct own_keys *own = call->own; own < call->own + call->queries.batch; own++)
        floats += own->keyset->keys.length * (own->keyset->keys.width + own->keyset->values.width);
    return floats / call->queries.batch * (ELEMENT_COST / 2);
}

struct attention_trace attention_apply(struct worker *worker, const attn_attention *layer,
                                       const struct attention_call *call, struct heads output,
                                       struct heads weights, struct arena *keep)
{
    size_t mark = scratch_mark(worker);
    struct arena *arena = lasting(worker, keep);
    struct attention_trace trace = {.contexts = output};
    if (layer->query.weight)
        trace.projected_queries = project(worker, arena, &layer->query, &call->queries, NULL);
    if (layer->output.weight)
        trace.contexts = take_heads(worker, arena, &output, linear_input_dim(&layer->output));
    if (keep)
        trace.rows =
            take(worker, keep, heads_rows(&output) * layer->options.heads, sizeof *trace.rows);

    if (call->own)
        parallel_rows(worker, output.batch, own_cost(call), attend_own,
                      &(struct own_job){layer, call, &trace, weights});
    else
        attend_call(worker, layer, call, &trace, weights);

    if (layer->output.weight) {
        struct heads projected =
            project(worker, worker->arena, &layer->output, &trace.contexts, NULL);
        heads_copy(worker, &output, &projected, NULL);
    } else if (keep) {
        trace.contexts = take_heads(worker, keep, &output, output.width);
        heads_copy(worker, &trace.contexts, &output, NULL);
    }
    scratch_rewind(worker, mark);
    return trace;
}

void attention_apply_backward(struct worker *worker, const attn_attention *layer,
                              const struct attention_call *call,
                              const struct attention_trace *trace,
                              const struct attention_gradients *d)
{
    size_t mark = scratch_mark(worker);
    const attn_attention_options *options = &layer->options;
    struct heads d_contexts = layer->output.weight
                                  ? zero_heads(worker, &trace->contexts, trace->contexts.width)
                                  : d->output;
    project_backward(worker, &layer->output, &trace->contexts, NULL, &d->output, &d_contexts,
                     d->parameters);

    struct located located = locate(worker, layer, call);
    struct heads d_queries = projected_gradient(worker, &layer->query, &d->queries);
    struct heads d_keys =
        located.keys.data ? zero_heads(worker, &located.keys, located.keys.width) : d->keyset->keys;
    struct attend a = tiles_of(layer, call, trace, &located);
    attend_backward(worker, &a,
                    &(struct attend_gradients){
                        .output = split_heads(d_contexts, options->heads),
                        .weights = d->weights,
                        .queries = split_heads(d_queries, options->heads),
                        .keys = split_heads(d_keys, options->key_heads),
                        .values = split_heads(d->keyset->values, options->key_heads),
                        .v = gradient_of(d->parameters, layer->v).data,
                        .reinforce = d->reinforce,
                    });

    if (located.keys.data)
        locate_backward(worker, layer, call, &located, &d_keys, d);
    project_backward(worker, &layer->query, &call->queries, NULL, &d_queries, &d->queries,
                     d->parameters);
    scratch_rewind(worker, mark);
}
