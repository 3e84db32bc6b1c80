#include "layers/transformer/kv_cache.h"

#include "core/arithmetic.h"

/* Keys and values that int8 weights made are kept in bfloat16. */
static int64_t layer_floats(const struct stack *decoder)
{
    return (is_int8(decoder) ? 1 : 2) * attention_width(decoder);
}

/* A long source's are much of what a step reads, and get fewer bits still: with a scale for each
 * key, and for each dimension of the values. */
static const struct weight_format *source_format(const struct stack *decoder, int64_t length)
{
    if (!is_int8(decoder))
        return FLOAT32_FORMAT;
    return length > LONG_SOURCE ? &kernels->formats[ATTN_PRECISION_INT8] : BFLOAT16_FORMAT;
}

/* Of one head's keys and values. */
static int64_t head_floats(const struct stack *decoder, int64_t length)
{
    const struct weight_format *format = source_format(decoder, length);
    return packed_words(format, decoder->head_width, length) +
           packed_words(format, length, decoder->head_width);
}

static int64_t source_floats(const struct stack *decoder, int64_t length)
{
    return times(decoder->layers * decoder->heads, head_floats(decoder, length));
}

int64_t kv_cache_bytes(const struct stack *decoder, int64_t source_length, int64_t tokens)
{
    return times(plus(source_floats(decoder, source_length),
                      times(tokens, decoder->layers * layer_floats(decoder))),
                 sizeof(float));
}

static struct kv_source *source_create(const struct stack *decoder, int64_t length)
{
    int64_t bytes = kv_cache_bytes(decoder, length, 0);
    return bytes < PTRDIFF_MAX / 2 ? object_create(sizeof(struct kv_source) + (size_t)bytes, NULL)
                                   : NULL;
}

bool kv_cache_start(struct kv_cache *self, const struct stack *decoder, int32_t source_length,
                    int32_t beam, const struct kv_cache *like)
{
    *self = (struct kv_cache){
        .decoder = decoder,
        .source_length = source_length,
        .format = source_format(decoder, source_length),
        .head_floats = head_floats(decoder, source_length),
        .is_paired = is_int8(decoder),
        .layer_floats = layer_floats(decoder),
        .source = like ? object_retain(like->source) : source_create(decoder, source_length),
        .rows = 1,
        .storage = heap_allocate(2L * beam, sizeof(struct kv_block *)),
    };
    if (!self->source || !self->storage)
        return false;
    self->lasts = self->storage;
    self->next_lasts = self->lasts + beam;
    return true;
}

static void release(struct kv_cache *self, struct kv_block *block)
{
    while (block && --block->holders == 0) {
        struct kv_block *previous = block->previous;
        block->previous = self->pool;
        self->pool = block;
        block = previous;
    }
}

void kv_cache_destroy(struct kv_cache *self)
{
    for (int32_t row = 0; self->lasts && row < self->rows; row++)
        release(self, self->lasts[row]);
    while (self->pool) {
        struct kv_block *next = self->pool->previous;
        heap_free(self->pool);
        self->pool = next;
    }
    object_release(self->source);
    heap_free(self->storage);
}

struct operand source_keys(const struct kv_cache *self, int layer, int64_t head)
{
    const struct stack *decoder = self->decoder;
    const float *words = self->source->floats + (layer * decoder->heads + head) * self->head_floats;
    return packed_operand(self->format, words, decoder->head_width, self->source_length);
}

struct operand source_values(const struct kv_cache *self, int layer, int64_t head)
{
    int64_t width = self->decoder->head_width;
    const float *words = source_keys(self, layer, head).panels +
                         packed_words(self->format, width, self->source_length);
    return packed_operand(self->format, words, self->source_length, width);
}

void store_source(struct worker *worker, const struct kv_cache *self, int layer, int64_t head,
                  struct matrix projected)
{
    int64_t width = self->decoder->head_width;
    fill_packed(worker, source_keys(self, layer, head),
                transposed(slice_columns(projected, head * width, width)));
    fill_packed(worker, source_values(self, layer, head),
                plain(slice_columns(projected, (self->decoder->heads + head) * width, width)));
}

/* A step takes the first `count` blocks of the pool, in their order. */
static void fill_pool(struct worker *worker, struct kv_cache *self, int64_t count)
{
    size_t size =
        sizeof *self->pool + (size_t)(self->decoder->layers * self->layer_floats) * sizeof(float);
    for (struct kv_block **link = &self->pool; count > 0; link = &(*link)->previous, count--) {
        *link = *link ? *link : heap_allocate(1, size);
        if (!*link)
            give_up(worker, OUT_OF_MEMORY("keys and values"));
    }
}

void kv_cache_list(struct worker *worker, struct kv_cache *self, const struct row_tokens *step,
                   float ***lists)
{
    fill_pool(worker, self, (int64_t)step->rows * step->span);
    struct kv_block *fresh = self->pool;
    for (int32_t row = 0; row < step->rows; row++) {
        float **list = scratch(worker, (int64_t)self->length + step->span, sizeof *list);
        struct kv_block *block = self->lasts[step->parents[row]];
        /* Each link is a miss in the cache, so they are followed only until two rows meet. */
        int32_t t = self->length;
        for (; t > 0 && !(row > 0 && lists[-1][t - 1] == block->floats); block = block->previous)
            list[--t] = block->floats;
        if (t > 0)
            memcpy(list, lists[-1], (size_t)t * sizeof *list);
        for (int32_t i = 0; i < step->span; i++, fresh = fresh->previous) {
            list[self->length + i] = fresh->floats;
            *lists++ = list;
        }
    }
}

void kv_cache_commit(struct kv_cache *self, const struct row_tokens *step)
{
    for (int32_t row = 0; row < step->rows; row++) {
        struct kv_block *last = self->lasts[step->parents[row]];
        if (last)
            last->holders++;
        for (int32_t i = 0; i < step->span; i++) {
            struct kv_block *fresh = self->pool;
            self->pool = fresh->previous;
            fresh->previous = last;
            fresh->holders = 1;
            last = fresh;
        }
        self->next_lasts[row] = last;
    }
    for (int32_t row = 0; row < self->rows; row++)
        release(self, self->lasts[row]);
    struct kv_block **spare = self->lasts;
    self->lasts = self->next_lasts;
    self->next_lasts = spare;
    self->rows = step->rows;
    self->length += step->span;
}
