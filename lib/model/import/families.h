/* A pretrained family is a way to fill in the Transformer's options, and a table of names. */
#ifndef ATTN_IMPORT_FAMILIES_H
#define ATTN_IMPORT_FAMILIES_H

#include "model/import/settings.h"

enum {
    MAX_PARTS = 3
};

/* Where a module's tensors are. Our name is without its stack, its "layers.N." and its ".weight" or
 * ".bias". Theirs are stacked in order, and follow the stack's name. In them, # is the layer's
 * number and % that of its feed-forward sublayer. */
struct naming {
    const char *ours;
    const char *theirs[MAX_PARTS];
};

/* A file of the folder that becomes an asset, unless the file `unless` is there. */
struct carried_file {
    const char *name, *asset, *unless;
};

struct family {
    const char *name; /* Its `model_type`. */
    /* Reads config.json, with Transformers' defaults. */
    void (*configure)(struct settings *config, attn_model_options *options,
                      struct token_rules *rules);
    const struct naming *namings;     /* Ends with a NULL name. */
    const struct carried_file *files; /* Likewise. */
    int64_t position_offset;          /* The row of position 0. */
};

/* Finds the configuration's family and fills in the options. NULL if that failed. */
const struct family *configure_family(struct settings *config, attn_model_options *options,
                                      struct token_rules *rules);

#endif
