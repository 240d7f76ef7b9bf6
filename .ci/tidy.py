"""Runs clang-tidy on every C, C++ and CUDA source of a build, or on those named: tidy.py BUILD [SOURCE...]

A source that was clean is not checked again until it, our headers in it, its flags or the checks change.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# In libstdc++ 12, stable_sort calls a function that the same library deprecates.
LANGUAGE = ["-std=c++20", "-Wno-deprecated-declarations"]
CLEAN = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "conestream/tidy")
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)
INCLUDE_FOLDERS = [ROOT, ROOT / "library/include", ROOT / "sender/include"]
# A heap that grows in large steps and huge pages saves clang-tidy many page faults.
MALLOC = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864:glibc.malloc.mmap_threshold=33554432"


def clang_flags(entry: dict[str, str]) -> list[str]:
    """Keeps what shapes the parse. Clang does not know the rest of nvcc's flags, and the compilers do the warning."""
    compiler, *words = shlex.split(entry["command"])
    flags: list[str] = []
    remaining = iter(words)
    for word in remaining:
        if word == "--options-file":
            options = Path(entry["directory"], next(remaining)).read_text()
            flags += clang_flags(entry | {"command": f"{compiler} {options}", "file": ""})
        elif word == "-isystem":
            flags += [word, next(remaining)]
        elif word.startswith("-isystem="):
            flags += word.split("=", 1)
        elif word.startswith(("-I", "-D")):
            flags.append(word)
    if entry["file"].endswith(".cu"):
        toolkit = Path(compiler).resolve().parent.parent
        flags += ["-xcuda", "--cuda-host-only", f"--cuda-path={toolkit}", "-Wno-unknown-cuda-version"]
        flags += ["-isystem", f"{toolkit}/include/cccl"]
    return flags


def precompiled_header(entry: dict[str, str]) -> str | None:
    words = shlex.split(entry["command"])
    return words[words.index("-include") + 1] if "-include" in words else None


def precompile(entry: dict[str, str]) -> None:
    """Clang cannot read what GCC made of the build's precompiled headers, so it makes its own."""
    header = precompiled_header(entry)
    options = ["-xc++-header", "-fpch-instantiate-templates", "-w", *LANGUAGE, *clang_flags(entry)]
    subprocess.run(["clang++-22", *options, f"{header}", "-o", f"{header}.tidy"], check=True)


@cache
def our_includes(path: Path) -> list[Path]:
    names = INCLUDE.findall(path.read_text(encoding="utf-8"))
    candidates = (folder / name for name in names for folder in [path.parent, *INCLUDE_FOLDERS])
    return [candidate for candidate in candidates if candidate.is_file()]


@cache
def tidy_version() -> str:
    return subprocess.run(["clang-tidy-22", "--version"], capture_output=True, text=True, check=True).stdout


def mark_of(entry: dict[str, str]) -> Path:
    """The file that says that this source was clean. It is the same for every checkout and build folder."""
    inputs = [Path(entry["file"]), ROOT / ".clang-tidy", ROOT / "sender/.clang-tidy", Path(__file__)]
    for path in inputs:
        inputs += [header for header in our_includes(path) if header not in inputs]
    flags = " ".join([entry["file"], *clang_flags(entry)]).replace(str(ROOT), "")
    parts = [tidy_version(), flags, *(path.read_text(encoding="utf-8") for path in inputs)]
    return CLEAN / hashlib.sha256("\0".join(parts).encode()).hexdigest()


def is_tidy(entry: dict[str, str]) -> bool:
    language = ["-std=c11"] if entry["file"].endswith(".c") else list(LANGUAGE)
    if header := precompiled_header(entry):
        language += ["-include-pch", f"{header}.tidy"]
    mark = mark_of(entry)
    command = ["clang-tidy-22", "--quiet", entry["file"], "--", *language, *clang_flags(entry)]
    environment = os.environ | {"GLIBC_TUNABLES": MALLOC}
    done = subprocess.run(command, cwd=entry["directory"], env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
        return False
    mark.touch()
    return True


def main(build: str, *named: str) -> int:
    folder, wanted = Path(build).resolve(), {Path(name).resolve() for name in named}
    entries = {
        Path(entry["file"]).resolve(): entry for entry in json.loads((folder / "compile_commands.json").read_text())
    }
    if unknown := wanted - entries.keys():
        sys.exit(f"not in {build}: {', '.join(map(str, unknown))}")
    sources = wanted or {path for path in entries if path.is_relative_to(ROOT) and not path.is_relative_to(folder)}
    unchecked = [entries[path] for path in sorted(sources) if not mark_of(entries[path]).exists()]
    CLEAN.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        headers = {header for entry in unchecked if (header := precompiled_header(entry))}
        list(pool.map(precompile, (entries[Path(f"{header}.cxx").resolve()] for header in headers)))
        passed = list(pool.map(is_tidy, unchecked))
    print(f"clang-tidy: {len(sources) - passed.count(False)} of {len(sources)} sources are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
