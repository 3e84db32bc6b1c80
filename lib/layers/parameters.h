/* Parameters, and the table that names them. */
#ifndef ATTN_LAYERS_PARAMETERS_H
#define ATTN_LAYERS_PARAMETERS_H

#include <attn/parameters.h>

#include "core/call.h"

/* What a parameter is for, which decides how it is first drawn. */
enum role {
    ROLE_MATRIX,
    ROLE_RECURRENT,
    ROLE_SCORE_MATRIX,
    ROLE_SCORE_VECTOR,
    ROLE_EMBEDDING,
    ROLE_BIAS
};

/* Another framework's name for a parameter, or for `parts` stacked ones of which this is `part`. */
struct alias {
    const char *name;
    int part, parts;
};

enum {
    MAX_ALIASES = 2,
    MAX_NAME = 64
};

struct parameter_spec {
    enum role role;
    int rank;
    int64_t shape[3];
    int64_t fan_in;
    bool packed;   /* Whether products read it, as x W^T. */
    int64_t split; /* If not 0, the rows before and from this one are packed apart. */
    struct alias aliases[MAX_ALIASES]; /* They stand for the name given to parameter_add(). */
};

struct parameter {
    struct object object;
    struct parameter_spec spec;
    struct matrix value; /* Packed rows: [shape[0], the rest], or one row for a vector. */
    float *panels;       /* The value in the kernels' layout. */
    uint64_t version;    /* Counts changes; 0 if it was never set. */
    void *storage;       /* The object that holds `value` and `panels`. */
};

struct entry {
    char name[MAX_NAME];
    size_t prefix_length; /* The part of the name that goes before an alias too. */
    struct parameter *parameter;
    int64_t offset; /* Of its first element, among all the table's. */
};

/* A member of its layer's handle. Building one cannot fail until parameters_allocate(). */
struct attn_parameters {
    const void *owner; /* That handle. */
    struct entry *entries;
    int32_t count, capacity;
    int64_t elements;
    bool incomplete; /* An entry could not be allocated. */
};

/* Adds a parameter that has no storage yet. Returns NULL if memory ran out. */
struct parameter *parameter_add(attn_parameters *table, const char *prefix, const char *name,
                                struct parameter_spec spec);

/* Lists another table's parameters in this one too. */
void parameters_include(attn_parameters *table, const char *prefix, const attn_parameters *other);

/* Gives zeroed storage, in one block, to the parameters that have none. */
attn_status parameters_allocate(attn_parameters *table);

/* parameters_allocate() for a layer being created, which is released on failure. */
attn_status layer_complete(attn_parameters *table);

void parameters_destroy(attn_parameters *table);

/* Changes whenever any parameter does. */
uint64_t parameters_version(const attn_parameters *table);

/* NULL, with a message, if there is no such name. */
const struct entry *parameters_find(const attn_parameters *table, const char *name);

/* Whether attn_parameters_assign() would use a tensor of this name, given without its prefix. */
bool parameters_would_use(const attn_parameters *table, const char *name);

/* A packed view of the parameter's shape over `data`. */
attn_tensor parameter_view(const struct parameter *parameter, const float *data);

/* Checks the caller's `value`, and copies into it `data`, which has the parameter's shape. */
attn_status parameter_copy_out(const struct parameter *parameter, const float *data,
                               const char *name, const attn_tensor *value);

/* To be called after writing `value`: repacks it and counts the change. */
void parameter_changed(struct parameter *parameter);

/* Repacks `count` rows from `first`, which is a whole number of panels into its packed block. */
void parameter_pack_rows(struct parameter *parameter, int64_t first, int64_t count);

/* The panels of the packed block that starts at `first_row`: 0 or the split. */
float *parameter_panels(const struct parameter *parameter, int64_t first_row);

#endif
