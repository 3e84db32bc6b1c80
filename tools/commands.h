/* The subcommands. Each returns the process's exit status. */
#ifndef TOOLS_COMMANDS_H
#define TOOLS_COMMANDS_H

#include "base/flags.h"

int command_train(struct command_line *line);
int command_translate(struct command_line *line);
int command_generate(struct command_line *line);
int command_transcribe(struct command_line *line);
int command_align(struct command_line *line);
int command_convert(struct command_line *line);
int command_info(struct command_line *line);

#endif
