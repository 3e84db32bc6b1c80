/* Prints its argument as a cue of SRT, and then of WebVTT. */
#include <stdio.h>
#include <string.h>

#include "speech/writer.h"

int main(int argc, char **argv)
{
    const char *text = argv[argc - 1];
    const attn_segment segment = {
        .start = 3661.5, .end = 360000, .text = text, .text_size = strlen(text)};
    struct writer writer = {.format = TRANSCRIPT_SRT};
    write_segment(&writer, &segment);
    writer.format = TRANSCRIPT_VTT;
    write_segment(&writer, &segment);
    return fputs(writer.out.bytes, stdout) < 0;
}
