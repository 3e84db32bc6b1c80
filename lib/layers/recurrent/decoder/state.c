#include "layers/recurrent/decoder/state.h"

#include <inttypes.h>

#include "core/check.h"
#include "core/options.h"
#include "core/tensor.h"

attn_status check_state(const attn_state *state, const attn_decoder *decoder)
{
    REQUIRE_SET(decoder);
    REQUIRE_SET(state);
    REQUIRE(state->decoder == decoder, "state: belongs to another decoder");
    if (state->version != parameters_version(&decoder->table))
        return FAIL(ATTN_STALE, "state: the decoder's parameters changed after it was created");
    if (state->edits != edits_of(state->memory))
        return FAIL(ATTN_STALE, "state: the memory changed after it was created");
    return ATTN_OK;
}

attn_status check_stack(const attn_decoder *decoder, const attn_tensor *stack, const char *name,
                        int64_t rows)
{
    const attn_decoder_options *o = &decoder->options;
    if (stack && o->layers == 1 && stack->rank == 2)
        return CHECK_SHAPE(stack, name, FLOATS, rows, o->hidden_dim);
    return CHECK_OPTIONAL(stack, name, FLOATS, o->layers, rows, o->hidden_dim);
}

static attn_status check_source(const attn_decoder *decoder, const attn_memory *memory)
{
    const attn_attention *layer = decoder->attention;
    REQUIRE(!memory == !layer,
            layer ? "memory: must not be NULL" : "memory: the decoder has no attention");
    if (!memory)
        return ATTN_OK;
    TRY(check_memory(memory, layer));
    const struct keyset *keyset = &memory->keyset;
    int64_t context_dim = attention_output_dim(layer, keyset->given_values.width);
    int64_t key_dim =
        (int64_t)decoder->options.hidden_dim / layer->options.heads * layer->options.key_heads;
    REQUIRE(memory->rank < 4,
            "memory: its keys had an axis of heads, which a decoder does not take");
    REQUIRE(layer->options.query_dim || keyset->keys.width == key_dim,
            "memory: keys of width %" PRId64 ", but dot products with the state need %" PRId64,
            keyset->keys.width, key_dim);
    REQUIRE(context_dim == decoder->options.context_dim,
            "memory: gives contexts of width %" PRId64 ", but the decoder expects %d", context_dim,
            decoder->options.context_dim);
    return ATTN_OK;
}

static void destroy(void *self)
{
    attn_state *state = self;
    object_release(state->decoder);
    object_release(state->memory);
    heap_free(state->blocks[0].bytes);
    heap_free(state->blocks[1].bytes);
}

static attn_status reserve(struct block *block, int64_t size)
{
    if (block->bytes && block->size >= size)
        return ATTN_OK;
    void *bytes = heap_allocate(size, 1);
    if (!bytes)
        return OUT_OF_MEMORY("the state");
    heap_free(block->bytes);
    *block = (struct block){bytes, size};
    return ATTN_OK;
}

/* A state with zeroed room for its rows. */
static attn_status allocate(const attn_decoder *decoder, const attn_memory *memory, int64_t rows,
                            int64_t width, attn_state **state)
{
    attn_state *self = object_create(sizeof *self, destroy);
    if (!self || reserve(&self->blocks[0], decoding_size(rows, width)) != ATTN_OK) {
        object_release(self);
        return OUT_OF_MEMORY("the state");
    }
    self->decoder = object_retain(decoder);
    self->memory = object_retain(memory);
    *state = self;
    return ATTN_OK;
}

/* A view of a part, with the rank that the caller's tensor has. */
static attn_status view_part(const attn_state *state, int32_t part, const attn_tensor *value,
                             attn_tensor *view)
{
    REQUIRE_SET(state);
    REQUIRE_SET(value);
    REQUIRE(part >= ATTN_STATE_HIDDEN && part <= ATTN_STATE_COMBINED,
            "part: %d is not an attn_state_part", part);
    static const char *const names[] = {"hidden state", "cell state",     "context",
                                        "weights",      "sum of weights", "combined state"};
    struct state_parts parts = parts_of(state->decoder, state->decoding.state);
    struct matrix m = (struct matrix[]){parts.hidden,  parts.cell,       parts.context,
                                        parts.weights, parts.weight_sum, parts.combined}[part];
    REQUIRE(m.data, "part: this decoder has no %s", names[part]);
    *view = tensor_of_rows(m);
    if (part > ATTN_STATE_CELL)
        return check_like(value, "value", view, m.columns);
    const attn_decoder_options *o = &state->decoder->options;
    if (value->rank == 3)
        *view = (attn_tensor){ATTN_FLOAT32,
                              3,
                              {o->layers, m.rows, o->hidden_dim},
                              {o->hidden_dim, m.stride, 1},
                              m.data};
    return check_stack(state->decoder, value, "value", m.rows);
}

