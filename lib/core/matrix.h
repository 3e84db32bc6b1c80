/* The view that inner code passes around. */
#ifndef ATTN_CORE_MATRIX_H
#define ATTN_CORE_MATRIX_H

#include <stdint.h>
#include <string.h>

/* Rows of adjacent floats. NULL data stands for an optional matrix that is absent. */
struct matrix {
    float *data;
    int64_t rows, columns, stride;
};

#define NO_MATRIX ((struct matrix){0})

static inline struct matrix matrix_of(float *data, int64_t rows, int64_t columns)
{
    return (struct matrix){data, rows, columns, columns};
}

static inline float *row_of(struct matrix m, int64_t row)
{
    return m.data + row * m.stride;
}

/* A slice of an absent matrix is absent. */
static inline struct matrix slice_rows(struct matrix m, int64_t first, int64_t count)
{
    return m.data ? (struct matrix){row_of(m, first), count, m.columns, m.stride} : m;
}

static inline struct matrix slice_columns(struct matrix m, int64_t first, int64_t count)
{
    return m.data ? (struct matrix){m.data + first, m.rows, count, m.stride} : m;
}

static inline void floats_copy(float *to, const float *from, int64_t count)
{
    memcpy(to, from, (size_t)count * sizeof *to);
}

static inline void floats_clear(float *to, int64_t count)
{
    memset(to, 0, (size_t)count * sizeof *to);
}

/* Copying to an absent matrix does nothing. */
static inline void matrix_copy(struct matrix to, struct matrix from)
{
    for (int64_t i = 0; i < to.rows; i++)
        floats_copy(row_of(to, i), row_of(from, i), to.columns);
}

static inline void matrix_clear(struct matrix m)
{
    for (int64_t i = 0; i < m.rows; i++)
        floats_clear(row_of(m, i), m.columns);
}

#endif
