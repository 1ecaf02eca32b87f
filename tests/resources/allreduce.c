/* Adds up the ranks' numbers, and prints the sum with what this rank was given. With arguments, it
 * then becomes that command, so that a test can look at the rank's surroundings. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, size, sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int own = rank + 1;
    MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    printf("rank %d of %d: %d\n", rank, size, sum);
    fflush(stdout);
    if (argc > 1)
        execvp(argv[1], argv + 1);
    return argc > 1;
}
