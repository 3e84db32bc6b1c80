/* A recurrent model in a search. Each track has its own keys and states, and a step gathers the
 * states into one matrix. */
#include "core/arithmetic.h"
#include "core/random.h"
#include "core/tensor.h"
#include "layers/embedding.h"
#include "model/recurrent/recurrent.h"

struct recurrent_track {
    struct track track;
    struct arena memory;
    struct keyset keyset;
    bool is_folded;
    struct matrix state, next_state; /* [beam, state_width()] */
    int64_t steps;
};

static struct recurrent_track *own(struct track *track)
{
    return (struct recurrent_track *)track;
}

/* Keys, their exponentials, and values that may be folded. */
static int64_t track_bytes(const attn_model *model, int64_t source_length, int64_t tokens)
{
    const attn_model_options *o = &model->options;
    (void)tokens;
    return times(source_length * sizeof(float),
                 2LL * o->attention_dim + 4LL * o->decoder_dim + 2LL * o->readout_dim);
}

static void close_track(void *object)
{
    arena_destroy(&own(object)->memory);
}

static struct track *open_track(const attn_model *model, const struct source *source,
                                const struct track *like)
{
    (void)model;
    (void)like;
    return track_create(sizeof(struct recurrent_track), close_track, source);
}

static void encode_tracks(struct worker *worker, const struct recurrent *model,
                          struct track *const *tracks, int32_t count, struct encoding *encoding)
{
    int64_t shape[] = {count, 0};
    int32_t *counts = scratch(worker, count, sizeof *counts);
    for (int32_t i = 0; i < count; i++) {
        counts[i] = tracks[i]->source.length;
        shape[1] = greater(shape[1], counts[i]);
    }
    int32_t *padded = scratch(worker, count * shape[1], sizeof *padded);
    for (int32_t i = 0; i < count; i++)
        memcpy(padded + i * shape[1], tracks[i]->source.tokens, counts[i] * sizeof *padded);
    attn_tensor tokens = tensor_packed(ATTN_INT32, padded, 2, shape);
    attn_tensor lengths = tensor_packed(ATTN_INT32, counts, 1, shape);
    encode(worker, model, &(attn_batch){.source = &tokens, .source_lengths = &lengths}, NULL,
           encoding);
}

/* A translation has about as many steps as its source has values. Summing very many folded values
 * would cost more than it saves, and the choice must not show in deterministic results. */
static bool should_fold(const struct worker *worker, const attn_decoder *decoder,
                        const struct source *source, int64_t value_dim)
{
    return source->beam > 1 && decoder_can_fold(decoder) && !is_deterministic(worker) &&
           source->length <= value_dim / 2;
}

/* The folded values of the tracks that fold, one after the other. */
static struct matrix fold_values(struct worker *worker, const attn_decoder *decoder,
                                 struct track *const *tracks, const struct heads *values)
{
    struct matrix rows = scratch_lined(worker, heads_rows(values), values->width);
    rows.rows = 0;
    for (int64_t i = 0; i < values->batch; i++) {
        int32_t length = tracks[i]->source.length;
        own(tracks[i])->is_folded = should_fold(worker, decoder, &tracks[i]->source, values->width);
        if (own(tracks[i])->is_folded) {
            matrix_copy(slice_rows(rows, rows.rows, length), head_of(values, i, 0));
            rows.rows += length;
        }
    }
    return rows.rows ? decoder_fold(worker, decoder, rows) : NO_MATRIX;
}

/* A copy of the track's share of `rows`, as an array of one item. */
static struct heads keep_rows(struct worker *worker, struct recurrent_track *self,
                              struct matrix rows)
{
    if (!rows.data)
        return (struct heads){0};
    struct heads like = {.batch = 1, .heads = 1, .length = self->track.source.length};
    struct heads kept = take_heads(worker, &self->memory, &like, rows.columns);
    matrix_copy(head_of(&kept, 0, 0), rows);
    return kept;
}

/* The encoder's steps are short, so it is never run in parts. */
static void encode_all(struct worker *worker, const attn_model *model, struct track *const *tracks,
                       int32_t count, bool in_part)
{
    const attn_decoder *decoder = recurrent_of(model)->decoder;
    struct encoding e = {0};
    (void)in_part;
    encode_tracks(worker, recurrent_of(model), tracks, count, &e);
    struct matrix folded = fold_values(worker, decoder, tracks, &e.keyset.values);
    for (int32_t i = 0; i < count; i++) {
        struct recurrent_track *self = own(tracks[i]);
        const struct source *source = &self->track.source;
        arena_destroy(&self->memory);
        self->keyset.keys = keep_rows(worker, self, head_of(&e.keyset.keys, i, 0));
        self->keyset.keys_exp = keep_rows(worker, self, head_of(&e.keyset.keys_exp, i, 0));
        self->keyset.values =
            keep_rows(worker, self, self->is_folded ? folded : head_of(&e.keyset.values, i, 0));
        if (self->is_folded)
            folded = slice_rows(folded, source->length, folded.rows - source->length);
        int64_t width = state_width(decoder, source->length);
        self->state = take_matrix(worker, &self->memory, source->beam, width);
        self->next_state = take_matrix(worker, &self->memory, source->beam, width);
        state_copy(decoder, slice_rows(self->state, 0, 1), slice_rows(e.start.state, i, 1));
    }
    for (int32_t i = 0; i < count; i++)
        tracks[i]->is_encoded = true;
}

