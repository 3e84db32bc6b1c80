/* Files and their bytes. All of it lasts until the test ends. */
#ifndef ATTN_TESTS_IO_FILES_H
#define ATTN_TESTS_IO_FILES_H

#include "io/variants.h"
#include "support/handles.h"

struct bytes {
    char *data;
    size_t size;
};

/* A new, empty folder. */
const char *new_folder(void);
const char *path_in(const char *folder, const char *name);
/* A path in a new folder. */
const char *new_path(void);
int entries_in(const char *folder);

struct bytes read_bytes(const char *path);
void write_bytes(const char *path, struct bytes bytes);
void assert_same_bytes(struct bytes a, struct bytes b);

/* A safetensors file. In `header`, single quotes stand for double ones. NULL `data` is zeros. */
struct bytes safetensors(const char *header, const void *data, size_t size);

/* A copy with the first `old` replaced, in quotes as above, and its length and checksum mended. */
struct bytes edited(struct bytes bytes, const char *old, const char *replacement);

/* A variant with drawn parameters and two assets. */
attn_model *variant_model(int index);
struct bytes saved_model(const attn_model *model);

attn_file *open_file(const char *path);
attn_model *load_model(const char *path);
attn_trainer *load_trainer(const char *path, attn_model **model);

#endif
