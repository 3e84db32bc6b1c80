/* Each optimizer's update in one pass, which also scales the gradient and clears it. */
#include "kernels/vector/vector.h"

static inline vector take_gradient(const struct update *u, int64_t i, int64_t left)
{
    vector gradient = load(u->gradient + i, left) * u->scale;
    store(u->gradient + i, splat(0), left);
    return gradient;
}

/* mean = decay mean + (1 - decay) x */
static inline vector track(float *mean, vector x, float decay, int64_t left)
{
    vector updated = multiply_add(load(mean, left), splat(decay), x * (1 - decay));
    store(mean, updated, left);
    return updated;
}

static inline void descend(const struct update *u, int64_t i, vector step, int64_t left)
{
    store(u->value + i, multiply_add(step, splat(-u->rate), load(u->value + i, left) * u->shrink),
          left);
}

/* The first moment's bias correction is part of the rate. */
static void adam(const struct update *update)
{
    const struct update u = *update;
    FOR_EACH_VECTOR (i, left, u.count) {
        vector gradient = take_gradient(&u, i, left);
        vector mean = track(u.first + i, gradient, u.beta1, left);
        vector square = track(u.second + i, gradient * gradient, u.beta2, left);
        descend(&u, i, mean / (square_root(square) * u.second_unbias + u.epsilon), left);
    }
}

static void adadelta(const struct update *update)
{
    const struct update u = *update;
    FOR_EACH_VECTOR (i, left, u.count) {
        vector gradient = take_gradient(&u, i, left);
        vector square = track(u.second + i, gradient * gradient, u.beta2, left);
        vector step =
            gradient * square_root((load(u.first + i, left) + u.epsilon) / (square + u.epsilon));
        (void)track(u.first + i, step * step, u.beta2, left);
        descend(&u, i, step, left);
    }
}

/* With momentum if `first` is not NULL. */
static void sgd(const struct update *update)
{
    const struct update u = *update;
    FOR_EACH_VECTOR (i, left, u.count) {
        vector step = take_gradient(&u, i, left);
        if (u.first) {
            step = multiply_add(load(u.first + i, left), splat(u.beta1), step);
            store(u.first + i, step, left);
        }
        descend(&u, i, step, left);
    }
}

void PER_ISA(install_optimizers)(struct kernels *table)
{
    table->adam = adam;
    table->adadelta = adadelta;
    table->sgd = sgd;
}
