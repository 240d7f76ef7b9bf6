"""Runs clang-tidy on every C, C++ and CUDA source of a build, or on those named: tidy.py BUILD [SOURCE...]"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Debian's ITK has a generated header that rejects every compiler but GCC. These stand in for it.
ITK_UNDER_CLANG = ["-DITK_COMPILER_DETECTION_H", "-DITK_NOEXCEPT=noexcept", "-DITK_DEPRECATED_MSG(text)="]
# In libstdc++ 12, stable_sort calls a function that the same library deprecates.
LANGUAGE = ["-std=c++20", "-Wno-deprecated-declarations"]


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


def is_tidy(entry: dict[str, str]) -> bool:
    language = ["-std=c11"] if entry["file"].endswith(".c") else [*LANGUAGE, *ITK_UNDER_CLANG]
    command = ["clang-tidy-22", "--quiet", entry["file"], "--", *language, *clang_flags(entry)]
    done = subprocess.run(command, cwd=entry["directory"], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main(build: str, *named: str) -> int:
    folder, wanted = Path(build).resolve(), {Path(name).resolve() for name in named}
    entries = {
        Path(entry["file"]).resolve(): entry for entry in json.loads((folder / "compile_commands.json").read_text())
    }
    if unknown := wanted - entries.keys():
        sys.exit(f"not in {build}: {', '.join(map(str, unknown))}")
    sources = wanted or {path for path in entries if path.is_relative_to(ROOT) and not path.is_relative_to(folder)}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(is_tidy, (entries[path] for path in sorted(sources))))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} sources are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
