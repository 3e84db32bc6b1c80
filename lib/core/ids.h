/* A short list of token ids. */
#ifndef ATTN_CORE_IDS_H
#define ATTN_CORE_IDS_H

#include <stdint.h>

enum {
    MAX_IDS = 256
};

struct id_list {
    int32_t count;
    int32_t ids[MAX_IDS];
};

#endif
