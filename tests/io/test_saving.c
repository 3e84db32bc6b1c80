/* A save replaces a file whole or not at all. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/files.h"

/* The library's calls of these three come here, to be logged by their initials or made to fail. */
static char calls[16];
static const char *failing = "";

static bool fails(char initial)
{
    if (strlen(calls) + 1 < sizeof calls)
        calls[strlen(calls)] = initial;
    errno = EIO;
    return strchr(failing, initial) != NULL;
}

int fsync(int fd)
{
    return fails('f') ? -1 : (int)syscall(SYS_fsync, fd);
}

int linkat(int fromfd, const char *from, int tofd, const char *to, int flags)
{
    return fails('l') ? -1 : (int)syscall(SYS_linkat, fromfd, from, tofd, to, flags);
}

int rename(const char *from, const char *to)
{
    return fails('r') ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

static attn_status save_failing(const attn_model *model, const char *path, const char *initials)
{
    memset(calls, 0, sizeof calls);
    failing = initials;
    attn_status status = attn_model_save(model, path);
    failing = "";
    return status;
}

/* A good file alone in its folder, and another model to save over it. */
struct scene {
    const char *folder, *path;
    struct bytes old;
    const attn_model *model;
};

static struct scene new_scene(void)
{
    struct scene scene = {.folder = new_folder(), .model = variant_model(1)};
    scene.path = path_in(scene.folder, "modèle '1'\n.safetensors");
    scene.old = saved_model(variant_model(0));
    write_bytes(scene.path, scene.old);
    return scene;
}

static void assert_holds(struct scene scene, struct bytes bytes)
{
    assert_same_bytes(read_bytes(scene.path), bytes);
    ck_assert_int_eq(entries_in(scene.folder), 1);
}

/* Where linking fails, the save starts again with a named file. */
START_TEST(the_file_is_synced_then_renamed_then_its_folder_synced)
{
    struct scene scene = new_scene();
    ASSERT_OK(save_failing(scene.model, scene.path, _i ? "l" : ""));
    ck_assert_int_eq(calls[0], 'f');
    ck_assert_str_eq(strchr(calls, 'r'), "rf");
    ck_assert(!_i || strstr(calls, "frf"));
    assert_holds(scene, saved_model(scene.model));
}
END_TEST

START_TEST(a_failed_sync_or_rename_leaves_the_old_file)
{
    struct scene scene = new_scene();
    const char *initials[] = {"f", "r", "lr"};
    ASSERT_STATUS(save_failing(scene.model, scene.path, initials[_i]), ATTN_IO_ERROR, scene.path);
    assert_holds(scene, scene.old);
}
END_TEST

/* Writing past `size` bytes raises SIGXFSZ and then fails, as on a full disk. */
static attn_status save_limited(struct scene scene, size_t size, void (*handler)(int))
{
    struct rlimit usual;
    (void)getrlimit(RLIMIT_FSIZE, &usual);
    (void)signal(SIGXFSZ, handler);
    (void)setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, usual.rlim_max});
    attn_status status = attn_model_save(scene.model, scene.path);
    (void)setrlimit(RLIMIT_FSIZE, &usual);
    (void)signal(SIGXFSZ, SIG_DFL);
    return status;
}

START_TEST(a_full_disk_leaves_the_old_file)
{
    struct scene scene = new_scene();
    size_t size = saved_model(scene.model).size;
    ASSERT_STATUS(save_limited(scene, (size - 1) * (size_t)_i / 4, SIG_IGN), ATTN_IO_ERROR,
                  "too large");
    assert_holds(scene, scene.old);
}
END_TEST

static void die(int number)
{
    (void)number;
    (void)raise(SIGKILL);
}

START_TEST(a_kill_half_way_leaves_the_old_file)
{
    struct scene scene = new_scene();
    size_t size = saved_model(scene.model).size;
    pid_t child = fork();
    if (child == 0)
        _exit(save_limited(scene, size / 2, die));
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    assert_same_bytes(read_bytes(scene.path), scene.old);

    int nameless = open(scene.folder, O_TMPFILE | O_WRONLY, 0600);
    ck_assert_int_eq(entries_in(scene.folder), nameless >= 0 ? 1 : 2);
    ck_assert(nameless < 0 || close(nameless) == 0);
}
END_TEST

static struct stat about(const char *path)
{
    struct stat result;
    ck_assert_int_eq(lstat(path, &result), 0);
    return result;
}

