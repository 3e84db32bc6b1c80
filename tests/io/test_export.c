/* Exporting a folder, and what no save may replace. tests/peers loads exports in Transformers. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/folder_files.h"

static attn_tensor *weights_in(const char *path)
{
    return all_parameters(attn_model_parameters(load_model(path)));
}

/* Into a new folder, an empty one, and through a link over an earlier export. */
START_TEST(an_export_loads_with_the_same_weights)
{
    const char *parent = new_folder(), *path = path_in(parent, "out/");
    attn_model *model = load_model(folder_of(_i % FAMILIES));
    if (_i / FAMILIES == 0)
        ASSERT_OK(attn_parameters_convert(attn_model_parameters(model), _i));
    if (_i / FAMILIES == 1)
        ck_assert_int_eq(mkdir(path, 0700), 0);
    if (_i / FAMILIES == 2) {
        attn_model *earlier = load_model(folder_of(T5));
        ASSERT_OK(attn_model_set_asset(earlier, "source.tokenizer", "pieces", 6));
        ASSERT_OK(attn_model_export(earlier, path));
        const char *link = new_path();
        ck_assert_int_eq(symlink(path, link), 0);
        path = link;
    }
    ASSERT_OK(attn_model_set_asset(model, "pretrained.merges.txt", "a b", 3));
    ASSERT_OK(attn_model_export(model, path));
    ASSERT_IDENTICAL(weights_in(path), all_parameters(attn_model_parameters(model)));
    assert_same_bytes(read_bytes(path_in(path, "merges.txt")), (struct bytes){"a b", 3});
    ck_assert(entries_in(parent) == 1 && entries_in(path) == 4);
}
END_TEST

START_TEST(an_export_replaces_nothing_but_an_export)
{
    const char *folder = folder_of(T5), *exported = new_folder();
    attn_model *model = load_model(folder);
    ASSERT_STATUS(attn_model_export(model, folder), ATTN_IO_ERROR, "not empty");
    ASSERT_STATUS(attn_model_export(model, path_in(folder, "config.json")), ATTN_IO_ERROR,
                  "Not a directory");
    ASSERT_STATUS(attn_model_export(model, path_in(folder, "a/b")), ATTN_IO_ERROR, "No such file");
    ASSERT_STATUS(attn_model_export(variant_model(0), exported), ATTN_UNSUPPORTED, "pretrained");
    ASSERT_OK(attn_model_export(model, exported));
    write_text(exported, "README.md", "mine");
    ASSERT_STATUS(attn_model_export(model, exported), ATTN_IO_ERROR, "README.md");
    unlink(path_in(exported, "README.md"));
    ASSERT_OK(attn_parameters_convert(attn_model_parameters(model), ATTN_PRECISION_INT8));
    ASSERT_STATUS(attn_model_export(model, exported), ATTN_IO_ERROR, "rounded");
    ASSERT_IDENTICAL(weights_in(exported), weights_in(folder));
    ck_assert_int_eq(entries_in(folder), 2);
}
END_TEST

START_TEST(a_full_disk_leaves_what_was_there)
{
    const char *parent = new_folder(), *path = path_in(parent, "out"), *old = folder_of(T5);
    attn_model *model = load_model(folder_of(BART));
    ASSERT_OK(attn_model_set_asset(model, "pretrained.merges.txt", "a b", 3));
    if (_i == 1)
        ck_assert_int_eq(mkdir(path, 0700), 0);
    if (_i == 2)
        ASSERT_OK(attn_model_export(load_model(old), path));
    struct rlimit usual;
    (void)getrlimit(RLIMIT_FSIZE, &usual);
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max});
    attn_status status = attn_model_export(model, path);
    (void)setrlimit(RLIMIT_FSIZE, &usual);
    ASSERT_STATUS(status, ATTN_IO_ERROR, "too large");
    ck_assert_int_eq(entries_in(parent), _i > 0);
    ck_assert(_i == 0 || entries_in(path) == (_i == 1 ? 0 : 3));
    if (_i == 2)
        ASSERT_IDENTICAL(weights_in(path), weights_in(old));
}
END_TEST

