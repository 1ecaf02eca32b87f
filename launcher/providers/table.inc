/* The providers, by the names that --launcher takes. Each is defined as fc_NAME_provider. */
FC_PROVIDER(local)
FC_PROVIDER(srun)
FC_PROVIDER(sbatch)
FC_PROVIDER(mpi)
