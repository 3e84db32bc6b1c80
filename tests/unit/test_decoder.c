/* A decoder's steps, its state and its search. */
#include "support/trials/decoder.h"

static attn_tensor *step(attn_context *context, const struct decoder_trial *trial,
                         attn_state *state, const attn_tensor *input)
{
    attn_tensor *logits = scattered_copy(ZEROS(input->shape[0], trial->logits->tensor->shape[2]));
    ASSERT_OK(attn_decoder_step(context, trial->decoder, state, input, logits));
    return logits;
}

/* An array for a part of the state, or NULL if the decoder lacks that part. */
static attn_tensor *room_for(const struct decoder_trial *trial, int part)
{
    attn_decoder_options options = trial->reference.options;
    const int64_t widths[] = {
        [ATTN_STATE_HIDDEN] = options.hidden_dim,
        [ATTN_STATE_CELL] = options.cell == ATTN_CELL_LSTM ? options.hidden_dim : 0,
        [ATTN_STATE_CONTEXT] = options.context_dim,
        [ATTN_STATE_WEIGHTS] = trial->key_count,
        [ATTN_STATE_WEIGHT_SUM] =
            trial->attention.score == ATTN_SCORE_LOCATION && !trial->attention.flags
                ? trial->key_count
                : 0,
        [ATTN_STATE_COMBINED] = options.wiring == ATTN_WIRING_LUONG ? options.hidden_dim : 0,
    };
    if (!widths[part])
        return NULL;
    return scattered_copy(part <= ATTN_STATE_CELL
                              ? ZEROS(options.layers, trial->batch, widths[part])
                              : ZEROS(trial->batch, widths[part]));
}

static void check_parts(const struct decoder_trial *trial, const attn_state *state, int64_t row,
                        struct decoder_row expected)
{
    const double *parts[] = {expected.state.hidden,
                             expected.state.cell,
                             expected.context,
                             expected.history,
                             expected.history + trial->key_count,
                             expected.combined};
    for (int part = 0; part < COUNT_OF(parts); part++) {
        attn_tensor *value = room_for(trial, part);
        if (!value) {
            ASSERT_STATUS(attn_state_get(state, part, ZEROS(trial->batch, 1)),
                          ATTN_INVALID_ARGUMENT, "");
            continue;
        }
        ASSERT_OK(attn_state_get(state, part, value));
        ASSERT_CLOSE(narrow(value, value->rank - 2, row, 1), parts[part], TOLERANCE);
    }
}

START_TEST(steps_give_the_logits_and_the_state_of_the_reference)
{
    attn_context *context = start_case(_i);
    struct decoder_trial *trial = unpadded_decoder_trial(context, _i < 9 ? LARGE : SMALL);
    ASSERT_OK(trial->base.forward(&trial->base, context));
    attn_state *state = copy_state(trial->state);
    for (int64_t t = 0; t < trial->steps; t++)
        ASSERT_CLOSE(step(context, trial, state, inputs_at(trial, t)),
                     doubles_of(narrow(trial->logits->tensor, 1, t, 1)),
                     _i % GEMM_MODES == ATTN_GEMM_DETERMINISTIC ? 0 : TOLERANCE);
    for (int64_t row = 0; row < trial->batch; row++)
        check_parts(trial, state, row, run_reference_row(trial, row));
    ASSERT_CLOSE(trial->logits->tensor, trial->logits->values, TOLERANCE);
}
END_TEST

/* Sampling is left out: its draws depend on the step and the row, which are not among the parts. */
static struct decoder_trial *advanced_trial(attn_context *context)
{
    struct decoder_trial *trial;
    do
        trial = unpadded_decoder_trial(context, SMALL);
    while (trial->attention.mode == ATTN_MODE_SAMPLE);
    for (int64_t t = 0; t < trial->steps; t++)
        ASSERT_OK(
            attn_decoder_step(context, trial->decoder, trial->state, inputs_at(trial, t), NULL));
    return trial;
}

