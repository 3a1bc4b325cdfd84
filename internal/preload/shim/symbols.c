// Finds the MPI that the program has loaded, and refuses one with another ABI.
#include "shim.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT(x) #x
#define NUMBER(x) TEXT(x)

enum abi { UNKNOWN_ABI, OPEN_MPI_ABI, MPICH_ABI, STANDARD_ABI };

#if defined(MPI_ABI_VERSION)
#define OWN_ABI STANDARD_ABI
#define BUILT_FOR "the standard ABI of MPI " NUMBER(MPI_VERSION)
#elif defined(OPEN_MPI)
#define OWN_ABI OPEN_MPI_ABI
#define BUILT_FOR "Open MPI " NUMBER(OMPI_MAJOR_VERSION) "." NUMBER(OMPI_MINOR_VERSION) "." NUMBER(OMPI_RELEASE_VERSION)
#elif defined(MPICH_VERSION)
#define OWN_ABI MPICH_ABI
#define BUILT_FOR "MPICH " MPICH_VERSION
#else
#error "tutti serves Open MPI, MPICH, and MPIs that have MPICH's ABI"
#endif

struct mpi mpi;

// A libmpi that was loaded with RTLD_LOCAL, as by Python, is out of RTLD_NEXT's reach.
static void *local_library;

void *find_function(const char *name) {
  void *found = dlsym(RTLD_NEXT, name);
  return found || !local_library ? found : dlsym(local_library, name);
}

// The program's own copy of a variable comes first, since libmpi uses that too.
void *find_variable(const char *name) {
  void *found = dlsym(RTLD_DEFAULT, name);
  return found ? found : find_function(name);
}

static void find_local_library(void) {
  for (struct link_map *object = _r_debug.r_map; object && !local_library; object = object->l_next) {
    void *library = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (library && dlsym(library, "PMPI_Get_library_version")) local_library = library;
    else if (library) dlclose(library);
  }
}

static enum abi identify(char *version) {
  int (*get_version)(char *, int *) = find_function("PMPI_Get_library_version"), length;
  int (*get_abi)(int *, int *) = find_function("PMPI_Abi_get_version"), major = -1, minor;
  if (!get_version || get_version(version, &length) != 0) return UNKNOWN_ABI;
  if (get_abi && get_abi(&major, &minor) == 0 && major > 0 && !find_variable("MPIR_Dup_fn")) return STANDARD_ABI;
  if (find_variable("ompi_mpi_comm_world")) return OPEN_MPI_ABI;
  return strstr(version, "MPICH") || strstr(version, "Intel") || find_variable("MPIR_Dup_fn") ? MPICH_ABI : UNKNOWN_ABI;
}

static void check_abi(void) {
  static char version[1 << 16] = "an MPI that does not say what it is";
  mpi.version = version;
  if (identify(version) == OWN_ABI) return;
  version[strcspn(version, ",\n")] = '\0';
  for (char *tab; (tab = strchr(version, '\t'));) *tab = ' ';
  fprintf(stderr, "tutti: this library was built for %s, but the program runs on %s; "
                  "build one for that with `tutti preload --mpi MPICC`\n", BUILT_FOR, version);
  exit(1);
}

static int note_code(struct dl_phdr_info *object, size_t size, void *function) {
  (void)size;
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
    uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && (uintptr_t)function - start < segment->p_memsz) {
      mpi.code = start;
      mpi.code_bytes = segment->p_memsz;
      return 1;
    }
  }
  return 0;
}

static void bind_once(void) {
  if (!find_function("PMPI_Get_library_version")) find_local_library();
  check_abi();
#define BIND(name) mpi.name = find_function("PMPI_" #name);
  MPI_FUNCTIONS(BIND)
#if MPI_VERSION >= 4
  BIND(Type_get_envelope_c)
#endif
  mpi.world = MPI_COMM_WORLD;
  mpi.null_comm = MPI_COMM_NULL;
  mpi.byte = MPI_BYTE;
  mpi.packed = MPI_PACKED;
  mpi.integer = MPI_INT;
  dl_iterate_phdr(note_code, find_function("PMPI_Get_library_version"));
  bind_collectives();
}

void bind_mpi(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, bind_once);
}
