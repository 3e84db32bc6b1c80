/* The 4-bit products once more, with VNNI's instruction. */
#define WITH_VNNI
#include "kernels/vector/int4.c" /* NOLINT(bugprone-suspicious-include) */
