#include "core/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "core/arithmetic.h"
#include "core/cpu.h"

/* A thread spins this long for the next job before it sleeps: a recurrent layer posts one every
 * few microseconds, and waking a thread takes tens. */
enum {
    SPIN_NANOSECONDS = 400000,
    SPINS_PER_YIELD = 256,
    /* So sleepers are left alone, but for a job of this cost or a quick run of jobs of the next. */
    WAKING_JOB = 8 * PARALLEL_COST,
    WAKING_RUN = 32 * PARALLEL_COST,
    /* The floats that a waiting thread fetches: few enough to stay in its second-level cache. */
    MOST_FETCHED = 64 << 10,
    LINES_PER_SPIN = 4,
};

struct member {
    struct worker worker;
    struct arena scratch;
    struct pool *pool;
    pthread_t thread;
    const float *expected;                    /* As the pool had it in this thread's last job. */
    int64_t fetched, fetch_end;               /* What it has still to fetch of that. */
    alignas(CACHE_LINE) _Atomic int64_t next; /* Its share's unclaimed tasks are [next, end). */
    int64_t end;
};

/* The caller never waits for a thread to arrive, only for those inside the job to leave. So a
 * thread that is asleep, or has no core, delays nothing. */
struct pool {
    alignas(CACHE_LINE) atomic_uint epoch; /* Odd while a job is open. */
    atomic_bool stopping;
    task_function *run;
    void *job;
    int shares;
    const float *expected; /* See expect_reading(). */
    int64_t expected_count;
    atomic_int caller_cpu; /* Or -1, if it is no use avoiding it. */
    alignas(CACHE_LINE) atomic_int inside;
    atomic_int failure;
    alignas(CACHE_LINE) atomic_int sleepers;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    unsigned fork_depth;
    int size, started; /* Member 0 is the calling thread, and counts as started. */
    bool crowded;      /* There are more threads than CPUs, so spinning would starve one. */
    bool used;
    int64_t run_cost,
        run_time; /* Of the latest jobs that found threads asleep, and the last's start. */
    struct member members[];
};

static void run_task(struct worker *worker, task_function *run, void *job, int64_t index)
{
    size_t mark = scratch_mark(worker);
    heed_cancel(worker);
    run(worker, job, index);
    worker->wanted.count = 0;
    scratch_rewind(worker, mark);
}

void expect_reading(struct worker *worker, const float *start, int64_t count)
{
    if (worker->threads > 1) {
        worker->context->pool->expected = start;
        worker->context->pool->expected_count = count;
    }
}

static void note_expected(const struct pool *pool, struct member *self)
{
    if (self->expected == pool->expected)
        return;
    int64_t share = pool->expected_count / pool->size;
    self->expected = pool->expected;
    self->fetched = share * (self - pool->members);
    self->fetch_end = self->fetched + lesser(share, MOST_FETCHED);
}

static void work(struct pool *pool, struct member *self)
{
    if (setjmp(self->worker.escape)) {
        arena_destroy(&self->scratch);
        atomic_store(&pool->failure, self->worker.status);
        return;
    }
    note_expected(pool, self);
    for (int i = 0; i < pool->shares; i++) {
        struct member *owner = &pool->members[(self - pool->members + i) % pool->shares];
        while (atomic_load_explicit(&owner->next, memory_order_relaxed) < owner->end) {
            int64_t index = atomic_fetch_add_explicit(&owner->next, 1, memory_order_relaxed);
            if (index < owner->end)
                run_task(&self->worker, pool->run, pool->job, index);
        }
    }
}

static void relax(struct member *self, unsigned spins)
{
    if (self->pool->crowded || spins % SPINS_PER_YIELD == 0) {
        (void)sched_yield();
    } else if (self->fetched < self->fetch_end) {
        for (int i = 0; i < LINES_PER_SPIN; i++, self->fetched += LINE_FLOATS)
            __builtin_prefetch(self->expected + self->fetched, 0, 2);
    } else {
        spin_pause();
    }
}

