#include "sinks/push/http/tls.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/memory.h"

/* It brings in the OpenSSL that it was built with. */
#define LIBRARY_NAME "libevent_openssl-2.1.so.7"

#define EACH_FUNCTION(DO)                            \
    DO(ERR_reason_error_string)                      \
    DO(OPENSSL_init_ssl)                             \
    DO(SSL_CTX_ctrl)                                 \
    DO(SSL_CTX_free)                                 \
    DO(SSL_CTX_load_verify_locations)                \
    DO(SSL_CTX_new)                                  \
    DO(SSL_CTX_set_default_verify_paths)             \
    DO(SSL_CTX_set_verify)                           \
    DO(SSL_ctrl)                                     \
    DO(SSL_get0_param)                               \
    DO(SSL_get_verify_result)                        \
    DO(SSL_new)                                      \
    DO(TLS_client_method)                            \
    DO(X509_VERIFY_PARAM_set1_host)                  \
    DO(X509_VERIFY_PARAM_set1_ip_asc)                \
    DO(X509_verify_cert_error_string)                \
    DO(bufferevent_get_openssl_error)                \
    DO(bufferevent_openssl_get_ssl)                  \
    DO(bufferevent_openssl_set_allow_dirty_shutdown) \
    DO(bufferevent_openssl_socket_new)

struct tls {
    SSL_CTX *context;
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name being declared */
#define DECLARE(name) __typeof__(name) *name;
    EACH_FUNCTION(DECLARE)
};

#ifdef BPFPROF_STATIC

static int load_library(struct tls *tls, struct error *error)
{
#define LINK(name) tls->name = name;
    EACH_FUNCTION(LINK)
    /* The host's configuration is for another OpenSSL, and may name modules to load. */
    if (!tls->OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL))
        return error_set(error, -ENOSYS, "cannot start OpenSSL");
    return 0;
}

/* OpenSSL knows only where the distribution that built it keeps them. */
static void trust_other_systems(const struct tls *tls)
{
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt",
                                          "/etc/ssl/ca-bundle.pem"};
    for (size_t i = 0; i < ARRAY_COUNT(bundles) && !getenv("SSL_CERT_FILE"); i++)
        if (access(bundles[i], R_OK) == 0 &&
            tls->SSL_CTX_load_verify_locations(tls->context, bundles[i], NULL))
            return;
}

#else

static int load_library(struct tls *tls, struct error *error)
{
    void *library = dlopen(LIBRARY_NAME, RTLD_NOW);
    bool is_whole = library;
#define FIND(name) is_whole &= library && (tls->name = dlsym(library, #name));
    EACH_FUNCTION(FIND)
    if (!is_whole)
        return error_set(error, -ENOSYS,
                         "https needs " LIBRARY_NAME "; install "
                         "libevent-openssl-2.1-7, or use the static build");
    return 0;
}

static void trust_other_systems(__attribute__((unused)) const struct tls *tls)
{
}

#endif

static int configure(struct tls *tls, const char *authorities_path, struct error *error)
{
    if (!(tls->context = tls->SSL_CTX_new(tls->TLS_client_method())))
        return error_set(error, -ENOSYS, "cannot start OpenSSL");
    tls->SSL_CTX_ctrl(tls->context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
    tls->SSL_CTX_set_verify(tls->context, SSL_VERIFY_PEER, NULL);
    if (!authorities_path) {
        tls->SSL_CTX_set_default_verify_paths(tls->context);
        trust_other_systems(tls);
        return 0;
    }
    if (eaccess(authorities_path, R_OK) < 0)
        return error_set(error, -errno, "cannot read %s: %m", authorities_path);
    if (!tls->SSL_CTX_load_verify_locations(tls->context, authorities_path, NULL))
        return error_set(error, -EINVAL, "%s must hold certificates in PEM form", authorities_path);
    return 0;
}

int tls_create(const char *authorities_path, struct tls **tls, struct error *error)
{
    struct tls *created = must_calloc(1, sizeof(*created));
    int result = load_library(created, error) ?: configure(created, authorities_path, error);
    if (result < 0)
        tls_destroy(created);
    else
        *tls = created;
    return result;
}

void tls_destroy(struct tls *tls)
{
    if (tls && tls->context)
        tls->SSL_CTX_free(tls->context);
    free(tls);
}

struct bufferevent *tls_open(const struct tls *tls, struct event_base *base, const char *host)
{
    SSL *session = tls->SSL_new(tls->context);
    struct bufferevent *stream =
        session
            ? tls->bufferevent_openssl_socket_new(base, -1, session, BUFFEREVENT_SSL_CONNECTING,
                                                  BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS)
            : NULL;
    if (!stream)
        return NULL;
    /* HTTP says itself where an answer ends. */
    tls->bufferevent_openssl_set_allow_dirty_shutdown(stream, 1);
    X509_VERIFY_PARAM *expected = tls->SSL_get0_param(session);
    if (tls->X509_VERIFY_PARAM_set1_ip_asc(expected, host) ||
        (tls->X509_VERIFY_PARAM_set1_host(expected, host, 0) &&
         tls->SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                       (char *)host)))
        return stream;
    bufferevent_free(stream);
    return NULL;
}

bool tls_explain(const struct tls *tls, struct bufferevent *stream, struct error *error)
{
    long verdict = tls->SSL_get_verify_result(tls->bufferevent_openssl_get_ssl(stream));
    if (verdict != X509_V_OK) {
        error_describe(error,
                       "its certificate is not accepted: %s (--push-ca-file names whom to trust)",
                       tls->X509_verify_cert_error_string(verdict));
        return true;
    }
    for (unsigned long code; (code = tls->bufferevent_get_openssl_error(stream));) {
        if (ERR_GET_LIB(code) == ERR_LIB_SSL) {
            error_describe(error, "TLS failed: %s",
                           tls->ERR_reason_error_string(code) ?: "no reason given");
            return true;
        }
    }
    return false;
}
