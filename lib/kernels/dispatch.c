/* Chooses the instruction set. */
#include <attn/context.h>
#include <stdlib.h>

#include "kernels/kernels.h"

void install_baseline(struct kernels *table);
void install_avx2(struct kernels *table);
void install_avx512(struct kernels *table);

static struct kernels table;
const struct kernels *kernels = &table;

#ifdef __x86_64__
static bool has_avx512(void)
{
#ifdef EMULATE_AVX512
    return true;
#else
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
#endif
}
#endif

/* The priority runs this before the constructors of a program that links the library statically. */
__attribute__((constructor(101))) static void choose_kernels(void)
{
    install_baseline(&table);
#ifdef __x86_64__
    const char *limit = getenv("ATTN_ISA");
    limit = limit ? limit : "";
    __builtin_cpu_init();
    if (strcmp(limit, "baseline") == 0 || !__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("fma"))
        return;
    install_avx2(&table);
    if (strcmp(limit, "avx2") != 0 && has_avx512())
        install_avx512(&table);
#endif
}

const char *attn_context_isa(const attn_context *context)
{
    return context ? kernels->name : NULL;
}
