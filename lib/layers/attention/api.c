/* attn_attention_forward() and _backward(): from the caller's tensors to a call of the layer. */
#include <inttypes.h>

#include "core/check.h"
#include "core/options.h"
#include "core/tensor.h"
#include "layers/attention/memory.h"
#include "layers/embedding.h"
#include "layers/tape.h"

/* What follows from a call's inputs. The heads are shapes, with no data. */
struct shapes {
    struct heads queries, keys, values;
    attn_tensor output, weights;
    bool shares; /* The keys serve as the values. */
};

struct record {
    struct shapes shapes;
    struct attention_trace trace;
    uint64_t reorders;      /* The memory's, */
    const int32_t *lengths; /* and its lengths, as it may have grown since. */
};

static attn_status check_key_source(const attn_attention *layer, const attn_attention_args *a,
                                    struct shapes *s)
{
    if (a->memory) {
        REQUIRE(!a->keys && !a->values && !a->key_lengths,
                "memory: it stands for keys, values and key_lengths, which must be NULL");
        TRY(check_memory(a->memory, layer));
        REQUIRE(a->memory->rank == a->queries->rank,
                "queries: rank %d, but the memory's keys had rank %d", a->queries->rank,
                a->memory->rank);
        s->keys = a->memory->keyset.given_keys;
        s->values = a->memory->keyset.given_values;
        s->shares = a->memory->shares;
        return ATTN_OK;
    }
    const attn_tensor *keys = a->keys ? a->keys : a->queries;
    REQUIRE(a->keys || !a->items, "items: self-attention has none to choose from");
    TRY(check_keys(layer, keys, a->values, a->keys ? "keys" : "the queries, as keys"));
    REQUIRE(keys->rank == a->queries->rank,
            "keys: shape %s, but queries have shape %s; the ranks must be equal", SHAPE_OF(keys),
            SHAPE_OF(a->queries));
    s->keys = heads_shape(keys);
    s->values = heads_shape(a->values ? a->values : keys);
    s->shares = !a->values;
    return check_integers(a->key_lengths, "key_lengths", s->keys.batch, 0, s->keys.length);
}

static attn_status check_mask(const attn_tensor *mask, const attn_tensor *weights)
{
    TRY(check_tensor(mask, "mask", FLOATS | BOOLS, 0, ATTN_MAX_RANK));
    bool fits = mask->rank <= weights->rank;
    for (int back = 1; fits && back <= mask->rank; back++)
        fits = mask->shape[mask->rank - back] == 1 ||
               mask->shape[mask->rank - back] == weights->shape[weights->rank - back];
    REQUIRE(fits, "mask: shape %s does not broadcast to the weights' shape %s", SHAPE_OF(mask),
            SHAPE_OF(weights));
    return ATTN_OK;
}

/* `recorded` is NULL, or the shapes of the forward pass, whose memory may have grown since. */
static attn_status check_inputs(const attn_attention *layer, const attn_attention_args *a,
                                const struct shapes *recorded, struct shapes *s)
{
    const attn_attention_options *o = &layer->options;
    REQUIRE_RANGE(a, causal, ATTN_CAUSAL_NONE, ATTN_CAUSAL_BOTTOM_RIGHT);
    TRY(check_tensor(a->queries, "queries", FLOATS, 2, 4));
    if (o->query_dim)
        TRY(check_width(a->queries, "queries", o->query_dim));
    s->queries = heads_shape(a->queries);
    TRY(check_key_source(layer, a, s));
    if (recorded && a->memory)
        s->keys.length = s->values.length = recorded->keys.length;

    const struct heads *q = &s->queries;
    REQUIRE(o->query_dim || q->width % o->heads == 0,
            "queries: width %" PRId64 " cannot be split into %d heads", q->width, o->heads);
    REQUIRE(o->query_dim || s->keys.width == q->width / o->heads * o->key_heads,
            "keys: width %" PRId64 ", but queries of width %" PRId64 " need %" PRId64,
            s->keys.width, q->width, q->width / o->heads * o->key_heads);
    REQUIRE(q->heads % s->keys.heads == 0,
            "keys: %" PRId64 " heads do not divide the queries' %" PRId64, s->keys.heads, q->heads);
    REQUIRE(a->items || s->keys.batch == q->batch || s->keys.batch == 1,
            "keys: a batch of %" PRId64 ", but the queries' is %" PRId64, s->keys.batch, q->batch);
    TRY(check_integers(a->items, "items", q->batch, 0, s->keys.batch - 1));
    TRY(check_integers(a->streams, "streams", q->batch, INT64_MIN, INT64_MAX));
    REQUIRE(history_channels(layer) || !a->history, "history: only the location score has one");
    REQUIRE(!history_channels(layer) || q->length == 1,
            "queries: %" PRId64 " for each item, but the location score takes one", q->length);
    TRY(CHECK_OPTIONAL(a->history, "history", FLOATS, q->batch, history_channels(layer),
                       s->keys.length));

    s->output = s->weights = *a->queries;
    s->output.shape[s->output.rank - 1] = attention_output_dim(layer, s->values.width);
    s->weights.shape[s->weights.rank - 1] = s->keys.length;
    if (o->heads > 1) {
        s->weights = with_axis(&s->weights, s->weights.rank - 2);
        s->weights.shape[s->weights.rank - 3] = o->heads;
    }
    return a->mask ? check_mask(a->mask, &s->weights) : ATTN_OK;
}

