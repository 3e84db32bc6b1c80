/* Reading a pickle as data. Nothing is imported or called: a call is a value like any other, which
 * holds its function's name and its arguments. Opcodes and names come from closed lists. */
#ifndef ATTN_IO_PICKLE_H
#define ATTN_IO_PICKLE_H

#include <stdbool.h>

#include "core/arena.h"
#include "core/status.h"

enum pickle_kind {
    PICKLE_NONE,
    PICKLE_INTEGER, /* Also a bool. A long one that is negative or passes 63 bits is -1. */
    PICKLE_TEXT,
    PICKLE_TUPLE,
    PICKLE_LIST,
    PICKLE_DICT,     /* Keys and values take turns. An OrderedDict is one too. */
    PICKLE_NAME,     /* `integer` is its index among the known names. */
    PICKLE_CALL,     /* Likewise for its function. The items are its arguments. */
    PICKLE_REFERENCE /* To something outside the pickle. The items identify it. */
};

struct pickle_item {
    const struct pickle_value *value;
    struct pickle_item *next;
};

/* Values may be shared, and may hold themselves, so no reader should recurse over them. */
struct pickle_value {
    enum pickle_kind kind;
    int64_t integer;
    const char *text; /* Terminated, with no other NUL. */
    int64_t count;    /* Of the items, or the text's bytes. */
    struct pickle_item *first, *last;
};

struct pickle_input {
    const char *bytes;
    int64_t size, used; /* Pickles may follow each other. */
    /* As "module.name", ending with NULL. The first stands for a dict. */
    const char *const *names;
    struct arena *memory; /* For the values. How much they may take is bounded. */
};

/* Reads the next pickle. */
attn_status pickle_read(struct pickle_input *input, const struct pickle_value **value);

/* An item, or a PICKLE_NONE past the last. */
const struct pickle_value *pickle_at(const struct pickle_value *value, int64_t index);

#endif
