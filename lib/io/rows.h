/* Reading a stored tensor into a parameter, a block of rows at a time. */
#ifndef ATTN_IO_ROWS_H
#define ATTN_IO_ROWS_H

#include "io/file.h"
#include "parameters/parameter.h"

/* The tensor has the parameter's shape. It is summed on the way, as by checked_read(). */
attn_status read_rows(const attn_file *file, struct stored *tensor, struct parameter *parameter);

#endif
