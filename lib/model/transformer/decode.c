/* The Transformer in a search. */
#include "core/pool.h"
#include "layers/transformer/steps.h"
#include "model/transformer/transformer.h"

struct transformer_track {
    struct track track;
    struct kv_cache cache;
    /* While it is encoded in parts: the next one, and the encoder's states so far. */
    int part;
    float *states;
};

static struct transformer_track *own(const struct track *track)
{
    return (struct transformer_track *)track;
}

static int64_t track_bytes(const attn_model *model, int64_t source_length, int64_t tokens)
{
    return kv_cache_bytes(&transformer_of(model)->decoder, source_length, tokens);
}

static void close_track(void *object)
{
    kv_cache_destroy(&own(object)->cache);
    heap_free(own(object)->states);
}

static struct track *open_track(const attn_model *model, const struct source *source,
                                const struct track *like)
{
    struct transformer_track *self = track_create(sizeof *self, close_track, source);
    if (!self || !kv_cache_start(&self->cache, &transformer_of(model)->decoder, source->length,
                                 source->beam, like ? &own(like)->cache : NULL)) {
        object_release(self);
        return NULL;
    }
    self->track.is_encoded = like != NULL;
    return &self->track;
}

struct encoding {
    const struct transformer *model;
    struct track *const *tracks;
    struct sentence_pass pass;
    /* The decoder's layer at hand, and its keys and values for all the sources. */
    int layer;
    struct matrix projected;
};

static void store_heads(struct worker *worker, void *job, int64_t first, int64_t end)
{
    const struct encoding *e = job;
    int64_t heads = e->model->decoder.heads;
    for (int64_t pair = first; pair < end; pair++)
        store_source(worker, &own(e->tracks[pair / heads])->cache, e->layer, pair % heads,
                     sentence_rows(&e->pass.sentences, e->projected, pair / heads));
}

static void project_sources(struct worker *worker, struct encoding *e, int layer)
{
    const struct stack *decoder = &e->model->decoder;
    const struct sentences *sources = &e->pass.sentences;
    e->layer = layer;
    e->projected = scratch_lined(worker, sources->rows, 2 * attention_width(decoder));
    (void)linear_forward(worker, &sublayer_at(decoder, layer, CROSS_ATTENTION)->source,
                         e->pass.states, e->projected, NULL);
    parallel_rows(worker, sources->count * decoder->heads,
                  sources->rows / sources->count * 2 * decoder->head_width * ELEMENT_COST,
                  store_heads, e);
}

static void run_front_end(struct worker *worker, const struct encoding *e)
{
    for (int64_t i = 0; i < e->pass.sentences.count; i++) {
        const struct source *source = &e->tracks[i]->source;
        struct matrix x = sentence_rows(&e->pass.sentences, e->pass.states, i);
        if (source->tokens)
            embed_tokens(e->pass.stack, source->tokens, x);
        else
            hear(worker, &e->model->audio, source->samples, source->sample_count, x);
    }
}

/* The parts are the encoder's sublayers, and then the projections for each of the decoder's layers.
 */
static int part_count(const struct transformer *model)
{
    return model->encoder.count + model->decoder.layers;
}

static void encode_part(struct worker *worker, struct encoding *e, int part)
{
    size_t mark = scratch_mark(worker);
    if (part == 0)
        run_front_end(worker, e);
    if (part < e->model->encoder.count)
        run_sentences_part(worker, &e->pass, part);
    else
        project_sources(worker, e, part - e->model->encoder.count);
    scratch_rewind(worker, mark);
}

static void encode_next_part(struct worker *worker, struct encoding *e)
{
    struct transformer_track *self = own(e->tracks[0]);
    int64_t rows = self->track.source.length;
    int64_t stride = lined_stride(e->pass.stack->width);
    self->states = self->states ? self->states : heap_allocate(rows * stride, sizeof(float));
    if (!self->states)
        give_up(worker, OUT_OF_MEMORY("the encoder's states"));
    e->pass.states = (struct matrix){self->states, rows, e->pass.stack->width, stride};
    int part = self->part;
    self->part = 0; /* A part that gives up leaves the states half changed. */
    encode_part(worker, e, part);
    self->part = part + 1;
    if (self->part == part_count(e->model)) {
        heap_free(self->states);
        self->states = NULL;
        self->track.is_encoded = true;
    }
}

static void encode(struct worker *worker, const attn_model *model, struct track *const *tracks,
                   int32_t count, bool in_part)
{
    int32_t *lengths = scratch(worker, count, sizeof *lengths);
    for (int32_t i = 0; i < count; i++)
        lengths[i] = tracks[i]->source.length;
    struct encoding e = {.model = transformer_of(model), .tracks = tracks};
    e.pass.stack = &e.model->encoder;
    e.pass.sentences = lay_sentences(worker, lengths, count);
    if (in_part) {
        encode_next_part(worker, &e);
        return;
    }
    e.pass.states = scratch_lined(worker, e.pass.sentences.rows, e.pass.stack->width);
    for (int part = 0; part < part_count(e.model); part++)
        encode_part(worker, &e, part);
    for (int32_t i = 0; i < count; i++)
        tracks[i]->is_encoded = true;
}

static struct matrix step(struct worker *worker, const attn_model *model, const struct feed *feeds,
                          int32_t count)
{
    const struct transformer *self = transformer_of(model);
    struct source_step *sources = scratch(worker, count, sizeof *sources);
    for (int32_t i = 0; i < count; i++)
        sources[i] = (struct source_step){&own(feeds[i].track)->cache, feeds[i].input,
                                          feeds[i].weights, feeds[i].track->source.heads};
    struct matrix states = run_step_in_groups(worker, &self->decoder, sources, count);
    matrix_scale(states, self->output_scale);
    return states;
}

static void commit(const attn_model *model, const struct feed *feed)
{
    (void)model;
    kv_cache_commit(&own(feed->track)->cache, &feed->input);
}

const struct stepper transformer_stepper = {track_bytes, open_track,     encode,
                                            step,        project_output, commit};
