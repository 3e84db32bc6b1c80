/* Runs a fuzz target, without libFuzzer, on the committed files and the inputs kept here. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/target.h"
#include "io/files.h"

START_TEST(the_kept_inputs_break_no_promise)
{
    const char *root = getenv("ATTN_TEST_FILES");
    ck_assert_msg(root, "set ATTN_TEST_FILES to tests/data");
    const char *patterns[] = {"*.safetensors", "../fuzz/inputs/*/*"};
    glob_t found;
    ck_assert_int_eq(glob(path_in(root, patterns[_i]), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        printf("# %s\n", found.gl_pathv[i]);
        (void)fflush(stdout);
        struct bytes bytes = read_bytes(found.gl_pathv[i]);
        ck_assert_int_eq(LLVMFuzzerTestOneInput((const uint8_t *)bytes.data, bytes.size), 0);
    }
    globfree(&found);
}
END_TEST

void add_tests(void)
{
    add_loop_test(the_kept_inputs_break_no_promise, 2);
}