static unsigned await_change(struct member *self, unsigned seen)
{
    struct pool *pool = self->pool;
    int64_t deadline = 0;
    unsigned epoch;
    for (unsigned spins = 1; (epoch = atomic_load(&pool->epoch)) == seen; spins++) {
        relax(self, spins);
        if (spins % SPINS_PER_YIELD != 0)
            continue;
        int64_t now = nanoseconds();
        deadline = deadline ? deadline : now + SPIN_NANOSECONDS;
        if (now < deadline)
            continue;
        (void)pthread_mutex_lock(&pool->lock);
        atomic_fetch_add(&pool->sleepers, 1);
        while (atomic_load(&pool->epoch) == seen)
            (void)pthread_cond_wait(&pool->wake, &pool->lock);
        atomic_fetch_sub(&pool->sleepers, 1);
        (void)pthread_mutex_unlock(&pool->lock);
    }
    return epoch;
}

static void *serve(void *argument)
{
    struct member *self = argument;
    struct pool *pool = self->pool;
    (void)float_mode_enter();
    for (unsigned seen = 0; !atomic_load(&pool->stopping);) {
        seen = await_change(self, seen);
        if (seen % 2 == 0)
            continue;
        /* While a BLAS's idle threads spin, no CPU looks free to the scheduler, which then wakes
         * this thread on the caller's. */
        leave_cpu(atomic_load_explicit(&pool->caller_cpu, memory_order_relaxed));
        atomic_fetch_add(&pool->inside, 1);
        if (atomic_load(&pool->epoch) == seen && self - pool->members < pool->shares)
            work(pool, self);
        atomic_fetch_sub(&pool->inside, 1);
    }
    return NULL;
}

static bool is_worth_waking(struct pool *pool, int64_t cost)
{
    if (cost >= WAKING_JOB)
        return true;
    int64_t now = nanoseconds();
    pool->run_cost = cost + (now - pool->run_time < SPIN_NANOSECONDS ? pool->run_cost : 0);
    pool->run_time = now;
    if (pool->run_cost < WAKING_RUN)
        return false;
    pool->run_cost = 0;
    return true;
}

static void announce(struct pool *pool, unsigned step, int64_t cost)
{
    atomic_fetch_add(&pool->epoch, step);
    if (atomic_load(&pool->sleepers) > 0 && is_worth_waking(pool, cost)) {
        (void)pthread_mutex_lock(&pool->lock);
        (void)pthread_mutex_unlock(&pool->lock);
        (void)pthread_cond_broadcast(&pool->wake);
        (void)sched_yield(); /* So that a thread that woke on this CPU can leave it. */
    }
}

/* Also runs in a forked child, which has none of the threads and maybe a locked mutex. Returns
 * whether all the threads started. */
static bool start_threads(struct pool *pool)
{
    (void)pthread_mutex_init(&pool->lock, NULL);
    (void)pthread_cond_init(&pool->wake, NULL);
    atomic_store(&pool->epoch, 0);
    atomic_store(&pool->inside, 0);
    atomic_store(&pool->sleepers, 0);
    pool->fork_depth = fork_depth();
    /* The host's signal handlers must not run on the library's threads. */
    sigset_t all;
    sigset_t before;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pool->started = 1; pool->started < pool->size; pool->started++) {
        struct member *member = &pool->members[pool->started];
        if (pthread_create(&member->thread, NULL, serve, member) != 0)
            break;
    }
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pool->started == pool->size;
}

