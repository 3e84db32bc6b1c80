/* Measuring one of the machine's limits on several threads at once. */
#ifndef ATTN_BENCH_TRIALS_H
#define ATTN_BENCH_TRIALS_H

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TRIALS = 12,
    MAX_THREADS = 256
};

struct trials {
    pthread_barrier_t *barrier;
    double (*measure)(void);
    double rates[TRIALS];
};

/* The barriers keep the threads' trials side by side, as cores share units, power and memory. */
static void *run_trials(void *argument)
{
    struct trials *self = argument;
    (void)self->measure();
    for (int trial = 0; trial < TRIALS; trial++) {
        (void)pthread_barrier_wait(self->barrier);
        self->rates[trial] = self->measure();
    }
    return NULL;
}

/* A main() that takes the number of threads, and prints their best joint rate in G a second. */
static int print_best_rate(int argc, char **argv, double (*measure)(void))
{
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS) {
        (void)fprintf(stderr, "usage: %s THREADS\n", argv[0]);
        return 2;
    }
    static struct trials each[MAX_THREADS];
    pthread_t threads[MAX_THREADS];
    static pthread_barrier_t barrier;
    (void)pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (long i = 0; i < count; i++) {
        each[i] = (struct trials){.barrier = &barrier, .measure = measure};
        if (pthread_create(&threads[i], NULL, run_trials, &each[i]) != 0)
            return 1;
    }
    for (long i = 0; i < count; i++)
        (void)pthread_join(threads[i], NULL);
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double total = 0;
        for (long i = 0; i < count; i++)
            total += each[i].rates[trial];
        best = total > best ? total : best;
    }
    return printf("%.1f\n", best * 1e-9) < 0;
}

#endif
