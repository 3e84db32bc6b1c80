/* Noticing that two sides have fallen out of step: their lengths stop going together.
 *
 * Each block of pairs gives a correlation. What those fall short by is summed, never below zero, so
 * a lasting fall is found and chance is forgotten (Page's CUSUM). */
#ifndef TOOLS_TRAIN_DRIFT_H
#define TOOLS_TRAIN_DRIFT_H

#include "base/common.h"
#include "base/utf8.h"

/* Zeroed, it has seen nothing. */
struct drift {
    bool is_found;
    int64_t since; /* The line where the shortfall began. */
    double shortfall;

    /* The block so far: sums of the lengths' logarithms, their squares and their products. */
    int64_t first_line;
    int pairs;
    double sums[SIDES], squares[SIDES], products;
};

/* Neither side may be empty. */
void drift_add(struct drift *drift, int64_t line, const struct text sides[SIDES]);

#endif
