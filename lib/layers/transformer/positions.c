#include "layers/transformer/positions.h"

#include <math.h>

#include "core/arithmetic.h"
#include "layers/embedding.h"

/* Of an odd width, Marian's last column is one more sine, and fairseq's a zero. */
static void write_sinusoids(enum attn_positions kind, int64_t position, const double *rates,
                            float *x, int64_t width)
{
    bool is_fairseq = kind == ATTN_POSITIONS_FAIRSEQ;
    int64_t sines = is_fairseq ? width / 2 : divide_up(width, 2);
    for (int64_t i = 0; i < sines; i++) {
        double angle = (double)(position + (is_fairseq ? 2 : 0)) * rates[i];
        x[i] = (float)sin(angle);
        if (sines + i < width)
            x[sines + i] = (float)cos(angle);
    }
}

static const double *sinusoid_rates(struct worker *worker, enum attn_positions kind, int64_t width)
{
    double span =
        kind == ATTN_POSITIONS_FAIRSEQ ? (double)greater(width / 2 - 1, 1) : (double)width / 2;
    double *rates = scratch(worker, divide_up(width, 2), sizeof *rates);
    for (int64_t i = 0; i < divide_up(width, 2); i++)
        rates[i] = pow(10000, -(double)i / span);
    return rates;
}

/* Each position's vector is made once, however many rows have it. */
void add_positions(struct worker *worker, const struct positions *self, const int32_t *positions,
                   struct matrix x)
{
    if (is_relative(self->kind) || x.rows == 0)
        return;
    int64_t first = positions[0];
    int64_t last = positions[0];
    for (int64_t i = 0; i < x.rows; i++) {
        first = lesser(first, positions[i]);
        last = greater(last, positions[i]);
    }
    size_t mark = scratch_mark(worker);
    float **vectors = scratch(worker, last - first + 1, sizeof *vectors);
    memset(vectors, 0, (size_t)(last - first + 1) * sizeof *vectors);
    const double *rates = self->table ? NULL : sinusoid_rates(worker, self->kind, x.columns);
    for (int64_t i = 0; i < x.rows; i++) {
        float **vector = &vectors[positions[i] - first];
        if (!*vector) {
            heed_cancel(worker);
            struct matrix made = scratch_zeros(worker, 1, x.columns);
            if (rates)
                write_sinusoids(self->kind, positions[i], rates, made.data, x.columns);
            else
                parameter_read(self->table, positions[i], made);
            *vector = made.data;
        }
        kernels->add_scaled(row_of(x, i), *vector, 1, x.columns);
    }
    scratch_rewind(worker, mark);
}

void add_positions_backward(const struct positions *self, const int32_t *positions, struct matrix d,
                            attn_gradients *gradients)
{
    if (self->kind == ATTN_POSITIONS_LEARNED)
        embed_backward(self->table, positions, d, gradients);
}

/* Short distances have a bucket each, and the rest share theirs on a logarithmic scale. That is
 * rounded to float32 at each step, as in Transformers: some distances fall on a bucket's very edge.
 */
static int64_t bucket_of(const struct positions *self, int64_t offset)
{
    int64_t count = self->table->rows / (self->looks_ahead ? 2 : 1);
    int64_t base = self->looks_ahead && offset > 0 ? count : 0;
    int64_t distance = offset > 0 && self->looks_ahead ? offset : greater(-offset, 0);
    int64_t exact = count / 2;
    if (distance < exact)
        return base + distance;
    if (distance >= self->distance)
        return base + count - 1;
    float ratio = (float)distance / (float)exact;
    float share = (float)log((double)ratio) / (float)log((double)self->distance / (double)exact);
    float beyond = share * (float)(count - exact);
    return base + lesser(exact + (int64_t)beyond, count - 1);
}

struct matrix distance_bias(struct worker *worker, const struct positions *self, int64_t first,
                            int64_t count)
{
    if (!is_relative(self->kind))
        return NO_MATRIX;
    struct matrix bias = scratch_matrix(worker, self->table->columns, count);
    for (int64_t j = 0; j < count; j++) {
        const float *heads = self->table->words + bucket_of(self, first + j) * bias.rows;
        for (int64_t head = 0; head < bias.rows; head++)
            row_of(bias, head)[j] = heads[head];
    }
    return bias;
}

void distance_bias_backward(const struct positions *self, int64_t first, struct matrix d_bias,
                            attn_gradients *gradients)
{
    struct matrix d_table = gradient_of(gradients, self->table);
    for (int64_t j = 0; d_table.data && j < d_bias.columns; j++) {
        float *heads = row_of(d_table, bucket_of(self, first + j));
        for (int64_t head = 0; head < d_bias.rows; head++)
            heads[head] += row_of(d_bias, head)[j];
    }
}
