"""Loads a suite's configuration with its release's own lit, against tools that only answer its questions."""

import contextlib
import io
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import site_config

TOOL = """#!/bin/sh
case "$0" in
  *llvm-exegesis) exit 1 ;;
esac
case "$*" in
  *-print-file-name=include* | *-print-resource-dir*) echo '<resources>/include' ;;
  *-triple*) echo {triple} ;;
esac
for flag; do
  case $flag in
    --assertion-mode) echo {asserts} ;;
    --build-mode) echo Release ;;
    --targets-built) echo {targets} ;;
    --cxxflags | --shared-mode) echo static ;;
  esac
done
"""


@contextlib.contextmanager
def loaded(source: Path, suite: str, scratch: Path, on: set[str], windows: bool = False) -> Iterator[tuple[Any, Any]]:
    """Gives a suite's configuration and lit's settings. The release's lit must be on `sys.path`."""
    import lit.LitConfig
    import lit.llvm.config
    import lit.TestingConfig

    tools = scratch / "prefix/bin"
    tools.mkdir(parents=True, exist_ok=True)
    targets = " ".join(on - set(site_config.SWITCHES))
    asserts = "ON" if "asserts" in on else "OFF"
    triple = site_config.WINDOWS_TRIPLE if windows else site_config.TRIPLE
    (scratch / "tool").write_text(TOOL.format(triple=triple, asserts=asserts, targets=targets))
    (scratch / "tool").chmod(0o755)

    def which(name: str, paths: str | None = None) -> str | None:
        if str(tools) not in (paths or "") or re.fullmatch(r"tar|cvtres|xmllint|spirv-.*|clang-repl|mlir-.*runner", name):
            return None
        if not (tools / name).exists():
            (tools / name).symlink_to(scratch / "tool")
        return str(tools / name)

    for name in ["llvm-config", "llvm-lit", "llvm-readobj"]:
        which(name, str(tools))
    file = site_config.write(source, suite, scratch / "prefix", scratch / "build", on, triple)
    settings = mock.MagicMock(params={}, path=[], useValgrind=False, isWindows=windows, update_tests=False)
    settings.substitute = str
    settings.getToolsPath.return_value = "/usr/bin"
    settings.fatal = sys.exit
    settings.load_config = lambda config, path: config.load_from_path(path, settings)
    with (
        mock.patch("lit.util.which", which),
        mock.patch("platform.system", lambda: "Windows" if windows else "Linux"),
        mock.patch("sys.platform", "win32" if windows else "linux"),
        mock.patch("os.getuid", lambda: 1000),
        mock.patch("sys.executable", "/usr/bin/python3"),
        mock.patch.dict(os.environ, {"PATH": "/usr/bin:/bin"}, clear=True),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        config = lit.TestingConfig.TestingConfig.fromdefaults(settings)
        config.load_from_path(str(file), settings)
        yield config, settings
