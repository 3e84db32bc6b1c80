/* Reading a stored tensor into a parameter, a block of rows at a time. */
#ifndef ATTN_IO_ROWS_H
#define ATTN_IO_ROWS_H

#include "io/file.h"
#include "parameters/parameter.h"

/* A tensor of int8 or any floating-point type, as the whole of a parameter or as one of the equal
 * parts that it stacks. */
struct rows_source {
    const attn_file *file;
    struct stored *tensor;
    int part, parts;
    int64_t skipped;     /* The tensor's first rows that are left out. */
    const float *scales; /* Of an int8 tensor's rows. */
    bool sums;           /* As checked_read() does. */
};

/* The shapes have been checked. */
attn_status read_rows(struct rows_source source, struct parameter *parameter);

#endif
