#include "speech/audio.h"

#include <attn/speech.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/common.h"
#include "speech/damage.h"

enum {
    /* Reads are short, so that little is lost with the one that meets damage. */
    BLOCK_FRAMES = 1024
};

static void append_quoted(struct buffer *out, const char *word)
{
    buffer_printf(out, "'");
    for (; *word; word++)
        buffer_printf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
    buffer_printf(out, "'");
}

static void refuse_format(struct audio *self)
{
    if (sf_error(NULL) != SF_ERR_UNRECOGNISED_FORMAT &&
        sf_error(NULL) != SF_ERR_UNSUPPORTED_ENCODING)
        buffer_printf(&self->problem, "cut or damaged (%s), or ", sf_strerror(NULL));
    buffer_printf(&self->problem,
                  "not in a format that libsndfile reads, such as WAV, FLAC, Ogg or "
                  "MP3. For AAC or video, use: ffmpeg -i ");
    append_quoted(&self->problem, self->path);
    buffer_printf(&self->problem, " -f wav - | attn transcribe --model PATH -");
}

/* A file with no bytes is a recording with no sound. */
static void open_file(struct audio *self)
{
    struct stat status;
    bool is_input = strcmp(self->path, "-") == 0;
    self->descriptor = is_input ? dup(STDIN_FILENO) : open(self->path, O_RDONLY | O_CLOEXEC);
    if (self->descriptor < 0 || fstat(self->descriptor, &status) != 0) {
        buffer_printf(&self->problem, "%s", strerror(errno));
        return;
    }
    if (S_ISREG(status.st_mode)) {
        self->bytes = status.st_size;
        self->file = sf_open_fd(dup(self->descriptor), SFM_READ, &self->info, SF_TRUE);
    } else {
        self->file = pipe_open(&self->pipe, self->descriptor, &self->info);
        self->bytes = self->pipe.taken;
    }
    if (self->pipe.error)
        buffer_printf(&self->problem, "%s", strerror(self->pipe.error));
    else if (!self->file && self->bytes > 0)
        refuse_format(self);
}

static void check_end(struct audio *self)
{
    const char *damage = self->pipe.error       ? strerror(self->pipe.error)
                         : sf_error(self->file) ? sf_strerror(self->file)
                                                : find_damage(self);
    if (damage)
        buffer_printf(&self->problem, "cut or damaged at %.1f s: %s", audio_position(self), damage);
}

/* Goes on with an MP3's further frames, if they have the same rate and channels. */
static bool open_rest(struct audio *self)
{
    int descriptor = read_descriptor(self);
    off_t start = find_more_mp3(self), end = lseek(descriptor, 0, SEEK_CUR);
    if (!start || lseek(descriptor, start, SEEK_SET) < 0)
        return false;
    SF_INFO info = {0};
    SNDFILE *rest = sf_open_fd(dup(descriptor), SFM_READ, &info, SF_TRUE);
    if (!rest || info.samplerate != self->info.samplerate || info.channels != self->info.channels) {
        if (rest)
            (void)sf_close(rest);
        (void)lseek(descriptor, end, SEEK_SET);
        return false;
    }
    (void)sf_close(self->file);
    self->file = rest;
    self->start = start;
    self->info.frames = self->frames_read + lesser(info.frames, SF_COUNT_MAX - self->frames_read);
    return true;
}

/* Gives the resampler the mean of the channels. */
static size_t supply(void *user, soxr_in_t *samples, size_t most)
{
    struct audio *self = user;
    *samples = self->block;
    if (self->problem.size)
        return 0;
    sf_count_t frames;
    do
        frames = sf_readf_float(self->file, self->block, (sf_count_t)most);
    while (frames == 0 && !sf_error(self->file) && open_rest(self));
    int channels = self->info.channels;
    for (sf_count_t frame = 0; frame < frames; frame++) {
        float sum = 0;
        for (int channel = 0; channel < channels; channel++)
            sum += self->block[frame * channels + channel];
        self->block[frame] = sum / (float)channels;
    }
    self->frames_read += frames;
    if (frames == 0 || sf_error(self->file))
        check_end(self);
    return (size_t)frames;
}

void audio_open(struct audio *self, const char *path)
{
    *self = (struct audio){.path = path};
    open_file(self);
    if (!self->file)
        return;
    soxr_error_t error = NULL;
    self->block = allocate((size_t)self->info.channels * BLOCK_FRAMES, sizeof *self->block);
    self->resampler =
        soxr_create(self->info.samplerate, ATTN_SPEECH_RATE, 1, &error, NULL, NULL, NULL);
    error = error ? error : soxr_set_input_fn(self->resampler, supply, self, BLOCK_FRAMES);
    if (error)
        buffer_printf(&self->problem, "cannot resample %d Hz: %s", self->info.samplerate, error);
}

int32_t audio_read(struct audio *self, float *samples, int32_t room)
{
    return self->resampler ? (int32_t)soxr_output(self->resampler, samples, (size_t)room) : 0;
}

double audio_length(const struct audio *self)
{
    bool is_known = self->file && !self->pipe.is_streamed && self->info.frames < SF_COUNT_MAX;
    return is_known ? (double)self->info.frames / self->info.samplerate : 0;
}

double audio_position(const struct audio *self)
{
    return self->file ? (double)self->frames_read / self->info.samplerate : 0;
}

void audio_close(struct audio *self)
{
    if (self->resampler)
        soxr_delete(self->resampler);
    if (self->file)
        (void)sf_close(self->file);
    if (self->path && self->descriptor >= 0)
        (void)close(self->descriptor);
    pipe_close(&self->pipe);
    buffer_free(&self->problem);
    free(self->block);
}
