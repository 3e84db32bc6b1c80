#include "text/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* gzread() is not used: it waits to fill its buffer, which would stall a slow pipe. */

enum {
    CHUNK = 1 << 16,
    GZIP_ONLY = 16 + MAX_WBITS
};

enum packing {
    UNDECIDED,
    PLAIN,
    GZIPPED
};

struct input {
    int descriptor;
    enum packing packing;
    bool ended;
    bool inside_member; /* A gzip file is a series of members. */
    bool output_pending;
    z_stream stream; /* Its next_in and avail_in are the unused part of `chunk`. */
    unsigned char chunk[CHUNK];
};

struct input *input_open(const char *path)
{
    int descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    struct input *input = allocate(1, sizeof *input);
    input->descriptor = descriptor;
    input->stream.next_in = input->chunk;
    return input;
}

void input_close(struct input *input)
{
    if (!input)
        return;
    if (input->packing == GZIPPED)
        (void)inflateEnd(&input->stream);
    (void)close(input->descriptor);
    free(input);
}

static enum reading refill(struct input *input, bool wait, const char **problem)
{
    z_stream *stream = &input->stream;
    memmove(input->chunk, stream->next_in, stream->avail_in);
    stream->next_in = input->chunk;
    while (!input->ended) {
        struct pollfd request = {.fd = input->descriptor, .events = POLLIN};
        if (poll(&request, 1, wait ? -1 : 0) <= 0 && !wait)
            return READ_LATER;
        ssize_t size =
            read(input->descriptor, input->chunk + stream->avail_in, CHUNK - stream->avail_in);
        if (size > 0) {
            stream->avail_in += (unsigned)size;
            return READ_OK;
        }
        input->ended = size == 0;
        if (size < 0 && errno != EINTR && errno != EAGAIN) {
            *problem = strerror(errno);
            return READ_FAILED;
        }
    }
    return READ_END;
}

static void decide_packing(struct input *input)
{
    const z_stream *stream = &input->stream;
    bool may_be_gzip = stream->avail_in > 0 && input->chunk[0] == 0x1f;
    if (may_be_gzip && stream->avail_in == 1 && !input->ended)
        return;
    input->packing = PLAIN;
    if (may_be_gzip && stream->avail_in > 1 && input->chunk[1] == 0x8b) {
        if (inflateInit2(&input->stream, GZIP_ONLY) != Z_OK)
            die("out of memory");
        input->packing = GZIPPED;
    }
}

static enum reading inflate_some(struct input *input, struct buffer *bytes, const char **problem)
{
    z_stream *stream = &input->stream;
    /* Tapes and some uploaders pad a file with zeros, which gzip itself passes over. */
    for (; !input->inside_member && stream->avail_in && !*stream->next_in; stream->avail_in--)
        stream->next_in++;
    if (!input->inside_member && !stream->avail_in)
        return READ_OK;
    stream->next_out = (unsigned char *)buffer_reserve(bytes, CHUNK);
    stream->avail_out = CHUNK;
    int status = inflate(stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
        *problem = status == Z_MEM_ERROR ? "out of memory" : "the gzip data is damaged";
        return READ_FAILED;
    }
    bytes->size += CHUNK - stream->avail_out;
    input->inside_member = status != Z_STREAM_END;
    input->output_pending = input->inside_member && stream->avail_out == 0;
    if (status == Z_STREAM_END)
        (void)inflateReset(stream);
    return READ_OK;
}

enum reading input_read(struct input *input, bool wait, struct buffer *bytes, const char **problem)
{
    z_stream *stream = &input->stream;
    while (input->packing == UNDECIDED || (stream->avail_in == 0 && !input->output_pending)) {
        enum reading reading = refill(input, wait, problem);
        if (reading == READ_END && input->inside_member) {
            *problem = "the gzip data is cut short";
            return READ_FAILED;
        }
        if (reading != READ_OK && !(reading == READ_END && stream->avail_in > 0))
            return reading;
        if (input->packing == UNDECIDED)
            decide_packing(input);
    }
    if (input->packing == GZIPPED)
        return inflate_some(input, bytes, problem);
    buffer_append(bytes, (struct text){(const char *)stream->next_in, stream->avail_in});
    stream->avail_in = 0;
    return READ_OK;
}