static attn_status check_as(const attn_tensor *tensor, const char *name, const attn_tensor *like)
{
    return tensor ? check_like(tensor, name, like, width_of(like)) : ATTN_OK;
}

/* An array shaped as the weights, with all four axes. Three are [heads, queries, keys] if the layer
 * splits heads, and [batch, queries, keys] if not. */
static attn_tensor as_weights(const attn_attention *layer, const attn_tensor *tensor)
{
    return layer->options.heads > 1 && tensor->rank == 3 ? with_axis(tensor, 0)
                                                         : with_four_axes(tensor);
}

static struct mask mask_of(const attn_attention *layer, const attn_tensor *tensor, int rank)
{
    if (!tensor)
        return (struct mask){0};
    attn_tensor view = *tensor;
    while (view.rank < rank)
        view = with_axis(&view, 0);
    view = as_weights(layer, &view);
    struct mask mask = {.data = view.data, .is_bool = view.type == ATTN_BOOL};
    for (int axis = 0; axis < 4; axis++)
        mask.strides[axis] = view.shape[axis] == 1 ? 0 : view.strides[axis];
    return mask;
}

static struct attention_call call_of(struct worker *worker, const attn_attention *layer,
                                     const attn_attention_args *a, const struct shapes *s,
                                     struct keyset *keyset)
{
    int64_t batch = s->queries.batch;
    struct attention_call call = {
        .selection = {.items = integers_of(worker, worker->arena, a->items),
                      .seed = a->seed,
                      .mode = layer->options.mode,
                      .causal = a->causal,
                      .mask = mask_of(layer, a->mask, s->weights.rank)},
        .queries = input_heads(worker, a->queries),
        .keyset = keyset,
    };
    if (!a->items && s->keys.batch != batch)
        call.selection.items =
            memset(scratch(worker, batch, sizeof(int32_t)), 0, (size_t)batch * sizeof(int32_t));
    if (a->streams) {
        int64_t *streams = scratch(worker, batch, sizeof *streams);
        for (int64_t i = 0; i < batch; i++)
            streams[i] = integer_at(a->streams, i);
        call.selection.streams = streams;
    }
    if (a->history) {
        struct matrix channels = scratch_matrix(worker, rows_of(a->history), s->keys.length);
        rows_read(channels, a->history);
        call.history = matrix_of(channels.data, batch, a->history->shape[1] * s->keys.length);
    }
    *keyset = a->memory ? a->memory->keyset
                        : keyset_of_tensors(worker, layer, a->keys ? a->keys : a->queries,
                                            a->values, a->key_lengths);
    return call;
}

#define INPUTS(a)                                                                                  \
    FIELD(a, queries), FIELD(a, keys), FIELD(a, values), FIELD(a, items), FIELD(a, key_lengths),   \
        FIELD(a, mask), FIELD(a, streams), FIELD(a, history)

attn_status attn_attention_forward(attn_context *context, const attn_attention *attention,
                                   const attn_attention_args *args)
{
    REQUIRE_SET(attention);
    attn_attention_args a = {0};
    struct record record = {0};
    TRY(OPTIONS_READ(&a, args));
    TRY(check_inputs(attention, &a, NULL, &record.shapes));
    REQUIRE(a.output, "output: must not be NULL");
    TRY(check_as(a.output, "output", &record.shapes.output));
    TRY(check_as(a.weights, "weights", &record.shapes.weights));
    TRY(CHECK_DISJOINT(2, FIELD(&a, output), FIELD(&a, weights), INPUTS(&a)));

    CALL_BEGIN(context, worker);
    struct arena *keep = tape_start(a.tape, &attention->table);
    struct keyset keyset;
    struct attention_call call = call_of(worker, attention, &a, &record.shapes, &keyset);
    attn_tensor weights_view = a.weights ? as_weights(attention, a.weights) : (attn_tensor){0};
    struct heads weights = output_heads(worker, a.weights ? &weights_view : NULL);
    struct heads output = output_heads(worker, a.output);
    record.trace = attention_apply(worker, attention, &call, output, weights, keep);
    heads_write(a.output, &output);
    heads_write(a.weights ? &weights_view : NULL, &weights);
    if (keep && a.memory) {
        size_t size = (size_t)keyset.keys.batch * sizeof *keyset.lengths;
        record.reorders = a.memory->reorders;
        record.lengths = memcpy(take(worker, keep, 1, size), keyset.lengths, size);
    }
    tape_finish(worker, a.tape, &record, sizeof record, a.memory);
    return call_end(context);
}

static bool same_shape(const struct heads *a, const struct heads *b)
{
    return a->batch == b->batch && a->heads == b->heads && a->length == b->length &&
           a->width == b->width;
}

