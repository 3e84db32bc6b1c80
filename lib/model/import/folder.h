/* The files of a pretrained model's folder. A failure's message starts with the file's path. */
#ifndef ATTN_IMPORT_FOLDER_H
#define ATTN_IMPORT_FOLDER_H

#include <limits.h>

#include "io/file.h"

enum {
    MAX_SHARDS = 256
};

/* In order of preference. */
enum weight_form {
    SAFETENSORS,
    SAFETENSORS_INDEX,
    PICKLE,
    PICKLE_INDEX,
    WEIGHT_FORMS
};

struct path {
    char text[PATH_MAX + NAME_MAX + 2];
};

/* All zero but for the path is a folder of which nothing has been read. */
struct folder {
    const char *path;
    json_t *config, *generation; /* The latter may be NULL. */
    const char *weights;         /* The file that lists the tensors: the index, or the only one. */
    json_t *index;               /* NULL if the weights are one file. */
    parse_function *parse;
    int count;
    struct shard {
        const char *name;
        attn_file *file;
    } shards[MAX_SHARDS];
};

/* A tensor, or nothing if `stored` is NULL. */
struct found {
    const attn_file *file;
    struct stored *stored;
};

struct path file_path(const struct folder *folder, const char *name);

/* A link to nothing counts, so that reading it reports the cause. */
bool folder_has(const struct folder *folder, const char *name);

/* Passes `status` on, with a file's path before a failure's message. */
attn_status blame_file(const struct folder *folder, const char *name, attn_status status);

/* The object is the caller's on failure too. */
attn_status read_json(const struct folder *folder, const char *name, json_t **object);

attn_status read_configurations(struct folder *folder);

/* Opens the first of these files that is there. A name is NULL for a form that cannot be. */
attn_status open_weights(struct folder *folder, const char *const names[WEIGHT_FORMS]);

struct found folder_find(const struct folder *folder, const char *name);

void folder_close(struct folder *folder);

#endif
