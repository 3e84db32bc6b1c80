/* An ensemble in a search. Its hidden state is its members', side by side. */
#include <math.h>

#include "core/arithmetic.h"
#include "core/pool.h"
#include "kernels/kernels.h"
#include "model/ensemble/ensemble.h"

/* Below this, a sum of probabilities may have lost terms to underflow. */
#define LEAST_EXACT 1e-30F

struct ensemble_track {
    struct track track;
    int32_t count;
    struct track *members[];
};

static struct track *member_track(const struct track *track, int32_t member)
{
    return ((const struct ensemble_track *)track)->members[member];
}

static int64_t track_bytes(const attn_model *model, int64_t source_length, int64_t tokens)
{
    const struct ensemble *self = ensemble_of(model);
    int64_t bytes = 0;
    for (int32_t m = 0; m < self->count; m++)
        bytes = plus(
            bytes,
            stepper_of(self->members[m])->track_bytes(self->members[m], source_length, tokens));
    return bytes;
}

static void close_track(void *object)
{
    struct ensemble_track *track = object;
    for (int32_t m = 0; m < track->count; m++)
        object_release(track->members[m]);
}

static struct track *open_track(const attn_model *model, const struct source *source,
                                const struct track *like)
{
    const struct ensemble *self = ensemble_of(model);
    struct ensemble_track *track = track_create(
        sizeof *track + (size_t)self->count * sizeof(struct track *), close_track, source);
    for (int32_t m = 0; track && m < self->count; m++) {
        track->members[m] =
            stepper_of(self->members[m])
                ->open(self->members[m], source, like ? member_track(like, m) : NULL);
        if (!track->members[track->count++]) {
            object_release(track);
            return NULL;
        }
    }
    return (struct track *)track;
}

/* A member's tracks that are encoded stay so, when a later member gives up. */
static void encode(struct worker *worker, const attn_model *model, struct track *const *tracks,
                   int32_t count, bool in_part)
{
    const struct ensemble *self = ensemble_of(model);
    struct track **left = scratch(worker, count, sizeof(struct track *));
    for (int32_t m = 0; m < self->count; m++) {
        int32_t left_count = 0;
        for (int32_t i = 0; i < count; i++) {
            left[left_count] = member_track(tracks[i], m);
            left_count += !left[left_count]->is_encoded;
        }
        if (left_count == 0)
            continue;
        size_t mark = scratch_mark(worker);
        stepper_of(self->members[m])->encode(worker, self->members[m], left, left_count, in_part);
        scratch_rewind(worker, mark);
        if (!left[0]->is_encoded)
            return;
    }
    for (int32_t i = 0; i < count; i++)
        tracks[i]->is_encoded = true;
}

static int64_t hidden_dim(const attn_model *member)
{
    return linear_input_dim(member->architecture->output(member));
}

/* Adds the member's share to the feeds' weights. */
static void step_member(struct worker *worker, const struct ensemble *self, int32_t index,
                        const struct feed *feeds, int32_t count, struct matrix hidden)
{
    const attn_model *member = self->members[index];
    size_t mark = scratch_mark(worker);
    struct feed *own = scratch(worker, count, sizeof *own);
    for (int32_t i = 0; i < count; i++) {
        struct matrix like = feeds[i].weights;
        own[i] = (struct feed){member_track(feeds[i].track, index), feeds[i].input,
                               like.data && attends(member)
                                   ? scratch_matrix(worker, like.rows, like.columns)
                                   : NO_MATRIX};
    }
    matrix_copy(hidden, stepper_of(member)->step(worker, member, own, count));
    for (int32_t i = 0; i < count; i++) {
        if (own[i].weights.data)
            matrix_add(feeds[i].weights, own[i].weights);
    }
    scratch_rewind(worker, mark);
}

static struct matrix step(struct worker *worker, const attn_model *model, const struct feed *feeds,
                          int32_t count)
{
    const struct ensemble *self = ensemble_of(model);
    int64_t rows = 0;
    int64_t width = 0;
    int32_t attending = 0;
    for (int32_t i = 0; i < count; i++) {
        rows += tokens_in(&feeds[i]);
        matrix_clear(feeds[i].weights);
    }
    for (int32_t m = 0; m < self->count; m++) {
        width += hidden_dim(self->members[m]);
        attending += attends(self->members[m]);
    }
    struct matrix hidden = scratch_lined(worker, rows, width);
    for (int64_t m = 0, column = 0; m < self->count; column += hidden_dim(self->members[m++]))
        step_member(worker, self, (int32_t)m, feeds, count,
                    slice_columns(hidden, column, hidden_dim(self->members[m])));
    for (int32_t i = 0; attending && i < count; i++)
        matrix_scale(feeds[i].weights, 1 / (float)attending);
    return hidden;
}

struct mixing {
    int32_t count;
    const struct matrix *logits; /* [count] */
    struct matrix mixed;
};

/* Probabilities are summed as they are, which takes one logarithm for each token. */
static void mix_rows(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct mixing *self = context;
    int64_t n = self->mixed.columns;
    size_t mark = scratch_mark(worker);
    float *exps = scratch(worker, n, sizeof *exps);
    float *log_sums = scratch(worker, self->count, sizeof *log_sums);
    float *logs = scratch(worker, self->count, sizeof *logs);
    for (int64_t row = first; row < end; row++) {
        float *p = row_of(self->mixed, row);
        floats_clear(p, n);
        for (int32_t m = 0; m < self->count; m++) {
            const float *z = row_of(self->logits[m], row);
            float top = kernels->max(z, n);
            float sum = kernels->exp_sum(exps, z, top, n);
            kernels->add_scaled(p, exps, 1 / (sum * (float)self->count), n);
            log_sums[m] = top + logf(sum);
        }
        for (int64_t token = 0; token < n; token++) {
            if (p[token] >= LEAST_EXACT) {
                p[token] = logf(p[token]);
                continue;
            }
            for (int32_t m = 0; m < self->count; m++)
                logs[m] = row_of(self->logits[m], row)[token] - log_sums[m];
            p[token] = log_mean(logs, self->count);
        }
    }
    scratch_rewind(worker, mark);
}

static void head(struct worker *worker, const attn_model *model, struct matrix hidden,
                 struct matrix logits)
{
    const struct ensemble *self = ensemble_of(model);
    size_t mark = scratch_mark(worker);
    struct matrix *all = scratch(worker, self->count, sizeof *all);
    for (int64_t m = 0, column = 0; m < self->count; column += hidden_dim(self->members[m++])) {
        const attn_model *member = self->members[m];
        all[m] = scratch_lined(worker, logits.rows, logits.columns);
        stepper_of(member)->head(worker, member, slice_columns(hidden, column, hidden_dim(member)),
                                 all[m]);
    }
    parallel_rows(worker, logits.rows, logits.columns * (self->count + 4) * ELEMENT_COST, mix_rows,
                  &(struct mixing){self->count, all, logits});
    scratch_rewind(worker, mark);
}

static void commit(const attn_model *model, const struct feed *feed)
{
    const struct ensemble *self = ensemble_of(model);
    for (int32_t m = 0; m < self->count; m++)
        stepper_of(self->members[m])
            ->commit(self->members[m],
                     &(struct feed){.track = member_track(feed->track, m), .input = feed->input});
}

const struct stepper ensemble_stepper = {track_bytes, open_track, encode, step, head, commit};
