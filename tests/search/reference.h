/* Searches of the toy model, written plainly in float64 from the options' documentation. */
#ifndef ATTN_TESTS_SEARCH_REFERENCE_H
#define ATTN_TESTS_SEARCH_REFERENCE_H

#include "toy.h"

enum {
    LONGEST = 32
};

struct sequence {
    struct place place;
    int32_t tokens[LONGEST];
    double log_probability, score;
    int order; /* Breaks ties. */
};

/* Best first. */
struct sequences {
    struct sequence *entries;
    int count;
};

/* Keeps the 2 * beam best continuations at each step, of which the first `beam` may end. Under the
 * exact rule it never stops before the length limit. */
struct sequences plain_beam_search(const struct toy *toy, const attn_search_options *options,
                                   int32_t item);

/* Every sequence that the options allow, whatever the beam. */
struct sequences exhaustive_search(const struct toy *toy, const attn_search_options *options,
                                   int32_t item);

/* The item's hypotheses are the n best of `expected`, and agree with forced scoring. */
void assert_n_best(const struct toy *toy, const attn_search_options *options, int32_t item,
                   const attn_hypotheses *found, struct sequences expected);

#endif
