// A library for LD_PRELOAD that lists a program's functions in the order of their first calls. `build-trained` uses it.
//
// FUNCTIONS names a file with the address of each function, in hex. Each one's first byte becomes a breakpoint. When
// that is reached, its address is appended to the file FIRST_CALLS, and the byte is put back. It is for x86-64 only.
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { BREAKPOINT = 0xcc, PAGE = 4096, LARGEST_PROGRAM = 1 << 28 };

static unsigned char *program;
static unsigned char first_bytes[LARGEST_PROGRAM];
static int first_calls;

// The program itself is the first object of the list.
static int find_program(struct dl_phdr_info *object, size_t, void *) {
  program = (unsigned char *)object->dlpi_addr;
  return 1;
}

static void on_breakpoint(int, siginfo_t *, void *context) {
  greg_t *next_instruction = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  *next_instruction -= 1;
  unsigned long address = (unsigned char *)*next_instruction - program;
  program[address] = first_bytes[address];
  // Eight raw bytes, since a signal handler may not format text.
  if (write(first_calls, &address, sizeof address) < 0) abort();
}

static const char *setting(const char *name) {
  const char *value = getenv(name);
  if (!value) errx(2, "%s is not set", name);
  return value;
}

__attribute__((constructor)) static void set_breakpoints(void) {
  // The addresses are not those of the programs that this one starts.
  unsetenv("LD_PRELOAD");
  dl_iterate_phdr(find_program, NULL);
  first_calls = open(setting("FIRST_CALLS"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (first_calls < 0) err(2, "FIRST_CALLS");
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO}, NULL);

  FILE *functions = fopen(setting("FUNCTIONS"), "r");
  if (!functions) err(2, "FUNCTIONS");
  for (unsigned long address; fscanf(functions, "%lx", &address) == 1;) {
    if (address >= LARGEST_PROGRAM) errx(2, "the program is too large");
    if (program[address] == BREAKPOINT) continue;
    if (mprotect(program + address / PAGE * PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) < 0) err(2, "mprotect");
    first_bytes[address] = program[address];
    program[address] = BREAKPOINT;
  }
  fclose(functions);
}
