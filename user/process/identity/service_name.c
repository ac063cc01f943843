#include "process/identity/service_name.h"

#include <fnmatch.h>

#include "base/vector.h"

enum {
    LONGEST_TASK_NAME = 15,
    LONGEST_NAME = 120,
    MOST_ROLE_WORDS = 3,
};

/* Lists are of words with a space on either side. */
struct interpreter {
    const char *programs;       /* without a version */
    const char *valued_letters; /* options that take the rest of their word, or else the next */
    const char *ending_letters; /* those that take only the rest of their word */
    const char *inline_letters; /* those after which no script is named */
    char module_letter;
    const char *valued_words; /* options that take the next word, unless they have a '=' */
    const char *inline_words;
    const char *commands; /* words that come before the script */
};

static const struct interpreter interpreters[] = {
    {" python pypy Python ", "WXQ", "", "c", 'm', " --check-hash-based-pycs ", "", ""},
    {" node nodejs bun deno ", "rC", "", "ep", 0,
     " --require --import --loader --experimental-loader --conditions --env-file --title --config "
     "--inspect-port --input-type --max-http-header-size --unhandled-rejections --watch-path "
     "--diagnostic-dir --redirect-warnings --disable-warning --dns-result-order --icu-data-dir "
     "--openssl-config --heapsnapshot-signal --cpu-prof-dir --cpu-prof-name --preload ",
     " --eval --print eval ", " run serve "},
    {" ruby ", "IrCE", "FiWxK", "e", 0, " --enable --disable --encoding ", "", ""},
    {" perl ", "I", "CDFMVdimx", "eE", 0, "", "", ""},
    {" php ", "cdztS", "", "rBRE", 0, " --define --php-ini --docroot --server ", " --run ", ""},
    {" sh bash dash ash ksh zsh ", "oO", "", "cs", 0, " --rcfile --init-file +o +O ", "", ""},
    {" lua luajit ", "lj", "O", "e", 0, "", "", ""},
    {" dotnet mono ", "", "", "", 0,
     " --depsfile --runtimeconfig --additionalprobingpath --additional-deps --fx-version "
     "--roll-forward --config ",
     "", " exec "},
};

static const char java_valued_words[] =
    " -cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules "
    "--limit-modules --add-opens --add-exports --add-reads --patch-module --enable-native-access "
    "--source ";

