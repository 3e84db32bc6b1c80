/* The threads of a context. */
#ifndef ATTN_CORE_POOL_H
#define ATTN_CORE_POOL_H

#include "core/call.h"

/* Runs one of a job's tasks. Scratch memory taken in it is given back when it returns. */
typedef void task_function(struct worker *worker, void *job, int64_t index);
/* Runs a job over the rows from `first` up to `end`. */
typedef void rows_function(struct worker *worker, void *job, int64_t first, int64_t end);

/* Costs are rough counts of multiply-adds at full vector speed. Touching one float in a loop of
 * its own costs about ELEMENT_COST of them. */
enum {
    ELEMENT_COST = 16,
    PARALLEL_COST = 1 << 18, /* Below this, a second thread costs more than it saves. */
};

/* Runs `count` tasks that cost `cost` in all. Each thread starts on its own contiguous share, the
 * same from call to call so that its data stay in its cache, then helps the others. */
void parallel(struct worker *worker, int64_t count, int64_t cost, task_function *run, void *job);

void parallel_rows(struct worker *worker, int64_t rows, int64_t row_cost, rows_function *run,
                   void *job);

/* How many threads a job of this cost would get. */
static inline int threads_for(const struct worker *worker, int64_t cost)
{
    int64_t shares = cost / (PARALLEL_COST / 2);
    return shares < 2 ? 1 : shares < worker->threads ? (int)shares : worker->threads;
}

/* Whether each thread should take its own `rows` through a whole model. A small one's products are
 * so short that threads would lose much time in meeting after each. But apart, each reads all the
 * weights, and needs the more rows to hide that, the more threads there are. */
static inline bool is_faster_apart(int64_t threads, int64_t width, int64_t rows)
{
    enum {
        SMALL_WIDTH = 512,
        ROWS_PER_THREAD = 6
    };
    return width <= SMALL_WIDTH && rows >= ROWS_PER_THREAD * threads;
}

/* Names what a later job will read, each thread an equal share. After the next job, threads fetch
 * their shares whenever they wait, when memory would be idle too. It is only a hint. */
void expect_reading(struct worker *worker, const float *start, int64_t count);

attn_status pool_create(attn_context *context, struct pool **created);
void pool_free(struct pool *pool);

/* Any thread may run any task next time, so gives each the scratch memory of the greediest. */
void pool_level_scratch(struct pool *pool);

#endif
