/* Reading a stored tensor into a parameter, a block of rows at a time. */
#ifndef ATTN_IO_ROWS_H
#define ATTN_IO_ROWS_H

#include "io/file.h"
#include "parameters/parameter.h"

/* Changes a block of the tensor's rows, from row `first`, before they are rounded. */
struct rows_edit {
    void (*apply)(const void *job, int64_t first, struct matrix block); /* May be NULL. */
    const void *job;
};

/* A tensor of int8 or any floating-point type, as the whole of a parameter or as one of the equal
 * parts that it stacks. */
struct rows_source {
    const attn_file *file;
    struct stored *tensor;
    int part, parts;
    int64_t skipped;     /* The tensor's first rows that are left out. */
    const float *scales; /* Of an int8 tensor's rows. */
    bool sums;           /* As checked_read() does. */
    struct rows_edit edit;
};

/* The shapes have been checked. A weight that is not finite is ATTN_BAD_FILE. */
attn_status read_rows(struct rows_source source, struct parameter *parameter);

/* All of a floating-point tensor, likewise checked, in memory from heap_allocate(), which is the
 * caller's on failure too. */
attn_status read_floats(const attn_file *file, const struct stored *tensor, float **floats);

#endif
