#include "train/progress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/common.h"

#define FADING 0.95
#define BAR_SECONDS 0.1
#define LOG_SECONDS 0.5
#define LINE_SECONDS 15.0

enum {
    NARROWEST_BAR = 5,
    WIDEST_BAR = 40
};

double clock_seconds(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void progress_start(struct progress *progress, int64_t updates)
{
    const char *terminal = getenv("TERM");
    progress->on_terminal = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    progress->first_update = updates;
    progress->started = clock_seconds();
    progress->shown = progress->on_terminal ? 0 : progress->started;
}

/* By the wall clock, so that validating and saving count too. */
static double seconds_left(const struct progress *progress, int64_t updates)
{
    double each =
        (clock_seconds() - progress->started) / (double)(updates - progress->first_update);
    return each * (double)(progress->last_update - updates);
}

static void log_figures(const struct progress *progress, int64_t updates)
{
    struct log *log = progress->log;
    log_begin(log, "update");
    log_integer(log, "update", updates);
    log_integer(log, "updates", progress->last_update);
    log_integer(log, "epoch", divide_up(updates, progress->epoch_updates));
    log_number(log, "loss", progress->loss / progress->tokens);
    log_number(log, "learning_rate", progress->learning_rate);
    log_number(log, "tokens_per_second", progress->tokens / progress->seconds);
    log_number(log, "seconds_left", seconds_left(progress, updates));
    log_end(log);
}

static void append_figures(const struct progress *progress, int64_t updates, struct buffer *text)
{
    double seconds = seconds_left(progress, updates);
    buffer_printf(text, "loss %.3f, %.0f tokens/s, ", progress->loss / progress->tokens,
                  progress->tokens / progress->seconds);
    if (seconds >= 48 * 3600) {
        buffer_printf(text, "%.0f days left", seconds / (24 * 3600));
        return;
    }
    int left = (int)seconds;
    if (left >= 3600)
        buffer_printf(text, "%d:%02d:%02d left", left / 3600, left / 60 % 60, left % 60);
    else
        buffer_printf(text, "%d:%02d left", left / 60, left % 60);
}

static int64_t terminal_width(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

/* The bar is the epoch's; the time left is the whole training's. */
static void draw_bar(const struct progress *progress, int64_t updates, const char *figures)
{
    enum {
        FIGURES_ROOM = 48 /* So that the bar keeps its width as the figures change theirs. */
    };
    int64_t before = (updates - 1) / progress->epoch_updates;
    int64_t start = before * progress->epoch_updates;
    int64_t length = lesser(progress->epoch_updates, progress->last_update - start);
    struct buffer line = {0};
    buffer_printf(&line, "epoch %" PRId64 "/%" PRId64 " ", before + 1,
                  divide_up(progress->last_update, progress->epoch_updates));
    int64_t room = terminal_width() - 1; /* A line that wraps cannot be drawn over. */
    int64_t width = lesser(WIDEST_BAR, room - (int64_t)line.size - FIGURES_ROOM - 3);
    if (width >= NARROWEST_BAR) {
        buffer_printf(&line, "[");
        for (int64_t i = 0; i < width; i++)
            buffer_printf(&line, i < width * (updates - start) / length ? "#" : "-");
        buffer_printf(&line, "] ");
    }
    buffer_printf(&line, "%3" PRId64 "%% %s", 100 * (updates - start) / length, figures);
    line.bytes[lesser((int64_t)line.size, room)] = '\0';
    show_status(line.bytes);
    buffer_free(&line);
}

void progress_update(struct progress *progress, int64_t updates, double loss, double tokens,
                     double seconds)
{
    progress->loss = FADING * progress->loss + loss;
    progress->tokens = FADING * progress->tokens + tokens;
    progress->seconds = FADING * progress->seconds + seconds;

    double now = clock_seconds();
    bool bar_due = progress->on_terminal && now - progress->shown >= BAR_SECONDS;
    bool line_due = progress->report_updates
                        ? updates % progress->report_updates == 0
                        : !progress->on_terminal && now - progress->shown >= LINE_SECONDS;
    if (progress->report_updates ? line_due : now - progress->logged >= LOG_SECONDS) {
        progress->logged = now;
        log_figures(progress, updates);
    }
    if (!bar_due && !line_due)
        return;
    progress->shown = now;
    struct buffer figures = {0};
    append_figures(progress, updates, &figures);
    if (line_due)
        note("update %" PRId64 "/%" PRId64 ": %s", updates, progress->last_update, figures.bytes);
    if (progress->on_terminal)
        draw_bar(progress, updates, figures.bytes);
    buffer_free(&figures);
}
