// What an instrumented pack tells its host when a tool exits. `src/profile.rs` reads it.
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
#define VALUE_PROF_KIND(name, value, description) name = value,
#include <profile/InstrProfData.inc>
};
typedef char *IntPtrT;
struct function {
#define INSTR_PROF_DATA(type, llvm_type, name, initializer) type name;
#include <profile/InstrProfData.inc>
};
extern struct function __start___llvm_prf_data[], __stop___llvm_prf_data[];
extern char __start___llvm_prf_names[], __stop___llvm_prf_names[];
#define EACH(it) for (struct function *it = __start___llvm_prf_data; it < __stop___llvm_prf_data; it++)

int __llvm_profile_runtime;

// How often each indirect call went to each function. Once it is half full, new pairs are dropped.
enum { CALLS = 1 << 17 };
static struct call { struct function *caller; uint32_t site, target; uint64_t count; } calls[CALLS];
static int pairs;

void __llvm_profile_instrument_target(uint64_t target, struct function *caller, uint32_t site) {
  for (uint32_t at = ((uintptr_t)caller + site * 31 + target * 8191) * 2654435761u >> 8;; at++) {
    struct call *call = &calls[at % CALLS];
    if (!call->count) {
      if (pairs == CALLS / 2) return;
      pairs++;
      *call = (struct call){caller, site, target, 0};
    }
    if (call->caller == caller && call->site == site && call->target == target) {
      call->count++;
      return;
    }
  }
}

void __llvm_profile_instrument_memop(uint64_t size, struct function *caller, uint32_t site) {}

static uint64_t *words;
static size_t length, capacity;

static void add(uint64_t word) {
  if (length == capacity) words = realloc(words, (capacity = 2 * capacity + 1024) * sizeof word);
  words[length++] = word;
}

static void add_counts(void) {
  uintptr_t last = 0;
  EACH(it) {
    uint64_t *counters = (uint64_t *)((char *)it + (intptr_t)it->CounterPtr), any = 0;
    if ((uintptr_t)it->FunctionPointer > last) last = (uintptr_t)it->FunctionPointer;
    for (uint32_t index = 0; index < it->NumCounters; index++) any |= counters[index];
    if (!any) continue;
    add('F'), add(it->NameRef), add(it->FuncHash);
    add(it->NumValueSites[IPVK_IndirectCallTarget]), add(it->NumCounters);
    for (uint32_t index = 0; index < it->NumCounters; index++) add(counters[index]);
    // Each object file that has an inline function brings a record of it, and they share counters.
    memset(counters, 0, it->NumCounters * sizeof *counters);
  }
  uint64_t *names = calloc(last + 1, sizeof *names);
  EACH(it) names[(uintptr_t)it->FunctionPointer] = it->NameRef;
  for (struct call *call = calls; call < calls + CALLS; call++) {
    if (!call->count) continue;
    add('C'), add(call->caller->NameRef), add(call->caller->FuncHash), add(call->site);
    add(call->target <= last ? names[call->target] : 0), add(call->count);
  }
}

__attribute__((destructor(101))) static void report(void) {
  int listener = open("/dev/listener", O_WRONLY);
  if (listener < 0) return;
  if (getenv("REPRO_PROFILE_NAMES")) {
    write(listener, __start___llvm_prf_names, __stop___llvm_prf_names - __start___llvm_prf_names);
  } else {
    add_counts();
    write(listener, words, length * sizeof *words);
  }
}
