# Lets stock lit run the tests of the project that this file's folder is named for, without a build tree.
# It starts no program itself, so the time that a real configuration takes is not counted against lit.
import glob
import inspect
import os
import types

import lit.formats
import lit.llvm

project = os.path.join(os.path.abspath(lit_config.params["source"]), os.path.basename(os.path.dirname(__file__)))
tools = lit_config.params["tools"]
targets = next(os.walk(f"{project}/../llvm/lib/Target"))[1]
triple = "x86_64-unknown-linux-gnu"

vars(config).update(
    name=os.path.basename(project),
    test_format=lit.formats.ShTest(),
    test_source_root=f"{project}/test",
    test_exec_root=os.path.join(os.path.dirname(__file__), "out"),
    suffixes={".c", ".cl", ".cpp", ".cu", ".hip", ".ll", ".mir", ".s", ".test"},
    targets=set(targets),
    targets_to_build=" ".join(targets),
    target_triple=triple,
    llvm_src_root=f"{project}/../llvm",
)


def unset(_, name):
    """A folder's own configuration may ask for any of CMake's settings."""
    if not inspect.currentframe().f_back.f_code.co_filename.endswith("lit.local.cfg"):
        raise AttributeError(name)
    return ""


type(config).__getattr__ = unset
type(config).root = property(lambda _: config)
config.environment.update(PATH=f"{tools}:/usr/bin:/bin", CLANG_NO_DEFAULT_CONFIG="1")
config.available_features.update(f"{name.lower()}-registered-target" for name in config.targets)
config.available_features.update(name.lower() for name in targets if config.name == "lld")
config.available_features.update([f"target={triple}", "default_triple", "object-emission", "shell", "system-linux"])
lit.llvm.llvm_config = types.SimpleNamespace(use_lld=lambda **_: True)

headers = next(glob.iglob(f"{tools}/../lib/clang/*/include"), "")
for suffix, arguments in [
    ("_cc1", f"-cc1 -internal-isystem {headers} -nostdsysteminc"),
    ("_cl", "--driver-mode=cl"),
    ("_dxc", "--driver-mode=dxc"),
    ("xx", "--driver-mode=g++"),
    ("", ""),
]:
    config.substitutions.append((f"%clang{suffix}", f"{tools}/clang {arguments}"))