void parallel(struct worker *worker, int64_t count, int64_t cost, task_function *run, void *job)
{
    int shares = (int)lesser(threads_for(worker, cost), count);
    if (shares <= 1) {
        for (int64_t index = 0; index < count; index++)
            run_task(worker, run, job, index);
        return;
    }
    struct pool *pool = worker->context->pool;
    if (pool->fork_depth != fork_depth())
        (void)start_threads(pool); /* Whoever is there takes the shares of those who are not. */
    pool->run = run;
    pool->job = job;
    pool->shares = shares;
    atomic_store_explicit(&pool->caller_cpu, pool->crowded ? -1 : current_cpu(),
                          memory_order_relaxed);
    pool->used = true;
    for (int i = 0; i < shares; i++) {
        atomic_store_explicit(&pool->members[i].next, count * i / shares, memory_order_relaxed);
        pool->members[i].end = count * (i + 1) / shares;
    }
    announce(pool, 1, cost);
    work(pool, &pool->members[0]);
    atomic_fetch_add(&pool->epoch, 1);
    for (unsigned spins = 1; atomic_load(&pool->inside) > 0; spins++) {
        relax(&pool->members[0], spins);
        /* Only this thread reads the clock, and another's task may be long. */
        if (spins % SPINS_PER_YIELD == 0 && notice_stop(worker) != STOP_NONE)
            atomic_store(&pool->failure, ATTN_CANCELLED);
    }

    attn_status failure = atomic_load_explicit(&pool->failure, memory_order_relaxed);
    if (failure != ATTN_OK) {
        atomic_store(&pool->failure, ATTN_OK);
        give_up(worker, failure == ATTN_CANCELLED
                            ? stop_status(atomic_load(&worker->context->stop.reason))
                            : OUT_OF_MEMORY("a thread's working space"));
    }
}

struct rows_job {
    rows_function *run;
    void *job;
    int64_t rows, parts;
};

static void run_rows(struct worker *worker, void *job, int64_t index)
{
    const struct rows_job *split = job;
    split->run(worker, split->job, split->rows * index / split->parts,
               split->rows * (index + 1) / split->parts);
}

void parallel_rows(struct worker *worker, int64_t rows, int64_t row_cost, rows_function *run,
                   void *job)
{
    int64_t cost = times(rows, row_cost);
    int64_t threads = threads_for(worker, cost);
    int64_t parts_each = lesser(divide_up(cost / threads + 1, 8L * PARALLEL_COST), 64);
    struct rows_job split = {run, job, rows, lesser(rows, threads * parts_each)};
    parallel(worker, split.parts, cost, run_rows, &split);
}

attn_status pool_create(attn_context *context, struct pool **created)
{
    int size = context->threads;
    struct pool *pool = heap_allocate(1, sizeof *pool + (size_t)size * sizeof *pool->members);
    if (!pool)
        return OUT_OF_MEMORY("the context");
    pool->size = size;
    pool->crowded = size > 1 && size > available_cpus();
    for (int i = 0; i < size; i++) {
        struct member *member = &pool->members[i];
        member->pool = pool;
        member->worker.context = context;
        member->worker.arena = &member->scratch;
        member->worker.threads = 1;
        member->worker.is_caller = i == 0;
    }
    if (!start_threads(pool)) {
        int started = pool->started;
        pool_free(pool);
        return FAIL(ATTN_OUT_OF_MEMORY, "could start only %d of %d threads", started, size);
    }
    *created = pool;
    return ATTN_OK;
}

void pool_free(struct pool *pool)
{
    if (pool->fork_depth == fork_depth()) {
        atomic_store(&pool->stopping, true);
        announce(pool, 2, WAKING_JOB);
        for (int i = 1; i < pool->started; i++)
            (void)pthread_join(pool->members[i].thread, NULL);
        (void)pthread_cond_destroy(&pool->wake);
        (void)pthread_mutex_destroy(&pool->lock);
    }
    for (int i = 0; i < pool->size; i++)
        arena_destroy(&pool->members[i].scratch);
    heap_free(pool);
}

void pool_level_scratch(struct pool *pool)
{
    if (!pool->used)
        return;
    pool->used = false;
    size_t peak = 0;
    for (int i = 0; i < pool->size; i++)
        peak = pool->members[i].scratch.peak > peak ? pool->members[i].scratch.peak : peak;
    for (int i = 0; i < pool->size; i++)
        arena_reset(&pool->members[i].scratch, peak);
}
