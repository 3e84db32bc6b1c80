/* --valid-command. Its input and output are files, so it can block on neither. */
#include <errno.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "run/escape.h"
#include "train/training.h"

enum {
    CHUNK = 256,       /* Lines between two looks at the signal. */
    LONGEST_TAIL = 256 /* Of the output that is read. */
};

/* Writes a line for each of the next `count` sources, as `attn translate` would. */
static void translate_chunk(struct training *training, const attn_translator *translator,
                            int32_t count, FILE *file)
{
    struct buffer sources[CHUNK] = {0};
    const char *lines[CHUNK];
    for (int32_t i = 0; i < count; i++) {
        (void)spool_next(&training->validation_text);
        buffer_append(&sources[i], buffer_text(&training->validation_text.sides[SOURCE]));
        lines[i] = sources[i].bytes;
    }
    attn_text_options options;
    check_text(attn_text_options_init(&options, sizeof options));
    options.flags = ATTN_TEXT_SKIP_LONG;
    attn_texts texts = {.size = sizeof texts, .count = count, .sources = lines};
    attn_text_results *results = NULL;
    check_text(attn_text_translate(training->context, translator, &texts, &options, &results));
    for (int32_t i = 0; i < count; i++) {
        attn_text_result best = result_of(results, i, 0);
        struct buffer *line = &sources[i];
        line->size = 0;
        append_plain(line, result_text(&best));
        buffer_append(line, text_of("\n"));
        temporary_write(file, line->bytes, line->size);
        buffer_free(line);
    }
    attn_text_results_free(results);
}

/* Returns 0, or an error's number. The shell leads a process group, so that all of it can be
 * stopped. */
static int start(const char *command, FILE *input, FILE *output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t ignored_here;
    (void)sigemptyset(&ignored_here);
    (void)sigaddset(&ignored_here, SIGPIPE);
    (void)sigaddset(&ignored_here, SIGXFSZ);
    if (posix_spawn_file_actions_init(&actions) || posix_spawnattr_init(&attributes) ||
        posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO))
        die("out of memory");
    (void)posix_spawnattr_setsigdefault(&attributes, &ignored_here);
    (void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    char *const words[] = {"sh", "-c", (char *)command, NULL};
    int error = posix_spawn(child, "/bin/sh", &actions, &attributes, words, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    return error;
}

static int wait_for(pid_t child, const volatile sig_atomic_t *stop)
{
    const struct timespec pause = {.tv_nsec = 5000000};
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (*stop)
            (void)kill(-child, SIGKILL);
        (void)nanosleep(&pause, NULL);
    }
    return status;
}

/* The last line that is not blank must be one number. */
static double read_score(FILE *output, struct buffer *problem)
{
    char tail[LONGEST_TAIL + 1] = {0};
    off_t size = lseek(fileno(output), 0, SEEK_END);
    off_t kept = lesser(size, LONGEST_TAIL);
    temporary_read_at(output, tail, (size_t)kept, size - kept);
    while (kept && strchr(" \t\r\n", tail[kept - 1]))
        tail[--kept] = '\0';
    const char *last = strrchr(tail, '\n') ? strrchr(tail, '\n') + 1 : tail;
    char *end = NULL;
    double score = strtod(last, &end);
    if (end != last && !*end && isfinite(score))
        return score;
    buffer_printf(problem, "its last line is '%s', and not a number", last);
    return NAN;
}

static double run(const char *command, FILE *translations, const volatile sig_atomic_t *stop)
{
    FILE *output = temporary_open();
    struct buffer problem = {0};
    double score = NAN;
    pid_t child = 0;
    int error = start(command, translations, output, &child);
    int status = error ? 0 : wait_for(child, stop);
    if (error)
        buffer_printf(&problem, "%s", strerror(error));
    else if (WIFSIGNALED(status))
        buffer_printf(&problem, "signal %d ended it", WTERMSIG(status));
    else if (WEXITSTATUS(status))
        buffer_printf(&problem, "its exit status is %d", WEXITSTATUS(status));
    else
        score = read_score(output, &problem);
    if (problem.size && !*stop)
        note("--valid-command failed: %s. This model is judged by its perplexity.", problem.bytes);
    buffer_free(&problem);
    (void)fclose(output);
    return score;
}

double judge(struct training *training, const attn_model *model, const volatile sig_atomic_t *stop)
{
    struct spool *text = &training->validation_text;
    attn_translator *translator = translator_of(model, training->model_path);
    FILE *translations = temporary_open();
    spool_rewind(text);
    for (int64_t done = 0; done < text->count && !*stop; done += CHUNK)
        translate_chunk(training, translator, (int32_t)lesser(CHUNK, text->count - done),
                        translations);
    attn_translator_free(translator);
    temporary_seek(translations, 0);
    (void)lseek(fileno(translations), 0, SEEK_SET);
    double score = *stop ? NAN : run(training->valid_command, translations, stop);
    (void)fclose(translations);
    return score;
}
