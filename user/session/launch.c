#include "session/launch.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "host/invoking_user.h"
#include "session/command_program.h"

enum {
    SHELL_SIGNAL_BASE = 128
};

static int become_invoking_user(void)
{
    CLEANUP(invoking_user_deinit) struct invoking_user user;
    invoking_user_init(&user);
    if (!user.through_sudo)
        return 0;
    if (user.name) {
        setenv("USER", user.name, 1);
        setenv("LOGNAME", user.name, 1);
        setenv("HOME", user.home, 1);
    }
    return invoking_user_become(&user);
}

/* Returns only if the command did not start. */
static int run_when_released(int channel, const struct launch_options *options,
                             const sigset_t *signals)
{
    char go;
    int result = options->as_root ? 0 : become_invoking_user();
    if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) != 1)
        return -ECANCELED;
    if (result < 0)
        return result;
    if (options->keeps_off_stdout)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    sigprocmask(SIG_SETMASK, signals, NULL);
    execvp(options->command[0], options->command);
    return -errno;
}

int launch_prepare(struct launch *launch, const struct launch_options *options,
                   const sigset_t *signals, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(error, -errno, "cannot start the command: %m");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    /* If it were ignored, the command's status would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid < 0)
        return error_set(error, -errno, "cannot start the command: %m");
    if (pid == 0) {
        close_descriptor(&ours);
        int result = run_when_released(theirs, options, signals);
        send(theirs, &result, sizeof(result), MSG_NOSIGNAL);
        _exit(1);
    }
    *launch = (struct launch){
        .pid = pid, .program = command_program_find(options->command), .channel = TAKE(ours, -1)};
    return 0;
}

int launch_release(struct launch *launch, const struct launch_options *options, struct error *error)
{
    int result = 0;
    send(launch->channel, "", 1, MSG_NOSIGNAL);
    /* A successful exec closes the other end. */
    if (TEMP_FAILURE_RETRY(read(launch->channel, &result, sizeof(result))) != sizeof(result))
        return 0;
    const char *fix = "";
    if (result == -ENOENT)
        fix = "; check its path, and note that sudo changes PATH";
    else if (result == -EACCES && !options->as_root && getenv("SUDO_UID"))
        fix = "; it runs as you, unless you pass --as-root";
    return error_set(error, result, "cannot run '%s': %s%s", options->command[0], strerror(-result),
                     fix);
}

void launch_end(struct launch *launch, int signal_number)
{
    if (launch->pid && kill(launch->pid, signal_number) == 0)
        launch->ending_signal = signal_number;
}

int launch_wait(struct launch *launch)
{
    int status = 0;
    free(TAKE(launch->program, NULL));
    if (!launch->pid)
        return 0;
    close_descriptor(&launch->channel);
    TEMP_FAILURE_RETRY(waitpid(TAKE(launch->pid, 0), &status, 0));
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    return WTERMSIG(status) == launch->ending_signal ? 0 : SHELL_SIGNAL_BASE + WTERMSIG(status);
}
