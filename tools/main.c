/* The attn command. It owns its process, so unlike the library it prints, and exits on errors. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/common.h"
#include "commands.h"

static const struct {
    const char *name;
    int (*run)(struct command_line *line);
    const char *summary;
} commands[] = {
    {"train", command_train, "train a translation model on parallel text"},
    {"translate", command_translate, "translate lines of text"},
    {"generate", command_generate, "answer prompts, summarize, or fill in blanks"},
    {"transcribe", command_transcribe, "write down the speech in recordings, with Whisper"},
    {"align", command_align, "link the words of sentences to those of their translations"},
    {"convert", command_convert, "write a model as one file, or as a folder for Transformers"},
    {"info", command_info, "describe a model, a checkpoint or a pretrained folder"},
};

static void print_usage(FILE *stream)
{
    (void)fputs("Usage: attn COMMAND [OPTION]...\n"
                "Train encoder-decoder models, and run them or pretrained ones.\n\n"
                "Commands:\n",
                stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        (void)fprintf(stream, "  %-11s %s\n", commands[i].name, commands[i].summary);
    (void)fputs("\nFor example:\n"
                "  attn train --source train.en --target train.fr --model en-fr.safetensors\n"
                "  echo 'A dog runs.' | attn translate --model en-fr.safetensors --plot dog.svg\n"
                "  echo 'Why is the sky blue?' | attn generate --model flan-t5-small\n"
                "  attn transcribe --model whisper-base talk.mp3 --format srt\n\n"
                "'attn COMMAND --help' lists a command's options; 'attn --version' the version.\n",
                stream);
}

/* If a standard stream is closed, the next file opened would take its place and receive its text.
 * A descriptor opened the wrong way round holds the place, and still fails when used. */
static void hold_standard_streams(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            (void)open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--version") == 0) {
        printf("attn %s\n", attn_version());
        return EXIT_SUCCESS;
    }
    struct command_line line = {.command = name, .count = argc - 2, .words = argv + 2};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run(&line);
    die_of_usage("unknown command '%s'; see 'attn --help'", name);
}

int main(int argc, char **argv)
{
    hold_standard_streams();
    (void)signal(SIGXFSZ, SIG_IGN); /* A file size limit is then a write error like any other. */
    check(attn_check_version(ATTN_VERSION_MAJOR, ATTN_VERSION_MINOR));
    int status = run(argc, argv);
    flush_output();
    return status;
}