static attn_status check_backward(const attn_attention *layer, const attn_tape *tape,
                                  const attn_attention_args *a,
                                  const attn_attention_backward_args *d, struct shapes *s)
{
    REQUIRE_FLAGS(d, flags, 0);
    TRY(check_tape(tape, &layer->table, d->gradients));
    const struct record *record = tape->record;
    REQUIRE(a->memory == tape->held, "forward: its memory is not that of the recorded pass");
    if (a->memory && a->memory->keyset.is_narrow)
        return FAIL(ATTN_UNSUPPORTED, "memory: one that holds bfloat16 has no backward pass");
    if (a->memory && a->memory->reorders != record->reorders)
        return FAIL(ATTN_STALE, "tape: the memory was reordered after the forward pass");
    TRY(check_inputs(layer, a, &record->shapes, s));
    REQUIRE(same_shape(&s->queries, &record->shapes.queries) &&
                same_shape(&s->keys, &record->shapes.keys) &&
                same_shape(&s->values, &record->shapes.values),
            "forward: its arrays are not shaped as those of the recorded pass");

    REQUIRE(d->output_gradient, "output_gradient: must not be NULL");
    REQUIRE(!d->keys_gradient || a->keys || a->memory,
            "keys_gradient: the queries served as keys, so it is part of queries_gradient");
    REQUIRE(!d->values_gradient || !s->shares,
            "values_gradient: the keys served as values, so it is part of the keys' gradient");
    REQUIRE(!d->history_gradient || history_channels(layer),
            "history_gradient: only the location score has one");
    attn_tensor keys = shape_of_heads(&s->keys, a->queries->rank);
    attn_tensor values = shape_of_heads(&s->values, a->queries->rank);
    TRY(check_as(d->output_gradient, "output_gradient", &s->output));
    TRY(check_as(d->weights_gradient, "weights_gradient", &s->weights));
    TRY(check_as(d->queries_gradient, "queries_gradient", a->queries));
    TRY(check_as(d->keys_gradient, "keys_gradient", &keys));
    TRY(check_as(d->values_gradient, "values_gradient", &values));
    TRY(CHECK_OPTIONAL(d->history_gradient, "history_gradient", FLOATS, s->queries.batch,
                       history_channels(layer), s->keys.length));
    return CHECK_DISJOINT(4, FIELD(d, queries_gradient), FIELD(d, keys_gradient),
                          FIELD(d, values_gradient), FIELD(d, history_gradient),
                          FIELD(d, output_gradient), FIELD(d, weights_gradient), INPUTS(a));
}

/* The memory as the forward pass saw it. */
static void rewind_keyset(struct keyset *keyset, const struct record *record)
{
    keyset->given_keys.length = keyset->given_values.length = keyset->keys.length =
        keyset->keys_exp.length = keyset->values.length = record->shapes.keys.length;
    keyset->lengths = record->lengths;
}

attn_status attn_attention_backward(attn_context *context, const attn_attention *attention,
                                    const attn_tape *tape, const attn_attention_args *forward,
                                    const attn_attention_backward_args *args)
{
    REQUIRE_SET(attention);
    attn_attention_args a = {0};
    attn_attention_backward_args d = {0};
    struct shapes s;
    TRY(OPTIONS_READ(&a, forward));
    TRY(OPTIONS_READ(&d, args));
    TRY(check_backward(attention, tape, &a, &d, &s));

    CALL_BEGIN(context, worker);
    const struct record *record = tape->record;
    struct keyset keyset;
    struct attention_call call = call_of(worker, attention, &a, &s, &keyset);
    if (a.memory)
        rewind_keyset(&keyset, record);
    struct heads d_queries = gradient_heads(worker, d.queries_gradient, &s.queries);
    struct heads d_keys =
        a.keys || a.memory ? gradient_heads(worker, d.keys_gradient, &s.keys) : d_queries;
    struct heads d_values =
        s.shares ? d_keys : gradient_heads(worker, d.values_gradient, &s.values);
    struct keyset_gradients d_keyset = keyset_backward_start(worker, attention, d_keys, d_values);
    attn_tensor weights_view =
        d.weights_gradient ? as_weights(attention, d.weights_gradient) : (attn_tensor){0};
    struct attention_gradients sums = {
        .output = input_heads(worker, d.output_gradient),
        .weights = input_heads(worker, d.weights_gradient ? &weights_view : NULL),
        .queries = d_queries,
        .keyset = &d_keyset,
        .history = d.history_gradient ? scratch_zeros(worker, s.queries.batch,
                                                      history_channels(attention) * s.keys.length)
                                      : NO_MATRIX,
        .parameters = d.gradients,
    };
    attention_apply_backward(worker, attention, &call, &record->trace, &sums);
    keyset_backward_finish(worker, attention, &keyset, &d_keyset, d.gradients);

    heads_write(d.queries_gradient, &d_queries);
    heads_write(d.keys_gradient, &d_keys);
    heads_write(d.values_gradient, &d_values);
    rows_write(d.history_gradient,
               matrix_of(sums.history.data, sums.history.rows * history_channels(attention),
                         s.keys.length));
    return call_end(context);
}
