/* Tiny pretrained folders, under the names that Transformers gives their tensors. */
#ifndef ATTN_TESTS_IO_FOLDERS_H
#define ATTN_TESTS_IO_FOLDERS_H

#include <stddef.h>

enum family {
    T5,
    MARIAN,
    BART,
    FAMILIES
};

enum {
    FOLDER_VOCABULARY = 7,
    FOLDER_BYTES = 1 << 15
};

const char *folder_config(enum family family);

/* Writes a safetensors file into FOLDER_BYTES of memory, and returns its size. */
size_t folder_weights(enum family family, char *file);

#endif
