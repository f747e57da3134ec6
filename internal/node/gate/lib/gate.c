// The gate: a library that a job's shells preload, and that stops them before their next command.
//
// A shell can only go on after it has reaped a child, and can only start a program through exec.
// At those two points this looks for a sign of trouble, and if there is one asks the guard what to
// do. It decides nothing itself. The Go package above this directory is the other end.
//
// Launchers such as xargs and make load it too. They hand it on to their shells and say how their
// children have ended. At most it keeps them from starting another.
//
// This code runs in signal handlers and after vfork. So it allocates nothing, uses no stdio, keeps
// no descriptor open and leaves errno as it was. It is linked against nothing, and so needs no
// symbol version: one build serves every glibc.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

// Nobody traps this signal, every shell knows its name, and bash runs an EXIT trap when it dies of it.
#define STOP_SIGNAL SIGVTALRM

#define PRELOAD "LD_PRELOAD="
#define SETTINGS "XBATCH_GATE="
#define LENGTH(literal) (sizeof literal - 1)

#ifdef __aarch64__
#define MACHINE EM_AARCH64
#else
#define MACHINE EM_X86_64
#endif

// Shells export their state for their loadable modules. In any other shell these have no address.
#define OPTIONAL __attribute__((weak))
extern OPTIONAL int running_trap, line_number_for_err_trap, last_command_exit_value, pending_traps[]; // bash
extern OPTIONAL volatile sig_atomic_t terminating_signal;
extern OPTIONAL pid_t last_made_pid, last_asynchronous_pid;
extern OPTIONAL char *the_printed_command_except_trap, *the_printed_command;
extern OPTIONAL int first_pending_trap(void);
extern OPTIONAL void trap_handler(int number);
extern OPTIONAL int intrap; // zsh
extern OPTIONAL void zexit(int status, int from_signal);
extern OPTIONAL pid_t __fork(void); // glibc
#pragma weak dlsym

// These must agree with question.go.
enum position { BETWEEN_COMMANDS, IN_TRAP, UNKNOWN };
enum occasion { WAITED, STARTS_PROGRAM, OPENED_OUTPUT, RESTORED_OUTPUT };
struct question {
	int32_t shell, parent, occasion, position;
	int32_t child, status; // what it has just reaped, if anything
	int32_t line; // this and the command are known only in bash
	uint8_t is_launcher, in_foreground, is_last_in_background, was_polled, would_skip_exit_trap, is_stopping;
	char command[234];
	char arguments[1024]; // of the program that it starts, each with its NUL
};

// The guard's settings are NOTICE:SOCKET:OUTPUTS:LAUNCHERS:COUNTER. The notice is a file that is empty
// until the guard has something to say. OUTPUTS is not empty if it wants to hear where each command
// writes. Each launcher's name stands between slashes, and the counter is the cgroup's count of kills.
static char settings[4096], fields[sizeof settings], library[64];
static const char *notice, *socket_name, *outputs, *launchers, *counter;
static ino_t library_inode;

// A shell that is CLEANING_UP runs a trap, or was started by one, and is left alone.
static enum { OFF, WATCHING, INTERRUPTED, CLEANING_UP } state;
static pid_t shell; // the process that loaded us, of which this one may be a subshell
static long kills_seen;
static int stop_status; // once this shell, or the one that has forked it, was told to stop

typedef int exec_function(const char *, char *const[], char *const[]);
static exec_function *next_execve;
static __typeof__(posix_spawn) *next_spawn;
static __typeof__(fork) *next_fork;

// Reading files

// A file is opened each time, because a script may close or reuse any descriptor.
static size_t read_start(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	ssize_t n = fd < 0 ? 0 : read(fd, text, size - 1);
	if (fd >= 0)
		close(fd);
	text[n = n > 0 ? n : 0] = 0;
	return n;
}

// Gives zeros for a missing file. glibc has had a function named stat only since 2.33.
static struct stat examine(const char *path)
{
	struct stat info = {0};
	syscall(SYS_newfstatat, AT_FDCWD, path, &info, 0);
	return info;
}

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

static long count_kills(void)
{
	char text[256];
	long count = 0;
	const char *line = *counter && read_start(counter, text, sizeof text) ? strstr(text, "\noom_kill ") : NULL;
	for (const char *digit = line ? line + LENGTH("\noom_kill ") : ""; *digit >= '0' && *digit <= '9'; digit++)
		count = 10 * count + *digit - '0';
	return count;
}

// Asking the guard

static sighandler_t handler_of(int number)
{
	struct sigaction action = {0};
	sigaction(number, NULL, &action);
	return action.sa_handler;
}

