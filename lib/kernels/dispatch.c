/* Chooses the instruction set, and the features on top of it. */
#include <attn/context.h>
#include <stdlib.h>

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include "kernels/kernels.h"

void install_baseline(struct kernels *table);
void install_avx2(struct kernels *table);
void install_avx512(struct kernels *table);
void install_int4_avx2(struct kernels *table);
void install_int4_avx512(struct kernels *table);
void install_int4_dot_avx512(struct kernels *table);
void install_int8_bytes_avx2(struct kernels *table);
void install_int8_dot_baseline(struct kernels *table);
void install_int8_dot_avx2(struct kernels *table);
void install_int8_dot_avx512(struct kernels *table);
void install_bfloat16_dot_avx512(struct kernels *table);

static struct kernels table;
const struct kernels *kernels = &table;

#ifdef __x86_64__
#ifdef EMULATE_AVX512
#define HAS(test) true
#else
#define HAS(test) (test)
#endif

/* Clang 14's __builtin_cpu_supports() does not know it. */
static inline bool has_avx_vnni(void)
{
    unsigned words[4];
    return __get_cpuid_count(7, 1, &words[0], &words[1], &words[2], &words[3]) && words[0] >> 4 & 1;
}

static void install_extensions(const char *limit)
{
    __builtin_cpu_init();
    if (strstr(limit, "baseline") || !__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("fma"))
        return;
    bool allows_vnni = !strstr(limit, "-vnni");
    if (strstr(limit, "avx2") ||
        !HAS(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
             __builtin_cpu_supports("avx512bw"))) {
        install_avx2(&table);
        install_int4_avx2(&table);
        if (allows_vnni && HAS(has_avx_vnni()))
            install_int8_dot_avx2(&table);
        else
            install_int8_bytes_avx2(&table);
        return;
    }
    install_avx512(&table);
    install_int4_avx512(&table);
    if (allows_vnni && HAS(__builtin_cpu_supports("avx512vnni"))) {
        install_int8_dot_avx512(&table);
        install_int4_dot_avx512(&table);
    }
    if (!strstr(limit, "-bf16") && HAS(__builtin_cpu_supports("avx512bf16")))
        install_bfloat16_dot_avx512(&table);
}
#else
static void install_extensions(const char *limit)
{
#if defined(__aarch64__) && defined(__linux__)
    if (!strstr(limit, "-dot") && getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        install_int8_dot_baseline(&table);
#else
    (void)limit;
#endif
}
#endif

/* The priority runs this before the constructors of a program that links the library statically. */
__attribute__((constructor(101))) static void choose_kernels(void)
{
    const char *limit = getenv("ATTN_ISA");
    install_baseline(&table);
    install_extensions(limit ? limit : "");
}

const char *attn_context_isa(const attn_context *context)
{
    return context ? kernels->name : NULL;
}

int32_t attn_context_has_bfloat16(const attn_context *context)
{
    return context && kernels->has_bfloat16;
}
