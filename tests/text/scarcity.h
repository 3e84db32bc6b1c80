/* Makes C++'s allocations fail, in the text library and in SentencePiece alike. */
#ifndef ATTN_TESTS_TEXT_SCARCITY_H
#define ATTN_TESTS_TEXT_SCARCITY_H

#include <stdbool.h>

#include <attn/base.h>

ATTN_BEGIN_DECLS

enum refusal {
    NO_REFUSAL,
    REFUSED_HERE,
    REFUSED_IN_SENTENCEPIECE
};

/* Lets so many of this thread's allocations through, and refuses all later ones. With `spares`,
 * the first refusal waits until SentencePiece has returned. */
void refuse_after(int64_t count, bool spares);

/* Refuses no more, and says where the first refusal was. */
enum refusal stop_refusing(void);

/* This thread's allocations, less its frees. */
int64_t live_blocks(void);

ATTN_END_DECLS

#endif
