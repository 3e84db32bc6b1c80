/* A service in one page. Each line of the standard input is a client, on a thread of its own, that
 * submits the line and waits for its answer. The main thread steps the engine for all of them.
 *
 *   service MODEL [PREFIX] < LINES
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <attn/text.h>

enum {
    MOST_CLIENTS = 64
};

struct service {
    attn_engine *engine;
    attn_translator *translator;
    attn_text_options options;
    atomic_int clients; /* That are not served yet. */
};

struct client {
    struct service *service;
    pthread_t thread;
    char *line;
    size_t size;
    sem_t is_answered;
    attn_text_results *results;
    char error[256];
};

/* It runs on the stepping thread, and holds that up. So it only hands the answer over. */
static void done(void *user, attn_status status, attn_text_results *results)
{
    struct client *client = user;
    client->results = results;
    if (status != ATTN_OK)
        (void)snprintf(client->error, sizeof client->error, "%s", attn_text_last_error());
    (void)sem_post(&client->is_answered);
}

static void *ask(void *user)
{
    struct client *client = user;
    struct service *service = client->service;
    attn_text_request request = {.size = sizeof request,
                                 .source = client->line,
                                 .source_size = client->size,
                                 .options = &service->options,
                                 .done = done,
                                 .user = client};
    attn_status status = ATTN_OK;
    while ((status = attn_text_submit(service->engine, service->translator, &request, NULL)) ==
           ATTN_QUEUE_FULL)
        (void)nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    if (status != ATTN_OK)
        done(client, status, NULL);
    while (sem_wait(&client->is_answered) != 0) { /* A signal came. */
    }
    service->clients--;
    return NULL;
}

/* Returns how many were started. */
static int start_clients(struct service *service, struct client clients[MOST_CLIENTS])
{
    int count = 0;
    for (; count < MOST_CLIENTS; count++) {
        struct client *client = &clients[count];
        *client = (struct client){.service = service};
        size_t room = 0;
        ssize_t size = getline(&client->line, &room, stdin);
        if (size < 0) {
            free(client->line);
            break;
        }
        client->size = (size_t)size;
        service->clients++;
        if (sem_init(&client->is_answered, 0, 0) ||
            pthread_create(&client->thread, NULL, ask, client)) {
            (void)fputs("cannot start a thread\n", stderr);
            exit(1);
        }
    }
    return count;
}

static void print_answer(struct client *client)
{
    attn_text_result best = {.size = sizeof best};
    (void)pthread_join(client->thread, NULL);
    if (client->results && attn_text_results_get(client->results, 0, 0, &best) == ATTN_OK)
        (void)puts(best.text);
    else
        (void)printf("error: %s\n", client->error);
    attn_text_results_free(client->results);
    (void)sem_destroy(&client->is_answered);
    free(client->line);
}

static void require(attn_status status, const char *(*why)(void))
{
    if (status != ATTN_OK) {
        (void)fprintf(stderr, "%s\n", why());
        exit(1);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        (void)fputs("usage: service MODEL [PREFIX] < LINES\n", stderr);
        return 2;
    }
    static struct client clients[MOST_CLIENTS];
    struct service service = {0};
    attn_context *context = NULL;
    attn_model *model = NULL;
    attn_engine_options limits;
    require(attn_engine_options_init(&limits, sizeof limits), attn_last_error);
    limits.max_requests = MOST_CLIENTS / 2;
    require(attn_context_create(NULL, &context), attn_last_error);
    require(attn_model_load(argv[1], &model), attn_last_error);
    require(attn_engine_create(model, &limits, &service.engine), attn_last_error);
    require(attn_translator_create(model, &service.translator), attn_text_last_error);
    require(attn_text_options_init(&service.options, sizeof service.options), attn_text_last_error);
    service.options.source_prefix = argv[2];
    service.options.flags = ATTN_TEXT_PLAIN;
    service.options.timeout = 60;

    for (int count = 0; (count = start_clients(&service, clients)) > 0;) {
        while (service.clients)
            require(attn_engine_step(context, service.engine, 0.01, NULL), attn_last_error);
        for (int i = 0; i < count; i++)
            print_answer(&clients[i]);
    }
    attn_translator_free(service.translator);
    attn_engine_free(service.engine);
    attn_model_free(model);
    attn_context_free(context);
    return 0;
}
