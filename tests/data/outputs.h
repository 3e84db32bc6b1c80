/* The task that the committed files were trained on, and what is recorded of them. */
#ifndef ATTN_TESTS_DATA_OUTPUTS_H
#define ATTN_TESTS_DATA_OUTPUTS_H

#include <attn/attn.h>

/* Makes the trainer's next update, on generated pairs whose target is the source reversed. */
attn_status train_reversal(attn_context *context, attn_trainer *trainer, attn_report *report);

/* Each gives text from malloc(), or NULL if a call failed. */

/* The assets, then some translations with their scores and attention weights. */
char *model_outputs(attn_context *context, const attn_model *model);

/* The position, the reports of three more updates, then the averaged model's outputs. */
char *trainer_outputs(attn_context *context, attn_trainer *trainer);

#endif
