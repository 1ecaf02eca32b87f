/* Whether systemd-logind ends this user's processes at logout, as its settings tell. */
#include "launcher/cli/pools/pools.h"

#include <glob.h>
#include <pwd.h>

struct policy {
    const char *user;
    bool kills;
    struct users {
        bool is_set, is_empty, has_user;
    } only, excluded;
};

static bool is_in_login_session(void) {
    char text[4096];
    return getenv("XDG_SESSION_ID") ||
           (fc_read_start("/proc/self/cgroup", text, sizeof text) && strstr(text, "/session-"));
}

/* Each line adds to the list, and an empty one clears it. */
static void read_users(struct users *users, const char *user, char *rest) {
    const char *name = strtok_r(NULL, " \t\r\n", &rest);
    *users = (struct users){true, !name, name && users->has_user};
    for (; name; name = strtok_r(NULL, " \t\r\n", &rest))
        users->has_user |= strcmp(name, user) == 0;
}

static bool is_yes(const char *word) {
    return word && (strchr("1yYtT", *word) || strcasecmp(word, "on") == 0);
}

static void read_settings(struct policy *policy, const char *path) {
    FILE *file = fopen(path, "re");
    for (char line[4096], *rest; file && fgets(line, sizeof line, file);) {
        const char *key = strtok_r(line, " \t=\n", &rest);
        if (!key)
            continue;
        rest += strspn(rest, " \t=");
        if (strcmp(key, "KillUserProcesses") == 0)
            policy->kills = is_yes(strtok_r(NULL, " \t\r\n", &rest));
        else if (strcmp(key, "KillOnlyUsers") == 0)
            read_users(&policy->only, policy->user, rest);
        else if (strcmp(key, "KillExcludeUsers") == 0)
            read_users(&policy->excluded, policy->user, rest);
    }
    if (file)
        fclose(file);
}

/* Files are read in the order of their names, and of two with one name the later folder's wins. */
static int by_name(const void *one, const void *other) {
    const char *a = *(char *const *)one, *b = *(char *const *)other;
    int order = strcmp(basename(a), basename(b));
    return order ? order : strcmp(b, a); /* /usr, /run, /etc */
}

static bool logout_kills(const char *user) {
    struct policy policy = {.user = user};
    glob_t files = {0};
    read_settings(&policy, "/usr/lib/systemd/logind.conf");
    read_settings(&policy, "/etc/systemd/logind.conf");
    if (!glob("/{usr/lib,run,etc}/systemd/logind.conf.d/*.conf", GLOB_BRACE, NULL, &files)) {
        qsort(files.gl_pathv, files.gl_pathc, sizeof(char *), by_name);
        for (size_t i = 0; i < files.gl_pathc; i++)
            read_settings(&policy, files.gl_pathv[i]);
    }
    globfree(&files);
    if (policy.excluded.is_set ? policy.excluded.has_user : strcmp(user, "root") == 0)
        return false;
    return policy.only.is_set && !policy.only.is_empty ? policy.only.has_user : policy.kills;
}

void cli_warn_if_logout_kills(const char *what) {
    const struct passwd *user = is_in_login_session() ? getpwuid(geteuid()) : NULL;
    if (user && logout_kills(user->pw_name))
        cli_note(FARCALL_WARNING,
                 "this host ends your processes when you log out (logind's KillUserProcesses), and "
                 "%s with them. To keep it, run `loginctl enable-linger` once and put `systemd-run "
                 "--user --scope` before this command, or use `farcall sbatch`",
                 what);
}
