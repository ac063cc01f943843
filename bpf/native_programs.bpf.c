/*
 * The same programs without any runtime's code, for hosts that need none. The verifier takes time
 * even over what it finds to be dead.
 */
#define HAS_RUNTIME_CODE 0

#include "bpf/programs.bpf.c" /* NOLINT(bugprone-suspicious-include): it is built twice */
