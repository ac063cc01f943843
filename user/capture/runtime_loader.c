#include "capture/runtime_loader.h"

#include <sys/eventfd.h>

#include "host/urgency.h"
#include "runtimes/runtime.h"

static void *load(void *context)
{
    struct runtime_loader *loader = context;
    struct error error;
    pthread_setname_np(pthread_self(), "bpfprof-load");
    urgency_enrol(gettid(), URGENT_NICENESS);
    if (programs_load(loader->options, loader->wanted, loader->previous, loader->maps,
                      &loader->loaded, &error) < 0 ||
        programs_attach_all(loader->loaded, &error) < 0) {
        runtime_for_each(id, loader->wanted & ~programs_runtimes(loader->previous))
            log_warning("what only BPF can read of %s will be missing: %s", runtimes[id]->name,
                        error.message);
        programs_destroy(TAKE(loader->loaded, NULL));
    } else {
        probes_add_load(loader->probes, loader->loaded);
    }
    urgency_withdraw(gettid());
    loader->is_done = true;
    eventfd_write(loader->done_signal, 1);
    return NULL;
}

static struct programs *join(struct runtime_loader *loader)
{
    if (TAKE(loader->is_running, false))
        pthread_join(loader->thread, NULL);
    return TAKE(loader->loaded, NULL);
}

struct programs *runtime_loader_poll(struct runtime_loader *loader, const struct programs *current,
                                     uint32_t runtimes_seen)
{
    if (loader->is_running)
        return loader->is_done ? join(loader) : NULL;
    uint32_t lacking = runtimes_seen & ~programs_runtimes(current) & ~loader->tried;
    if (!lacking)
        return NULL;
    loader->previous = current;
    loader->wanted = programs_runtimes(current) | lacking;
    loader->is_done = false;
    loader->is_running = pthread_create(&loader->thread, NULL, load, loader) == 0;
    loader->tried |= loader->is_running ? lacking : 0;
    return NULL;
}

void runtime_loader_deinit(struct runtime_loader *loader)
{
    programs_destroy(join(loader));
}