START_TEST(a_save_spares_a_pretrained_folder)
{
    const char *folder = folder_of(T5), *weights = path_in(folder, "model.safetensors");
    const char *link = new_path();
    attn_model *model = load_model(folder);
    ck_assert_int_eq(symlink(weights, link), 0);
    const char *needed[] = {weights, link, path_in(folder, "./config.json")};
    for (int i = 0; i < COUNT_OF(needed); i++) {
        ASSERT_STATUS(attn_model_save(model, needed[i]), ATTN_IO_ERROR, "pretrained");
        ASSERT_STATUS(attn_parameters_save(attn_model_parameters(model), needed[i]), ATTN_IO_ERROR,
                      "pretrained");
    }
    assert_same_bytes(read_bytes(weights), weights_of(T5));

    ck_assert_int_eq(rename(weights, path_in(folder, "shard")), 0);
    write_text(folder, "model.safetensors.index.json", "{'weight_map':{'a':'shard'}}");
    ASSERT_STATUS(attn_model_save(model, path_in(folder, "shard")), ATTN_IO_ERROR, "pretrained");
    ASSERT_STATUS(attn_model_save(model, weights), ATTN_IO_ERROR, "would hide");
    for (int again = 0; again < 2; again++)
        ASSERT_OK(attn_model_save(model, path_in(folder, "tuned.bin")));
}
END_TEST

START_TEST(only_the_holder_of_a_lock_may_save)
{
    const char *folder = new_folder(), *path = path_in(folder, "m");
    attn_model *model = load_model(folder_of(T5));
    attn_status (*save)(const attn_model *, const char *) =
        _i ? attn_model_export : attn_model_save;
    int lock = open(path_in(folder, ".m.attn-lock"), O_RDWR | O_CREAT, 0600), ends[2];
    ck_assert(flock(lock, LOCK_EX) == 0 && pipe(ends) == 0);
    ASSERT_OK(save(model, path));

    pid_t holder = fork();
    if (holder == 0) {
        close(ends[1]);
        _exit((int)read(ends[0], ends, 1));
    }
    close(lock);
    attn_status status = save(model, path);
    close(ends[1]);
    ck_assert_int_eq(waitpid(holder, NULL, 0), holder);
    ASSERT_STATUS(status, ATTN_IO_ERROR, "in use");
    ASSERT_OK(save(model, path));
}
END_TEST

START_TEST(a_folder_that_may_not_be_used_says_so)
{
    const char *folder = folder_of(T5);
    attn_model *model = load_model(folder), *again;
    ck_assert_int_eq(chmod(folder, 0), 0);
    pid_t child = fork();
    if (child == 0) {
        bool says = geteuid() != 0 || seteuid(65534) == 0;
        for (int i = 0; i < 3; i++) {
            attn_status status = i == 0   ? attn_model_save(model, path_in(folder, "new"))
                                 : i == 1 ? attn_model_export(model, path_in(folder, "new"))
                                          : attn_model_load(folder, &again);
            says =
                says && status == ATTN_IO_ERROR && strstr(attn_last_error(), "Permission denied");
        }
        _exit(!says);
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && chmod(folder, 0700) == 0);
    ck_assert_int_eq(status, 0);
}
END_TEST

void add_tests(void)
{
    add_loop_test(an_export_loads_with_the_same_weights, 3 * FAMILIES);
    add_test(an_export_replaces_nothing_but_an_export);
    add_loop_test(a_full_disk_leaves_what_was_there, 3);
    add_test(a_save_spares_a_pretrained_folder);
    add_loop_test(only_the_holder_of_a_lock_may_save, 2);
    add_test(a_folder_that_may_not_be_used_says_so);
}