START_TEST(permissions_are_kept_or_follow_the_umask)
{
    struct scene scene = new_scene();
    const char *fresh = new_path();
    ck_assert_int_eq(chmod(scene.path, 0664), 0);
    bool given_away = chown(scene.path, 12345, 54321) == 0;
    mode_t usual = umask(027);
    attn_status over = save_failing(scene.model, scene.path, _i ? "l" : "");
    attn_status anew = save_failing(scene.model, fresh, _i ? "l" : "");
    (void)umask(usual);
    ck_assert(over == ATTN_OK && anew == ATTN_OK);
    ck_assert_int_eq(about(scene.path).st_mode & 0777, 0664);
    ck_assert_int_eq(about(fresh).st_mode & 0777, 0640);
    ck_assert(!given_away ||
              (about(scene.path).st_uid == 12345 && about(scene.path).st_gid == 54321));
}
END_TEST

static void be_real_user(void *unused)
{
    (void)unused;
    ck_assert_int_eq(seteuid(getuid()), 0);
}

/* The folder is open to all, so only the file's own mode forbids the rename. */
START_TEST(a_read_only_file_is_not_replaced)
{
    struct scene scene = new_scene();
    ck_assert(chmod(scene.folder, 0777) == 0 && chmod(scene.path, 0444) == 0);
    at_test_end(be_real_user, NULL);
    bool is_root = geteuid() == 0 && seteuid(65534) != 0;
    if (is_root || eaccess(scene.path, W_OK) == 0 || eaccess(scene.folder, W_OK) != 0)
        SKIP("this user may write any file");
    ASSERT_STATUS(attn_model_save(scene.model, scene.path), ATTN_IO_ERROR, "Permission denied");
    assert_holds(scene, scene.old);
}
END_TEST

START_TEST(links_stay_and_their_target_is_written)
{
    struct scene scene = new_scene();
    const char *folder = new_folder();
    const char *outer = path_in(folder, "outer");
    const char *inner = path_in(folder, "inner");
    ck_assert(symlink("inner", outer) == 0 && symlink(scene.path, inner) == 0);
    if (_i)
        ck_assert_int_eq(unlink(scene.path), 0);
    ASSERT_OK(attn_model_save(scene.model, outer));
    ck_assert(S_ISLNK(about(outer).st_mode) && S_ISLNK(about(inner).st_mode));
    assert_holds(scene, saved_model(scene.model));
}
END_TEST

START_TEST(a_bare_name_of_the_greatest_length_is_saved)
{
    struct scene scene = new_scene();
    size_t longest = (size_t)pathconf(scene.folder, _PC_NAME_MAX);
    const char *name = memset(test_allocate(1, longest + 1), 'n', longest);
    int here = open(".", O_RDONLY);
    ck_assert_int_eq(chdir(scene.folder), 0);
    attn_status status = attn_model_save(scene.model, name);
    ck_assert(fchdir(here) == 0 && close(here) == 0);
    ASSERT_OK(status);
    assert_same_bytes(read_bytes(path_in(scene.folder, name)), saved_model(scene.model));
}
END_TEST

START_TEST(what_is_not_a_file_is_not_replaced)
{
    const attn_model *model = variant_model(0);
    const char *folder = new_folder();
    const char *fifo = path_in(folder, "fifo");
    const char *loop = path_in(folder, "loop");
    ck_assert(mkfifo(fifo, 0600) == 0 && symlink("loop", loop) == 0);
    ASSERT_STATUS(attn_model_save(model, folder), ATTN_IO_ERROR, "a directory");
    ASSERT_STATUS(attn_model_save(model, fifo), ATTN_IO_ERROR, "not a regular file");
    ASSERT_STATUS(attn_model_save(model, loop), ATTN_IO_ERROR, "cannot write");
    ASSERT_STATUS(attn_model_save(model, path_in(folder, "no/file")), ATTN_IO_ERROR, "No such");
    ASSERT_STATUS(attn_model_save(model, path_in(folder, "no/")), ATTN_IO_ERROR, "No such");
    ASSERT_STATUS(attn_model_save(model, ""), ATTN_IO_ERROR, "No such");
    ck_assert_int_eq(entries_in(folder), 2);
}
END_TEST

void add_tests(void)
{
    add_loop_test(the_file_is_synced_then_renamed_then_its_folder_synced, 2);
    add_loop_test(a_failed_sync_or_rename_leaves_the_old_file, 3);
    add_loop_test(a_full_disk_leaves_the_old_file, 5);
    add_test(a_kill_half_way_leaves_the_old_file);
    add_loop_test(permissions_are_kept_or_follow_the_umask, 2);
    add_test(a_read_only_file_is_not_replaced);
    add_loop_test(links_stay_and_their_target_is_written, 2);
    add_test(a_bare_name_of_the_greatest_length_is_saved);
    add_test(what_is_not_a_file_is_not_replaced);
}
