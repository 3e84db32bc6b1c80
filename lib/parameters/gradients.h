/* Sums of the parameters' gradients. */
#ifndef ATTN_PARAMETERS_GRADIENTS_H
#define ATTN_PARAMETERS_GRADIENTS_H

#include <attn/gradients.h>

#include "parameters/table.h"

struct attn_gradients {
    struct object object;
    const attn_parameters *table;
    float *data; /* table->elements, by each entry's offset. */
};

/* Shaped as the parameter's value. Absent if either argument is NULL. */
struct matrix gradient_of(const attn_gradients *gradients, const struct parameter *parameter);

/* The gradients are NULL, or cover all of the table's parameters. */
attn_status check_gradients(const attn_gradients *gradients, const attn_parameters *table);

#endif
