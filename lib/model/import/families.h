/* The pretrained families, as data. Importing and exporting read the same tables. */
#ifndef ATTN_IMPORT_FAMILIES_H
#define ATTN_IMPORT_FAMILIES_H

#include "model/model.h"

#define FAMILY_ASSET "pretrained.family"
#define CARRIED_PREFIX "pretrained." /* With a file's name, that of its asset. */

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

/* A key of config.json that holds an int32 of attn_model_options as it is. */
struct size_key {
    const char *name;
    size_t offset;
};

/* What the families that descend from one model share. Its lists end with a NULL name. */
struct lineage {
    enum {
        LIKE_T5,
        LIKE_BART,
        LIKE_WHISPER
    } kind;
    const char *body; /* Goes before the names of all tensors but the output layer's. */
    const struct naming *namings;
    const struct size_key *sizes;
};

struct family {
    const char *name;    /* Its `model_type`. */
    const char *model;   /* Transformers' class for the whole of it; NULL if it is not exported. */
    const char *encoder; /* And that for its encoder alone, or NULL. */
    const struct lineage *lineage;
    attn_model_options defaults; /* What a config.json with no other key means. */
    int32_t pad_id;              /* Likewise. */
    bool forces_end;             /* Likewise: at the length limit. */
    bool never_scales_output;    /* Whatever config.json says. */
    bool may_have_two_vocabularies;
    int64_t position_offset; /* The row of position 0. */
    const char *pieces[2];   /* The files of the source's and the target's SentencePiece models. */
};

/* The assets that hold a family's `pieces`. */
extern const char *const pieces_assets[2];

/* The other files that a tokenizer may have. Ends with NULL. */
extern const char *const tokenizer_files[];

/* The assets that Transformers has no place for. An export has them in its weights' metadata, after
 * this prefix, so they are gone once another program has changed and saved the weights. */
#define OWN_ASSET_PREFIX "attn.asset."
extern const char *const own_assets[];

/* Ends with a NULL name. */
extern const struct family families[];

/* NULL if there is none. */
const struct family *family_named(const char *name, size_t length);

/* Transformers' name for an attn_activation, and back: NULL or 0 for one that the other lacks. */
const char *activation_name(int32_t activation);
int32_t activation_named(const char *name);

#endif