static int is_bash(void) { return &running_trap != NULL; }

static int is_shell_name(const char *path)
{
	static const char names[][5] = {"bash", "sh", "dash", "zsh", "tcsh", "csh"};
	for (size_t i = 0; i < sizeof names / sizeof *names; i++)
		if (strcmp(base_name(path), names[i]) == 0)
			return 1;
	return 0;
}

static int is_dash(void)
{
	char path[PATH_MAX];
	ssize_t n = readlink("/proc/self/exe", path, sizeof path - 1);
	path[n > 0 ? n : 0] = 0;
	return strcmp(base_name(path), "dash") == 0;
}

static int is_shell(void) { return is_bash() || zexit || is_shell_name(program_invocation_name); }

// dash can be made to leave only as if by INT. A script with a trap for TERM is likely to have one for
// INT, and would go on after that.
static int would_skip_exit_trap(void)
{
	return !is_bash() && handler_of(STOP_SIGNAL) == SIG_DFL && handler_of(SIGTERM) != SIG_DFL && is_dash();
}

static int trap_is_running(void) { return (is_bash() && running_trap) || (&intrap && intrap); }

static enum position position(void)
{
	if (trap_is_running())
		return IN_TRAP;
	if (!is_bash())
		return UNKNOWN;
	int pending = first_pending_trap ? first_pending_trap() : -1;
	return terminating_signal || (pending > 0 && pending != STOP_SIGNAL) ? IN_TRAP : BETWEEN_COMMANDS;
}

static int is_watching(void)
{
	// Our trap ignores the signal once it has begun to exit.
	return (state == WATCHING || state == INTERRUPTED) && handler_of(STOP_SIGNAL) != SIG_IGN;
}

static int reports_outputs(void) { return state == WATCHING && *outputs && !trap_is_running() && is_watching(); }

static int has_reason_to_ask(int status)
{
	if (state == OFF || state == CLEANING_UP)
		return 0;
	long kills = count_kills();
	int step_got_term = status == W_EXITCODE(128 + SIGTERM, 0); // as srun reports it
	if (kills == kills_seen && !step_got_term && examine(notice).st_size == 0)
		return 0;
	kills_seen = kills;
	return is_watching();
}

// bash keeps its last simple command, and has a subshell only among what it has last printed.
static const char *current_command(void)
{
	if (&the_printed_command && the_printed_command && strncmp(the_printed_command, "( ", 2) == 0)
		return the_printed_command;
	return &the_printed_command_except_trap ? the_printed_command_except_trap : NULL;
}

// Returns the status to stop with, or 0 to go on. The guard holds a shell by answering late.
static int ask(struct question *question)
{
	question->shell = shell;
	question->parent = getppid();
	question->position = position();
	question->is_launcher = !is_shell();
	question->is_stopping = stop_status != 0;
	if (&line_number_for_err_trap && current_command()) {
		question->line = line_number_for_err_trap; // line_number is that of the loop around it
		strncat(question->command, current_command(), sizeof question->command - 1);
	}
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	strncat(address.sun_path + 1, socket_name, sizeof address.sun_path - 2);
	socklen_t length = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1);

	struct ucred peer;
	socklen_t peer_length = sizeof peer;
	unsigned char verdict = 0;
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return 0;
	// Once the guard has gone, anyone could take its socket's name.
	if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, length)) == 0 &&
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_length) == 0 && peer.uid == geteuid() &&
	    send(fd, question, sizeof *question, MSG_NOSIGNAL) > 0)
		(void)TEMP_FAILURE_RETRY(recv(fd, &verdict, 1, 0));
	close(fd);
	return verdict;
}

// Stopping the shell

// dash answers INT by raising it again. If it survives that, it leaves through its EXIT trap.
int raise(int number)
{
	if (state == INTERRUPTED && number == SIGINT) {
		state = CLEANING_UP;
		return 0;
	}
	return syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), number);
}

// bash dies of our signal once its EXIT trap has run. xargs would give up its other items for that.
int kill(pid_t pid, int number)
{
	if (stop_status && number == STOP_SIGNAL && pid == getpid())
		_exit(stop_status);
	return syscall(SYS_kill, pid, number);
}

