#include "speech/pipe.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/common.h"
#include "base/files.h"

enum {
    BLOCK = 1 << 16
};

#define ENDLESS (SF_COUNT_MAX / 2)

/* Fewer than `size` bytes only at the end. */
static size_t take(struct pipe *self, char *bytes, size_t size)
{
    size_t done = 0;
    while (done < size && !self->error) {
        ssize_t count = read(self->descriptor, bytes + done, size - done);
        if (count == 0)
            break;
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            self->error = errno;
    }
    self->taken += (sf_count_t)done;
    return done;
}

static sf_count_t length(void *user)
{
    (void)user;
    return ENDLESS;
}

static sf_count_t tell(void *user)
{
    return ((struct pipe *)user)->position;
}

static sf_count_t seek(sf_count_t offset, int whence, void *user)
{
    struct pipe *self = user;
    sf_count_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? self->position : ENDLESS;
    return self->position = from + offset;
}

/* While it opens the file, libsndfile looks for chunks after the samples. It finds none. */
static sf_count_t read_at_position(void *bytes, sf_count_t size, void *user)
{
    struct pipe *self = user;
    sf_count_t count = 0, held = (sf_count_t)self->head.size;
    if (self->position >= 0 && self->position < held) {
        count = lesser(size, held - self->position);
        memcpy(bytes, self->head.bytes + self->position, (size_t)count);
    }
    if (self->is_streamed && self->position + count == self->taken)
        count += (sf_count_t)take(self, (char *)bytes + count, (size_t)(size - count));
    self->position += count;
    return count;
}

/* Only plain samples, as the decoders of the others do not notice where a stream ends. */
static SNDFILE *open_stream(struct pipe *self, SF_INFO *info)
{
    SF_VIRTUAL_IO calls = {length, seek, read_at_position, NULL, tell};
    if (self->head.size < BLOCK || !text_starts_with(buffer_text(&self->head), "RIFF"))
        return NULL;
    SNDFILE *file = sf_open_virtual(&calls, SFM_READ, info, self);
    self->is_streamed =
        file && info->frames > 0 && (info->format & SF_FORMAT_SUBMASK) <= SF_FORMAT_ALAW;
    if (file && !self->is_streamed)
        (void)sf_close(file);
    return self->is_streamed ? file : NULL;
}

static SNDFILE *open_copy(struct pipe *self, SF_INFO *info)
{
    char block[BLOCK];
    self->copy = temporary_open();
    temporary_write(self->copy, self->head.bytes, self->head.size);
    for (size_t size = self->head.size; size == BLOCK;) {
        size = take(self, block, BLOCK);
        temporary_write(self->copy, block, size);
    }
    temporary_seek(self->copy, 0);
    (void)lseek(fileno(self->copy), 0, SEEK_SET);
    *info = (SF_INFO){0};
    /* It gets a descriptor of its own, since it closes the one that it fails to open. */
    return sf_open_fd(dup(fileno(self->copy)), SFM_READ, info, SF_TRUE);
}

SNDFILE *pipe_open(struct pipe *self, int descriptor, SF_INFO *info)
{
    *self = (struct pipe){.descriptor = descriptor};
    self->head.size = take(self, buffer_reserve(&self->head, BLOCK), BLOCK);
    SNDFILE *file = open_stream(self, info);
    return file ? file : open_copy(self, info);
}

void pipe_close(struct pipe *self)
{
    if (self->copy)
        (void)fclose(self->copy);
    buffer_free(&self->head);
}
