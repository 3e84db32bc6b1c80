#include "speech/damage.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* A program that writes to a pipe cannot know the size, and gives at least this. */
    UNKNOWN_SIZE = 0x7f000000,
    LONGEST_HEADER = 1 << 13,
    LONGEST_TAG = 1 << 14,
    OLD_TAG = 128,    /* ID3v1, which follows the frames. */
    REMNANT = 1 << 12 /* A frame or two, which cannot be opened. */
};

/* The size of the samples, as the header has it. `lacks` tells if the file is too short for that.
 * libsndfile says so only in its log: "data : 1000 (should be 500)". */
static long long promised_size(const char *log, bool *lacks)
{
    static const char *const labels[] = {
        "\nriff : ", "  Riff size : ", "\ndata : ", " SSND : ", "  Data Size   : "};
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++) {
        const char *line = strstr(log, labels[i]);
        char *rest = NULL;
        long long size = line ? strtoll(line + strlen(labels[i]), &rest, 0) : 0;
        *lacks = rest && strncmp(rest, " (should be", strlen(" (should be")) == 0;
        if (line)
            return size < 0 ? UNKNOWN_SIZE : size;
    }
    return 0;
}

/* An MP3 has its length in its first frame, after any ID3 tag. Without that, it is a guess. */
static bool states_length(int descriptor, off_t start)
{
    unsigned char bytes[64] = {0};
    if (pread(descriptor, bytes, sizeof bytes, start) > 0 && memcmp(bytes, "ID3", 3) == 0)
        start += 10 + (bytes[6] << 21 | bytes[7] << 14 | bytes[8] << 7 | bytes[9]);
    return pread(descriptor, bytes, sizeof bytes, start) > 0 &&
           (memmem(bytes, sizeof bytes, "Xing", 4) || memmem(bytes, sizeof bytes, "Info", 4));
}

int read_descriptor(const struct audio *audio)
{
    return audio->pipe.copy ? fileno(audio->pipe.copy) : audio->descriptor;
}

static bool is_of_format(const struct audio *audio, int format)
{
    return (audio->info.format & SF_FORMAT_TYPEMASK) == format;
}

int64_t find_more_mp3(const struct audio *audio)
{
    unsigned char bytes[OLD_TAG + 3] = {0};
    off_t end = lseek(read_descriptor(audio), 0, SEEK_CUR);
    if (!is_of_format(audio, SF_FORMAT_MPEG) || end <= audio->start ||
        pread(read_descriptor(audio), bytes, sizeof bytes, end) <= 0)
        return 0;
    const unsigned char *next = bytes + (memcmp(bytes, "TAG", 3) == 0 ? OLD_TAG : 0);
    bool goes_on = memcmp(next, "ID3", 3) == 0 || (next[0] == 0xff && next[1] >= 0xe0);
    return goes_on ? end + (next - bytes) : 0;
}

const char *find_damage(const struct audio *audio)
{
    static const char stopped[] = "libsndfile reads no further; ffmpeg may";
    int descriptor = read_descriptor(audio);
    int64_t unread = audio->bytes - lseek(descriptor, 0, SEEK_CUR);
    /* It reads only the first of an Ogg file's streams. */
    if (unread > REMNANT && (is_of_format(audio, SF_FORMAT_OGG) || find_more_mp3(audio)))
        return stopped;
    if (is_of_format(audio, SF_FORMAT_MPEG) && !states_length(descriptor, audio->start))
        return unread > LONGEST_TAG ? stopped : NULL;
    char log[1 << 14] = "";
    (void)sf_command(audio->file, SFC_GET_LOG_INFO, log, sizeof log);
    bool lacks = false;
    if (promised_size(log, &lacks) >= UNKNOWN_SIZE)
        return NULL;
    if (lacks || (audio->frames_read < audio->info.frames && audio->info.frames < SF_COUNT_MAX))
        return "it has less sound than its header says";
    if (strcasestr(log, "end-of-stream"))
        return "its last page is missing";
    if (audio->frames_read == 0 && audio->bytes > LONGEST_HEADER)
        return "its header says that it has no sound";
    return NULL;
}
