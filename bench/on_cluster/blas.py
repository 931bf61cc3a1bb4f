"""Puts PyPI's OpenBLAS under the system's ScaLAPACK and HPL, whose own BLAS may be old or unoptimised."""

import platform
import re
from importlib.metadata import files
from pathlib import Path

from on_cluster.network import output_of
from peers import OpenBLAS

JUMPS = {"x86_64": "jmp {}@PLT", "aarch64": "b {}"}


def build(folder: Path) -> Path:
    """A libblas and liblapack in `folder`, in which each standard name jumps to OpenBLAS's prefixed one."""
    if not (jump := JUMPS.get(platform.machine())):
        raise SystemExit(f"the peers run only on {' and '.join(JUMPS)}: use --no-peers")
    found = next(file for file in files(OpenBLAS.package) or [] if file.match(OpenBLAS.file_pattern))
    openblas = Path(found.locate())
    names = re.findall(rf" T {OpenBLAS.prefix}(\w+)", output_of(["nm", "-D", openblas]))
    source, library = folder / "blas.s", folder / "libblas.so.3"
    source.write_text(
        "".join(
            f".globl {name}\n.type {name}, %function\n{name}: {jump.format(OpenBLAS.prefix + name)}\n"
            for name in names
        )
    )
    linking = f"-Wl,-soname,{library.name},-rpath,{openblas.parent},-z,noexecstack"
    output_of(["cc", "-shared", source, openblas, linking, "-o", library])
    (folder / "liblapack.so.3").symlink_to(library)
    return library
