#include "layers/transformer/positions.h"

#include <math.h>

#include "core/arithmetic.h"
#include "layers/embedding.h"

/* An odd width has one sine more than cosines. */
static void write_sinusoids(struct matrix vectors, int64_t first)
{
    int64_t sines = divide_up(vectors.columns, 2);
    for (int64_t i = 0; i < sines; i++) {
        double rate = pow(10000, -2 * (double)i / (double)vectors.columns);
        for (int64_t row = 0; row < vectors.rows; row++) {
            double angle = (double)(first + row) * rate;
            row_of(vectors, row)[i] = (float)sin(angle);
            if (sines + i < vectors.columns)
                row_of(vectors, row)[sines + i] = (float)cos(angle);
        }
    }
}

void add_positions(struct worker *worker, const struct positions *self, const int32_t *positions,
                   struct matrix x)
{
    if (self->kind == ATTN_POSITIONS_RELATIVE || x.rows == 0)
        return;
    int64_t first = positions[0];
    int64_t last = positions[0];
    for (int64_t i = 0; i < x.rows; i++) {
        first = lesser(first, positions[i]);
        last = greater(last, positions[i]);
    }
    size_t mark = scratch_mark(worker);
    struct matrix vectors = scratch_matrix(worker, last - first + 1, x.columns);
    if (self->table)
        parameter_read(self->table, first, vectors);
    else
        write_sinusoids(vectors, first);
    for (int64_t i = 0; i < x.rows; i++)
        kernels->add_scaled(row_of(x, i), row_of(vectors, positions[i] - first), 1, x.columns);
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
    float ratio = (float)distance / (float)exact;
    float share = (float)log((double)ratio) / (float)log((double)self->distance / (double)exact);
    float beyond = share * (float)(count - exact);
    return base + lesser(exact + (int64_t)beyond, count - 1);
}

struct matrix distance_bias(struct worker *worker, const struct positions *self, int64_t first,
                            int64_t count)
{
    if (self->kind != ATTN_POSITIONS_RELATIVE)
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
