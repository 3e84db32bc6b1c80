/* Stands in for the whole process's allocator, so that any library's requests can be refused. */
#ifndef ATTN_TESTS_HOST_HEAP_H
#define ATTN_TESTS_HOST_HEAP_H

#include <attn/base.h>

ATTN_BEGIN_DECLS

/* Lets `skipped` of this thread's requests through, and then refuses `count` of them. */
void heap_refuse(int64_t skipped, int64_t count);

/* Refuses no more. */
void heap_relent(void);

/* Notes where this thread's requests come from, until heap_surveyed(). */
void heap_survey(void);

/* Lists by number the first and the last request of each chain of calls, and returns how many
 * those are. The rest would only repeat them, at a cost that grows with the square. */
int heap_surveyed(const int32_t **numbers);

/* This thread's allocations, less its frees. It stays 0 under a sanitizer, which finds leaks. */
int64_t heap_blocks(void);

ATTN_END_DECLS

#endif