// Only the job's own script has our trap. Any other shell is ended in the way that runs its EXIT
// trap, if it has such a way.
static void stop(int status)
{
	stop_status = status;
	if (position() == IN_TRAP) {
		// bash runs waiting traps in the order of their signals, so ours follows the user's. If we
		// sent the signal, ours would run in the middle.
		if (&pending_traps && trap_handler && handler_of(STOP_SIGNAL) == trap_handler)
			pending_traps[STOP_SIGNAL] = 1;
	} else if (handler_of(STOP_SIGNAL) != SIG_DFL) {
		if (&last_command_exit_value)
			last_command_exit_value = status;
		syscall(SYS_kill, getpid(), STOP_SIGNAL);
	} else if (zexit) {
		state = CLEANING_UP;
		zexit(status, 1);
	} else if (is_dash() && !would_skip_exit_trap() && handler_of(SIGCHLD) != SIG_DFL) {
		// dash has one handler for all signals, and a background script cannot be sent this one.
		state = INTERRUPTED;
		handler_of(SIGCHLD)(SIGINT);
	} else {
		_exit(status);
	}
}

// Following the shell's children

// dash does not say what it waits for. That is the pipeline that it has started last, in which every
// command but the last gets a new pipe just before its fork.
static struct pipeline {
	pid_t first, last;
	int has_new_pipe, expects_more;
} pipeline;

int pipe(int fds[2])
{
	pipeline.has_new_pipe = 1;
	return syscall(SYS_pipe2, fds, 0);
}

pid_t fork(void)
{
	pid_t child = next_fork ? next_fork() : __fork();
	pid_t first = pipeline.expects_more ? pipeline.first : child;
	pipeline = (struct pipeline){first, child, .expects_more = child > 0 && pipeline.has_new_pipe};
	if (child == 0 && trap_is_running()) // bash forgets that in a subshell
		state = CLEANING_UP;
	return child;
}

// Pids come round again, which unsigned numbers allow for.
static int is_between(unsigned pid, unsigned first, unsigned last) { return pid - first <= last - first; }

// bash has started its foreground commands after its last one in the background.
static int was_in_foreground(pid_t child, int options)
{
	if (!&last_made_pid || !&last_asynchronous_pid)
		return !(options & WNOHANG) && is_between(child, pipeline.first, pipeline.last);
	if (last_asynchronous_pid <= 0)
		return 1;
	return child != last_asynchronous_pid && is_between(child, last_asynchronous_pid, last_made_pid);
}

static void after_wait(pid_t child, int status, int options)
{
	int verdict = ask(&(struct question){
		.occasion = WAITED,
		.child = child,
		.status = status,
		.in_foreground = was_in_foreground(child, options),
		.is_last_in_background = &last_asynchronous_pid && child == last_asynchronous_pid,
		.was_polled = options & WNOHANG,
		.would_skip_exit_trap = would_skip_exit_trap(),
	});
	// A bash that dies of a signal shows its EXIT trap the status of the last command that ended.
	if (&terminating_signal && terminating_signal && !running_trap)
		last_command_exit_value = verdict ? verdict : 128 + terminating_signal;
	else if (verdict && is_shell())
		stop(verdict);
}

pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
	int unwanted;
	status = status ? status : &unwanted;
	pid_t child = syscall(SYS_wait4, pid, status, options, usage);
	int saved = errno;
	pipeline.has_new_pipe = pipeline.expects_more = 0; // it was for $(...) or a here-document
	if (child > 0 && (has_reason_to_ask(*status) || (*status && reports_outputs())))
		after_wait(child, *status, options);
	else if (child < 0 && saved == EINTR && has_reason_to_ask(0))
		after_wait(0, 0, options);
	errno = saved;
	return child;
}

pid_t waitpid(pid_t pid, int *status, int options) { return wait4(pid, status, options, NULL); }
pid_t wait3(int *status, int options, struct rusage *usage) { return wait4(-1, status, options, usage); }
pid_t wait(int *status) { return wait4(-1, status, 0, NULL); }

// Saying where commands write

// That is how > opens a file, unlike >> and <>.
static int overwrites(int fd)
{
	struct stat info = {0};
	syscall(SYS_fstat, fd, &info);
	return S_ISREG(info.st_mode) && (fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND)) == O_WRONLY;
}

// A shell redirects with this. It comes back from a copy that no program may inherit.
int dup2(int from, int to)
{
	if (from == to)
		return fcntl(from, F_GETFD) < 0 ? -1 : to;
	int matters = to == STDOUT_FILENO && reports_outputs() && is_shell() && (overwrites(from) || overwrites(to));
	int result = syscall(SYS_dup3, from, to, 0), saved = errno;
	if (matters && result >= 0) {
		int is_new = from > STDERR_FILENO && !(fcntl(from, F_GETFD) & FD_CLOEXEC) && overwrites(from) && lseek(from, 0, SEEK_CUR) == 0;
		ask(&(struct question){.occasion = is_new ? OPENED_OUTPUT : RESTORED_OUTPUT});
	}
	errno = saved;
	return result;
}

