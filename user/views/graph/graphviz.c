#include "views/graph/graphviz.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "host/invoking_user.h"
#include "views/graph/dot.h"

enum {
    EXIT_NOT_RUN = 127
};

__attribute__((noreturn)) static void become_dot(int input, int output)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    /* The user's rights were only borrowed, and `dot` must have no way back. */
    gid_t group = getegid();
    uid_t user = geteuid();
    if (syscall(SYS_setresgid, group, group, group) == 0 &&
        syscall(SYS_setresuid, user, user, user) == 0 && dup2(input, STDIN_FILENO) >= 0 &&
        dup2(output, STDOUT_FILENO) >= 0)
        execlp("dot", "dot", "-Tsvg", NULL);
    _exit(EXIT_NOT_RUN);
}

static int run_dot(FILE *input, FILE *output)
{
    CLEANUP(user_rights_release) struct user_rights rights;
    int result = user_rights_assume(&rights);
    if (result < 0)
        return result;
    if (fflush(output) != 0 || fseek(input, 0, SEEK_SET) != 0)
        return -errno;
    pid_t child = fork();
    if (child < 0)
        return -errno;
    if (child == 0)
        become_dot(fileno(input), fileno(output));
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return -errno;
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGPIPE ? -EPIPE : -ECANCELED;
    return status == 0 ? 0 : WEXITSTATUS(status) == EXIT_NOT_RUN ? -ENOPKG : -ECANCELED;
}

int graphviz_check(struct error *error)
{
    AUTO_FCLOSE FILE *nothing = fopen("/dev/null", "r+e");
    int result = nothing ? run_dot(nothing, nothing) : -errno;
    if (result < 0)
        return error_set(error, result,
                         "--format graph needs Graphviz's dot, which %s; install the package "
                         "graphviz, or write -o calls.dot and draw it elsewhere",
                         result == -ENOPKG ? "was not found" : "failed");
    return 0;
}

int graphviz_write(const struct view *view, size_t node_count, FILE *stream)
{
    AUTO_CLOSE int descriptor = memfd_create("calls.dot", MFD_CLOEXEC);
    AUTO_FCLOSE FILE *graph = descriptor < 0 ? NULL : fdopen(descriptor, "w+");
    if (!graph)
        return -errno;
    descriptor = -1;
    dot_write(view, node_count, graph);
    return run_dot(graph, stream);
}
