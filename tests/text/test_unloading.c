/* The library leaves on dlclose(), even while a thread that used it lives on. */
#include <attn/text.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "support/harness.h"

#define FUNCTION(library, name)                                                                    \
    ((union {                                                                                      \
         void *symbol;                                                                             \
         __typeof__(&(name)) function;                                                             \
     }){dlsym(library, #name)}                                                                     \
         .function)

static const char tokenizer[] = "\n\t\n\5<unk>\30\2\n\10\n\4</s>\30\3\n\5\n\1a\30\1";

static void *use_and_unload(void *model)
{
    void *library = dlopen(SHARED_LIBRARY, RTLD_NOW);
    if (!library)
        return "dlopen";
    attn_translator *translator = NULL;
    if (FUNCTION(library, attn_translator_create)(model, &translator) != ATTN_OK)
        return "creating";
    FUNCTION(library, attn_translator_free)(translator);
    if (FUNCTION(library, attn_translator_load)("/no/such/model", &translator) != ATTN_IO_ERROR ||
        !strstr(FUNCTION(library, attn_text_last_error)(), "/no/such/model"))
        return "failing";
    return dlclose(library) || dlopen(SHARED_LIBRARY, RTLD_NOW | RTLD_NOLOAD) ? "unloading" : "";
}

START_TEST(it_is_loaded_used_and_unloaded_again_and_again)
{
    attn_model_options options;
    attn_model *model = NULL;
    ASSERT_OK(attn_model_options_init(&options, sizeof options));
    options.source_vocabulary = options.target_vocabulary = 3;
    options.end_id = 1;
    ASSERT_OK(attn_model_create(&options, &model));
    ASSERT_OK(attn_model_set_asset(model, "source.tokenizer", tokenizer, sizeof tokenizer - 1));
    for (int round = 0; round < 3; round++) {
        pthread_t thread;
        void *problem = NULL;
        ck_assert_int_eq(pthread_create(&thread, NULL, use_and_unload, model), 0);
        ck_assert_int_eq(pthread_join(thread, &problem), 0);
        ck_assert_str_eq(problem, "");
    }
    attn_model_free(model);
}
END_TEST

void add_tests(void)
{
    add_test(it_is_loaded_used_and_unloaded_again_and_again);
}
