/* The table that names a layer's or a model's parameters. */
#ifndef ATTN_PARAMETERS_TABLE_H
#define ATTN_PARAMETERS_TABLE_H

#include <attn/parameters.h>

#include "parameters/parameter.h"

enum {
    MAX_NAME = 128 /* With the terminator. A longer name fails its table. */
};

struct entry {
    char name[MAX_NAME];
    size_t prefix_length; /* The part of the name that goes before an alias too. */
    struct parameter *parameter;
    int64_t offset; /* Of its first element, among all the table's. */
};

/* The entry's part of an array that has an element for each of the table's. */
static inline struct matrix entry_in(const struct entry *entry, float *array)
{
    return matrix_of(array + entry->offset, entry->parameter->rows, entry->parameter->columns);
}

/* A member of its layer's handle. Building one cannot fail until parameters_allocate(). */
struct attn_parameters {
    const void *owner; /* That handle. */
    /* The first `count` name each parameter once. Then come `ties` further names for them. */
    struct entry *entries;
    int32_t count, ties, capacity;
    int64_t elements;
    attn_status failure; /* Of an entry that could not be added; its message is set. */
};

/* Adds a parameter that has no storage yet. Returns NULL if the table has failed. */
struct parameter *parameter_add(attn_parameters *table, const char *prefix, const char *name,
                                struct parameter_spec spec);

/* parameter_add(), unless `tied` is not NULL. That parameter, which has the same shape and no
 * storage yet, then serves under this name too. It is listed, trained and saved once. */
struct parameter *parameter_add_or_tie(attn_parameters *table, const char *prefix, const char *name,
                                       struct parameter_spec spec, const struct parameter *tied);

/* Lists another table's parameters in this one too. */
void parameters_include(attn_parameters *table, const char *prefix, const attn_parameters *other);

/* An empty table that is its own owner, for parameters that belong to other tables. NULL when out
 * of memory. */
attn_parameters *parameters_create(void);

/* Lists one entry of another table in this one too. */
void parameters_include_entry(attn_parameters *table, const char *prefix,
                              const struct entry *entry);

/* The entry that lists a parameter, or NULL. */
const struct entry *entry_of(const attn_parameters *table, const struct parameter *parameter);

attn_status check_precision(int32_t precision);

/* Chooses the format of parameters that have no storage yet. */
void parameters_choose(attn_parameters *table, enum attn_precision precision);

/* For products in bfloat16: a float32 table's weights, rounded once into scratch memory. */
const struct rounding *parameters_round(struct worker *worker, const attn_parameters *table);

/* Gives zeroed storage, in one block, to the parameters that have none. */
attn_status parameters_allocate(attn_parameters *table);

/* parameters_allocate() for a layer being created, which is released on failure. */
attn_status layer_complete(attn_parameters *table);

void parameters_destroy(attn_parameters *table);

/* Changes whenever any parameter does. */
uint64_t parameters_version(const attn_parameters *table);

/* NULL, with a message, if there is no such name. Ties are not searched. */
const struct entry *parameters_find(const attn_parameters *table, const char *name);

/* The greatest block_floats() in the table. */
int64_t largest_block(const attn_parameters *table);

/* Whether attn_parameters_assign() would use a tensor of this name, given without its prefix. */
bool parameters_would_use(const attn_parameters *table, const char *name);

/* The caller's `value` can take a copy of the parameter. */
attn_status check_destination(const struct parameter *parameter, const char *name,
                              const attn_tensor *value);

#endif
