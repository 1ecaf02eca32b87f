# farcall-mpi is the only program that links libmpi, and the rest of Farcall works without it.
MPICC ?= mpicc
MPI_LIBS := $(shell PATH='$(PATH)' $(MPICC) --showme:link 2>/dev/null)
MPI_CFLAGS := $(patsubst -I%,-isystem %,$(shell PATH='$(PATH)' $(MPICC) --showme:compile 2>/dev/null))
MPI_OBJECT := $(BUILD)/obj/worker/mpi/main.o
WORKER_OBJECTS := $(filter-out $(MPI_OBJECT),$(WORKER_OBJECTS))

$(MPI_OBJECT): FILE_FLAGS = $(MPI_CFLAGS)

$(BUILD)/bin/farcall-mpi: $(MPI_OBJECT) $(call objects,proto/support/words.c proto/support/buffer.c)
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) $^ $(MPI_LIBS) -o $@

# Some systems have mpicc without its header.
HAVE_MPI := $(and $(MPI_LIBS),$(shell $(CC) $(MPI_CFLAGS) -E -include mpi.h -x c /dev/null \
                                      >/dev/null 2>&1 && echo yes))

.PHONY: note-missing-mpi
all: $(if $(HAVE_MPI),$(BUILD)/bin/farcall-mpi,note-missing-mpi)
note-missing-mpi:
	@echo "note: farcall-mpi is not built, because '$(MPICC)' is not Open MPI's compiler wrapper" \
	    "or lacks mpi.h. Only 'mpirun farcall' and 'srun --mpi=pmix farcall' need it." >&2
