// A library for LD_PRELOAD that hides AVX-512 from CPUID, to compare on AVX2 where the CPU has more. XLA's flag
// --xla_cpu_max_isa holds only the code that it generates: its library of products asks the CPU for itself.
// Linux makes CPUID fault, if the CPU has `cpuid_fault`, and the handler answers in its place.
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { EXTENDED_FEATURES = 7 };

static long allow_cpuid(int allows) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allows); }

static void answer(int number, siginfo_t *fault, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const void *instruction = (const void *)registers[REG_RIP]; // NOLINT(performance-no-int-to-ptr)
  if (fault->si_code != SI_KERNEL || memcmp(instruction, "\x0f\xa2", 2) != 0) {
    signal(number, SIG_DFL); // A real fault, which now happens again.
    return;
  }
  unsigned leaf = (unsigned)registers[REG_RAX], subleaf = (unsigned)registers[REG_RCX], a, b, c, d;
  allow_cpuid(1);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  allow_cpuid(0);
  if (leaf == EXTENDED_FEATURES && subleaf == 0) {
    b &= ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512IFMA | bit_AVX512CD | bit_AVX512BW | (unsigned)bit_AVX512VL);
    c &= ~(bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI | bit_AVX512BITALG | bit_AVX512VPOPCNTDQ);
  }
  registers[REG_RAX] = a;
  registers[REG_RBX] = b;
  registers[REG_RCX] = c;
  registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void hide(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
  if (allow_cpuid(0) == 0) return;
  perror("hide_avx512: CPUID cannot be made to fault");
  _exit(1);
}
