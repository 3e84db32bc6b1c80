#include "train/log.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void log_open(struct log *log)
{
    (void)signal(SIGPIPE, SIG_IGN);
    log->file = fopen(log->path, "ae");
    if (!log->file)
        die("cannot write %s: %s", log->path, strerror(errno));
}

void log_empty(struct log *log, bool may_overwrite)
{
    struct stat status;
    if (fstat(fileno(log->file), &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return;
    if (!may_overwrite)
        die("%s exists; add --overwrite to replace it", log->path);
    if (ftruncate(fileno(log->file), 0) != 0)
        die("cannot write %s: %s", log->path, strerror(errno));
}

void log_close(struct log *log)
{
    if (log->file)
        (void)fclose(log->file);
    log->file = NULL;
    buffer_free(&log->line);
}

void log_begin(struct log *log, const char *event)
{
    log->line.size = 0;
    buffer_printf(&log->line, "{\"event\":\"%s\"", event);
}

void log_integer(struct log *log, const char *name, int64_t value)
{
    buffer_printf(&log->line, ",\"%s\":%" PRId64, name, value);
}

void log_number(struct log *log, const char *name, double value)
{
    if (isfinite(value))
        buffer_printf(&log->line, ",\"%s\":%.9g", name, value);
    else
        buffer_printf(&log->line, ",\"%s\":null", name);
}

void log_switch(struct log *log, const char *name, bool value)
{
    buffer_printf(&log->line, ",\"%s\":%s", name, value ? "true" : "false");
}

void log_name(struct log *log, const char *name, const char *value)
{
    buffer_printf(&log->line, ",\"%s\":\"%s\"", name, value);
}

/* Losing the log must not lose the training. */
void log_end(struct log *log)
{
    if (!log->file || (fprintf(log->file, "%s}\n", log->line.bytes) >= 0 && !fflush(log->file)))
        return;
    note("Cannot write %s: %s. The training goes on without it.", log->path, strerror(errno));
    log_close(log);
}