attn_status attn_state_create(const attn_decoder *decoder, const attn_state_args *args,
                              attn_state **state)
{
    REQUIRE_SET(decoder);
    REQUIRE_SET(state);
    attn_state_args a = {0};
    TRY(OPTIONS_READ(&a, args));
    REQUIRE_RANGE(&a, rows, 0, INT32_MAX);
    TRY(check_source(decoder, a.memory));
    REQUIRE(a.memory || !a.items, "items: there is no memory to choose from");
    if (a.items)
        TRY(check_tensor(a.items, "items", INTEGERS, 1, 1));
    int64_t items = attn_memory_items(a.memory);
    int64_t rows = a.rows ? a.rows : a.items ? a.items->shape[0] : items;
    REQUIRE(!a.memory || a.items || rows == items || items == 1,
            "rows: %" PRId64 ", but the memory has %" PRId64 " items; pass `items`", rows, items);
    TRY(check_integers(a.items, "items", rows, 0, items - 1));
    TRY(check_integers(a.streams, "streams", rows, INT64_MIN, INT64_MAX));
    TRY(check_stack(decoder, a.hidden, "hidden", rows));

    int64_t width = state_width(decoder, attn_memory_length(a.memory));
    attn_state *self;
    TRY(allocate(decoder, a.memory, rows, width, &self));
    self->version = parameters_version(&decoder->table);
    self->edits = edits_of(a.memory);
    self->decoding = decoding_in(self->blocks[0].bytes, rows, width);
    self->decoding.keyset = a.memory ? &a.memory->keyset : NULL;
    self->decoding.seed = a.seed;
    for (int64_t i = 0; i < rows; i++) {
        self->decoding.items[i] = (int32_t)(a.items ? integer_at(a.items, i) : items > 1 ? i : 0);
        self->decoding.streams[i] = a.streams ? integer_at(a.streams, i) : i;
    }
    if (a.hidden)
        (void)attn_state_set(self, ATTN_STATE_HIDDEN, a.hidden);
    *state = self;
    return ATTN_OK;
}

attn_status attn_state_copy(const attn_state *state, attn_state **copy)
{
    REQUIRE_SET(state);
    REQUIRE_SET(copy);
    attn_state *self;
    TRY(allocate(state->decoder, state->memory, attn_state_rows(state),
                 state->decoding.state.columns, &self));
    self->version = state->version;
    self->edits = state->edits;
    self->decoding =
        decoding_select(self->blocks[0].bytes, &state->decoding, NULL, attn_state_rows(state));
    *copy = self;
    return ATTN_OK;
}

void attn_state_free(attn_state *state)
{
    object_release(state);
}

int64_t attn_state_rows(const attn_state *state)
{
    return state ? state->decoding.state.rows : 0;
}

attn_status attn_state_get(const attn_state *state, int32_t part, const attn_tensor *value)
{
    attn_tensor view;
    TRY(view_part(state, part, value, &view));
    TRY(CHECK_DISJOINT(1, {.name = "value", .tensor = value}));
    tensor_copy(value, &view);
    return ATTN_OK;
}

attn_status attn_state_set(attn_state *state, int32_t part, const attn_tensor *value)
{
    attn_tensor view;
    TRY(view_part(state, part, value, &view));
    tensor_copy(&view, value);
    return ATTN_OK;
}

attn_status attn_state_reorder(attn_state *state, const attn_tensor *parents)
{
    REQUIRE_SET(state);
    TRY(check_tensor(parents, "parents", INTEGERS, 1, 1));
    int64_t rows = parents->shape[0];
    TRY(check_integers(parents, "parents", rows, 0, attn_state_rows(state) - 1));
    struct block *spare = &state->blocks[1];
    TRY(reserve(spare, decoding_size(rows, state->decoding.state.columns)));
    /* The new items' array holds the parents until each is read. */
    int32_t *order = decoding_in(spare->bytes, rows, state->decoding.state.columns).items;
    for (int64_t i = 0; i < rows; i++)
        order[i] = (int32_t)integer_at(parents, i);
    state->decoding = decoding_select(spare->bytes, &state->decoding, order, rows);
    struct block used = *spare;
    *spare = state->blocks[0];
    state->blocks[0] = used;
    return ATTN_OK;
}
