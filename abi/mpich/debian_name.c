/* libmpich.so.12 has no code. Unlike a symbolic link, it carries its own soname, so preloading it
   keeps Debian's library out of the process. */
int PMPI_Finalize(void);

/* So that every linker records the need for libmpi.so.12. */
__attribute__((used)) static int (*const needed)(void) = PMPI_Finalize;
