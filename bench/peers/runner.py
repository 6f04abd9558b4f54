"""Starts weave-bench and the peers, each in a process of its own, on equal terms."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

MAX_WARMERS = 9  # each holds a workload's arrays, and on a GPU a context
CACHED_PEERS = ("torch.compile", "mlx.compile")  # these keep compiled code on disk


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


@dataclass
class Runner:
    device: str
    names: list[str]
    threads: int
    timeout: float  # seconds for one process

    @property
    def kind(self) -> str:
        return "cpu" if self.device == "cpu" else "gpu"

    def environment(self) -> dict[str, str]:
        env = dict(os.environ)
        for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "JAX_COMPILATION_CACHE_DIR", "JAX_PLATFORMS"):
            env.pop(name, None)
        for prefix in ("WEAVE", "OMP", "MKL", "OPENBLAS"):
            env[f"{prefix}_NUM_THREADS"] = str(self.threads)
        # glibc keeps its memory, or page faults would dominate the peers' times.
        env["MALLOC_MMAP_MAX_"] = "0"
        env["MALLOC_TRIM_THRESHOLD_"] = str(1 << 40)
        # JAX's first calls are cold, as Weave's are.
        env["JAX_ENABLE_COMPILATION_CACHE"] = "false"
        env["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        env["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # no pool of compilers starting up during the timing
        if self.kind == "cpu":
            env["JAX_PLATFORMS"] = "cpu"
            env["MALLOC_ARENA_MAX"] = "1"  # glibc returns the heaps of other threads whatever the threshold
            env["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"  # huge pages, as Weave's buffers have
        return env

    def _run(self, command: list[str], env: dict[str, str]) -> tuple[str, str | None]:
        """What a command printed, and why it failed if it did."""
        try:
            done = subprocess.run(
                command, env=env, capture_output=True, text=True, timeout=self.timeout, check=False
            )
        except subprocess.TimeoutExpired as expired:
            return os.fsdecode(expired.stdout or b""), f"stopped after {self.timeout:g} s"
        except OSError as error:
            return "", str(error)
        if done.returncode == 0:
            return done.stdout, None
        return done.stdout, last_line(done.stderr) or f"exit status {done.returncode}"

    def _run_worker(self, peer: str, mode: str, names: list[str]) -> tuple[str, str | None]:
        env = self.environment()
        search = [str(Path(__file__).resolve().parent.parent), env.get("PYTHONPATH")]
        env["PYTHONPATH"] = os.pathsep.join(filter(None, search))
        if peer == "jax.jit":
            env["CUDA_CACHE_DISABLE"] = "1"
            env["AMD_COMGR_CACHE"] = "0"
        if index := self.device.partition(":")[2]:  # the peers use the first card that they see
            variable = "CUDA_VISIBLE_DEVICES" if self.device.startswith("cuda") else "HIP_VISIBLE_DEVICES"
            env[variable] = env[variable].split(",")[int(index)] if variable in env else index
        return self._run([sys.executable, "-m", "peers.worker", peer, self.kind, mode, *names], env)

    def warm(self, peer: str) -> None:
        """Fills a peer's compile cache from several processes. A failure shows when the peer is timed."""
        count = min(self.threads, MAX_WARMERS, len(self.names))
        with ThreadPoolExecutor(count) as pool:
            for first in range(count):
                pool.submit(self._run_worker, peer, "warm", self.names[first::count])

    def peer(self, peer: str) -> Json:
        """A peer's version, its records by workload, and its error if the process failed."""
        output, error = self._run_worker(peer, "time", self.names)
        result: Json = {"workloads": {}, "error": error}
        for line in output.splitlines():
            if line.startswith('{"name"'):
                record = json.loads(line)
                result["workloads"][record.pop("name")] = record
            elif line.startswith('{"version"'):
                result.update(json.loads(line))
        return result

    def weave(self, program: Path, arguments: list[str]) -> Json:
        """weave-bench's JSON, with its error if it failed."""
        command = [str(program.absolute()), self.device, "--json", *arguments]
        output, error = self._run(command, self.environment())
        try:
            result: Json = json.loads(output)
        except json.JSONDecodeError:
            result = {}
        return {**result, "error": error}
