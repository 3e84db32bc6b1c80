/* attn transcribe, in a build that cannot read recordings. */
#include "commands.h"

int command_transcribe(struct command_line *line)
{
    die("%s: this attn was built without libsndfile and soxr, which read recordings. Install them "
        "(libsndfile1-dev and libsoxr-dev, or libsndfile-devel and soxr-devel), and build it with "
        "-Daudio=enabled",
        line->command);
}