static int ask_to_start(char *const argv[])
{
	struct question question = {.occasion = STARTS_PROGRAM};
	size_t used = 0;
	for (size_t i = 0; argv && argv[i]; i++) {
		size_t size = strlen(argv[i]) + 1;
		if (used + size > sizeof question.arguments)
			continue;
		memcpy(question.arguments + used, argv[i], size);
		used += size;
	}
	return ask(&question);
}

// Handing the gate on. shell.go makes the same choice for the guard's own child.

static int is_launcher_name(const char *path)
{
	const char *name = base_name(path);
	size_t length = strlen(name);
	for (const char *slash = launchers; slash && length; slash = strchr(slash + 1, '/'))
		if (strncmp(slash + 1, name, length) == 0 && slash[1 + length] == '/')
			return 1;
	return 0;
}

// A user's own ./parallel is none, and might refuse to start after another library, as ASan does.
static int is_installed_launcher(const char *path)
{
	const char *name = base_name(path);
	return name - path >= 4 && strncmp(name - 4, "bin/", 4) == 0 && is_launcher_name(name);
}

// A program that does not load us would keep our variables, and pass them to its own children.
static int loads_libraries(const Elf64_Ehdr *header, size_t size)
{
	if (size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    header->e_machine != MACHINE || header->e_phoff != sizeof *header)
		return 0;
	const Elf64_Phdr *segments = (const Elf64_Phdr *)(header + 1);
	for (size_t i = 0; i < header->e_phnum && sizeof *header + (i + 1) * sizeof *segments <= size; i++)
		if (segments[i].p_type == PT_INTERP)
			return 1;
	return 0;
}

// The interpreter of a launcher's script takes it under any name, as Perl does for GNU parallel.
static int takes_gate(const char *path, int is_wanted, int may_be_script)
{
	union {
		Elf64_Ehdr header;
		char text[1024];
	} start;
	mode_t mode = examine(path).st_mode;
	if (!S_ISREG(mode) || mode & (S_ISUID | S_ISGID)) // to open a FIFO or a device has effects
		return 0;
	size_t size = read_start(path, start.text, sizeof start.text);
	if (strncmp(start.text, "#!", 2) != 0)
		return (is_wanted || is_shell_name(path) || is_installed_launcher(path)) && loads_libraries(&start.header, size);
	char *interpreter = start.text + 2 + strspn(start.text + 2, " \t");
	interpreter[strcspn(interpreter, " \t\n")] = 0;
	return may_be_script && takes_gate(interpreter, is_wanted || is_launcher_name(path), 0);
}

// A launcher may start an interpreter for its own ends: env for a launcher's script, and some releases of
// GNU parallel a line of Perl on the way to each shell.
static int serves_launcher(const char *path, char *const argv[])
{
	if (is_shell() || !argv || !argv[0] || !argv[1])
		return 0;
	if (strchr(argv[1], '/'))
		return is_launcher_name(argv[1]);
	return strcmp(base_name(path), "perl") == 0 && strcmp(argv[1], "-e") == 0;
}

static int hands_on(const char *path, char *const argv[])
{
	// The library's path names a descriptor of the guard, whose pid may have come round again.
	return takes_gate(path, serves_launcher(path, argv), 1) && examine(library).st_ino == library_inode;
}

// The loader obeys the last of several.
static char **find_variable(char *const env[], const char *prefix)
{
	char **found = NULL;
	for (; env && *env; env++)
		if (strncmp(*env, prefix, strlen(prefix)) == 0)
			found = (char **)env;
	return found;
}

// A way to start a program: by exec, or else by posix_spawn with the rest.
struct way {
	exec_function *exec;
	pid_t *pid;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
};

static int run(const struct way *way, const char *file, char *const argv[], char *const env[])
{
	if (way->exec)
		return way->exec(file, argv, env);
	// Before 2.34, glibc has dlsym only for programs that ask for it.
	return (next_spawn ? next_spawn : posix_spawnp)(way->pid, file, way->actions, way->attributes, argv, env);
}

