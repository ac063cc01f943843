/* The worker's way to files: asking bpfprof. Each question ends the life of the last message. */
#pragma once

#include "sandbox/channel.h"
#include "symbols/debug/file_access.h"

struct asked_files {
    struct file_access access;
    struct channel *channel;
    struct message question;
};

void asked_files_init(struct asked_files *files, struct channel *channel);
void asked_files_allow_downloads(struct asked_files *files, bool may_download);

/* Opens the envelope that comes next in a message. */
int take_enveloped_file(struct received *message);
