/* The files that the errands open, and what must come of each errand. */
#ifndef ATTN_TESTS_HOST_FIXTURES_H
#define ATTN_TESTS_HOST_FIXTURES_H

#include "host/errands.h"
#include "io/files.h"

/* A folder that lasts until the test ends. */
const char *new_fixtures(void);

/* A trip on one thread, with a new scratch folder. */
struct trip *new_trip(const char *fixtures);

/* The errand succeeded, and did what it is for. */
void assert_done(enum errand errand, attn_status status, const struct trip *trip);

#endif