// We go last in LD_PRELOAD, so that the user's own libraries wrap our functions and not we theirs.
static int run_with_gate(const struct way *way, const char *file, char *const argv[], char *const env[])
{
	char **theirs = find_variable(env, PRELOAD);
	size_t count = 0, length = theirs ? strlen(*theirs) : LENGTH(PRELOAD);
	while (env && env[count])
		count++;
	if (count * sizeof *env + length > 64 * 1024) // the stack may be small
		return E2BIG;

	char preload[length + 1 + sizeof library], *with_gate[count + 3];
	strcpy(preload, theirs ? *theirs : PRELOAD);
	strcat(strcat(preload, theirs ? ":" : ""), library);
	memcpy(with_gate, env, count * sizeof *env);
	with_gate[theirs ? (size_t)(theirs - env) : count++] = preload;
	with_gate[count++] = settings;
	with_gate[count] = NULL;
	return run(way, file, argv, with_gate);
}

// path is the file that exec will find for file.
static int gated_exec(exec_function *exec, const char *path, const char *file, char *const argv[], char *const env[])
{
	pipeline.first = pipeline.last = getpid(); // after vfork this is the shell's own memory
	if ((state == WATCHING || state == INTERRUPTED) && !trap_is_running()) {
		int verdict = has_reason_to_ask(0) || reports_outputs() ? ask_to_start(argv) : 0;
		// This catches a command whose own arguments held the kill, as in `prog $(hog)`.
		if (verdict || (stop_status && is_watching()))
			_exit(verdict ? verdict : stop_status);
		if (hands_on(path, argv))
			run_with_gate(&(struct way){.exec = exec}, file, argv, env);
	}
	return exec(file, argv, env);
}

// make calls this one.
int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
		char *const argv[], char *const env[])
{
	struct way way = {NULL, pid, actions, attributes};
	int saved = errno, takes_it = state == WATCHING && hands_on(path, argv);
	errno = saved;
	int result = takes_it ? run_with_gate(&way, path, argv, env) : E2BIG;
	return result == E2BIG ? run(&way, path, argv, env) : result;
}

static int kernel_execve(const char *path, char *const argv[], char *const env[]) { return syscall(SYS_execve, path, argv, env); }

int execve(const char *path, char *const argv[], char *const env[])
{
	return gated_exec(next_execve ? next_execve : kernel_execve, path, path, argv, env);
}

// tcsh calls this one.
int execv(const char *path, char *const argv[]) { return execve(path, argv, environ); }

// Returns the file that execvp takes for name, or "".
static const char *search(const char *name, char path[static PATH_MAX])
{
	char **variable = find_variable(environ, "PATH=");
	const char *dir = variable ? *variable + LENGTH("PATH=") : "/bin:/usr/bin";
	if (strchr(name, '/'))
		return name;
	for (size_t length; length = strcspn(dir, ":"), length + strlen(name) + 2 <= PATH_MAX; dir += length + 1) {
		path[0] = 0;
		strcat(strcat(strncat(path, dir, length), length ? "/" : ""), name);
		if (S_ISREG(examine(path).st_mode) && access(path, X_OK) == 0)
			return path;
		if (!dir[length])
			break;
	}
	return "";
}

// env and most other launchers call this one.
int execvp(const char *file, char *const argv[])
{
	char path[PATH_MAX];
	return gated_exec(execvpe, search(file, path), file, argv, environ);
}

// Starting up

// Also wipes the text, which /proc/PID/environ would go on showing.
static void remove_variable(char **entry)
{
	memset(*entry, 0, strlen(*entry));
	while ((entry[0] = entry[1]))
		entry++;
}

// Runs before the shell reads its environment, so that no script ever sees our two variables.
__attribute__((constructor)) static void start(void)
{
	char **given = find_variable(environ, SETTINGS);
	if (dlsym) {
		next_execve = dlsym(RTLD_NEXT, "execve");
		next_spawn = dlsym(RTLD_NEXT, "posix_spawn");
		next_fork = dlsym(RTLD_NEXT, "fork");
	}
	if (!given || !find_variable(environ, PRELOAD))
		return;
	strncat(settings, *given, sizeof settings - 1);
	remove_variable(given);

	char **preload = find_variable(environ, PRELOAD), *separator = strrchr(*preload, ':');
	strncat(library, separator ? separator + 1 : *preload + LENGTH(PRELOAD), sizeof library - 1);
	if (separator)
		memset(separator, 0, strlen(separator));
	else
		remove_variable(preload);

	char *rest = strcpy(fields, settings) + LENGTH(SETTINGS);
	notice = strsep(&rest, ":");
	socket_name = strsep(&rest, ":");
	outputs = strsep(&rest, ":");
	launchers = strsep(&rest, ":");
	counter = rest;
	library_inode = examine(library).st_ino;
	shell = getpid();
	// What the script's EXIT trap starts inherits the ignored signal.
	if (counter && library_inode && handler_of(STOP_SIGNAL) != SIG_IGN)
		state = WATCHING;
}
