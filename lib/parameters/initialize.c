/* Drawing parameters at random. */
#include <math.h>

#include "core/arithmetic.h"
#include "core/random.h"
#include "kernels/kernels.h"
#include "parameters/table.h"

static void fill(struct matrix m, float value)
{
    for (int64_t i = 0; i < m.rows * m.columns; i++)
        m.data[i] = value;
}

static void draw_uniform(struct matrix m, float bound, uint64_t key)
{
    for (int64_t i = 0; i < m.rows * m.columns; i++)
        m.data[i] = bound * (2 * random_uniform(key, (uint64_t)i) - 1);
}

/* Box and Muller's transform. */
static void draw_normal(struct matrix m, float deviation, uint64_t key)
{
    for (int64_t i = 0; i < m.rows * m.columns; i++) {
        float radius = sqrtf(-2 * logf(1 - random_uniform(key, 2 * (uint64_t)i)));
        m.data[i] =
            deviation * radius * cosf(2 * (float)M_PI * random_uniform(key, 2 * (uint64_t)i + 1));
    }
}

/* Gram-Schmidt on the rows of a square. A second sweep removes what rounding left of the first. */
static void orthonormalize(struct matrix square)
{
    int64_t n = square.columns;
    for (int64_t i = 0; i < n; i++) {
        float *row = row_of(square, i);
        for (int64_t j = 0; j < 2 * i; j++) {
            const float *earlier = row_of(square, j % i);
            kernels->add_scaled(row, earlier, -kernels->dot(row, earlier, n), n);
        }
        float norm = sqrtf(kernels->dot(row, row, n));
        kernels->scale(row, row, norm > 0 ? 1 / norm : 0, n);
    }
}

static void draw_as_paper(struct matrix value, enum role role, uint64_t key)
{
    if (role == ROLE_BIAS || role == ROLE_SCORE_VECTOR)
        matrix_clear(value);
    else
        draw_normal(value, role == ROLE_SCORE_MATRIX ? 0.001F : 0.01F, key);
    for (int64_t gate = 0; role == ROLE_RECURRENT && gate < value.rows; gate += value.columns)
        orthonormalize(slice_rows(value, gate, value.columns));
}

attn_status attn_parameters_initialize(attn_parameters *parameters, int32_t scheme, uint64_t seed)
{
    REQUIRE_SET(parameters);
    REQUIRE(scheme == ATTN_INITIALIZE_UNIFORM || scheme == ATTN_INITIALIZE_PAPER,
            "scheme: %d is not an attn_initialization", scheme);
    int64_t largest = 0;
    for (int32_t i = 0; i < parameters->count; i++) {
        const struct parameter *parameter = parameters->entries[i].parameter;
        largest = greater(largest, parameter->rows * parameter->columns);
    }
    float *buffer = heap_allocate(largest, sizeof *buffer);
    if (!buffer)
        return OUT_OF_MEMORY("the drawn values");
    for (int32_t i = 0; i < parameters->count; i++) {
        struct parameter *parameter = parameters->entries[i].parameter;
        struct matrix value = matrix_of(buffer, parameter->rows, parameter->columns);
        uint64_t key = random_mix(seed, (uint64_t)i);
        enum role role = parameter->spec.role;
        if (role == ROLE_GAIN || role == ROLE_SHIFT)
            fill(value, role == ROLE_GAIN ? 1 : 0);
        else if (scheme == ATTN_INITIALIZE_PAPER)
            draw_as_paper(value, role, key);
        else if (role == ROLE_EMBEDDING || role == ROLE_POSITIONS)
            draw_normal(value, 0.1F, key);
        else
            draw_uniform(value, 1 / sqrtf((float)parameter->spec.fan_in), key);
        parameter_write(parameter, 0, value);
        parameter->version++;
    }
    heap_free(buffer);
    return ATTN_OK;
}
