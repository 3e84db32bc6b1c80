/* Searching for translations. */
#include "model/model.h"

attn_status attn_model_translate(attn_context *context, const attn_model *model,
                                 const attn_batch *batch, const attn_search_options *options,
                                 attn_hypotheses **hypotheses)
{
    REQUIRE_SET(hypotheses);
    attn_batch sources;
    attn_search_options known;
    TRY(check_batch(model, batch, false, &sources));
    TRY(search_options_read(&known, options));
    known.start_id = known.start_id == -1 ? model->options.start_id : known.start_id;
    known.end_id = known.end_id == -1 ? model->options.end_id : known.end_id;
    TRY(check_stepper_options(&known, sources.source->shape[0], model->options.target_vocabulary));

    CALL_BEGIN(context, worker);
    struct stepper *stepper = model->architecture->start(worker, model, &sources, &known);
    stepper->rules = &model->rules;
    *hypotheses = search_run(worker, stepper, known);
    return call_end(context);
}
