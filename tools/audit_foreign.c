// Catches a process as it initializes a shared MPI library that is not Weft. The library's entry
// points are changed in its symbol table, before anything is bound to them. So a program that never
// calls them runs on, and no other library's binding is slowed down.

#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>

#include "tools/audit_base.h"

static char** process_variables;
static const char* reporter;  // weft-exec; null where a foreign MPI may run
static bool only_listing;
static const char* foreign_library;

__attribute__((constructor)) static void find_reporter(int argc, char** argv, char** variables) {
  (void)argc, (void)argv;
  process_variables = variables;
  for (; *variables != NULL; ++variables) {
    if (reporter == NULL) reporter = after(*variables, "WEFTRUN_FOREIGN_MPI=");
    only_listing |= after(*variables, WEFT_LIST_FOREIGN_MPI) != NULL;
  }
}

static void say(const char* words) {
  long length = 0;
  while (words[length] != '\0') ++length;
  system_call(SYS_write, 2, (long)words, length, 0);
}

// Stands in for MPI_Init. weft-exec can end the whole job, under any launcher.
static void report(void) {
  const char* const words[] = {reporter, WEFT_FOREIGN_MPI_OPTION, foreign_library, NULL};
  system_call(SYS_execve, (long)reporter, (long)words, (long)process_variables, 0);
  say("weft: this program's MPI is not Weft; rebuild it with weftcc\n");
  system_call(SYS_exit_group, 1, 0, 0, 0);
}

// A library's dynamic symbols, which have one of the two kinds of hash table.
struct Symbols {
  const ElfW(Sym) * table;
  const char* names;
  const uint32_t* gnu_hash;
  const uint32_t* hash;
};

static struct Symbols symbols_of(const struct link_map* library) {
  struct Symbols symbols = {0};
  for (const ElfW(Dyn)* entry = library->l_ld; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
    // The loader has added the base, unless the section is read-only.
    const ElfW(Addr) given = entry->d_un.d_ptr;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const void* address = (const void*)(given < library->l_addr ? given + library->l_addr : given);
    if (entry->d_tag == DT_SYMTAB) symbols.table = address;
    if (entry->d_tag == DT_STRTAB) symbols.names = address;
    if (entry->d_tag == DT_GNU_HASH) symbols.gnu_hash = address;
    if (entry->d_tag == DT_HASH) symbols.hash = address;
  }
  return symbols;
}

static bool is_named(const struct Symbols* symbols, uint32_t index, const char* name) {
  const char* rest = after(symbols->names + symbols->table[index].st_name, name);
  return rest != NULL && *rest == '\0';
}

// Looks through all symbols of the old kind of table, and through those that the GNU kind leaves
// out, which include the undefined ones.
static const ElfW(Sym) * find_unhashed(const struct Symbols* symbols, const char* name) {
  const uint32_t* header = symbols->gnu_hash != NULL ? symbols->gnu_hash : symbols->hash;
  for (uint32_t index = 0; header != NULL && index < header[1]; ++index) {
    if (is_named(symbols, index, name)) return &symbols->table[index];
  }
  return NULL;
}

static const ElfW(Sym) * find_hashed(const struct Symbols* symbols, const char* name) {
  uint32_t hash = 5381;
  for (const char* letter = name; *letter != '\0'; ++letter) hash = (hash * 33) + *letter;
  // Buckets, first hashed symbol, words of the Bloom filter, shift.
  const uint32_t* header = symbols->gnu_hash;
  if (header[0] == 0) return NULL;
  const uint32_t* buckets = header + 4 + (header[2] * (sizeof(ElfW(Addr)) / sizeof *header));
  const uint32_t* chain = buckets + header[0];
  for (uint32_t index = buckets[hash % header[0]]; index != 0; ++index) {
    if (is_named(symbols, index, name)) return &symbols->table[index];
    if ((chain[index - header[1]] & 1) != 0) break;
  }
  return NULL;
}

static const ElfW(Sym) * definition(const struct Symbols* symbols, const char* name) {
  const ElfW(Sym)* symbol =
      symbols->gnu_hash != NULL ? find_hashed(symbols, name) : find_unhashed(symbols, name);
  return symbol != NULL && symbol->st_shndx != SHN_UNDEF ? symbol : NULL;
}

static bool contains(const char* text, const char* word) {
  while (*text != '\0' && after(text, word) == NULL) ++text;
  return *text != '\0';
}

// A serial stub and a profiler define MPI_Init too. Unlike an MPI they have no PMPI_Init, and the
// profiler imports it or looks it up.
static bool is_foreign_mpi(const char* name, const struct Symbols* symbols) {
  if (definition(symbols, "MPI_Init") == NULL || definition(symbols, "weft_modex_send") != NULL)
    return false;
  // MPItrampoline passes each call on to a library that it opens, and that one is judged.
  static const char* const exempt[] = {"seq", "serial", "stub", "dummy", "trampoline"};
  for (size_t i = 0; i < sizeof exempt / sizeof *exempt; ++i) {
    if (contains(name, exempt[i])) return false;
  }
  if (definition(symbols, "PMPI_Init") != NULL) return true;
  if (find_unhashed(symbols, "PMPI_Init") != NULL || find_unhashed(symbols, "dlsym") != NULL)
    return false;
  return after(name, "libmpi.") != NULL || after(name, "libmpi_") != NULL ||
         after(name, "libmpich") != NULL;
}

// NOLINTNEXTLINE(readability-non-const-parameter,readability-inconsistent-declaration-parameter-name)
unsigned int la_objopen(struct link_map* library, Lmid_t space, uintptr_t* cookie) {
  (void)space, (void)cookie;
  if ((reporter == NULL && !only_listing) || *library->l_name == '\0') return 0;
  const struct Symbols symbols = symbols_of(library);
  if (!is_foreign_mpi(base_name(library->l_name), &symbols)) return 0;
  if (only_listing) {
    say(WEFT_FOREIGN_MPI_LINE);
    say(library->l_name);
    say("\n");
    return 0;
  }

  static char path[PATH_MAX];  // the loader frees its own copy at dlclose
  copy(path, library->l_name);
  foreign_library = path;
  // This way of writing needs no change to the protection of the table's pages.
  const long memory =
      system_call(SYS_openat, AT_FDCWD, (long)"/proc/self/mem", O_WRONLY | O_CLOEXEC, 0);
  const ElfW(Addr) value = (ElfW(Addr))report - library->l_addr;
  static const char* const entries[] = {"PMPI_Init", "PMPI_Init_thread", "PMPI_Session_init"};
  for (size_t i = 0; i < 2 * (sizeof entries / sizeof *entries); ++i) {
    const ElfW(Sym)* symbol = definition(&symbols, entries[i / 2] + (i % 2));  // also with no P
    if (symbol != NULL)
      system_call(SYS_pwrite64, memory, (long)&value, sizeof value, (long)&symbol->st_value);
  }
  system_call(SYS_close, memory, 0, 0, 0);
  return 0;
}

// A compiler may call this to clear a structure, even where there is no C library.
__attribute__((visibility("hidden"))) void* memset(void* to, int value, size_t size) {
  for (size_t at = 0; at < size; ++at) ((volatile char*)to)[at] = (char)value;
  return to;
}
