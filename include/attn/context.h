/** @file
 * Threads, scratch memory and the GEMM core.
 */
#ifndef ATTN_CONTEXT_H
#define ATTN_CONTEXT_H

#include <attn/tensor.h>

ATTN_BEGIN_DECLS

#define ATTN_MAX_THREADS 256

enum attn_gemm_mode {
    /** Large products of two plain matrices go to the BLAS where that is safe; those with packed
     * weights, and attention's tiles, to libattn's kernels. */
    ATTN_GEMM_AUTO = 0,
    /** Every product goes to the BLAS, with its threads and its behaviour across fork(). */
    ATTN_GEMM_BLAS = 1,
    /** libattn's kernels, summing in a fixed order. For one build and instruction set: the same
     * bits whatever the thread count, and in inference whatever the batch and its padding. */
    ATTN_GEMM_DETERMINISTIC = 2
};

typedef struct attn_context_options {
    uint32_t size;
    /** The calling thread included. 0 (the default) is the number of CPUs that the process may
     * use, by its affinity and its cgroup's quota. */
    int32_t threads;
    int32_t gemm_mode; /**< An attn_gemm_mode; ATTN_GEMM_AUTO by default. */
} attn_context_options;

/** Fills in the defaults. `size` is sizeof *options. @since 1.0 */
ATTN_API attn_status attn_context_options_init(attn_context_options *options, size_t size);

/** Creates a context; `options` may be NULL. Its threads sleep when idle. Its scratch memory grows
 * to the largest call made, and is then reused. A context keeps working in a forked child.
 * @since 1.0 */
ATTN_API attn_status attn_context_create(const attn_context_options *options,
                                         attn_context **context);

/** Stops the context's threads and frees it. @since 1.0 */
ATTN_API void attn_context_free(attn_context *context);

/** The number of threads that a call may use. @since 1.0 */
ATTN_API int32_t attn_context_threads(const attn_context *context);

/** The instruction set in use: "baseline", "avx2" or "avx512". It is chosen once per process; the
 * environment variable ATTN_ISA forces a lower one, or leaves out features, as in
 * "avx512-vnni-bf16". @since 1.0 */
ATTN_API const char *attn_context_isa(const attn_context *context);

/** 1 if the processor multiplies bfloat16 faster than float32, and 0 if it only saves memory there.
 * @since 1.1 */
ATTN_API int32_t attn_context_has_bfloat16(const attn_context *context);

/** A description of the BLAS in use, for people to read. @since 1.0 */
ATTN_API const char *attn_context_blas(const attn_context *context);

/** Makes the running call, and every later one, end soon with ATTN_CANCELLED, until
 * attn_context_resume(). Safe from any thread and from a signal handler. @since 1.0 */
ATTN_API void attn_context_cancel(attn_context *context);

/** Undoes attn_context_cancel(). @since 1.0 */
ATTN_API void attn_context_resume(attn_context *context);

/** Makes calls end soon with ATTN_CANCELLED once `seconds` have passed from now. 0 lifts that.
 * Not during a call. @since 1.2 */
ATTN_API attn_status attn_context_set_deadline(attn_context *context, double seconds);

/** The seconds that are left, which are above 0 even once it has passed; 0 without a deadline. So
 * attn_context_set_deadline() can bring it back. @since 1.2 */
ATTN_API double attn_context_deadline(const attn_context *context);

/** Sets, or with NULL removes, a function that calls ask about every 20 ms whether to stop. It runs
 * on the calling thread and must not use the context. Any result but 0 ends the running call with
 * ATTN_CANCELLED. Not during a call. @since 1.2 */
ATTN_API void attn_context_set_interrupt(attn_context *context, int32_t (*interrupt)(void *user),
                                         void *user);

/** ATTN_CANCELLED if the context is stopped: cancelled, past its deadline, or interrupted. It is
 * cheap, for work that a host does between calls on the same thread. @since 1.2 */
ATTN_API attn_status attn_context_poll(attn_context *context);

/** c = alpha a b + beta c, for float32 a [m, k], b [k, n] and c [m, n]. Transpose an operand by
 * swapping its shape and strides. With beta 0, c is not read. @since 1.0 */
ATTN_API attn_status attn_gemm(attn_context *context, float alpha, const attn_tensor *a,
                               const attn_tensor *b, float beta, const attn_tensor *c);

ATTN_END_DECLS

#endif
