/* Each errand, with its allocations refused in turn: the libraries' own, and those of Jansson,
 * zlib, ICU and the C library on their behalf. */
#include <string.h>

#include "host/fixtures.h"
#include "host/heap.h"
#include "io/folder_files.h"

/* Case i takes every such allocation from the i-th, so that the first few cases span them all. */
enum {
    STRIDE = 7
};

/* Even cases refuse one allocation and odd ones all from there on. */
static void refuse_in_turn(enum errand errand, int number)
{
    struct trip *trip = new_trip(new_fixtures());
    assert_done(errand, run_errand(errand, trip), trip);
    const struct trip usual = *trip;
    const char *shard = path_in(trip->fixtures, "sharded/shard");
    struct bytes spared = read_bytes(shard);
    const int32_t *numbers;
    heap_survey();
    (void)run_errand(errand, trip);
    int count = heap_surveyed(&numbers), failures = 0;
    for (int i = number / 2; i < count; i += STRIDE) {
        describe_case("allocation %d refused", numbers[i]);
        int64_t blocks = heap_blocks();
        heap_refuse(numbers[i], number % 2 ? INT64_MAX : 1);
        attn_status status = run_errand(errand, trip);
        heap_relent();
        ASSERT_NEAR(heap_blocks(), blocks, 0);
        failures += status != ATTN_OK;
        bool is_right = status == ATTN_OK ? strcmp(trip->report, usual.report) == 0
                                          : status == ATTN_OUT_OF_MEMORY && *trip->error;
        if (!is_right)
            fail_at(__FILE__, __LINE__, "%s: %s%s", attn_status_name(status), trip->error,
                    trip->report);
        ASSERT_NEAR(entries_in(trip->scratch), errand == EXPORT, 0);
    }
    ck_assert(failures > 0);
    assert_same_bytes(read_bytes(shard), spared);
}

#define SCARCE_TEST(name, errand)                                                                  \
    START_TEST(name)                                                                               \
    {                                                                                              \
        refuse_in_turn(errand, _i);                                                                \
    }                                                                                              \
    END_TEST

SCARCE_TEST(reading_pickles, READ_PICKLES)
SCARCE_TEST(merging_an_adapter, MERGE_ADAPTER)
SCARCE_TEST(exporting, EXPORT)
SCARCE_TEST(sparing_a_pretrained_folder, SPARE_A_FOLDER)
SCARCE_TEST(serving_text, SERVE)
SCARCE_TEST(transcribing, TRANSCRIBE)
SCARCE_TEST(tokenizing_as_bart, TOKENIZE)
SCARCE_TEST(tokenizing_as_byt5, TOKENIZE + 1)
SCARCE_TEST(tokenizing_as_marian, TOKENIZE + 2)
SCARCE_TEST(tokenizing_as_mbart, TOKENIZE + 3)
SCARCE_TEST(tokenizing_as_nllb, TOKENIZE + 4)
SCARCE_TEST(tokenizing_as_umt5, TOKENIZE + 5)

void add_tests(void)
{
    const TTest *tests[ERRANDS] = {
        reading_pickles,      merging_an_adapter,  exporting,          sparing_a_pretrained_folder,
        serving_text,         transcribing,        tokenizing_as_bart, tokenizing_as_byt5,
        tokenizing_as_marian, tokenizing_as_mbart, tokenizing_as_nllb, tokenizing_as_umt5};
    for (int i = 0; i < ERRANDS; i++)
        add_loop_test(tests[i], 2 * STRIDE);
}