START_TEST(the_parts_are_the_whole_state)
{
    attn_context *context = start_case(_i);
    struct decoder_trial *trial = advanced_trial(context);
    attn_state *rebuilt = new_state(trial->decoder, &trial->state_args);
    for (int part = ATTN_STATE_HIDDEN; part <= ATTN_STATE_COMBINED; part++) {
        attn_tensor *value = room_for(trial, part);
        if (value) {
            ASSERT_OK(attn_state_get(trial->state, part, value));
            ASSERT_OK(attn_state_set(rebuilt, part, value));
        }
    }
    const attn_tensor *input = inputs_at(trial, 0);
    ASSERT_CLOSE(step(context, trial, rebuilt, input),
                 doubles_of(step(context, trial, trial->state, input)), 1e-6);
}
END_TEST

static attn_tensor *gather(const attn_tensor *array, const attn_tensor *rows)
{
    int64_t width = array->rank == 2 ? array->shape[1] : 1;
    attn_tensor *result = new_tensor(array->type, array->rank, (int64_t[]){rows->shape[0], width});
    for (int64_t i = 0; i < element_count(result); i++)
        set_element(result, i,
                    element(array, (int64_t)element(rows, i / width) * width + i % width));
    return result;
}

START_TEST(reordered_rows_go_on_as_their_parents)
{
    attn_context *context = start_case(_i);
    struct decoder_trial *trial = advanced_trial(context);
    const attn_tensor *input = inputs_at(trial, 0);
    const attn_tensor *expected = step(context, trial, copy_state(trial->state), input);
    for (int round = 0; round < 3; round++) {
        attn_tensor *parents = draw_integers(draw_integer(1, 20), 0, (int)input->shape[0] - 1);
        ASSERT_OK(attn_state_reorder(trial->state, parents));
        ASSERT_NEAR(attn_state_rows(trial->state), parents->shape[0], 0);
        input = gather(input, parents);
        expected = gather(expected, parents);
    }
    ASSERT_CLOSE(step(context, trial, trial->state, input), doubles_of(expected),
                 _i % GEMM_MODES == ATTN_GEMM_DETERMINISTIC ? 0 : TOLERANCE);
}
END_TEST

static int32_t best_of(const attn_tensor *logits)
{
    int32_t best = 0;
    for (int32_t i = 1; i < element_count(logits); i++)
        best = element(logits, i) > element(logits, best) ? i : best;
    return best;
}

START_TEST(greedy_search_is_a_loop_of_steps)
{
    attn_context *context = start_case(_i);
    struct decoder_trial *trial;
    do
        trial = advanced_trial(context);
    while (trial->reference.options.output_dim != 0);
    DEFAULTS(search, options);
    options.beam = 1;
    options.start_id = 0;
    options.max_length = 5;
    options.max_length_ratio = 0;
    attn_hypotheses *found;
    ASSERT_OK(attn_decoder_search(context, trial->decoder, trial->state, &options, &found));
    attn_tensor *tokens = RANDOM_INTEGERS(0, 0, trial->batch);
    for (int t = 0; t < options.max_length; t++) {
        const attn_tensor *logits = step(context, trial, trial->state, tokens);
        for (int32_t row = 0; row < trial->batch; row++) {
            set_element(tokens, row, best_of(narrow(logits, 0, row, 1)));
            ASSERT_NEAR(hypothesis_of(found, row, 0).tokens[t], element(tokens, row), 0);
        }
    }
    attn_hypotheses_free(found);
}
END_TEST

void add_tests(void)
{
    add_loop_test(steps_give_the_logits_and_the_state_of_the_reference, 180);
    add_loop_test(the_parts_are_the_whole_state, 60);
    add_loop_test(reordered_rows_go_on_as_their_parents, 90);
    add_loop_test(greedy_search_is_a_loop_of_steps, 30);
}