/* The rows that advance together: those of the feeds that have a token at this place of their span,
 * and are folded or not. */
struct round {
    const attn_decoder *decoder;
    const struct feed *feeds;
    int32_t count, place;
    bool is_folded;
};

static bool takes_part(const struct round *round, const struct feed *feed)
{
    return round->place < feed->input.span && own(feed->track)->is_folded == round->is_folded;
}

static struct decoding gather(struct worker *worker, const struct round *round, int32_t **tokens)
{
    int64_t rows = 0;
    int64_t keys = 0;
    for (const struct feed *feed = round->feeds; feed < round->feeds + round->count; feed++) {
        rows += takes_part(round, feed) ? feed->input.rows : 0;
        keys = greater(keys, takes_part(round, feed) ? feed->track->source.length : 0);
    }
    int64_t width = state_width(round->decoder, keys);
    struct decoding all = decoding_in(scratch(worker, decoding_size(rows, width), 1), rows, width);
    struct own_keys *keysets = scratch(worker, rows, sizeof *keysets);
    *tokens = scratch(worker, rows, sizeof **tokens);
    all.own = keysets;
    all.is_folded = round->is_folded;
    int64_t row = 0;
    for (const struct feed *feed = round->feeds; feed < round->feeds + round->count; feed++) {
        const struct recurrent_track *track = own(feed->track);
        for (int32_t i = 0; takes_part(round, feed) && i < feed->input.rows; i++, row++) {
            state_copy(round->decoder, slice_rows(all.state, row, 1),
                       round->place ? slice_rows(track->next_state, 0, 1)
                                    : slice_rows(track->state, feed->input.parents[i], 1));
            (*tokens)[row] = feed->input.tokens[i + round->place];
            all.streams[row] = track->track.source.stream;
            all.keyset = &track->keyset;
            keysets[row] = (struct own_keys){
                &track->keyset,
                random_mix(track->track.source.seed, (uint64_t)(track->steps + round->place))};
        }
    }
    return all;
}

/* `hidden` has a row for each token of each feed. */
static void run_round(struct worker *worker, const struct round *round, struct matrix hidden)
{
    const attn_decoder *decoder = round->decoder;
    int32_t *tokens;
    struct decoding all = gather(worker, round, &tokens);
    if (all.state.rows == 0)
        return;
    struct matrix inputs = scratch_matrix(worker, all.state.rows, decoder->options.input_dim);
    embed(decoder->embedding, tokens, inputs);
    struct matrix read = decoder_advance(worker, decoder, &all, inputs, true);
    for (int64_t i = 0, row = 0, first = 0; i < round->count;
         first += tokens_in(&round->feeds[i++])) {
        const struct feed *feed = &round->feeds[i];
        int32_t rows = feed->input.rows;
        if (!takes_part(round, feed))
            continue;
        struct matrix state = slice_rows(own(feed->track)->next_state, 0, rows);
        state_copy(decoder, state, slice_rows(all.state, row, rows));
        matrix_copy(slice_rows(feed->weights, round->place, rows),
                    parts_of(decoder, state).weights);
        matrix_copy(slice_rows(hidden, first + round->place, rows), slice_rows(read, row, rows));
        row += rows;
    }
}

static struct matrix step(struct worker *worker, const attn_model *model, const struct feed *feeds,
                          int32_t count)
{
    const attn_decoder *decoder = recurrent_of(model)->decoder;
    int64_t rows = 0;
    int64_t span = 0;
    for (int32_t i = 0; i < count; i++) {
        rows += tokens_in(&feeds[i]);
        span = greater(span, feeds[i].input.span);
    }
    struct matrix hidden = scratch_lined(worker, rows, linear_input_dim(&decoder->output));
    size_t mark = scratch_mark(worker);
    for (int32_t i = 0; i < 2 * span; i++) {
        run_round(worker, &(struct round){decoder, feeds, count, i / 2, i % 2}, hidden);
        scratch_rewind(worker, mark);
    }
    return hidden;
}

static void commit(const attn_model *model, const struct feed *feed)
{
    struct recurrent_track *self = own(feed->track);
    struct matrix spare = self->state;
    (void)model;
    self->state = self->next_state;
    self->next_state = spare;
    self->steps += feed->input.span;
}

const struct stepper recurrent_stepper = {track_bytes, open_track,     encode_all,
                                          step,        project_output, commit};
