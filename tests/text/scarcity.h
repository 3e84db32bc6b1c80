/* Makes C++'s allocations fail. */
#ifndef ATTN_TESTS_TEXT_SCARCITY_H
#define ATTN_TESTS_TEXT_SCARCITY_H

#include <stdbool.h>

#include <attn/base.h>

ATTN_BEGIN_DECLS

/* Lets so many of this thread's allocations through, and refuses all later ones. */
void refuse_after(int64_t count);

/* Refuses no more, and says whether any was refused. */
bool stop_refusing(void);

/* This thread's allocations, less its frees. */
int64_t live_blocks(void);

ATTN_END_DECLS

#endif
