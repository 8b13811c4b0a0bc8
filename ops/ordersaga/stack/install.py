"""Installs the servers into a user cache: conda-forge's builds, and Kafka's own Maven artifacts."""

import asyncio
import os
import re
import shutil
import ssl
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path

import rattler
from filelock import AsyncFileLock

from ordersaga.terminal import Failure, err

KAFKA_VERSION = "4.4.0"
FILES = Path(__file__).parent / "files"
INSTALL_SECONDS = 1800

_COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "ordersaga"
    return Path(os.environ.get("ORDERSAGA_CACHE") or default).expanduser().resolve()


async def mongod() -> Path:
    folder = await _installed("MongoDB", "mongodb-8.3", partial(_from_conda, ["mongodb=8.3"]))
    return folder / "bin/mongod"


async def prometheus() -> Path:
    specs = ["prometheus>=2.34,<4"]
    return (
        await _installed("Prometheus", "prometheus", partial(_from_conda, specs)) / "bin/prometheus"
    )


async def java() -> Path:
    return await _own_java() or await _conda_java() / "bin/java"


async def kafka_libraries() -> Path:
    return await _installed("Apache Kafka", f"kafka-{KAFKA_VERSION}", _from_maven) / "libs"


async def run_tool(
    *argv: str | Path, env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> str:
    """A tool's output. If it fails, the error holds the first line that says why."""
    process = await asyncio.create_subprocess_exec(
        *argv,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        output = (await process.communicate())[0].decode(errors="replace")
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        lines = re.sub(r"\x1b\[[0-9;]*m", "", output).strip().splitlines() or ["no output"]
        reason = next((line for line in lines if "error" in line.lower()), lines[-1])
        raise Failure(f"{Path(argv[0]).name} exited with {process.returncode}: {reason[:600]}")
    return output


async def _installed(title: str, name: str, fill: Callable[[Path], Awaitable[None]]) -> Path:
    """The marker is written last, so an install that broke off is done again from the start."""
    folder = cache() / name
    marker = folder / ".complete"
    if marker.exists():
        return folder
    ticker = asyncio.create_task(_show_progress(title))
    try:
        cache().mkdir(parents=True, exist_ok=True)
        async with asyncio.timeout(INSTALL_SECONDS), AsyncFileLock(cache() / f"{name}.lock"):
            if not marker.exists():
                shutil.rmtree(folder, ignore_errors=True)
                await fill(folder)
                marker.touch()
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        cure = "Check the network, and the space there, then run the command again."
        raise Failure(f"Could not download {title} into {cache()}: {cause}\n{cure}") from error
    finally:
        ticker.cancel()
    return folder


async def _show_progress(title: str) -> None:
    err.print(f"Installing {title} into {cache()} (first use only)")
    began = time.monotonic()
    while True:
        await asyncio.sleep(5)
        err.print(f"  still installing {title}, {time.monotonic() - began:.0f} s")


async def _from_conda(specs: list[str], folder: Path) -> None:
    packages = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache() / "conda/index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        packages, folder, cache_dir=cache() / "conda/packages", show_progress=False
    )


async def _from_maven(folder: Path) -> None:
    folder.mkdir(parents=True)
    pom = shutil.copy(FILES / "pom.xml", folder)
    maven: str | Path | None = shutil.which("mvn")
    env: dict[str, str] = {}
    if maven is None or await _own_java() is None:
        prefix = await _conda_java()
        maven = prefix / "bin/mvn"
        env = {"JAVA_HOME": str(prefix / "lib/jvm"), "MAVEN_OPTS": await _trust(prefix, folder)}
    downloads = folder / "downloads"
    await run_tool(
        maven,
        *("--batch-mode", "--quiet", "--strict-checksums", "--file", pom, _COPY_DEPENDENCIES),
        f"-Dkafka.version={KAFKA_VERSION}",
        f"-Dmaven.repo.local={downloads}",
        f"-DoutputDirectory={folder / 'libs'}",
        env=env,
    )
    shutil.rmtree(downloads)


async def _own_java() -> Path | None:
    """The machine's Java, if it is 17 or later."""
    found = shutil.which("java")
    try:
        version = found and re.search(r'version "(\d+)', await run_tool(found, "-version"))
    except Failure:
        return None
    return Path(found) if found and version and int(version[1]) >= 17 else None


async def _conda_java() -> Path:
    specs = ["openjdk=21", "maven=3.9"]
    return await _installed("Java and Maven", "java-21", partial(_from_conda, specs))


async def _trust(prefix: Path, folder: Path) -> str:
    """conda-forge's Java ignores the machine's certificates, which a TLS proxy depends on."""
    options = os.environ.get("MAVEN_OPTS", "")
    bundle = ssl.get_default_verify_paths().cafile
    if bundle is None:
        return options
    store = folder / "trust.jks"
    await run_tool(prefix / "bin/java", FILES / "TrustStore.java", bundle, store)
    return f"-Djavax.net.ssl.trustStore={store} {options}"
