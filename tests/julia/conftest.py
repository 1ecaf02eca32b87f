"""Julia, with the package installed once for the whole run in the way that a user installs it."""

import os
import shutil
from pathlib import Path

import pytest

from support import BUILD, ROOT, require
from support.commands import Machine, clean_environment

SCRIPTS = Path(__file__).parent / "scripts"
INSTALL = 'using Pkg; Pkg.add(url=ARGS[1], subdir="bindings/julia"); using Farcall'
EMPTY_REGISTRY = 'name = "Empty"\nuuid = "6d0f1f0e-58a1-4c53-9d0a-3f6c1b7e2a10"\n[packages]\n'


class Julia:
    def __init__(self, program, folder):
        self.folder = folder
        # Without optimisation, since nearly all of these tests' time goes to compiling.
        self.command = [program, "-O0", "--startup-file=no", f"--project={folder / 'project'}"]
        # Julia's own depot has its standard library compiled, and the user's is left out.
        depots = [folder / "depot", program.parents[1] / "share/julia"]
        self.env = {name: None for name in os.environ if name.startswith("JULIA_")} | {
            "JULIA_DEPOT_PATH": ":".join(map(str, depots)),
            "JULIA_LOAD_PATH": f"@:@stdlib:{ROOT / 'bindings/julia/test/packages'}",
            "JULIA_PKG_SERVER": "",
            "OPENBLAS_NUM_THREADS": 1,
            "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
        }

    def script(self, name, *args):
        return [*self.command, SCRIPTS / name, *args]

    def install(self):
        """From a git URL, with no Farcall on PATH. With any registry, Pkg fetches none."""
        repository = self.folder / "repository"
        shutil.copytree(ROOT / "bindings/julia", repository / "bindings/julia")
        registry = self.folder / "depot/registries/Empty"
        registry.mkdir(parents=True)
        (registry / "Registry.toml").write_text(EMPTY_REGISTRY)
        machine = Machine(clean_environment())
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "-C", repository]
        for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "The package"]):
            machine.output([*git, *words])
        env = self.env | {"PATH": os.defpath}
        try:
            command = [*self.command, "-e", INSTALL, repository.as_uri()]
            machine.output(command, env=env, cwd=self.folder, timeout=500)
        finally:
            machine.end_commands()
        shutil.rmtree(repository)


@pytest.fixture(scope="session")
def julia(tmp_path_factory):
    program = Path(os.environ.get("FARCALL_TEST_JULIA", BUILD / "julia/bin/julia")).resolve()
    require(program.exists(), "needs Julia, which `scripts/setup julia` installs")
    julia = Julia(program, tmp_path_factory.mktemp("julia"))
    julia.install()
    return julia
