/* Arrays for the kernels' tests. Each ends at a guard page. */
#ifndef ATTN_TESTS_KERNEL_ARRAYS_H
#define ATTN_TESTS_KERNEL_ARRAYS_H

#include <math.h>

#include "core/arithmetic.h"
#include "kernels/kernels.h"
#include "support/reference/reference.h"

/* Loop tests run over every length below this, which has all the tails of four 16-lane vectors. */
enum {
    LENGTHS = 70
};

static inline float *draw_floats(int64_t count, double bound)
{
    return randomize(ZEROS(count), bound)->data;
}

static inline double *widen(const float *x, int64_t count)
{
    attn_tensor view;
    return doubles_of(attn_tensor_1d(&view, ATTN_FLOAT32, x, count));
}

/* The gaps between the rows hold NaN. */
static inline struct matrix draw_matrix(int64_t rows, int64_t columns, double bound)
{
    int64_t stride = columns + DRAW_FROM(0, 1, 5);
    struct matrix m = {fill(ZEROS((rows - 1) * stride + columns), NAN)->data, rows, columns,
                       stride};
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            row_of(m, i)[j] = draw_real(bound);
    return m;
}

static inline void assert_gaps_untouched(struct matrix m)
{
    for (int64_t i = 0; i < m.rows - 1; i++)
        for (int64_t j = m.columns; j < m.stride; j++)
            ASSERT_THAT(isnan(row_of(m, i)[j]), "written past the end of row %d", (int)i);
}

/* Holds each x[i] to an expression of `i`. */
#define ASSERT_EACH(x, count, expected, tolerance)                                                 \
    for (int64_t i = 0; i < (count); i++)                                                          \
    ASSERT_NEAR((x)[i], expected, tolerance)

#endif
