/*
 * Lets the web process's workers read history that only its owner may open. A thread of the sampler
 * opens, read-only, its two folders or a regular file named as a piece, and nothing else.
 */
#pragma once

#include <pthread.h>

#include "serve/link.h"

struct history_file_server {
    const struct link *link;
    int directory;
    pthread_t thread;
    bool has_thread;
};

/* The thread keeps the rights that the calling one has now. */
int history_file_server_start(struct history_file_server *server, const struct link *link,
                              int directory);
void history_file_server_stop(struct history_file_server *server);

/* For a worker: a history_opener, whose context points to its socket. */
int history_file_request(const void *socket, const char *name);
