/* Loads for the benchmarks that a scripting language would blur. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void nothing(int sig) { (void)sig; }

int main(int argc, char **argv)
{
	int count = argc > 2 ? atoi(argv[2]) : 0;

	if (!strcmp(argv[1], "orphans")) { /* leaves that many to its guard */
		for (int i = 0; i < count; i += 100) {
			if (!fork()) {
				for (int j = 0; j < 100 && fork(); j++)
					;
				_exit(0);
			}
			wait(NULL);
		}
	} else if (!strcmp(argv[1], "tree")) { /* that many processes that ignore TERM */
		signal(SIGTERM, SIG_IGN);
		for (int i = 0; i < count; i++)
			if (!fork())
				pause();
		puts("running");
		fflush(stdout);
		pause();
	} else if (!strcmp(argv[1], "echo")) { /* answers each USR1 to its parent with the time */
		signal(SIGUSR1, nothing);
		printf("%d\n", getppid());
		for (struct timespec now;;) {
			fflush(stdout);
			pause();
			clock_gettime(CLOCK_MONOTONIC, &now);
			printf("%ld%09ld\n", now.tv_sec, now.tv_nsec);
		}
	} else if (!strcmp(argv[1], "saver")) { /* ends at USR1 or TERM */
		signal(SIGUSR1, nothing);
		puts("running");
		fflush(stdout);
		pause();
		puts("saved");
	} else if (!strcmp(argv[1], "daemon") && !fork()) {
		pause();
	}
	return 0;
}
