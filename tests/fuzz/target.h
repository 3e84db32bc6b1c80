/* What the loaders' fuzz targets share. A target aborts when the library breaks a promise. */
#ifndef ATTN_TESTS_FUZZ_TARGET_H
#define ATTN_TESTS_FUZZ_TARGET_H

#include <attn/attn.h>
#include <stdbool.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define PROMISE(condition) ((condition) ? (void)0 : broken_promise(#condition))
_Noreturn void broken_promise(const char *condition);

/* A copy from malloc() with its header's length and its checksum mended, which no mutation would
 * get right by itself. */
char *sealed_copy(const uint8_t *data, size_t size);

/* Whether a load succeeded. Its only excuse for failing is the file: a small one has no right to
 * exhaust memory. */
bool has_loaded(attn_status status);

/* Translates and scores with a model that loaded, and makes an update if there is a trainer. */
void exercise(const attn_model *model, attn_trainer *trainer);

#endif
