/* What a process is called, from real programs' command lines. */
#include "unit.h"

#include "base/memory.h"
#include "process/cgroups.h"
#include "process/identity/command_line.h"
#include "process/identity/service_name.h"

/* Arguments are parted by '|'. */
static void check(const char *task_name, const char *line, const char *expected)
{
    AUTO_FREE char *bytes = must_strdup(line);
    for (char *at = bytes; (at = strchr(at, '|'));)
        *at++ = '\0';
    AUTO_FREE char *name = service_name(
        (struct span){(const uint8_t *)bytes, *line ? strlen(line) + 1 : 0}, task_name);
    assert_string_equal(name, expected);
}

TEST(scripts_and_modules)
{
    check("python3", "/usr/bin/python3|-u|/srv/billing.py|--token|SECRET", "billing.py");
    check("python3.13t", "python3.13t|-X|dev|-Wignore|-um|http.server|80", "http.server");
    check("python", "python|-mcelery|worker", "celery");
    check("gunicorn", "/venv/bin/python3.11|/venv/bin/gunicorn|shop:app", "gunicorn");
    check("node", "node|-r|./trace.js|--title=x|/srv/cart/dist/index.js", "cart/index.js");
    check("node", "node|./index.js", "index.js");
    check("deno", "deno|run|--allow-net|api.ts", "api.ts");
    check("ruby3.1", "ruby3.1|-Ilib|-r|json|-W0|bin/rails|server", "rails");
    check("perl", "perl|-MData::Dumper|-w|rotate.pl", "rotate.pl");
    check("php8.2", "php8.2|-d|memory_limit=1G|-f|cron.php", "cron.php");
    check("bash", "/bin/bash|-euo|pipefail|/etc/cron.daily/backup", "backup");
    check("dotnet", "dotnet|exec|--depsfile|a.json|/app/Orders.dll", "Orders.dll");
}

TEST(jars_and_main_classes)
{
    check("java", "java|-Xmx1g|-Dkey=SECRET|-jar|/opt/orders-1.2.jar|x", "orders-1.2.jar");
    check("java", "/jdk/bin/java|-cp|a.jar:b.jar|kafka.Kafka|server.properties", "kafka.Kafka");
    check("java", "java|--add-opens|java.base/x=ALL|-p|mods|-m|shop/com.shop.Main",
          "com.shop.Main");
    check("java", "java|@options|org.example.Main", "org.example.Main");
}

TEST(code_and_arguments_stay_out)
{
    check("python3", "python3|-Ic|login('SECRET')", "python3");
    check("python3", "python3|-|SECRET", "python3");
    check("perl", "perl|-lane|print SECRET", "perl");
    check("node", "node|--eval=SECRET|more", "node");
    check("sh", "sh|-ec|mysql -pSECRET|name", "sh");
    check("bash", "-bash", "bash");
    check("bash", "bash|/dev/fd/63", "bash");
    check("java", "java|@options|SECRET", "java");
    check("mysql", "mysql|-pSECRET", "mysql");
    check("sha256sum", "sha256sum|SECRET", "sha256sum");
    check("sshd", "sshd: alice [priv]", "sshd");
    check("redis-server", "/usr/bin/redis-server 10.0.0.1:6379", "redis-server");
}

TEST(roles_in_titles)
{
    static const char *const titles[][2] = {
        {"postgres: checkpointer ", "postgres: checkpointer"},
        {"postgres: 15/main: background writer |||", "postgres: background writer"},
        {"postgres: logical replication launcher ", "postgres: logical replication launcher"},
        {"postgres: autovacuum worker shop", "postgres: autovacuum worker"},
        {"postgres: parallel worker for PID 71 ", "postgres: parallel worker"},
        {"postgres: startup recovering 000000010000000000000003", "postgres: startup"},
        {"postgres: walsender copier shop 10.0.0.2(4410) streaming", "postgres: walsender"},
        {"postgres: alice shop [local] SELECT", "postgres: client backend"},
        {"postgres: 15/main: writer shop ::1(5512) idle", "postgres: client backend"},
        {"nginx: master process /usr/sbin/nginx -g daemon on;", "nginx: master process"},
        {"nginx: worker process is shutting down", "nginx: worker process"},
        {"nginx: cache manager process", "nginx: cache manager process"},
        {"php-fpm: pool www", "php-fpm: pool www"},
        {"gunicorn: worker [shop:app]", "gunicorn: worker [shop:app]"},
        {"puma: cluster worker 0: 4312 [shop]", "puma: cluster worker [shop]"},
        {"[celeryd: celery@host:MainProcess] -active-", "celeryd"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(titles); i++)
        check("any", titles[i][0], titles[i][1]);
}

TEST(programs)
{
    check("systemd-journal", "/lib/systemd/systemd-journald", "systemd-journald");
    check("Isolated Web Co", "/usr/lib/firefox/firefox|-contentproc", "Isolated Web Co");
    check("kworker/3:1H", "", "kworker");
}

TEST(an_argument_that_was_cut_names_nothing)
{
    static const char cut[] = "java\0-cp\0lib\0com.exa";
    AUTO_FREE char *name =
        service_name((struct span){(const uint8_t *)cut, sizeof(cut) - 1}, "java");
    assert_string_equal(name, "java");
    AUTO_FREE char *text = command_line_text((struct span){(const uint8_t *)cut, sizeof(cut)});
    assert_string_equal(text, "java -cp lib com.exa");
}

TEST(units)
{
    static const char *const paths[][2] = {
        {"/system.slice/system-postgresql.slice/postgresql@15.service", "postgresql@15.service"},
        {"/user.slice/user@1000.service/app.slice/sync.service/worker", "sync.service"},
        {"/user.slice/user-0.slice/session-3.scope", "session-3.scope"},
        {"/system.slice/docker-0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
         ".scope",
         "none"},
        {"/", "none"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(paths); i++) {
        AUTO_FREE char *unit = cgroup_systemd_unit(paths[i][0]);
        assert_string_equal(unit ?: "none", paths[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scripts_and_modules),
        cmocka_unit_test(jars_and_main_classes),
        cmocka_unit_test(code_and_arguments_stay_out),
        cmocka_unit_test(roles_in_titles),
        cmocka_unit_test(programs),
        cmocka_unit_test(an_argument_that_was_cut_names_nothing),
        cmocka_unit_test(units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
