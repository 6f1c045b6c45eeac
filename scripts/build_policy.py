"""Lints and tests the Rego, and compiles it to the wasm that ships. With --check, fails if that file is stale."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WASM = ROOT / "gateway/tiergate/policy/policy.wasm"
# The compiler's output differs from one version to the next.
OPA_VERSION = "1.17.0"


def run(*command: str) -> str:
    quiet = {**os.environ, "REGAL_DISABLE_VERSION_CHECK": "1"}
    done = subprocess.run(command, cwd=ROOT, env=quiet, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def build() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        bundle = f"{folder}/bundle.tar.gz"
        run("opa", "build", "--target=wasm", "--ignore=*_test.rego", f"--output={bundle}", "policies")
        with tarfile.open(bundle) as archive:
            member = archive.extractfile("/policy.wasm")
            return member.read() if member else sys.exit("OPA's bundle holds no wasm.")


def main() -> None:
    if missing := [program for program in ("opa", "regal") if not shutil.which(program)]:
        sys.exit(f"Install {' and '.join(missing)} first: see CONTRIBUTING.md.")
    if f"Version: {OPA_VERSION}" not in run("opa", "version").splitlines():
        sys.exit(f"The wasm is built with OPA {OPA_VERSION}.")
    run("opa", "check", "--strict", "policies")
    run("opa", "test", "policies")
    run("regal", "lint", "policies")
    wasm = build()
    if "--check" not in sys.argv:
        WASM.write_bytes(wasm)
    elif wasm != WASM.read_bytes():
        sys.exit(f"{WASM.relative_to(ROOT)} is stale. Run `make policy`, and commit it.")


if __name__ == "__main__":
    main()
