/* Tiny models and trainers that between them use every name of the file format. */
#ifndef ATTN_TESTS_IO_VARIANTS_H
#define ATTN_TESTS_IO_VARIANTS_H

#include <attn/attn.h>

enum {
    VARIANTS = 6
};

attn_model_options model_variant(int index);
attn_trainer_options trainer_variant(int index);

#endif
