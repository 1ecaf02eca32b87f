/* The providers, by the names that --launcher takes. Each is defined as fc_NAME_provider. */
#ifndef FC_PROVIDERS_TABLE_H
#define FC_PROVIDERS_TABLE_H

#define FC_PROVIDERS(X)                                                                            \
    X(local)                                                                                       \
    X(srun)                                                                                        \
    X(sbatch)                                                                                      \
    X(mpi)

/* The names, with a | between each two. */
#define FC_BAR_AND_NAME(name) "|" #name
#define FC_PROVIDER_NAMES (&FC_PROVIDERS(FC_BAR_AND_NAME)[1])

#endif
