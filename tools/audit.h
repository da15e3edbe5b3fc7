#pragma once

// How the audit module's path ends. It lies beside the libraries that it redirects to.
#define WEFT_AUDIT_MODULE "/libweft_audit.so"

// The module runs weft-exec with this and a library's path, in place of that library's MPI_Init.
#define WEFT_FOREIGN_MPI_OPTION "--foreign-mpi"

// With the first in the environment, it only prints the second and that path as the library loads.
#define WEFT_LIST_FOREIGN_MPI "WEFTRUN_LIST_FOREIGN_MPI=1"
#define WEFT_FOREIGN_MPI_LINE "foreign MPI: "
