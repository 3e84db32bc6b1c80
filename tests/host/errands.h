/* Whole jobs, from opening a file to freeing the last handle. They use nothing but the libraries'
 * public API, so that a test can do them in any surroundings, and from a plug-in. */
#ifndef ATTN_TESTS_HOST_ERRANDS_H
#define ATTN_TESTS_HOST_ERRANDS_H

#include <attn/attn.h>

enum errand {
    READ_PICKLES,
    MERGE_ADAPTER,
    EXPORT,
    SPARE_A_FOLDER,
    SERVE,
    TRANSCRIBE,
    TOKENIZE, /* The first of one for each kind of tokenizer. */
    ERRANDS = TOKENIZE + 6
};

struct trip {
    const char *fixtures; /* The folder from new_fixtures(). */
    const char *scratch;  /* A folder of its own. */
    int32_t threads;
    void (*midway)(struct trip *self); /* Optional: called once, with work in hand. */
    char report[2048];                 /* What came of it, whatever the locale. */
    char error[1024];
};

attn_status run_errand(enum errand errand, struct trip *trip);

#endif
