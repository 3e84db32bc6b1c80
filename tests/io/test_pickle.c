/* pytorch_model.bin in its old form, spelt out here, and all that is refused in it. tests/peers
 * reads what PyTorch itself writes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/folder_files.h"

/* The magic number, the version and the notes. */
#define START "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.M\xe9\x03.}."
#define REBUILD "ctorch._utils\n_rebuild_tensor_v2\n"
#define STORAGE                                                                                    \
    "(\x8c\x07storagectorch\nFloatStorage\n\x8c\x01k\x8c\x03"                                      \
    "cpuK\x06Nt"                                                                                   \
    "Q"
/* A state dict of one tensor, from its start, its shape and its strides. Its storage has 6. */
#define STATE(view) "}\x8c\x01w" REBUILD "(" STORAGE view "\x89}tRs."
#define SOUND STATE("K\x02K\x02K\x02\x86K\x01K\x02\x86")

static const char *folder_with(const char *bytes, size_t size)
{
    const char *folder = new_folder();
    write_text(folder, "config.json", folder_config(T5));
    write_bytes(path_in(folder, "pytorch_model.bin"), (struct bytes){(char *)bytes, size});
    return folder;
}

/* The keys follow the state, and then the storage's count and its elements. */
static const char *folder_of_state(const char *state)
{
    char *file = test_allocate(1, strlen(state) + 128);
    int size = sprintf(file, START "%s]\x8c\x01ka.\x06", state);
    return folder_with(file, (size_t)size + 7 + 6 * sizeof(float));
}

static const struct {
    const char *state;
    attn_status status;
    const char *cause;
} states[] = {
    {SOUND, ATTN_BAD_FILE, "'shared.weight' is missing"}, /* The file itself passes. */
    {"cbuiltins\nprint\n)R.", ATTN_UNSUPPORTED, "names 'builtins.print'"},
    {"\x8c\x08"
     "builtins\x8c\x05print\x93.",
     ATTN_UNSUPPORTED, "names 'builtins.print'"},
    {REBUILD ")\x81.", ATTN_UNSUPPORTED, "opcode 0x81"},
    {"}}R.", ATTN_BAD_FILE, "malformed"},
    {"h\x07.", ATTN_BAD_FILE, "malformed"},
    {"}r\xff\xff\xff\xff.", ATTN_BAD_FILE, "malformed"},
    {"}(Nu.", ATTN_BAD_FILE, "malformed"},
    {"(\x85.", ATTN_BAD_FILE, "malformed"},
    {"X\xff\xff\xff\xff.", ATTN_BAD_FILE, "cut short"},
    {"].", ATTN_BAD_FILE, "no state dict"},
    {"}q\x01\x8c\x01wh\x01s.", ATTN_BAD_FILE, "not a plain tensor"},
    {STATE("K\x03K\x02K\x02\x86K\x01K\x02\x86"), ATTN_BAD_FILE, "does not fit its storage"},
    {STATE("K\x01K\x03\x85\x8a\x08\xff\xff\xff\xff\xff\xff\xff\x7f\x85"), ATTN_BAD_FILE,
     "does not fit"},
    {STATE("K\x01K\x07\x85\x89\x85"), ATTN_BAD_FILE, "does not fit its storage"},
    {STATE("K\x05K\x02\x85J\xff\xff\xff\xff\x85"), ATTN_BAD_FILE, "no valid shape"},
    {STATE("K\x01K\x02\x85)"), ATTN_BAD_FILE, "no valid shape"},
};

START_TEST(a_state_that_is_not_plain_weights_is_refused)
{
    assert_refused(folder_of_state(states[_i].state), states[_i].status, "pytorch_model.bin",
                   states[_i].cause);
}
END_TEST

START_TEST(depth_and_memory_are_bounded)
{
    enum {
        LENGTH = 1 << 20
    };
    char *state = memset(test_allocate(1, LENGTH + 1), _i ? 0x85 : '(', LENGTH);
    state[0] = 'N';
    assert_refused(folder_of_state(state), ATTN_BAD_FILE, "pytorch_model.bin",
                   _i ? "too many values" : "too deeply");
}
END_TEST

START_TEST(a_cut_file_is_refused)
{
    const char *names[] = {"../fuzz/inputs/pickles/zipped-protocol-2",
                           "../fuzz/inputs/pickles/old-protocol-2"};
    struct bytes whole = read_bytes(path_in(getenv("ATTN_TEST_FILES"), names[_i]));
    const char *folder = folder_with(whole.data, whole.size);
    assert_refused(folder, ATTN_BAD_FILE, "pytorch_model.bin", "'shared.weight' is missing");
    for (off_t size = (off_t)whole.size - 1; size >= 0; size -= 13) {
        ck_assert_int_eq(truncate(path_in(folder, "pytorch_model.bin"), size), 0);
        assert_refused(folder, ATTN_BAD_FILE, "pytorch_model.bin", "download it again");
    }
}
END_TEST

void add_tests(void)
{
    add_loop_test(a_state_that_is_not_plain_weights_is_refused, COUNT_OF(states));
    add_loop_test(a_cut_file_is_refused, 2);
    add_loop_test(depth_and_memory_are_bounded, 2);
}