static bool is_among(const char *word, const char *list)
{
    size_t length = strlen(word);
    if (!length || strchr(word, ' '))
        return false;
    for (const char *at = list; (at = strstr(at, word)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool has_form(const char *word, const char *pattern)
{
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

/* Many services share a name such as index.js, so that comes with its project's folder. */
static char *name_script(const char *path)
{
    const char *name = basename(path);
    if (!*name || *name == '.' || has_form(path, "/@(dev|proc)/?(self/)@(fd/*|stdin)"))
        return NULL;
    if (!has_form(name, "@(index|main|__main__).*"))
        return must_strdup(name);
    AUTO_FREE char *folders = must_strdup(path);
    for (char *slash; (slash = strrchr(folders, '/'));) {
        *slash = '\0';
        const char *folder = basename(folders);
        if (*folder && !is_among(folder, " . .. bin build dist lib out public src "))
            return must_format("%s/%s", folder, name);
    }
    return must_strdup(name);
}

static char *name_interpreted(const struct interpreter *interpreter, struct cursor *words)
{
    for (const char *word; *(word = cursor_string(words));) {
        AUTO_FREE char *option = must_format("%.*s", (int)strcspn(word, "="), word);
        if (is_among(option, interpreter->inline_words) || strcmp(word, "-") == 0)
            return NULL;
        if (is_among(word, interpreter->valued_words))
            cursor_string(words);
        else if (!strchr("-+", *word) && !is_among(word, interpreter->commands))
            return name_script(word);
        if (word[0] != '-' || word[1] == '-')
            continue;
        const char *letter = word + 1;
        while (*letter && *letter != interpreter->module_letter &&
               !strchr(interpreter->valued_letters, *letter) &&
               !strchr(interpreter->ending_letters, *letter))
            if (strchr(interpreter->inline_letters, *letter++))
                return NULL;
        if (!*letter || strchr(interpreter->ending_letters, *letter))
            continue;
        const char *value = letter[1] ? letter + 1 : cursor_string(words);
        if (*letter == interpreter->module_letter)
            return must_strdup(value);
    }
    return NULL;
}

static char *name_java(struct cursor *words)
{
    bool has_argument_file = false;
    while (cursor_remaining(words)) {
        const char *word = cursor_string(words);
        if (is_among(word, " -jar -m --module "))
            return must_strdup(basename(cursor_string(words)));
        if (has_form(word, "--module=*"))
            return must_strdup(basename(strchr(word, '=') + 1));
        if (is_among(word, java_valued_words))
            cursor_string(words);
        else if (*word == '@')
            has_argument_file = true;
        /* That file may name the class, and then this is an argument for it. */
        else if (*word != '-' && has_argument_file && !has_form(word, "[a-z]*.[A-Z]*"))
            return NULL;
        else if (*word != '-')
            return must_strdup(basename(word));
    }
    return NULL;
}

/* The words that say what it is, and not those after them that say what it is doing. */
static size_t count_role_words(const text_vector *words, size_t first)
{
    size_t count = 0;
    for (bool is_complete = false; first + count < words->count && count < MOST_ROLE_WORDS;) {
        const char *word = words->items[first + count];
        if (word[strspn(word, "abcdefghijklmnopqrstuvwxyz_-")] || *word == '-' ||
            (is_complete && !is_among(word, " process worker ")))
            break;
        is_complete = has_form(word, "@(*er|startup|process)");
        count++;
    }
    return count;
}

/* Such a title is "USER DATABASE CLIENT ACTIVITY". */
static bool is_database_session(const text_vector *words, size_t first)
{
    for (size_t i = first + 2; i < words->count; i++)
        if (strcmp(words->items[i], "[local]") == 0 || has_form(words->items[i], "?*[(][0-9]*)"))
            return strcmp(words->items[first], "walsender") != 0;
    return false;
}

/* A title is "PROGRAM: ROLE DETAILS". */
static char *name_titled(const char *title)
{
    AUTO_FREE char *copy = must_format("%.*s", 4 * LONGEST_NAME, title + (*title == '['));
    AUTO_VECTOR text_vector words = {0};
    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        if (*word)
            vector_push(&words, word);
    if (words.count < 2 || !has_form(copy, "[!/.]*:"))
        return NULL;
    copy[strlen(copy) - 1] = '\0';
    /* Theirs name the user who has logged in. */
    if (has_form(copy, "@(sshd*|*ftpd)"))
        return must_strdup(copy);
    /* PostgreSQL puts its cluster's name next. */
    size_t first = 1 + has_form(words.items[1], "*:");
    if (strcmp(copy, "postgres") == 0 && is_database_session(&words, first))
        return must_strdup("postgres: client backend");
    size_t count = count_role_words(&words, first);
    char *name = must_strdup(copy);
    for (size_t i = first; count && i < words.count; i++) {
        /* Gunicorn and Puma end with the application's name. */
        bool is_application = i + 1 == words.count && has_form(words.items[i], "\\[?*\\]");
        if (i >= first + count && !is_application)
            continue;
        AUTO_FREE char *earlier = name;
        name = must_format("%s%s %s", earlier, i == first ? ":" : "", words.items[i]);
    }
    return name;
}

static char *name_by_arguments(const char *first, struct cursor *rest)
{
    AUTO_FREE char *program = must_strdup(basename(first + (*first == '-')));
    /* As in python3.13t and php8.2. */
    program[strcspn(program, "0123456789")] = '\0';
    size_t length = strlen(program);
    if (length && program[length - 1] == '-')
        program[length - 1] = '\0';
    if (strcmp(program, "java") == 0)
        return name_java(rest);
    for (size_t i = 0; i < ARRAY_COUNT(interpreters); i++)
        if (is_among(program, interpreters[i].programs))
            return name_interpreted(&interpreters[i], rest);
    return NULL;
}

static char *name_program(const char *first, const char *task_name)
{
    AUTO_FREE char *path = must_format("%.*s", (int)strcspn(first, " "), first);
    if (strlen(task_name) == LONGEST_TASK_NAME &&
        strncmp(basename(path), task_name, LONGEST_TASK_NAME) == 0)
        return must_strdup(basename(path));
    /* Kernel threads are numbered, as in "kworker/3:1". */
    size_t length = *first ? 0 : strcspn(task_name, "/");
    return must_format("%.*s", (int)(length ?: strlen(task_name)), task_name);
}

char *service_name(struct span arguments, const char *task_name)
{
    struct cursor words = cursor_at(arguments, 0);
    const char *first = cursor_string(&words);
    char *name = name_titled(first) ?: name_by_arguments(first, &words);
    if (!name || !*name) {
        free(name);
        name = name_program(first, task_name);
    }
    name[strnlen(name, LONGEST_NAME)] = '\0';
    return name;
}
