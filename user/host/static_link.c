/* Stand-ins for functions that static libraries refer to, and that bpfprof never needs. */
#include <netdb.h>
#include <stddef.h>

#ifdef BPFPROF_STATIC

#pragma GCC diagnostic ignored "-Wunused-parameter"

/*
 * A static glibc would load the host's name-service libraries, which may be of another version, and
 * crash. libevent and OpenSSL refer to these, but the pusher asks libevent's own resolver.
 */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **result)
{
    return EAI_FAIL;
}

void freeaddrinfo(struct addrinfo *list)
{
}

struct hostent *gethostbyname(const char *name)
{
    return NULL;
}

/* For OpenSSL's modules, of which it needs none. The linker sends calls of dlopen here. */
void *load_no_module(const char *file, int mode) __asm__("__wrap_dlopen");

void *load_no_module(const char *file, int mode)
{
    return NULL;
}

struct protoent *getprotobynumber(int protocol)
{
    return NULL;
}

struct servent *getservbyname(const char *name, const char *protocol)
{
    return NULL;
}

/* elfutils 0.192 left these out of libelf.a. Their tree stays empty without elf_getdata_rawchunk.
 */
void eu_search_tree_init(void *tree);
void eu_search_tree_fini(void *tree, void (*free_node)(void *));

__attribute__((weak)) void eu_search_tree_init(void *tree)
{
}

__attribute__((weak)) void eu_search_tree_fini(void *tree, void (*free_node)(void *))
{
}

#endif
